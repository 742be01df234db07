use rand::RngExt;

use crate::data::{Alphabet, Shape};
use crate::kernel::tests::cases::sample;
use crate::learn::parts::{Census, Gathering};
use crate::model::{Hmm, Predictor, Process};
use crate::random::stream;
use crate::{Effort, EventLog, Learner, Matrix, Method, Model, Progress};

/// Two logs of three sticky states, each with a favourite event, in cases of many lengths.
fn logs(actions: usize) -> [EventLog; 2] {
    let (shape, random) = (Shape { symbols: 3, actions, ends: false }, &mut stream(2, 0));
    let favouring = |p: f64| {
        vec![Matrix::from_fn(3, 3, |i, j| if i == j { p } else { (1.0 - p) / 2.0 }); actions]
    };
    let source = Hmm::new(shape, vec![1.0 / 3.0; 3], favouring(0.9), favouring(0.8));
    [(); 2].map(|()| {
        let length = |_| 1 + (-20.0 * random.random::<f64>().ln()) as usize;
        let lengths: Vec<_> = (0..1000).map(length).collect();
        let mut data = sample(&source, &lengths, 0.0, random);
        data.weights_mut().fill(1.0);
        let actions = if actions > 1 { Alphabet::numbered(actions) } else { Alphabet::default() };
        EventLog::new(Alphabet::numbered(3), actions, data)
    })
}

/// The model of a tenth of the log, and that of its two halves.
fn fit_in_parts(learner: &Learner, log: &EventLog) -> [Model; 2] {
    let (census, quiet) = (Census::of(log), Progress::default());
    let data = census.encode(log, &census.vocabulary(learner.ends).unwrap()).unwrap();
    let halves = [0, 1].map(|half| data.with(data.iter().skip(half).step_by(2)));
    let cases: Vec<_> = (0..log.cases.len()).step_by(10).map(|case| (case, usize::MAX)).collect();
    let mut gathering = learner.gather(&census, &log.prefixes(&cases), usize::MAX).unwrap();
    let pilot = gathering.clone();
    while let Some(request) = gathering.request() {
        let [mut sum, more] = halves.each_ref().map(|half| request.answer(half, &quiet).unwrap());
        sum.merge(&more).unwrap();
        gathering.accept(sum, &quiet).unwrap();
    }
    [pilot, gathering].map(Gathering::finish)
}

/// The weights of each blend, and the size of each member.
fn outline(predictor: &Predictor) -> Vec<f64> {
    let Predictor::Blend(blend) = predictor else { return vec![predictor.parameters() as f64] };
    blend.weights().iter().copied().chain(blend.parts().iter().flat_map(outline)).collect()
}

#[test]
fn the_default_refits_every_member_that_it_chose() {
    for (actions, ends) in [(1, false), (2, true)] {
        let [train, test] = logs(actions);
        let learner = Learner { effort: Effort::Quick, ends: Some(ends), ..Learner::default() };
        let [pilot, whole] = fit_in_parts(&learner, &train);
        assert!(outline(pilot.predictor()).len() > 4);
        assert_eq!(outline(whole.predictor()), outline(pilot.predictor()));
        assert!(whole.score(&test).unwrap().log_loss < pilot.score(&test).unwrap().log_loss);
    }
}

#[test]
fn one_random_start_gives_the_model_of_one_machine() {
    let [train, test] = logs(2);
    let (states, iterations, tolerance, restarts) = (Some(3), Some(8), Some(0.0), Some(1));
    let learner = Learner { states, iterations, tolerance, restarts, ..Learner::new(Method::Hmm) };
    let [_, found] = fit_in_parts(&learner, &train);
    let [found, expected] =
        [found, learner.fit(&train).unwrap()].map(|model| model.score(&test).unwrap().log_loss);
    assert!((found - expected).abs() < 1e-6);
}
