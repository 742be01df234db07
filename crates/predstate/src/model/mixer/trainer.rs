//! RMSProp with weight decay, on batches of consecutive steps.

use fearless_simd::prelude::*;

use super::candidates::softmax;
use super::{Activations, Network, Votes};
use crate::kernel::vectorized;

/// How far an update moves a weight on a live stream.
const LIVE_RATE: f32 = 0.0015;
/// The pull toward 0, which also keeps every weight bounded however long a stream runs.
const WEIGHT_DECAY: f32 = 0.2;
/// A weight whose gradient is usually smaller than this moves by less than a full step.
const SMALL_GRADIENT: f32 = 0.02;
/// The share of a mean square that each batch replaces.
const FORGETTING: f32 = 0.002;
/// Smaller errors are dropped: their products would be subnormal, and so very slow.
const LEAST_ERROR: f32 = 1e-9;

#[derive(Clone, Debug)]
pub(crate) struct Trainer {
    /// How far an update moves a weight.
    pub rate: f32,
    batch: usize,
    steps: usize,
    gradient: Network,
    mean_squares: Network,
    errors: Vec<f32>,
}

impl Trainer {
    /// A trainer that updates once in `batch` steps, at the rate for a live stream.
    pub fn new(network: &Network, batch: usize) -> Self {
        let mut zeros = network.clone();
        zeros.arrays_mut().into_iter().for_each(|array| array.fill(Default::default()));
        let (gradient, mean_squares) = (zeros.clone(), zeros);
        Self { rate: LIVE_RATE, batch, steps: 0, gradient, mean_squares, errors: Vec::new() }
    }

    /// Learns from a forward pass that `target` was the right candidate. Returns its probability.
    pub fn learn(
        &mut self,
        network: &mut Network,
        votes: &Votes,
        activations: &mut Activations,
        target: usize,
        weight: f32,
    ) -> f32 {
        let scale = weight * softmax(&activations.logits, &mut self.errors) as f32;
        let probability = self.errors[target] * scale / weight;
        self.errors[target] -= weight / scale;
        for error in &mut self.errors {
            *error = if (*error * scale).abs() > LEAST_ERROR { *error * scale } else { 0.0 };
        }
        network.backward(votes, activations, &self.errors, &mut self.gradient);
        self.steps += 1;
        if self.steps.is_multiple_of(self.batch) {
            self.update(network);
        }
        probability
    }

    fn update(&mut self, network: &mut Network) {
        let fresh = (self.batch as f32 / self.steps as f32).max(FORGETTING);
        let (rate, decay) = (self.rate, self.rate * WEIGHT_DECAY);
        let state = self.gradient.arrays_mut().into_iter().zip(self.mean_squares.arrays_mut());
        for (weights, (gradients, squares)) in network.arrays_mut().into_iter().zip(state) {
            vectorized!(simd => {
                for ((weight, gradient), square) in weights.iter_mut().zip(gradients).zip(squares) {
                    let slope = std::mem::take(gradient).load(simd);
                    // Weights that a batch did not touch are most of a large alphabet's.
                    if slope.simd_eq(0.0).all_true() {
                        continue;
                    }
                    let mean = square.load(simd) * (1.0 - fresh) + slope * slope * fresh;
                    let moved = weight.load(simd) * (1.0 - decay) - slope * rate / (mean + SMALL_GRADIENT.powi(2)).sqrt();
                    (*weight, *square) = (moved.into(), mean.into());
                }
            });
        }
    }
}
