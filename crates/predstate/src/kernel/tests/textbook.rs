//! What the kernel should find, found slowly in two other ways.

use crate::Matrix;
use crate::data::{Sequence, Sequences};
use crate::model::Hmm;

/// Everything about one sequence.
pub struct Posterior {
    pub log_likelihood: f64,
    pub best_log_probability: f64,
    /// For each step, `P(state before, state after | the sequence)`.
    pub pairs: Vec<Matrix>,
}

/// The matrix of a sequence's step.
pub fn step_matrix(model: &Hmm, data: &Sequences, sequence: Sequence, t: usize) -> Matrix {
    let (step, shape) = (sequence.step(t), data.shape());
    let (moves, shows) =
        (&model.transitions()[step.action as usize], &model.emissions()[step.action as usize]);
    Matrix::from_fn(model.states(), model.states(), |i, j| {
        let moved = if t == 0 && model.emits_first() { f64::from(i == j) } else { moves[(i, j)] };
        match shape.is_missing(step.symbol) {
            true => moved * shows.row(j)[..shape.events()].iter().sum::<f64>(),
            false => moved * shows[(j, step.symbol as usize)],
        }
    })
}

/// Sums over every path.
pub fn enumerate(start: &[f64], steps: &[Matrix]) -> Posterior {
    let size = start.len();
    let (mut total, mut best) = (0.0, 0.0_f64);
    let mut pairs = vec![Matrix::zeros(size, size); steps.len()];
    for number in 0..size.pow(steps.len() as u32 + 1) {
        let state = |t: usize| number / size.pow(t as u32) % size;
        let moves = steps.iter().enumerate().map(|(t, step)| step[(state(t), state(t + 1))]);
        let probability = start[state(0)] * moves.product::<f64>();
        (total, best) = (total + probability, best.max(probability));
        (0..steps.len()).for_each(|t| pairs[t][(state(t), state(t + 1))] += probability);
    }
    pairs.iter_mut().flat_map(Matrix::values_mut).for_each(|p| *p /= total.max(f64::MIN_POSITIVE));
    Posterior { log_likelihood: total.ln(), best_log_probability: best.ln(), pairs }
}

/// Filters forward, and then smooths with `P(before | after, the steps so far)`, which needs no β.
pub fn recurse(start: &[f64], steps: &[Matrix]) -> Posterior {
    let size = start.len();
    let (mut belief, mut log_likelihood, mut pairs) = (start.to_vec(), 0.0, Vec::new());
    let mut scores: Vec<f64> = start.iter().map(|p| p.ln()).collect();
    for step in steps {
        let joint = Matrix::from_fn(size, size, |i, j| belief[i] * step[(i, j)]);
        let next: Vec<f64> = (0..size).map(|j| joint.column(j).iter().sum()).collect();
        let total: f64 = next.iter().sum();
        pairs.push(Matrix::from_fn(size, size, |i, j| {
            if next[j] > 0.0 { joint[(i, j)] / next[j] } else { 0.0 }
        }));
        belief = next.iter().map(|p| p / total.max(f64::MIN_POSITIVE)).collect();
        log_likelihood += total.ln();
        let best =
            |j| (0..size).map(|i| scores[i] + step[(i, j)].ln()).fold(f64::NEG_INFINITY, f64::max);
        scores = (0..size).map(best).collect();
    }
    for pair in pairs.iter_mut().rev() {
        *pair = Matrix::from_fn(size, size, |i, j| pair[(i, j)] * belief[j]);
        belief = (0..size).map(|i| pair.row(i).iter().sum()).collect();
    }
    Posterior {
        log_likelihood,
        best_log_probability: scores.into_iter().fold(f64::NEG_INFINITY, f64::max),
        pairs,
    }
}
