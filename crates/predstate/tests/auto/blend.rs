use predstate::data::Shape;
use predstate::model::Tracking;
use predstate::model::{Blend, Hmm, Predictor, Process};
use predstate::{Effort, EventLog, Learner, Matrix, Model, Stored};

fn coin(heads: f64) -> Predictor {
    let shape = Shape { symbols: 2, actions: 1, ends: false };
    Hmm::new(
        shape,
        vec![1.0],
        vec![Matrix::identity(1)],
        vec![Matrix::new(1, 2, vec![heads, 1.0 - heads])],
    )
    .into()
}

fn probability(blend: &Blend, tosses: &[u32]) -> f64 {
    let (mut state, mut next) = (blend.start(), [0.0; 2]);
    let toss = |&toss: &u32| {
        blend.distribution(&mut state, 0, &mut next);
        let charged = blend.advance(&mut state, toss.into());
        assert!(
            (charged - next[toss as usize]).abs() < 1e-15
                && (next[0] + next[1] - 1.0).abs() < 1e-15
        );
        charged
    };
    tosses.iter().map(toss).product()
}

#[test]
fn at_rate_one_it_is_the_bayesian_mixture() {
    let blend =
        Blend::new([(coin(0.9), 1.0), (coin(0.2), 3.0)], Tracking { rate: 1.0, share_rate: 0.0 });
    let expected = 0.25 * 0.9 * 0.9 * 0.1 + 0.75 * 0.2 * 0.2 * 0.8;
    assert!((probability(&blend, &[0, 1, 0]) - expected).abs() < 1e-15);
}

#[test]
fn with_fixed_weights_it_averages_each_step() {
    let blend = Blend::new([(coin(0.9), 0.5), (coin(0.3), 0.5)], Tracking::default());
    assert!((probability(&blend, &[0, 1, 0]) - 0.6 * 0.4 * 0.6).abs() < 1e-15);
}

#[test]
fn a_part_without_weight_is_kept_but_not_heard() {
    let blend =
        Blend::new([(coin(0.9), 0.0), (coin(0.3), 1.0)], Tracking { rate: 1.0, share_rate: 0.1 });
    assert_eq!(blend.parts().len(), 2);
    assert!((probability(&blend, &[0, 0]) - 0.09).abs() < 1e-15);
}

#[test]
fn the_default_model_s_hidden_states_take_about_two_bytes_a_number() {
    let case = |i: usize| (0..4 + i % 5).map(move |t| ((i % 3 + t * t) % 11).to_string());
    let log = EventLog::from_cases((0..300).map(case));
    let model = Learner { effort: Effort::Quick, ..Learner::default() }.fit(&log).unwrap();
    let part = model.predictor().linear_part().unwrap();
    assert!(part.to_psr().unwrap().unwrap().is_stochastic());
    let alone = Model::new(model.vocabulary().clone(), part.clone(), 0.0);
    let bytes = alone.to_bytes();
    assert!(
        bytes.len() < 4 * part.parameters() + 2000,
        "{} for {}",
        bytes.len(),
        part.parameters()
    );
    let losses =
        [&alone, &Model::from_bytes(&bytes).unwrap()].map(|own| own.score(&log).unwrap().log_loss);
    assert_eq!(losses[0], losses[1]);
}
