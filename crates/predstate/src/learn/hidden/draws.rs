//! An average of draws from the posterior: first on each fold, to weigh it, and then on all the data.

use rayon::prelude::*;

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::race::average;
use super::sampler::Sampler;
use crate::learn::budget::Budget;
use crate::learn::{Fold, Task};
use crate::model::Predictor;
use crate::wording::counted;
use crate::{Progress, Result, random};

/// The most passes, at the usual effort: some fifteen times what the momentum remembers.
const PASSES: f64 = 300.0;
/// The share of the passes and the work that goes to the folds.
const ON_FOLDS: f64 = 0.4;
/// The most draws, and the entries of square matrices that they may cost at a step.
const MOST_DRAWS: f64 = 6.0;
const SIZE: f64 = 10_000.0;
/// The first of the seed's streams that no search uses.
const FIRST_STREAM: u64 = 1 << 16;

/// Draws that have been made on the folds.
pub(in crate::learn) struct Draws<'a> {
    task: &'a Task<'a>,
    budget: Budget,
    /// One for each fold.
    samplers: Vec<Sampler>,
    /// The average of each fold's draws.
    pub trials: Vec<Predictor>,
}

impl<'a> Draws<'a> {
    /// Draws around each fold's model. `None` if the budget is too small.
    pub fn on_folds(
        task: &'a Task,
        models: &[&ExpectedCounts],
        budget: Budget,
    ) -> Result<Option<Self>> {
        let mut draws = Self { task, budget, samplers: Vec::new(), trials: Vec::new() };
        let (passes, budget) =
            (ON_FOLDS * draws.passes(), budget.share(ON_FOLDS / models.len() as f64));
        let progress = task.progress.part(0.4..0.4);
        let on_fold = |(index, (model, fold)): (usize, (&&ExpectedCounts, &Fold))| {
            let corpus = Corpus::new(&fold.train, usize::MAX);
            let run = |mut sampler: Sampler| {
                let (trial, _) = draws.average(&mut sampler, &corpus, passes, budget, &progress)?;
                Ok((sampler, trial))
            };
            draws.sampler(model, &corpus, passes, budget, 1 + index)?.map(run).transpose()
        };
        let runs = models.par_iter().zip(task.folds).enumerate().map(on_fold);
        let runs = runs.collect::<Result<Option<Vec<_>>>>()?.unwrap_or_default();
        (draws.samplers, draws.trials) = runs.into_iter().unzip();
        Ok((!draws.trials.is_empty()).then_some(draws))
    }

    /// The average of draws on all the data, and its description. A single fold's sampler goes on;
    /// after several, the search has gone on too, so a new one starts from its `best` model.
    pub fn finish(
        mut self,
        best: &ExpectedCounts,
        progress: &Progress,
    ) -> Result<(Predictor, String)> {
        let corpus = Corpus::new(self.task.data, usize::MAX);
        let (passes, budget) =
            ((1.0 - ON_FOLDS) * self.passes(), self.budget.share(1.0 - ON_FOLDS));
        let fresh = match self.samplers.len() {
            1 => None,
            _ => self.sampler(best, &corpus, passes, budget, 0)?,
        };
        let mut sampler = fresh.unwrap_or_else(|| self.samplers.swap_remove(0));
        let (average, count) = self.average(&mut sampler, &corpus, passes, budget, progress)?;
        Ok((average, format!("{} of {} states", counted(count, "random draw"), sampler.states())))
    }

    fn passes(&self) -> f64 {
        PASSES * self.task.settings.effort.scale().max(0.5)
    }

    fn sampler(
        &self,
        model: &ExpectedCounts,
        corpus: &Corpus,
        passes: f64,
        budget: Budget,
        index: usize,
    ) -> Result<Option<Sampler>> {
        let Task { settings, progress, .. } = self.task;
        let room = model.family.room().min(settings.states.unwrap_or(usize::MAX));
        let random = random::stream(settings.seed, FIRST_STREAM + index as u64);
        Sampler::new(model, corpus, room, passes, budget, random, &progress.part(0.4..0.4))
    }

    fn average(
        &self,
        sampler: &mut Sampler,
        corpus: &Corpus,
        passes: f64,
        budget: Budget,
        progress: &Progress,
    ) -> Result<(Predictor, usize)> {
        let fitting = (SIZE / sampler.states().pow(2) as f64).min(MOST_DRAWS);
        let count = (fitting * self.task.settings.effort.scale().sqrt()).max(1.0) as usize;
        let draws = sampler.draw(corpus, passes, budget, count, progress)?;
        Ok((average(draws.iter().map(|draw| (draw, 1.0)).collect()), draws.len()))
    }
}
