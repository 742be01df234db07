//! The standard normal distribution, whole and cut to an interval.

use std::f64::consts::SQRT_2;
use std::sync::LazyLock;

/// `ln √(2π)`.
pub(crate) const LN_ROOT_TAU: f64 = 0.918_938_533_204_672_8;
/// Past this the tail underflows, and is exponential to three digits.
const FAR: f64 = 30.0;
/// Across a narrower interval the density is as good as flat, and a difference of tails is noise.
const FLAT: f64 = 1e-4;

/// The means of 16 equally likely slices. A function's mean at them is near its expectation.
pub(crate) static SLICES: LazyLock<[f64; 16]> = LazyLock::new(|| {
    let edge = |slice: usize| quantile(slice as f64 / 16.0);
    std::array::from_fn(|slice| Truncated::new(edge(slice), edge(slice + 1)).mean)
});

/// `P(Z > z)`.
pub(crate) fn tail(z: f64) -> f64 {
    0.5 * libm::erfc(z / SQRT_2)
}

/// The `z` with `P(Z < z) = share`.
pub(crate) fn quantile(share: f64) -> f64 {
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * share)
}

fn ln_density(z: f64) -> f64 {
    -0.5 * z * z - LN_ROOT_TAU
}

/// The part of the distribution in an interval.
pub(crate) struct Truncated {
    pub ln_mass: f64,
    pub mean: f64,
    pub variance: f64,
}

impl Truncated {
    pub fn new(from: f64, to: f64) -> Self {
        if from < -to {
            let mirrored = Self::new(-to, -from);
            return Self { mean: -mirrored.mean, ..mirrored };
        }
        let (width, middle) = ((to - from).max(f64::EPSILON), 0.5 * (from + to));
        let flat = width * width / 12.0;
        if width < FLAT {
            return Self { ln_mass: ln_density(middle) + width.ln(), mean: middle, variance: flat };
        }
        if from > FAR {
            return Self {
                ln_mass: ln_density(from) + (-(-from * width).exp_m1() / from).ln(),
                mean: middle.min(from + 1.0 / from),
                variance: flat.min(from.powi(-2)),
            };
        }
        let mass = tail(from) - tail(to);
        let height = |z: f64| ln_density(z).exp() / mass;
        let moment = |z: f64| if z.is_finite() { z * height(z) } else { 0.0 };
        let mean = height(from) - height(to);
        let variance = 1.0 + moment(from) - moment(to) - mean * mean;
        Self { ln_mass: mass.ln(), mean, variance: variance.clamp(0.0, 1.0) }
    }
}

/// The point of an interval that has a `share` of the interval's mass below it.
pub(crate) fn quantile_within(from: f64, to: f64, share: f64) -> f64 {
    if from < -to {
        return -quantile_within(-to, -from, 1.0 - share);
    }
    let above = tail(to) + (1.0 - share) * (tail(from) - tail(to));
    (-quantile(above.clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON))).min(to).max(from)
}
