//! Ends with actions, against the closed forms of small processes.

use predstate::data::{Alphabet, MISSING, Sequences, Shape, Step};
use predstate::infer::{Querying, Scoring};
use predstate::learn::Effort;
use predstate::model::{Predictor, Process};
use predstate::random::{Random, stream};
use predstate::store::Stored;
use predstate::{EventLog, Learner, Method, Model};
use rand::RngExt;

use super::strings;

const EVERY_METHOD: [Method; 7] = [
    Method::Auto,
    Method::Ctw,
    Method::Hmm,
    Method::SuffixHistory,
    Method::Tpsr,
    Method::Sharpen,
    Method::Psr,
];

/// Episodes over the actions `A` and `B` and the events `x`, `y` and `goal`. Given the position,
/// `draw` gives an action, an event, and whether the episode stops there.
fn episodes(count: usize, draw: impl Fn(usize, &mut Random) -> (u32, u32, bool)) -> EventLog {
    let mut data = Sequences::new(Shape { symbols: 3, actions: 2, ends: false });
    let random = &mut stream(0, 0);
    for _ in 0..count {
        let (mut steps, mut stops) = (Vec::new(), false);
        while !stops {
            let (action, symbol, is_last) = draw(steps.len() + 1, random);
            steps.push(Step { action, symbol });
            stops = is_last;
        }
        data.push(steps, 1.0);
    }
    let names = |names: &[&str]| names.iter().copied().collect::<Alphabet>();
    EventLog::new(names(&["x", "y", "goal"]), names(&["A", "B"]), data)
}

/// Each step is the last with a probability that depends on its action alone.
fn hazards(count: usize, of_action: [f64; 2]) -> EventLog {
    episodes(count, |_, random| {
        let action = random.random_range(0..2);
        (action, random.random_range(0..2), random.random_bool(of_action[action as usize]))
    })
}

fn fit(method: Method, ends: Option<bool>, log: &EventLog) -> Model {
    Learner { ends, effort: Effort::Quick, ..Learner::new(method) }.fit(log).unwrap()
}

/// The probability that a history has ended, when the next action is asked about.
fn has_ended(model: &Model, history: &[&str], action: &str) -> f64 {
    let query =
        Querying { next: strings(&["(end)"]), plan: strings(&[action]), ..Querying::default() };
    query.after(model, history).unwrap().value
}

#[test]
fn only_the_action_that_ends_episodes_gets_the_blame() {
    let log = hazards(1500, [0.4, 0.0]);
    for method in EVERY_METHOD {
        let model = Model::from_bytes(&fit(method, None, &log).to_bytes()).unwrap();
        let [after_a, asking_b] =
            ["A", "B"].map(|next| has_ended(&model, &["B", "y", "A", "x"], next));
        assert!((after_a - 0.4).abs() < 0.06, "{method}: {after_a}");
        assert!((after_a - asking_b).abs() < 1e-12, "{method}: {after_a} and {asking_b}");
        assert!(has_ended(&model, &["A", "x", "B", "x"], "A") < 0.02, "{method}");
    }
}

#[test]
fn an_end_that_no_action_causes_leaves_as_many_steps_under_each() {
    let model = fit(Method::Hmm, Some(true), &hazards(3000, [0.2, 0.2]));
    for action in ["A", "B"] {
        let query = Querying { steps_left: true, plan: strings(&[action]), ..Querying::default() };
        let left = query.after(&model, &["A", "x"]).unwrap();
        assert!((left.value - 4.0).abs() < 0.3 && left.method == "linear algebra", "{left:?}");
    }
}

#[test]
fn a_cut_is_not_an_end() {
    let any_step = |random: &mut Random| (random.random_range(0..2), random.random_range(0..2));
    let at_one_length = episodes(300, |position, random| {
        let (action, event) = any_step(random);
        (action, event, position == 20)
    });
    for log in [at_one_length, hazards(1000, [0.1, 0.1])] {
        assert!(!fit(Method::Ctw, None, &log).vocabulary().ends);
    }

    let goal_or_time_limit = episodes(2000, |position, random| match any_step(random) {
        (1, _) if random.random_bool(0.2) => (1, 2, true),
        (action, event) => (action, event, position == 3),
    });
    let model = fit(Method::Ctw, None, &goal_or_time_limit);
    assert_eq!(model.reading["end_events"], r#"["goal"]"#);
    assert!(has_ended(&model, &["A", "x", "A", "x", "A", "x"], "A") < 0.02);
    assert!(has_ended(&model, &["A", "x", "A", "x", "B", "goal"], "A") > 0.97);

    let goal_at_one_length = episodes(200, |position, random| match position {
        3 => (1, 2, true),
        _ => (0, random.random_range(0..2), false),
    });
    assert!(
        has_ended(
            &fit(Method::Ctw, None, &goal_at_one_length),
            &["A", "x", "A", "y", "B", "goal"],
            "A"
        ) > 0.9
    );
}

/// The flagged model gives an episode the probability of its steps, the last of them done.
#[test]
fn the_linear_part_is_the_same_process() {
    let (log, end) = (hazards(300, [0.4, 0.1]), Step { action: 1, symbol: 2 });
    let steps = [(0, 1), (1, 0), (0, 0)].map(|(action, symbol)| Step { action, symbol });
    let done = [steps[0], steps[1], Step { action: 0, symbol: 2 }];
    let probability = |model: &Predictor, steps: &[Step]| {
        let mut state = model.start();
        steps.iter().map(|&step| model.advance(&mut state, step)).product::<f64>()
    };
    for method in [Method::Hmm, Method::Ctw] {
        let states = (method == Method::Hmm).then_some(3);
        let model = Learner { states, ends: Some(true), ..Learner::new(method) }.fit(&log).unwrap();
        let Predictor::Episodic(episodic) = model.predictor() else {
            panic!("{method} has no flags")
        };
        let (expected, ended) =
            (probability(episodic.flagged(), &done), [&steps[..], &[end]].concat());
        let linear = episodic.to_psr().unwrap();
        assert!(linear.is_stochastic());
        for found in [probability(model.predictor(), &ended), linear.probability(&ended)] {
            assert!((found / expected - 1.0).abs() < 1e-9, "{method}: {found} is not {expected}");
        }
        let mut state = model.start();
        model.advance(&mut state, Step { action: 0, symbol: MISSING });
        assert!((model.advance(&mut state, end) - 0.4).abs() < 0.12, "{method}");
    }
}

#[test]
fn adapting_learns_which_action_ends_episodes() {
    let (model, changed) =
        (fit(Method::Ctw, None, &hazards(30, [0.5, 0.0])), hazards(2000, [0.0, 0.5]));
    let adapted = Scoring { adapt: true, ..Scoring::default() }.total(&model, &changed).unwrap();
    // An episode has 4 events of one bit, 2 tosses of one bit for its end, and so 5 steps.
    assert!((adapted.log_loss - 1.2 * 2f64.ln()).abs() < 0.04, "{adapted:?}");
}
