//! The curves on which a mixture models its numbers.

use crate::table::numbers::curve::Curve;
use crate::table::numbers::histogram::Histogram;
use crate::table::numbers::normal::Truncated;
use crate::table::numbers::quantity::Quantity;

/// The straight pieces of a root or a logarithm, which then errs by under a thousandth.
const PIECES: usize = 48;
/// A column's own scale is judged on about this many of its distinct numbers.
const JUDGED: usize = 500;

/// How the numbers are made nearly normal. A column with spikes always takes its normal scores.
#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub(in crate::table::learn) enum Scale {
    /// As they are, which keeps sums linear.
    Linear,
    /// The logarithm of positive columns, which makes products linear, and for the others their own.
    Logarithm,
    /// For each column, whichever power or normal scores fit it best.
    Own,
    NormalScores,
}

impl Scale {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Linear => "the numbers as they are",
            Self::Logarithm => "logarithms",
            Self::Own => "each column's own scale",
            Self::NormalScores => "normal scores",
        }
    }

    pub fn curve(self, histogram: &Histogram, quantity: &Quantity) -> Curve {
        let (step, (least, most)) = (quantity.step(), histogram.extremes());
        let power = |exponent: f64, origin: f64| box_cox(histogram, step, exponent, origin);
        let curve = match self {
            _ if histogram.spikes().next().is_some() => None,
            Self::NormalScores => None,
            Self::Linear => power(1.0, least - step),
            Self::Logarithm if least >= step => power(0.0, 0.0),
            Self::Logarithm | Self::Own => {
                let below = |share: f64| least - step - share * (histogram.quantile(0.5) - least);
                let origin = if least >= step { 0.0 } else { below(0.3) };
                // An origin above the numbers bends the other way, for a long lower tail.
                let above = most + step + 0.5 * (most - histogram.quantile(0.5));
                let powers = [
                    power(1.0, below(0.0)),
                    power(0.5, origin),
                    power(0.0, origin),
                    power(0.0, below(2.0)),
                    power(0.0, above),
                ];
                let scored = |curve: Curve, knots: usize| {
                    // By BIC, where a power takes two parameters.
                    let price = 0.5 * knots as f64 * histogram.total().ln() / histogram.total();
                    (mean_score(&curve, histogram, quantity) - price, curve)
                };
                let ranks = histogram.normal_scores(step);
                let ranks = scored(ranks.clone(), ranks.numbers.len());
                let all = powers.into_iter().flatten().map(|curve| scored(curve, 2)).chain([ranks]);
                all.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, curve)| curve)
            }
        };
        curve.unwrap_or_else(|| histogram.normal_scores(step))
    }
}

/// A power of the distance from an `origin`, or at exponent 0 its logarithm, standardized.
fn box_cox(histogram: &Histogram, step: f64, exponent: f64, origin: f64) -> Option<Curve> {
    let (least, most) = histogram.extremes();
    let sign = if origin > most { -1.0 } else { 1.0 };
    let forward = |number: f64| {
        let distance = sign * (number - origin);
        sign * if exponent == 0.0 { distance.ln() } else { distance.powf(exponent) }
    };
    let back = |at: f64| {
        origin
            + sign
                * if exponent == 0.0 {
                    (sign * at).exp()
                } else {
                    (sign * at).powf(exponent.recip())
                }
    };
    let average = |of: &dyn Fn(f64) -> f64| {
        histogram.iter().map(|(number, weight)| weight * of(forward(number))).sum::<f64>()
            / histogram.total()
    };
    let mean = average(&|at| at);
    let deviation = average(&|at| (at - mean).powi(2)).sqrt();
    let (from, to) = (forward(least - 0.5 * step), forward(most + 0.5 * step));
    let pieces = if exponent == 1.0 { 1 } else { PIECES };
    let knots = (0..=pieces).map(|piece| from + (to - from) * piece as f64 / pieces as f64);
    Curve::through(knots.map(|at| (back(at), (at - mean) / deviation)))
}

/// The mean log-likelihood of the numbers, if their scores are standard normal.
fn mean_score(curve: &Curve, histogram: &Histogram, quantity: &Quantity) -> f64 {
    let (mut sum, mut total) = (0.0, 0.0);
    for (number, weight) in histogram.iter().step_by(1 + histogram.numbers.len() / JUDGED) {
        let (from, to) = quantity.number_scores(curve, number);
        (sum, total) = (sum + weight * Truncated::new(from, to).ln_mass, total + weight);
    }
    sum / total
}
