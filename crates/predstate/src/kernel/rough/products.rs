//! Products in which every number is sixteen lanes, each of another stretch of the data.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::kernel::lanes::{LANES, Lanes};

/// The most sums that a product keeps at once: twelve of AVX2's sixteen registers.
const STRIP: usize = 6;

/// A square matrix in strips of columns, each row by row. Their widths differ by at most one.
pub struct Strips(Vec<(usize, Vec<f32>)>);

impl Strips {
    pub fn new(size: usize, entry: impl Fn(usize, usize) -> f64) -> Self {
        let count = size.div_ceil(STRIP);
        let strip = |k: usize| {
            let (first, width) = (k * size / count, (k + 1) * size / count - k * size / count);
            (
                width,
                (0..size * width).map(|at| entry(at / width, first + at % width) as f32).collect(),
            )
        };
        Self((0..count).map(strip).collect())
    }

    /// `out = vectorᵀ·self`. Whatever lies past its size is left alone.
    #[inline(always)]
    pub fn multiply<S: Simd>(&self, simd: S, vector: &[Lanes], mut out: &mut [Lanes]) {
        for (width, strip) in &self.0 {
            out = match width {
                1 => multiply_strip::<S, 1>(simd, vector, strip, out),
                2 => multiply_strip::<S, 2>(simd, vector, strip, out),
                3 => multiply_strip::<S, 3>(simd, vector, strip, out),
                4 => multiply_strip::<S, 4>(simd, vector, strip, out),
                5 => multiply_strip::<S, 5>(simd, vector, strip, out),
                _ => multiply_strip::<S, STRIP>(simd, vector, strip, out),
            };
        }
    }
}

/// Returns the rest of `out`.
#[inline(always)]
fn multiply_strip<'a, S: Simd, const WIDTH: usize>(
    simd: S,
    vector: &[Lanes],
    strip: &[f32],
    out: &'a mut [Lanes],
) -> &'a mut [Lanes] {
    let mut sums = [f32x16::splat(simd, 0.0); WIDTH];
    for (factor, row) in vector.iter().zip(strip.as_chunks::<WIDTH>().0) {
        for j in 0..WIDTH {
            sums[j] = factor.load(simd).mul_add(row[j], sums[j]);
        }
    }
    let (own, rest) = out.split_at_mut(WIDTH);
    for j in 0..WIDTH {
        own[j] = sums[j].into();
    }
    rest
}

/// Adds `Σ left⊗right` over all lanes and steps, to `size × size` sums. The steps lie `stride` apart,
/// each padded to a multiple of four.
#[inline(always)]
pub fn add_outer<S: Simd>(
    simd: S,
    factors: [&[Lanes]; 2],
    stride: usize,
    size: usize,
    sums: &mut [f64],
) {
    for j in (0..size).step_by(4) {
        let mut i = 0;
        while i < size {
            let sums = &mut sums[i * size + j..];
            i += match size - i {
                5 if const { S::f32s::LEN == LANES } => {
                    add_tile::<S, 5>(simd, factors, stride, [i, j, size], sums)
                }
                4 | 7.. if const { S::f32s::LEN == LANES } => {
                    add_tile::<S, 4>(simd, factors, stride, [i, j, size], sums)
                }
                1 | 2 | 4 => add_tile::<S, 2>(simd, factors, stride, [i, j, size], sums),
                _ => add_tile::<S, 3>(simd, factors, stride, [i, j, size], sums),
            };
        }
    }
}

/// Adds the `ROWS` × 4 sums from row `i` and column `j`, and returns `ROWS`.
#[inline(always)]
fn add_tile<S: Simd, const ROWS: usize>(
    simd: S,
    [lefts, rights]: [&[Lanes]; 2],
    stride: usize,
    [i, j, size]: [usize; 3],
    sums: &mut [f64],
) -> usize {
    let (lanes, mut tile) = (S::f32s::LEN, [[S::f32s::splat(simd, 0.0); 4]; ROWS]);
    let (mut lefts, mut rights) = (lefts, rights);
    while let (Some((left, later_lefts)), Some((right, later_rights))) =
        (lefts.split_at_checked(stride), rights.split_at_checked(stride))
    {
        let (left, right) = (&left[i..i + ROWS], &right[j..j + 4]);
        for k in 0..LANES / lanes {
            for c in 0..4 {
                let right = S::f32s::from_slice(simd, &right[c].0[k * lanes..][..lanes]);
                for r in 0..ROWS {
                    tile[r][c] = right.mul_add(
                        S::f32s::from_slice(simd, &left[r].0[k * lanes..][..lanes]),
                        tile[r][c],
                    );
                }
            }
        }
        (lefts, rights) = (later_lefts, later_rights);
    }
    for r in 0..ROWS {
        for c in 0..4 {
            if i + r < size && j + c < size {
                sums[r * size + c] += f64::from(tile[r][c].reduce_sum());
            }
        }
    }
    ROWS
}

/// The logarithm of a normal number, to single precision.
#[inline(always)]
pub fn ln<S: Simd>(value: f32x16<S>) -> f32x16<S> {
    const MANTISSA: u32 = 1 << 23;
    let (one, root_of_half) = (1.0_f32.to_bits(), std::f32::consts::FRAC_1_SQRT_2.to_bits());
    // `value = 2ᵏ·m`, with `m` within √2 of 1, and `ln m = 2·atanh((m − 1) / (m + 1))`.
    let bits = value.to_bits() + (one - root_of_half);
    let power =
        f32x16::from_bits((bits >> 23) | (MANTISSA as f32).to_bits()) - (MANTISSA + 127) as f32;
    let m = f32x16::from_bits((bits & (MANTISSA - 1)) + root_of_half);
    let s = (m - 1.0) / (m + 1.0);
    let series =
        (s * s).mul_add((s * s).mul_add((s * s).mul_add(2.0 / 7.0, 2.0 / 5.0), 2.0 / 3.0), 2.0);
    power.mul_add(std::f32::consts::LN_2, s * series)
}
