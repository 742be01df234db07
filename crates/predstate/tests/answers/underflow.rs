//! States that fall further behind the likeliest than an `f64` can hold, against closed forms.

use predstate::data::{Sequences, Shape, Vocabulary};
use predstate::infer::Scoring;
use predstate::model::{Hmm, Predictor};
use predstate::{EventLog, Matrix, Model};

use super::numbers;

/// State 0 may move on to state 1 for good. That one suits `b`, but only the first gives `c`.
fn left_to_right() -> [Model; 2] {
    let events = ["a", "b", "c"].into_iter().collect();
    let vocabulary = Vocabulary { events, actions: Default::default(), ends: false };
    let transitions = Matrix::new(2, 2, vec![0.99, 0.01, 0.0, 1.0]);
    let emissions = Matrix::new(2, 3, vec![0.8, 0.1, 0.1, 0.1, 0.9, 0.0]);
    let hmm = Hmm::new(vocabulary.shape(), vec![1.0, 0.0], vec![transitions], vec![emissions]);
    [Predictor::from(hmm.to_psr().unwrap()), hmm.into()]
        .map(|form| Model::new(vocabulary.clone(), form, 0.0))
}

#[test]
fn a_possible_sequence_has_its_exact_score() {
    for (model, length) in
        left_to_right().iter().flat_map(|model| [10, 330, 400, 5000].map(|n| (model, n)))
    {
        let log = EventLog::from_cases([[vec!["b"; length], vec!["c"]].concat()]);
        let by_sequence = Scoring::default().per_sequence(model, &log).unwrap();
        let expected = -(length as f64 + 1.0) * 0.099_f64.ln();
        for found in
            [model.score(&log).unwrap().total_log_loss, numbers(&by_sequence, "total_log_loss")[0]]
        {
            assert!((found / expected - 1.0).abs() < 1e-11, "{length}: {found} is not {expected}");
        }
    }
}

/// Two coins that are never exchanged. The heads favour the first by 9⁸⁰⁰, and the tails then undo
/// that, so in the end the second is 9 times as likely.
#[test]
fn every_pass_finds_a_state_that_fell_far_behind() {
    let shape = Shape { symbols: 2, actions: 1, ends: false };
    let coins = Matrix::new(2, 2, vec![0.9, 0.1, 0.1, 0.9]);
    let mut data = Sequences::new(shape);
    data.push([vec![0; 800], vec![1; 801]].concat(), 2.0);
    data.push([0], 1.0);
    let assert_near = |found: f64, expected: f64| {
        assert!((found - expected).abs() < 1e-8 * expected.abs(), "{found} is not {expected}");
    };
    for emits_first in [false, true] {
        let hmm = Hmm::new(shape, vec![0.5; 2], vec![Matrix::identity(2)], vec![coins.clone()]);
        let hmm = hmm.emitting_first(emits_first);
        let (psr, log) = (hmm.to_psr().unwrap(), 800.0 * 0.09_f64.ln() + 0.5_f64.ln());
        for chain in [hmm.chain(), psr.chain()] {
            assert_near(chain.log_likelihoods(&data)[0], log);
            assert_near(chain.filtered(&data)[(1600, 1)], 0.9);
            let smoothed = chain.smoothed(&data);
            [0, 800, 1600].into_iter().for_each(|step| assert_near(smoothed[(step, 1)], 0.9));
            assert_near(smoothed[(1601, 1)], 0.1);
        }
        let counts = hmm.counts(hmm.chain().gradient(&data));
        assert_near(counts.log_likelihood, 2.0 * log + 0.5_f64.ln());
        assert_near(counts.start[1], 1.9);
        assert_near(
            counts.transitions[0][(1, 1)],
            1600.0 * 1.8 + if emits_first { 0.0 } else { 1.9 },
        );
        assert_near(counts.emissions[0][(1, 0)], 800.0 * 1.8 + 0.1);
        assert_near(counts.emissions[0][(0, 1)], 801.0 * 0.2);
    }
}

/// The second coin's share underflows to 0 at the first step, and the tails then make it certain.
#[test]
fn a_state_that_the_first_step_loses_is_found() {
    let shape = Shape { symbols: 3, actions: 1, ends: false };
    let coins = Matrix::new(2, 3, vec![0.5, 0.4, 0.1, 1e-40, 0.1, 0.9]);
    let mut data = Sequences::new(shape);
    data.push([vec![0], vec![2; 2000]].concat(), 1.0);
    for emits_first in [false, true] {
        let hmm =
            Hmm::new(shape, vec![1.0, 1e-295], vec![Matrix::identity(2)], vec![coins.clone()]);
        let found = hmm.emitting_first(emits_first).chain().log_likelihoods(&data)[0];
        let expected = -335.0 * 10_f64.ln() + 2000.0 * 0.9_f64.ln();
        assert!((found - expected).abs() < 1e-8, "{found} is not {expected}");
    }
}
