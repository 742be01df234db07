//! Up to four states: a state is one vector, and a matrix is four.
//!
//! Rows that share their matrix go two to a vector. In place of each entry of α in turn, they use
//! α with its entries exchanged: `(αᵀM)[j] = Σₘ α[j⊕m]·M[j⊕m][j]`.

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::tile::{Vector, accumulate, plus, times};
use super::{Block, Direction, Sums};
use crate::kernel::semiring::fours;
use crate::kernel::vectorized;

type State = [f64; 4];

impl Block<'_> {
    fn matrix_of_pairs(&self) -> Option<usize> {
        self.shared.filter(|_| self.rows.is_multiple_of(2)).map(|matrix| matrix as usize)
    }
}

pub fn sweep<const MAX: bool>(
    block: &Block,
    packed: &[f64],
    direction: Direction,
    slots: &mut [f64],
) {
    let (matrices, diagonals) = (fours(packed).as_chunks::<4>().0, fours(&block.layout.diagonals));
    let (block, slots) = (*block, &mut slots[..4 * block.diagonals.len()]);
    vectorized!(block.layout.chain.instructions, simd => match block.matrix_of_pairs() {
        Some(shared) => {
            let mut matrix = [f64x8::splat(simd, 0.0); 4];
            for (m, entries) in matrix.iter_mut().enumerate() {
                *entries = f64x8::from_fn(simd, |j| matrices[shared][(j % 4) ^ m][j % 4]);
            }
            let (pairs, codes) = (slots.as_chunks_mut().0, block.diagonals.as_chunks().0);
            in_turn(direction, block.rows / 2, pairs, codes, #[inline(always)] |_, pair, [a, b]| {
                let diagonal = f64x4::simd_from(simd, diagonals[a as usize]).combine(diagonals[b as usize]);
                *step::<_, _, MAX>(exchanges(pair.simd_into(simd)), matrix, diagonal)
            });
        }
        None => in_turn(direction, block.rows, slots.as_chunks_mut().0, block.diagonals, #[inline(always)] |index, x: State, code| {
            let factors = load(simd, &[[x[0]; 4], [x[1]; 4], [x[2]; 4], [x[3]; 4]]);
            let diagonal = diagonals[code as usize].simd_into(simd);
            *step::<_, _, MAX>(factors, load(simd, &matrices[block.matrix(index)]), diagonal)
        }),
    });
}

/// Sets each slot to `step(the step's number, the slot that it comes from, its own code)`.
#[inline(always)]
fn in_turn<Slot: Copy, Code: Copy>(
    direction: Direction,
    rows: usize,
    slots: &mut [Slot],
    codes: &[Code],
    step: impl Fn(usize, Slot, Code) -> Slot,
) {
    let slots = Cell::from_mut(slots).as_slice_of_cells();
    let moves = slots.iter().zip(&slots[rows..]);
    if direction == Direction::Forward {
        for (index, ((earlier, later), &code)) in moves.zip(&codes[rows..]).enumerate() {
            later.set(step(index, earlier.get(), code));
        }
    } else {
        for (index, ((earlier, later), &code)) in moves.zip(codes).enumerate().rev() {
            earlier.set(step(index, later.get(), code));
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, &[a, b, c, d]: &[State; 4]) -> [f64x4<S>; 4] {
    [a.simd_into(simd), b.simd_into(simd), c.simd_into(simd), d.simd_into(simd)]
}

/// `x[j⊕m]`, for each `m`.
#[inline(always)]
fn exchanges<S: Simd>(x: f64x8<S>) -> [f64x8<S>; 4] {
    let (low, high) = x.split();
    let (swapped, reversed) =
        (x.slide_within_blocks::<1>(x), low.reverse().combine(high.reverse()));
    [x, swapped, reversed.slide_within_blocks::<1>(reversed), reversed]
}

#[inline(always)]
fn step<S: Simd, V: Vector<S>, const MAX: bool>(factors: [V; 4], terms: [V; 4], diagonal: V) -> V {
    let low =
        accumulate::<S, V, MAX>(times::<S, V, MAX>(factors[0], terms[0]), factors[1], terms[1]);
    let high =
        accumulate::<S, V, MAX>(times::<S, V, MAX>(factors[3], terms[3]), factors[2], terms[2]);
    times::<S, V, MAX>(plus::<S, V, MAX>(low, high), diagonal)
}

pub fn add_derivatives(block: &Block, alphas: &[f64], betas: &[f64], sums: &mut Sums) {
    let matrices = sums.matrices.as_chunks_mut().0.as_chunks_mut().0;
    let diagonals = sums.diagonals.as_chunks_mut().0;
    vectorized!(block.layout.chain.instructions, simd => match block.matrix_of_pairs() {
        Some(shared) => add_outer_of_pairs(simd, block, alphas, betas, &mut matrices[shared], diagonals),
        None => add_outer_of_each(simd, block, fours(alphas), fours(betas), matrices, diagonals),
    });
}

#[inline(always)]
fn add_outer_of_pairs<S: Simd>(
    simd: S,
    block: &Block,
    alphas: &[f64],
    betas: &[f64],
    matrix: &mut [State; 4],
    diagonals: &mut [State],
) {
    let (rows, codes) = (block.rows / 2, block.diagonals.as_chunks::<2>().0);
    let (alphas, betas) = (alphas.as_chunks::<8>().0, betas.as_chunks::<8>().0);
    let after = alphas[rows..].iter().zip(&betas[rows..]).zip(&codes[rows..]);
    let mut sums = [f64x8::splat(simd, 0.0); 4];
    for (&before, ((&alpha, &beta), codes)) in alphas.iter().zip(after) {
        let beta = f64x8::simd_from(simd, beta);
        for (sum, before) in sums.iter_mut().zip(exchanges(before.simd_into(simd))) {
            *sum = beta.mul_add(before, *sum);
        }
        let (low, high) = (beta * f64x8::simd_from(simd, alpha)).split();
        for (term, &code) in [low, high].into_iter().zip(codes) {
            let sum = &mut diagonals[code as usize];
            *sum = *(term + f64x4::simd_from(simd, *sum));
        }
    }
    for (m, sum) in sums.iter().enumerate() {
        (0..4).for_each(|j| matrix[j ^ m][j] += sum[j] + sum[j + 4]);
    }
}

#[inline(always)]
fn add_outer_of_each<S: Simd>(
    simd: S,
    block: &Block,
    alphas: &[State],
    betas: &[State],
    matrices: &mut [[State; 4]],
    diagonals: &mut [State],
) {
    let after = alphas.iter().zip(betas).zip(block.diagonals).skip(block.rows);
    for (index, (before, ((&alpha, &beta), &code))) in alphas.iter().zip(after).enumerate() {
        let (beta, sum) = (f64x4::simd_from(simd, beta), &mut diagonals[code as usize]);
        *sum = *beta.mul_add(alpha, *sum);
        for (sum, &before) in matrices[block.matrix(index)].iter_mut().zip(before) {
            *sum = *beta.mul_add(before, *sum);
        }
    }
}
