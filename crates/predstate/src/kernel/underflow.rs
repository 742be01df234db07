//! Finding the sequences in which scaled probabilities may have lost a state that matters.
//! Those are run again [on logarithms](super::log_passes).

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::chain::{Chain, ChainForm};
use super::logs::{LEAST_SUM, any_faint};
use super::pass::Visit;
use super::{Operator, vectorized};
use crate::Matrix;
use crate::data::Sequences;

/// If no transition is less likely, each step gives every state far more than underflow takes.
pub(super) const SAFE_TRANSITION: f64 = 1e-100;
/// Underflow takes under 10⁻³⁰⁷ from α, and so that times β from the sequence's probability.
const SAFE_BETA: f64 = 1e250;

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
                any_faint(at.alphas, bound) && any_starved(at)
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

/// Whether a state that could emit its step's symbol got so little that lost terms would show.
#[inline(always)]
fn any_starved(at: &Visit) -> bool {
    let (layout, mut any) = (at.block.layout, false);
    let slots = at.alphas.chunks_exact(layout.width).zip(at.block.diagonals);
    for (alpha, &code) in slots.skip(at.block.rows) {
        for (&p, &emits) in alpha.iter().zip(&layout.diagonals[code as usize * layout.width..]) {
            any |= (p < LEAST_SUM) & (emits > 0.0);
        }
    }
    any
}
