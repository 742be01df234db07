//! The backward pass, scaled so that `α·β` is the sequence's weight at every step.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::aligned::Aligned;
use super::layout::with_width;
use super::pass::{Batch, CONFIRMED, Visit};
use super::semiring::Semiring;
use super::underflow::Suspects;
use super::{dot, vectorized};

/// β is unbounded in a state that α rules out. It is capped, so that `0·β` stays 0 and sums finite.
const LARGEST_BETA: f64 = 1e280;

#[derive(Default)]
pub(super) struct Backward {
    /// Each row's β so far; in the end, before its first step.
    pub betas: Vec<f64>,
    /// Each row's weight over `α·β` at its end, or 0 if its sequence is impossible.
    pub factors: Vec<f64>,
    slots: Aligned,
}

impl Backward {
    /// Takes a batch forward and back, and shows `visit` each block with its `β∘D`.
    pub fn run(
        &mut self,
        batch: &mut Batch,
        weight: impl Fn(usize) -> f64,
        suspects: &Suspects,
        visit: &mut dyn FnMut(&Visit, &[f64]),
    ) {
        batch.forward(&mut |_| {});
        let (layout, width) = (batch.layout, batch.layout.width);
        self.betas.resize(batch.pieces.len() * width, 0.0);
        self.factors.clear();
        for (row, (piece, beta)) in
            batch.pieces.iter().zip(self.betas.chunks_exact_mut(width)).enumerate()
        {
            let last = piece.after.map_or(&layout.normalizer, |cut| &cut.beta);
            let factor = weight(piece.sequence) / dot(batch.last_alpha(row), last);
            if factor.is_infinite() {
                suspects.mark(piece.sequence);
            }
            self.factors.push(if factor.is_finite() { factor } else { 0.0 });
            beta.iter_mut().zip(last).for_each(|(beta, last)| *beta = last * self.factors[row]);
        }
        batch.replay(&mut |at| {
            let betas = &mut self.betas[..at.block.rows * width];
            vectorized!(layout.chain.instructions, simd => {
                with_width!(layout, width => rescale(simd, betas, width, at.scales));
            });
            suspects.check_betas(at, betas);
            let slots = self.slots.scratch(at.alphas.len());
            at.block.backward(betas, slots, Some(at.alphas));
            betas.copy_from_slice(&slots[..betas.len()]);
            visit(at, slots);
        });
        for (piece, beta) in batch.pieces.iter().zip(self.betas.chunks_exact(width)) {
            if let Some(cut) = piece.before.filter(|_| weight(piece.sequence) != 0.0) {
                let matters = |i: usize| suspects.is_watching() || cut.alpha[i] != 0.0;
                cut.confirm(Semiring::Sum.agree(beta, &cut.beta, CONFIRMED, matters));
            }
        }
    }
}

/// Divides each row's β by what its α was divided by.
#[inline(always)]
fn rescale<S: Simd>(simd: S, betas: &mut [f64], width: usize, scales: &[f64]) {
    for (beta, &scale) in betas.chunks_exact_mut(width).zip(scales) {
        let factor = if scale > 0.0 { scale.recip() } else { 0.0 };
        for four in beta.as_chunks_mut::<4>().0 {
            *four = *(f64x4::from_slice(simd, four) * factor).min(LARGEST_BETA).max(-LARGEST_BETA);
        }
    }
}
