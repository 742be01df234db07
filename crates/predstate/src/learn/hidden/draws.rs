//! Models drawn from the posterior around a searched one, by Langevin dynamics on top of EM.
//!
//! A parameter is held as `u`, the root of its count. There an M-step is a step up the gradient,
//! and a count's sampling error has the same size whatever the count, so noise of one size is right
//! for all: `u ← √(c − d·u²/(u² + ε)) + N(0, (1 − μ)/2)`, after repeating `μ` of the last move.
//! That has the posterior's spread where EM is slow. Where it is quick the data show the counts,
//! and the mean serves.

use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::em::MomentumEm;
use super::prior::Estimator;
use super::race::average;
use crate::data::Sequences;
use crate::learn::Task;
use crate::learn::budget::{Budget, Work};
use crate::model::Predictor;
use crate::random::{self, Random};
use crate::wording::counted;
use crate::{Progress, Result};

/// `μ`.
const MOMENTUM: f32 = 0.95;
/// `d`: the prior is Dirichlet with `½ − d` on each entry...
const SPARSITY: f32 = 0.4;
/// ...but for counts under `ε`, where that would be too steep to follow.
const SOFTNESS: f32 = 0.6;
/// The counts are taken as they are, since the prior is already in them.
const AS_THEY_ARE: Estimator = Estimator::Quick { discount: 0.0, spread: 0.001 };
/// The share of a run that passes before its first draw.
const BURN_IN: f64 = 0.3;
/// The search has merged whatever the data do not prove apart, and the posterior has not. So even
/// a model that is sure of its state gets this many times its states, and an unsure one more.
const SPARE_STATES: f64 = 1.2;
/// A pass takes one of this many minibatches, over the model's certainty: the less the data show
/// the states, the slower EM moves, and the more of their noise cancels on the way.
const MINIBATCHES: f64 = 2.0;
/// In a smaller minibatch, rare events would come and go.
const MINIBATCH_STEPS: usize = 50_000;
/// Passes that fit the halves of split states before the noise begins.
const SPLIT_PASSES: usize = 10;
/// The work of drawing a parameter's noise, as timed.
const WORK_A_PARAMETER: Work = 15.0;
/// The most passes, at the usual effort: some fifteen times what the momentum remembers.
const PASSES: f64 = 300.0;
/// The share of the passes and the work that goes to the folds.
const ON_FOLDS: f64 = 0.4;
/// The most draws, and the entries of square matrices that they may cost at a step.
const MOST_DRAWS: f64 = 6.0;
const SIZE: f64 = 10_000.0;
/// The first of the seed's streams that no search uses.
const FIRST_STREAM: u64 = 1 << 16;

/// Draws that have been made on the folds, to weigh them before they are made on all the data.
pub(in crate::learn) struct Draws<'a> {
    task: &'a Task<'a>,
    budget: Budget,
    /// One for each fold.
    samplers: Vec<Sampler>,
    /// The average of each fold's draws.
    pub trials: Vec<Predictor>,
}

/// A run of a sampler, which ends with its passes or its budget.
pub(super) struct Leg {
    pub corpus: Corpus,
    pub passes: f64,
    pub budget: Budget,
    pub progress: Progress,
}

pub(super) struct Sampler {
    em: MomentumEm,
    /// Each parameter's `u`, and its last move.
    roots: Vec<(f32, f32)>,
    random: Random,
    minibatches: usize,
}

impl<'a> Draws<'a> {
    /// Draws around each fold's model. `None` if the budget is too small.
    pub fn on_folds(
        task: &'a Task,
        models: &[&ExpectedCounts],
        budget: Budget,
    ) -> Result<Option<Self>> {
        let mut draws = Self { task, budget, samplers: Vec::new(), trials: Vec::new() };
        let on_fold = |fold: usize| {
            let mut leg =
                draws.leg(&task.folds[fold].train, ON_FOLDS, task.progress.part(0.4..0.4));
            leg.budget = leg.budget.share(1.0 / models.len() as f64);
            let Some(mut sampler) = draws.sampler(models[fold], &leg, 1 + fold)? else {
                return Ok(None);
            };
            let (trial, _) = draws.average(&mut sampler, leg)?;
            Ok(Some((sampler, trial)))
        };
        let runs =
            (0..models.len()).into_par_iter().map(on_fold).collect::<Result<Option<Vec<_>>>>()?;
        (draws.samplers, draws.trials) = runs.into_iter().flatten().unzip();
        Ok((!draws.trials.is_empty()).then_some(draws))
    }

    /// The average of draws on all the data, and its description. A single fold's sampler goes on;
    /// after several, the search has gone on too, so a new one starts from its `best` model.
    pub fn finish(mut self, best: &ExpectedCounts) -> Result<(Predictor, String)> {
        let leg = self.leg(self.task.data, 1.0 - ON_FOLDS, self.task.progress.part(0.8..1.0));
        let fresh = if self.samplers.len() > 1 { self.sampler(best, &leg, 0)? } else { None };
        let mut sampler = fresh.unwrap_or_else(|| self.samplers.swap_remove(0));
        self.average(&mut sampler, leg)
    }

