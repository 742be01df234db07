//! Models drawn from the posterior around a searched one, by Langevin dynamics on top of EM.
//!
//! A parameter is held as `u`, the root of its count. There an M-step is a step up the gradient,
//! and a count's sampling error has the same size whatever the count, so noise of one size is right
//! for all: `u ← √(c − d·u²/(u² + ε)) + N(0, (1 − μ)/2)`, after repeating `μ` of the last move.
//! That has the posterior's spread where EM is slow. Where it is quick the data show the counts,
//! and the mean serves.

use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use super::corpus::Corpus;
use super::em::Em;
use super::prior::Estimate;
use super::tally::Tally;
use crate::kernel::beam::Piece;
use crate::random::Random;
use crate::{Progress, Result};

/// `μ`.
const MOMENTUM: f32 = 0.95;
/// `d`: the prior is Dirichlet with `½ − d` on each entry...
const SPARSITY: f32 = 0.4;
/// ...but for counts under `ε`, where that would be too steep to follow.
const SOFTNESS: f32 = 0.6;
/// The counts are taken as they are, since the prior is already in them.
const PLAIN: Estimate = Estimate::Quick { discount: 0.0, spread: 0.001 };
/// The share of a run that passes before its first draw.
const BURN_IN: f64 = 0.3;
/// The search has merged whatever the data do not prove apart, and the posterior has not. So even
/// a model that is sure of its state gets this many times its states, and an unsure one more.
const SPARE_STATES: f64 = 1.2;
/// Passes that fit the halves of split states before the noise begins.
const SPLIT_PASSES: usize = 10;

/// How long a run may be: it ends when either runs out.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub passes: f64,
    /// In the units of [`Em::work`].
    pub work: f64,
}

pub(super) struct Sampler {
    tally: Tally,
    em: Em,
    /// Each parameter's `u`, and its last move.
    roots: Vec<(f32, f32)>,
    random: Random,
}

impl Sampler {
    /// Starts from a model, with up to `room` states, as far as the allowance has passes for them.
    /// `None` if it is too small for the model as it is.
    pub fn new(
        model: &Tally,
        corpus: &Corpus,
        room: usize,
        allowance: Allowance,
        mut random: Random,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let (mut tally, pieces) = (model.clone(), corpus.pieces());
        let mut em = Em::new(&tally, progress.clone());
        let certainty = tally.certainty();
        em.climb(&mut tally, &pieces, 1, Estimate::EXPLORING)?;
        let passes = allowance.work / em.work;
        if passes < 1.0 / (1.0 - f64::from(MOMENTUM)) {
            return Ok(None);
        }
        // The cost of a pass goes as the square of the states.
        let affordable = (passes / (0.7 * allowance.passes)).sqrt();
        let growth = (SPARE_STATES / certainty.powf(0.7)).min(affordable);
        let states = ((growth * tally.states() as f64).round() as usize).min(room);
        while tally.states() < states {
            let mut chosen: Vec<usize> = (0..tally.states()).collect();
            chosen.shuffle(&mut random);
            chosen.truncate(states - tally.states());
            tally = tally.split(&chosen, 0.0, &mut random);
            em.climb(&mut tally, &pieces, SPLIT_PASSES, Estimate::EXPLORING)?;
        }
        let roots = tally.counts.entries_mut().map(|count| (count.sqrt(), 0.0)).collect();
        Ok(Some(Self { tally, em, roots, random }))
    }

    pub fn states(&self) -> usize {
        self.tally.states()
    }

    /// Runs on, and returns up to `count` draws. Each is the mean of the expected counts over a
    /// stretch of passes, which keeps the doubt that lasts and averages out the rest.
    pub fn draw(
        &mut self,
        corpus: &Corpus,
        allowance: Allowance,
        count: usize,
        progress: &Progress,
    ) -> Result<Vec<Tally>> {
        let (pieces, mut draws) = (corpus.pieces(), Vec::new());
        let (mut mean, mut terms) = (self.tally.counts.zeros_like(), 0.0);
        self.em.work = 0.0;
        for passes in 1_u32.. {
            self.pass(&pieces)?;
            let done = (f64::from(passes) / allowance.passes).max(self.em.work / allowance.work);
            self.em.progress = progress.part(done..done);
            if done > BURN_IN {
                terms += 1.0;
                mean.combine(&self.tally.counts, |mean, count| mean + (count - mean) / terms);
            }
            if (done - BURN_IN) / (1.0 - BURN_IN) * count as f64 >= (draws.len() + 1) as f64 {
                draws.push(self.tally.with_counts(mean.clone()));
                terms = 0.0;
            }
            if done >= 1.0 && !draws.is_empty() {
                break;
            }
        }
        Ok(draws)
    }

    fn pass(&mut self, pieces: &[Piece]) -> Result<()> {
        let ahead = |(root, last_move): (f32, f32)| root + MOMENTUM * last_move;
        for (count, &root) in self.tally.counts.entries_mut().zip(&self.roots) {
            *count = ahead(root).powi(2);
        }
        self.em.climb(&mut self.tally, pieces, 1, PLAIN)?;
        let noise = ((1.0 - MOMENTUM) / 2.0).sqrt();
        for (count, root) in self.tally.counts.entries_mut().zip(&mut self.roots) {
            let from = ahead(*root);
            let pull = SPARSITY * from * from / (from * from + SOFTNESS);
            let kick = noise * self.random.sample::<f32, _>(StandardNormal);
            let to = (*count - pull).max(0.0).sqrt().copysign(from) + kick;
            *root = (to, to - root.0);
        }
        self.em.work += 15.0 * self.roots.len() as f64;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::corpus::Layout;
    use super::super::tally::Form;
    use super::*;
    use crate::data::{MISSING, Sequences, Shape};

    /// Nearly every toss of a coin is missing, so EM crawls, and the posterior is still Beta.
    #[test]
    fn draws_spread_as_the_posterior_does() {
        let mut data = Sequences::new(Shape { symbols: 2, actions: 1, ends: false });
        for (symbol, weight) in [(0, 60.0), (1, 140.0), (MISSING, 100_000.0)] {
            data.push([symbol], weight);
        }
        let (layout, quiet) = (Layout::of(&data), Progress::default());
        let (model, corpus) = (Tally::new(layout, Form::States), Corpus::new(layout, &data, 3));
        let allowance = Allowance { passes: 40_000.0, work: f64::INFINITY };
        let sampler =
            Sampler::new(&model, &corpus, 1, allowance, crate::random::stream(0, 0), &quiet);
        let draws = sampler.unwrap().unwrap().draw(&corpus, allowance, 10_000, &quiet).unwrap();
        let heads = draws.iter().map(|draw| f64::from(draw.probabilities(PLAIN).shows.row(0)[0]));
        let mean = heads.clone().sum::<f64>() / draws.len() as f64;
        let variance = heads.map(|p| (p - mean).powi(2)).sum::<f64>() / draws.len() as f64;
        assert!((mean - 0.3).abs() < 0.01, "{mean}");
        assert!((variance / (0.3 * 0.7 / 201.0) - 1.0).abs() < 0.2, "{variance}");
    }
}
