use predstate::infer::Predicting;
use predstate::infer::Sampling;
use predstate::infer::Scoring;
use predstate::model::Classifier;
use predstate::{EventLog, Learner, Method, Model, Stored};

use crate::{numbers, random_model, texts};

const LABELS: [&str; 2] = ["first", "second"];

fn labelled(sources: &[Model; 2], count: usize, seed: u64) -> EventLog {
    let cases = sources.iter().zip(seed..).flat_map(|(source, seed)| {
        let log = Sampling { count, seed, ..Sampling::default() }.sample(source).unwrap();
        let names =
            |symbols: &[u32]| symbols.iter().map(|&s| log.events.name(s).to_owned()).collect();
        log.sequences.iter().map(|own| names(own.symbols)).collect::<Vec<Vec<String>>>()
    });
    let mut log = EventLog::from_cases(cases);
    log.labels = Some((0..2 * count).map(|case| LABELS[case / count]).collect());
    log
}

#[test]
fn labels_come_within_two_points_of_the_bayes_accuracy() {
    let (sources, count) = ([7, 8].map(|seed| random_model(seed, &[], 0.0)), 3_000);
    let fitted = Learner::new(Method::Ctw).fit_classifier(&labelled(&sources, count, 0)).unwrap();
    let classifier = Classifier::from_bytes(&fitted.to_bytes()).unwrap();
    let test = labelled(&sources, count, 2);
    let found = Predicting { top: 1, ..Predicting::default() }.labels(&classifier, &test).unwrap();
    let [first, second] = sources.map(|source| {
        numbers(&Scoring::default().per_sequence(&source, &test).unwrap(), "total_log_loss")
    });
    let accuracy = |guess: &dyn Fn(usize) -> &'static str| {
        (0..2 * count).filter(|&case| guess(case) == LABELS[case / count]).count() as f64
            / (2 * count) as f64
    };
    let guesses = texts(&found, "label");
    let ours = accuracy(&|case| LABELS[usize::from(guesses[case] == LABELS[1])]);
    let bayes = accuracy(&|case| LABELS[usize::from(second[case] < first[case])]);
    assert!(bayes > 0.55 && ours > bayes - 0.02, "{ours} against {bayes}");
}

#[test]
fn a_stop_that_no_label_explains_does_not_favour_the_rare_label() {
    let cases =
        (0..5500).map(|case| ["open", "work", if case < 5000 { "close" } else { "reject" }]);
    let mut log = predstate::EventLog::from_cases(cases);
    log.labels = Some((0..5500).map(|case| LABELS[usize::from(case >= 5000)]).collect());
    let classifier = Learner::new(Method::Ctw).fit_classifier(&log).unwrap();
    let running = predstate::EventLog::from_cases([["open", "work"]]);
    let found = Predicting::default().labels(&classifier, &running).unwrap();
    assert_eq!(texts(&found, "label")[0], LABELS[0]);
    assert!(numbers(&found, "probability")[0] > 0.85);
}
