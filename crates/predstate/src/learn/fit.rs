//! From a log to a model.

use std::sync::Arc;

use super::covariates::{Moments, Stretch};
use super::training::{Fitted, Training};
use super::{Effort, Learner, episodes};
use crate::data::EventLog;
use crate::{Model, Result};

const LAST_EVENTS_SHOWN: usize = 5;
/// Boosted trees learn from about so many steps, at the usual effort.
const BOOSTED_STEPS: f64 = 120_000.0;
/// The prefixes for the correction of the steps left come from about so many.
const CORRECTED_STEPS: f64 = 50_000.0;

impl Learner {
    /// Learns a model, holding out parts of the log to make its choices.
    pub fn fit(&self, log: &EventLog) -> Result<Model> {
        self.fit_validated(log, None)
    }

    /// Learns a model, making its choices on `validation` if that is given.
    pub fn fit_validated(&self, log: &EventLog, validation: Option<&EventLog>) -> Result<Model> {
        let log = &*self.weighted(log);
        let training = self.prepare(log, validation)?;
        let (data, progress) = (
            training.data.thinned(CORRECTED_STEPS / training.data.symbols().len() as f64),
            self.progress.part(1.0..1.0),
        );
        let mut model = self.fit_prepared(log, training)?;
        if self.effort != Effort::Quick {
            model.correction = model.fit_correction(&data, self.seed, &progress)?;
        }
        Ok(model)
    }

    /// The same for a log whose weights are final, and the `training` that was made of it.
    pub(super) fn fit_prepared(&self, log: &EventLog, training: Training) -> Result<Model> {
        let mut model = match log.times.is_none() && log.attributes.columns.is_empty() {
            true => self.fit_training(&training)?,
            false => self.fit_with_covariates(log, training)?,
        };
        self.learn_rewards(log, &mut model)?;
        model.calibrate_inputs(log)?;
        model.reading.clone_from(&log.reading);
        episodes::keep_goals(log, &mut model);
        if let Some(summary) = model.summary.as_mut().filter(|summary| summary.sequences > 1.0) {
            summary.last_events = log.last_events().into_iter().take(LAST_EVENTS_SHOWN).collect();
            summary.may_be_unfinished = summary.ends && log.seems_unfinished();
            summary.unused_columns.clone_from(&log.unused_columns);
        }
        Ok(model)
    }

    fn fit_with_covariates(&self, log: &EventLog, mut training: Training) -> Result<Model> {
        let cases = training.vocabulary.encode(log)?;
        let Some(inputs) = self.inputs(log, &cases)? else { return self.fit_training(&training) };
        let most = (BOOSTED_STEPS * self.effort.scale().sqrt()) as usize;
        let wanted_held_out = if self.adjusts_events(&inputs) { most } else { 0 };
        let of_events =
            Self { wanted_held_out, progress: self.progress.part(0.0..0.5), ..self.clone() };
        let Fitted { mut model, mut fold_models } = of_events.fit_with_folds(&training)?;
        // Trees must start from predictions that did not see the step, as they will in use.
        if training.is_validated() && self.adjusts_events(&inputs) {
            training = self.prepare(log, None)?;
            fold_models = of_events.fit_with_folds(&training)?.fold_models;
        }
        let held_out =
            training.held_out(&cases, fold_models.len()).into_iter().map(|own| Stretch {
                case: own.case,
                steps: own.steps,
                model: &fold_models[own.fold],
                is_held_out: true,
            });
        let stretches = Stretch::choose(&cases, held_out.collect(), &model, most);
        let progress = &self.progress.part(0.5..1.0);
        let moments = Moments::new(&inputs, (log, &cases), &stretches, self.seed, progress)?;
        let Some(learned) = self.fit_covariates(inputs, &moments, progress)? else {
            return Ok(model);
        };
        model.summary.iter_mut().for_each(|summary| learned.summarize(&moments, summary));
        model.covariates = Some(Arc::new(learned.covariates));
        Ok(model)
    }
}
