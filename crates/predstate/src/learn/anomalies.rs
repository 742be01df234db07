//! What a fit measures for anomalies, and the search of a log that has no model.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::folds::{self, Fold};
use super::{Learner, Training, episodes, ngram};
use crate::data::{EventLog, Fingerprint, Sequence};
use crate::infer::anomalies::{FoldModel, STREAM_STEPS, calibrate};
use crate::infer::{Anomalies, Detecting};
use crate::model::{Calibration, Covariates};
use crate::{Error, Model, Result};

/// Where the learner has not predicted every step held out, trigrams do, each of half the data.
const STAND_IN_ORDER: usize = 3;
/// Enough steps to know which trigrams are rare, in a few hundredths of a second.
const STAND_IN_STEPS: usize = 500_000;

impl Detecting {
    /// Learns what is normal from a log, and judges each of its cases by the others.
    pub fn search(&self, learner: &Learner, log: &EventLog) -> Result<Anomalies> {
        let log = &*learner.weighted(log);
        let training = learner.prepare(log, None)?;
        // Nothing is predicted from the attributes, so none can give an outcome away, and no trees
        // are needed.
        let trust = log.attributes.columns.iter().map(|(name, _)| name.clone()).collect();
        let trusting = Learner { trust, ..learner.clone() };
        let inputs = trusting.inputs(log, &training.vocabulary.encode(log)?)?;
        let mut model = learner.fit_training(&training)?;
        model.covariates = inputs.map(|inputs| {
            let (design, next, wait, time_left, prospects) = Default::default();
            Arc::new(Covariates { inputs, design, next, wait, time_left, prospects })
        });
        model.calibrate_inputs(log)?;
        if model.calibration.is_none() {
            let error = Error::input("there is too little to judge any case by the others");
            return Err(error.at(&log.source).help("fit a model on more data, and name it first"));
        }
        self.anomalies(&model, log)
    }
}

impl Training {
    /// How surprising normal data is to the `model` of all of it, by the models of the first folds.
    pub(super) fn calibrate(&self, model: &Model, fold_models: &[Model]) -> Option<Calibration> {
        let (data, tried) = (&self.data, &self.folds[..fold_models.len()]);
        let is_stream =
            data.is_stream() || (!self.is_validated() && folds::is_cut(data, tried.first()?));
        let held: f64 = tried.iter().map(|fold| fold.held_out.weighted_steps()).sum();
        let is_all_held_out = !self.is_validated()
            && held >= data.weighted_steps() * (1.0 - 1e-9)
            && !(is_stream && data.symbols().len() > STREAM_STEPS);
        let halves = if is_all_held_out { Vec::new() } else { folds::halves(data, is_stream) };
        let stand_in = |half: &Fold| {
            let train = half.train.first_steps(STAND_IN_STEPS);
            let predictor = episodes::fit(&train, |data| ngram::fit(data, STAND_IN_ORDER));
            Model::new(self.vocabulary.clone(), predictor, self.unseen)
        };
        let stand_ins: Vec<_> = halves.par_iter().map(stand_in).collect();
        let folds = self.with_models(tried, fold_models, folds::parts(data));
        calibrate(model, data, is_stream, &folds, &self.with_models(&halves, &stand_ins, 2))
    }

    /// Folds of a split into so many `parts`, each with its model.
    fn with_models<'a>(
        &self,
        folds: &'a [Fold],
        models: &'a [Model],
        parts: usize,
    ) -> Vec<FoldModel<'a>> {
        let cuts = folds::cuts(&self.data, folds, parts);
        let with_model = |(index, (fold, model)): (usize, (&'a Fold, &'a Model))| {
            let before = cuts.get(index).into_iter().flatten().zip(self.data.iter());
            let start = |(cut, whole): (&Range<usize>, Sequence)| {
                whole.slice(0..cut.start).steps().fold(Fingerprint::default(), Fingerprint::then)
            };
            let Fold { train, held_out } = fold;
            let judged = self.judged(fold, held_out);
            FoldModel { model, train, held_out, judged, starts: before.map(start).collect() }
        };
        folds.iter().zip(models).enumerate().map(with_model).collect()
    }
}
