//! Anomalies, labels and live streams on a log with times and attributes.

use predstate::data::{Column, Sheet, TimeUnit, Times};
use predstate::infer::{Arrival, Carried, LiveJob, Predicting};
use predstate::model::Classifier;
use predstate::{Effort, EventLog, Learner, Method, Model, Progress, Stored};
use rand::RngExt;

use super::at_rate;
use crate::{numbers, texts};

#[derive(Clone, Copy)]
struct Row {
    event: &'static str,
    wait: f64,
    team: &'static str,
    tier: &'static str,
}

/// Claims, whose check is quick and whose decision is slow. Most of a gold customer's are paid.
fn claims(count: usize, seed: u64) -> Vec<Vec<Row>> {
    let mut random = predstate::random::stream(seed, 0);
    let claim = |_| {
        let (tier, paid) = if random.random_bool(0.5) { ("gold", 0.9) } else { ("plain", 0.2) };
        let decision = if random.random_bool(paid) { "pay" } else { "refuse" };
        let checker = ["north", "south"][random.random_range(0..2)];
        let steps = [
            ("file", 1.0, "desk"),
            ("check", 5.0, checker),
            (decision, 1e3, "finance"),
            ("close", 60.0, "desk"),
        ];
        let row = |(event, mean, team): (_, f64, _)| Row {
            event,
            wait: -mean * random.random::<f64>().ln(),
            team,
            tier,
        };
        steps.map(row).to_vec()
    };
    (0..count).map(claim).collect()
}

fn log_of(cases: &[Vec<Row>]) -> EventLog {
    let clock = |case: &Vec<Row>| {
        let times = case.iter().scan(0.0, |time, row| {
            *time += row.wait;
            Some(*time)
        });
        times.collect::<Vec<_>>()
    };
    let values = cases.iter().flat_map(clock).collect();
    let column =
        |of: fn(&Row) -> &'static str| Column::Text(cases.iter().flatten().map(of).collect());
    let label =
        |case: &Vec<Row>| if case.iter().any(|row| row.event == "pay") { "paid" } else { "not" };
    EventLog {
        times: Some(Times {
            values,
            offsets: Vec::new(),
            unit: TimeUnit::Numbers,
            ambiguity: None,
        }),
        attributes: Sheet::default()
            .with("team", column(|row| row.team))
            .with("tier", column(|row| row.tier)),
        labels: Some(cases.iter().map(label).collect()),
        ..EventLog::from_cases(cases.iter().map(|case| case.iter().map(|row| row.event)))
    }
}

fn learner() -> Learner {
    Learner { effort: Effort::Quick, ..Learner::new(Method::Ctw) }
}

fn fit(cases: &[Vec<Row>]) -> Model {
    Model::from_bytes(&learner().fit(&log_of(cases)).unwrap().to_bytes()).unwrap()
}

/// A check that takes as long as a decision does, and a decision by a team that only checks.
fn faults() -> Vec<Vec<Row>> {
    let mut cases = claims(2, 7);
    (cases[0][1].wait, cases[1][2].team) = (500.0, "north");
    cases
}

fn stream(job: &mut impl LiveJob, log: &EventLog) -> Sheet {
    for (case, name) in log.cases.iter().enumerate() {
        for (row, &event) in log.steps_of(case).zip(log.sequences.get(case).symbols) {
            let times = log.times.as_ref().unwrap();
            let columns =
                log.attributes.columns.iter().map(|(name, own)| (name.clone(), own.select(&[row])));
            let arrival = Arrival {
                time: Some(Times {
                    values: vec![times.values[row]],
                    offsets: Vec::new(),
                    ambiguity: None,
                    ..*times
                }),
                attributes: Sheet { columns: columns.collect() },
                ..Arrival::new(name, None, log.events.name(event))
            };
            job.take(&arrival).unwrap();
        }
    }
    job.rows()
}

