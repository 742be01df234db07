//! An average of draws from the posterior: first on each fold, to weigh it, and then on all the data.

use rayon::prelude::*;

use super::corpus::Corpus;
use super::race::average;
use super::sampler::{Allowance, Sampler};
use super::tally::Tally;
use crate::learn::{Fold, Task};
use crate::model::Predictor;
use crate::wording::counted;
use crate::{Progress, Result, random};

/// The most passes, at the usual effort.
const PASSES: f64 = 300.0;
/// The share of the passes and the work that goes to the folds.
const ON_FOLDS: f64 = 0.4;
/// The entries of square matrices that the draws may cost at each step, at the usual effort.
const SIZE: f64 = 10_000.0;
const MOST_DRAWS: f64 = 6.0;
/// The first of the seed's streams that no search uses.
const FIRST_STREAM: u64 = 1 << 16;

/// Draws that have been made on the folds.
pub(in crate::learn) struct Draws<'a> {
    task: &'a Task<'a>,
    work: f64,
    /// One for each fold.
    samplers: Vec<Sampler>,
    /// The average of each fold's draws.
    pub trials: Vec<Predictor>,
}

impl<'a> Draws<'a> {
    /// Draws around each fold's model. `None` if `work` is too little.
    pub(super) fn on_folds(
        task: &'a Task,
        models: &[&Tally],
        work: f64,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let mut draws = Self { task, work, samplers: Vec::new(), trials: Vec::new() };
        let mut allowance = draws.allowance(ON_FOLDS);
        allowance.work /= models.len() as f64;
        let on_fold = |(index, (model, fold)): (usize, (&&Tally, &Fold))| {
            let corpus = Corpus::new(model.layout, &fold.train, usize::MAX);
            let sampler = draws.sampler(model, &corpus, allowance, 1 + index, progress)?;
            let run = |mut sampler: Sampler| {
                let (trial, _) = draws.average(&mut sampler, &corpus, allowance, progress)?;
                Ok((sampler, trial))
            };
            sampler.map(run).transpose()
        };
        let runs = models.par_iter().zip(task.folds).enumerate().map(on_fold);
        let runs = runs.collect::<Result<Option<Vec<_>>>>()?.unwrap_or_default();
        (draws.samplers, draws.trials) = runs.into_iter().unzip();
        Ok((!draws.trials.is_empty()).then_some(draws))
    }

    /// The average of draws on all the data, and its description. A single fold's sampler goes on;
    /// after several, the search has gone on too, so a new one starts from its `best` model.
    pub(super) fn finish(
        mut self,
        best: &Tally,
        progress: &Progress,
    ) -> Result<(Predictor, String)> {
        let corpus = Corpus::new(best.layout, self.task.data, usize::MAX);
        let allowance = self.allowance(1.0 - ON_FOLDS);
        let fresh = match self.samplers.len() {
            1 => None,
            _ => self.sampler(best, &corpus, allowance, 0, progress)?,
        };
        let mut sampler = fresh.unwrap_or_else(|| self.samplers.swap_remove(0));
        let (average, count) = self.average(&mut sampler, &corpus, allowance, progress)?;
        Ok((average, format!("{} of {} states", counted(count, "random draw"), sampler.states())))
    }

    fn allowance(&self, share: f64) -> Allowance {
        let passes = PASSES * self.task.settings.effort.scale().max(0.5);
        Allowance { passes: share * passes, work: share * self.work }
    }

    fn sampler(
        &self,
        model: &Tally,
        corpus: &Corpus,
        allowance: Allowance,
        index: usize,
        progress: &Progress,
    ) -> Result<Option<Sampler>> {
        let settings = self.task.settings;
        let room = model.form.room(model.layout).min(settings.states.unwrap_or(usize::MAX));
        let random = random::stream(settings.seed, FIRST_STREAM + index as u64);
        Sampler::new(model, corpus, room, allowance, random, &progress.part(0.0..0.0))
    }

    fn average(
        &self,
        sampler: &mut Sampler,
        corpus: &Corpus,
        allowance: Allowance,
        progress: &Progress,
    ) -> Result<(Predictor, usize)> {
        let fitting = (SIZE / sampler.states().pow(2) as f64).min(MOST_DRAWS);
        let count = (fitting * self.task.settings.effort.scale().sqrt()).max(1.0) as usize;
        let draws = sampler.draw(corpus, allowance, count, progress)?;
        Ok((average(draws.iter().map(|draw| (draw, 1.0))), draws.len()))
    }
}