    fn leg(&self, data: &Sequences, share: f64, progress: Progress) -> Leg {
        let passes = share * PASSES * self.task.settings.effort.scale().max(0.5);
        Leg {
            corpus: Corpus::new(data, usize::MAX),
            passes,
            budget: self.budget.share(share),
            progress,
        }
    }

    fn sampler(&self, model: &ExpectedCounts, leg: &Leg, index: usize) -> Result<Option<Sampler>> {
        let room = model.family.room().min(self.task.settings.states.unwrap_or(usize::MAX));
        let random = random::stream(self.task.settings.seed, FIRST_STREAM + index as u64);
        Sampler::new(model, room, leg, random)
    }

    fn average(&self, sampler: &mut Sampler, leg: Leg) -> Result<(Predictor, String)> {
        let states = sampler.em.counts.states();
        let count = (SIZE / states.pow(2) as f64).min(MOST_DRAWS)
            * self.task.settings.effort.scale().sqrt();
        let draws = sampler.draw(leg, count.max(1.0) as usize)?;
        let description = format!("{} of {states} states", counted(draws.len(), "random draw"));
        Ok((average(draws.iter().map(|draw| (draw, 1.0)).collect()), description))
    }
}

impl Sampler {
    /// Starts from a model, with up to `room` states, as far as the leg has passes for them.
    /// `None` if it is too short for the model as it is.
    pub fn new(
        model: &ExpectedCounts,
        room: usize,
        leg: &Leg,
        mut random: Random,
    ) -> Result<Option<Self>> {
        let mut em = MomentumEm::new(model.clone(), leg.progress.part(0.0..0.0));
        em.pass(&leg.corpus, Estimator::EXPLORING)?;
        let most = (MINIBATCHES / model.certainty()) as usize;
        let batches = leg.corpus.minibatches((leg.corpus.steps / MINIBATCH_STEPS).min(most));
        let affordable = leg.budget.affords(em.work / batches.len() as f64) as f64;
        if affordable < 1.0 / (1.0 - f64::from(MOMENTUM)) {
            return Ok(None);
        }
        // The cost of a pass goes as the square of the states, and most of the passes must be made.
        let growth = SPARE_STATES / model.certainty().powf(0.7);
        let growth = growth.min((affordable / (0.7 * leg.passes)).sqrt());
        let states = ((growth * model.states() as f64).round() as usize).min(room);
        while em.counts.states() < states {
            em.counts = em.counts.split(states - em.counts.states(), 0.0, &mut random);
            em.run(&batches, SPLIT_PASSES, Estimator::EXPLORING)?;
        }
        let roots = em.counts.grids.entries_mut().map(|count| (count.sqrt(), 0.0)).collect();
        Ok(Some(Self { em, roots, random, minibatches: batches.len() }))
    }

    /// Runs on, and returns up to `count` draws. Each is the mean of the expected counts over a
    /// stretch of passes, which keeps the doubt that lasts and averages out the rest.
    pub fn draw(&mut self, mut leg: Leg, count: usize) -> Result<Vec<ExpectedCounts>> {
        let (mut draws, batches) = (Vec::new(), leg.corpus.minibatches(self.minibatches));
        let (mut mean, mut terms) = (self.em.counts.grids.zeros_like(), 0.0);
        for pass in 1.. {
            self.em.work = WORK_A_PARAMETER * self.roots.len() as f64;
            self.pass(&batches[pass % batches.len()])?;
            leg.budget.spend(self.em.work);
            let done = (pass as f64 / leg.passes / batches.len() as f64).max(leg.budget.done());
            self.em.progress = leg.progress.part(done..done);
            if done > BURN_IN {
                terms += 1.0;
                mean.combine(&self.em.counts.grids, |mean, count| mean + (count - mean) / terms);
            }
            if (done - BURN_IN) / (1.0 - BURN_IN) * count as f64 >= (draws.len() + 1) as f64 {
                draws.push(self.em.counts.with_grids(mean.clone()));
                terms = 0.0;
            }
            if done >= 1.0 && !draws.is_empty() {
                break;
            }
        }
        Ok(draws)
    }

    fn pass(&mut self, corpus: &Corpus) -> Result<()> {
        let ahead = |(root, last_move): (f32, f32)| root + MOMENTUM * last_move;
        for (count, &root) in self.em.counts.grids.entries_mut().zip(&self.roots) {
            *count = ahead(root).powi(2);
        }
        self.em.pass(corpus, AS_THEY_ARE)?;
        let noise = ((1.0 - MOMENTUM) / 2.0).sqrt();
        for (count, root) in self.em.counts.grids.entries_mut().zip(&mut self.roots) {
            let from = ahead(*root);
            let pull = SPARSITY * from * from / (from * from + SOFTNESS);
            let kick = noise * self.random.sample::<f32, _>(StandardNormal);
            let to = (*count - pull).max(0.0).sqrt().copysign(from) + kick;
            *root = (to, to - root.0);
        }
        Ok(())
    }
}
