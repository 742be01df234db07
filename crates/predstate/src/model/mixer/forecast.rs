//! A mixer's prediction of one step, which a state keeps until it takes that step.

use super::candidates::{Candidates, REST, base_count, softmax};
use super::format::STANDING;
use super::{ContextSet, CountTable};
use crate::model::scratch::heap_bytes;

#[derive(Clone, Debug, Default)]
pub(super) struct Forecast {
    /// The action, and the model's `learned`, that it is for; nothing once the step is taken.
    pub made_for: Option<(u32, u64)>,
    /// Tells whether a thread's votes and activations are still those behind it.
    pub stamp: u64,
    /// The key of each context.
    pub keys: Vec<u32>,
    /// The ranks of the candidates after the standing ones.
    named: Vec<u32>,
    /// The probability of each candidate is `scale·odds`.
    odds: Vec<f32>,
    scale: f64,
    /// The base counts of the symbols that share the last candidate.
    rest: f64,
}

impl Forecast {
    pub fn set(&mut self, candidates: &Candidates, logits: &[f32]) {
        self.named.clear();
        self.named.extend_from_slice(candidates.ranks.get(STANDING..).unwrap_or_default());
        (self.scale, self.rest) = (softmax(logits, &mut self.odds), candidates.rest);
    }

    /// The probability of the symbol with this rank.
    pub fn probability(&self, table: &CountTable, rank: u32) -> f64 {
        if (rank as usize) < STANDING {
            return self.of_candidate(rank as usize);
        }
        match self.named.iter().position(|&named| named == rank) {
            Some(place) => self.of_candidate(STANDING + place),
            None => self.of_rest() * base_count(table, rank),
        }
    }

    /// Writes the probability of each symbol.
    pub fn spread(&self, set: &ContextSet, table: &CountTable, out: &mut [f64]) {
        if self.rest > 0.0 {
            let (factor, shares) = (self.of_rest(), out.iter_mut().zip(&set.ranks));
            shares.for_each(|(out, &rank)| *out = factor * base_count(table, rank));
        }
        let named = self.named.iter().filter(|&&rank| rank != REST);
        let named = named.map(|&rank| &set.symbols[rank as usize]);
        for (candidate, &symbol) in set.symbols.iter().take(STANDING).chain(named).enumerate() {
            out[symbol as usize] = self.of_candidate(candidate);
        }
    }

    pub fn bytes(&self) -> usize {
        heap_bytes(&self.keys) + heap_bytes(&self.named) + heap_bytes(&self.odds)
    }

    fn of_candidate(&self, candidate: usize) -> f64 {
        self.scale * f64::from(self.odds[candidate])
    }

    /// For each base count among the rest.
    fn of_rest(&self) -> f64 {
        self.of_candidate(self.odds.len() - 1) / self.rest
    }
}
