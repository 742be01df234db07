//! More than four states: a state is several vectors, and products go tile by tile.

use std::array::from_fn;

use fearless_simd::prelude::*;

use super::tile::{Vector, tile, times};
use super::{Block, Direction, Sums};
use crate::kernel::layout::{Layout, MOST_GROUPS, SMALL, with_width};
use crate::kernel::vectorized;

/// Calls `$work::<$generic…, VECTORS>($argument…, column)` for strips that cover `$width` columns,
/// each as wide as the registers allow beside so many rows: there are 32 with AVX-512, and else 16.
macro_rules! in_strips {
    ($width:expr, $rows:expr, $work:ident::<$($generic:tt),*>($($argument:expr),*)) => {{
        let mut column = 0;
        while column < $width {
            column += S::f64s::LEN * match ($width - column) / S::f64s::LEN {
                4.. if const { S::f64s::LEN == 8 || $rows <= 2 } => {
                    $work::<$($generic,)* 4>($($argument,)* column);
                    4
                }
                3 if const { S::f64s::LEN == 8 } => {
                    $work::<$($generic,)* 3>($($argument,)* column);
                    3
                }
                2.. => {
                    $work::<$($generic,)* 2>($($argument,)* column);
                    2
                }
                _ => {
                    $work::<$($generic,)* 1>($($argument,)* column);
                    1
                }
            };
        }
    }};
}

/// Whether a tile of eight rows fits the registers. Otherwise it has four.
const fn is_tall<S: Simd>(vectors: usize) -> bool {
    S::f64s::LEN == 8 && vectors <= 2
}

pub fn sweep<const MAX: bool>(
    block: &Block,
    packed: &[f64],
    direction: Direction,
    slots: &mut [f64],
) {
    vectorized!(block.layout.chain.instructions, simd => with_width!(block.layout, [8, 16], width => {
        sweep_with::<_, MAX>(simd, *block, packed, direction, slots, width);
    }));
}

#[inline(always)]
fn sweep_with<S: Simd, const MAX: bool>(
    simd: S,
    block: Block,
    packed: &[f64],
    direction: Direction,
    slots: &mut [f64],
    width: usize,
) {
    let (rows, steps) = (block.rows, block.moves() / block.rows);
    let (states, size) = (block.layout.states.min(width), block.layout.height * width);
    let diagonals = &*block.layout.diagonals;
    // The rows that use each matrix at this step.
    let mut users = [0_u64; MOST_GROUPS];
    for turn in 0..steps {
        let first = rows * if direction == Direction::Forward { turn } else { steps - 1 - turn };
        let (earlier, later) =
            slots[first * width..][..2 * rows * width].split_at_mut(rows * width);
        let (from, to, codes) = match direction {
            Direction::Forward => (earlier, later, &block.diagonals[first + rows..][..rows]),
            Direction::Backward => (later, earlier, &block.diagonals[first..][..rows]),
        };
        let step = RowsStep { states, width, diagonals, from, codes };
        let matrix = |row: usize| &packed[block.matrix(first + row) * size..][..size];
        let sharing = if block.shared.is_some() { rows - rows % 4 } else { 0 };
        if sharing > 0 {
            in_strips!(width, 4, step_strip::<S, MAX>(simd, &step, matrix(0), to, sharing));
        }
        if width <= SMALL || block.shared.is_some() || !block.layout.groups_rows() {
            for row in sharing..rows {
                in_strips!(width, 1, step_tile::<S, MAX, 1>(simd, &step, matrix(row), to, [row]));
            }
            continue;
        }
        let (matrices, mut left) = (&block.matrices[first..][..rows], u64::MAX >> (64 - rows));
        for (row, &matrix) in matrices.iter().enumerate() {
            users[matrix as usize] |= 1 << row;
        }
        while left != 0 {
            let row = left.trailing_zeros() as usize;
            let (mut own, matrix) =
                (std::mem::take(&mut users[matrices[row] as usize]), matrix(row));
            left ^= own;
            while own.count_ones() >= 4 {
                let rows = take_rows(&mut own);
                in_strips!(width, 4, step_tile::<S, MAX, 4>(simd, &step, matrix, to, rows));
            }
            if own.count_ones() >= 2 {
                let rows = take_rows(&mut own);
                in_strips!(width, 2, step_tile::<S, MAX, 2>(simd, &step, matrix, to, rows));
            }
            if own != 0 {
                let rows = take_rows(&mut own);
                in_strips!(width, 1, step_tile::<S, MAX, 1>(simd, &step, matrix, to, rows));
            }
        }
    }
}

