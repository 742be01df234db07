//! Forward and backward on logarithms, a sequence at a time: slow, but no state is ever lost.

use std::borrow::Cow;

use super::chain::{Chain, ChainForm};
use super::layout::{Layout, with_missing_steps};
use super::logs::{log_product, normalize_logs};
use super::{Operator, add_scaled};
use crate::Matrix;
use crate::data::{Sequence, Sequences, Shape};

/// A model with no negative entry. A step is a matrix, and then the logarithms of a diagonal.
pub(super) struct LogChain<'a> {
    chain: Chain<'a>,
    shape: Shape,
    /// Numbered as a [`Layout`]'s.
    matrices: Vec<Cow<'a, Operator>>,
    /// A row for each [code](Layout::code); with operators, one row of zeros.
    diagonals: Vec<Vec<f64>>,
    normalizer: Vec<f64>,
}

/// A step, as the way back sees it.
pub(super) struct Smoothed<'a> {
    pub position: usize,
    /// The number of its matrix.
    pub matrix: usize,
    /// The probability of each state after it.
    pub posterior: &'a [f64],
    /// `ln α` before it, and `ln(β∘D)` after it, scaled so that `αᵀM(β∘D) = 1`.
    pub before: &'a [f64],
    pub after: &'a [f64],
}

impl<'a> LogChain<'a> {
    pub fn new(chain: Chain<'a>, data: &Sequences) -> Self {
        let (states, shape) = (chain.start.len(), data.shape());
        let (matrices, diagonals, normalizer) = match chain.form {
            ChainForm::Factored { transitions, emissions, .. } => {
                let matrices = transitions.iter().cloned().chain([Matrix::identity(states)]);
                let of_action = |emissions: &'a Matrix| {
                    let missing =
                        (0..states).map(|j| emissions.row(j)[..shape.events()].iter().sum());
                    let columns = (0..shape.symbols).map(|symbol| emissions.column(symbol));
                    columns.chain([missing.collect()]).map(|column| logs(&column))
                };
                let matrices = matrices.map(|matrix| Cow::Owned(Operator::Dense(matrix))).collect();
                (matrices, emissions.iter().flat_map(of_action).collect(), vec![0.0; states])
            }
            ChainForm::Operators { operators, normalizer } => (
                with_missing_steps(operators, states, data),
                vec![vec![0.0; states]],
                logs(normalizer),
            ),
        };
        Self { chain, shape, matrices, diagonals, normalizer }
    }

    /// Shows `visit` the normalized `ln α` after each step while it is possible. Returns `ln P`.
    pub fn forward(&self, sequence: Sequence, visit: &mut dyn FnMut(usize, &[f64])) -> f64 {
        let (mut alpha, mut total) = (logs(self.chain.start), 0.0);
        let mut next = alpha.clone();
        for position in 0..sequence.len() {
            let (matrix, diagonal) = self.step(sequence, position);
            self.matrices[matrix].forward(&exps(&alpha), &mut next);
            log_product(&mut next, &alpha, &|visit| self.matrices[matrix].for_each(visit));
            add_scaled(&mut next, 1.0, diagonal);
            total += normalize_logs(&mut next);
            if total == f64::NEG_INFINITY || !self.chain.carries_on(self.step_cost()) {
                return f64::NEG_INFINITY;
            }
            std::mem::swap(&mut alpha, &mut next);
            visit(position, &alpha);
        }
        add_scaled(&mut alpha, 1.0, &self.normalizer);
        total + normalize_logs(&mut alpha)
    }

    /// Shows `visit` each step, last to first, unless the sequence is impossible.
    /// Returns `ln P`, and its derivatives by the start.
    pub fn smooth(&self, sequence: Sequence, visit: &mut dyn FnMut(Smoothed)) -> (f64, Vec<f64>) {
        let (states, mut alphas) = (self.chain.start.len(), logs(self.chain.start));
        let total = self.forward(sequence, &mut |_, alpha| alphas.extend_from_slice(alpha));
        if total == f64::NEG_INFINITY {
            return (total, vec![0.0; states]);
        }
        let (mut beta, mut after) = (self.normalizer.clone(), vec![0.0; states]);
        let (mut posterior, mut scale) = meet(&alphas[sequence.len() * states..], &beta);
        for position in
            (0..sequence.len()).rev().take_while(|_| self.chain.carries_on(self.step_cost()))
        {
            let (matrix, diagonal) = self.step(sequence, position);
            after.copy_from_slice(&beta);
            add_scaled(&mut after, 1.0, diagonal);
            normalize_logs(&mut after);
            self.matrices[matrix].backward(&exps(&after), &mut beta);
            log_product(&mut beta, &after, &|visit| {
                self.matrices[matrix].for_each(&mut |i, j, p| visit(j, i, p))
            });
            let (before, later) = (&alphas[position * states..][..states], posterior);
            (posterior, scale) = meet(before, &beta);
            after.iter_mut().for_each(|log| *log -= scale);
            visit(Smoothed { position, matrix, posterior: &later, before, after: &after });
        }
        let by_start = beta.iter().zip(self.chain.start);
        (total, by_start.map(|(log, &p)| if p > 0.0 { (log - scale).exp() } else { 0.0 }).collect())
    }

    fn step(&self, sequence: Sequence, position: usize) -> (usize, &[f64]) {
        let step = sequence.step(position);
        let code = Layout::code(self.shape, step.action, step.symbol) as usize;
        match self.chain.form {
            ChainForm::Factored { emits_first: true, .. } if position == 0 => {
                (self.shape.actions, &self.diagonals[code])
            }
            ChainForm::Factored { .. } => (step.action as usize, &self.diagonals[code]),
            ChainForm::Operators { .. } => (code, &self.diagonals[0]),
        }
    }

    /// In multiplications of the scaled pass, of which a logarithm takes as long as hundreds.
    fn step_cost(&self) -> usize {
        self.chain.start.len() * (8 * self.chain.start.len() + 1000)
    }
}

/// The posterior that `ln α` and `ln β` give, and `ln α·β`.
fn meet(alpha: &[f64], beta: &[f64]) -> (Vec<f64>, f64) {
    let mut joint: Vec<f64> = alpha.iter().zip(beta).map(|(alpha, beta)| alpha + beta).collect();
    let scale = normalize_logs(&mut joint);
    (exps(&joint), scale)
}

fn logs(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.ln()).collect()
}

pub(super) fn exps(logs: &[f64]) -> Vec<f64> {
    logs.iter().map(|log| log.exp()).collect()
}
