//! What the forward pass leaves at each time of a sequence.

use std::cell::Cell;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::{MOST_STATES, sum};
use crate::kernel::lanes::{LANES, Lanes};

const WORD: usize = u64::BITS as usize;

/// A bit for each state.
#[derive(Clone, Copy, Default)]
pub(super) struct StateSet([u64; MOST_STATES / WORD]);

#[derive(Clone, Copy)]
pub(super) struct TrellisNode {
    pub kept: StateSet,
    /// One over the sum of the belief, which is `P(the step that led here)`.
    pub scale: f32,
    /// The weight of the earlier sequences whose β waits here.
    pub waiting: f32,
    /// The prefix's probability is `product·exp(log)`, which spares a logarithm at each step.
    product: f64,
    log: f64,
}

#[derive(Default)]
pub(super) struct Trellis {
    nodes: Vec<TrellisNode>,
    beliefs: Vec<Lanes>,
    futures: Vec<Lanes>,
}

impl StateSet {
    /// The words that this many blocks of states take.
    pub const fn words(blocks: usize) -> usize {
        (blocks * LANES).div_ceil(WORD)
    }

    /// The states whose value is above `least`.
    #[inline(always)]
    pub fn above<S: Simd, const V: usize>(values: [f32x16<S>; V], least: f32) -> Self {
        let mut set = Self::default();
        for (block, values) in values.iter().enumerate() {
            let bits = values.simd_gt(least).to_bitmask();
            set.0[block * LANES / WORD] |= bits << (block * LANES % WORD);
        }
        set
    }

    #[inline(always)]
    pub fn union(mut self, other: Self) -> Self {
        for word in 0..self.0.len() {
            self.0[word] |= other.0[word];
        }
        self
    }

    #[inline(always)]
    pub fn in_word(self, word: usize) -> Members {
        Members { first: word * WORD, bits: self.0[word] }
    }
}

/// The states in one word of a set.
pub(super) struct Members {
    first: usize,
    bits: u64,
}

impl Iterator for Members {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let bits = self.bits;
        self.bits &= bits.wrapping_sub(1);
        if bits == 0 { None } else { Some(self.first + bits.trailing_zeros() as usize) }
    }
}

impl TrellisNode {
    /// What comes before the start.
    pub const ROOT: Self = Self {
        kept: StateSet([0; MOST_STATES / WORD]),
        scale: 1.0,
        waiting: 0.0,
        product: 1.0,
        log: 0.0,
    };

    /// The next node, given its belief before scaling.
    #[inline(always)]
    pub fn child<S: Simd, const V: usize>(self, belief: [f32x16<S>; V], threshold: f32) -> Self {
        let total = sum(belief);
        let (mut product, mut log) = (self.product * f64::from(total), self.log);
        if product < 1e-200 {
            (product, log) = (1.0, log + product.ln());
        }
        let kept = StateSet::above(belief, total * threshold);
        Self { kept, scale: 1.0 / total, waiting: 0.0, product, log }
    }

    #[inline(always)]
    pub fn log_likelihood(self) -> f64 {
        self.log + self.product.ln()
    }
}

impl Trellis {
    /// Lends the thread's trellis, since fresh pages would cost a short pass a third of its time.
    pub fn with(pass: impl FnOnce(&mut Self)) {
        thread_local!(static KEPT: Cell<Trellis> = Cell::default());
        let mut trellis = KEPT.take();
        pass(&mut trellis);
        KEPT.set(trellis);
    }

    /// The nodes, the beliefs and the waiting β of the times from 0 to `steps`.
    #[inline(always)]
    pub fn up_to<const V: usize>(
        &mut self,
        steps: usize,
    ) -> (&mut [TrellisNode], &mut [[Lanes; V]], &mut [[Lanes; V]]) {
        if self.nodes.len() <= steps {
            self.nodes.resize(steps + 1, TrellisNode::ROOT);
        }
        if self.beliefs.len() < (steps + 1) * V {
            self.beliefs.resize((steps + 1) * V, Lanes::default());
            self.futures.resize((steps + 1) * V, Lanes::default());
        }
        let (beliefs, futures) = (self.beliefs.as_chunks_mut().0, self.futures.as_chunks_mut().0);
        (&mut self.nodes[..=steps], &mut beliefs[..=steps], &mut futures[..=steps])
    }
}
