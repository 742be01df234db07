//! From the average futures of histories to a model: the regression that all learners share.

use crate::data::{Sequences, Shape};
use crate::kernel::{Operator, add_scaled, normalize};
use crate::model::Psr;
use crate::model::psr::Repair;
use crate::{Error, Matrix, Result, limits};

/// Steps of a model without memory that are added to each action's data, so that an action that
/// is rare, or never taken, still has operators.
const PSEUDO_STEPS: f64 = 1.0;
/// Visits to the average state that are added to the state after each step.
const PSEUDO_VISITS: f64 = 4.0;
/// The strength of a repair that no held-out data has tuned.
pub(super) const USUAL_STRENGTH: f64 = 0.03;
/// An eigenvalue of a matrix of second moments under this share of the largest is rounding.
pub(super) const NEGLIGIBLE: f64 = 1e-12;

/// How often each symbol follows each action, whatever the history.
#[derive(Clone)]
pub(super) struct Rates {
    pub shape: Shape,
    pub of_pair: Vec<f64>,
    steps: f64,
}

impl Rates {
    pub fn new(shape: Shape, mut counts: Vec<f64>) -> Self {
        let steps = counts.iter().sum();
        for of_action in counts.chunks_mut(shape.symbols) {
            of_action.iter_mut().for_each(|count| *count += 0.5);
            normalize(of_action);
        }
        Self { shape, of_pair: counts, steps }
    }

    pub fn of(data: &Sequences) -> Self {
        let mut counts = vec![0.0; data.shape().pairs()];
        for sequence in data.iter() {
            let pairs = sequence.steps().filter_map(|step| data.shape().pair(step));
            pairs.for_each(|pair| counts[pair] += sequence.weight);
        }
        Self::new(data.shape(), counts)
    }

    /// A repair under which nothing is much less likely than what was seen once.
    pub fn repair(&self, anchors: Matrix) -> Repair {
        let least = 0.25 / (self.steps + self.shape.symbols as f64).min(1e15);
        Repair { rates: self.of_pair.clone(), anchors, strength: USUAL_STRENGTH, least }
    }
}

/// A step that followed a history.
#[derive(Clone, Copy)]
pub(super) struct Transition {
    /// The history's row among the states.
    pub row: usize,
    pub pair: usize,
    pub count: f64,
}

/// Features of the future, of which the first is the constant 1.
pub(super) struct FutureAverages {
    pub rates: Rates,
    /// Their average after each history, which is its state.
    pub states: Matrix,
    /// The state to start from, if not the average one.
    pub start: Option<Vec<f64>>,
    pub moves: Vec<Transition>,
    /// Their sum after each move.
    pub sums: Matrix,
}

impl FutureAverages {
    /// The same on the constant and the principal components of the states, each of variance 1.
    pub fn principal(self, dimension: usize) -> Result<Self> {
        let basis = principal_components(&self.states, &self.shares(), dimension)?;
        let project = |state: Vec<f64>| Matrix::new(1, state.len(), state).times(&basis);
        Ok(Self {
            states: self.states.times(&basis),
            start: self.start.map(|start| project(start).into_values()),
            sums: self.sums.times(&basis),
            ..self
        })
    }

    /// The model on the first `dimension` features. For each action, `M(a,o)` is the least-squares
    /// solution of `state(h)ᵀ·M = Ŷ(o | h, a)·state(h∘ao)`, with a history weighed by its count.
    pub fn solve(&self, dimension: usize) -> Result<Psr> {
        let (shape, size) = (self.rates.shape, dimension.min(self.states.columns()));
        check_size(shape, size)?;
        let states = Matrix::from_fn(self.states.rows(), size, |h, j| self.states[(h, j)]);
        let shares = self.shares();
        let average = Matrix::new(1, shares.len(), shares.clone()).times(&states).into_values();
        let start = self.start.as_ref().map_or(&average[..], |start| &start[..size]).to_vec();
        let mut of_pair = vec![Vec::new(); shape.pairs()];
        self.moves.iter().enumerate().for_each(|(index, step)| of_pair[step.pair].push(index));
        let mut anchors = Matrix::zeros(shape.pairs(), size);
        let mut operators = Vec::with_capacity(shape.pairs());
        for of_action in of_pair.chunks(shape.symbols) {
            let mut weights: Vec<f64> = shares.iter().map(|share| PSEUDO_STEPS * share).collect();
            for step in of_action.iter().flatten().map(|&index| self.moves[index]) {
                weights[step.row] += step.count;
            }
            let moments = second_moments(&states, &weights);
            let inverse = moments.pseudo_inverse(NEGLIGIBLE).ok_or_else(not_finite)?;
            for (symbol, moves) in of_action.iter().enumerate() {
                let pair = operators.len();
                let (before, after) = self.rows(moves, &states, &average, pair);
                let mut operator = inverse.times(&before.transposed_times(&after));
                let anchor = anchors.row_mut(pair);
                add_scaled(anchor, PSEUDO_VISITS, &average);
                (0..moves.len()).for_each(|index| add_scaled(anchor, 1.0, after.row(index)));
                let visits = anchor[0];
                anchor.iter_mut().for_each(|sum| *sum /= visits);
                if shape.end() == Some(symbol as u32) {
                    // Nothing follows an end, so it leads back to the start at no cost in rank.
                    operator = Matrix::from_fn(size, size, |i, j| operator[(i, 0)] * start[j]);
                    anchor.copy_from_slice(&start);
                }
                operators.push(Operator::Dense(operator));
            }
        }
        let normalizer = (0..size).map(|j| f64::from(j == 0)).collect();
        let mut psr = Psr::new(shape, start, operators, normalizer);
        psr.repair = Some(self.rates.repair(anchors));
        Ok(psr)
    }

