//! The transformed PSR: its state is the leading singular directions of the system matrix.

use rand::RngExt;
use rayon::prelude::*;

use super::basis::Basis;
use super::hankel::Hankel;
use super::regression::{FutureAverages, USUAL_STRENGTH, check_size, principal_components};
use super::validation::{FoldModels, Validator};
use crate::data::Sequences;
use crate::error::ensure;
use crate::kernel::{add_scaled, normalize};
use crate::learn::{Learned, Task};
use crate::model::Psr;
use crate::{Matrix, Progress, Result, random};

/// Directions beyond those wanted, and rounds, of the subspace iteration. With these its error is
/// well under the sampling noise.
const SPARE_DIRECTIONS: usize = 8;
const ROUNDS: usize = 3;
/// Where the search for a dimension begins.
pub(super) const FIRST_GUESS: usize = 4;

/// With both `states` and `depth` set nothing is left to choose, and the
/// model is that of [`Hankel::tpsr`].
pub(super) fn learn(task: &Task) -> Result<Learned> {
    let (validator, settings) = (Validator::new(task, 1), task.settings);
    check_size(task.data.shape(), validator.most_dimensions())?;
    let study = |data: &Sequences| {
        let hankel = Hankel::count(data, settings.depth, &task.progress)?;
        let basis = Basis::new(&hankel, validator.most_dimensions());
        Ok((
            singular_averages(&basis, validator.most_dimensions(), &task.progress)?,
            describe(&basis),
        ))
    };
    let solve_all = |studies: &[(FutureAverages, String)], dimension| {
        studies.par_iter().map(|(averages, _)| averages.solve(dimension)).collect::<Result<_>>()
    };
    let fixed = settings.states.filter(|_| settings.depth.is_some());
    let try_folds = || {
        let studies = validator.folds.par_iter().map(|fold| study(&fold.train));
        let studies = studies.collect::<Result<Vec<_>>>()?;
        let Some(dimension) = fixed else {
            return validator.choose_dimension(FIRST_GUESS, |dimension, strength| {
                validator.tune(solve_all(&studies, dimension)?, strength)
            });
        };
        let models = solve_all(&studies, dimension)?;
        Ok((dimension, FoldModels { models, strength: USUAL_STRENGTH, loss: 0.0 }))
    };
    let (tried, whole) = rayon::join(try_folds, || study(task.data));
    let ((dimension, trial), (averages, description)) = (tried?, whole?);
    let mut model = averages.solve(dimension)?;
    if fixed.is_none() {
        validator.set_final_strength(&mut model, &trial)?;
    }
    let choices = vec![validator.describe(model.dimension()), description];
    Ok(trial.learned(model, choices))
}

impl Hankel {
    /// The transformed PSR of these counts. Its dimension is lower than asked if their rank is.
    pub fn tpsr(&self, dimension: usize, progress: &Progress) -> Result<Psr> {
        ensure(dimension > 0, "a PSR needs at least one dimension")?;
        ensure(!self.windows.is_empty(), "there are no events to learn from")?;
        check_size(self.shape, dimension)?;
        singular_averages(&Basis::new(self, dimension), dimension, progress)?.solve(dimension)
    }
}

/// What the statistics were, in a user's words.
pub(super) fn describe(basis: &Basis) -> String {
    let policy = match (basis.trie.shape.actions, basis.policy.memory) {
        (1, _) => "",
        (_, 0) => ", under a blind policy",
        _ => ", under a policy that looks at the past",
    };
    let (histories, tests, depth) = (basis.histories.len(), basis.tests.len(), basis.trie.depth);
    format!("{histories} histories and {tests} tests, to depth {depth}{policy}")
}

/// The averages of the empty test and the leading right singular vectors of the system matrix,
/// whose rows are centred and whose entries are scaled to equal noise.
pub(super) fn singular_averages(
    basis: &Basis,
    dimension: usize,
    progress: &Progress,
) -> Result<FutureAverages> {
    let histories: Vec<usize> = (0..basis.histories.len()).collect();
    let mut shares: Vec<f64> = histories.iter().map(|&history| basis.count(history)).collect();
    normalize(&mut shares);
    let tests = basis.tests.len();
    let width = (dimension + SPARE_DIRECTIONS).min(tests);
    let mut random = random::stream(0, 0);
    let mut directions = Matrix::from_fn(tests, width, |_, _| random.random::<f64>() - 0.5);
    let characterizer = |directions: &Matrix| {
        Matrix::from_fn(tests, width + 1, |test, j| match j {
            0 => f64::from(test == 0),
            _ => basis.scales[test] * directions[(test, j - 1)],
        })
    };
    for _ in 0..ROUNDS {
        progress.report("decomposing", 0.0)?;
        let states = states(basis, &characterizer(&directions));
        directions = covariances(basis, &states, &shares).orthonormal_columns();
    }
    let spanning = characterizer(&directions);
    let leading = principal_components(&states(basis, &spanning), &shares, dimension)?;
    basis.averages(&histories, &spanning.times(&leading), progress)
}

/// `D·R`.
fn states(basis: &Basis, characterizer: &Matrix) -> Matrix {
    let mut states = Matrix::zeros(basis.histories.len(), characterizer.columns());
    for history in 0..states.rows() {
        for (test, success) in basis.system.row(history) {
            add_scaled(states.row_mut(history), success, characterizer.row(test));
        }
    }
    states
}

/// The covariance over histories of each scaled test with each entry of the state but the first.
fn covariances(basis: &Basis, states: &Matrix, shares: &[f64]) -> Matrix {
    let mean = Matrix::new(1, shares.len(), shares.to_vec()).times(states).into_values();
    let mut covariances = Matrix::zeros(basis.tests.len(), states.columns() - 1);
    for (history, share) in shares.iter().enumerate() {
        let mut centred = states.row(history)[1..].to_vec();
        add_scaled(&mut centred, -1.0, &mean[1..]);
        for (test, success) in basis.system.row(history) {
            add_scaled(covariances.row_mut(test), share * success * basis.scales[test], &centred);
        }
    }
    covariances
}
