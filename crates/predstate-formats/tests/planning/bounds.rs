//! The bounds against exact value iteration, and the policy against its promise.

use std::ops::ControlFlow;

use predstate::algebra::Minimizing;
use predstate::data::Step;
use predstate::model::{Process, State};
use predstate::plan::{Agent, Planning, Policy, Stop};
use predstate::random::{draw, stream};
use predstate::{Model, Progress, Stored};

use crate::{PRESS, TIGER, assert_near, plan, read};

/// With a discount of 0.3 and rewards up to 9, this horizon leaves out less than `TAIL`.
const HORIZON: usize = 8;
const TAIL: f64 = 1e-3;

/// Two actions, two observations, and many zeros, so that some models fall into blocks.
fn random_pomdp(seed: u64, states: usize) -> Model {
    let mut random = stream(seed, 0);
    let mut digit = |count: usize| draw(&vec![1.0; count], &mut random);
    let mut text = format!("discount: 0.3\nstates: {states}\nactions: 2\nobservations: 2\n");
    let mut row = |width: usize| {
        let mut tenths = vec![0; width];
        [5, 3, 2].into_iter().take(1 + seed as usize % 3).for_each(|n| tenths[digit(width)] += n);
        let total = f64::from(tenths.iter().sum::<i32>());
        tenths.iter().map(|&n| format!("{} ", f64::from(n) / total)).collect::<String>()
    };
    text += &format!("start: {}\n", row(states));
    let pairs = || (0..2).flat_map(|action| (0..states).map(move |state| (action, state)));
    pairs().for_each(|(a, s)| {
        text += &format!("T: {a} : {s}\n{}\nO: {a} : {s}\n{}\n", row(states), row(2))
    });
    pairs()
        .for_each(|(a, s)| text += &format!("R: {a} : {s} : * : * {}\n", digit(19) as f64 - 9.0));
    read(&text)
}

/// The return over every future of a horizon: the best, or that of an agent.
fn expectimax(model: &Model, state: &State, agent: Option<&Agent>, horizon: usize) -> f64 {
    let value = |action: u32| {
        let mut value = model.predictor().expected_reward(state, action).unwrap();
        for symbol in (0..2).filter(|_| horizon > 1) {
            let (mut next, mut agent, step) =
                (state.clone(), agent.cloned(), Step { action, symbol });
            let probability = model.advance(&mut next, step);
            if probability > 0.0 {
                assert!(agent.as_mut().is_none_or(|agent| agent.advance(step)));
                value += 0.3 * probability * expectimax(model, &next, agent.as_ref(), horizon - 1);
            }
        }
        value
    };
    agent.map_or_else(|| value(0).max(value(1)), |agent| value(agent.decide().action))
}

#[test]
fn the_bounds_hold_the_exact_value_and_the_policy_earns_the_lower() {
    for seed in 0..24 {
        let model = random_pomdp(seed, 3 + seed as usize % 4);
        let best = expectimax(&model, &model.start(), None, HORIZON);
        for precision in [2.0, 1e-4] {
            let policy = plan(&model, precision);
            let (lower, upper) = (policy.summary.lower, policy.summary.upper.unwrap());
            assert!(lower <= best + TAIL && best - TAIL <= upper, "{seed}: {lower} {best} {upper}");
            assert!(upper - lower <= precision, "{seed}: {lower} {upper}");
            let agent = Agent::new(policy).unwrap();
            let earned = expectimax(&model, &model.start(), Some(&agent), HORIZON);
            assert!(earned >= lower - TAIL, "{seed}: earned {earned} of {lower}");
        }
    }
}

/// Exact value iteration for two states, where pruning is the upper envelope of lines.
fn exact_value_of_two_states(model: &Model, discount: f64, sweeps: usize) -> f64 {
    let envelope = |mut lines: Vec<[f64; 2]>| {
        lines.sort_by(|a, b| b[0].total_cmp(&a[0]).then(b[1].total_cmp(&a[1])));
        let mut kept: Vec<[f64; 2]> = Vec::new();
        for c in lines {
            if kept.last().is_some_and(|last| c[1] <= last[1] + 1e-9) {
                continue;
            }
            while let [.., a, b] = kept[..]
                && (a[0] - b[0]) * (c[1] - a[1]) >= (a[0] - c[0]) * (b[1] - a[1]) - 1e-9
            {
                kept.pop();
            }
            kept.push(c);
        }
        kept
    };
    let psr = model.predictor().to_psr().unwrap().unwrap();
    let mut lines = vec![[0.0; 2]];
    for _ in 0..sweeps {
        let mut next = Vec::new();
        for (action, operators) in psr.operators().chunks(psr.shape().symbols).enumerate() {
            let reward = psr.rewards.as_ref().unwrap().by_action.row(action);
            let mut sums = vec![[reward[0], reward[1]]];
            for operator in operators {
                let mut crossed = Vec::new();
                for line in &lines {
                    let mut term = [0.0; 2];
                    operator.backward(line, &mut term);
                    crossed
                        .extend(sums.iter().map(|sum| [0, 1].map(|s| sum[s] + discount * term[s])));
                }
                sums = envelope(crossed);
            }
            next.extend(sums);
        }
        lines = envelope(next);
    }
    let start = psr.start_vector();
    lines.iter().map(|line| line[0] * start[0] + line[1] * start[1]).fold(f64::MIN, f64::max)
}

