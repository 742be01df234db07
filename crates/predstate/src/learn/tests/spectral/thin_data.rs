use crate::data::{Sequences, Shape, Step};
use crate::learn::Hankel;
use crate::model::Process;
use crate::{EventLog, Method, Progress};

use super::LEARNERS;
use super::processes::*;
use super::repair::assert_distributions;

#[test]
fn next_to_no_data_gives_a_usable_model() {
    let logs: [&[&[&str]]; 6] = [
        &[&["a"]],
        &[&["a"; 50]],
        &[&["a", "b"]],
        &[&["a"], &["a"]],
        &[&["", "a", "", "b", ""], &["", ""], &["b"]],
        &[&["a", "b", "c"], &["c"], &[]],
    ];
    for (cases, method) in logs.into_iter().flat_map(|cases| LEARNERS.map(|m| (cases, m))) {
        for states in [None, Some(5)] {
            let log = EventLog::from_cases(cases.iter().copied());
            let model = learner(method, states).fit(&log).unwrap();
            model.validate().unwrap();
            let score = model.score(&EventLog::from_cases([["b", "a", "", "z", "a"]])).unwrap();
            assert!(score.log_loss.is_finite(), "{method:?} on {cases:?}");
        }
    }
}

#[test]
fn an_action_never_taken_has_predictions() {
    let data = simulate(&switch(), |_| 0.0, 500, 11);
    let quiet = Progress::default();
    let model = Hankel::count(&data, None, &quiet).unwrap().tpsr(2, &quiet).unwrap();
    assert_distributions(&model, simulate(&switch(), BLIND, 100, 12).get(0).steps());
    let untried = model.advance(&mut model.start(), Step { action: 1, symbol: 0 });
    assert!((untried - 0.5).abs() < 1e-9);
}

#[test]
fn five_thousand_distinct_events_work() {
    // Each rare event is followed by a common one that its parity decides.
    let mut data = Sequences::new(Shape { symbols: 5000, actions: 1, ends: false });
    let rare = (0..10_000_u32).map(|t| 2 + t * 2477 % 4998);
    data.push(rare.flat_map(|event| [event, event % 2]), 1.0);
    let summary = learner(Method::Tpsr, Some(3)).fit(&log(&data)).unwrap().summary.unwrap();
    assert!(summary.held_out_log_loss.unwrap() < summary.baselines[0].1 - 0.3, "{summary}");
}
