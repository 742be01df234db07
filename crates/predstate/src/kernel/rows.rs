//! Products for a batch of a table's rows. A vector over states lies along the SIMD lanes, padded
//! with zeros to a `width` of whole registers; a batch is such vectors end to end.

pub(crate) mod classes;
pub(crate) mod messages;
pub(crate) mod products;
pub(crate) mod smoothing;

use std::ops::{Deref, DerefMut};

use fearless_simd::SimdFloatElement;

/// The most lanes in any register.
const LANES: usize = 16;
const CACHE_LINE: usize = 64;

/// The length to which a vector over `states` is padded.
pub(crate) fn width(states: usize) -> usize {
    states.next_multiple_of(LANES)
}

/// `f32` to search with, `f64` to answer with.
pub(crate) trait Real: SimdFloatElement + Into<f64> + From<f32> + Send + Sync {
    /// The least entry kept in a vector whose largest is 1, so that products stay normal numbers.
    const FAINTEST: Self;
}

impl Real for f32 {
    const FAINTEST: Self = 1e-14;
}

impl Real for f64 {
    const FAINTEST: Self = 1e-200;
}

/// Numbers that start on a cache line, so that no load of a register straddles two.
#[derive(Debug, Default)]
pub(crate) struct Aligned<T> {
    numbers: Vec<T>,
    start: usize,
}

impl<T: Real> Aligned<T> {
    pub(crate) fn zeros(length: usize) -> Self {
        let mut numbers = vec![T::default(); length + CACHE_LINE / size_of::<T>()];
        let start = numbers.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        numbers.truncate(start + length);
        Self { numbers, start }
    }

    /// Its first `length` numbers, whatever they hold. It grows if it must.
    pub(crate) fn scratch(&mut self, length: usize) -> &mut [T] {
        if self.len() < length {
            *self = Self::zeros(length + length / 4);
        }
        &mut self[..length]
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.numbers[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.numbers[self.start..]
    }
}
