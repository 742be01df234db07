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

/// `Σₖ factor(k, ·) ⊗ row(k)` for `k < count`: `ROWS` rows of `VECTORS` vectors.
/// A small patch keeps two sums that take turns, to hide the latency of an addition.
#[inline(always)]
pub fn tile<'a, S: Simd, const MAX: bool, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    count: usize,
    factor: impl Fn(usize, usize) -> f64,
    row: impl Fn(usize) -> &'a [f64],
) -> [[S::f64s; VECTORS]; ROWS] {
    let zero = S::f64s::splat(simd, if MAX { f64::NEG_INFINITY } else { 0.0 });
    let (mut sums, mut others) = ([[zero; VECTORS]; ROWS], [[zero; VECTORS]; ROWS]);
    // Some processors take sums and maxima on the same units, and leave those that multiply idle.
    // So Viterbi adds as `term·1 + factor`, with a 1 that the compiler cannot see through.
    let one = (MAX && S::f64s::LEN >= 4).then(|| S::f64s::splat(simd, std::hint::black_box(1.0)));
    let turns = if const { ROWS * VECTORS <= 4 } { count / 2 } else { 0 };
    for k in 0..turns {
        add_term::<S, MAX, _, _>(simd, &mut sums, (2 * k, &factor), row(2 * k), one);
        add_term::<S, MAX, _, _>(simd, &mut others, (2 * k + 1, &factor), row(2 * k + 1), one);
    }
    for k in 2 * turns..count {
        add_term::<S, MAX, _, _>(simd, &mut sums, (k, &factor), row(k), one);
    }
    if const { ROWS * VECTORS <= 4 } {
        for (sum, &other) in sums.as_flattened_mut().iter_mut().zip(others.as_flattened()) {
            *sum = plus::<S, _, MAX>(*sum, other);
        }
    }
    sums
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
fn add_term<S: Simd, const MAX: bool, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    sums: &mut [[S::f64s; VECTORS]; ROWS],
    (k, factor): (usize, &impl Fn(usize, usize) -> f64),
    row: &[f64],
    one: Option<S::f64s>,
) {
    let row = &row[..VECTORS * S::f64s::LEN];
    for r in 0..ROWS {
        let factor = S::f64s::splat(simd, (*factor)(k, r));
        for c in 0..VECTORS {
            let term = S::f64s::load(simd, row, c);
            sums[r][c] = match one {
                Some(one) => sums[r][c].max(term.mul_add(one, factor)),
                None => accumulate::<S, _, MAX>(sums[r][c], factor, term),
            };
        }
    }
}
