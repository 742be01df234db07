//! Turning a signed model's raw predictions into a distribution, and finding a lost state again.

use serde::{Deserialize, Serialize};

use crate::Matrix;
use crate::kernel::{normalize, sum_of, vectorized};

/// A prediction this far from being a distribution is wrong, and not just rounded.
pub(crate) const ROUNDING: f64 = 1e-9;
/// The thesis's floor ι, for a model that has no [`Repair`] of its own.
const IOTA: f64 = 1e-8;
/// A state whose negative predictions add up to this much is trusted by half.
pub(crate) const DOUBTFUL_MASS: f64 = 0.3;

/// What a learned model falls back on where its raw predictions `p` are within their own error.
///
/// It predicts in proportion to `√(p² + φ²)`, where `φ = strength·rate + least`. After a step the
/// state is `w·qᵀM/p + (1 − w)·anchor`, where the trust `w` nears 1 as `p` clears `φ`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    /// For each pair, the probability of its symbol after its action, whatever the history.
    pub rates: Vec<f64>,
    /// For each pair, a row: the average state after it.
    pub anchors: Matrix,
    /// The share of a rate under which a prediction is not believed.
    pub strength: f64,
    /// The least floor.
    pub least: f64,
}

/// The sums over one raw prediction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Masses {
    /// `Z = Σ √(p² + φ²)`.
    pub total: f64,
    /// `ν = Σ max(−p, 0)`.
    pub negative: f64,
}

impl Masses {
    /// `τ = 1 / (1 + (ν/ν₀)²)`, the trust in the state that made the prediction.
    #[inline]
    pub fn trust(self) -> f64 {
        1.0 / (1.0 + (self.negative / DOUBTFUL_MASS).powi(2))
    }
}

impl Repair {
    /// `φ`.
    #[inline(always)]
    pub(crate) fn floor(&self, pair: usize) -> f64 {
        self.strength * self.rates[pair] + self.least
    }

    /// Writes `√(p² + φ²)` for the raw predictions of an action.
    pub(crate) fn lift(&self, action: u32, raw: &[f64], lifted: &mut [f64]) -> Masses {
        let rates = &self.rates[action as usize * raw.len()..][..raw.len()];
        let (strength, least) = (self.strength, self.least);
        vectorized!(_simd => {
            for ((lifted, p), rate) in lifted.iter_mut().zip(raw).zip(rates) {
                let floor = strength * rate + least;
                *lifted = (p * p + floor * floor).sqrt();
            }
            Masses { total: sum_of(lifted, |lifted| lifted), negative: sum_of(raw, |p| (-p).max(0.0)) }
        })
    }

    /// `c = w/p = τ·max(p, 0) / (p² + φ²)`: the `1/p` of an exact model, damped.
    #[inline]
    pub(crate) fn gain(raw: f64, lifted: f64, masses: Masses) -> f64 {
        masses.trust() * raw.max(0.0) / (lifted * lifted)
    }

    /// `state ← c·moved + (1 − c·p)·anchor`, where `moved = qᵀM`.
    #[inline]
    pub(crate) fn move_state(
        &self,
        pair: usize,
        gain: f64,
        raw: f64,
        moved: &[f64],
        out: &mut [f64],
    ) {
        for ((out, moved), anchor) in out.iter_mut().zip(moved).zip(self.anchors.row(pair)) {
            *out = gain * moved + (1.0 - gain * raw) * anchor;
        }
    }

    pub(super) fn is_valid(&self, pairs: usize, dimension: usize) -> bool {
        // Within these bounds the square of a floor neither vanishes nor overflows.
        let is_moderate = |value: &f64| (0.0..1e100).contains(value);
        (self.rates.len(), self.anchors.rows(), self.anchors.columns()) == (pairs, pairs, dimension)
            && self.rates.iter().all(|rate| (0.0..=1.0).contains(rate))
            && [self.strength, self.least].iter().all(is_moderate)
            && self.least > 1e-100
            && self.anchors.values().iter().all(|value| value.is_finite())
    }
}

/// The thesis's repair: raise to ι and renormalize. A valid prediction only loses the sign of its
/// rounding. Returns whether it was invalid.
pub(super) fn clamp(predictions: &mut [f64]) -> bool {
    let is_valid = (predictions.iter().sum::<f64>() - 1.0).abs() <= ROUNDING
        && predictions.iter().all(|&p| p >= -ROUNDING);
    if is_valid {
        predictions.iter_mut().for_each(|p| *p = p.max(0.0));
    } else {
        predictions.iter_mut().for_each(|p| *p = if *p > IOTA { p.min(1.0 / IOTA) } else { IOTA });
        normalize(predictions);
    }
    !is_valid
}
