//! Fits a blend's weights to its parts' held-out predictions.

use crate::infer::score::step_probabilities;
use crate::learn::Fold;
use crate::model::Predictor;
use crate::model::Tracking;

/// From weights that seek the best average over a long sequence to weights that switch quickly.
const TRACKINGS: [Tracking; 4] = [
    Tracking { rate: 0.003, share_rate: 1e-5 },
    Tracking { rate: 0.05, share_rate: 1e-3 },
    Tracking { rate: 0.5, share_rate: 0.02 },
    Tracking { rate: 1.0, share_rate: 1e-3 },
];
/// A part is run only if it saves this many nats a step...
const LEAST_SAVING: f64 = 5e-5;
/// ...but on fewer steps than this nothing is known well enough to drop a part.
const SURE_STEPS: f64 = 20_000.0;

/// The held-out steps of some folds, end to end.
pub(super) struct HeldOut<'a> {
    folds: &'a [Fold],
    /// Each sequence's length and weight.
    sequences: Vec<(usize, f64)>,
}

impl<'a> HeldOut<'a> {
    pub fn new(folds: &'a [Fold]) -> Self {
        let sequences = folds.iter().flat_map(|fold| fold.held_out.iter());
        Self {
            folds,
            sequences: sequences.map(|sequence| (sequence.len(), sequence.weight)).collect(),
        }
    }

    /// The probability of each step under its own fold's model.
    pub fn probabilities(&self, trials: &[Predictor]) -> Vec<f64> {
        trials
            .iter()
            .zip(self.folds)
            .flat_map(|(trial, fold)| step_probabilities(trial, &fold.held_out))
            .collect()
    }

    /// The total log loss.
    pub fn loss(&self, probabilities: &[f64]) -> f64 {
        self.weights().zip(probabilities).map(|(weight, p)| -weight * p.ln()).sum()
    }

    /// The starting weights and the tracking with the least loss.
    pub fn blend(&self, parts: [&[f64]; 2]) -> ([f64; 2], Tracking) {
        let weights = self.fixed_weights(parts);
        let losses =
            TRACKINGS.map(|tracking| (self.tracked_loss(parts, weights, tracking), tracking));
        let (loss, tracking) =
            losses.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are some");
        let steps: f64 = self.weights().sum();
        let suffices = |&part: &usize| {
            steps >= SURE_STEPS && self.loss(parts[part]) - loss < LEAST_SAVING * steps
        };
        match (0..2).find(suffices) {
            Some(only) => {
                (std::array::from_fn(|part| f64::from(part == only)), Tracking::default())
            }
            None => (weights, tracking),
        }
    }

    fn weights(&self) -> impl Iterator<Item = f64> {
        self.sequences.iter().flat_map(|&(length, weight)| std::iter::repeat_n(weight, length))
    }

    /// The best fixed mixture. Half a step that only each part explains keeps it off the ends.
    pub fn fixed_weights(&self, parts: [&[f64]; 2]) -> [f64; 2] {
        let weights =
            crate::mixture::best_weights(&parts, &self.weights().collect::<Vec<_>>(), 0.5);
        [weights[0], weights[1]]
    }

    fn tracked_loss(&self, parts: [&[f64]; 2], start: [f64; 2], tracking: Tracking) -> f64 {
        let mut steps = 0..;
        let of_sequence = |&(length, weight): &(usize, f64)| {
            let mut weights = start;
            let mix = |step: usize| {
                tracking.mix(&mut weights, &start, &parts.map(|part| part[step])).ln()
            };
            -weight * steps.by_ref().take(length).map(mix).sum::<f64>()
        };
        self.sequences.iter().map(of_sequence).sum()
    }
}
