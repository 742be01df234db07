//! Permutation tests on blocks of cases.
//!
//! A block is summed up by its standardized residuals: for each transition, how much more often it
//! was made than its source's pooled shares expect, and how much longer its waits were by rank.
//! Blocks that changed together have residuals with a positive inner product. Whole blocks are
//! permuted, so the test holds however a case's steps depend on each other, and a busy day does
//! not pass for a change.

use std::ops::Range;

use rand::seq::SliceRandom;

use crate::insight::transitions::{Passage, Transitions};
use crate::random::Random;

/// The least p-value is one in this many, plus one.
const PERMUTATIONS: usize = 9_999;
/// A lower rate, once it is shared among several tests, is beyond the permutations.
pub const LEAST_RATE: f64 = 0.002;
/// Only so many of the commonest transitions are compared. The rest would add only noise.
const MOST_TRANSITIONS: usize = 500;
/// Added to each transition's count, so that a few rare passages cannot outweigh the rest.
const DAMPING: f64 = 20.0;
/// The fewest blocks inside or outside a stretch. Two alike are too often neighbours by chance.
pub const LEAST_BLOCKS: usize = 3;
/// A stretch with two free ends has more chances to look cohesive than one that touches an edge.
/// This is about the ratio of their 1% thresholds.
const INNER_DISCOUNT: f64 = 0.75;

/// The inner products of blocks' residuals. The diagonal is 0, and so is each row's sum.
pub struct Similarity {
    rows: Vec<Vec<f64>>,
}

impl Similarity {
    /// Shares and waits count alike, however many and however noisy each are.
    pub fn of(all: &Transitions, blocks: &[&[Passage]]) -> Self {
        let passages = || blocks.iter().copied().flatten();
        let (totals, waits) = (all.count(passages()), all.waits(passages()));
        let mut compared: Vec<_> = (0..all.kinds.len()).filter(|&t| totals.made[t] > 0.0).collect();
        compared.sort_by(|&a, &b| totals.made[b].total_cmp(&totals.made[a]));
        compared.truncate(MOST_TRANSITIONS);

        let of_shares = |block: &&[Passage]| {
            let own = all.count(*block);
            let residual = |&t: &usize| {
                let source = all.kinds[t].source;
                let expected = totals.made[t] * (own.left[source] / totals.left[source]);
                let is_only = totals.made[t] == totals.left[source];
                if is_only {
                    0.0
                } else {
                    (own.made[t] - expected) / (totals.made[t] + DAMPING).sqrt()
                }
            };
            compared.iter().map(residual).collect()
        };
        let of_waits = |block: &&[Passage]| {
            let mut sums = vec![0.0; all.kinds.len()];
            for passage in block.iter().filter(|passage| !passage.wait.is_nan()) {
                let rank = waits[passage.transition].rank(passage.wait);
                sums[passage.transition] += passage.weight * (rank - 0.5);
            }
            compared.iter().map(|&t| sums[t] / (waits[t].weight() + DAMPING).sqrt()).collect()
        };
        let mut rows = centred_products(&blocks.iter().map(of_shares).collect::<Vec<_>>());
        let more = centred_products(&blocks.iter().map(of_waits).collect::<Vec<_>>());
        rows.iter_mut().flatten().zip(more.iter().flatten()).for_each(|(own, more)| *own += more);
        Self { rows }
    }

    /// How alike the given blocks are, on one scale for any number of them.
    pub fn cohesion(&self, blocks: &[usize]) -> f64 {
        let of_block = |(place, &block): (usize, &usize)| -> f64 {
            blocks[..place].iter().map(|&other| self.rows[block][other]).sum()
        };
        blocks.iter().enumerate().map(of_block).sum::<f64>() * self.scale(blocks.len())
    }

    /// The stretch of an order of the blocks that has the greatest cohesion, and that cohesion.
    pub fn best_stretch(&self, order: &[usize]) -> (Range<usize>, f64) {
        let scales: Vec<_> = (0..=order.len()).map(|count| self.scale(count)).collect();
        let (mut sums, mut best) = (vec![0.0; order.len()], (0..0, 0.0));
        for (last, &block) in order.iter().enumerate() {
            let (row, mut with_last) = (&self.rows[block], 0.0);
            for first in (0..last).rev() {
                with_last += row[order[first]];
                sums[first] += with_last;
                let is_inner = first > 0 && last + 1 < order.len();
                let discount = if is_inner { INNER_DISCOUNT } else { 1.0 };
                let cohesion = sums[first] * scales[last + 1 - first] * discount;
                if cohesion > best.1 {
                    best = (first..last + 1, cohesion);
                }
            }
        }
        best
    }

    /// The share of the blocks' orders in which a statistic is as large as in the given one, times
    /// the number of `tests` (Bonferroni), if that is at most `level`.
    pub fn p_value(
        &self,
        statistic: impl Fn(&[usize]) -> f64,
        tests: usize,
        level: f64,
        random: &mut Random,
    ) -> Option<f64> {
        /// Equal sums differ by rounding when they are added up in another order.
        const ROUNDING: f64 = 1e-12;
        let mut order: Vec<_> = (0..self.rows.len()).collect();
        let (observed, mut as_large) = (statistic(&order), 1);
        let share = |count: usize| (count * tests) as f64 / (PERMUTATIONS + 1) as f64;
        for _ in 0..PERMUTATIONS {
            order.shuffle(random);
            as_large += usize::from(statistic(&order) >= observed - ROUNDING);
            if share(as_large) > level {
                return None;
            }
        }
        Some(share(as_large))
    }

    /// Under permutation, the sum over `m` of `n` blocks has variance ∝ `m(m−1)(n−m)(n−m−1)`.
    /// Short stretches are many, and their sums have long tails, so they are further scaled by
    /// `(m(n−m))^¼`. Otherwise they would set the threshold for all.
    fn scale(&self, inside: usize) -> f64 {
        let outside = self.rows.len() - inside;
        match inside.min(outside) >= LEAST_BLOCKS {
            true => {
                let (pairs, others) =
                    ((inside * outside) as f64, ((inside - 1) * (outside - 1)) as f64);
                pairs.sqrt().sqrt() / (pairs * others).sqrt()
            }
            false => 0.0,
        }
    }
}

/// The inner products of different vectors, U-centred (Székely and Rizzo) and scaled to norm 1.
fn centred_products(vectors: &[Vec<f64>]) -> Vec<Vec<f64>> {
    /// Products with a smaller norm are all rounding.
    const LEAST_NORM: f64 = 1e-12;
    let count = vectors.len();
    let product = |i: usize, j: usize| match i == j {
        true => 0.0,
        false => vectors[i].iter().zip(&vectors[j]).map(|(a, b)| a * b).sum(),
    };
    let mut rows: Vec<Vec<f64>> =
        (0..count).map(|i| (0..count).map(|j| product(i, j)).collect()).collect();
    let means: Vec<_> =
        rows.iter().map(|row| row.iter().sum::<f64>() / (count - 2) as f64).collect();
    let mean = means.iter().sum::<f64>() / (count - 1) as f64;
    for (i, row) in rows.iter_mut().enumerate() {
        (0..count).filter(|&j| j != i).for_each(|j| row[j] += mean - means[i] - means[j]);
    }
    let norm = rows.iter().flatten().map(|own| own * own).sum::<f64>().sqrt();
    let scale = if norm > LEAST_NORM { norm.recip() } else { 0.0 };
    rows.iter_mut().flatten().for_each(|own| *own *= scale);
    rows
}
