//! The innermost loop: a patch of a matrix product that stays in registers.

use fearless_simd::prelude::*;

/// `sum + factor·term`; with `MAX`, `max(sum, factor + term)`.
#[inline(always)]
pub fn accumulate<S: Simd, V: Vector<S>, const MAX: bool>(sum: V, factor: V, term: V) -> V {
    if MAX { sum.max(term + factor) } else { term.mul_add(factor, sum) }
}

#[inline(always)]
pub fn plus<S: Simd, V: Vector<S>, const MAX: bool>(a: V, b: V) -> V {
    if MAX { a.max(b) } else { a + b }
}

#[inline(always)]
pub fn times<S: Simd, V: Vector<S>, const MAX: bool>(a: V, b: V) -> V {
    if MAX { a + b } else { a * b }
}

/// A vector of `f64`, of any length.
pub trait Vector<S: Simd>: SimdFloat<S, Element = f64> {
    /// The `k`-th vector of a row.
    #[inline(always)]
    fn load(simd: S, row: &[f64], k: usize) -> Self {
        Self::from_slice(simd, &row[k * Self::LEN..][..Self::LEN])
    }

    #[inline(always)]
    fn store(self, row: &mut [f64], k: usize) {
        self.store_slice(&mut row[k * Self::LEN..][..Self::LEN]);
    }
}

impl<S: Simd, V: SimdFloat<S, Element = f64>> Vector<S> for V {}

/// `Σₖ factors(k) ⊗ row(k)` for `k < count`: `ROWS` rows of `VECTORS` vectors, where `term(k)`
/// gives both. A small patch keeps two sums that take turns, to hide the latency of an addition.
#[inline(always)]
pub fn tile<'a, S: Simd, const MAX: bool, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    count: usize,
    term: impl Fn(usize) -> ([f64; ROWS], &'a [f64]),
) -> [[S::f64s; VECTORS]; ROWS] {
    let zero = S::f64s::splat(simd, if MAX { f64::NEG_INFINITY } else { 0.0 });
    let (mut sums, mut others) = ([[zero; VECTORS]; ROWS], [[zero; VECTORS]; ROWS]);
    // Some processors take sums and maxima on the same units, and leave those that multiply idle.
    // So Viterbi adds as `term·1 + factor`, with a 1 that the compiler cannot see through.
    let one = (MAX && S::f64s::LEN >= 4).then(|| S::f64s::splat(simd, std::hint::black_box(1.0)));
    let takes_turns = ROWS * VECTORS <= 4;
    for k in 0..count {
        let (factors, row) = term(k);
        let row = &row[..VECTORS * S::f64s::LEN];
        for (sums, factor) in sums.iter_mut().zip(factors) {
            let factor = S::f64s::splat(simd, factor);
            for (c, sum) in sums.iter_mut().enumerate() {
                let term = S::f64s::load(simd, row, c);
                *sum = match one {
                    Some(one) => sum.max(term.mul_add(one, factor)),
                    None => accumulate::<S, _, MAX>(*sum, factor, term),
                };
            }
        }
        if takes_turns {
            (sums, others) = (others, sums);
        }
    }
    if takes_turns {
        for (sum, &other) in sums.as_flattened_mut().iter_mut().zip(others.as_flattened()) {
            *sum = plus::<S, _, MAX>(*sum, other);
        }
    }
    sums
}
