//! Element-wise steps that join the messages of a tree's nodes.

use fearless_simd::prelude::*;

use super::Real;
use crate::kernel::vectorized;

/// How many messages may be multiplied before the product must be rescaled: each is at least
/// [`LEAST_PROBABILITY`](super::smoothing::LEAST_PROBABILITY), so four stay a normal `f32`.
pub(crate) const FACTORS: usize = 4;

/// A child's messages, and which of them each of the parent's vectors takes.
pub(crate) type Factor<'a, T> = (&'a [T], &'a [u16]);

/// Multiplies each vector of `products` (or 1, if `fresh`) by its message from each factor, then
/// divides it by its largest entry, which goes to `largest`.
pub(crate) fn gather<T: Real>(
    factors: &[Factor<'_, T>],
    fresh: bool,
    products: &mut [T],
    largest: &mut [T],
    width: usize,
) {
    vectorized!(simd => match *factors {
        [a] => gather_with(simd, [a], fresh, products, largest, width),
        [a, b] => gather_with(simd, [a, b], fresh, products, largest, width),
        [a, b, c] => gather_with(simd, [a, b, c], fresh, products, largest, width),
        [a, b, c, d] => gather_with(simd, [a, b, c, d], fresh, products, largest, width),
        _ => unreachable!("factors come one to four at a time"),
    });
}

#[inline(always)]
fn gather_with<S: Simd, T: Real, const N: usize>(
    simd: S,
    factors: [Factor<'_, T>; N],
    fresh: bool,
    products: &mut [T],
    largest: &mut [T],
    width: usize,
) {
    let (lanes, one) = (T::Native::<S>::LEN, T::from(1.0_f32));
    let load = |from: &[T]| T::Native::<S>::from_slice(simd, from);
    for (r, (product, largest)) in products.chunks_exact_mut(width).zip(&mut *largest).enumerate() {
        let mut most = T::Native::<S>::splat(simd, T::default());
        for (k, register) in product.chunks_exact_mut(lanes).enumerate() {
            let mut value = if fresh { T::Native::<S>::splat(simd, one) } else { load(register) };
            for (messages, links) in factors {
                value *= load(&messages[usize::from(links[r]) * width + k * lanes..][..lanes]);
            }
            most = most.max(value);
            value.store_slice(register);
        }
        *largest = most.reduce_max();
    }
    // A loop of its own, so that no store waits on a division.
    for (product, &largest) in products.chunks_exact_mut(width).zip(&*largest) {
        let scale = one / largest;
        for register in product.chunks_exact_mut(lanes) {
            (load(register) * scale).max(T::FAINTEST).store_slice(register);
        }
    }
}

/// `out[p] = Σ_{r: links[r] = p} counts[r] / messages[p]`, and 0 in the padding.
pub(crate) fn scatter<T: Real>(
    counts: &[T],
    links: &[u16],
    messages: &[T],
    out: &mut [T],
    width: usize,
) {
    out.fill(T::default());
    vectorized!(simd => scatter_with(simd, counts, links, messages, out, width));
}

#[inline(always)]
fn scatter_with<S: Simd, T: Real>(
    simd: S,
    counts: &[T],
    links: &[u16],
    messages: &[T],
    out: &mut [T],
    width: usize,
) {
    let lanes = T::Native::<S>::LEN;
    let load = |from: &[T]| T::Native::<S>::from_slice(simd, from);
    for lane in (0..width).step_by(lanes) {
        // In sparse data most links lead to one pattern, whose sum so stays in a register.
        let (mut held, mut sum) = (lane, load(&out[lane..][..lanes]));
        for (count, &link) in counts.chunks_exact(width).zip(links) {
            let at = usize::from(link) * width + lane;
            if at != held {
                sum.store_slice(&mut out[held..][..lanes]);
                (held, sum) = (at, load(&out[at..][..lanes]));
            }
            sum += load(&count[lane..][..lanes]);
        }
        sum.store_slice(&mut out[held..][..lanes]);
    }
    for (out, message) in out.chunks_exact_mut(lanes).zip(messages.chunks_exact(lanes)) {
        (load(out) / load(message).max(T::FAINTEST)).store_slice(out);
    }
}

/// `products[i] *= factors[i]`.
pub(crate) fn times<T: Real>(products: &mut [T], factors: &[T]) {
    vectorized!(_simd => products.iter_mut().zip(factors).for_each(|(a, b)| *a *= b));
}

/// `out = Σ matrices`, which lie end to end.
pub(crate) fn sum<T: Real>(matrices: &[T], out: &mut [T]) {
    out.fill(T::default());
    vectorized!(_simd => {
        for matrix in matrices.chunks_exact(out.len()) {
            out.iter_mut().zip(matrix).for_each(|(a, b)| *a += b);
        }
    });
}
