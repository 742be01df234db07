//! A cheap test of what a context adds, with no network: predict a sample while counting it.

use std::collections::HashMap;

use foldhash::fast::FixedState;
use rayon::prelude::*;

use super::chunks::{Chunk, walk};
use crate::kernel::lanes::ln;
use crate::model::mixer::ContextSet;

/// The pseudo-counts tried, for each distinct follower of a key.
const STRENGTHS: [f32; 3] = [2.0, 8.0, 32.0];
/// Keeps a prediction that many contexts were sure against within an `f32`.
const LEAST_PROBABILITY: f32 = 1e-20;

/// What had followed a step's key before that step.
#[derive(Clone, Copy)]
struct Precedents {
    /// How often the symbol that came had.
    hits: f32,
    total: f32,
    kinds: f32,
}

impl Precedents {
    /// `(hits + α·prior) / (total + α)`.
    fn smooth(self, strength: f32, prior: f32) -> f32 {
        let alpha = strength * self.kinds;
        ((self.hits + alpha * prior) / (self.total + alpha)).max(LEAST_PROBABILITY)
    }
}

/// A prediction of each step of a sample, which contexts can refine one on top of another.
pub(super) struct Screen {
    /// For each context, the precedents of each step.
    precedents: Vec<Vec<Precedents>>,
    probabilities: Vec<f32>,
}

impl Screen {
    /// Starts from the uniform prediction.
    pub fn new(contexts: &ContextSet, sample: &[Chunk]) -> Self {
        let (mut keys, mut ranks) = (vec![Vec::new(); contexts.contexts.len()], Vec::new());
        for &chunk in sample {
            walk(contexts, chunk, |_, _, found, rank| {
                keys.iter_mut().zip(found).for_each(|(keys, &key)| keys.push(key));
                ranks.push(rank);
            });
        }
        Self {
            precedents: keys.into_par_iter().map(|keys| count_precedents(&keys, &ranks)).collect(),
            probabilities: vec![1.0 / contexts.shape.symbols as f32; ranks.len()],
        }
    }

    /// The total log loss of the prediction so far.
    pub fn loss(&self) -> f32 {
        -self.probabilities.iter().map(|&p| f64::from(ln(p))).sum::<f64>() as f32
    }

    /// The least loss with a context on top, and the strength that gives it.
    pub fn try_context(&self, context: usize) -> (f32, f32) {
        let losses = STRENGTHS.map(|strength| (self.loss_with(context, strength), strength));
        losses.into_iter().fold(losses[0], |best, next| if next.0 < best.0 { next } else { best })
    }

    pub fn adopt(&mut self, context: usize) {
        let (_, strength) = self.try_context(context);
        for (probability, own) in self.probabilities.iter_mut().zip(&self.precedents[context]) {
            *probability = own.smooth(strength, *probability);
        }
    }

    fn loss_with(&self, context: usize, strength: f32) -> f32 {
        // A sum for each lane lets the loop vectorize.
        let mut sums = [0.0; 16];
        for (precedents, priors) in
            self.precedents[context].chunks(16).zip(self.probabilities.chunks(16))
        {
            for ((sum, own), &prior) in sums.iter_mut().zip(precedents).zip(priors) {
                *sum -= ln(own.smooth(strength, prior));
            }
        }
        sums.iter().sum()
    }
}

fn count_precedents(keys: &[u32], ranks: &[u32]) -> Vec<Precedents> {
    let mut totals: HashMap<u32, (f32, f32), FixedState> = HashMap::default();
    let mut counts: HashMap<(u32, u32), f32, FixedState> = HashMap::default();
    let count = |(&key, &rank)| {
        let ((total, kinds), hits) =
            (totals.entry(key).or_default(), counts.entry((key, rank)).or_default());
        let before = Precedents { hits: *hits, total: *total, kinds: kinds.max(1.0) };
        *kinds += f32::from(*hits == 0.0);
        *total += 1.0;
        *hits += 1.0;
        before
    };
    keys.iter().zip(ranks).map(count).collect()
}
