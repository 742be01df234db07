//! Models drawn from the posterior around a searched one, by Langevin dynamics on top of EM.
//!
//! A parameter is held as `u`, the root of its count. There an M-step is a step up the gradient,
//! and a count's sampling error has the same size whatever the count, so noise of one size is right
//! for all: `u ← √(c − d·u²/(u² + ε)) + N(0, (1 − μ)/2)`, after repeating `μ` of the last move.
//! That has the posterior's spread where EM is slow. Where it is quick the data show the counts,
//! and the mean serves.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::em::MomentumEm;
use super::prior::Estimator;
use crate::learn::budget::{Budget, Work};
use crate::random::Random;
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

pub(super) struct Sampler {
    counts: ExpectedCounts,
    em: MomentumEm,
    /// Each parameter's `u`, and its last move.
    roots: Vec<(f32, f32)>,
    random: Random,
    minibatches: usize,
}

impl Sampler {
    /// Starts from a model, with up to `room` states, as far as the budget has `passes` for them.
    /// `None` if it is too small for the model as it is.
    pub fn new(
        model: &ExpectedCounts,
        corpus: &Corpus,
        room: usize,
        passes: f64,
        budget: Budget,
        mut random: Random,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let (mut counts, mut em) = (model.clone(), MomentumEm::new(model.family, progress.clone()));
        em.pass(&mut counts, corpus, Estimator::EXPLORING)?;
        let certainty = model.certainty();
        let minibatches =
            (corpus.steps / MINIBATCH_STEPS).clamp(1, (MINIBATCHES / certainty) as usize);
        let affordable = (budget.affords(em.take_work()) * minibatches) as f64;
        if affordable < 1.0 / (1.0 - f64::from(MOMENTUM)) {
            return Ok(None);
        }
        // The cost of a pass goes as the square of the states, and most of the passes must be made.
        let growth = (SPARE_STATES / certainty.powf(0.7)).min((affordable / (0.7 * passes)).sqrt());
        let states = ((growth * counts.states() as f64).round() as usize).min(room);
        while counts.states() < states {
            counts = counts.split(states - counts.states(), 0.0, &mut random);
            em.run_in_turn(
                &mut counts,
                &corpus.minibatches(minibatches),
                SPLIT_PASSES,
                Estimator::EXPLORING,
            )?;
        }
        let roots = counts.grids.entries_mut().map(|count| (count.sqrt(), 0.0)).collect();
        Ok(Some(Self { counts, em, roots, random, minibatches }))
    }

    pub fn states(&self) -> usize {
        self.counts.states()
    }

    /// Runs on until the passes or the budget run out, and returns up to `count` draws. Each is the
    /// mean of the expected counts over a stretch of passes, which keeps the doubt that lasts and
    /// averages out the rest.
    pub fn draw(
        &mut self,
        corpus: &Corpus,
        passes: f64,
        mut budget: Budget,
        count: usize,
        progress: &Progress,
    ) -> Result<Vec<ExpectedCounts>> {
        let (mut draws, minibatches) = (Vec::new(), corpus.minibatches(self.minibatches));
        let (mut mean, mut terms) = (self.counts.grids.zeros_like(), 0.0);
        self.em.take_work();
        for pass in 1_u32.. {
            self.pass(&minibatches[pass as usize % minibatches.len()])?;
            budget.spend(self.em.take_work() + WORK_A_PARAMETER * self.roots.len() as f64);
            let done = (f64::from(pass) / passes / minibatches.len() as f64).max(budget.done());
            self.em.progress = progress.part(done..done);
            if done > BURN_IN {
                terms += 1.0;
                mean.combine(&self.counts.grids, |mean, count| mean + (count - mean) / terms);
            }
            if (done - BURN_IN) / (1.0 - BURN_IN) * count as f64 >= (draws.len() + 1) as f64 {
                draws.push(self.counts.with_grids(mean.clone()));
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
        for (count, &root) in self.counts.grids.entries_mut().zip(&self.roots) {
            *count = ahead(root).powi(2);
        }
        self.em.pass(&mut self.counts, corpus, AS_THEY_ARE)?;
        let noise = ((1.0 - MOMENTUM) / 2.0).sqrt();
        for (count, root) in self.counts.grids.entries_mut().zip(&mut self.roots) {
            let from = ahead(*root);
            let pull = SPARSITY * from * from / (from * from + SOFTNESS);
            let kick = noise * self.random.sample::<f32, _>(StandardNormal);
            let to = (*count - pull).max(0.0).sqrt().copysign(from) + kick;
            *root = (to, to - root.0);
        }
        Ok(())
    }
}
