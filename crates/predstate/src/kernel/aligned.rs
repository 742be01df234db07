use std::ops::{Deref, DerefMut};

const CACHE_LINE: usize = 64;

/// Numbers that start on a cache line, so that no vector load straddles two.
#[derive(Debug, Default)]
pub(crate) struct Aligned<T = f64> {
    values: Vec<T>,
    skipped: usize,
}

impl<T: Copy + Default> Aligned<T> {
    pub fn filled(length: usize, value: T) -> Self {
        let mut values = vec![value; length + CACHE_LINE / size_of::<T>()];
        let skipped = values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T>();
        values.truncate(skipped + length);
        Self { values, skipped }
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

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.values[self.skipped..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.skipped..]
    }
}
