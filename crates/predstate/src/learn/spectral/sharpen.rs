//! Efficiency sharpening: a model's own reverse states are the features that the next one is
//! learned from.

mod futures;
mod reverse;

use rayon::prelude::*;

use futures::Futures;
use reverse::Reversed;

use super::basis::Basis;
use super::evidence::Evidence;
use super::hankel::Hankel;
use super::judge::{Judge, Trial};
use super::tpsr::{FIRST_GUESS, singular_evidence};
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
    first: Evidence,
    /// Absent where whole futures would mislead: if actions depend on the past, or if short
    /// sequences are cut off. Then only the frequent tests are sharpened.
    futures: Option<Futures<'a>>,
}

/// The best of the rounds at one dimension.
struct Sharpened {
    trial: Trial,
    rounds: usize,
}

impl AsRef<Trial> for Sharpened {
    fn as_ref(&self) -> &Trial {
        &self.trial
    }
}

pub(super) fn learn(task: &Task) -> Result<Learned> {
    let (judge, progress) = (Judge::new(task, 2), &task.progress);
    let (model, trial, rounds) = sharpened(task, &judge)?;
    progress.report("sharpening", 1.0)?;
    let choices = vec![
        judge.describe(model.dimension()),
        format!("{} of sharpening", counted(rounds, "round")),
    ];
    Ok(trial.learned(model, choices))
}

/// The model of all the data, its trials, and the number of rounds that it took.
pub(super) fn sharpened(task: &Task, judge: &Judge) -> Result<(Psr, Trial, usize)> {
    let (settings, progress) = (task.settings, &task.progress);
    let counts = judge.count(task)?;
    let studies = counts.par_iter().map(|(data, counts)| Study::new(data, counts, judge, progress));
    let mut studies = studies.collect::<Result<Vec<_>>>()?;
    let whole = studies.pop().expect("the last is that of all the data");
    let most_rounds = settings.iterations.unwrap_or(ROUNDS);
    let (dimension, best) = judge.choose_dimension(FIRST_GUESS, |dimension, strength| {
        let first = studies.par_iter().map(|study| study.first.solve(dimension));
        let mut trial = judge.tune(first.collect::<Result<_>>()?, strength)?;
        let mut best = Sharpened { trial: trial.clone(), rounds: 0 };
        for rounds in 1..=most_rounds {
            let next = studies.par_iter().zip(&trial.models);
            let next = next.map(|(study, model)| study.sharpen(model, progress));
            trial = judge.tune(next.collect::<Result<_>>()?, trial.strength)?;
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
    let mut kept = (judge.settle(&mut model, &best.trial)?, model.clone(), 0);
    for rounds in 1..=most_rounds.min(best.rounds + PATIENCE) {
        model = whole.sharpen(&model, progress)?;
        let loss = judge.settle(&mut model, &best.trial)?;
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
        judge: &Judge,
        progress: &Progress,
    ) -> Result<Self> {
        let basis = Basis::new(counts, judge.most_dimensions());
        let first = singular_evidence(&basis, judge.most_dimensions(), progress)?;
        let is_whole = data.shape().ends || data.symbols().len() >= LONG_SEQUENCE * data.len();
        let futures = (is_whole && basis.policy.memory == 0).then(|| Futures::new(data, &basis));
        Ok(Self { basis, first, futures })
    }

    fn sharpen(&self, model: &Psr, progress: &Progress) -> Result<Psr> {
        let evidence = match &self.futures {
            Some(futures) => futures.evidence(model, progress)?,
            None => {
                let histories: Vec<usize> = (0..self.basis.histories.len()).collect();
                self.basis.evidence(&histories, &self.reverse_tests(model), progress)?
            }
        };
        evidence.principal(model.dimension())?.solve(model.dimension())
    }

    /// The constant, and each frequent test's reverse state times the rate of its attempts.
    fn reverse_tests(&self, model: &Psr) -> Matrix {
        let mut characterizer = Matrix::zeros(self.basis.tests.len(), model.dimension() + 1);
        characterizer[(0, 0)] = 1.0;
        let reversed = Reversed::of(model);
        for (index, test) in self.basis.tests.iter().enumerate().skip(1) {
            let mut reverse = reversed.start();
            test.pairs.iter().rev().for_each(|&pair| reverse.prepend(pair));
            let row = characterizer.row_mut(index)[1..].iter_mut();
            row.zip(&reverse.state).for_each(|(out, x)| *out = self.basis.attempts[index] * x);
        }
        characterizer
    }
}
