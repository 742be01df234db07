//! Known processes, and data from them.

use crate::data::{Alphabet, MISSING, Sequences, Shape, Step};
use crate::kernel::{Operator, add_scaled};
use crate::model::{Hmm, Process, Psr};
use crate::random::{draw, stream};
use crate::{Effort, EventLog, Learner, Matrix, Method, Model};

/// Two hidden states, two symbols, and an action that mostly stays beside one that mostly swaps.
pub fn switch() -> Psr {
    let shows = Matrix::new(2, 2, vec![0.85, 0.15, 0.2, 0.8]);
    let moves = [[0.9, 0.1, 0.15, 0.85], [0.2, 0.8, 0.9, 0.1]].map(|m| Matrix::new(2, 2, m.into()));
    let shape = Shape { symbols: 2, actions: 2, ends: false };
    Hmm::new(shape, vec![0.9, 0.1], moves.into(), vec![shows; 2]).to_psr().unwrap()
}

/// Jaeger's probability clock: symbol 0 turns the state by a radian, and symbol 1 resets it.
pub fn clock() -> Psr {
    let (stay, (sin, cos)) = (0.62, 1.0_f64.sin_cos());
    let turn = [1.0, 0.0, 0.0, 0.0, cos, -sin, 0.0, sin, cos].map(|entry| stay * entry);
    let (turn, start) = (Matrix::new(3, 3, turn.into()), [0.75, 0.0, 0.25]);
    let reset = Matrix::from_fn(3, 3, |i, j| (1.0 - turn.row(i).iter().sum::<f64>()) * start[j]);
    let shape = Shape { symbols: 2, actions: 1, ends: false };
    Psr::new(shape, start.into(), [turn, reset].map(Operator::Dense).into(), vec![1.0; 3])
}

/// The probability of action 1 after a step, if there was one.
pub type Policy = fn(Option<Step>) -> f64;
pub const BLIND: Policy = |_| 0.4;
pub const WATCHFUL: Policy = |last| last.map_or(0.5, |step| [0.15, 0.8][step.symbol as usize]);

pub fn simulate(process: &Psr, policy: Policy, steps: usize, seed: u64) -> Sequences {
    let (mut random, mut state, shape) = (stream(seed, 0), process.start(), process.shape());
    let (mut next, mut last) = (vec![0.0; shape.symbols], None);
    let step = |_| {
        let action = draw(&[1.0 - policy(last), policy(last)][..shape.actions], &mut random) as u32;
        process.distribution(&mut state, action, &mut next);
        let step = Step { action, symbol: draw(&next, &mut random) as u32 };
        process.advance(&mut state, step);
        last = Some(step);
        step
    };
    let mut data = Sequences::new(shape);
    data.push((0..steps).map(step), 1.0);
    data
}

/// Every word of a length.
pub fn words(shape: Shape, length: u32) -> impl Iterator<Item = Vec<Step>> {
    let pairs = shape.pairs();
    (0..pairs.pow(length))
        .map(move |word| (0..length).map(|k| shape.step(word / pairs.pow(k) % pairs)).collect())
}

/// Every sequence of a length, weighted by its probability: as good as endless data.
pub fn exact(process: &Psr, policy: Policy, length: u32) -> Sequences {
    let mut data = Sequences::new(process.shape());
    for word in words(process.shape(), length) {
        let chosen = |k: usize| {
            let one = policy(k.checked_sub(1).map(|k| word[k]));
            [1.0 - one, one][word[k].action as usize]
        };
        let of_actions: f64 = (0..word.len()).map(chosen).product();
        data.push(word.iter().copied(), (1e15 * of_actions * process.probability(&word)).round());
    }
    data
}

/// As [`exact`], but from the steady state that the policy leads to. A missing first event stands
/// for all that came before.
pub fn steady(process: &Psr, policy: Policy, length: u32) -> Sequences {
    let shape = process.shape();
    let after = |state: &[f64], last: Step, step: Step| {
        let (one, mut next) = (policy(Some(last)), state.to_vec());
        process.operator(step).forward(state, &mut next);
        next.iter().map(|p| p * [1.0 - one, one][step.action as usize]).collect::<Vec<_>>()
    };
    // For each last step, the probability of it and of each hidden state.
    let mut joint = vec![vec![0.0; process.dimension()]; shape.pairs()];
    joint[0] = process.start_vector().to_vec();
    let follow = |joint: &[Vec<f64>], step| {
        let mut sum = vec![0.0; process.dimension()];
        for (last, state) in joint.iter().enumerate() {
            add_scaled(&mut sum, 1.0, &after(state, shape.step(last), step));
        }
        sum
    };
    for _ in 0..200 {
        joint = (0..shape.pairs()).map(|pair| follow(&joint, shape.step(pair))).collect();
    }
    let mut data = Sequences::new(shape);
    for word in words(shape, length) {
        let first = follow(&joint, word[0]);
        let last = word.windows(2).fold(first, |state, two| after(&state, two[0], two[1]));
        let weight = (1e15 * last.iter().sum::<f64>()).round();
        data.push([Step::from(MISSING)].into_iter().chain(word), weight);
    }
    data
}

/// The data under names whose order is that of the symbols.
pub fn log(data: &Sequences) -> EventLog {
    let names = |count: usize| (0..count).map(|i| format!("{i:04}")).collect::<Vec<_>>();
    let alphabet = |count| names(count).iter().map(String::as_str).collect::<Alphabet>();
    let Shape { symbols, actions, .. } = data.shape();
    EventLog::new(alphabet(symbols), alphabet(if actions > 1 { actions } else { 0 }), data.clone())
}

pub fn learner(method: Method, states: Option<usize>) -> Learner {
    Learner { states, effort: Effort::Quick, ..Learner::new(method) }
}

pub fn linear(model: &Model) -> Psr {
    model.predictor().to_psr().unwrap().unwrap().into_owned()
}

/// Nats a step.
pub fn loss(model: &impl Process, data: &Sequences) -> f64 {
    let probabilities = crate::infer::score::step_probabilities(model, data);
    -probabilities.iter().map(|p| p.ln()).sum::<f64>() / probabilities.len() as f64
}
