//! A weighted average of models: `P = Σ wᵢ·Pᵢ`, with weights that follow the sequence so far.

use super::psr::repair::ROUNDING;
use super::scratch::{heap_bytes, with_scratch};
use super::{Predictor, Process, State};
use crate::Result;
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::kernel::{add_scaled, dot, is_distribution, normalize};

/// How a blend that learns moves its starting weights toward the parts that now do best. It takes
/// some hundred steps to change its mind, and keeps a thousandth of its weight spread evenly.
const ADAPTING: Tracking = Tracking { rate: 0.01, share_rate: 1e-5 };

/// The weight with which an idle part joins in, when nothing else in the blend can learn.
const WAKING_WEIGHT: f64 = 0.01;

/// A weighted average of models. A part of weight 0 is idle: it is run only if it is needed to learn.
#[derive(Clone, Debug)]
pub struct Blend {
    pub(crate) parts: Vec<Predictor>,
    pub(crate) weights: Vec<f64>,
    pub(crate) tracking: Tracking,
}

/// How a blend's weights move within a sequence. The default keeps them fixed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tracking {
    /// The step toward the posterior: 1 is Bayes' rule, and a small step seeks the best average.
    pub rate: f64,
    /// The step back toward the starting weights, so that a part can always recover: fixed share
    /// (Herbster and Warmuth).
    pub share_rate: f64,
}

impl Tracking {
    /// Returns `P = Σ wᵢ·Pᵢ`, after `wᵢ ← (1 − share_rate)·wᵢ·(1 − rate + rate·Pᵢ/P) + share_rate·startᵢ`.
    #[inline]
    pub(crate) fn mix(self, weights: &mut [f64], start: &[f64], probabilities: &[f64]) -> f64 {
        let mixed = dot(weights, probabilities);
        if mixed > 0.0 {
            for ((weight, start), own) in weights.iter_mut().zip(start).zip(probabilities) {
                let moved = *weight * (1.0 - self.rate + self.rate * own / mixed);
                *weight = moved + self.share_rate * (start - moved);
            }
        }
        mixed
    }
}

/// The state of a [`Blend`]: those of the parts that it runs, and their weights now.
#[derive(Clone, Debug)]
pub struct BlendState {
    parts: Vec<State>,
    weights: Vec<f64>,
}

impl BlendState {
    pub(super) fn bytes(&self) -> usize {
        heap_bytes(&self.weights) + self.parts.iter().map(State::bytes).sum::<usize>()
    }
}

impl Blend {
    /// Averages models of one shape, each with its weight. The first that is linear stands for
    /// the blend wherever one linear model is needed.
    pub fn new(parts: impl IntoIterator<Item = (Predictor, f64)>, tracking: Tracking) -> Self {
        let mut parts: Vec<_> = parts.into_iter().collect();
        parts.sort_by_key(|&(_, weight)| weight <= 0.0);
        let (parts, mut weights): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
        normalize(&mut weights);
        weights.retain(|&weight| weight > 0.0);
        Self { parts, weights, tracking }
    }

    /// The parts, in the order given, but with those of weight 0 last.
    pub fn parts(&self) -> &[Predictor] {
        &self.parts
    }

    /// The starting weights of the parts that it runs, which come first.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Makes sure that a part that learns is running, in the blend and in a state that began before.
    fn wake(&mut self, state: &mut BlendState) {
        let join = |weights: &mut Vec<f64>| {
            weights.push(WAKING_WEIGHT);
            normalize(weights);
        };
        let running = self.weights.len();
        if let Some(idle) =
            self.parts.iter().position(Predictor::adapts).filter(|&part| part >= running)
        {
            self.parts.swap(running, idle);
            join(&mut self.weights);
        }
        for part in &self.running()[state.parts.len()..] {
            state.parts.push(part.start());
            join(&mut state.weights);
        }
    }

    /// The parts that it runs.
    fn running(&self) -> &[Predictor] {
        &self.parts[..self.weights.len()]
    }
}

impl Process for Blend {
    type State = BlendState;

    fn shape(&self) -> Shape {
        self.parts[0].shape()
    }

    fn start(&self) -> BlendState {
        let parts = self.running().iter().map(Predictor::start).collect();
        BlendState { parts, weights: self.weights.clone() }
    }

    fn distribution(&self, state: &mut BlendState, action: u32, out: &mut [f64]) {
        if let [only] = &mut state.parts[..] {
            return self.parts[0].distribution(only, action, out);
        }
        out.fill(0.0);
        with_scratch(out.len(), |of_part| {
            let parts = self.parts.iter().zip(&mut state.parts);
            for ((part, own), &weight) in parts.zip(&state.weights) {
                part.distribution(own, action, of_part);
                add_scaled(out, weight, of_part);
            }
        });
    }

    fn advance(&self, state: &mut BlendState, step: Step) -> f64 {
        with_scratch(state.parts.len(), |probabilities| {
            let parts = self.parts.iter().zip(&mut state.parts);
            parts
                .zip(&mut *probabilities)
                .for_each(|((part, own), p)| *p = part.advance(own, step));
            match self.shape().is_missing(step.symbol) {
                true => 1.0,
                false => self.tracking.mix(&mut state.weights, &self.weights, probabilities),
            }
        })
    }

    fn learn(&mut self, state: &mut BlendState, step: Step) -> f64 {
        if !self.adapts() {
            return self.advance(state, step);
        }
        self.wake(state);
        let count = state.parts.len();
        with_scratch(2 * count, |scratch| {
            let (probabilities, even) = scratch.split_at_mut(count);
            let parts = self.parts.iter_mut().zip(&mut state.parts);
            parts.zip(&mut *probabilities).for_each(|((part, own), p)| *p = part.learn(own, step));
            if self.shape().is_missing(step.symbol) {
                return 1.0;
            }
            let mixed = self.tracking.mix(&mut state.weights, &self.weights, probabilities);
            even.fill(1.0 / count as f64);
            ADAPTING.mix(&mut self.weights, even, probabilities);
            mixed
        })
    }

    fn adapts(&self) -> bool {
        self.parts.iter().any(Predictor::adapts)
    }

    fn repairs(&self, state: &BlendState) -> u64 {
        self.parts.iter().zip(&state.parts).map(|(part, own)| part.repairs(own)).sum()
    }

    fn parameters(&self) -> usize {
        self.weights.len() + self.parts.iter().map(Predictor::parameters).sum::<usize>()
    }

    fn validate(&self) -> Result<()> {
        let Tracking { rate, share_rate } = self.tracking;
        let sound = self.weights.len() <= self.parts.len()
            && is_distribution(self.weights.iter().copied(), ROUNDING)
            && [rate, share_rate].iter().all(|share| (0.0..=1.0).contains(share));
        ensure(sound, "a blend's weights are not a distribution over its parts")?;
        self.parts.iter().try_for_each(Predictor::validate)?;
        ensure(
            self.parts.iter().all(|part| part.shape() == self.shape()),
            "a blend's parts differ in shape",
        )
    }
}