#[test]
fn the_bounds_close_on_the_tigers_exact_value() {
    let model = read(TIGER);
    let planning = Planning { discount: Some(0.9), precision: Some(1e-6), ..Planning::default() };
    let (found, exact) =
        (planning.plan(&model).unwrap().summary, exact_value_of_two_states(&model, 0.9, 180));
    assert_eq!(found.stopped, Stop::Precision);
    assert_near(found.lower, exact, 3e-6);
    assert_near(found.upper.unwrap(), exact, 3e-6);
}

#[test]
fn a_minimized_model_gives_its_pomdps_value() {
    // The third state acts as the first two together, less the fourth: a negative coefficient.
    let signed = "discount: 0.9\nstates: 4\nactions: 2\nobservations: 2\n\
        T: 0\n.6 .4 0 0\n0 .2 .3 .5\n.1 .4 0 .5\n.5 .2 .3 0\nT: 1\n1 0 0 0\n0 0 0 1\n1 0 0 0\n0 0 0 1\n\
        O: *\n.9 .1\n.6 .4\n.3 .7\n.1 .9\nR: 0 : 0 : * : * 5\nR: 0 : 1 : * : * -3\nR: 0 : 2 : * : * 4\nR: 0 : 3 : * : * -2\n";
    let (given, mut without_upper) = ([signed, TIGER, PRESS].map(read), 0);
    for model in given.into_iter().chain((0..6).map(|seed| random_pomdp(seed, 5))) {
        let small = Minimizing::default().minimize(&model).unwrap().model;
        let (whole, minimized) = (plan(&model, 1e-2), plan(&small, 1e-4));
        assert!(minimized.summary.lower <= whole.summary.upper.unwrap() + 1e-6);
        assert_near(minimized.summary.lower, whole.summary.lower, 2e-2);
        without_upper += usize::from(minimized.summary.upper.is_none());
    }
    assert!(without_upper > 0);
}

#[test]
fn states_that_act_alike_are_merged_and_keep_their_vectors() {
    // Each side of the tiger, in two moods that nothing depends on.
    let doubled = read(
        "discount: 0.9\nstates: 4\nactions: listen left right\nobservations: 2\n\
        T: listen\n.3 .7 0 0\n.5 .5 0 0\n0 0 .1 .9\n0 0 1 0\nT: left uniform\nT: right uniform\n\
        O: * uniform\nO: listen\n.85 .15\n.85 .15\n.15 .85\n.15 .85\nR: * : * : * : * 10\n\
        R: listen : * : * : * -1\nR: left : 0 : * : * -100\nR: left : 1 : * : * -100\n\
        R: right : 2 : * : * -100\nR: right : 3 : * : * -100\n",
    );
    let whole = Planning { minimize: false, ..Planning::default() }.plan(&doubled).unwrap();
    let merged = plan(&doubled, 1e-3);
    assert_eq!((whole.summary.planned_states, merged.summary.planned_states), (4, 2));
    assert_near(merged.summary.lower, whole.summary.lower, 1e-2);
    assert!(merged.vectors().unwrap().all(|(_, v)| v[0] == v[1] && v[2] == v[3]));
}

#[test]
fn an_interrupt_leaves_a_sound_policy() {
    let model = read(PRESS);
    let progress = Progress::new(|_, _| ControlFlow::Break(()));
    let planning = Planning { precision: Some(1e-12), progress, ..Planning::default() };
    let (cut, whole) = (planning.plan(&model).unwrap(), plan(&model, 0.05));
    assert_eq!(cut.summary.stopped, Stop::Interrupt);
    assert!(cut.summary.lower <= whole.summary.upper.unwrap());
    assert!(cut.summary.upper.unwrap() >= whole.summary.lower);
    Agent::new(Policy::from_bytes(&cut.to_bytes()).unwrap()).unwrap();
}

#[test]
fn an_agent_is_copied_restored_and_survives_a_missing_observation() {
    let mut agent = Agent::new(plan(&read(TIGER), 1e-3)).unwrap();
    assert!(agent.observe("listen", "tiger-left").unwrap());
    let (mut copy, state) = (agent.clone(), agent.state());
    copy.observe("listen", "").unwrap();
    assert_eq!(copy.action(), "listen");
    agent.observe("listen", "tiger-left").unwrap();
    assert_eq!(agent.action(), "open-right");
    agent.restore(&state).unwrap();
    assert_near(agent.decide().values[0], copy.decide().values[0], 1e-9);
    assert!(agent.restore(&[(7, 1.0)]).is_err() && agent.observe("dance", "tiger-left").is_err());
}

#[test]
fn what_cannot_be_planned_names_its_fix() {
    let tables = "states: 2\nactions: 1\nobservations: 1\nT: 0 identity\nO: 0 uniform\n";
    let reward = "R: 0 : 0 : * : * 1";
    for (text, words) in [
        (tables.to_owned(), ["no rewards", "`reward`"]),
        (format!("discount: 0.9\n{tables}"), ["no rewards", "R: lines"]),
        (format!("{tables}{reward}"), ["no discount", "`discount=0.95`"]),
        (format!("discount: 1\n{tables}{reward}"), ["discount is 1", "`discount=0.95`"]),
    ] {
        let message = Planning::default().plan(&read(&text)).unwrap_err().to_string();
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
    }
}
