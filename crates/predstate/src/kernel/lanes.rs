//! A vector of `f32` as it lies in memory, and two rough functions that vectorize.

use bytemuck::{Pod, Zeroable};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;

pub(crate) const LANES: usize = 16;

/// Sixteen numbers, in one cache line.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn add<S: Simd>(&mut self, term: f32x16<S>) {
        *self = (self.load(term.simd) + term).into();
    }

    /// The nearest multiples of one power of two that fit signed bytes, and its biased exponent.
    pub fn quantized(self) -> (u8, [i8; LANES]) {
        let largest = self.0.iter().fold(0.0, |largest, value| value.abs().max(largest));
        let least_unit = (largest / f32::from(i8::MAX)).max(f32::MIN_POSITIVE);
        let exponent = least_unit.to_bits().div_ceil(1 << 23) as u8;
        let unit = f32::from_bits(u32::from(exponent) << 23);
        (exponent, self.0.map(|value| (value / unit).round() as i8))
    }

    pub fn from_quantized(exponent: u8, multiples: [i8; LANES]) -> Self {
        let unit = f32::from_bits(u32::from(exponent) << 23);
        Self(multiples.map(|multiple| f32::from(multiple) * unit))
    }
}

impl<S: Simd> From<f32x16<S>> for Lanes {
    #[inline(always)]
    fn from(vector: f32x16<S>) -> Self {
        Self(vector.to_array())
    }
}

/// The logarithm to within 0.006, from the exponent's bits and a parabola through the mantissa.
/// It is finite for any input, and unlike the library's it vectorizes.
#[inline(always)]
pub(crate) fn ln(value: f32) -> f32 {
    const MANTISSA: i32 = 1 << 23;
    let bits = (value.to_bits() as i32 & i32::MAX) - 127 * MANTISSA;
    let fraction = (bits & (MANTISSA - 1)) as f32 / MANTISSA as f32;
    (bits as f32 / MANTISSA as f32 + 0.3466 * fraction * (1.0 - fraction)) * std::f32::consts::LN_2
}

/// The exponential of a value from −80 to 0, to within 0.1%, by the same means.
#[inline(always)]
pub(crate) fn exp(value: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let rounded = value * std::f32::consts::LOG2_E + ROUNDER;
    let x = value - (rounded - ROUNDER) * std::f32::consts::LN_2;
    let series = 1.0 + x * (1.0 + x * (0.5 + x / 6.0));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}
