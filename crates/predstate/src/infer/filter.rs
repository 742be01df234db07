//! Following one sequence as it happens, at a constant cost a step.

use std::sync::Arc;

use super::predict::Prediction;
use crate::data::Step;
use crate::model::State;
use crate::{Model, Result};

/// A model and its state in one running sequence. A step allocates nothing.
///
/// ```
/// use predstate::infer::Filter;
/// use predstate::{EventLog, Learner, Method};
///
/// let model = Learner::new(Method::Ctw).fit(&EventLog::from_cases([["ping", "pong"]; 50]))?;
/// let mut filter = Filter::new(model).adapting(true);
/// assert!(filter.push(None, "ping")? > 0.9);
/// assert_eq!(filter.predict(None)?.likeliest().0, "pong");
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Filter {
    model: Arc<Model>,
    state: State,
    next: Vec<f64>,
    adapt: bool,
}

impl Filter {
    /// Starts a sequence, with the model frozen.
    pub fn new(model: impl Into<Arc<Model>>) -> Self {
        let model = model.into();
        Self { state: model.start(), next: vec![0.0; model.outcomes()], adapt: false, model }
    }

    /// Sets whether the model learns from each event. A model that others share is copied first.
    #[must_use]
    pub fn adapting(self, adapt: bool) -> Self {
        Self { adapt, ..self }
    }

    /// The model, with all that it has learned.
    pub fn model(&self) -> &Arc<Model> {
        &self.model
    }

    /// The state after the steps so far.
    pub fn state(&self) -> &State {
        &self.state
    }

    /// Moves past an event, and returns the probability that it had: 0 if it was impossible, after
    /// which the state recovers. An empty name is a missing event. A model that adapts takes a new
    /// event among its outcomes, and one that cannot adapt is an error.
    pub fn push(&mut self, action: Option<&str>, event: &str) -> Result<f64> {
        let action = self.model.action_or_only(action)?;
        if self.adapt {
            self.model.check_adapts()?;
            if self.model.vocabulary().symbol(event) == self.model.vocabulary().unseen() {
                Arc::make_mut(&mut self.model).add_events([event])?;
                self.next.resize(self.model.outcomes(), 0.0);
            }
        }
        Ok(self.push_step(Step { action, symbol: self.model.vocabulary().symbol(event) }))
    }

    /// As [`push`](Self::push), by the ids of the model's vocabulary.
    ///
    /// # Panics
    /// If the model has no such action.
    pub fn push_step(&mut self, step: impl Into<Step>) -> f64 {
        match self.adapt {
            true => Arc::make_mut(&mut self.model).learn(&mut self.state, step.into()),
            false => self.model.advance(&mut self.state, step.into()),
        }
    }

    /// The probability of each outcome after an action, in the order of [`Model::outcome_names`].
    ///
    /// # Panics
    /// If the model has no such action. A model without actions has action 0.
    pub fn distribution(&mut self, action: u32) -> &[f64] {
        self.model.distribution(&mut self.state, action, &mut self.next);
        &self.next
    }

    /// What comes next, by name.
    pub fn predict(&mut self, action: Option<&str>) -> Result<Prediction> {
        self.distribution(self.model.action_or_only(action)?);
        Ok(Prediction::new(self.model.outcome_names(), self.next.iter().copied()))
    }

    /// Starts a new sequence, keeping what was learned.
    pub fn reset(&mut self) {
        self.state = self.model.start();
    }
}
