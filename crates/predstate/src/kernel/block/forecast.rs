//! The next symbol's whole distribution at each step, several rows to each load of a predictor.

use fearless_simd::prelude::*;

use super::Block;
use super::tile::{Vector, tile};
use crate::Matrix;
use crate::data::Step;
use crate::kernel::Instructions;
use crate::kernel::aligned::Aligned;

/// The rows and the vectors of a tile: eight sums, so that none waits on the one before.
const ROWS: usize = 4;
const VECTORS: usize = 2;

/// For each action, each state's probability of each next symbol.
pub struct Predictors {
    /// The symbols, padded with zeros to whole tiles.
    columns: usize,
    values: Aligned,
}

/// What the distribution at a step says of the symbol that came.
pub struct Verdict {
    pub probability: f64,
    /// Whether it was the likeliest, or the first of several.
    pub was_likeliest: bool,
}

impl Predictors {
    /// From a matrix of states × symbols for each action.
    pub fn new(matrices: &[Matrix], instructions: Instructions) -> Self {
        let symbols = matrices[0].columns();
        let columns = symbols.next_multiple_of(VECTORS * instructions.lanes());
        let mut values = Aligned::zeros(matrices.len() * matrices[0].rows() * columns);
        let rows = matrices.iter().flat_map(|matrix| matrix.values().chunks(symbols));
        values
            .chunks_mut(columns)
            .zip(rows)
            .for_each(|(out, row)| out[..symbols].copy_from_slice(row));
        Self { columns, values }
    }
}

impl Block<'_> {
    /// Calls `visit(row, forecast)` for each step, which `step_at(row, time)` names.
    #[inline(always)]
    pub fn forecast<S: Simd>(
        &self,
        simd: S,
        (alphas, predictors, scratch): (&[f64], &Predictors, &mut Aligned),
        step_at: impl Fn(usize, usize) -> Step,
        mut visit: impl FnMut(usize, Verdict),
    ) {
        let (states, width, columns) = (self.layout.states, self.layout.width, predictors.columns);
        let (scores, size) = (scratch.scratch(ROWS * columns), states * columns);
        let sharing = if self.layout.data.shape().actions == 1 { self.rows } else { 0 };
        for (time, alphas) in
            alphas[..self.moves() * width].chunks_exact(self.rows * width).enumerate()
        {
            let mut row = 0;
            while row < self.rows {
                let matrix =
                    &predictors.values[step_at(row, time).action as usize * size..][..size];
                let (alphas, mut tops) = (&alphas[row * width..], [(0.0, 0.0); ROWS]);
                let rows = match row + ROWS <= sharing {
                    true => multiply::<S, ROWS>(
                        simd,
                        alphas,
                        (states, width),
                        matrix,
                        scores,
                        &mut tops,
                    ),
                    false => {
                        multiply::<S, 1>(simd, alphas, (states, width), matrix, scores, &mut tops)
                    }
                };
                for (r, &(top, total)) in tops[..rows].iter().enumerate() {
                    let (scores, symbol) =
                        (&scores[r * columns..], step_at(row + r, time).symbol as usize);
                    let probability = scores[symbol] / total;
                    let was_likeliest = match columns <= u64::BITS as usize {
                        true => first_equal(simd, &scores[..columns], top) == symbol,
                        false => scores[symbol] == top && !scores[..symbol].contains(&top),
                    };
                    visit(row + r, Verdict { probability, was_likeliest });
                }
                row += rows;
            }
        }
    }
}

/// Where a value first occurs among at most 64, found without a branch that could be mispredicted.
#[inline(always)]
fn first_equal<S: Simd>(simd: S, scores: &[f64], value: f64) -> usize {
    let mut equal = 0;
    for k in 0..scores.len() / S::f64s::LEN {
        equal |= S::f64s::load(simd, scores, k).simd_eq(value).to_bitmask() << (k * S::f64s::LEN);
    }
    equal.trailing_zeros() as usize
}

/// Writes `αᵀ·matrix` with its largest entry and its sum for `COUNT` rows, and returns that count.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
fn multiply<S: Simd, const COUNT: usize>(
    simd: S,
    alphas: &[f64],
    (states, width): (usize, usize),
    matrix: &[f64],
    scores: &mut [f64],
    tops: &mut [(f64, f64); ROWS],
) -> usize {
    let (columns, strip) = (scores.len() / ROWS, VECTORS * S::f64s::LEN);
    let rows: [_; COUNT] = std::array::from_fn(|r| &alphas[r * width..][..states]);
    let [mut largest, mut totals] = [[S::f64s::splat(simd, 0.0); COUNT]; 2];
    for column in (0..columns / strip).map(|k| k * strip) {
        let sums = tile::<S, false, COUNT, VECTORS>(
            simd,
            states,
            #[inline(always)]
            |i, r| rows[r][i],
            #[inline(always)]
            |i| &matrix[i * columns + column..][..strip],
        );
        for r in 0..COUNT {
            let out = &mut scores[r * columns + column..][..strip];
            for k in 0..VECTORS {
                sums[r][k].store(out, k);
                (largest[r], totals[r]) = (largest[r].max(sums[r][k]), totals[r] + sums[r][k]);
            }
        }
    }
    for r in 0..COUNT {
        tops[r] = (largest[r].reduce_max(), totals[r].reduce_sum());
    }
    COUNT
}