    /// The state before and the sum after each of a pair's moves, and last its pseudo-steps.
    fn rows(
        &self,
        moves: &[usize],
        states: &Matrix,
        mean: &[f64],
        pair: usize,
    ) -> (Matrix, Matrix) {
        let (size, rows) = (mean.len(), moves.len() + 1);
        let (mut before, mut after) = (Matrix::zeros(rows, size), Matrix::zeros(rows, size));
        for (row, &index) in moves.iter().enumerate() {
            before.row_mut(row).copy_from_slice(states.row(self.moves[index].row));
            after.row_mut(row).copy_from_slice(&self.sums.row(index)[..size]);
        }
        before.row_mut(moves.len()).copy_from_slice(mean);
        add_scaled(after.row_mut(moves.len()), PSEUDO_STEPS * self.rates.of_pair[pair], mean);
        (before, after)
    }

    /// Each history's share of the moves.
    fn shares(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.states.rows()];
        self.moves.iter().for_each(|step| shares[step.row] += step.count);
        normalize(&mut shares);
        shares
    }
}

/// The change of basis that keeps the constant first column of `states`, and then gives their
/// principal components, centred and of variance 1: at most `dimension` columns in all.
pub(super) fn principal_components(
    states: &Matrix,
    shares: &[f64],
    dimension: usize,
) -> Result<Matrix> {
    let moments = second_moments(states, shares);
    let (size, mean) = (states.columns(), moments.row(0));
    let covariance = Matrix::from_fn(size, size, |i, j| moments[(i, j)] - mean[i] * mean[j]);
    let eigen = covariance.symmetric_eigen().ok_or_else(not_finite)?;
    let scale: f64 = (0..size).map(|i| moments[(i, i)]).sum();
    let kept = eigen.values.iter().take(dimension - 1).filter(|&&v| v > NEGLIGIBLE * scale).count();
    let mut basis = Matrix::zeros(size, kept + 1);
    basis[(0, 0)] = 1.0;
    for k in 0..kept {
        let vector = eigen.vectors.column(k);
        // The sign is free, so it is fixed in a way that rounding does not change.
        let largest = vector.iter().max_by(|a, b| a.abs().total_cmp(&b.abs()));
        let factor = largest.map_or(1.0, |entry| entry.signum()) / eigen.values[k].sqrt();
        for (i, entry) in vector.iter().enumerate() {
            basis[(i, k + 1)] += factor * entry;
            basis[(0, k + 1)] -= factor * entry * mean[i];
        }
    }
    Ok(basis)
}

/// `Σ weight·state⊗state`.
fn second_moments(states: &Matrix, weights: &[f64]) -> Matrix {
    Matrix::from_fn(states.rows(), states.columns(), |h, j| weights[h] * states[(h, j)])
        .transposed_times(states)
}

/// Refuses a model that would be too large.
pub(super) fn check_size(shape: Shape, dimension: usize) -> Result<()> {
    limits::PARAMETERS
        .check_product(&[shape.pairs(), dimension, dimension])
        .map_err(|error| error.help(hint!("ask for a smaller dimension with {states}")))
}

pub(super) fn not_finite() -> Error {
    Error::input("the counts are too large or too small to learn from")
        .help("scale the weights so that a typical one is near 1")
}
