use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Calibration, Covariates, LearnedRewards, Predictor, Process, State, Summary};
use crate::data::{MISSING, Step, Vocabulary};
use crate::error::ensure;
use crate::{Matrix, Result};

/// No sum of a correction's weights can overflow.
const LARGEST_WEIGHT: f64 = 1e100;

/// A sequence model with the names of its events: what is fitted, saved and asked.
///
/// It keeps a share of each prediction for an event not seen in training, and gives the rest to
/// its [`Predictor`].
#[derive(Clone, Debug)]
pub struct Model {
    pub(crate) vocabulary: Vocabulary,
    pub(crate) predictor: Predictor,
    pub(crate) unseen: f64,
    /// The symbols of events that were [added](Self::add_events), and have not yet occurred.
    pub(crate) awaited: Range<usize>,
    /// What uses times and attributes, if its log had any.
    pub(crate) covariates: Option<Arc<Covariates>>,
    /// Weights that make the draws for the steps left steadier. They do not change their mean.
    pub(crate) correction: Option<Matrix>,
    /// How it was fitted, if it was.
    pub summary: Option<Summary>,
    /// How surprising normal data is to it, if that was measured.
    pub calibration: Option<Calibration>,
    /// The rewards of its log, if that had any.
    pub rewards: Option<LearnedRewards>,
    /// The flags that its log was read with, by name. Later files are read with them too.
    pub reading: BTreeMap<String, String>,
}

impl Model {
    /// Names a predictor's symbols, keeping the probability `unseen` for other events.
    ///
    /// # Panics
    /// If the vocabulary and the predictor differ in shape.
    pub fn new(vocabulary: Vocabulary, predictor: impl Into<Predictor>, unseen: f64) -> Self {
        let predictor = predictor.into();
        assert_eq!(vocabulary.shape(), predictor.shape());
        Self::unchecked(vocabulary, predictor, unseen)
    }

    /// The same for parts from a file, which [`validate`](Self::validate) then checks.
    pub(crate) fn unchecked(vocabulary: Vocabulary, predictor: Predictor, unseen: f64) -> Self {
        let (awaited, covariates, summary, calibration, rewards, reading) = Default::default();
        Self {
            vocabulary,
            predictor,
            unseen,
            awaited,
            covariates,
            correction: None,
            summary,
            calibration,
            rewards,
            reading,
        }
    }

    /// The names that it knows.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// The bare model.
    pub fn predictor(&self) -> &Predictor {
        &self.predictor
    }

    /// What uses times and attributes, if its log had any. [`distribution`](Self::distribution) and
    /// [`advance`](Self::advance) see the events alone.
    pub fn covariates(&self) -> Option<&Covariates> {
        self.covariates.as_deref()
    }

    /// The probability kept at each step for an event not seen in training.
    pub fn unseen(&self) -> f64 {
        self.unseen
    }

    /// The length of a distribution: the symbols, and then "unseen" if it has any probability.
    pub fn outcomes(&self) -> usize {
        self.vocabulary.shape().symbols + usize::from(self.unseen > 0.0)
    }

    /// The state before any step.
    pub fn start(&self) -> State {
        self.predictor.start()
    }

    /// Writes the probability of each of the [`outcomes`](Self::outcomes) after `action`.
    pub fn distribution(&self, state: &mut State, action: u32, out: &mut [f64]) {
        let (known, unseen) = out.split_at_mut(self.vocabulary.shape().symbols);
        self.predictor.distribution(state, action, known);
        known.iter_mut().for_each(|p| *p *= 1.0 - self.unseen);
        let awaited: f64 = known[self.awaited.clone()].iter_mut().map(std::mem::take).sum();
        unseen.fill(self.unseen + awaited);
    }

    /// Moves the state past a step, and returns its probability: 1 if the event is missing.
    #[inline]
    pub fn advance(&self, state: &mut State, step: Step) -> f64 {
        self.charge(step, self.predictor.advance(state, step))
    }

    /// As [`advance`](Self::advance), and then the model learns from the step.
    pub fn learn(&mut self, state: &mut State, step: Step) -> f64 {
        let bare = self.predictor.learn(state, step);
        if self.awaited.contains(&(step.symbol as usize)) {
            self.awaited.start = step.symbol as usize + 1;
            return self.unseen;
        }
        self.charge(step, bare)
    }

    #[inline]
    fn charge(&self, step: Step, bare: f64) -> f64 {
        match step.symbol {
            MISSING => 1.0,
            symbol if symbol == self.vocabulary.unseen() => self.unseen,
            _ => bare * (1.0 - self.unseen),
        }
    }

    /// Checks a model that came from outside, so that using it can neither panic nor give NaN.
    pub fn validate(&self) -> Result<()> {
        ensure(self.vocabulary.shape().symbols > 0, "the model has no events")?;
        self.predictor.validate()?;
        ensure(
            self.vocabulary.shape() == self.predictor.shape(),
            "the names do not fit the model",
        )?;
        ensure((0.0..1.0).contains(&self.unseen), "the share for unseen events is no probability")?;
        let mut weights = self.correction.iter().flat_map(Matrix::values);
        ensure(weights.all(|own| own.abs() < LARGEST_WEIGHT), "a correction is impossible")?;
        self.covariates.iter().try_for_each(|own| own.validate(self.vocabulary.shape()))?;
        self.rewards.iter().try_for_each(|learned| learned.validate(self.vocabulary.shape()))?;
        self.calibration.as_ref().map_or(Ok(()), |found| found.validate(self.vocabulary.shape()))
    }
}
