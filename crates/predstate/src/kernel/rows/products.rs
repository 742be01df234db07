//! Many vectors times one small matrix.

use fearless_simd::prelude::*;

use super::{LANES, Real, in_tiles};
use crate::kernel::vectorized;

/// `out[r] = Σⱼ vectors[r][j]·matrix[j]`, over the rows `j` that the matrix has.
pub(crate) fn multiply<T: Real>(vectors: &[T], matrix: &[T], out: &mut [T], width: usize) {
    let count = out.len() / width;
    vectorized!(simd => in_tiles!(count, multiply_tile::<_, _>(simd, vectors, matrix, out, width)));
}

#[inline(always)]
fn multiply_tile<const N: usize, S: Simd, T: Real>(
    simd: S,
    first: usize,
    vectors: &[T],
    matrix: &[T],
    out: &mut [T],
    width: usize,
) -> usize {
    let (lanes, inner) = (T::Native::<S>::LEN, matrix.len() / width);
    let mut factors = [&vectors[..inner]; N];
    for (r, factors) in factors.iter_mut().enumerate() {
        *factors = &vectors[(first + r) * width..][..inner];
    }
    for lane in (0..width / lanes).map(|register| register * lanes) {
        let mut sums = [T::Native::<S>::splat(simd, T::default()); N];
        for (j, row) in (0..inner).zip(matrix.chunks_exact(width)) {
            let row = T::Native::<S>::from_slice(simd, &row[lane..][..lanes]);
            for r in 0..N {
                sums[r] = row.mul_add(factors[r][j], sums[r]);
            }
        }
        for (r, sum) in sums.iter().enumerate() {
            sum.store_slice(&mut out[(first + r) * width + lane..][..lanes]);
        }
    }
    N
}

/// `out[j] = Σᵣ left[r][j]·right[r]`, for the rows `j` that `out` has: a sum of outer products.
pub(crate) fn outer<T: Real>(left: &[T], right: &[T], out: &mut [T], width: usize) {
    let count = out.len() / width;
    vectorized!(simd => in_tiles!(count, outer_tile::<_, _>(simd, left, right, out, width)));
}

#[inline(always)]
fn outer_tile<const N: usize, S: Simd, T: Real>(
    simd: S,
    first: usize,
    left: &[T],
    right: &[T],
    out: &mut [T],
    width: usize,
) -> usize {
    let lanes = T::Native::<S>::LEN;
    for lane in (0..width / lanes).map(|register| register * lanes) {
        let mut sums = [T::Native::<S>::splat(simd, T::default()); N];
        for (left, right) in left.chunks_exact(width).zip(right.chunks_exact(width)) {
            let right = T::Native::<S>::from_slice(simd, &right[lane..][..lanes]);
            for (sum, &factor) in sums.iter_mut().zip(&left[first..][..N]) {
                *sum = right.mul_add(factor, *sum);
            }
        }
        for (j, sum) in sums.iter().enumerate() {
            sum.store_slice(&mut out[(first + j) * width + lane..][..lanes]);
        }
    }
    N
}

/// `out[i][j] = matrix[j][i]`, where `out` is `width` square and rows that `matrix` lacks are 0.
pub(crate) fn transpose<T: Real>(matrix: &[T], out: &mut [T], width: usize) {
    vectorized!(simd => transpose_with(simd, matrix, out, width));
}

/// A square of registers is transposed by `log₂(lanes)` perfect shuffles.
#[inline(always)]
fn transpose_with<S: Simd, T: Real>(simd: S, matrix: &[T], out: &mut [T], width: usize) {
    let (lanes, zero) = (T::Native::<S>::LEN, T::Native::<S>::splat(simd, T::default()));
    for top in (0..width).step_by(lanes) {
        for left in (0..width).step_by(lanes) {
            let mut square = [zero; LANES];
            for (k, register) in square[..lanes].iter_mut().enumerate() {
                let at = (top + k) * width + left;
                if let Some(row) = matrix.get(at..at + lanes) {
                    *register = T::Native::<S>::from_slice(simd, row);
                }
            }
            for _ in 0..lanes.ilog2() {
                let before = square;
                for k in 0..lanes / 2 {
                    (square[2 * k], square[2 * k + 1]) =
                        before[k].interleave(before[k + lanes / 2]);
                }
            }
            for (k, register) in square[..lanes].iter().enumerate() {
                register.store_slice(&mut out[(left + k) * width + top..][..lanes]);
            }
        }
    }
}
