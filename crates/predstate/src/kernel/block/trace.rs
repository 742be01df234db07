//! Viterbi's way back. It finds each best predecessor again, which is cheaper than storing all.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::tile::Vector;
use super::{Block, MOST_ROWS, stored};
use crate::kernel::layout::{Layout, Matrices, NARROW, with_width};
use crate::kernel::semiring::fours;
use crate::kernel::vectorized;

impl Block<'_> {
    /// Fills each slot of `path` with its best state, from the last row's. Of equals, the highest
    /// rank wins, and then the last. `ranks` is empty, or has one for each matrix, state and state before.
    pub fn trace(&self, scores: &[f64], ranks: &[u8], path: &mut [u32]) {
        match &self.layout.matrices {
            Matrices::Stored { operators, .. } => {
                self.follow(scores, self.layout.width, path, |step, scores, state| {
                    stored::best_before(&operators[self.matrix(step)], scores, state)
                })
            }
            Matrices::Packed { backward, .. }
                if let Some(shared) = self.shared
                    && self.layout.width == NARROW
                    && self.rows >= 8 =>
            {
                let columns = &fours(backward).as_chunks().0[shared as usize];
                vectorized!(self.layout.chain.instructions, simd => self.follow_eights(simd, columns, scores, path))
            }
            Matrices::Packed { backward, .. } => {
                vectorized!(self.layout.chain.instructions, simd => {
                    with_width!(self.layout, width => self.follow_packed(simd, (backward, ranks), scores, width, path));
                })
            }
        }
    }

    /// Up to four states and one matrix: eight rows at once, with a row in each lane. The last
    /// eight may overlap those before.
    #[inline(always)]
    fn follow_eights<S: Simd>(
        self,
        simd: S,
        columns: &[[f64; 4]; 4],
        scores: &[f64],
        path: &mut [u32],
    ) {
        let (rows, steps) = (self.rows, self.moves() / self.rows);
        let last = self.layout.states as u32 - 1;
        let [zero, one, two, three] = [0, 1, 2, 3].map(|state| in_lane(last.min(state)));
        let first_row = |group: usize| (8 * group).min(rows - 8);
        let mut states = [[0.0; 8]; MOST_ROWS / 8];
        let states = &mut states[..rows.div_ceil(8)];
        for (group, states) in states.iter_mut().enumerate() {
            *states =
                std::array::from_fn(|row| in_lane(path[steps * rows + first_row(group) + row]));
        }
        for step in (0..steps).rev() {
            for (group, states) in states.iter_mut().enumerate() {
                let (slot, later) =
                    (step * rows + first_row(group), f64x8::simd_from(simd, *states));
                let mut sums = by_state(simd, &scores[4 * slot..][..32]);
                let is = [later.simd_eq(one), later.simd_ge(in_lane(2)), later.simd_eq(in_lane(3))];
                for (i, sum) in sums.iter_mut().enumerate() {
                    let low = is[0].select(
                        f64x8::splat(simd, columns[1][i]),
                        f64x8::splat(simd, columns[0][i]),
                    );
                    let high = is[2].select(
                        f64x8::splat(simd, columns[3][i]),
                        f64x8::splat(simd, columns[2][i]),
                    );
                    *sum += is[1].select(high, low);
                }
                let [a, b, c, d] = sums;
                let low = b.simd_ge(a).select(f64x8::splat(simd, one), f64x8::splat(simd, zero));
                let high = d.simd_ge(c).select(f64x8::splat(simd, three), f64x8::splat(simd, two));
                *states = *c.max(d).simd_ge(a.max(b)).select(high, low);
                path[slot..][..8].copy_from_slice(&states.map(|state| state.to_bits() as u32));
            }
        }
    }

    #[inline(always)]
    fn follow_packed<S: Simd>(
        self,
        simd: S,
        (columns, ranks): (&[f64], &[u8]),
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
                    _ => match best_sum(simd, scores, &columns[at..at + width]) {
                        (_, true) if !ranks.is_empty() => {
                            let ranks = &ranks[(self.matrix(step) * states + state) * states..];
                            best_ranked(scores, &columns[at..], &ranks[..states])
                        }
                        (best, _) => best,
                    },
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

/// A state's number as a float that holds it in its low bits, so that taking it out is no conversion.
#[inline(always)]
fn in_lane(state: u32) -> f64 {
    (1_u64 << 52) as f64 + f64::from(state)
}

/// Eight rows of four scores, as a vector for each state.
#[inline(always)]
fn by_state<S: Simd>(simd: S, scores: &[f64]) -> [f64x8<S>; 4] {
    let eights = scores.as_chunks::<8>().0;
    let (even, odd) = f64x8::simd_from(simd, eights[0]).deinterleave(eights[1]);
    let (more_even, more_odd) = f64x8::simd_from(simd, eights[2]).deinterleave(eights[3]);
    let ((first, third), (second, fourth)) =
        (even.deinterleave(more_even), odd.deinterleave(more_odd));
    [first, second, third, fourth]
}

/// The last index of the largest `a[i] + b[i]`.
#[inline(always)]
fn best_of_four<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> usize {
    let sum = f64x4::from_slice(simd, a) + f64x4::from_slice(simd, b);
    let pairs = sum.max(sum.slide_within_blocks::<1>(sum));
    (sum.simd_eq(pairs.max(pairs.reverse())).to_bitmask() | 1).ilog2() as usize
}

/// The same for any number of vectors, and whether another is as large.
#[inline(always)]
fn best_sum<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> (usize, bool) {
    let (lanes, mut most) = (S::f64s::LEN, S::f64s::splat(simd, f64::NEG_INFINITY));
    for k in 0..a.len() / lanes {
        most = most.max(S::f64s::load(simd, a, k) + S::f64s::load(simd, b, k));
    }
    let (most, mut best, mut count) = (most.reduce_max(), 0, 0);
    for (word, (a, b)) in a.chunks(64).zip(b.chunks(64)).enumerate() {
        let mut winners = 0;
        for k in 0..a.len() / lanes {
            let sum = S::f64s::load(simd, a, k) + S::f64s::load(simd, b, k);
            winners |= sum.simd_eq(most).to_bitmask() << (k * lanes);
        }
        best = winners.checked_ilog2().map_or(best, |bit| 64 * word + bit as usize);
        count += winners.count_ones();
    }
    (best, count > 1)
}

#[cold]
fn best_ranked(a: &[f64], b: &[f64], ranks: &[u8]) -> usize {
    let order = |&i: &usize, &j: &usize| {
        (a[i] + b[i]).total_cmp(&(a[j] + b[j])).then(ranks[i].cmp(&ranks[j]))
    };
    (0..ranks.len()).max_by(order).unwrap_or(0)
}
