//! Times and attributes, on a made-up desk whose hazards are known.
//!
//! After each event a case waits for an exponential time, whose mean is its team's, and is then
//! worked on again or decided, with even odds. So the time left is exponential too, with twice that
//! mean. The slow team rejects more.

use std::sync::LazyLock;

use predstate::data::{Column, TimeUnit, Times};
use predstate::infer::{Predicting, Querying, Sampling, Scoring};
use predstate::{EventLog, Learner, Model, Spelling, Stored};
use rand::RngExt;

use super::{numbers, texts};

/// Each team's name, mean wait and share of rejections.
const TEAMS: [(&str, f64, f64); 2] = [("fast", 2.0, 0.1), ("slow", 6.0, 0.6)];
/// Cases begin up to this time, at which about a third are running.
const SPAN: f64 = 22.0;

type Case = (usize, Vec<(&'static str, f64)>);

fn cases(count: usize, seed: u64) -> Vec<Case> {
    let mut random = predstate::random::stream(seed, 0);
    let mut case = |index: usize| {
        let (_, mean, rejections) = TEAMS[index % 2];
        let mut steps = vec![("open", random.random_range(0.0..SPAN))];
        while matches!(steps[steps.len() - 1].0, "open" | "work") {
            let time = steps[steps.len() - 1].1 - mean * (1.0 - random.random::<f64>()).ln();
            let decision = if random.random_bool(rejections) { "reject" } else { "accept" };
            steps.push((if random.random_bool(0.5) { "work" } else { decision }, time));
        }
        (index % 2, steps)
    };
    (0..count).map(&mut case).collect()
}

fn log_of(cases: &[Case]) -> EventLog {
    let mut log = EventLog::from_cases(cases.iter().map(|own| own.1.iter().map(|step| step.0)));
    let values = cases.iter().flat_map(|own| &own.1).map(|step| step.1).collect();
    log.times =
        Some(Times { values, offsets: Vec::new(), unit: TimeUnit::Numbers, ambiguity: None });
    let teams = cases.iter().flat_map(|own| own.1.iter().map(|_| TEAMS[own.0].0));
    let noise = (0..log.sequences.symbols().len()).map(|step| (step * 7919 % 101) as f64 + 0.5);
    log.attributes = log.attributes.with("team", Column::Text(teams.collect()));
    log.attributes = log.attributes.with("noise", Column::Number(noise.collect()));
    log
}

fn fit(log: &EventLog) -> Model {
    Learner { method: predstate::Method::Ctw, ..Learner::default() }.fit(log).unwrap()
}

/// A model of whole cases, and one of the log as it stood while a third were running.
static MODELS: LazyLock<[Model; 2]> = LazyLock::new(|| {
    let whole = log_of(&cases(6_000, 1));
    let cut = whole.as_of(SPAN).unwrap();
    let running = cut.running.iter().filter(|&&running| running).count();
    assert!((1_800..2_200).contains(&running), "{running}");
    [fit(&whole), fit(&cut)]
});

/// A running case of each team.
fn two_running() -> EventLog {
    let mut log = log_of(&[0, 1].map(|team| (team, vec![("open", 10.0), ("work", 12.0)])));
    log.leave_open();
    log
}

fn ask(model: &Model, query: Querying, column: &str) -> Vec<f64> {
    numbers(&query.cases(model, &two_running()).unwrap(), column)
}

#[test]
fn deadlines_have_their_true_probabilities() {
    for (model, time_left, now) in MODELS.iter().flat_map(|model| {
        [(false, None), (true, None), (false, Some(15.0)), (true, Some(15.0))]
            .map(|(left, now)| (model, left, now))
    }) {
        for deadline in [1.0, 4.0, 10.0] {
            let time_to_next = !time_left;
            let query = Querying {
                time_left,
                time_to_next,
                now,
                deadline: Some(deadline),
                ..Querying::default()
            };
            for (found, (_, mean, _)) in ask(model, query, "probability").into_iter().zip(TEAMS) {
                // A silence changes nothing, since the waits have no memory.
                let truth = 1.0 - (-deadline / (mean * if time_left { 2.0 } else { 1.0 })).exp();
                assert!(
                    (found - truth).abs() < 0.06,
                    "{found} for {truth}: {time_left}, {now:?}, {deadline}"
                );
            }
        }
    }
}

#[test]
fn intervals_hold_what_they_claim_also_if_a_third_of_the_cases_were_running() {
    let later = cases(2_000, 2);
    let firsts =
        log_of(&later).prefixes(&(0..later.len()).map(|case| (case, 1)).collect::<Vec<_>>());
    for (model, interval) in MODELS.iter().flat_map(|model| [(model, 0.5), (model, 0.8)]) {
        let sheet = Querying { time_left: true, interval, ..Querying::default() }
            .cases(model, &firsts)
            .unwrap();
        let [median, lower, upper] = ["median", "lower", "upper"].map(|name| numbers(&sheet, name));
        let share = |holds: &dyn Fn(usize, f64) -> bool| {
            let took = later.iter().map(|(_, steps)| steps[steps.len() - 1].1 - steps[0].1);
            took.enumerate().filter(|&(case, took)| holds(case, took)).count() as f64
                / later.len() as f64
        };
        let covered = share(&|case, took| (lower[case]..=upper[case]).contains(&took));
        assert!((covered - interval).abs() < 0.04, "{covered} for {interval}");
        assert!((share(&|case, took| took <= median[case]) - 0.5).abs() < 0.04);
    }
}

#[test]
fn an_attribute_moves_every_answer_about_events() {
    let reach = |set: &str| Querying { reach: Some(set.into()), ..Querying::default() };
    let next = Querying { next: vec!["work".into(), "reject".into()], ..Querying::default() };
    for (query, share) in [(reach("reject"), 1.0), (reach("reject|open"), 1.0), (next, 0.25)] {
        for (found, (.., rejections)) in
            ask(&MODELS[0], query, "probability").into_iter().zip(TEAMS)
        {
            assert!(
                (found - share * rejections).abs() < 0.07,
                "{found} for {share} of {rejections}"
            );
        }
    }
    let suffixes = Predicting { suffix: true, ..Predicting::default() }
        .cases(&MODELS[0], &two_running())
        .unwrap();
    assert_eq!(texts(&suffixes, "event")[..2], ["accept", "(end)"]);
    assert!(texts(&suffixes, "event").ends_with(&["reject", "(end)"]));
}

#[test]
fn a_history_without_times_or_attributes_gets_the_answer_of_the_events_alone() {
    let mut bare = log_of(&cases(6_000, 1));
    (bare.times, bare.attributes) = Default::default();
    assert_eq!(
        fit(&bare).predict(&["open", "work"]).unwrap(),
        MODELS[0].predict(&["open", "work"]).unwrap()
    );
}

#[test]
fn a_later_row_never_changes_an_earlier_prediction() {
    let (model, log) = (&MODELS[0], log_of(&cases(20, 3)));
    let scored = numbers(&Scoring::default().per_event(model, &log).unwrap(), "probability");
    let mut row = 0;
    for case in 0..log.cases.len() {
        let names = log.sequences.get(case).symbols.iter().map(|&symbol| log.events.name(symbol));
        for (position, name) in names.chain(["(end)"]).enumerate() {
            let all = Predicting { all: true, ..Predicting::default() };
            let sheet = all.cases(model, &log.prefixes(&[(case, position)])).unwrap();
            let found = texts(&sheet, "event").iter().position(|&event| event == name).unwrap();
            let probabilities = numbers(&sheet, "probability");
            assert!((probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-9);
            assert!((probabilities[found] - scored[row]).abs() < 1e-9);
            row += 1;
        }
    }
}

#[test]
fn the_summary_and_the_reasons_name_the_real_cause() {
    let inputs = &MODELS[0].summary.as_ref().unwrap().inputs;
    let gain = |name: &str| inputs.iter().find(|own| own.input == name).unwrap();
    assert!(gain("team").next_event > 0.05 && gain("team").time_left > 0.05);
    assert!(!gain("noise").is_used());
    let query = Querying { reach: Some("reject".into()), why: true, ..Querying::default() };
    let reasons = query.cases(&MODELS[0], &two_running().prefixes(&[(1, 2)])).unwrap();
    assert_eq!(texts(&reasons, "factor")[0], "team = slow");
    assert!((numbers(&reasons, "effect")[0] - 0.25).abs() < 0.07);
}

#[test]
fn a_new_or_empty_value_is_no_error() {
    let mut log = two_running();
    log.attributes.columns[0].1 = Column::Text(["other", "other", "", ""].into_iter().collect());
    let query = Querying { time_left: true, ..Querying::default() };
    let medians = numbers(&query.cases(&MODELS[0], &log).unwrap(), "median");
    let [fast, slow] = TEAMS.map(|(_, mean, _)| 2.0 * mean * 2f64.ln());
    assert!(medians.iter().all(|median| (fast..slow).contains(median)), "{medians:?}");
}

#[test]
fn drawn_cases_take_their_teams_time() {
    let drawn = Sampling { count: 2_000, ..Sampling::default() }.sample(&MODELS[0]).unwrap();
    let (teams, times) = (texts(&drawn.attributes, "team"), &drawn.times.as_ref().unwrap().values);
    for (team, mean, _) in TEAMS {
        let own = (0..2_000)
            .map(|case| drawn.steps_of(case))
            .filter(|own| own.len() > 1 && teams[own.start] == team);
        let took: Vec<_> = own.map(|steps| times[steps.end - 1] - times[steps.start]).collect();
        let within =
            took.iter().filter(|&&took| took <= 2.0 * mean).count() as f64 / took.len() as f64;
        assert!((within - (1.0 - (-1f64).exp())).abs() < 0.06, "{within}");
    }
}

#[test]
fn a_saved_model_answers_the_same_and_threads_change_nothing() {
    let log = log_of(&cases(400, 4));
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| fit(&log))
    };
    let (model, query) = (on(1), Querying { time_left: true, ..Querying::default() });
    assert!(model.to_bytes() == on(3).to_bytes());
    let opened = Model::from_bytes(&model.to_bytes()).unwrap();
    assert_eq!(ask(&opened, query.clone(), "upper"), ask(&model, query, "upper"));
}

#[test]
fn a_column_that_was_filled_in_afterwards_stops_the_fit_until_it_is_trusted() {
    let all = cases(300, 5);
    let of_case = |value: &dyn Fn(&Case) -> f64| -> Vec<f64> {
        all.iter().flat_map(|own| vec![value(own); own.1.len()]).collect()
    };
    let last = |own: &Case| own.1[own.1.len() - 1];
    let outcomes = all.iter().flat_map(|own| vec![last(own).0; own.1.len()]);
    for column in
        [Column::Text(outcomes.collect()), Column::Number(of_case(&|own| last(own).1 - own.1[0].1))]
    {
        let mut log = log_of(&all);
        log.attributes = log.attributes.with("later", column);
        let mut learner = Learner::new(predstate::Method::Ctw);
        assert!(learner.fit(&log).unwrap_err().spell(Spelling::Flags).contains("--trust later"));
        learner.trust.push("later".into());
        assert!(learner.fit(&log).is_ok());
    }
}

#[test]
fn new_cases_are_predicted_as_the_latest_went() {
    let case = |index: usize| {
        let decision =
            if index % 10 < if index < 800 { 1 } else { 8 } { "reject" } else { "accept" };
        (0, vec![("open", index as f64), (decision, index as f64 + 1.0)])
    };
    let mut log = log_of(&(0..1_000).map(case).collect::<Vec<_>>());
    log.attributes = Default::default();
    let model = Learner::default().fit(&log).unwrap();
    assert!(model.summary.as_ref().unwrap().leans_on_recent_cases);
    let query = Querying { reach: Some("reject".into()), ..Querying::default() };
    let new = log_of(&[case(1_100)]).prefixes(&[(0, 1)]);
    assert!(numbers(&query.cases(&model, &new).unwrap(), "probability")[0] > 0.6);
}

#[test]
fn a_question_of_time_needs_a_model_with_times() {
    let model = fit(&EventLog::from_cases([["open", "close"]; 20]));
    let error =
        Querying { time_left: true, ..Querying::default() }.after(&model, &["open"]).unwrap_err();
    assert!(error.spell(Spelling::Flags).contains("--time"));
}
