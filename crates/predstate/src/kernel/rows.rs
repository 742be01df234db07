//! Products for a batch of a table's rows. A vector over states lies along the SIMD lanes, padded
//! with zeros to a `width` of whole registers; a batch is such vectors end to end.

pub(crate) mod classes;
pub(crate) mod messages;
pub(crate) mod products;
pub(crate) mod smoothing;

use fearless_simd::SimdFloatElement;

/// The most lanes in any register.
const LANES: usize = 16;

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
