//! Sparse beliefs, and the beliefs that can follow one.

use std::hash::{BuildHasher, Hasher};

use crate::kernel::{dot, likeliest, normalize};

/// Weights on some states of one block.
#[derive(Clone, Debug)]
pub(super) struct Belief {
    pub block: usize,
    /// Places within the block, in order.
    pub states: Vec<u32>,
    pub weights: Vec<f64>,
}

/// `Σ weights[k]·values[states[k]]`.
#[inline]
pub(super) fn expectation(states: &[u32], weights: &[f64], values: &[f64]) -> f64 {
    if states.len() == values.len() {
        return dot(weights, values);
    }
    states.iter().zip(weights).map(|(&state, weight)| weight * values[state as usize]).sum()
}

impl Belief {
    /// All the weight on one state.
    pub fn corner(block: usize, state: usize) -> Self {
        Self { block, states: vec![state as u32], weights: vec![1.0] }
    }

    /// The nonzero entries of a weight for each state of a block.
    pub fn of_dense(block: usize, weights: &[f64]) -> Self {
        Self::of_entries(block, (0..weights.len() as u32).zip(weights), 0.0)
    }

    /// The entries that are larger than `negligible`.
    fn of_entries<'a>(
        block: usize,
        entries: impl Iterator<Item = (u32, &'a f64)> + Clone,
        negligible: f64,
    ) -> Self {
        let entries = entries.filter(|(_, weight)| weight.abs() > negligible);
        let count = entries.clone().count();
        let (mut states, mut weights) = (Vec::with_capacity(count), Vec::with_capacity(count));
        for (state, &weight) in entries {
            states.push(state);
            weights.push(weight);
        }
        Self { block, states, weights }
    }

    /// The entries that are larger than a share of the largest.
    pub fn without(&self, share: f64) -> Self {
        let entries = self.states.iter().copied().zip(&self.weights);
        Self::of_entries(self.block, entries, share * self.weights[likeliest(&self.weights)])
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, f64)> + '_ {
        self.states.iter().map(|&state| state as usize).zip(self.weights.iter().copied())
    }

    /// `b·values`, given a value for each state of the block.
    #[inline]
    pub fn dot(&self, values: &[f64]) -> f64 {
        expectation(&self.states, &self.weights, values)
    }

    pub fn view(&self) -> BeliefRows<'_> {
        BeliefRows { block: self.block, states: &self.states, weights: &self.weights }
    }

    /// The same for beliefs that differ by rounding alone, nearly always.
    pub fn key(&self) -> u64 {
        const ROUNDED_BITS: u32 = 16;
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        hasher.write_usize(self.block);
        for (state, weight) in self.entries() {
            let rounded = weight.to_bits().wrapping_add(1 << (ROUNDED_BITS - 1)) >> ROUNDED_BITS;
            hasher.write_usize(state);
            hasher.write_u64(rounded);
        }
        hasher.finish()
    }
}

/// Beliefs over the same states, one after another.
#[derive(Clone, Copy)]
pub(super) struct BeliefRows<'a> {
    pub block: usize,
    pub states: &'a [u32],
    pub weights: &'a [f64],
}

impl<'a> BeliefRows<'a> {
    pub fn len(self) -> usize {
        self.weights.len() / self.states.len()
    }

    pub fn row(self, k: usize) -> &'a [f64] {
        &self.weights[k * self.states.len()..][..self.states.len()]
    }

    #[inline]
    pub fn dot(self, k: usize, values: &[f64]) -> f64 {
        expectation(self.states, self.row(k), values)
    }
}

/// An observation that can follow a belief and an action.
#[derive(Clone, Copy, Debug)]
pub(super) struct Observed {
    pub observation: u32,
    /// Its place among the links of a node.
    pub link: usize,
    pub probability: f64,
}

/// The beliefs in one block that can follow a belief and an action.
pub(super) struct Successors {
    pub block: usize,
    pub states: Vec<u32>,
    pub observed: Vec<Observed>,
    /// A belief for each observation.
    pub weights: Vec<f64>,
}

impl Successors {
    pub fn view(&self) -> BeliefRows<'_> {
        BeliefRows { block: self.block, states: &self.states, weights: &self.weights }
    }

    /// The belief after the `k`th observation, less its entries of at most `negligible` times
    /// the largest.
    pub fn belief(&self, k: usize, negligible: f64) -> Belief {
        let row = self.view().row(k);
        let entries = self.states.iter().copied().zip(row);
        let mut belief = Belief::of_entries(self.block, entries, negligible * row[likeliest(row)]);
        if negligible > 0.0 {
            normalize(&mut belief.weights);
        }
        belief
    }
}
