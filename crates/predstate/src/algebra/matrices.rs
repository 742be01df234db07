//! Blocks of the infinite matrices that define a process (thesis, chapter 5).

use super::field::Field;
use super::system::System;
use super::test::outcome;
use crate::data::{Shape, Step};
use crate::kernel::{add_scaled, dot, vector_times_matrix};
use crate::limits::{self, Limit};
use crate::model::{Process, Psr};
use crate::{Error, Matrix, Progress, Result};

/// The dimension up to which a model's dense matrices are decomposed, in time that is cubic in it.
pub(super) const DENSE_DIMENSION: Limit = Limit { of: "dimensions for dense algebra", most: 1024 };
/// A history that is less probable than this, given all but its last step, is rounding of a zero.
const UNREACHABLE: f64 = 1e-13;
/// The steady state has been reached when doubling the time moves it less than this.
const SETTLED: f64 = 1e-12;
/// Squaring doubles rounding too: after 2³⁶ steps it is 1e-5.
const MOST_SQUARINGS: usize = 36;

/// Every sequence of at most `length` steps: the short first, and then in the order of their ids.
pub fn sequences_up_to(shape: Shape, length: usize) -> Result<Vec<Vec<Step>>> {
    let (mut all, mut longest) = (vec![Vec::new()], 0..1);
    for steps in 1..=length {
        limits::PARAMETERS.check_product(&[all.len(), shape.pairs(), steps + 3])?;
        for prefix in longest.clone() {
            for pair in 0..shape.pairs() {
                all.push([&all[prefix][..], &[shape.step(pair)]].concat());
            }
        }
        longest = longest.end..all.len();
    }
    Ok(all)
}

/// The Hankel matrix `F(h,t) = P(h∘t)`.
pub fn hankel_matrix(psr: &Psr, histories: &[Vec<Step>], tests: &[Vec<Step>]) -> Matrix {
    block(
        psr,
        histories.iter().map(|history| after(psr, psr.start_vector(), history, false)),
        tests,
    )
}

/// The system matrix `D(h,t) = P(t | h)`. The row of a history that cannot happen is 0.
pub fn system_matrix(psr: &Psr, histories: &[Vec<Step>], tests: &[Vec<Step>]) -> Matrix {
    block(psr, histories.iter().map(|history| after(psr, psr.start_vector(), history, true)), tests)
}

/// The steady-state Hankel matrix `F̄(c,t) = P̄(c∘t)`, from the [`steady_state`].
pub fn steady_state_matrix(
    psr: &Psr,
    contexts: &[Vec<Step>],
    tests: &[Vec<Step>],
) -> Result<Matrix> {
    let steady = steady_state(psr)?;
    Ok(block(psr, contexts.iter().map(|context| after(psr, &steady, context, false)), tests))
}

/// The expected long-run average of the state, under uniformly random actions. An end is followed
/// by a new start.
pub fn steady_state(psr: &Psr) -> Result<Vec<f64>> {
    let size = psr.dimension();
    DENSE_DIMENSION.check(size)?;
    // (I + M*)/2 has the same average as M*, and no period, so its powers converge to it.
    let mut lazy = Matrix::from_fn(size, size, |i, j| f64::from(i == j) / 2.0);
    for operator in System::of_psr(psr).operators {
        let share = 0.5 / psr.shape().actions as f64;
        add_scaled(lazy.values_mut(), share, operator.to_operator(size).to_dense().values());
    }
    for _ in 0..MOST_SQUARINGS {
        let squared = lazy.times(&lazy);
        if squared.values().iter().zip(lazy.values()).all(|(a, b)| (a - b).abs() < SETTLED) {
            let mut steady = vec![0.0; size];
            vector_times_matrix(psr.start_vector(), &squared, &mut steady);
            return Ok(steady);
        }
        lazy = squared;
    }
    Err(Error::input("the model settles on no steady state")
        .help("`check` tells whether it is valid"))
}

