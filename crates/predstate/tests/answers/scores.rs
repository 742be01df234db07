use predstate::infer::Predicting;
use predstate::infer::Scoring;
use predstate::{EventLog, Learner, Method};

use crate::{chained, numbers, random_model, texts};

#[test]
fn every_form_of_score_charges_what_predict_said() {
    let model = random_model(1, &[], 0.01);
    let cases = [vec!["a", "b"], vec!["b", "new", "a"], vec![], vec!["a", "b"]];
    let log = EventLog::from_cases(cases.clone());
    let loss = |case: &Vec<&str>| {
        let known = case.iter().map(|&name| if name == "new" { "(unseen)" } else { name });
        -chained(&model, &[], &known.chain(["(end)"]).collect::<Vec<_>>()).ln()
    };
    let per_sequence = Scoring::default().per_sequence(&model, &log).unwrap();
    for (found, case) in numbers(&per_sequence, "total_log_loss").iter().zip(&cases) {
        assert!((found - loss(case)).abs() < 1e-12);
    }
    let per_event = Scoring::default().per_event(&model, &log).unwrap();
    assert_eq!(texts(&per_event, "event")[3..8], ["b", "new", "a", "(end)", "(end)"]);
    let by_event: f64 = numbers(&per_event, "probability").iter().map(|p| -p.ln()).sum();
    let score = model.score(&log).unwrap();
    assert_eq!(score.events, 11.0);
    assert!((score.total_log_loss - by_event).abs() < 1e-12);
    assert!((score.total_log_loss - cases.iter().map(loss).sum::<f64>()).abs() < 1e-12);
}

#[test]
fn a_batch_of_known_events_is_charged_as_a_walk_is() {
    let (model, cases) = (random_model(3, &[], 0.01), [vec!["a", "b", "b"], vec![], vec!["b"]]);
    let scored = Scoring::default().per_sequence(&model, &EventLog::from_cases(cases.clone()));
    for (found, case) in numbers(&scored.unwrap(), "total_log_loss").iter().zip(cases) {
        assert!(
            (found + chained(&model, &[], &[&case[..], &["(end)"]].concat()).ln()).abs() < 1e-12
        );
    }
}

#[test]
fn an_impossible_event_names_its_place() {
    let log = EventLog::from_cases([["a", "b"], ["a", "bb"]]);
    let error = random_model(1, &[], 0.0).score(&log).unwrap_err().to_string();
    assert!(error.contains("case 2, position 2") && error.contains("\"b\""), "{error}");
}

#[test]
fn an_event_named_like_the_end_stays_ordinary() {
    let log = EventLog::from_cases([["(end)", "x"]; 50]);
    let model = Learner::new(Method::Ctw).fit(&log).unwrap();
    assert_eq!(model.predict(&[]).unwrap().likeliest().0, "(end)");
    assert_eq!(model.predict(&["(end)", "x"]).unwrap().likeliest().0, "((end))");
}

#[test]
fn a_live_stream_keeps_interleaved_cases_apart() {
    let model = random_model(2, &[], 0.01);
    let mut live = Predicting { all: true, ..Predicting::default() }.live(model.clone()).unwrap();
    for (case, event) in [("x", "a"), ("y", "b"), ("y", "b")] {
        live.push(case, None, event).unwrap();
    }
    let (found, expected) =
        (live.push("x", None, "b").unwrap(), model.predict(&["a", "b"]).unwrap());
    let rows = texts(&found, "event").into_iter().zip(numbers(&found, "probability"));
    assert_eq!(rows.collect::<Vec<_>>(), expected.iter().collect::<Vec<_>>());
}
