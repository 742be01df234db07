//! Fits a blend's weights to its parts' held-out predictions.

use std::iter::repeat_n;

use crate::infer::score::step_probabilities;
use crate::learn::Fold;
use crate::mixture::best_weights;
use crate::model::{Predictor, Tracking};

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
/// With less weight than this, the first part of a blend costs time at every step for nothing.
const WORTH_RUNNING: f64 = 0.005;
/// More models earn their size if they save this share of the loss, and these nats, which chance
/// seldom does.
const WORTHWHILE_SHARE: f64 = 2e-3;
const WORTHWHILE_NATS: f64 = 4.0;

/// The held-out steps of some folds, end to end.
pub(super) struct HeldOut<'a> {
    folds: &'a [Fold],
    /// Each sequence's length and weight.
    sequences: Vec<(usize, f64)>,
    /// Each step's weight.
    weights: Vec<f64>,
}

impl<'a> HeldOut<'a> {
    pub fn new(folds: &'a [Fold]) -> Self {
        let sequences = folds.iter().flat_map(|fold| fold.held_out.iter());
        let sequences: Vec<_> = sequences.map(|own| (own.len(), own.weight)).collect();
        let weights = sequences.iter().flat_map(|&(length, weight)| repeat_n(weight, length));
        Self { folds, weights: weights.collect(), sequences }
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
        self.weights.iter().zip(probabilities).map(|(weight, p)| -weight * p.ln()).sum()
    }

    /// The starting weights and the tracking with the least loss.
    pub fn blend(&self, parts: [&[f64]; 2]) -> ([f64; 2], Tracking) {
        let share = Some(self.share(parts)).filter(|&share| share >= WORTH_RUNNING).unwrap_or(0.0);
        let weights = [share, 1.0 - share];
        let losses =
            TRACKINGS.map(|tracking| (self.tracked_loss(parts, weights, tracking), tracking));
        let (loss, tracking) =
            losses.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are some");
        let steps: f64 = self.weights.iter().sum();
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

    /// The first part's weight in the best fixed mixture. Half a step that only each part explains
    /// keeps it off the ends.
    pub fn share(&self, parts: [&[f64]; 2]) -> f64 {
        best_weights(&parts, &self.weights, 0.5)[0]
    }

    /// The loss of that mixture.
    pub fn mixed_loss(&self, parts: [&[f64]; 2]) -> f64 {
        let share = self.share(parts);
        self.tracked_loss(parts, [share, 1.0 - share], Tracking::default())
    }

    /// Whether the second loss is enough lower than the first to pay for more models.
    pub fn is_gain(&self, before: f64, after: f64) -> bool {
        before - after > (WORTHWHILE_SHARE * before).max(WORTHWHILE_NATS)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Matrix;
    use crate::data::{Sequences, Shape};
    use crate::infer::score::total_loss;
    use crate::model::{Blend, Hmm};

    const SHAPE: Shape = Shape { symbols: 2, actions: 1, ends: false };

    fn coin(heads: f64) -> Predictor {
        let emissions = vec![Matrix::new(1, 2, vec![heads, 1.0 - heads])];
        Hmm::new(SHAPE, vec![1.0], vec![Matrix::identity(1)], emissions).into()
    }

    /// The blend of two coins for sequences of these heads and tails, with its loss as it is foreseen
    /// and as it is scored.
    fn blended(coins: [f64; 2], tosses: &[(&[u32], f64)]) -> ([f64; 2], Tracking, [f64; 2]) {
        let mut data = Sequences::new(SHAPE);
        tosses.iter().for_each(|&(tosses, weight)| data.push(tosses.iter().copied(), weight));
        let folds = [Fold { train: data.clone(), held_out: data.clone() }];
        let held_out = HeldOut::new(&folds);
        let [first, second] = coins.map(|heads| held_out.probabilities(&[coin(heads)]));
        let (weights, tracking) = held_out.blend([&first, &second]);
        let blend = Blend::new(coins.map(coin).into_iter().zip(weights), tracking);
        let foreseen = held_out.tracked_loss([&first, &second], weights, tracking);
        (weights, tracking, [foreseen, total_loss(&blend, &data)])
    }

    #[test]
    fn the_weights_make_the_frequencies_that_were_held_out() {
        let (weights, ..) = blended([0.9, 0.1], &[(&[0], 7000.0), (&[1], 3000.0)]);
        assert!((0.9 * weights[0] + 0.1 * weights[1] - 0.7).abs() < 1e-3, "{weights:?}");
    }

    #[test]
    fn sequences_that_each_follow_one_part_are_tracked_by_bayes_rule() {
        let (_, tracking, [foreseen, scored]) =
            blended([0.9, 0.1], &[(&[0; 30], 3.0), (&[1; 20], 2.0)]);
        assert_eq!(tracking.rate, 1.0);
        assert!((foreseen - scored).abs() < 1e-9);
    }

    #[test]
    fn a_useless_part_is_dropped_only_on_much_data() {
        let weight = |copies| blended([0.5, 0.99], &[(&[0], copies), (&[1], copies)]).0[1];
        assert!(weight(100.0) > 0.0);
        assert_eq!(weight(20_000.0), 0.0);
    }
}
