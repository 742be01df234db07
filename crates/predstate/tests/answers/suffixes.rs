//! The guess at the rest of a case, against every short guess scored by the textbook distance.

use predstate::infer::{Predicting, Querying};
use predstate::{EventLog, Learner, Method};

use super::{chained, numbers, random_model, texts};

/// Every sequence of `a` and `b` up to a length.
fn sequences(longest: usize) -> Vec<Vec<&'static str>> {
    let of_length = |length| {
        (0..1usize << length)
            .map(move |bits: usize| (0..length).map(|t| ["a", "b"][bits >> t & 1]).collect())
    };
    (0..=longest).flat_map(of_length).collect()
}

#[test]
fn the_guess_is_nearly_as_like_the_future_as_the_best_is() {
    for seed in 0..10 {
        let model = random_model(seed, &[], 0.0);
        let futures = sequences(10)
            .into_iter()
            .map(|own| (chained(&model, &["a"], &[&own[..], &["(end)"]].concat()), own.concat()));
        let futures: Vec<_> = futures.collect();
        let likeness = |guess: &[&str]| -> f64 {
            let guess = guess.concat();
            let distance = |future: &str| strsim::osa_distance(&guess, future) as f64;
            futures
                .iter()
                .map(|(p, own)| {
                    p * (1.0 - distance(own) / own.len().max(guess.len()).max(1) as f64)
                })
                .sum()
        };
        let best = sequences(4).iter().map(|guess| likeness(guess)).fold(0.0, f64::max);
        let history = model.history(&["a"]).unwrap();
        let sheet =
            Predicting { suffix: true, ..Predicting::default() }.cases(&model, &history).unwrap();
        let events = texts(&sheet, "event");
        assert_eq!((events.last(), numbers(&sheet, "position")[0]), (Some(&"(end)"), 2.0));
        assert!(likeness(&events[..events.len() - 1]) > best - 0.02, "seed {seed}");
    }
}

#[test]
fn a_long_sure_rest_is_guessed_whole() {
    let case: Vec<_> = (0..100).map(|step| format!("step {step}")).collect();
    let model = Learner::new(Method::Ctw).fit(&EventLog::from_cases(vec![&case; 3_000])).unwrap();
    let history = model.history(&case[..1]).unwrap();
    let sheet =
        Predicting { suffix: true, ..Predicting::default() }.cases(&model, &history).unwrap();
    assert_eq!(texts(&sheet, "event")[..99], case[1..]);
}

#[test]
fn reach_says_whether_the_event_has_already_come() {
    let (model, log) = (random_model(0, &[], 0.0), EventLog::from_cases([["a", "a"], ["b", "a"]]));
    let sheet =
        Querying { reach: Some("b".into()), ..Querying::default() }.cases(&model, &log).unwrap();
    assert_eq!(sheet.column("already"), Some(&predstate::data::Column::Flag(vec![false, true])));
}

#[test]
fn without_the_end_the_events_share_all_the_probability() {
    let model = random_model(1, &[], 0.01);
    let (history, next) = (model.history(&["a"]).unwrap(), model.predict(&["a"]).unwrap());
    let sheet =
        Predicting { no_end: true, ..Predicting::default() }.cases(&model, &history).unwrap();
    for (event, p) in texts(&sheet, "event").into_iter().zip(numbers(&sheet, "probability")) {
        assert!((p - next[event] / (next["a"] + next["b"])).abs() < 1e-12);
    }
    assert_eq!(sheet.rows(), 2);
}
