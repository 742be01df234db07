//! Products of one vector, for a model that takes one step at a time.

use fearless_simd::prelude::*;
use fearless_simd::{f64x4, f64x8};

use super::vectorized;
use crate::Matrix;

/// Below this length, an inlined scalar loop is over before a call to a vector one has begun.
const SHORT: usize = 12;

/// `Σ a[i]·b[i]`.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    if a.len() < SHORT { a.iter().zip(b).map(|(a, b)| a * b).sum() } else { long_dot(a, b) }
}

fn long_dot(a: &[f64], b: &[f64]) -> f64 {
    vectorized!(simd => dot_with(simd, a, b))
}

#[inline(always)]
pub(super) fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    let (mut sum, mut other) = (f64x8::splat(simd, 0.0), f64x8::splat(simd, 0.0));
    for (a, b) in a.iter().zip(b) {
        // Two sums take turns, so that no addition waits on the one before.
        (sum, other) = (other, f64x8::from_slice(simd, a).mul_add(f64x8::from_slice(simd, b), sum));
    }
    (sum + other).reduce_sum() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// `sum += factor·term`.
#[inline]
pub(crate) fn add_scaled(sum: &mut [f64], factor: f64, term: &[f64]) {
    if sum.len() < 2 * SHORT { add_each(sum, factor, term) } else { add_long(sum, factor, term) }
}

fn add_long(sum: &mut [f64], factor: f64, term: &[f64]) {
    vectorized!(_simd => add_each(sum, factor, term));
}

#[inline(always)]
fn add_each(sum: &mut [f64], factor: f64, term: &[f64]) {
    sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
}

/// Divides by the sum, unless it is 0, and returns the sum.
#[inline]
pub(crate) fn normalize(values: &mut [f64]) -> f64 {
    if values.len() < SHORT { divide(values, values.iter().sum()) } else { normalize_long(values) }
}

fn normalize_long(values: &mut [f64]) -> f64 {
    vectorized!(_simd => divide(values, sum_of(values, |value| value)))
}

#[inline(always)]
fn divide(values: &mut [f64], total: f64) -> f64 {
    if total != 0.0 {
        values.iter_mut().for_each(|value| *value /= total);
    }
    total
}

/// Whether the numbers are probabilities that add up to 1, within the tolerance.
pub(crate) fn is_distribution(values: impl IntoIterator<Item = f64>, tolerance: f64) -> bool {
    let total = values.into_iter().try_fold(0.0, |total, p| (p >= 0.0).then_some(total + p));
    total.is_some_and(|total| (total - 1.0).abs() <= tolerance)
}

/// `out = vectorᵀ·matrix`.
pub(crate) fn vector_times_matrix(vector: &[f64], matrix: &Matrix, out: &mut [f64]) {
    let (values, out) = (matrix.values(), &mut out[..matrix.columns()]);
    vectorized!(simd => match out.len() {
        32.. => combine_rows::<_, f64x8<_>, 4>(simd, vector, values, out),
        16.. => combine_rows::<_, f64x8<_>, 2>(simd, vector, values, out),
        8.. => combine_rows::<_, f64x8<_>, 1>(simd, vector, values, out),
        4.. => combine_rows::<_, f64x4<_>, 1>(simd, vector, values, out),
        columns => {
            for (j, out) in out.iter_mut().enumerate() {
                *out = vector.iter().enumerate().map(|(i, x)| x * values[i * columns + j]).sum();
            }
        }
    });
}

/// Works on strips `COUNT` vectors wide. The last overlaps the one before, in place of a remainder.
#[inline(always)]
fn combine_rows<S: Simd, V: SimdFloat<S, Element = f64>, const COUNT: usize>(
    simd: S,
    vector: &[f64],
    values: &[f64],
    out: &mut [f64],
) {
    let (columns, strip) = (out.len(), COUNT * V::LEN);
    for from in (0..columns.div_ceil(strip)).map(|k| (k * strip).min(columns - strip)) {
        let mut sums = [[V::splat(simd, 0.0); COUNT]; 2];
        for (i, &factor) in vector.iter().enumerate() {
            let row = &values[i * columns + from..][..strip];
            for k in 0..COUNT {
                let term = V::from_slice(simd, &row[k * V::LEN..][..V::LEN]);
                (sums[0][k], sums[1][k]) = (sums[1][k], term.mul_add(factor, sums[0][k]));
            }
        }
        for (k, out) in out[from..][..strip].chunks_exact_mut(V::LEN).enumerate() {
            (sums[0][k] + sums[1][k]).store_slice(out);
        }
    }
}

/// `out = matrix·vector`.
pub(crate) fn matrix_times_vector(matrix: &Matrix, vector: &[f64], out: &mut [f64]) {
    vectorized!(simd => {
        for (i, out) in out.iter_mut().enumerate() {
            *out = dot_with(simd, matrix.row(i), vector);
        }
    });
}

/// `Σ term(value)`.
#[inline(always)]
pub(crate) fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    reduce(values, 0.0, term, |a, b| a + b)
}

/// The index of the largest number, the first of equals.
pub(crate) fn likeliest(values: &[f64]) -> usize {
    let most = reduce(values, f64::NEG_INFINITY, |value| value, |a, b| if b > a { b } else { a });
    values.iter().position(|&value| value == most).unwrap_or(0)
}

/// Joins the terms in eight lanes, so that no step waits on the one before.
#[inline(always)]
fn reduce(
    values: &[f64],
    none: f64,
    term: impl Fn(f64) -> f64,
    join: impl Fn(f64, f64) -> f64,
) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let of_rest = rest.iter().fold(none, |joined, &value| join(joined, term(value)));
    if chunks.is_empty() {
        return of_rest;
    }
    let mut lanes = [none; 8];
    for chunk in chunks {
        for (joined, &value) in lanes.iter_mut().zip(chunk) {
            *joined = join(*joined, term(value));
        }
    }
    lanes.into_iter().fold(of_rest, join)
}
