//! The two kinds of number that ranks are found in: floats, and residues modulo a prime.

use std::ops::{Add, Mul, Sub};

use rand::RngExt;

use crate::kernel::vectorized;
use crate::random::Random;

pub(super) trait Field:
    Copy + PartialEq + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    const ZERO: Self;
    const ONE: Self;
    /// Whether its arithmetic has no rounding.
    const EXACT: bool;

    fn inverse(self) -> Self;

    /// The absolute value. A residue has 0 or 1.
    fn magnitude(self) -> f64;

    /// A number of magnitude about 1.
    fn random(random: &mut Random) -> Self;

    /// `sum += factor·term`.
    fn add_scaled(sum: &mut [Self], factor: Self, term: &[Self]);

    /// `Σ a·b`.
    #[inline]
    fn sum_of_products(pairs: impl Iterator<Item = (Self, Self)>) -> Self {
        pairs.fold(Self::ZERO, |sum, (a, b)| sum + a * b)
    }

    /// Scales a vector so that its largest magnitude is 1.
    fn rescale(_vector: &mut [Self]) {}
}

pub(super) fn largest<F: Field>(vector: &[F]) -> f64 {
    vector.iter().fold(0.0, |largest, entry| entry.magnitude().max(largest))
}

impl Field for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
    const EXACT: bool = false;

    fn inverse(self) -> Self {
        self.recip()
    }

    fn magnitude(self) -> f64 {
        self.abs()
    }

    fn random(random: &mut Random) -> Self {
        let centred = random.random::<f64>() - 0.5;
        centred + 0.75 * centred.signum()
    }

    fn add_scaled(sum: &mut [Self], factor: Self, term: &[Self]) {
        crate::kernel::add_scaled(sum, factor, term);
    }

    fn rescale(vector: &mut [Self]) {
        let scale = largest(vector).max(f64::MIN_POSITIVE);
        vector.iter_mut().for_each(|entry| *entry /= scale);
    }
}

/// The largest prime under 2⁵⁰, so that a float's 53 bits give a product's quotient to within 1.
/// A rank modulo it is the rational rank, unless it divides every minor of that size.
const PRIME: u64 = (1 << 50) - 27;
/// Added to a smaller float, it leaves the nearest whole number in the low bits.
const ROUNDER: f64 = (1u64 << 52) as f64;

/// A rational number modulo [`PRIME`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Residue(u64);

impl Residue {
    /// The shortest decimal that reads as this float, which is the one that a file wrote.
    pub fn of_decimal(value: f64) -> Self {
        let text = format!("{:e}", value.abs());
        let (digits, exponent) = text.split_once('e').expect("a finite float has an exponent");
        let digits = digits.replace('.', "");
        let exponent = exponent.parse::<i64>().expect("an exponent") + 1 - digits.len() as i64;
        let whole = Self(digits.parse::<u64>().expect("at most 17 digits") % PRIME);
        // PRIME ends in 7, so (7·PRIME + 1)/10 is a tenth.
        let base = Self(if exponent < 0 { (7 * PRIME + 1) / 10 } else { 10 });
        let magnitude = whole * base.power(exponent.unsigned_abs());
        if value < 0.0 { Self::ZERO - magnitude } else { magnitude }
    }

    /// The simplest fraction with this residue: the Euclidean remainder over its cofactor whose
    /// product is least. It is the true value only if that was simple, so it must be checked.
    pub fn simplest_fraction(self) -> f64 {
        let (mut above, mut below) = ((PRIME as i64, 0_i64), (self.0 as i64, 1_i64));
        let mut best = below;
        let height = |(top, bottom): (i64, i64)| top as f64 * bottom.abs() as f64;
        while below.0 != 0 {
            if height(below) < height(best) {
                best = below;
            }
            let quotient = above.0 / below.0;
            (above, below) = (below, (above.0 - quotient * below.0, above.1 - quotient * below.1));
        }
        best.0 as f64 / best.1 as f64
    }

    fn power(self, exponent: u64) -> Self {
        (0..u64::BITS - exponent.leading_zeros()).rev().fold(Self::ONE, |power, bit| {
            if exponent >> bit & 1 == 1 { power * power * self } else { power * power }
        })
    }

    /// From a number between `−PRIME` and `PRIME`, in two's complement.
    #[inline(always)]
    fn lifted(signed: u64) -> Self {
        Self(signed.min(signed.wrapping_add(PRIME)))
    }

    #[inline(always)]
    fn to_float(self) -> f64 {
        f64::from_bits(self.0 | ROUNDER.to_bits()) - ROUNDER
    }
}

impl Add for Residue {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::lifted((self.0 + other.0).wrapping_sub(PRIME))
    }
}

impl Sub for Residue {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::lifted(self.0.wrapping_sub(other.0))
    }
}

impl Mul for Residue {
    type Output = Self;

    /// `a·b − round(a·b/p)·p`, with the quotient in floats: no division, so loops vectorize.
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let quotient = self.to_float() * (1.0 / PRIME as f64) * other.to_float();
        let quotient = (quotient + ROUNDER).to_bits() ^ ROUNDER.to_bits();
        Self::lifted(self.0.wrapping_mul(other.0).wrapping_sub(quotient.wrapping_mul(PRIME)))
    }
}

impl Field for Residue {
    const ZERO: Self = Self(0);
    const ONE: Self = Self(1);
    const EXACT: bool = true;

    /// Reduces once, by `2⁵⁰ ≡ 27`. The sum has room for 2²⁸ products, more than any row holds.
    #[inline]
    fn sum_of_products(pairs: impl Iterator<Item = (Self, Self)>) -> Self {
        const LOW: u64 = (1 << 50) - 1;
        let sum = pairs.fold(0, |sum, (a, b)| sum + u128::from(a.0) * u128::from(b.0));
        let [low, middle, high] = [sum as u64 & LOW, (sum >> 50) as u64 & LOW, (sum >> 100) as u64];
        let folded = low + 27 * middle + 27 * 27 * high;
        Self::lifted(((folded & LOW) + 27 * (folded >> 50)).wrapping_sub(PRIME))
    }

    fn inverse(self) -> Self {
        if self == Self::ONE { self } else { self.power(PRIME - 2) }
    }

    fn magnitude(self) -> f64 {
        f64::from(self.0 != 0)
    }

    fn random(random: &mut Random) -> Self {
        Self(random.random_range(1..PRIME))
    }

    fn add_scaled(sum: &mut [Self], factor: Self, term: &[Self]) {
        vectorized!(_simd => for (sum, &term) in sum.iter_mut().zip(term) {
            *sum = *sum + factor * term;
        })
    }
}
