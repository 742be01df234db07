//! The symbols that are weighed one by one at a step, so that its cost is not the alphabet's size.

use super::CountTable;
use super::format::{LEAST_LOGIT, PSEUDO_COUNT, STANDING};
use crate::kernel::lanes::exp;
use crate::kernel::vectorized;

/// The rank of the last candidate, which stands for all the symbols that are not one.
pub(super) const REST: u32 = u32::MAX;

#[derive(Debug, Default)]
pub(crate) struct Candidates {
    pub(super) ranks: Vec<u32>,
    /// The back-off's probability of each, over the product of its escapes.
    pub(super) odds: Vec<f32>,
    /// Each rank's candidate, counted from 1; 0 if it is one of the rest.
    pub(super) places: Vec<u32>,
    /// The base counts of the rest, together.
    pub(super) rest: f64,
    /// 1 over the base counts of all symbols.
    base_scale: f32,
}

impl Candidates {
    /// Starts a step with the standing candidates, each at its base probability.
    pub(super) fn reset(&mut self, table: &CountTable) {
        let symbols = table.spreads.len();
        let standing = &table.spreads[..symbols.min(STANDING)];
        if self.places.len() != symbols {
            self.places = vec![0; symbols];
            self.ranks.clear();
            self.ranks.extend(0..standing.len() as u32);
            self.ranks.iter().for_each(|&rank| self.places[rank as usize] = rank + 1);
        }
        let named = self.ranks.drain(standing.len()..).filter(|&rank| rank != REST);
        named.for_each(|rank| self.places[rank as usize] = 0);
        let scale = (table.spread as f64 + PSEUDO_COUNT * symbols as f64).recip() as f32;
        self.odds.clear();
        self.odds.extend(standing.iter().map(|&n| (n as f32 + PSEUDO_COUNT as f32) * scale));
        let others = table.spread - standing.iter().map(|&n| u64::from(n)).sum::<u64>();
        self.rest = others as f64 + PSEUDO_COUNT * (symbols - standing.len()) as f64;
        self.base_scale = scale;
    }

    /// Makes sure that each of these is a candidate.
    #[inline]
    pub(super) fn name(&mut self, table: &CountTable, ranks: impl IntoIterator<Item = u32>) {
        if self.rest == 0.0 {
            return;
        }
        for rank in ranks {
            if self.places[rank as usize] == 0 {
                let count = base_count(table, rank);
                self.rest -= count;
                self.ranks.push(rank);
                self.odds.push(count as f32 * self.base_scale);
                self.places[rank as usize] = self.ranks.len() as u32;
            }
        }
    }

    /// Adds the rest as a last candidate, if any symbol is left.
    pub(super) fn close(&mut self) {
        if self.rest > 0.0 {
            self.ranks.push(REST);
            self.odds.push(self.rest as f32 * self.base_scale);
        }
    }

    /// The candidate that covers a rank, and the rank's share of it.
    pub fn locate(&self, table: &CountTable, rank: u32) -> (usize, f64) {
        match self.places[rank as usize] {
            0 => (self.ranks.len() - 1, base_count(table, rank) / self.rest),
            place => (place as usize - 1, 1.0),
        }
    }
}

/// Writes each `exp(logit)`, up to a factor, and returns 1 over their sum.
pub(super) fn softmax(logits: &[f32], odds: &mut Vec<f32>) -> f64 {
    odds.resize(logits.len(), 0.0);
    vectorized!(_simd => {
        let top = logits.iter().fold(f32::MIN, |top, &z| top.max(z));
        odds.iter_mut().zip(logits).for_each(|(p, z)| *p = exp((z - top).max(LEAST_LOGIT)));
    });
    1.0 / odds.iter().map(|&odds| f64::from(odds)).sum::<f64>()
}

pub(super) fn base_count(table: &CountTable, rank: u32) -> f64 {
    f64::from(table.spreads[rank as usize]) + PSEUDO_COUNT
}