/// Takes the first few rows out of a set that has a bit for each.
#[inline(always)]
fn take_rows<const ROWS: usize>(set: &mut u64) -> [usize; ROWS] {
    let mut rows = [0; ROWS];
    for row in &mut rows {
        *row = set.trailing_zeros() as usize;
        *set &= *set - 1;
    }
    rows
}

/// One step of every row.
struct RowsStep<'a> {
    states: usize,
    width: usize,
    diagonals: &'a [f64],
    from: &'a [f64],
    codes: &'a [u32],
}

/// The first rows, a multiple of four, which share each load from their matrix.
#[inline(always)]
fn step_strip<S: Simd, const MAX: bool, const VECTORS: usize>(
    simd: S,
    step: &RowsStep,
    matrix: &[f64],
    to: &mut [f64],
    rows: usize,
    column: usize,
) {
    let mut row = 0;
    while const { is_tall::<S>(VECTORS) } && row + 8 <= rows {
        step_tile::<S, MAX, 8, VECTORS>(simd, step, matrix, to, from_fn(|r| row + r), column);
        row += 8;
    }
    while row < rows {
        step_tile::<S, MAX, 4, VECTORS>(simd, step, matrix, to, from_fn(|r| row + r), column);
        row += 4;
    }
}

#[inline(always)]
fn step_tile<S: Simd, const MAX: bool, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    step: &RowsStep,
    matrix: &[f64],
    to: &mut [f64],
    rows: [usize; ROWS],
    column: usize,
) {
    let (&RowsStep { states, width, .. }, strip) = (step, VECTORS * S::f64s::LEN);
    let (matrix, mut from) = (&matrix[column..], [step.from; ROWS]);
    for (from, row) in from.iter_mut().zip(rows) {
        *from = &from[row * width..][..states];
    }
    let sums = tile::<S, MAX, ROWS, VECTORS>(
        simd,
        states,
        #[inline(always)]
        |i, r| from[r][i],
        #[inline(always)]
        |i| &matrix[i * width..i * width + strip],
    );
    for (sums, row) in sums.iter().zip(rows) {
        let at = step.codes[row] as usize * width + column;
        let (diagonal, out) =
            (&step.diagonals[at..at + strip], &mut to[row * width + column..][..strip]);
        for (k, &sum) in sums.iter().enumerate() {
            times::<S, _, MAX>(sum, S::f64s::load(simd, diagonal, k)).store(out, k);
        }
    }
}

/// Scratch space to group a block's steps by matrix.
#[derive(Default)]
pub struct Buckets {
    steps: Vec<Vec<u32>>,
    used: Vec<usize>,
}

