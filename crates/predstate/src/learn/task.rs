use std::ops::Range;

use super::{Fold, Learner};
use crate::Progress;
use crate::data::{Sequences, Vocabulary};
use crate::model::Predictor;

/// One fold serves if it holds out this many steps, to weigh a blend's parts...
const ENOUGH_STEPS: f64 = 20_000.0;
/// ...and this many sequences, to set a false-alarm rate of one in a thousand.
const ENOUGH_SEQUENCES: f64 = 2_000.0;

/// What a learner is given.
#[derive(Clone)]
pub struct Task<'a> {
    /// The user's settings.
    pub settings: &'a Learner,
    /// The names, for describing what was chosen.
    pub vocabulary: &'a Vocabulary,
    /// All the training data, shuffled, each distinct sequence once with its weight.
    pub data: &'a Sequences,
    /// Up to five splits that hold out different fifths; none if the data is too small to split.
    pub folds: &'a [Fold],
    /// Where to report progress.
    pub progress: Progress,
}

impl<'a> Task<'a> {
    /// The same task, as the given stretch of its progress.
    pub(super) fn part(&self, stretch: Range<f64>) -> Self {
        Self { progress: self.progress.part(stretch), ..self.clone() }
    }

    /// All the folds, or if the first holds out enough, as few as hold out what is wanted.
    pub(super) fn enough_folds(&self) -> &'a [Fold] {
        let is_enough = |Fold { held_out, .. }: &Fold| {
            held_out.weighted_steps() >= ENOUGH_STEPS
                && (held_out.is_stream()
                    || held_out.weights().iter().sum::<f64>() >= ENOUGH_SEQUENCES)
        };
        let Some(first) = self.folds.first().filter(|fold| is_enough(fold)) else {
            return self.folds;
        };
        let wanted = self.settings.wanted_held_out as f64 / first.held_out.weighted_steps();
        &self.folds[..(wanted.ceil() as usize).clamp(1, self.folds.len())]
    }
}

/// What a learner returns.
#[derive(Clone, Debug)]
pub struct Learned {
    /// The model of all the data.
    pub predictor: Predictor,
    /// For the first few folds, the same kind of model trained on that fold's `train` alone.
    pub trials: Vec<Predictor>,
    /// What was chosen, a sentence each, in a user's words.
    pub choices: Vec<String>,
    /// The training log-likelihood at each pass of an iterative learner.
    pub log_likelihoods: Vec<f64>,
    /// Whether an iterative learner met its tolerance.
    pub converged: Option<bool>,
}

impl Learned {
    /// The result of a learner that does not iterate.
    pub fn new(
        predictor: impl Into<Predictor>,
        trials: Vec<Predictor>,
        choices: Vec<String>,
    ) -> Self {
        Self {
            predictor: predictor.into(),
            trials,
            choices,
            log_likelihoods: Vec::new(),
            converged: None,
        }
    }
}
