use crate::data::{Alphabet, Sequences, Shape};
use crate::learn::Emit;
use crate::model::{Hmm, Predictor};
use crate::random::stream;
use crate::{Effort, ErrorKind, EventLog, Learner, Matrix, Method};
use strum::VariantArray;

use crate::kernel::tests::cases::{assert_close, hmm, sample};

const SHAPE: Shape = Shape { symbols: 3, actions: 1, ends: false };

/// Three sticky states, each with a favourite symbol.
fn source() -> Hmm {
    let favouring = |p: f64| Matrix::from_fn(3, 3, |i, j| if i == j { p } else { (1.0 - p) / 2.0 });
    Hmm::new(SHAPE, vec![1.0 / 3.0; 3], vec![favouring(0.9)], vec![favouring(0.8)])
}

fn one_stream(steps: usize, seed: u64) -> EventLog {
    let symbols = sample(&source(), &[steps], 0.0, &mut stream(seed, 0)).symbols().to_vec();
    let data = Sequences::from_parts(SHAPE, symbols, Vec::new(), vec![0, steps], vec![1.0]);
    EventLog::new(["a", "b", "c"].into_iter().collect(), Alphabet::default(), data)
}

fn learner() -> Learner {
    Learner { effort: Effort::Quick, ..Learner::new(Method::Hmm) }
}

#[test]
fn em_never_loses_likelihood() {
    let random = &mut stream(0, 0);
    let source = hmm(Shape { symbols: 4, actions: 2, ends: false }, 3, 0.3, random);
    let data = sample(&source, &[30; 20], 0.2, random);
    let log = EventLog::new(Alphabet::numbered(4), Alphabet::numbered(2), data);
    let (states, iterations, restarts) = (Some(5), Some(60), Some(1));
    let (prior, tolerance, ends) = (Some(0.0), Some(0.0), Some(true));
    for &emit in Emit::VARIANTS {
        let plain =
            Learner { states, iterations, restarts, prior, tolerance, emit, ends, ..learner() };
        let model = plain.fit(&log).unwrap();
        model.validate().unwrap();
        let heights = model.summary.unwrap().log_likelihoods;
        assert!(heights.windows(2).all(|pair| pair[1] > pair[0] - 1e-5));
        assert!(heights[59] > heights[0] + 10.0);
    }
}

#[test]
fn both_forms_find_the_source() {
    let (train, test) = (one_stream(4000, 1), one_stream(4000, 2));
    let truth = -source().chain().log_likelihoods(&test.sequences)[0] / 4000.0;
    for &emit in Emit::VARIANTS {
        let model = Learner { emit, ..learner() }.fit(&train).unwrap();
        let summary = model.summary.as_ref().unwrap();
        assert!(summary.choices[0].contains("with 3 states"), "{summary}");
        assert_eq!(summary.converged, Some(true));
        assert!(model.score(&test).unwrap().log_loss < truth + 0.01);
    }
}

/// Two doors and a tiger. Listening keeps it where it is, and is right 85% of the time; opening
/// moves it at random. Each growl alone is a fair coin, so EM begins on a plateau.
fn tiger(steps: usize, seed: u64) -> EventLog {
    let (shape, even) =
        (Shape { symbols: 2, actions: 3, ends: false }, Matrix::new(2, 2, vec![0.5; 4]));
    let of_actions = |listening| vec![listening, even.clone(), even.clone()];
    let growls = Matrix::new(2, 2, vec![0.85, 0.15, 0.15, 0.85]);
    let world = Hmm::new(shape, vec![0.5; 2], of_actions(Matrix::identity(2)), of_actions(growls));
    let mut data = sample(&world, &[steps], 0.0, &mut stream(seed, 0));
    data.weights_mut().fill(1.0);
    EventLog::new(Alphabet::numbered(2), Alphabet::numbered(3), data)
}

#[test]
fn a_plateau_is_not_convergence() {
    let (train, test) = (tiger(3000, 1), tiger(20_000, 2));
    // A coin costs 0.693 nats a step, and the true model 0.677.
    for (seed, states, restarts) in
        [(0, None, None), (1, Some(2), None), (0, Some(2), Some(1)), (1, Some(2), Some(1))]
    {
        let model = Learner { seed, states, restarts, ..learner() }.fit(&train).unwrap();
        assert!(model.score(&test).unwrap().log_loss < 0.684, "{}", model.summary.unwrap());
    }
}

#[test]
fn it_has_just_the_states_asked_for() {
    for states in [2, 7] {
        let model =
            Learner { states: Some(states), ..learner() }.fit(&one_stream(1500, 5)).unwrap();
        assert!(matches!(model.predictor(), Predictor::Hmm(hmm) if hmm.states() == states));
    }
}

#[test]
fn a_spelled_out_fit_makes_just_its_passes() {
    let (states, iterations, tolerance, restarts) = (Some(3), Some(7), Some(0.0), Some(1));
    let log = one_stream(500, 3);
    let model = Learner { states, iterations, tolerance, restarts, ..learner() }.fit(&log).unwrap();
    let summary = model.summary.unwrap();
    assert_eq!(
        (summary.log_likelihoods.len(), summary.converged, summary.held_out_log_loss),
        (7, Some(false), None)
    );
}

#[test]
fn a_stream_starts_from_its_average_state() {
    let log = one_stream(3000, 4);
    let model = Learner { states: Some(3), ..learner() }.fit(&log).unwrap();
    let Predictor::Hmm(hmm) = model.predictor() else { panic!("not an HMM") };
    let smoothed = hmm.chain().smoothed(&log.sequences);
    for (j, start) in hmm.start_vector().iter().enumerate() {
        assert!((smoothed.column(j).iter().sum::<f64>() / 3000.0 - start).abs() < 5e-3);
    }
}

#[test]
fn a_weight_counts_as_copies() {
    let (model, mut weighted, mut copied) =
        (source(), Sequences::new(SHAPE), Sequences::new(SHAPE));
    weighted.push([0, 2, 2], 2.0);
    weighted.push([1, 1], 0.0);
    (0..2).for_each(|_| copied.push([0, 2, 2], 1.0));
    let [weighted, copied] =
        [&weighted, &copied].map(|data| model.counts(model.chain().gradient(data)));
    assert_close(weighted.emissions[0].values(), copied.emissions[0].values(), "emissions");
}

#[test]
fn no_order_of_known_events_is_impossible() {
    for (emit, cases) in [(Emit::States, 50), (Emit::Transitions, 50), (Emit::States, 1)] {
        let model = Learner { emit, ..learner() }
            .fit(&EventLog::from_cases(vec![["a", "b", "c"]; cases]))
            .unwrap();
        let loss = model.score(&EventLog::from_cases([["c", "c", "", "a"]])).unwrap().log_loss;
        assert!(loss < 20.0, "{loss}");
    }
}

#[test]
fn too_large_a_model_is_refused() {
    let log = EventLog::from_cases([(0..100).map(|event| event.to_string())]);
    let error =
        Learner { states: Some(4000), emit: Emit::Transitions, ..learner() }.fit(&log).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
}
