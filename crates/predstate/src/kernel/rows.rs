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

/// Calls `$tile::<N, …>($simd, first, …)` for runs of `N` that cover `0..$count`. Eight sums in
/// flight hide the latency of a multiply-add.
macro_rules! in_tiles {
    ($count:expr, $tile:ident::<$($other:tt),*>($simd:ident, $($argument:expr),*)) => {{
        let mut first = 0;
        while first < $count {
            first += match $count - first {
                8.. => $tile::<8, $($other),*>($simd, first, $($argument),*),
                4.. => $tile::<4, $($other),*>($simd, first, $($argument),*),
                2.. => $tile::<2, $($other),*>($simd, first, $($argument),*),
                _ => $tile::<1, $($other),*>($simd, first, $($argument),*),
            };
        }
    }};
}
use in_tiles;
