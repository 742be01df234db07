use super::{Fold, Learner};
use crate::Progress;
use crate::data::{Sequences, Vocabulary};
use crate::model::Predictor;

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