/// The singular values, largest first, of the Hankel matrix of all histories and tests of at most
/// `length` steps. An entry is divided by `√actions` for each step, so that actions do not inflate
/// it. The matrix is never formed. Values under 1e-8 of the largest are rounding.
pub fn hankel_spectrum(psr: &Psr, length: usize, progress: &Progress) -> Result<Vec<f64>> {
    DENSE_DIMENSION.check(psr.dimension())?;
    let mut system = System::of_psr(psr);
    system.right.truncate(1);
    let root = |system: &System<f64>, stretch| {
        square_roots(&gramian(system, psr.shape(), length, &progress.part(stretch))?, 0.0)
    };
    let product = root(&system.transposed(), 0.0..0.5)?.0.times(&root(&system, 0.5..1.0)?.0);
    Ok(product.svd().ok_or_else(overflow)?.values)
}

/// `Σ u·uᵀ` over the outcomes `u` of all tests up to a length: `G ← Σ m·mᵀ + Σ M·G·Mᵀ / actions`.
pub(super) fn gramian(
    system: &System<f64>,
    shape: Shape,
    length: usize,
    progress: &Progress,
) -> Result<Matrix> {
    let size = system.size();
    let seeds = Matrix::new(system.right.len(), size, system.right.concat());
    let mut gramian = seeds.transposed_times(&seeds);
    for round in 0..length {
        let mut longer = seeds.transposed_times(&seeds);
        for operator in &system.operators {
            progress.report("summing over tests", round as f64 / length as f64)?;
            let add_product = |sum: &mut Matrix, scale: f64, dense: &Matrix| {
                for (i, row) in operator.rows() {
                    row.iter().for_each(|&(j, m)| {
                        f64::add_scaled(sum.row_mut(i), scale * m, dense.row(j))
                    });
                }
            };
            let mut half = Matrix::zeros(size, size);
            add_product(&mut half, 1.0, &gramian);
            add_product(&mut longer, 1.0 / shape.actions as f64, &half.transposed());
        }
        gramian = longer;
    }
    Ok(gramian)
}

/// The square root of a positive semidefinite matrix and its inverse, after adding `ridge` times
/// the largest eigenvalue to each.
pub(super) fn square_roots(matrix: &Matrix, ridge: f64) -> Result<(Matrix, Matrix)> {
    let finite = matrix.values().iter().all(|value| value.is_finite());
    let eigen = finite.then(|| matrix.symmetric_eigen()).flatten().ok_or_else(overflow)?;
    let power = |exponent: f64| {
        let scales: Vec<f64> = eigen
            .values
            .iter()
            .map(|value| (value.max(0.0) + ridge * eigen.values[0]).powf(exponent))
            .collect();
        let scaled =
            Matrix::from_fn(matrix.rows(), matrix.rows(), |i, k| eigen.vectors[(i, k)] * scales[k]);
        scaled.times_transposed(&eigen.vectors)
    };
    Ok((power(0.5), power(-0.5)))
}

fn overflow() -> Error {
    Error::input("the model's values overflow").help("`check` tells whether it is valid")
}

/// `qᵀ·M(history)`, divided by the history's probability if `conditioned`.
pub(super) fn after(psr: &Psr, start: &[f64], history: &[Step], conditioned: bool) -> Vec<f64> {
    let (mut state, mut next) = (start.to_vec(), start.to_vec());
    for &step in history {
        psr.operator(step).forward(&state, &mut next);
        std::mem::swap(&mut state, &mut next);
        if conditioned {
            let probability = dot(&state, psr.normalizer());
            let scale = if probability.abs() > UNREACHABLE { probability.recip() } else { 0.0 };
            state.iter_mut().for_each(|q| *q *= scale);
        }
    }
    state
}

fn block(
    psr: &Psr,
    states: impl ExactSizeIterator<Item = Vec<f64>>,
    tests: &[Vec<Step>],
) -> Matrix {
    let outcomes = tests.iter().flat_map(|test| outcome(psr, test)).collect();
    let states = Matrix::new(states.len(), psr.dimension(), states.flatten().collect());
    states.times_transposed(&Matrix::new(tests.len(), psr.dimension(), outcomes))
}
