//! A few steps of a few sequences at once: the unit that the vector code works on.
//!
//! A block of `steps × rows` has `(steps + 1) × rows` slots, a state in each, time running down.
//! Step `s` leads from slot `s` to slot `s + rows`. Rows do not wait on each other, so their
//! arithmetic overlaps.

mod forecast;
mod narrow;
mod read;
mod small;
mod stored;
mod tile;
mod trace;
mod wide;

use super::layout::{Layout, Matrices, NARROW, SMALL, with_width};
use super::semiring::Semiring;

pub(super) use forecast::{Predictors, Verdict};
pub(super) use wide::Buckets;

pub(super) const MOST_ROWS: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub layout: &'a Layout<'a>,
    pub rows: usize,
    /// The matrix of every step, if they all have the same.
    pub shared: Option<u32>,
    /// Otherwise, the matrix of each step.
    pub matrices: &'a [u32],
    /// For each slot, the diagonal of the step that leads to it.
    pub diagonals: &'a [u32],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

impl Block<'_> {
    /// The number of steps in all rows together.
    #[inline]
    pub fn moves(&self) -> usize {
        self.diagonals.len() - self.rows
    }

    #[inline]
    pub fn matrix(&self, step: usize) -> usize {
        self.shared.unwrap_or_else(|| self.matrices[step]) as usize
    }

    /// Fills the slots from the first row: `α[t+1] = (α[t]ᵀ·M[t])∘D[t+1]`.
    pub fn forward(&self, alphas: &mut [f64]) {
        self.sweep(Direction::Forward, alphas, None);
    }

    /// Fills the slots with `b[t] = β[t]∘D[t]`, from the last row's β: `b[t] = (M[t]·b[t+1])∘D[t]`.
    /// Given α, entries where that is zero may be left zero.
    pub fn backward(&self, last: &[f64], slots: &mut [f64], alphas: Option<&[f64]>) {
        let (layout, moves) = (self.layout, self.moves());
        with_width!(layout, width => {
            let rows = last.chunks_exact(width).zip(slots[moves * width..].chunks_exact_mut(width));
            for ((beta, out), &code) in rows.zip(&self.diagonals[moves..]) {
                layout.semiring.times(beta, &layout.diagonals[code as usize * width..], out);
            }
        });
        self.sweep(Direction::Backward, slots, alphas);
    }

    fn sweep(&self, direction: Direction, slots: &mut [f64], alphas: Option<&[f64]>) {
        let packed = match &self.layout.matrices {
            Matrices::Packed { forward, .. } if direction == Direction::Forward => forward,
            Matrices::Packed { backward, .. } => backward,
            Matrices::Stored { operators, positive } => {
                return stored::sweep(
                    self,
                    operators,
                    direction,
                    slots,
                    alphas.filter(|_| *positive),
                );
            }
        };
        let sweep = match (self.layout.width, self.layout.semiring) {
            (NARROW, Semiring::Sum) => narrow::sweep::<false>,
            (NARROW, Semiring::Max) => narrow::sweep::<true>,
            (..=SMALL, Semiring::Sum) if self.shared.is_none() => small::sweep::<false>,
            (..=SMALL, Semiring::Max) if self.shared.is_none() => small::sweep::<true>,
            (_, Semiring::Sum) => wide::sweep::<false>,
            (_, Semiring::Max) => wide::sweep::<true>,
        };
        sweep(self, packed, direction, slots);
    }

    /// Adds `α[t]⊗b[t+1]` to the sum of each step's matrix, and `α[t]∘b[t]` to that of its diagonal.
    pub fn add_derivatives(&self, alphas: &[f64], betas: &[f64], sums: &mut Sums) {
        match &self.layout.matrices {
            Matrices::Stored { operators, .. } => {
                stored::add_derivatives(self, operators, alphas, betas, sums)
            }
            _ if self.layout.width == NARROW => narrow::add_derivatives(self, alphas, betas, sums),
            _ => wide::add_derivatives(self, alphas, betas, sums),
        }
    }
}

/// Where [`Block::add_derivatives`] adds.
pub(super) struct Sums<'a> {
    /// Laid out as the packed matrices, or as the stored values end to end.
    pub matrices: &'a mut [f64],
    /// Where each stored operator's sums begin.
    pub offsets: &'a [usize],
    /// Laid out as the diagonals.
    pub diagonals: &'a mut [f64],
    pub buckets: &'a mut Buckets,
}
