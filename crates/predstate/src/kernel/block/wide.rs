//! More than four states: a state is several vectors, and products go tile by tile.

use fearless_simd::prelude::*;

use super::tile::{Vector, tile, times};
use super::{Block, Direction, Sums};
use crate::kernel::layout::Layout;
use crate::kernel::vectorized;

/// The rows of a tile: each vector of a matrix that is loaded serves this many.
const ROWS: usize = 4;

/// Calls `$work::<$generic…, VECTORS>($argument…, column)` for strips that cover `$width` columns,
/// each as wide as the registers allow: 32 of them with AVX-512, and else 16.
macro_rules! in_strips {
    ($simd:ident, $width:expr, $work:ident::<$($generic:tt),*>($($argument:expr),*)) => {{
        let (lanes, mut column) = (<$simd::f64s>::LEN, 0);
        while column < $width {
            let vectors = match ($width - column) / lanes {
                3 if const { <$simd::f64s>::LEN == 8 } => { $work::<$($generic,)* 3>($($argument,)* column); 3 }
                4.. if const { <$simd::f64s>::LEN == 8 } => { $work::<$($generic,)* 4>($($argument,)* column); 4 }
                2.. => { $work::<$($generic,)* 2>($($argument,)* column); 2 }
                _ => { $work::<$($generic,)* 1>($($argument,)* column); 1 }
            };
            column += vectors * lanes;
        }
    }};
}

pub fn sweep<const MAX: bool>(
    block: &Block,
    packed: &[f64],
    direction: Direction,
    slots: &mut [f64],
) {
    vectorized!(block.layout.chain.instructions, simd => {
        sweep_with::<_, MAX>(simd, block, packed, direction, slots);
    });
}

#[inline(always)]
fn sweep_with<S: Simd, const MAX: bool>(
    simd: S,
    block: &Block,
    packed: &[f64],
    direction: Direction,
    slots: &mut [f64],
) {
    let (rows, width, steps) = (block.rows, block.layout.width, block.moves() / block.rows);
    for turn in 0..steps {
        let first = rows * if direction == Direction::Forward { turn } else { steps - 1 - turn };
        let (earlier, later) =
            slots[first * width..][..2 * rows * width].split_at_mut(rows * width);
        let (from, to, codes) = match direction {
            Direction::Forward => (earlier, later, &block.diagonals[first + rows..][..rows]),
            Direction::Backward => (later, earlier, &block.diagonals[first..][..rows]),
        };
        let step = Step { block, packed, first, from, codes };
        in_strips!(S, width, step_strip::<S, MAX>(simd, &step, to));
    }
}

/// One step of every row.
struct Step<'a> {
    block: &'a Block<'a>,
    packed: &'a [f64],
    /// The number of the first row's step in the block.
    first: usize,
    from: &'a [f64],
    codes: &'a [u32],
}

#[inline(always)]
fn step_strip<S: Simd, const MAX: bool, const VECTORS: usize>(
    simd: S,
    step: &Step,
    to: &mut [f64],
    column: usize,
) {
    let rows = step.block.rows;
    let groups = if step.block.shared.is_some() { rows / ROWS } else { 0 };
    for group in 0..groups {
        step_tile::<S, MAX, ROWS, VECTORS>(simd, step, to, group * ROWS, column);
    }
    for row in groups * ROWS..rows {
        step_tile::<S, MAX, 1, VECTORS>(simd, step, to, row, column);
    }
}

#[inline(always)]
fn step_tile<S: Simd, const MAX: bool, const COUNT: usize, const VECTORS: usize>(
    simd: S,
    step: &Step,
    to: &mut [f64],
    row: usize,
    column: usize,
) {
    let Layout { states, width, height, .. } = *step.block.layout;
    let strip = VECTORS * S::f64s::LEN;
    let matrix = &step.packed[step.block.matrix(step.first + row) * height * width + column..];
    let from: [_; COUNT] = std::array::from_fn(|r| &step.from[(row + r) * width..][..states]);
    let sums = tile::<S, S::f64s, MAX, COUNT, VECTORS>(
        simd,
        states,
        #[inline(always)]
        |i| (std::array::from_fn(|r| from[r][i]), &matrix[i * width..i * width + strip]),
    );
    for (r, sums) in sums.into_iter().enumerate() {
        let diagonal = &step.block.layout.diagonal(step.codes[row + r])[column..][..strip];
        let out = &mut to[(row + r) * width + column..][..strip];
        for (k, sum) in sums.into_iter().enumerate() {
            times::<S, _, MAX>(sum, S::f64s::load(simd, diagonal, k)).store(out, k);
        }
    }
}

