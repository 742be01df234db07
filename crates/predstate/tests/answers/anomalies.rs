mod inputs;

use predstate::infer::Detecting;
use predstate::{EventLog, Learner, Method, Model, Stored};
use rand::RngExt;

use crate::{numbers, texts};

/// Orders: some items picked, each then packed, with any number of notes before the shipping.
pub fn orders(count: usize, seed: u64) -> Vec<Vec<&'static str>> {
    let mut random = predstate::random::stream(seed, 0);
    let order = |_| {
        let items = random.random_range(1..9);
        let notes = (0..).take_while(|_| random.random_bool(0.7)).count();
        let runs = [
            ("open", 1),
            ("pick", items),
            ("pay", 1),
            ("pack", items),
            ("note", notes),
            ("ship", 1),
        ];
        runs.into_iter().flat_map(|(event, times)| vec![event; times]).collect()
    };
    (0..count).map(order).collect()
}

pub fn fit(log: &EventLog) -> Model {
    Learner { depth: Some(2), ..Learner::new(Method::Ctw) }.fit(log).unwrap()
}

pub fn at_rate(rate: f64) -> Detecting {
    Detecting { false_alarms: Some(rate), ..Detecting::default() }
}

#[test]
fn the_false_alarm_rate_holds_for_finished_and_running_cases() {
    let model = fit(&EventLog::from_cases(orders(5_000, 0)));
    let fresh = orders(10_000, 1);
    let mut running =
        EventLog::from_cases(fresh.iter().zip(0..).map(|(own, cut)| &own[..cut % own.len()]));
    running.leave_open();
    for log in [EventLog::from_cases(&fresh), running] {
        for rate in [0.001, 0.01, 0.1] {
            let flagged = at_rate(rate).anomalies(&model, &log).unwrap().sheet.rows() as f64;
            let allowed = rate * 10_000.0;
            assert!(flagged <= allowed + 3.0 * allowed.sqrt(), "{flagged} at {rate}");
        }
    }
}

#[test]
fn each_kind_of_fault_is_flagged_but_length_is_not() {
    let model = fit(&EventLog::from_cases(orders(5_000, 0)));
    let long = format!("open pick pay pack {}ship", "note ".repeat(500));
    let cases = [
        "open pick pay pack ship",
        &long,
        "open pay pick pack ship",
        "open pick pack ship",
        "open pick pay pay pack ship",
        "open pick pick pick pick pay pack pack pack ship",
        "open pick pay pack",
        "open pick pay steal pack ship",
    ];
    let log = EventLog::from_cases(cases.map(str::split_whitespace));
    let mut flagged = texts(&Detecting::default().anomalies(&model, &log).unwrap().sheet, "case")
        .join("")
        .into_bytes();
    flagged.sort_unstable();
    assert_eq!(String::from_utf8(flagged).unwrap(), "345678");
    let all =
        Detecting { all: true, ..Detecting::default() }.anomalies(&model, &log).unwrap().sheet;
    assert_eq!((numbers(&all, "position")[4], texts(&all, "expected")[4]), (4.0, "pack"));
    assert!(texts(&all, "counts")[5].contains('×'));
    let worst = Detecting::default().most_surprising(&model, &log, 3).unwrap();
    assert!(worst.len() == 3 && worst.iter().all(|case| case.p_value.unwrap() <= 0.001));
}

#[test]
fn no_number_of_turns_of_a_loop_is_flagged() {
    let model = fit(&EventLog::from_cases(orders(5_000, 0)));
    let order =
        |notes| [vec!["open", "pick", "pay", "pack"], vec!["note"; notes], vec!["ship"]].concat();
    let log = EventLog::from_cases([10, 20, 30, 40, 60, 100, 5_000].map(order));
    let found = Detecting::default().anomalies(&model, &log).unwrap().sheet;
    assert_eq!(found.rows(), 0, "{found:?}");
}

#[test]
fn too_few_cases_name_the_smallest_rate() {
    let model = fit(&EventLog::from_cases(orders(99, 0)));
    let found = at_rate(0.001).anomalies(&model, &EventLog::from_cases([["ship"]])).unwrap();
    assert!(
        found.sheet.rows() == 0 && found.notes[0].contains("support is 1%"),
        "{:?}",
        found.notes
    );
}

#[test]
fn a_stream_has_its_odd_stretch_flagged_in_a_file_and_live() {
    let model = fit(&EventLog::from_cases([orders(2_000, 0).concat()]));
    let mut stream = orders(200, 1).concat();
    stream.splice(1_000..1_000, ["pay", "open"].repeat(10));
    let found =
        Detecting::default().anomalies(&model, &EventLog::from_cases([&stream])).unwrap().sheet;
    let (from, to) = (numbers(&found, "from")[0], numbers(&found, "to")[0]);
    assert!((960.0..1_005.0).contains(&from) && (1_018.0..1_060.0).contains(&to), "{from} {to}");
    let mut live = Detecting::default().live(model).unwrap();
    let alarms: Vec<_> =
        stream.iter().map(|event| live.push("1", None, event).unwrap().rows()).collect();
    let inside: usize = alarms[1_000..1_021].iter().sum();
    assert!(inside > 0 && alarms.iter().sum::<usize>() - inside <= 6);
}

#[test]
fn held_out_probabilities_come_true_as_often_as_they_say() {
    let bins = fit(&EventLog::from_cases(orders(5_000, 0))).calibration.unwrap().reliability;
    assert!(bins.len() > 3, "{bins:?}");
    for bin in bins {
        assert!((bin.predicted - bin.observed).abs() < 0.02 + 2.0 / bin.count.sqrt(), "{bin:?}");
    }
}

