//! From a log with rewards to a policy, judged in the true model.

use std::sync::Arc;

use predstate::data::{Column, Sheet};
use predstate::infer::{Querying, Sampling};
use predstate::plan::{Agent, Planning, Policy};
use predstate::{Effort, EventLog, Learner, Method, Model, Stored};
use predstate_formats::Reader;
use predstate_formats::models::pomdp;

use crate::{PRESS, assert_near, plan, read};

fn fit(log: &EventLog, ends: Option<bool>) -> Model {
    let learner = Learner { effort: Effort::Quick, ends, ..Learner::new(Method::Ctw) };
    Model::from_bytes(&learner.fit(log).unwrap().to_bytes()).unwrap()
}

fn plan_with(model: &Model, discount: f64, caution: f64) -> Arc<Policy> {
    let (discount, effort) = (Some(discount), Some(Effort::Quick));
    Arc::new(Planning { discount, effort, caution, ..Planning::default() }.plan(model).unwrap())
}

/// The simulated return of a policy in a model, and half its 95% interval.
fn earned(policy: &Arc<Policy>, model: &Model) -> (f64, f64) {
    let query = Querying { samples: 500, ..Querying::default() };
    let sheet = policy.query(&query, model, &model.history(&[""; 0]).unwrap()).unwrap();
    match (sheet.column("return"), sheet.column("error")) {
        (Some(Column::Number(value)), Some(Column::Number(error))) => (value[0], error[0]),
        _ => panic!("{sheet:?}"),
    }
}

/// A log from rows of a case, an action, an observation and a reward.
fn log_of(rows: &[(usize, &str, &str, f64)]) -> EventLog {
    let sheet = Sheet::default()
        .with("episode", Column::Text(rows.iter().map(|row| row.0.to_string()).collect()))
        .with("action", Column::Text(rows.iter().map(|row| row.1).collect()))
        .with("observation", Column::Text(rows.iter().map(|row| row.2).collect()))
        .with("reward", Column::Number(rows.iter().map(|row| row.3).collect()));
    Reader::default().log_from_sheet(&sheet).unwrap()
}

#[test]
fn a_policy_from_noisy_rewards_earns_nearly_the_best() {
    let truth = read(PRESS);
    let routine = ["run", "run", "inspect", "run", "run", "run", "repair"].map(String::from);
    let mut log =
        Sampling { count: 60, length: Some(40), ..Sampling::default() }.sample(&truth).unwrap();
    let exact = truth.score(&log).unwrap().rewards.unwrap();
    let noise = |k: usize| 2.0 * (k as f64 * 12.9898).sin();
    log.rewards.iter_mut().flatten().enumerate().for_each(|(k, reward)| *reward += noise(k));
    let model = fit(&log, None);

    let other = Sampling { count: 60, plan: routine.into(), seed: 1, ..Sampling::default() };
    let other = other.sample(&truth).unwrap();
    let [learned, best] = [&model, &truth].map(|own| own.score(&other).unwrap().rewards.unwrap());
    assert!(exact.reward_error < exact.reward_baseline);
    assert!(learned.reward_error < 1.2 * best.reward_error, "{learned:?} {best:?}");

    let (best, (value, error)) =
        (plan(&truth, 0.05), earned(&plan_with(&model, 0.95, 1.0), &truth));
    assert!(value + error > 0.93 * best.summary.lower, "{value} of {}", best.summary.lower);
    let (value, error) = earned(&best, &truth);
    assert_near(value, best.summary.lower, 2.0 * error);

    // The rewards go with the model into a .pomdp file, and into samples.
    let mut text = Vec::new();
    pomdp::write(&model, &[], &mut text).unwrap();
    let written = pomdp::read(&text).unwrap().score(&other).unwrap().rewards.unwrap();
    assert_near(written.reward_error, learned.reward_error, 1e-6);
    let drawn =
        Sampling { count: 100, length: Some(40), ..Sampling::default() }.sample(&model).unwrap();
    let mean = |log: &EventLog| {
        log.rewards.iter().flatten().sum::<f64>() / log.sequences.symbols().len() as f64
    };
    assert_near(mean(&drawn), mean(&log), 0.8);
}

#[test]
fn caution_keeps_a_policy_from_what_the_log_never_tried() {
    // `cash` pays 10, and was only ever tried on the green light that follows three waits.
    let turn = [
        ("wait", "red", 0.0),
        ("wait", "amber", 0.0),
        ("wait", "green", 0.0),
        ("cash", "off", 10.0),
    ];
    let rows: Vec<_> =
        (0..800).map(|k| (k / 8, turn[k % 4].0, turn[k % 4].1, turn[k % 4].2)).collect();
    let model = fit(&log_of(&rows), None);
    let (bold, careful) = (plan_with(&model, 0.9, 0.0), plan_with(&model, 0.9, 1.0));
    let of_the_log = 10.0 * 0.9f64.powi(3) / (1.0 - 0.9f64.powi(4));
    assert_near(careful.summary.lower, of_the_log, 0.05 * of_the_log);
    assert!(careful.summary.untried.as_ref().unwrap().share < 0.05);
    assert!(bold.summary.lower > 1.5 * of_the_log);
    assert_eq!(bold.summary.untried.as_ref().unwrap().steps[0].action, "cash");
    let [bold, careful] = [bold, careful].map(|policy| Agent::new(policy).unwrap().decide());
    assert!(bold.tries.unwrap() < 5.0 && careful.tries.unwrap() > 20.0, "{bold:?} {careful:?}");
}

#[test]
fn an_episode_earns_nothing_after_its_end() {
    // Each `work` pays 1 and goes on; `quit` pays 5 and ends the episode.
    let episode = |case| {
        let works = std::iter::repeat_n((case, "work", "ok", 1.0), case % 5);
        works.chain([(case, "quit", "bye", 5.0)])
    };
    let model = fit(&log_of(&(0..300).flat_map(episode).collect::<Vec<_>>()), Some(true));
    for (discount, action, value) in [(0.5, "quit", 5.0), (0.9, "work", 10.0)] {
        let policy = plan_with(&model, discount, 1.0);
        assert_near(policy.summary.lower, value, 0.06 * value);
        assert_eq!(Agent::new(policy).unwrap().action(), action);
    }
    let drawn = plan_with(&model, 0.5, 1.0).sample(&Sampling::default(), &model).unwrap();
    assert_eq!(drawn.rewards.unwrap(), [5.0; 10]);
}

#[test]
fn a_log_that_writes_only_its_rare_rewards_has_zeros_between() {
    let row =
        |k: usize| if k % 4 == 3 { (0, "go", "goal", 8.0) } else { (0, "go", "path", f64::NAN) };
    let model = fit(&log_of(&(0..400).map(row).collect::<Vec<_>>()), None);
    let policy = plan_with(&model, 0.99, 0.0);
    assert_near(policy.summary.lower * (1.0 - 0.99), 2.0, 0.1);
}
