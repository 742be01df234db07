//! Viterbi's way back. It finds each best predecessor again, which is cheaper than storing all.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::tile::Vector;
use super::{Block, stored};
use crate::kernel::layout::{Layout, Matrices, NARROW, with_width};
use crate::kernel::vectorized;

impl Block<'_> {
    /// Fills each slot of `path` with its best state, from the last row's. The last of equals wins.
    pub fn trace(&self, scores: &[f64], path: &mut [u32]) {
        match &self.layout.matrices {
            Matrices::Stored { operators, .. } => {
                self.follow(scores, self.layout.width, path, |step, scores, state| {
                    stored::best_before(&operators[self.matrix(step)], scores, state)
                })
            }
            Matrices::Packed { backward, .. } => {
                vectorized!(self.layout.chain.instructions, simd => {
                    with_width!(self.layout, width => self.follow_packed(simd, backward, scores, width, path));
                })
            }
        }
    }

    #[inline(always)]
    fn follow_packed<S: Simd>(
        self,
        simd: S,
        columns: &[f64],
        scores: &[f64],
        width: usize,
        path: &mut [u32],
    ) {
        let Layout { height, states, .. } = *self.layout;
        self.follow(
            scores,
            width,
            path,
            #[inline(always)]
            |step, scores, state| {
                let at = (self.matrix(step) * height + state) * width;
                let best = match width {
                    NARROW => best_of_four(simd, scores, &columns[at..at + width]),
                    _ => best_sum(simd, scores, &columns[at..at + width]),
                };
                best.min(states - 1)
            },
        );
    }

    #[inline(always)]
    fn follow(
        &self,
        scores: &[f64],
        width: usize,
        path: &mut [u32],
        before: impl Fn(usize, &[f64], usize) -> usize,
    ) {
        let path = std::cell::Cell::from_mut(&mut path[..self.diagonals.len()]).as_slice_of_cells();
        let moves = path.iter().zip(&path[self.rows..]).zip(scores.chunks_exact(width));
        for (step, ((earlier, later), scores)) in moves.enumerate().rev() {
            earlier.set(before(step, scores, later.get() as usize) as u32);
        }
    }
}

/// The last index of the largest `a[i] + b[i]`.
#[inline(always)]
fn best_of_four<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> usize {
    let sum = f64x4::from_slice(simd, a) + f64x4::from_slice(simd, b);
    let pairs = sum.max(sum.slide_within_blocks::<1>(sum));
    (sum.simd_eq(pairs.max(pairs.reverse())).to_bitmask() | 1).ilog2() as usize
}

/// The same, for any number of vectors.
#[inline(always)]
fn best_sum<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> usize {
    let (lanes, mut most) = (S::f64s::LEN, S::f64s::splat(simd, f64::NEG_INFINITY));
    for k in 0..a.len() / lanes {
        most = most.max(S::f64s::load(simd, a, k) + S::f64s::load(simd, b, k));
    }
    let (most, mut best) = (most.reduce_max(), 0);
    for (word, (a, b)) in a.chunks(64).zip(b.chunks(64)).enumerate() {
        let mut winners = 0;
        for k in 0..a.len() / lanes {
            let sum = S::f64s::load(simd, a, k) + S::f64s::load(simd, b, k);
            winners |= sum.simd_eq(most).to_bitmask() << (k * lanes);
        }
        best = winners.checked_ilog2().map_or(best, |bit| 64 * word + bit as usize);
    }
    best
}
