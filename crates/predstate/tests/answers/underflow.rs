//! States that fall further behind the likeliest than an `f64` can hold, against closed forms.

use predstate::data::Vocabulary;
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
