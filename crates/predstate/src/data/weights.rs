//! What a weight stands for: a count of copies, or a share of a population.

use crate::Hint;

/// Counts that average more than this are likelier to be survey weights.
const SUSPECT_MEAN: f64 = 10.0;
/// A rescaled weight this near a whole number is that number.
const ROUNDING: f64 = 1e-9;

/// Makes weights add up to the evidence that they hold, and returns a note for the user.
///
/// Whole numbers are counts, unless they are `survey` weights. Any others are scaled to Kish's
/// effective size, `(Σw)² / Σw²`, so that their unit does not matter.
pub fn rescale_weights(weights: &mut [f64], survey: bool) -> Option<Hint> {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let rows = weights.iter().filter(|&&weight| weight > 0.0).count() as f64;
    let total: f64 = weights.iter().sum();
    if largest == 0.0 || (!survey && weights.iter().all(|weight| weight.fract() == 0.0)) {
        return (total > SUSPECT_MEAN * rows).then(|| {
            hint!(
                "the weights are taken as counts, so {} weighted rows stand for {} copies; if they \
                 are survey weights, add {survey_weights}",
                rows,
                total
            )
        });
    }
    let sum = |power| weights.iter().map(|weight| (weight / largest).powi(power)).sum::<f64>();
    let (scale, size) = (sum(1) / sum(2), sum(1).powi(2) / sum(2));
    for weight in weights {
        let scaled = *weight / largest * scale;
        let is_whole = scaled > 0.5 && (scaled - scaled.round()).abs() < ROUNDING;
        *weight = if is_whole { scaled.round() } else { scaled };
    }
    Some(hint!(
        "the weights are taken as shares, and scaled to an effective size of {}",
        size.round()
    ))
}
