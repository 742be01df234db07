use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, CACHELINE_ALIGN};

/// Numbers that start on a cache line, so that no vector load straddles two.
#[derive(Debug)]
pub(crate) struct Aligned<T = f64>(AVec<T>);

impl<T: Copy + Default> Aligned<T> {
    pub fn filled(length: usize, value: T) -> Self {
        let mut values = AVec::with_capacity(CACHELINE_ALIGN, length);
        values.resize(length, value);
        Self(values)
    }

    pub fn zeros(length: usize) -> Self {
        Self::filled(length, T::default())
    }

    /// The first `length` numbers, whatever they hold. If it must grow, they are zeros.
    pub fn scratch(&mut self, length: usize) -> &mut [T] {
        if self.len() < length {
            *self = Self::zeros(length.max(self.len() + self.len() / 4));
        }
        &mut self[..length]
    }
}

impl<T> Default for Aligned<T> {
    fn default() -> Self {
        Self(AVec::new(CACHELINE_ALIGN))
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
