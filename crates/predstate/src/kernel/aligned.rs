use std::ops::{Deref, DerefMut};

const CACHE_LINE: usize = 64;

/// Numbers that start on a cache line, so that no vector load straddles two.
#[derive(Default)]
pub(super) struct Aligned {
    values: Vec<f64>,
    skipped: usize,
}

impl Aligned {
    pub fn filled(length: usize, value: f64) -> Self {
        let mut values = vec![value; length + CACHE_LINE / size_of::<f64>()];
        let skipped = values.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<f64>();
        values.truncate(skipped + length);
        Self { values, skipped }
    }

    /// At least `length` numbers of scratch space, holding anything.
    pub fn scratch(&mut self, length: usize) -> &mut [f64] {
        if self.len() < length {
            *self = Self::filled(length, 0.0);
        }
        &mut self[..length]
    }
}

impl Deref for Aligned {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        &self.values[self.skipped..]
    }
}

impl DerefMut for Aligned {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values[self.skipped..]
    }
}
