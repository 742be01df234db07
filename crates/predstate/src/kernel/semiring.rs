//! The two arithmetics of a pass, and what each does to a whole state.
//! A state's length is a multiple of four.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;

/// `(+, ×)` on probabilities, or Viterbi's `(max, +)` on their logarithms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Semiring {
    Sum,
    Max,
}

impl Semiring {
    /// A probability as this arithmetic writes it.
    #[inline(always)]
    pub fn lift(self, probability: f64) -> f64 {
        match self {
            Self::Sum => probability,
            Self::Max => probability.ln(),
        }
    }

    #[inline(always)]
    pub fn zero(self) -> f64 {
        match self {
            Self::Sum => 0.0,
            Self::Max => f64::NEG_INFINITY,
        }
    }

    /// `out = a∘b`.
    #[inline(always)]
    pub fn times(self, a: &[f64], b: &[f64], out: &mut [f64]) {
        for ((a, b), out) in fours(a).iter().zip(fours(b)).zip(out.as_chunks_mut().0) {
            *out = match self {
                Self::Sum => std::array::from_fn::<_, 4, _>(|k| a[k] * b[k]),
                Self::Max => std::array::from_fn(|k| a[k] + b[k]),
            };
        }
    }

    /// Copies a state at its standard scale, and returns the scale that it had: `Σ|x|`, or the max.
    /// A state too small to divide by becomes zeros.
    #[inline(always)]
    pub fn rescale<S: Simd>(self, simd: S, state: &[f64], out: &mut [f64]) -> f64 {
        match self {
            Self::Sum => {
                let mut sums = f64x4::splat(simd, 0.0);
                for four in fours(state) {
                    sums += f64x4::from_slice(simd, four).abs();
                }
                let total = sums.reduce_sum();
                if !total.is_normal() {
                    out.fill(0.0);
                    return 0.0;
                }
                for (four, out) in fours(state).iter().zip(out.as_chunks_mut().0) {
                    *out = *(f64x4::from_slice(simd, four) * total.recip());
                }
                total
            }
            Self::Max => {
                let most = state.iter().copied().fold(f64::MIN, f64::max);
                out.iter_mut().zip(state).for_each(|(out, x)| *out = x - most);
                most
            }
        }
    }

    /// Whether two states are the same but for scale, and not zero. Each entry that `matters` is
    /// compared relative to its own size, since later steps may single out the smallest.
    pub fn agree(
        self,
        a: &[f64],
        b: &[f64],
        tolerance: f64,
        matters: impl Fn(usize) -> bool,
    ) -> bool {
        let mut entries = (0..a.len()).filter(|&i| matters(i));
        let size = |i: usize| if self == Self::Sum { a[i].abs() } else { a[i] };
        let Some(top) = entries.clone().max_by(|&i, &j| size(i).total_cmp(&size(j))) else {
            return false;
        };
        entries.all(|i| match self {
            Self::Sum => {
                let (a, b) = (a[i] / a[top], b[i] / b[top]);
                (a - b).abs() <= tolerance * a.abs() + f64::MIN_POSITIVE
            }
            Self::Max => {
                let (a, b) = (a[i] - a[top], b[i] - b[top]);
                a == b || (a - b).abs() <= tolerance
            }
        })
    }
}

#[inline(always)]
pub(super) fn fours(state: &[f64]) -> &[[f64; 4]] {
    state.as_chunks().0
}
