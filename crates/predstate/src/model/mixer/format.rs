//! What gives a stored mixer's numbers their meaning. The model file's version fixes all of this,
//! with the order of [`WeightRows`](super::rows::WeightRows), the rough `ln` and `exp` of
//! [`lanes`](crate::kernel::lanes), and the votes themselves. To change one, store it in a new
//! version, and open the earlier ones with the value here.

use crate::kernel::lanes::{LANES, Lanes, ln};

/// The back-off's `d`: what it takes off each count.
pub(super) const DISCOUNT: f32 = 0.8;
/// The back-off's `θ`: the pseudo-count that each context gives the next shorter.
pub(super) const STRENGTH: f32 = 3.0;
/// Keeps the odds of many confident contexts within an `f32`.
pub(super) const LEAST_ESCAPE: f32 = 1e-20;
/// The base count that every symbol starts with.
pub(super) const PSEUDO_COUNT: f64 = 0.25;

/// The commonest symbols are candidates at every step; others only if some source names them.
pub(super) const STANDING: usize = 32;
/// No candidate's odds are less than `e` to this power of the likeliest's.
pub(super) const LEAST_LOGIT: f32 = -40.0;

/// The steps that the network sees one by one.
pub(super) const VISIBLE_LAGS: usize = 6;
/// The distinct events remembered. Past this, the one absent the longest is forgotten.
pub(super) const MOST_SEEN: usize = 32;
/// A later position is seen as this one, since training cuts long sequences.
pub(super) const LAST_POSITION: u64 = 1000;
/// The slots of a new sequence's cache. They double as it grows, so a short one is cheap to copy.
pub(super) const FEWEST_SLOTS: usize = 128;
/// One mebibyte of them, which reaches back some ten thousand steps.
pub(super) const MOST_SLOTS: usize = 1 << 16;

/// The commonest symbols and the first actions have rows of weights of their own; the others share one.
pub(super) const DISTINGUISHED: usize = 256;
/// The width of the step's hidden layer, in vectors.
pub(super) const WIDTH: usize = 2;
/// The first lanes of a candidate's hidden layer are not rectified: they carry a log-linear model.
pub(super) const FLOOR: Lanes = {
    let mut floor = [0.0; LANES];
    (floor[0], floor[1], floor[2], floor[3]) = (f32::MIN, f32::MIN, f32::MIN, f32::MIN);
    Lanes(floor)
};
/// Scales the logarithms of counts and ratios so that the usual ones are near 1.
pub(super) const LOG_SCALE: f32 = 0.3;

/// 2⁶⁴ over the golden ratio, whose multiples spread evenly.
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// A count or a ratio as the network reads it.
#[inline(always)]
pub(super) fn squash(value: f32) -> f32 {
    LOG_SCALE * ln(value)
}

/// Keys are stored, so this hash must not vary with a platform or a library.
#[inline]
pub(super) fn hash(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value.wrapping_add(GOLDEN)).wrapping_mul(GOLDEN);
    product ^ (product >> 32)
}

/// A context's key, from the hash of its steps and the next action.
#[inline]
pub(super) fn key(steps: u64, action: u32) -> u32 {
    (hash(steps, action.into()).wrapping_mul(GOLDEN) >> 32) as u32
}

/// A key in the cache. Two contexts may have the same key, so each shifts its own by an odd multiple.
#[inline]
pub(super) fn tag(context: usize, key: u32) -> u32 {
    key.wrapping_add((context as u32).wrapping_mul((GOLDEN >> 32) as u32))
}
