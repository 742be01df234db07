//! Finding the sequences in which scaled probabilities may have lost a state that matters.
//! Those are run again [on logarithms](super::log_passes).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::chain::{Chain, ChainForm};
use super::logs::{LEAST_SUM, any_faint};
use super::pass::{SAFE_SCALE, Visit};
use super::{Operator, vectorized};
use crate::Matrix;
use crate::data::Sequences;

/// If no transition is less likely, each step gives every state far more than underflow takes.
pub(super) const SAFE_TRANSITION: f64 = 1e-100;
/// Underflow takes under 10⁻³⁰⁷ from α, and so that times β from the sequence's probability.
const SAFE_BETA: f64 = 1e250;
/// What a first step lost is under 10⁻¹⁸⁷ once it is divided by a safe scale, and so nothing beside this.
const LEAST_AFTER_OPENING: f64 = 1e-150;

/// A mark for each sequence; none at all if the model cannot lose a state.
#[derive(Default)]
pub(super) struct Suspects {
    marks: Vec<AtomicBool>,
    faint_bound: f64,
}

impl Suspects {
    pub fn new(chain: &Chain, data: &Sequences) -> Self {
        let least = |least: f64, values: &[f64]| values.iter().copied().fold(least, f64::min);
        let least = match chain.form {
            ChainForm::Factored { transitions, .. } => {
                transitions.iter().map(Matrix::values).fold(1.0, least)
            }
            ChainForm::Operators { operators, normalizer } => {
                let is_dense = operators.iter().all(|operator| operator.as_dense().is_some());
                let is_signed = chain.start.iter().chain(normalizer).any(|&value| value < 0.0);
                let first = if is_signed { -1.0 } else { f64::from(is_dense) };
                operators.iter().map(Operator::values).fold(first, least)
            }
        };
        if !(0.0..SAFE_TRANSITION).contains(&least) {
            return Self::default();
        }
        Self {
            marks: (0..data.len()).map(|_| false.into()).collect(),
            faint_bound: chain.faint_bound(),
        }
    }

    #[inline]
    pub fn is_watching(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn mark(&self, sequence: usize) {
        self.marks.get(sequence).into_iter().for_each(|mark| mark.store(true, Relaxed));
    }

    /// Marks the rows in which a state came near underflow, and another was then left with too
    /// little to trust. Going forward, that is all one knows.
    pub fn check_alphas(&self, at: &Visit) {
        let (layout, bound) = (at.block.layout, self.faint_bound);
        if self.is_watching()
            && vectorized!(layout.chain.instructions, _simd => {
                let mut slots = at.block.rows..at.block.diagonals.len();
                any_faint(at.alphas, bound) && slots.any(#[inline(always)] |slot| is_starved(at, slot, LEAST_SUM))
            })
        {
            for (row, piece) in at.pieces[..at.block.rows].iter().enumerate() {
                let mut alphas = at.alphas.chunks(layout.width).skip(row).step_by(at.block.rows);
                if !self.marks[piece.sequence].load(Relaxed)
                    && alphas.any(|alpha| any_faint(alpha, bound))
                {
                    self.mark(piece.sequence);
                }
            }
        }
    }

    /// The same where only the likelihood is wanted. Within a block no step of a factored model adds
    /// to what was lost, so only the last is looked at. A first step alone is judged with the next block.
    pub fn check_last_alphas(&self, at: &Visit) {
        let (layout, rows, bound) = (at.block.layout, at.block.rows, self.faint_bound);
        if !(self.is_watching() && matches!(layout.chain.form, ChainForm::Factored { .. })) {
            return self.check_alphas(at);
        }
        for (row, piece) in at.pieces[..rows].iter().enumerate() {
            let opens = layout.first_matrix().is_some() && piece.before.is_none();
            if opens && at.time == 0 && at.scales[row] * SAFE_SCALE >= 1.0 {
                continue;
            }
            let (slot, may_have_lost) =
                (at.block.moves() + row, opens && at.time == 1 && any_faint(&layout.start, bound));
            let least = if may_have_lost { LEAST_AFTER_OPENING } else { LEAST_SUM };
            let mut alphas = at.alphas.chunks(layout.width).skip(row).step_by(rows);
            if !self.marks[piece.sequence].load(Relaxed)
                && is_starved(at, slot, least)
                && (may_have_lost || alphas.any(|alpha| any_faint(alpha, bound)))
            {
                self.mark(piece.sequence);
            }
        }
    }

    /// Marks the rows in which what α lost would matter, given β at a block's end, where it is largest.
    pub fn check_betas(&self, at: &Visit, betas: &[f64]) {
        if self.is_watching() {
            for (piece, beta) in at.pieces.iter().zip(betas.chunks(at.block.layout.width)) {
                if beta.iter().fold(false, |any, &beta| any | (beta > SAFE_BETA)) {
                    self.mark(piece.sequence);
                }
            }
        }
    }

    /// The sequences that are marked.
    pub fn found(&self) -> Vec<usize> {
        (0..self.marks.len()).filter(|&sequence| self.marks[sequence].load(Relaxed)).collect()
    }
}

/// Whether a state that could emit its step's symbol got less than `least` in a slot.
#[inline(always)]
fn is_starved(at: &Visit, slot: usize, least: f64) -> bool {
    let (layout, width, mut any) = (at.block.layout, at.block.layout.width, false);
    let emissions = &layout.diagonals[at.block.diagonals[slot] as usize * width..][..width];
    for (&p, &emits) in at.alphas[slot * width..].iter().zip(emissions) {
        any |= (p < least) & (emits > 0.0);
    }
    any
}
