//! Smoothed latent classes, whose number and prior are chosen on held-out rows.

use rayon::prelude::*;

use super::TableLearner;
use super::folds::{RowFold, Splits, TrainingRows};
use super::nbe::{Em, pass_work, random_start, tidied};
use crate::random::stream;
use crate::table::Nbe;
use crate::table::density::Density;
use crate::{Progress, Result, limits};

const SIZES: &[usize] = &[1, 2, 3, 4, 6, 8, 12, 16, 32, 64];
/// A search stops after this many sizes in a row that are no better.
pub(super) const PATIENCE: usize = 2;
/// A larger model must gain this many nats a row, so that a tie goes to the smaller.
pub(super) const WORTHWHILE: f64 = 1e-4;
/// The additions that the starts of one fit may take in a pass, together.
const WORK: f64 = 2e6;

/// A size and a prior, with their scores on the held-out rows.
#[derive(Clone)]
pub(super) struct ClassTrial {
    pub classes: usize,
    pub prior: f64,
    pub scores: Vec<f64>,
    pub mean: Option<f64>,
    /// Each fold's model.
    pub models: Vec<Nbe>,
}

impl ClassTrial {
    fn beats(&self, other: &Self) -> bool {
        self.mean > other.mean.map(|mean| mean + WORTHWHILE)
    }
}

/// Fits latent class models to the folds.
pub(super) struct ClassSearch<'a> {
    pub splits: &'a Splits,
    pub learner: &'a TableLearner,
    /// The most passes of a fit, and the gain in nats a row at which it stops.
    pub stop: (usize, f64),
}

impl ClassSearch<'_> {
    /// The trial of one class, and the best of all.
    pub fn choose(&self, progress: &Progress) -> Result<(ClassTrial, ClassTrial)> {
        let one = self.trial(1, self.learner.prior.unwrap_or(1.0), progress)?;
        let (mut best, mut failures) = (one.clone(), 0);
        for (index, &classes) in SIZES.iter().enumerate().skip(1) {
            let progress = progress.part(index as f64 / SIZES.len() as f64..1.0);
            // The best prior so far; if that brings no gain, its neighbours.
            let mut trial = self.trial(classes, best.prior, &progress)?;
            if !trial.beats(&best) {
                trial = self.with_better_prior(trial, &progress)?;
            }
            failures += 1;
            if trial.beats(&best) {
                (best, failures) = (trial, 0);
            } else if failures == PATIENCE {
                break;
            }
        }
        Ok((one, best))
    }

    /// The same size with a weaker or a stronger prior, if that is free and does better.
    pub fn with_better_prior(&self, trial: ClassTrial, progress: &Progress) -> Result<ClassTrial> {
        for factor in [0.25, 4.0].into_iter().filter(|_| self.learner.prior.is_none()) {
            let other = self.trial(trial.classes, factor * trial.prior, progress)?;
            if other.beats(&trial) {
                return Ok(other);
            }
        }
        Ok(trial)
    }

    pub fn trial(&self, classes: usize, prior: f64, progress: &Progress) -> Result<ClassTrial> {
        let score = |fold: &RowFold| {
            let nbe = self.best_start(&fold.train, classes, prior, None, progress)?;
            Ok((nbe.log_likelihoods(&fold.held_out), nbe))
        };
        let (scores, models): (Vec<_>, Vec<_>) =
            self.splits.folds.par_iter().map(score).collect::<Result<_>>()?;
        let scores = scores.concat();
        Ok(ClassTrial { classes, prior, mean: self.splits.mean(&scores), scores, models })
    }

    /// A trial's model of all the rows, with no empty or duplicate class.
    pub fn fit(&self, trial: &ClassTrial, progress: &Progress) -> Result<Nbe> {
        let all = &self.splits.all;
        let nbe =
            self.best_start(all, trial.classes, trial.prior, trial.models.first(), progress)?;
        Ok(tidied(&nbe, &all.sparse))
    }

    /// Runs every start for a while, and the likeliest to the end. If only one start is
    /// affordable, that is the `proven` model.
    fn best_start(
        &self,
        sample: &TrainingRows,
        classes: usize,
        prior: f64,
        proven: Option<&Nbe>,
        progress: &Progress,
    ) -> Result<Nbe> {
        let (learner, rows) = (self.learner, &sample.sparse);
        limits::PARAMETERS.check_product(&[rows.items(), classes, 8])?;
        let affordable = WORK * learner.effort.scale() / (pass_work(rows) * classes.max(8) as f64);
        let starts = (affordable as usize).clamp(1, 4);
        let em = Em { prior, iterations: self.stop.0, tolerance: self.stop.1 };
        if let Some(nbe) = proven.filter(|_| starts == 1) {
            return Ok(em.run(nbe.clone(), rows, progress)?.0);
        }
        let first = Em { iterations: if starts > 1 { em.iterations.min(30) } else { 0 }, ..em };
        let start = |index: usize| {
            let mut random = stream(learner.seed, 1 + index as u64);
            first
                .run(random_start(sample, classes, &mut random), rows, progress)
                .map(|run| (index, run))
        };
        // The index breaks ties, so the order of the comparisons does not matter.
        let likelier = |a: (usize, (Nbe, f64)), b: (usize, (Nbe, f64))| {
            Ok(if (a.1.1, a.0) > (b.1.1, b.0) { a } else { b })
        };
        let best = (0..starts).into_par_iter().map(start).try_reduce_with(likelier);
        let (_, (nbe, _)) = best.expect("there is a start")?;
        Ok(Em { iterations: em.iterations - first.iterations, ..em }.run(nbe, rows, progress)?.0)
    }
}
