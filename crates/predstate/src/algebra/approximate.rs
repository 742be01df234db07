//! A model below the exact dimension: the directions of the state that matter most to tests.
//!
//! With `X²` the second moment of the states on a simulated run and `G` the Gramian of the tests,
//! it keeps the leading eigenvectors `E` of `X·G·X`: `M' = Eᵀ·X·M·X⁻¹·E`. The normalizer's
//! direction comes first, so that predictions still sum to 1.

use std::fmt;

use rand::RngExt;
use serde::Serialize;

use super::field::largest;
use super::matrices::{DENSE_DIMENSION, gramian, square_roots};
use super::system::System;
use crate::data::Step;
use crate::kernel::{Operator, dot, matrix_times_vector, vector_times_matrix};
use crate::model::{Process, Psr, Rewards};
use crate::random::{self, Random};
use crate::{Error, Matrix, Progress, Result};

const EPISODES: usize = 100;
const EPISODE_STEPS: usize = 40;
/// Longer tests are too improbable to change the ranking of directions.
const TEST_LENGTH: usize = 6;
/// Keeps `X` invertible in directions that the run did not visit.
const RIDGE: f64 = 1e-9;
/// Each check of a model is a search, so only so many dimensions get one.
const DIMENSIONS_CHECKED: usize = 12;

/// How far an approximate model's predictions are from the exact one's, on a seeded run of random
/// actions that it was not made from. A step's error is the total variation distance between the
/// two predictions or, if larger, the gap in expected reward over the largest reward.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Approximation {
    /// The mean error of a step.
    pub mean_error: f64,
    /// The largest error of a step.
    pub largest_error: f64,
    /// The length of the run.
    pub steps: usize,
    /// A smaller dimension that is within the tolerance too, but whose model fails its check.
    pub invalid_dimension: Option<usize>,
}

impl fmt::Display for Approximation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mean_error, largest_error, steps, invalid_dimension } = self;
        if let Some(dimension) = invalid_dimension {
            writeln!(f, "Dimension {dimension} is within the tolerance, but is no valid process.")?;
        }
        write!(f, "Over {steps} simulated steps, its predictions are off by ")?;
        write!(f, "{mean_error:.1e} on average and {largest_error:.1e} at most.")
    }
}

/// A step of a run, with the exact model's state before it.
struct SimulatedStep {
    state: Vec<f64>,
    prediction: Vec<f64>,
    step: Step,
}

/// A small model that is within the tolerance and `is_valid`, or else the exact one. With
/// `anywhere`, every other episode starts in a random state.
pub(super) fn approximate(
    exact: Psr,
    (tolerance, anywhere): (f64, bool),
    is_valid: impl Fn(&Psr) -> Result<bool>,
    progress: &Progress,
) -> Result<(Psr, Approximation)> {
    DENSE_DIMENSION.check(exact.dimension())?;
    let [training, trial] = [0, 1].map(|run| {
        let mut random = random::stream(0, run);
        (0..EPISODES)
            .map(|k| episode(&exact, anywhere && k % 2 == 1, &mut random))
            .collect::<Vec<_>>()
    });
    let (down, up) = directions(&exact, &training, progress)?;
    let steps = EPISODES * EPISODE_STEPS;
    let within_tolerance = |size| -> Result<_> {
        progress.report("approximating", 1.0)?;
        let leading = |all: &Matrix| Matrix::from_fn(all.rows(), size, |i, k| all[(i, k)]);
        let down = leading(&down);
        let smaller = project(&exact, &down, &leading(&up).transposed());
        let errors = errors(&exact, &smaller, &down, &trial);
        let (mean_error, largest_error) =
            (errors.iter().sum::<f64>() / steps as f64, largest(&errors));
        let found = Approximation { mean_error, largest_error, steps, invalid_dimension: None };
        Ok((mean_error <= tolerance).then_some((smaller, found)))
    };
    let (mut fails, mut holds) = (0, exact.dimension());
    while holds - fails > 1 {
        let size = (fails + holds) / 2;
        *(if within_tolerance(size)?.is_some() { &mut holds } else { &mut fails }) = size;
    }
    // A projection can make a probability of 0 negative, and a larger one need not do better.
    let stride = (exact.dimension() - holds).div_ceil(DIMENSIONS_CHECKED).max(1);
    let invalid_dimension = |size| (holds < size).then_some(holds);
    for size in (holds..exact.dimension()).step_by(stride) {
        if let Some((smaller, found)) = within_tolerance(size)?
            && is_valid(&smaller)?
        {
            return Ok((
                smaller,
                Approximation { invalid_dimension: invalid_dimension(size), ..found },
            ));
        }
    }
    let invalid_dimension = invalid_dimension(exact.dimension());
    Ok((exact, Approximation { steps, invalid_dimension, ..Approximation::default() }))
}

