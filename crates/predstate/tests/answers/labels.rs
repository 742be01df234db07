use predstate::infer::Predicting;
use predstate::infer::Sampling;
use predstate::infer::Scoring;
use predstate::model::Classifier;
use predstate::{EventLog, Learner, Method, Model, Progress, Stored};
use rand::RngExt;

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
    let likeliest = Predicting { top: 1, ended: true, ..Predicting::default() };
    let found = likeliest.labels(&classifier, &test).unwrap();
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
    let found =
        Predicting { ended: true, ..Predicting::default() }.labels(&classifier, &running).unwrap();
    assert_eq!(texts(&found, "label")[0], LABELS[0]);
    assert!(numbers(&found, "probability")[0] > 0.85);
}

/// Patients who have some tests and leave. A third come back, which nothing before foretells.
fn patients(count: usize, seed: u64) -> (Vec<Vec<&'static str>>, Vec<&'static str>) {
    let mut random = predstate::random::stream(seed, 0);
    let patient = |_| {
        let tests = ["blood", "scan", "urine", "x-ray"];
        let mut events: Vec<_> =
            (0..random.random_range(5..30)).map(|_| tests[random.random_range(0..4)]).collect();
        let is_back = random.random_bool(1.0 / 3.0);
        events.extend(["leave", "return"].iter().take(1 + usize::from(is_back)));
        (events, if is_back { "back" } else { "well" })
    };
    (0..count).map(patient).unzip()
}

fn log_of<Label: AsRef<str>>(cases: &[Vec<impl AsRef<str>>], labels: &[Label]) -> EventLog {
    EventLog { labels: Some(labels.iter().collect()), ..EventLog::from_cases(cases) }
}

#[test]
fn a_case_is_running_unless_told_and_noise_leaves_the_base_rate() {
    let (cases, labels) = patients(600, 0);
    let classifier = Learner::new(Method::Ctw).fit_classifier(&log_of(&cases, &labels)).unwrap();
    let mut fresh = patients(300, 1).0;
    fresh.iter_mut().for_each(|events| events.retain(|&event| event != "return"));
    let back = |ended, log: &EventLog| {
        let found = Predicting { all: true, ended, ..Predicting::default() }
            .labels(&classifier, log)
            .unwrap();
        let rows = texts(&found, "label").into_iter().zip(numbers(&found, "probability"));
        rows.filter(|row| row.0 == "back").map(|row| row.1).collect::<Vec<_>>()
    };
    let mut log = EventLog::from_cases(&fresh);
    let error = back(false, &log).iter().map(|p| (p - 1.0 / 3.0).abs()).sum::<f64>() / 300.0;
    assert!(error < 0.05, "{error}");
    assert!(back(true, &log).iter().all(|&p| p < 0.1));
    log.running[0] = true;
    assert!(matches!(back(false, &log)[..], [running, ended, ..] if running > 0.2 && ended < 0.1));
}

#[test]
fn many_labels_share_one_small_file_whose_held_out_figures_come_true() {
    let visits = |count: usize, seed| {
        let mut random = predstate::random::stream(seed, 0);
        let visit = |case: usize| {
            let page = |_| match random.random_bool(0.5) {
                true => (case % 200 * 7 + random.random_range(0..3) * 31) % 300,
                false => random.random_range(0..300),
            };
            (
                (0..8).map(page).map(|page| page.to_string()).collect(),
                format!("user {}", case % 200),
            )
        };
        let (cases, labels): (Vec<Vec<String>>, Vec<_>) = (0..count).map(visit).unzip();
        log_of(&cases, &labels)
    };
    let classifier = Learner::default().fit_classifier(&visits(2_000, 0)).unwrap();
    assert!(classifier.to_bytes().len() < 1_000_000);
    let printed = classifier.summary().ended.unwrap();
    let fresh = classifier.score(&visits(2_000, 1), true, &Progress::default()).unwrap().total;
    assert!((fresh.base_log_loss - 200_f64.ln()).abs() < 1e-9 && fresh.accuracy > 0.7, "{fresh:?}");
    assert!((printed.accuracy - fresh.accuracy).abs() < 0.06, "{printed:?} {fresh:?}");
}

#[test]
fn one_text_for_each_label_is_enough() {
    let texts = ["abc", "acb"].map(|word| word.repeat(100).chars().map(String::from).collect());
    let classifier = Learner::new(Method::Ctw).fit_classifier(&log_of(&texts, &LABELS)).unwrap();
    assert!(classifier.predict(&["a", "c", "b", "a"]).unwrap()[LABELS[1]] > 0.95);
}
