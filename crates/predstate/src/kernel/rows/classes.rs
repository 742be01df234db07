//! The class probabilities of sparse rows, in a mixture of independent columns.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::in_tiles;
use crate::kernel::vectorized;

const LANES: usize = 8;
/// A class this many nats behind the best has no weight, and `exp` of it is still a normal number.
const NEGLIGIBLE: f64 = -600.0;

/// The length to which a vector over `classes` is padded.
pub(crate) fn width(classes: usize) -> usize {
    classes.next_multiple_of(LANES)
}

/// `out ∝ exp(base + Σ_items terms[item])`, summing to 1. Returns the logarithm of what it summed to.
pub(crate) fn posterior(base: &[f64], terms: &[f64], items: &[u32], out: &mut [f64]) -> f64 {
    vectorized!(simd => {
        let (base, terms, out) = (base.as_chunks().0, terms.as_chunks().0, out.as_chunks_mut().0);
        let load = |from: &[f64; LANES]| f64x8::load_array_ref(simd, from);
        let mut most = f64x8::splat(simd, f64::NEG_INFINITY);
        in_tiles!(base.len(), add_terms::<_>(simd, base, terms, items, out, &mut most));
        let (most, mut total) = (most.reduce_max(), f64x8::splat(simd, 0.0));
        for out in &mut *out {
            let weight = exp(load(out) - most);
            total += weight;
            weight.store_array(out);
        }
        let total = total.reduce_sum();
        for out in out {
            (load(out) * total.recip()).store_array(out);
        }
        most + total.ln()
    })
}

/// `out = base + Σ_items terms[item]` for `N` vectors from the `first`, which raise `most`.
#[inline(always)]
fn add_terms<const N: usize, S: Simd>(
    simd: S,
    first: usize,
    base: &[[f64; LANES]],
    terms: &[[f64; LANES]],
    items: &[u32],
    out: &mut [[f64; LANES]],
    most: &mut f64x8<S>,
) -> usize {
    let mut sums = [f64x8::splat(simd, 0.0); N];
    for &item in items {
        for (sum, term) in sums.iter_mut().zip(&terms[item as usize * base.len() + first..][..N]) {
            *sum += f64x8::load_array_ref(simd, term);
        }
    }
    for ((sum, base), out) in sums.into_iter().zip(&base[first..][..N]).zip(&mut out[first..][..N])
    {
        let sum = sum + f64x8::load_array_ref(simd, base);
        *most = most.max(sum);
        sum.store_array(out);
    }
    N
}

/// `sums[item] += weight·posterior` for each item, and the same for `total`.
pub(crate) fn count(
    posterior: &[f64],
    weight: f64,
    items: &[u32],
    sums: &mut [f64],
    total: &mut [f64],
) {
    vectorized!(simd => {
        let (posterior, sums) = (posterior.as_chunks().0, sums.as_chunks_mut().0);
        let total = total.as_chunks_mut().0;
        in_tiles!(posterior.len(), add_shares::<_>(simd, posterior, weight, items, sums, total));
    });
}

/// [`count`] for `N` vectors from the `first`.
#[inline(always)]
fn add_shares<const N: usize, S: Simd>(
    simd: S,
    first: usize,
    posterior: &[[f64; LANES]],
    weight: f64,
    items: &[u32],
    sums: &mut [[f64; LANES]],
    total: &mut [[f64; LANES]],
) -> usize {
    let mut shares = [f64x8::splat(simd, weight); N];
    for ((share, own), total) in
        shares.iter_mut().zip(&posterior[first..][..N]).zip(&mut total[first..][..N])
    {
        *share *= f64x8::load_array_ref(simd, own);
        (*share + f64x8::load_array_ref(simd, total)).store_array(total);
    }
    for &item in items {
        for (sum, &share) in
            sums[item as usize * posterior.len() + first..][..N].iter_mut().zip(&shares)
        {
            (share + f64x8::load_array_ref(simd, sum)).store_array(sum);
        }
    }
    N
}

/// `eˣ = 2ⁿ·eʳ` for `x ≤ 0`, with `|r| ≤ ln 2 / 2`, where Taylor's series to `r¹²` is exact to rounding.
#[inline(always)]
fn exp<S: Simd>(x: f64x8<S>) -> f64x8<S> {
    /// Adding it rounds to a whole number, and leaves that plus the exponent's bias in the low bits.
    const ROUNDER: f64 = (3_u64 << 51) as f64 + 1023.0;
    const TAYLOR: [f64; 13] = {
        let (mut terms, mut k) = ([1.0; 13], 1);
        while k < terms.len() {
            terms[k] = terms[k - 1] / k as f64;
            k += 1;
        }
        terms
    };
    let x = x.max(NEGLIGIBLE);
    let rounded = x.mul_add(LOG2_E, ROUNDER);
    let r = (rounded - ROUNDER).mul_add(-LN_2, x);
    let mut series = f64x8::splat(x.simd, 0.0);
    for term in TAYLOR.into_iter().rev() {
        series = series.mul_add(r, term);
    }
    series * f64x8::from_bits(rounded.to_bits() << 52)
}
