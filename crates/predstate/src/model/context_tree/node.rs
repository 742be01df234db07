//! One context: its counts, its children, and the odds that the tree is pruned at it.

use libm::lgamma;

use super::{LEAST_PROBABILITY, START, SUREST_LOG_ODDS};
use crate::data::Shape;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Node {
    /// The node of each label that came before this context, by label.
    pub children: Vec<(u64, u32)>,
    /// How often each symbol followed, by symbol.
    pub counts: Vec<(u32, f64)>,
    /// The sum of the counts.
    pub total: f64,
    /// `ln L(leaf) − Σ ln L(child)`.
    pub log_odds: f64,
    /// The probability that the tree is pruned here, if it is not above.
    pub stop: f64,
}

impl Node {
    pub fn new(children: Vec<(u64, u32)>, counts: Vec<(u32, f64)>, log_odds: f64) -> Self {
        let total = counts.iter().fold(0.0, |total, &(_, count)| total + count);
        let mut node = Self { children, counts, total, log_odds, stop: 0.0 };
        node.set_log_odds(log_odds);
        node
    }

    pub fn child(&self, label: u64) -> Option<usize> {
        let place = self.children.binary_search_by_key(&label, |&(label, _)| label).ok()?;
        Some(self.children[place].1 as usize)
    }

    pub fn adopt(&mut self, label: u64, child: usize) {
        let place = self.children.partition_point(|&(other, _)| other < label);
        self.children.insert(place, (label, child as u32));
    }

    /// Where a symbol is in `counts`.
    pub fn place(&self, symbol: u32) -> Option<usize> {
        self.counts.binary_search_by_key(&symbol, |&(symbol, _)| symbol).ok()
    }

    pub fn count(&self, symbol: u32) -> f64 {
        self.place(symbol).map_or(0.0, |place| self.counts[place].1)
    }

    pub fn add(&mut self, symbol: u32, count: f64) {
        match self.counts.binary_search_by_key(&symbol, |&(symbol, _)| symbol) {
            Ok(place) => self.counts[place].1 += count,
            Err(place) => self.counts.insert(place, (symbol, count)),
        }
        self.total += count;
    }

    pub fn set_log_odds(&mut self, log_odds: f64) {
        self.log_odds = log_odds.clamp(-SUREST_LOG_ODDS, SUREST_LOG_ODDS);
        self.stop = 1.0 / (1.0 + (-self.log_odds).exp());
    }

    /// The weight `α` of the parent's estimate.
    pub fn pseudo_count(&self, strength: f64) -> f64 {
        strength * self.counts.len().max(1) as f64
    }

    /// `(n(symbol) + α·from_parent) / (n + α)`.
    pub fn estimate(&self, strength: f64, symbol: u32, from_parent: f64) -> f64 {
        let alpha = self.pseudo_count(strength);
        ((self.count(symbol) + alpha * from_parent) / (self.total + alpha)).max(LEAST_PROBABILITY)
    }

    /// The estimate of each symbol in `counts`, had it occurred once less.
    pub fn estimates_leaving_one_out(&self, strength: f64, prior: &[f64]) -> Vec<f64> {
        let alpha = self.pseudo_count(strength);
        let estimate = |(&(_, count), prior): (&(u32, f64), &f64)| {
            let one = count.min(1.0);
            ((count - one + alpha * prior) / (self.total - one + alpha)).max(LEAST_PROBABILITY)
        };
        self.counts.iter().zip(prior).map(estimate).collect()
    }

    /// `ln L(leaf)`: the likelihood of the counts under a Dirichlet of weight `α` around `prior`.
    pub fn log_likelihood(&self, strength: f64, prior: &[f64]) -> f64 {
        let alpha = self.pseudo_count(strength);
        let rising = |from: f64, steps: f64| match steps {
            1.0 => from.ln(),
            _ => lgamma(from + steps) - lgamma(from),
        };
        let terms = self.counts.iter().zip(prior).map(|(&(_, count), p)| rising(alpha * p, count));
        terms.sum::<f64>() - rising(alpha, self.total)
    }

    pub fn is_valid(&self, shape: Shape) -> bool {
        let labels = (shape.actions as u64).saturating_mul(shape.symbols as u64);
        self.children.is_sorted_by(|a, b| a.0 < b.0)
            && self.children.iter().all(|&(label, _)| label < labels || label == START)
            && self.counts.is_sorted_by(|a, b| a.0 < b.0)
            && self.counts.iter().all(|&(symbol, count)| !shape.is_missing(symbol) && count > 0.0)
            && self.total.is_finite()
            && self.log_odds.is_finite()
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::new(Vec::new(), Vec::new(), 0.0)
    }
}