/// Scratch space to group a block's steps by matrix.
#[derive(Default)]
pub struct Buckets {
    /// For each matrix, the offsets of the slots that its steps leave from.
    offsets: Vec<Vec<u32>>,
    used: Vec<usize>,
}

/// The outer products of one matrix's steps add up as one matrix product.
pub fn tally(block: &Block, alphas: &[f64], betas: &[f64], sums: &mut Sums) {
    let (width, size) = (block.layout.width, block.layout.height * block.layout.width);
    let Buckets { offsets, used } = sums.buckets;
    offsets.resize_with(offsets.len().max(sums.matrices.len() / size), Vec::new);
    if let Some(shared) = block.shared {
        used.push(shared as usize);
        offsets[shared as usize].extend((0..block.moves()).map(|step| (step * width) as u32));
    } else {
        for (step, &matrix) in block.matrices[..block.moves()].iter().enumerate() {
            let bucket = &mut offsets[matrix as usize];
            if bucket.is_empty() {
                used.push(matrix as usize);
            }
            bucket.push((step * width) as u32);
        }
    }
    let after = block.rows * width;
    vectorized!(block.layout.chain.instructions, simd => {
        for matrix in used.drain(..) {
            let sum = &mut sums.matrices[matrix * size..][..size];
            add_outer(simd, block.layout, &offsets[matrix], alphas, &betas[after..], sum);
            offsets[matrix].clear();
        }
        if sums.diagonals.len() > width {
            add_diagonals(simd, block, &alphas[after..], &betas[after..], sums.diagonals);
        }
    });
}

#[inline(always)]
fn add_outer<S: Simd>(
    simd: S,
    layout: &Layout,
    offsets: &[u32],
    alphas: &[f64],
    betas: &[f64],
    sum: &mut [f64],
) {
    in_strips!(S, layout.width, outer_strip::<S>(simd, layout, offsets, alphas, betas, sum));
}

#[inline(always)]
fn outer_strip<S: Simd, const VECTORS: usize>(
    simd: S,
    layout: &Layout,
    offsets: &[u32],
    alphas: &[f64],
    betas: &[f64],
    sum: &mut [f64],
    column: usize,
) {
    let strip = VECTORS * S::f64s::LEN;
    for first in (0..layout.height / ROWS).map(|group| group * ROWS) {
        let (alphas, betas) = (&alphas[first..], &betas[column..]);
        let terms = tile::<S, S::f64s, false, ROWS, VECTORS>(
            simd,
            offsets.len(),
            #[inline(always)]
            |k| {
                let offset = offsets[k] as usize;
                let factors = &alphas[offset..offset + ROWS];
                (std::array::from_fn(|r| factors[r]), &betas[offset..offset + strip])
            },
        );
        for (r, terms) in terms.into_iter().enumerate() {
            let row = &mut sum[(first + r) * layout.width + column..][..strip];
            for (k, term) in terms.into_iter().enumerate() {
                (term + S::f64s::load(simd, row, k)).store(row, k);
            }
        }
    }
}

#[inline(always)]
fn add_diagonals<S: Simd>(simd: S, block: &Block, alphas: &[f64], betas: &[f64], sums: &mut [f64]) {
    let width = block.layout.width;
    let slots = alphas.chunks_exact(width).zip(betas.chunks_exact(width));
    for ((alpha, beta), &code) in slots.zip(&block.diagonals[block.rows..]) {
        let sum = &mut sums[code as usize * width..][..width];
        for k in 0..width / S::f64s::LEN {
            let (alpha, beta) = (S::f64s::load(simd, alpha, k), S::f64s::load(simd, beta, k));
            alpha.mul_add(beta, S::f64s::load(simd, sum, k)).store(sum, k);
        }
    }
}

/// The last index of the largest `a[i] + b[i]`.
#[inline(always)]
pub fn best_sum<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> usize {
    let mut indices = S::f64s::from_fn(simd, |lane| lane as f64);
    let (mut most, mut best) = (S::f64s::splat(simd, f64::NEG_INFINITY), indices);
    for k in 0..a.len() / S::f64s::LEN {
        let sum = S::f64s::load(simd, a, k) + S::f64s::load(simd, b, k);
        best = sum.simd_ge(most).select(indices, best);
        most = most.max(sum);
        indices += S::f64s::LEN as f64;
    }
    let winners = most.simd_eq(most.reduce_max()).select(best, S::f64s::splat(simd, 0.0));
    winners.reduce_max() as u32 as usize
}
