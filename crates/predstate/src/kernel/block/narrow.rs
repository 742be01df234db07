//! Up to four states: a state is one vector, and a matrix is four.

use std::cell::Cell;

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

use super::tile::{accumulate, plus, times};
use super::{Block, Direction, Sums};
use crate::kernel::semiring::fours;
use crate::kernel::vectorized;

type State = [f64; 4];

pub fn sweep<const MAX: bool>(
    block: &Block,
    packed: &[f64],
    direction: Direction,
    slots: &mut [f64],
) {
    let (rows, codes) = (block.rows, block.diagonals);
    let slots = Cell::from_mut(&mut slots.as_chunks_mut().0[..codes.len()]).as_slice_of_cells();
    let (earlier, later) = (&slots[..block.moves()], &slots[rows..]);
    vectorized!(block.layout.chain.instructions, simd => match direction {
        Direction::Forward => {
            let moves = earlier.iter().zip(later).zip(&codes[rows..]).enumerate();
            run::<_, MAX>(simd, block, packed, moves);
        }
        Direction::Backward => {
            let moves = later.iter().zip(earlier).zip(codes).enumerate().rev();
            run::<_, MAX>(simd, block, packed, moves);
        }
    });
}

#[inline(always)]
fn run<'a, S: Simd, const MAX: bool>(
    simd: S,
    block: &Block,
    packed: &[f64],
    moves: impl Iterator<Item = (usize, ((&'a Cell<State>, &'a Cell<State>), &'a u32))>,
) {
    let (matrices, diagonals) = (fours(packed).as_chunks().0, fours(&block.layout.diagonals));
    if let Some(shared) = block.shared {
        let matrix = load(simd, &matrices[shared as usize]);
        for (_, ((from, to), &code)) in moves {
            to.set(step::<S, MAX>(simd, from.get(), matrix, diagonals[code as usize]));
        }
    } else {
        for (index, ((from, to), &code)) in moves {
            let matrix = load(simd, &matrices[block.matrices[index] as usize]);
            to.set(step::<S, MAX>(simd, from.get(), matrix, diagonals[code as usize]));
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, &[a, b, c, d]: &[State; 4]) -> [f64x4<S>; 4] {
    [a.simd_into(simd), b.simd_into(simd), c.simd_into(simd), d.simd_into(simd)]
}

#[inline(always)]
fn step<S: Simd, const MAX: bool>(
    simd: S,
    x: State,
    rows: [f64x4<S>; 4],
    diagonal: State,
) -> State {
    let low = times::<S, _, MAX>(rows[0], f64x4::splat(simd, x[0]));
    let high = times::<S, _, MAX>(rows[2], f64x4::splat(simd, x[2]));
    let low = accumulate::<S, _, MAX>(low, x[1], rows[1]);
    let high = accumulate::<S, _, MAX>(high, x[3], rows[3]);
    *times::<S, _, MAX>(plus::<S, _, MAX>(low, high), diagonal.simd_into(simd))
}

pub fn tally(block: &Block, alphas: &[f64], betas: &[f64], sums: &mut Sums) {
    let (rows, alphas, betas) = (block.rows, fours(alphas), fours(betas));
    let matrices = sums.matrices.as_chunks_mut::<4>().0.as_chunks_mut::<4>().0;
    let diagonals = sums.diagonals.as_chunks_mut::<4>().0;
    let after = alphas[rows..].iter().zip(&betas[rows..]).zip(&block.diagonals[rows..]);
    let moves = alphas.iter().zip(after);
    vectorized!(block.layout.chain.instructions, simd => {
        let mut shared = [[f64x4::splat(simd, 0.0); 4]; 2];
        for (index, (before, ((&alpha, &beta), &code))) in moves.enumerate() {
            let (beta, sum) = (f64x4::simd_from(simd, beta), &mut diagonals[code as usize]);
            *sum = *beta.mul_add(alpha, *sum);
            if block.shared.is_some() {
                shared = [shared[1], add_outer(shared[0], before, beta)];
            } else {
                let sum = &mut matrices[block.matrices[index] as usize];
                *sum = add_outer(load(simd, sum), before, beta).map(|row| *row);
            }
        }
        if let Some(matrix) = block.shared {
            for (i, sum) in matrices[matrix as usize].iter_mut().enumerate() {
                *sum = *(shared[0][i] + shared[1][i] + f64x4::simd_from(simd, *sum));
            }
        }
    });
}

#[inline(always)]
fn add_outer<S: Simd>(mut sum: [f64x4<S>; 4], alpha: &State, beta: f64x4<S>) -> [f64x4<S>; 4] {
    for (sum, &alpha) in sum.iter_mut().zip(alpha) {
        *sum = beta.mul_add(alpha, *sum);
    }
    sum
}

/// The last index of the largest `a[i] + b[i]`.
#[inline(always)]
pub fn best_sum<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> usize {
    let sum = f64x4::from_slice(simd, a) + f64x4::from_slice(simd, b);
    (sum.simd_eq(sum.reduce_max()).to_bitmask() | 1).ilog2() as usize
}
