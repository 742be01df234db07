//! Whether held-out probabilities come true as often as they say.

use rayon::prelude::*;

use super::FoldModel;
use crate::data::MISSING;
use crate::model::calibration::ReliabilityBin;

const RELIABILITY_BINS: usize = 10;
/// Predictions (steps × outcomes) read for the bins, which makes each good to about a percent.
const RELIABILITY_PREDICTIONS: usize = 500_000;

pub(super) fn reliability(folds: &[FoldModel]) -> Vec<ReliabilityBin> {
    let sums_of = |FoldModel { model, judged, .. }: &FoldModel| {
        let mut sums = [ReliabilityBin::default(); RELIABILITY_BINS];
        let mut next = vec![0.0; model.outcomes()];
        for case in judged.first_steps(RELIABILITY_PREDICTIONS / next.len() / folds.len()).iter() {
            let mut state = model.start();
            for step in case.steps() {
                model.distribution(&mut state, step.action, &mut next);
                model.advance(&mut state, step);
                for (outcome, &p) in (0..).zip(&next).filter(|_| step.symbol != MISSING) {
                    let bin = ((p * RELIABILITY_BINS as f64) as usize).min(RELIABILITY_BINS - 1);
                    sums[bin].predicted += case.weight * p;
                    sums[bin].observed += case.weight * f64::from(outcome == step.symbol);
                    sums[bin].count += case.weight;
                }
            }
        }
        sums
    };
    let sums: Vec<_> = folds.par_iter().map(sums_of).collect();
    let bin = |index: usize| {
        let sum = |part: fn(&ReliabilityBin) -> f64| sums.iter().map(|own| part(&own[index])).sum();
        let count: f64 = sum(|bin| bin.count);
        let mean = |part| (sum(part) / count).min(1.0);
        let (predicted, observed) = (mean(|bin| bin.predicted), mean(|bin| bin.observed));
        (count > 0.0).then_some(ReliabilityBin { predicted, observed, count })
    };
    (0..RELIABILITY_BINS).filter_map(bin).collect()
}
