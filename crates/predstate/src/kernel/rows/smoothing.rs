//! The update of one column's matrices `M[v][j][i] = P(value v, state j | parent's state i)`.

use fearless_simd::prelude::*;

use crate::kernel::Aligned;
use crate::kernel::vectorized;

/// No entry of a matrix is less, so that no row is impossible and no product underflows.
pub(crate) const LEAST_PROBABILITY: f32 = 1e-9;

/// `counts ← keep·counts + add·matrices ⊙ gradient`: a step toward a batch's expected counts.
pub(crate) fn absorb(counts: &mut [f32], keep: f32, add: f32, matrices: &[f32], gradient: &[f32]) {
    vectorized!(_simd => {
        for ((count, entry), slope) in counts.iter_mut().zip(matrices).zip(gradient) {
            // The floor keeps a count that only ever decays from becoming subnormal.
            *count = (keep * *count + add * entry * slope).max(LEAST_PROBABILITY);
        }
    });
}

/// Turns expected counts into matrices, each estimate pulled toward a coarser one.
#[derive(Default)]
pub(crate) struct Smoother {
    /// The states of a parent.
    states: usize,
    /// The pseudo-count that pulls `P(j | i)` toward `P(j)`.
    moves: f32,
    /// The pseudo-count that pulls `P(v | i, j)` toward `P(v | j)`, and half of it that toward `P(v)`.
    values: f32,
    pairs: Aligned<f32>,
    reciprocals: Aligned<f32>,
    by_value: Vec<f32>,
    by_state: Vec<f32>,
}

impl Smoother {
    pub(crate) fn new(states: usize, moves: f32, values: f32) -> Self {
        Self { states, moves, values, ..Self::default() }
    }

    /// `M[v][j][i] = P(j | i)·P(v | i, j)`, given the column's `marginal` `P(v)`.
    pub(crate) fn estimate(&mut self, counts: &[f32], marginal: &[f32], matrices: &mut [f32]) {
        vectorized!(simd => self.estimate_with(simd, counts, marginal, matrices));
    }

    #[inline(always)]
    fn estimate_with<S: Simd>(
        &mut self,
        simd: S,
        counts: &[f32],
        marginal: &[f32],
        out: &mut [f32],
    ) {
        let (lanes, width) = (S::f32s::LEN, super::width(self.states));
        let (size, zero) = (counts.len() / marginal.len(), S::f32s::splat(simd, 0.0));
        let load = |from: &[f32]| S::f32s::from_slice(simd, from);
        let Self { moves, values, by_value, by_state, .. } = self;
        let (pairs, reciprocals) = (self.pairs.scratch(size), self.reciprocals.scratch(width));

        pairs.fill(0.0);
        by_value.resize(counts.len() / width, 0.0);
        by_state.clear();
        by_state.resize(size / width, 0.0);
        for (counts, by_value) in
            counts.chunks_exact(size).zip(by_value.chunks_exact_mut(size / width))
        {
            let rows = counts.chunks_exact(width).zip(pairs.chunks_exact_mut(width));
            for ((counts, pairs), by_value) in rows.zip(&mut *by_value) {
                let mut sum = zero;
                for (count, pair) in counts.chunks_exact(lanes).zip(pairs.chunks_exact_mut(lanes)) {
                    sum += load(count);
                    (load(pair) + load(count)).store_slice(pair);
                }
                *by_value = sum.reduce_sum();
            }
            by_state.iter_mut().zip(by_value).for_each(|(sum, count)| *sum += *count);
        }
        for (k, reciprocal) in reciprocals.chunks_exact_mut(lanes).enumerate() {
            let mut sum = zero + *moves;
            for pairs in pairs.chunks_exact(width) {
                sum += load(&pairs[k * lanes..][..lanes]);
            }
            sum.recip().store_slice(reciprocal);
        }
        reciprocals[self.states..].fill(0.0);

        // Each pair's count becomes P(j | i) / (count + pseudo-count).
        let spread = *moves / by_state.iter().sum::<f32>();
        for (pairs, by_state) in pairs.chunks_exact_mut(width).zip(&*by_state) {
            for (pair, reciprocal) in
                pairs.chunks_exact_mut(lanes).zip(reciprocals.chunks_exact(lanes))
            {
                let count = load(pair);
                ((count + spread * by_state) * load(reciprocal) / (count + *values))
                    .store_slice(pair);
            }
        }
        let matrices = counts.chunks_exact(size).zip(out.chunks_exact_mut(size));
        for ((counts, out), (by_value, marginal)) in
            matrices.zip(by_value.chunks_exact_mut(size / width).zip(marginal))
        {
            for (count, by_state) in by_value.iter_mut().zip(&*by_state) {
                *count = *values * (*count + 0.5 * *values * marginal) / (by_state + 0.5 * *values);
            }
            let rows = counts.chunks_exact(width).zip(pairs.chunks_exact(width));
            for (((counts, pairs), out), &pull) in
                rows.zip(out.chunks_exact_mut(width)).zip(&*by_value)
            {
                let registers = counts.chunks_exact(lanes).zip(pairs.chunks_exact(lanes));
                for ((count, pair), out) in registers.zip(out.chunks_exact_mut(lanes)) {
                    ((load(count) + pull) * load(pair)).max(LEAST_PROBABILITY).store_slice(out);
                }
            }
        }
    }
}
