//! More than four states: a state is several vectors, and products go tile by tile.

use fearless_simd::prelude::*;

use super::tile::{Vector, tile, times};
use super::{Block, Direction, Sums};
use crate::kernel::layout::{Layout, with_width};
use crate::kernel::vectorized;

/// Calls `$work::<$generic…, VECTORS>($argument…, column)` for strips that cover `$width` columns,
/// each as wide as the registers allow: there are 32 of them with AVX-512, and else 16.
macro_rules! in_strips {
    ($width:expr, $work:ident::<$($generic:tt),*>($($argument:expr),*)) => {{
        let mut column = 0;
        while column < $width {
            let left = ($width - column) / S::f64s::LEN;
            let vectors = left.min(if S::f64s::LEN == 8 { 4 } else { 2 });
            match vectors {
                4 if const { S::f64s::LEN == 8 } => $work::<$($generic,)* 4>($($argument,)* column),
                3 if const { S::f64s::LEN == 8 } => $work::<$($generic,)* 3>($($argument,)* column),
                2 => $work::<$($generic,)* 2>($($argument,)* column),
                _ => $work::<$($generic,)* 1>($($argument,)* column),
            }
            column += vectors * S::f64s::LEN;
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
    for turn in 0..steps {
        let first = rows * if direction == Direction::Forward { turn } else { steps - 1 - turn };
        let (earlier, later) =
            slots[first * width..][..2 * rows * width].split_at_mut(rows * width);
        let (from, to, codes) = match direction {
            Direction::Forward => (earlier, later, &block.diagonals[first + rows..][..rows]),
            Direction::Backward => (later, earlier, &block.diagonals[first..][..rows]),
        };
        let step =
            RowsStep { block: &block, states, width, size, packed, diagonals, first, from, codes };
        in_strips!(width, step_strip::<S, MAX>(simd, &step, to));
    }
}

/// One step of every row.
struct RowsStep<'a> {
    block: &'a Block<'a>,
    states: usize,
    width: usize,
    /// Of a packed matrix.
    size: usize,
    packed: &'a [f64],
    diagonals: &'a [f64],
    /// The number of the first row's step in the block.
    first: usize,
    from: &'a [f64],
    codes: &'a [u32],
}

/// Rows that share a matrix share each load from it.
#[inline(always)]
fn step_strip<S: Simd, const MAX: bool, const VECTORS: usize>(
    simd: S,
    step: &RowsStep,
    to: &mut [f64],
    column: usize,
) {
    let (mut row, sharing) = (0, if step.block.shared.is_some() { step.block.rows } else { 0 });
    while const { is_tall::<S>(VECTORS) } && row + 8 <= sharing {
        row += step_tile::<S, MAX, 8, VECTORS>(simd, step, to, row, column);
    }
    while row + 4 <= sharing {
        row += step_tile::<S, MAX, 4, VECTORS>(simd, step, to, row, column);
    }
    while row < step.block.rows {
        row += step_tile::<S, MAX, 1, VECTORS>(simd, step, to, row, column);
    }
}

#[inline(always)]
fn step_tile<S: Simd, const MAX: bool, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    step: &RowsStep,
    to: &mut [f64],
    row: usize,
    column: usize,
) -> usize {
    let (&RowsStep { states, width, size, .. }, strip) = (step, VECTORS * S::f64s::LEN);
    let matrix = &step.packed[step.block.matrix(step.first + row) * size..][column..size];
    let (from, to) =
        (&step.from[row * width..][..ROWS * width], &mut to[row * width..][..ROWS * width]);
    let mut rows = [from; ROWS];
    for (r, row) in rows.iter_mut().enumerate() {
        *row = &from[r * width..][..states];
    }
    let sums = tile::<S, MAX, ROWS, VECTORS>(
        simd,
        states,
        #[inline(always)]
        |i| (std::array::from_fn(|r| rows[r][i]), &matrix[i * width..i * width + strip]),
    );
    for (r, (sums, &code)) in sums.iter().zip(&step.codes[row..][..ROWS]).enumerate() {
        let at = code as usize * width + column;
        let (diagonal, out) =
            (&step.diagonals[at..at + strip], &mut to[r * width + column..][..strip]);
        for (k, &sum) in sums.iter().enumerate() {
            times::<S, _, MAX>(sum, S::f64s::load(simd, diagonal, k)).store(out, k);
        }
    }
    ROWS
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
    in_strips!(outer.width, outer_strip::<S>(simd, outer, sum));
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
        |k| {
            let at = (outer.step)(k) * width;
            let factors = &alphas[at..at + ROWS];
            (std::array::from_fn(|r| factors[r]), &betas[at..at + strip])
        },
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
