//! Efficiency sharpening: a model's own reverse states are the features that the next one is
//! learned from.

mod futures;
mod reverse;

use rayon::prelude::*;

use futures::FiledSteps;
use reverse::Transposes;

use super::basis::Basis;
use super::hankel::Hankel;
use super::regression::FutureAverages;
use super::tpsr::{FIRST_GUESS, singular_averages};
use super::validation::{FoldModels, Validator};
use crate::data::Sequences;
use crate::learn::{Learned, Task};
use crate::model::Psr;
use crate::wording::counted;
use crate::{Matrix, Progress, Result};

/// The most rounds, unless the user says, and how many may pass without a gain.
const ROUNDS: usize = 12;
const PATIENCE: usize = 3;
/// Sequences without ends must be this long for their cut to matter little to a reverse state.
const LONG_SEQUENCE: usize = 100;

/// One set of data, ready for any number of rounds.
struct Study<'a> {
    basis: Basis<'a>,
    first: FutureAverages,
    /// Absent where whole futures would mislead: if actions depend on the past, or if short
    /// sequences are cut off. Then only the frequent tests are sharpened.
    futures: Option<FiledSteps<'a>>,
}

/// The best of the rounds at one dimension.
struct Sharpened {
    trial: FoldModels,
    rounds: usize,
}

impl AsRef<FoldModels> for Sharpened {
    fn as_ref(&self) -> &FoldModels {
        &self.trial
    }
}

pub(super) fn learn(task: &Task) -> Result<Learned> {
    let (validator, progress) = (Validator::new(task, 2), &task.progress);
    let (model, trial, rounds) = sharpened(task, &validator)?;
    progress.report("sharpening", 1.0)?;
    let choices = vec![
        validator.describe(model.dimension()),
        format!("{} of sharpening", counted(rounds, "round")),
    ];
    Ok(trial.learned(model, choices))
}

/// The model of all the data, its trials, and the number of rounds that it took.
pub(super) fn sharpened(task: &Task, validator: &Validator) -> Result<(Psr, FoldModels, usize)> {
    let (settings, progress) = (task.settings, &task.progress);
    let counts = validator.count(task)?;
    let studies =
        counts.par_iter().map(|(data, counts)| Study::new(data, counts, validator, progress));
    let mut studies = studies.collect::<Result<Vec<_>>>()?;
    let whole = studies.pop().expect("the last is that of all the data");
    let most_rounds = settings.iterations.unwrap_or(ROUNDS);
    let (dimension, best) = validator.choose_dimension(FIRST_GUESS, |dimension, strength| {
        let first = studies.par_iter().map(|study| study.first.solve(dimension));
        let mut trial = validator.tune(first.collect::<Result<_>>()?, strength)?;
        let mut best = Sharpened { trial: trial.clone(), rounds: 0 };
        for rounds in 1..=most_rounds {
            let next = studies.par_iter().zip(&trial.models);
            let next = next.map(|(study, model)| study.sharpen(model, progress));
            trial = validator.tune(next.collect::<Result<_>>()?, trial.strength)?;
            if trial.loss < best.trial.loss {
                best = Sharpened { trial: trial.clone(), rounds };
            } else if rounds >= best.rounds + PATIENCE {
                break;
            }
        }
        Ok(best)
    })?;
    // Rounds do not gain steadily, so the best near the trials' number is kept.
    let mut model = whole.first.solve(dimension)?;
    let mut kept = (validator.set_final_strength(&mut model, &best.trial)?, model.clone(), 0);
    for rounds in 1..=most_rounds.min(best.rounds + PATIENCE) {
        model = whole.sharpen(&model, progress)?;
        let loss = validator.set_final_strength(&mut model, &best.trial)?;
        if loss < kept.0 {
            kept = (loss, model.clone(), rounds);
        }
    }
    Ok((kept.1, best.trial, kept.2))
}

impl<'a> Study<'a> {
    fn new(
        data: &'a Sequences,
        counts: &'a Hankel,
        validator: &Validator,
        progress: &Progress,
    ) -> Result<Self> {
        let basis = Basis::new(counts, validator.most_dimensions());
        let first = singular_averages(&basis, validator.most_dimensions(), progress)?;
        let is_whole = data.shape().ends || data.symbols().len() >= LONG_SEQUENCE * data.len();
        let futures = (is_whole && basis.policy.memory == 0).then(|| FiledSteps::new(data, &basis));
        Ok(Self { basis, first, futures })
    }

    fn sharpen(&self, model: &Psr, progress: &Progress) -> Result<Psr> {
        let averages = match &self.futures {
            Some(futures) => futures.averages(model, progress)?,
            None => {
                let histories: Vec<usize> = (0..self.basis.histories.len()).collect();
                self.basis.averages(&histories, &self.reverse_tests(model), progress)?
            }
        };
        averages.principal(model.dimension())?.solve(model.dimension())
    }

    /// The constant, and each frequent test's reverse state times the rate of its attempts.
    fn reverse_tests(&self, model: &Psr) -> Matrix {
        let mut characterizer = Matrix::zeros(self.basis.tests.len(), model.dimension() + 1);
        characterizer[(0, 0)] = 1.0;
        let reversed = Transposes::of(model);
        for (index, test) in self.basis.tests.iter().enumerate().skip(1) {
            let mut reverse = reversed.start();
            test.pairs.iter().rev().for_each(|&pair| reverse.prepend(pair));
            let row = characterizer.row_mut(index)[1..].iter_mut();
            row.zip(&reverse.state).for_each(|(out, x)| *out = self.basis.attempts[index] * x);
        }
        characterizer
    }
}