/// The outer products of one matrix's steps add up as one matrix product.
pub fn add_derivatives(block: &Block, alphas: &[f64], betas: &[f64], sums: &mut Sums) {
    let (layout, size) = (block.layout, block.layout.height * block.layout.width);
    let Buckets { steps, used } = sums.buckets;
    steps.resize_with(steps.len().max(sums.matrices.len() / size), Vec::new);
    if block.shared.is_none() {
        for (step, &matrix) in block.matrices[..block.moves()].iter().enumerate() {
            let bucket = &mut steps[matrix as usize];
            if bucket.is_empty() {
                used.push(matrix as usize);
            }
            bucket.push(step as u32);
        }
    }
    let after = block.rows * layout.width;
    vectorized!(layout.chain.instructions, simd => with_width!(layout, [8, 16], width => {
        let betas = &betas[after..];
        if let Some(shared) = block.shared {
            let outer = Outer { layout, width, count: block.moves(), step: |k| k, alphas, betas };
            add_outer(simd, &outer, &mut sums.matrices[shared as usize * size..][..size]);
        }
        for matrix in used.drain(..) {
            let (count, own) = (steps[matrix].len(), &steps[matrix][..]);
            let outer = Outer { layout, width, count, step: |k: usize| own[k] as usize, alphas, betas };
            add_outer(simd, &outer, &mut sums.matrices[matrix * size..][..size]);
            steps[matrix].clear();
        }
        if sums.diagonals.len() > width {
            let codes = &block.diagonals[block.rows..];
            add_diagonals(simd, width, codes, &alphas[after..], betas, sums.diagonals);
        }
    }));
}

/// `Σ α[step]⊗b[step]`, over `count` steps, the `k`-th of which is `step(k)`.
struct Outer<'a, F> {
    layout: &'a Layout<'a>,
    width: usize,
    count: usize,
    step: F,
    alphas: &'a [f64],
    betas: &'a [f64],
}

#[inline(always)]
fn add_outer<S: Simd>(simd: S, outer: &Outer<impl Fn(usize) -> usize>, sum: &mut [f64]) {
    in_strips!(outer.width, 4, outer_strip::<S>(simd, outer, sum));
}

#[inline(always)]
fn outer_strip<S: Simd, const VECTORS: usize>(
    simd: S,
    outer: &Outer<impl Fn(usize) -> usize>,
    sum: &mut [f64],
    column: usize,
) {
    let mut row = 0;
    while row < outer.layout.states {
        row += match outer.layout.states - row {
            5 | 9 | 10 if const { VECTORS <= 2 } => {
                outer_tile::<S, 5, VECTORS>(simd, outer, sum, row, column)
            }
            7.. if const { is_tall::<S>(VECTORS) } => {
                outer_tile::<S, 8, VECTORS>(simd, outer, sum, row, column)
            }
            6 if const { VECTORS <= 2 } => {
                outer_tile::<S, 6, VECTORS>(simd, outer, sum, row, column)
            }
            _ => outer_tile::<S, 4, VECTORS>(simd, outer, sum, row, column),
        };
    }
}

#[inline(always)]
fn outer_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    outer: &Outer<impl Fn(usize) -> usize>,
    sum: &mut [f64],
    row: usize,
    column: usize,
) -> usize {
    let (&Outer { width, count, .. }, strip) = (outer, VECTORS * S::f64s::LEN);
    let (alphas, betas) = (&outer.alphas[row..], &outer.betas[column..]);
    let terms = tile::<S, false, ROWS, VECTORS>(
        simd,
        count,
        #[inline(always)]
        |k, r| alphas[(outer.step)(k) * width..][..ROWS][r],
        #[inline(always)]
        |k| &betas[(outer.step)(k) * width..][..strip],
    );
    for (r, terms) in terms.iter().enumerate() {
        let sum = &mut sum[(row + r) * width + column..][..strip];
        for (k, &term) in terms.iter().enumerate() {
            (term + S::f64s::load(simd, sum, k)).store(sum, k);
        }
    }
    ROWS
}

#[inline(always)]
fn add_diagonals<S: Simd>(
    simd: S,
    width: usize,
    codes: &[u32],
    alphas: &[f64],
    betas: &[f64],
    sums: &mut [f64],
) {
    for ((alpha, beta), &code) in
        alphas.chunks_exact(width).zip(betas.chunks_exact(width)).zip(codes)
    {
        let sum = &mut sums[code as usize * width..][..width];
        for k in 0..width / S::f64s::LEN {
            let (alpha, beta) = (S::f64s::load(simd, alpha, k), S::f64s::load(simd, beta, k));
            alpha.mul_add(beta, S::f64s::load(simd, sum, k)).store(sum, k);
        }
    }
}
