use predstate::data::{Alphabet, Vocabulary};
use predstate::infer::Decoding;
use predstate::kernel::Operator;
use predstate::model::{Hmm, Psr};
use predstate::{EventLog, Matrix, Model, Progress};

use crate::{numbers, texts};

fn vocabulary() -> Vocabulary {
    Vocabulary {
        events: ["a", "b", "c"].into_iter().collect(),
        actions: Alphabet::default(),
        ends: false,
    }
}

/// One of two coins is kept throughout. Only the second shows `b`, and neither shows `c`.
fn coins() -> Model {
    let shows = Matrix::new(2, 3, vec![1.0, 0.0, 0.0, 0.5, 0.5, 0.0]);
    let hmm = Hmm::new(vocabulary().shape(), vec![0.5; 2], vec![Matrix::identity(2)], vec![shows]);
    Model::new(vocabulary(), hmm, 0.01)
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{found:?}");
}

#[test]
fn each_method_gives_its_closed_form() {
    let log = EventLog::from_cases([vec!["a", "new", "b"], vec!["", "a"]]);
    let decode = |method| coins().decode(&log, method, &Progress::default()).unwrap().sheet;
    let path = decode(None);
    assert_eq!(texts(&path, "case"), ["1", "1", "1", "2", "2"]);
    assert_eq!(texts(&path, "event"), ["a", "new", "b", "", "a"]);
    assert_eq!(texts(&path, "state"), ["1", "1", "1", "0", "0"]);
    let third = 1.0 / 3.0;
    assert_close(
        &numbers(&decode(Some(Decoding::Smoothed)), "p_1"),
        &[1.0, 1.0, 1.0, third, third],
    );
    assert_close(
        &numbers(&decode(Some(Decoding::Filtered)), "p_1"),
        &[third, third, 1.0, 0.5, third],
    );
}

#[test]
fn an_impossible_case_is_named_and_left_empty() {
    let log = EventLog::from_cases([["a", "a"], ["a", "c"]]);
    for (method, states) in
        [(Decoding::Viterbi, ["0", "0", "", ""]), (Decoding::Filtered, ["0", "0", "0", ""])]
    {
        let decoded = coins().decode(&log, Some(method), &Progress::default()).unwrap();
        assert_eq!(texts(&decoded.sheet, "state"), states);
        assert!(decoded.notes[0].contains("case 2"));
    }
}

/// A fair three-sided die, in a basis that is not a belief.
#[test]
fn a_linear_psr_has_only_a_predictive_state() {
    let third = Operator::Dense(Matrix::new(1, 1, vec![1.0 / 3.0]));
    let psr = Psr::new(vocabulary().shape(), vec![-2.0], vec![third; 3], vec![-0.5]);
    let (model, log) = (Model::new(vocabulary(), psr, 0.0), EventLog::from_cases([["a", "b"]]));
    let decode = |method| model.decode(&log, method, &Progress::default());
    assert_close(&numbers(&decode(None).unwrap().sheet, "q_0"), &[-2.0, -2.0]);
    assert!(decode(Some(Decoding::Viterbi)).unwrap_err().to_string().contains("predictive"));
}
