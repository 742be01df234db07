//! Probabilities in 16 bits, or in 8. They are normalized in `f64` before use, so rounding leaves
//! an exact distribution, and any bits are safe to use.

use std::sync::LazyLock;

use super::Nbe;
use crate::error::ensure;
use crate::kernel::{add_scaled, normalize};
use crate::{Matrix, Result};

/// The bits of 2⁻³¹, the least number that can be stored.
const LEAST_BITS: u32 = (127 - 31) << 23;
/// The low bits of an `f32` that are dropped, which leaves 5 of exponent and 11 of fraction.
const DROPPED_BITS: u32 = 12;

pub(super) fn packed(probability: f32) -> u16 {
    ((probability.to_bits().saturating_sub(LEAST_BITS) + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS)
        as u16
}

pub(super) fn unpacked(entry: u16) -> f64 {
    f32::from_bits(LEAST_BITS + (u32::from(entry) << DROPPED_BITS)).into()
}

/// Rounds entries to 256 values, so that a file takes a byte for each. Their fourth roots are
/// evenly spaced, which costs a distribution about `10⁻⁵·Σ√p` nats.
pub(super) fn coarsen(entries: &mut [u16]) {
    static ROUNDED: LazyLock<Vec<u16>> = LazyLock::new(|| {
        let root = |entry| (255.0 * unpacked(entry).sqrt().sqrt()).round().min(255.0) / 255.0;
        (0..=u16::MAX).map(|entry| packed(root(entry).powi(4) as f32)).collect()
    });
    entries.iter_mut().for_each(|entry| *entry = ROUNDED[usize::from(*entry)]);
}

/// A latent class model that is one of many in an average.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PackedNbe {
    pub classes: usize,
    /// The shares, and then by column, value and class.
    pub entries: Vec<u16>,
}

impl PackedNbe {
    pub fn new(nbe: &Nbe) -> Self {
        let all = nbe.shares.iter().chain(nbe.profiles.iter().flat_map(Matrix::values));
        Self { classes: nbe.shares.len(), entries: all.map(|&p| packed(p as f32)).collect() }
    }

    pub fn unpacked(&self, sizes: &[usize]) -> Nbe {
        let mut entries = self.entries.iter().map(|&entry| unpacked(entry));
        let mut shares: Vec<_> = entries.by_ref().take(self.classes).collect();
        normalize(&mut shares);
        let profile = |&size: &usize| {
            let mut values: Vec<_> = entries.by_ref().take(size * self.classes).collect();
            let mut totals = vec![0.0; self.classes];
            values.chunks(self.classes).for_each(|row| add_scaled(&mut totals, 1.0, row));
            values.iter_mut().zip(totals.iter().cycle()).for_each(|(p, total)| *p /= total);
            Matrix::new(size, self.classes, values)
        };
        Nbe { shares, profiles: sizes.iter().map(profile).collect() }
    }

    pub fn validate(&self, sizes: &[usize]) -> Result<()> {
        let expected = self.classes.checked_mul(1 + sizes.iter().sum::<usize>());
        let fits = self.classes > 0 && expected == Some(self.entries.len());
        ensure(fits, "a class model has the wrong number of probabilities")
    }
}
