//! From a log to a model.

use super::Learner;
use crate::data::EventLog;
use crate::{Model, Result};

const LAST_EVENTS_SHOWN: usize = 5;

impl Learner {
    /// Learns a model, holding out parts of the log to make its choices.
    pub fn fit(&self, log: &EventLog) -> Result<Model> {
        self.fit_validated(log, None)
    }

    /// Learns a model, making its choices on `validation` if that is given.
    pub fn fit_validated(&self, log: &EventLog, validation: Option<&EventLog>) -> Result<Model> {
        let mut model = self.fit_training(&self.prepare(log, validation)?)?;
        model.reading.clone_from(&log.reading);
        if let Some(summary) = model.summary.as_mut().filter(|summary| summary.sequences > 1.0) {
            summary.last_events = log.last_events().into_iter().take(LAST_EVENTS_SHOWN).collect();
        }
        Ok(model)
    }
}
