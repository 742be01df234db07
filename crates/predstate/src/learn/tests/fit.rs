use std::ops::ControlFlow;

use crate::data::Sequences;
use crate::{ErrorKind, EventLog, Learner, Method, Progress, Stored};

fn log(cases: &[&str]) -> EventLog {
    EventLog::from_cases(cases.iter().map(|case| case.split(' ')))
}

#[test]
fn folds_hold_out_every_step_once() {
    let cases: Vec<String> = (0..40).map(|case| "a b ".repeat(case % 7) + "c").collect();
    let many = EventLog::from_cases(cases.iter().map(|case| case.split(' ')));
    for log in [many, log(&["a b c b a c c b a a b"])] {
        let training = Learner::default().prepare(&log, None).unwrap();
        let (steps, folds) = (training.data.weighted_steps(), &training.folds);
        assert_eq!(folds.iter().map(|fold| fold.held_out.weighted_steps()).sum::<f64>(), steps);
        assert!(
            folds
                .iter()
                .all(|fold| fold.train.weighted_steps() + fold.held_out.weighted_steps() == steps)
        );
    }
}

#[test]
fn a_weight_is_copies_and_the_order_of_cases_is_nothing() {
    let copies = log(&["b c", "a b", "a b", "a c", "a b"]);
    let mut weighted = log(&["a c", "a b", "b c", "z"]);
    let whole = &weighted.sequences;
    let (symbols, offsets) = (whole.symbols().to_vec(), whole.offsets().to_vec());
    weighted.sequences =
        Sequences::from_parts(whole.shape(), symbols, vec![], offsets, vec![1.0, 3.0, 1.0, 0.0]);
    let fit = |log| Learner::default().fit(log).unwrap().to_bytes();
    assert!(fit(&copies) == fit(&weighted));
}

#[test]
fn scraps_of_data_give_finite_scores() {
    for cases in [&["a"][..], &["a", "b", "a"], &["a a a a a a"], &["a  b", " ", "b"]] {
        let model = Learner::default().fit(&log(cases)).unwrap();
        model.validate().unwrap();
        assert!(model.score(&log(&["a z b"])).unwrap().log_loss.is_finite(), "{cases:?}");
    }
}

#[test]
fn no_events_and_impossible_sizes_are_refused() {
    assert!(Learner::default().fit(&log(&[""])).unwrap_err().to_string().contains("no events"));
    let huge = Learner { states: Some(1_000_000), ..Learner::new(Method::Hmm) };
    assert_eq!(huge.fit(&log(&["a b"])).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn a_listener_can_stop_a_fit() {
    let learner =
        Learner { progress: Progress::new(|_, _| ControlFlow::Break(())), ..Learner::default() };
    assert_eq!(learner.fit(&log(&["a b", "a c"])).unwrap_err().kind(), ErrorKind::Interrupted);
}
