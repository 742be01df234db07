//! A log made ready to learn from, and what is measured on the parts held out of it.

use std::borrow::Cow;

use rayon::prelude::*;

use super::census::Census;
use super::{
    Fold, Learned, Learner, Method, Task, auto, ctw, episodes, folds, hmm, ngram, spectral,
};
use crate::data::{EventLog, Sequences, Vocabulary};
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

/// What a fit made.
pub(super) struct Fitted {
    /// The model of all the data.
    pub model: Model,
    /// For the first few folds, a model of that fold's `train` alone.
    pub fold_models: Vec<Model>,
}

impl Learner {
    /// What the user should know about how a log's weights are taken.
    pub fn weights_note(&self, log: &EventLog) -> Option<crate::Hint> {
        crate::data::rescale_weights(&mut log.sequences.weights().to_vec(), self.survey_weights)
    }

    /// A log with the weights that a fit gives its cases: counts as they are, and shares scaled to
    /// their effective size.
    pub(crate) fn weighted<'a>(&self, log: &'a EventLog) -> Cow<'a, EventLog> {
        let (mut weights, mut log) = (log.sequences.weights().to_vec(), Cow::Borrowed(log));
        crate::data::rescale_weights(&mut weights, self.survey_weights);
        if weights != log.sequences.weights() {
            log.to_mut().sequences.weights_mut().copy_from_slice(&weights);
        }
        log
    }

    /// Makes a log ready to learn from.
    pub(super) fn prepare(
        &self,
        log: &EventLog,
        validation: Option<&EventLog>,
    ) -> Result<Training> {
        let log = &*self.weighted(log);
        let census = Census::of(log);
        let vocabulary = census.vocabulary(self.ends).map_err(|error| error.at(&log.source))?;
        let data = census.encode(log, &vocabulary)?;
        let validation = validation.map(|log| census.encode(&self.weighted(log), &vocabulary));
        let validation = validation.transpose()?;
        Ok(Training::new(&census, vocabulary, &data, validation.as_ref(), self.seed))
    }

    /// Learns a model from prepared data.
    pub(super) fn fit_training(&self, training: &Training) -> Result<Model> {
        self.fit_with_folds(training).map(|fitted| fitted.model)
    }

    /// Learns a model from prepared data, and keeps the models of its folds.
    pub(super) fn fit_with_folds(&self, training: &Training) -> Result<Fitted> {
        self.check()?;
        let Training { vocabulary, data, folds, unseen } = training;
        let task =
            Task { settings: self, vocabulary, data, folds, progress: self.progress.clone() };
        let method = match self.method {
            Method::Auto => auto::learn,
            Method::Ctw => ctw::learn,
            Method::Hmm => hmm::learn,
            Method::SuffixHistory => spectral::suffix_history,
            Method::Tpsr => spectral::tpsr,
            Method::Sharpen => spectral::sharpen,
            Method::Psr => spectral::psr,
        };
        let Learned { predictor, trials, choices, log_likelihoods, converged } =
            episodes::learn(&task, method)?;
        let tried = &folds[..trials.len()];
        let baseline = |(name, order): (&str, usize)| {
            let plain: Vec<_> = tried
                .par_iter()
                .map(|fold| episodes::fit(&fold.train, |data| ngram::fit(data, order)))
                .collect();
            Some((name.to_owned(), training.held_out_loss(&plain)?))
        };
        let named = |predictor| Model::new(vocabulary.clone(), predictor, *unseen);
        let fold_models: Vec<_> = trials.into_iter().map(named).collect();
        let mut model = named(predictor);
        let held_out = || training.held_out_loss(fold_models.iter().map(Model::predictor));
        let losses =
            || rayon::join(held_out, || BASELINES.into_par_iter().filter_map(baseline).collect());
        let (calibration, (held_out_log_loss, baselines)) =
            rayon::join(|| training.calibrate(&model, &fold_models), losses);
        let summary = Summary {
            method: self.method.to_string(),
            sequences: data.weights().iter().sum(),
            events: data.symbol_counts()[..vocabulary.events.len()].iter().sum(),
            distinct_events: vocabulary.events.len(),
            ends: vocabulary.ends,
            choices,
            held_out_log_loss,
            baselines,
            log_likelihoods,
            converged,
            ..Summary::default()
        };
        model.calibration = calibration;
        model.summary = Some(summary);
        Ok(Fitted { model, fold_models })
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
        let (data, copies) = folds::merge_and_shuffle(data, seed);
        let folds = match validation {
            Some(held_out) => vec![Fold {
                train: data.clone(),
                held_out: folds::merge_and_shuffle(held_out, seed).0,
            }],
            None => folds::split_copies(&data, &copies),
        };
        Self { unseen: census.unseen_probability(&vocabulary), vocabulary, data, folds }
    }

    /// Whether the only fold holds out other data, and trains on all of this.
    pub(super) fn is_validated(&self) -> bool {
        matches!(&self.folds[..], [only] if only.train == self.data)
    }

    /// The steps of the training log's `cases`, encoded and in any order, that one of the first
    /// `fold_models` did not train on. There are none if the fit was validated on other data.
    pub(super) fn held_out(
        &self,
        cases: &Sequences,
        fold_models: usize,
    ) -> Vec<folds::HeldOutSteps> {
        match self.is_validated() {
            true => Vec::new(),
            false => folds::held_out_steps(cases, &self.data, &self.folds[..fold_models]),
        }
    }

    /// Held-out data as a fold's model takes it: an event that it did not train on is unseen.
    pub(super) fn judged(&self, fold: &Fold, held_out: &Sequences) -> Sequences {
        if self.unseen > 0.0 { fold.with_unseen(held_out) } else { held_out.clone() }
    }

    /// Nats an event over the first folds, each predicted by its own model. A fold meets more
    /// unseen events than the model of all the data will, so those are charged at that model's rate.
    fn held_out_loss<'a>(&self, models: impl IntoIterator<Item = &'a Predictor>) -> Option<f64> {
        let (mut loss, mut known, mut unseen) = (0.0, 0.0, 0.0);
        for (model, fold) in models.into_iter().zip(&self.folds) {
            let held_out = self.judged(fold, &fold.held_out);
            loss += total_loss(model, &held_out);
            known += held_out.symbol_counts().iter().sum::<f64>();
            for own in held_out.iter() {
                let is_unseen = |&&symbol: &&u32| symbol == self.vocabulary.unseen();
                unseen += own.weight * own.symbols.iter().filter(is_unseen).count() as f64;
            }
        }
        let share = if self.is_validated() { unseen / (known + unseen) } else { self.unseen };
        let of_known = (1.0 - share) * (loss / known - (1.0 - self.unseen).ln());
        let of_unseen = if self.unseen > 0.0 { -share * self.unseen.ln() } else { 0.0 };
        Some(of_known + of_unseen).filter(|loss| loss.is_finite())
    }
}