#[test]
fn a_slow_step_and_a_wrong_team_are_flagged_at_the_asked_rate() {
    let (model, fresh) = (fit(&claims(2_000, 0)), log_of(&claims(5_000, 1)));
    let carried = Carried { times: true, attributes: true, ..Carried::default() };
    let in_a_file = |rate, log: &EventLog| at_rate(rate).anomalies(&model, log).unwrap().sheet;
    let live = |rate, log: &EventLog| {
        stream(&mut at_rate(rate).live_with(model.clone(), carried).unwrap(), log)
    };
    for judge in [&in_a_file as &dyn Fn(f64, &EventLog) -> Sheet, &live] {
        let found = judge(0.002, &log_of(&faults()));
        let mut details = texts(&found, "detail");
        details.sort_unstable();
        assert!(
            details.len() == 2 && details[0].starts_with("came after 500; the median is 3."),
            "{details:?}"
        );
        assert_eq!(details[1], "team is north; the commonest is finance");
        let flagged = judge(0.03, &fresh).rows();
        assert!((20..190).contains(&flagged), "{flagged}");
    }
    let events_alone = EventLog { times: None, attributes: Sheet::default(), ..log_of(&faults()) };
    assert_eq!(in_a_file(0.002, &events_alone).rows(), 0);
}

#[test]
fn they_are_found_in_the_training_log_too() {
    let cases = [faults(), claims(2_000, 0)].concat();
    let found = at_rate(0.01).search(&learner(), &log_of(&cases)).unwrap().sheet;
    let flagged = texts(&found, "case");
    assert!(flagged.contains(&"1") && flagged.contains(&"2") && flagged.len() <= 20, "{flagged:?}");
}

#[test]
fn a_live_prediction_is_that_of_the_same_rows_in_a_file() {
    let model = fit(&claims(1_000, 0));
    let mut checked = claims(20, 1);
    checked.iter_mut().for_each(|case| case.truncate(2));
    for steps in [1, 2] {
        let predicting = Predicting { top: 1, steps, ..Predicting::default() };
        let in_a_file =
            numbers(&predicting.cases(&model, &log_of(&checked)).unwrap(), "probability");
        let live = stream(&mut predicting.live(model.clone()).unwrap(), &log_of(&checked));
        let live: Vec<_> = numbers(&live, "probability").into_iter().skip(1).step_by(2).collect();
        assert_eq!(live, in_a_file);
        assert!(live.iter().all(|&p| p > 0.7), "{live:?}");
    }
}

#[test]
fn labels_use_attributes_and_stop_on_one_that_gives_them_away() {
    let mut log = log_of(&claims(1_000, 0));
    let classifier =
        Classifier::from_bytes(&learner().fit_classifier(&log).unwrap().to_bytes()).unwrap();
    assert_eq!(classifier.summary().inputs.first().unwrap().0, "tier");
    let fresh = log_of(&claims(2_000, 1));
    let filed = fresh.prefixes(&(0..2_000).map(|case| (case, 1)).collect::<Vec<_>>());
    let loss = classifier.score(&filed, false, &Progress::default()).unwrap().total.log_loss;
    let entropy = |p: f64| -p * p.ln() - (1.0 - p) * (1.0 - p).ln();
    assert!(loss < entropy(0.9).midpoint(entropy(0.2)) + 0.04, "{loss}");
    assert!((classifier.predict(&["file"]).unwrap()["paid"] - 0.55).abs() < 0.05);

    // A label that the events never show, and a column that was filled in from it.
    let is_fraud = |case: usize| case.is_multiple_of(3);
    log.labels =
        Some((0..1_000).map(|case| if is_fraud(case) { "fraud" } else { "fine" }).collect());
    let notes = (0..4_000).map(|row| if is_fraud(row / 4) { "police" } else { "none" });
    log.attributes = Sheet::default().with("told", Column::Text(notes.collect()));
    assert!(learner().fit_classifier(&log).unwrap_err().to_string().contains("tells its label"));
    assert!(Learner { trust: vec!["told".into()], ..learner() }.fit_classifier(&log).is_ok());
}
