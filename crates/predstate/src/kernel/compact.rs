//! A dense matrix without its empty columns, for a state that is mostly zeros.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::vectorized;
use crate::Matrix;

/// Eight numbers, in one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Eight([f64; 8]);

#[derive(Clone, Debug)]
pub(crate) struct Compact {
    /// The columns that are not all zeros.
    columns: Vec<usize>,
    /// Each row's entries in those, padded with zeros.
    values: Vec<Eight>,
}

impl Compact {
    pub fn new(matrix: &Matrix) -> Self {
        let is_used = |&j: &usize| (0..matrix.rows()).any(|i| matrix[(i, j)] != 0.0);
        let columns: Vec<_> = (0..matrix.columns()).filter(is_used).collect();
        let mut values = Vec::new();
        for i in 0..matrix.rows() {
            let entry = |own: &[usize], k: usize| own.get(k).map_or(0.0, |&j| matrix[(i, j)]);
            values
                .extend(columns.chunks(8).map(|own| Eight(std::array::from_fn(|k| entry(own, k)))));
        }
        Self { columns, values }
    }

    /// `out = stateᵀ·M`.
    pub fn forward(&self, state: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        let width = self.columns.len().div_ceil(8);
        vectorized!(simd => for first in (0..width).step_by(3) {
            match width - first {
                1 => self.strip::<_, 1>(simd, state, first, out),
                2 => self.strip::<_, 2>(simd, state, first, out),
                _ => self.strip::<_, 3>(simd, state, first, out),
            }
        });
    }

    #[inline(always)]
    fn strip<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        state: &[f64],
        first: usize,
        out: &mut [f64],
    ) {
        let (width, mut sums) = (self.columns.len().div_ceil(8), [f64x8::splat(simd, 0.0); COUNT]);
        for (word, factors) in state.chunks(64).enumerate() {
            let mut used = 0_u64;
            for (bit, &factor) in factors.iter().enumerate() {
                used |= u64::from(factor != 0.0) << bit;
            }
            while used != 0 {
                let i = 64 * word + used.trailing_zeros() as usize;
                for (sum, term) in sums.iter_mut().zip(&self.values[i * width + first..][..COUNT]) {
                    *sum = f64x8::simd_from(simd, term.0).mul_add(state[i], *sum);
                }
                used &= used - 1;
            }
        }
        for (sum, columns) in sums.iter().zip(self.columns[8 * first..].chunks(8)) {
            columns.iter().zip(**sum).for_each(|(&j, value)| out[j] = value);
        }
    }
}
