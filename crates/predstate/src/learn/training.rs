//! A log made ready to learn from, and what is measured on the parts held out of it.

use rayon::prelude::*;

use super::census::Census;
use super::{Fold, Learned, Learner, Method, Task, auto, ctw, folds, hmm, ngram, spectral};
use crate::data::{EventLog, Sequences, Vocabulary};
use crate::infer::anomalies::{Trial, calibrate};
use crate::infer::score::total_loss;
use crate::model::{Predictor, Summary};
use crate::{Model, Result};

/// The plain models that a fit is set beside, each with its n-gram order.
const BASELINES: [(&str, usize); 2] = [("event frequencies", 1), ("the last event", 2)];

/// A log made ready to learn from: encoded, merged and split.
#[derive(Clone, Debug)]
pub(super) struct Training {
    /// The names of its symbols.
    pub vocabulary: Vocabulary,
    /// All of it, shuffled, each distinct sequence once with its weight.
    pub data: Sequences,
    /// Its splits; just one if validation data was given.
    pub folds: Vec<Fold>,
    /// The probability to keep for an event not seen in it.
    pub unseen: f64,
}

impl Learner {
    /// Makes a log ready to learn from.
    pub(super) fn prepare(
        &self,
        log: &EventLog,
        validation: Option<&EventLog>,
    ) -> Result<Training> {
        let census = Census::of(log);
        let vocabulary = census.vocabulary(self.ends).map_err(|error| error.at(&log.source))?;
        let data = census.encode(log, &vocabulary)?;
        let validation = validation.map(|log| census.encode(log, &vocabulary)).transpose()?;
        Ok(Training::new(&census, vocabulary, &data, validation.as_ref(), self.seed))
    }

    /// Learns a model from prepared data.
    pub(super) fn fit_training<'a>(&self, training: &'a Training) -> Result<Model> {
        self.check()?;
        let Training { vocabulary, data, folds, unseen } = training;
        let task =
            Task { settings: self, vocabulary, data, folds, progress: self.progress.clone() };
        let Learned { predictor, trials, choices, log_likelihoods, converged } = match self.method {
            Method::Auto => auto::learn(&task),
            Method::Ctw => ctw::learn(&task),
            Method::Hmm => hmm::learn(&task),
            Method::SuffixHistory => spectral::suffix_history(&task),
            Method::Tpsr => spectral::tpsr(&task),
            Method::Sharpen => spectral::sharpen(&task),
            Method::Psr => spectral::psr(&task),
        }?;
        let tried = &folds[..trials.len()];
        let baseline = |(name, order): (&str, usize)| {
            let plain: Vec<_> =
                tried.par_iter().map(|fold| ngram::fit(&fold.train, order)).collect();
            Some((name.to_owned(), training.held_out_loss(&plain)?))
        };
        let named = |predictor| Model::new(vocabulary.clone(), predictor, *unseen);
        let trial = |(model, Fold { train, held_out }): (_, &'a Fold)| Trial {
            model: named(model),
            train,
            held_out,
        };
        let trials: Vec<_> = trials.into_iter().zip(tried).map(trial).collect();
        let held_out =
            || training.held_out_loss(trials.iter().map(|trial| trial.model.predictor()));
        let losses =
            || rayon::join(held_out, || BASELINES.into_par_iter().filter_map(baseline).collect());
        let (calibration, (held_out_log_loss, baselines)) =
            rayon::join(|| calibrate(data, &trials), losses);
        let summary = Summary {
            method: self.method.to_string(),
            sequences: data.weights().iter().sum(),
            events: data.symbol_counts()[..vocabulary.events.len()].iter().sum(),
            distinct_events: vocabulary.events.len(),
            ends: vocabulary.ends,
            last_events: Vec::new(),
            choices,
            held_out_log_loss,
            baselines,
            log_likelihoods,
            converged,
        };
        let mut model = named(predictor);
        model.calibration = calibration;
        model.summary = Some(summary);
        Ok(model)
    }
}

impl Training {
    pub(super) fn new(
        census: &Census,
        vocabulary: Vocabulary,
        data: &Sequences,
        validation: Option<&Sequences>,
        seed: u64,
    ) -> Self {
        let data = folds::merge_and_shuffle(data, seed);
        let folds = match validation {
            Some(held_out) => vec![Fold {
                train: data.clone(),
                held_out: folds::merge_and_shuffle(held_out, seed),
            }],
            None => folds::split(&data),
        };
        Self { unseen: census.unseen_probability(&vocabulary), vocabulary, data, folds }
    }

    /// Nats a known event over the first folds, each predicted by its own model.
    fn held_out_loss<'a>(&self, trials: impl IntoIterator<Item = &'a Predictor>) -> Option<f64> {
        let (mut loss, mut events) = (0.0, 0.0);
        for (trial, Fold { held_out, .. }) in trials.into_iter().zip(&self.folds) {
            loss += total_loss(trial, held_out);
            events += held_out.symbol_counts().iter().sum::<f64>();
        }
        Some(loss / events - (1.0 - self.unseen).ln()).filter(|loss| loss.is_finite())
    }
}