fn episode(psr: &Psr, anywhere: bool, random: &mut Random) -> Vec<SimulatedStep> {
    let (mut state, shape) = (psr.start(), psr.shape());
    if anywhere {
        state.vector.fill(0.0);
        state.vector[random.random_range(0..psr.dimension())] = 1.0;
    }
    let visit = |_| {
        let (action, mut prediction) =
            (random.random_range(0..shape.actions as u32), vec![0.0; shape.symbols]);
        psr.distribution(&mut state, action, &mut prediction);
        let step = Step { action, symbol: random::draw(&prediction, random) as u32 };
        let before = state.vector.clone();
        psr.advance(&mut state, step);
        SimulatedStep { state: before, prediction, step }
    };
    (0..EPISODE_STEPS).map(visit).collect()
}

/// `X⁻¹·E`, which takes a state down to the small model, and `X·E`.
fn directions(
    psr: &Psr,
    run: &[Vec<SimulatedStep>],
    progress: &Progress,
) -> Result<(Matrix, Matrix)> {
    let size = psr.dimension();
    let states: Vec<f64> = run.iter().flatten().flat_map(|visit| visit.state.clone()).collect();
    let states = Matrix::new(states.len() / size, size, states);
    let (root, inverse_root) = square_roots(&states.transposed_times(&states), RIDGE)?;
    let mut system = System::of_psr(psr);
    system.right[1..].iter_mut().for_each(|rewards| super::field::Field::rescale(rewards));
    let tests = root.times(&gramian(&system, psr.shape(), TEST_LENGTH, progress)?).times(&root);

    let mut first = vec![0.0; size];
    matrix_times_vector(&root, psr.normalizer(), &mut first);
    let length = dot(&first, &first);
    let along = Matrix::from_fn(size, size, |i, j| first[i] * first[j] / length);
    let across = Matrix::from_fn(size, size, |i, j| f64::from(i == j) - along[(i, j)]);
    let mut ranked = across.times(&tests).times(&across);
    let trace: f64 = (0..size).map(|i| tests[(i, i)]).sum();
    crate::kernel::add_scaled(ranked.values_mut(), 2.0 * trace, along.values());
    let eigen =
        ranked.symmetric_eigen().ok_or_else(|| Error::input("the model's states overflow"))?;
    Ok((inverse_root.times(&eigen.vectors), root.times(&eigen.vectors)))
}

/// `M' = up·M·down`.
fn project(psr: &Psr, down: &Matrix, up: &Matrix) -> Psr {
    let (mut start, mut normalizer) = (vec![0.0; up.rows()], vec![0.0; up.rows()]);
    vector_times_matrix(psr.start_vector(), down, &mut start);
    matrix_times_vector(up, psr.normalizer(), &mut normalizer);
    let operators =
        psr.operators().iter().map(|m| Operator::Dense(up.times(&m.to_dense()).times(down)));
    let mut smaller = Psr::new(psr.shape(), start, operators.collect(), normalizer);
    smaller.rewards = psr.rewards.as_ref().map(|Rewards { by_action, discount }| Rewards {
        by_action: by_action.times_transposed(up),
        discount: *discount,
    });
    smaller
}

fn errors(exact: &Psr, smaller: &Psr, down: &Matrix, run: &[Vec<SimulatedStep>]) -> Vec<f64> {
    let (mut errors, mut guess) = (Vec::new(), vec![0.0; exact.shape().symbols]);
    let rewards = exact
        .rewards
        .as_ref()
        .map(|rewards| (&rewards.by_action, largest(rewards.by_action.values())));
    for episode in run {
        let mut state = smaller.start();
        vector_times_matrix(&episode[0].state, down, &mut state.vector);
        for SimulatedStep { state: truth, prediction, step } in episode {
            smaller.distribution(&mut state, step.action, &mut guess);
            let distance =
                guess.iter().zip(prediction).map(|(a, b)| (a - b).abs()).sum::<f64>() / 2.0;
            let gap = rewards.zip(smaller.expected_reward(&state, step.action)).map(
                |((by_action, most), guess)| {
                    (guess - dot(by_action.row(step.action as usize), truth)).abs()
                        / most.max(f64::MIN_POSITIVE)
                },
            );
            errors.push(distance.max(gap.unwrap_or(0.0)));
            smaller.advance(&mut state, *step);
        }
    }
    errors
}