/// Orders, and then ten cases of events drawn at random.
fn with_garbage(count: usize) -> EventLog {
    let (mut random, events) =
        (predstate::random::stream(9, 0), ["open", "pick", "pay", "pack", "note", "ship"]);
    let garbage = (0..10).map(|_| (0..7).map(|_| events[random.random_range(0..6)]).collect());
    EventLog::from_cases(orders(count, 0).into_iter().chain(garbage))
}

#[test]
fn odd_cases_of_the_training_log_are_judged_without_them() {
    let (log, fresh) = (with_garbage(3_000), EventLog::from_cases(orders(10_000, 1)));
    let learner = Learner::new(Method::Ctw);
    // Validated on other data, no fold's model has the training cases held out.
    let validation = EventLog::from_cases(orders(2_000, 2));
    for model in [learner.fit(&log), learner.fit_validated(&log, Some(&validation))] {
        let model = Model::from_bytes(&model.unwrap().to_bytes()).unwrap();
        let found = at_rate(0.01).anomalies(&model, &log).unwrap().sheet;
        let garbage =
            texts(&found, "case").into_iter().filter(|case| case.parse::<usize>().unwrap() > 3_000);
        assert!(garbage.count() == 10 && found.rows() <= 55, "{}", found.rows());
        let flagged = at_rate(0.01).anomalies(&model, &fresh).unwrap().sheet.rows();
        assert!(flagged <= 140, "{flagged}");
    }
}

#[test]
fn an_odd_stretch_of_the_training_stream_is_found() {
    let mut stream = orders(2_000, 0).concat();
    stream.splice(9_000..9_000, ["pay", "open"].repeat(10));
    let found = at_rate(0.002)
        .search(&Learner::new(Method::Ctw), &EventLog::from_cases([stream]))
        .unwrap()
        .sheet;
    let (from, to) = (numbers(&found, "from")[0], numbers(&found, "to")[0]);
    assert!((8_960.0..9_005.0).contains(&from) && (9_018.0..9_060.0).contains(&to), "{from} {to}");
}

#[test]
fn an_unseen_event_is_flagged_however_late_it_comes() {
    let model = fit(&EventLog::from_cases(orders(5_000, 0)));
    let late = [vec!["open", "pick", "pay", "pack"], vec!["note"; 20_000], vec!["steal"]].concat();
    let mut log = EventLog::from_cases([&late]);
    log.leave_open();
    let found = Detecting::default().anomalies(&model, &log).unwrap().sheet;
    assert_eq!(texts(&found, "event"), ["steal"]);
}

/// Visits to thousands of pages, most of them rare.
fn visits(count: usize, seed: u64) -> EventLog {
    let mut random = predstate::random::stream(seed, 0);
    let mut page = || ((4_000.0 * random.random::<f64>().powi(3)) as usize).to_string();
    EventLog::from_cases(
        (0..count).map(|case| (0..3 + case % 5).map(|_| page()).collect::<Vec<_>>()),
    )
}

#[test]
fn the_printed_loss_and_the_rate_hold_with_many_rare_events() {
    let (model, fresh) = (fit(&visits(2_000, 0)), visits(4_000, 1));
    let printed = model.summary.as_ref().unwrap().held_out_log_loss.unwrap();
    let ratio = printed / model.score(&fresh).unwrap().log_loss;
    assert!((ratio - 1.0).abs() < 0.04, "{ratio}");
    let flagged = at_rate(0.05).anomalies(&model, &fresh).unwrap().sheet.rows();
    assert!((100..280).contains(&flagged), "{flagged}");
}

#[test]
fn the_unit_of_shares_and_of_survey_weights_does_not_matter() {
    let plain = EventLog::from_cases(orders(1_000, 0));
    let weighted = |weight: &dyn Fn(usize) -> f64| {
        let mut log = plain.clone();
        log.sequences.weights_mut().iter_mut().zip(0..).for_each(|(own, case)| *own = weight(case));
        log
    };
    let learner = Learner::new(Method::Ctw);
    let survey = Learner { survey_weights: true, ..learner.clone() };
    let bytes = |learner: &Learner, log| learner.fit(log).unwrap().to_bytes();
    let (shares, large) = (weighted(&|_| 1e-3), weighted(&|_| 5e3));
    assert!(bytes(&learner, &shares) == bytes(&learner, &plain));
    assert!(bytes(&survey, &large) == bytes(&learner, &plain));
    assert!(learner.weights_note(&large).is_some() && learner.weights_note(&plain).is_none());
    let uneven = learner.fit(&weighted(&|case| 0.1 + (case % 7) as f64)).unwrap();
    let fresh = EventLog::from_cases(orders(5_000, 1));
    let ratio = uneven.summary.as_ref().unwrap().held_out_log_loss.unwrap()
        / uneven.score(&fresh).unwrap().log_loss;
    assert!((ratio - 1.0).abs() < 0.05, "{ratio}");
    assert!(at_rate(0.02).anomalies(&uneven, &fresh).unwrap().sheet.rows() < 170);
}

#[test]
fn a_common_case_is_not_flagged_for_being_the_least_likely() {
    let coin_flips = |count, seed| {
        let mut random = predstate::random::stream(seed, 0);
        EventLog::from_cases(
            (0..count).map(|_| [if random.random_bool(0.1) { "tails" } else { "heads" }]),
        )
    };
    for seed in 0..8 {
        let learner = Learner::new(Method::Ctw);
        let model =
            learner.fit_validated(&coin_flips(500, seed), Some(&coin_flips(2_000, 99))).unwrap();
        let fitted = learner.fit(&coin_flips(503, seed)).unwrap();
        for model in [model, fitted] {
            assert_eq!(
                at_rate(0.06).anomalies(&model, &coin_flips(100, 50)).unwrap().sheet.rows(),
                0
            );
        }
    }
}
