//! The number of latent classes and their smoothing, chosen on held-out rows.

use rayon::prelude::*;

use super::TableLearner;
use super::folds::{Sample, Task};
use super::nbe::{Em, random_start, tidied};
use crate::random::stream;
use crate::table::density::Density;
use crate::table::{ClassCount, Nbe};
use crate::{Progress, Result, limits};

/// The sizes tried when the classes are the answer, and when they are only a part of it.
const EVERY_SIZE: &[usize] =
    &[1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192];
const FEWER_SIZES: &[usize] = &[1, 2, 3, 4, 6, 8, 12, 16, 32, 64];
/// The search stops after this many sizes in a row that are no better.
const PATIENCE: usize = 2;
/// A larger model must gain this many nats a row, so that a tie goes to the smaller.
const WORTHWHILE: f64 = 1e-4;
/// The additions that the starts of one fit may take in a pass, together.
const WORK: f64 = 2e6;

/// A size and a prior, with their mean score on the held-out rows.
#[derive(Clone)]
pub(super) struct Trial {
    pub classes: usize,
    pub prior: f64,
    pub mean: Option<f64>,
    /// The first fold's model.
    model: Option<Nbe>,
}

/// Fits latent class models.
pub(super) struct ClassSearch<'a> {
    pub task: &'a Task,
    pub learner: &'a TableLearner,
    /// Whether the classes are the answer, and so deserve more starts and full convergence.
    pub careful: bool,
}

impl ClassSearch<'_> {
    /// The trial of each size, and the best of all.
    pub fn choose(&self, progress: &Progress) -> Result<(Vec<Trial>, Trial)> {
        let given = self.learner.states.filter(|_| self.careful);
        let sizes = if given.is_some() {
            given.as_slice()
        } else if self.careful {
            EVERY_SIZE
        } else {
            FEWER_SIZES
        };
        let (mut trials, mut best) = (Vec::<Trial>::new(), 0);
        let better = |a: &Trial, b: &Trial| a.mean > b.mean.map(|mean| mean + WORTHWHILE);
        for (index, &classes) in sizes.iter().enumerate() {
            let progress = progress.part(index as f64 / sizes.len() as f64..1.0);
            // The best prior so far; if that brings no gain, its neighbours.
            let prior =
                self.learner.prior.or(trials.get(best).map(|trial| trial.prior)).unwrap_or(1.0);
            let mut trial = self.trial(classes, prior, &progress)?;
            let failed = trials.get(best).is_none_or(|best| !better(&trial, best));
            if self.learner.prior.is_none() && classes > 1 && failed {
                for other in [prior / 4.0, prior * 4.0] {
                    let other = self.trial(classes, other, &progress)?;
                    if better(&other, &trial) {
                        trial = other;
                        break;
                    }
                }
            }
            if trials.get(best).is_some_and(|best| better(&trial, best)) {
                best = index;
            }
            trials.push(trial);
            if index >= best + PATIENCE {
                break;
            }
        }
        let best = trials[best].clone();
        Ok((trials, best))
    }

    fn trial(&self, classes: usize, prior: f64, progress: &Progress) -> Result<Trial> {
        let score = |fold: &super::folds::Fold| {
            let nbe = self.best_start(&fold.train, classes, prior, None, progress)?;
            Ok((nbe.log_likelihoods(&fold.held_out.rows), nbe))
        };
        let (scores, models): (Vec<_>, Vec<_>) =
            self.task.folds.par_iter().map(score).collect::<Result<_>>()?;
        Ok(Trial {
            classes,
            prior,
            mean: self.task.mean(&scores.concat()),
            model: models.into_iter().next(),
        })
    }

    /// A trial's model of all the rows, with no empty or duplicate class.
    pub fn fit(&self, trial: &Trial, progress: &Progress) -> Result<Nbe> {
        let nbe =
            self.best_start(&self.task.all, trial.classes, trial.prior, Some(trial), progress)?;
        Ok(tidied(&nbe, &self.task.all.sparse))
    }

    /// Runs every start for a while, and the likeliest to the end. After a `trial`, if only one
    /// start is affordable, that is its model.
    fn best_start(
        &self,
        sample: &Sample,
        classes: usize,
        prior: f64,
        trial: Option<&Trial>,
        progress: &Progress,
    ) -> Result<Nbe> {
        let (learner, rows) = (self.learner, &sample.sparse);
        limits::PARAMETERS.check_product(&[rows.items(), classes, 8])?;
        let last = trial.is_some() && self.careful;
        let work = ((rows.entries() + 8 * (rows.len() + rows.items())) * classes.max(8)) as f64;
        let affordable = WORK * learner.effort.scale() * if last { 10.0 } else { 1.0 } / work;
        let starts =
            learner.restarts.unwrap_or((affordable as usize).clamp(1, if last { 20 } else { 4 }));
        let (iterations, tolerance) = match (last, self.careful) {
            (true, _) if affordable >= 1.0 => (1000, 1e-7),
            (_, true) => (100, 1e-4),
            (_, false) => (30, 1e-3),
        };
        let own = |given: Option<usize>| given.filter(|_| self.careful);
        let em = Em {
            prior,
            iterations: own(learner.iterations).unwrap_or(iterations),
            tolerance: learner.tolerance.unwrap_or(tolerance),
        };
        let proven = trial.and_then(|trial| trial.model.clone());
        if let Some(nbe) = proven.filter(|_| starts == 1 && learner.restarts.is_none()) {
            return Ok(em.run(nbe, rows, progress)?.0);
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

    /// The figures by which latent class models are compared.
    pub fn describe(&self, nbe: &Nbe, trial: &Trial) -> ClassCount {
        let Sample { rows, sparse } = &self.task.all;
        let (classes, parameters, weight) =
            (nbe.shares.len(), nbe.parameters(), rows.total_weight());
        let log_likelihood = weight * rows.mean(&nbe.log_likelihoods(rows));
        let memberships = nbe.memberships(sparse);
        let doubt = |row| memberships.row(row).iter().map(|p| -p * p.ln()).sum::<f64>();
        let doubt = rows.mean(&(0..rows.len()).map(doubt).collect::<Vec<_>>());
        ClassCount {
            classes,
            parameters,
            log_likelihood,
            aic: 2.0 * (parameters as f64 - log_likelihood),
            bic: weight.ln() * parameters as f64 - 2.0 * log_likelihood,
            entropy: if classes > 1 { 1.0 - doubt / (classes as f64).ln() } else { 1.0 },
            held_out_log_likelihood: trial.mean,
            chosen: false,
        }
    }
}
