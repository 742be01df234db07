use super::Step;

/// A hash of steps. Model files hold these, so the format's version fixes how they are made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Fingerprint(pub u64);

impl Fingerprint {
    /// That of the same steps and one more, by SplitMix64's finalizer.
    #[inline]
    #[must_use]
    pub fn then(self, step: Step) -> Self {
        let step = u64::from(step.action) << 32 | u64::from(step.symbol);
        let z = (self.0 ^ step).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(z ^ (z >> 31))
    }
}
