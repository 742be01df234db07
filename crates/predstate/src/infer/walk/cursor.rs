//! A place in one sequence.

use std::ops::Range;

use super::STEPS_BETWEEN_REPORTS;
use crate::boost::MOST_OUTPUTS;
use crate::data::{MISSING, Sequence, Step};
use crate::model::covariates::{Outlook, Source};
use crate::model::{Covariates, State, Track};
use crate::{Model, Result};

pub(in crate::infer) struct Cursor<'a> {
    model: Access<'a>,
    pub state: State,
    informed: Option<Informed<'a>>,
    case: usize,
    position: usize,
    impossible: Option<usize>,
    count_steps: &'a dyn Fn(usize) -> Result<()>,
}

pub(super) enum Access<'a> {
    Frozen(&'a Model),
    Learning(&'a mut Model),
}

/// A case's times and attributes, as far as the cursor has come.
pub(super) struct Informed<'a> {
    covariates: &'a Covariates,
    source: &'a Source<'a>,
    /// The steps of the log that are still to come.
    steps: Range<usize>,
    track: Track,
    /// The next event's distribution from the events alone; empty until it is asked for.
    base: Vec<f64>,
    factors: Option<[f64; MOST_OUTPUTS]>,
}

impl Access<'_> {
    fn get(&self) -> &Model {
        match self {
            Self::Frozen(model) => model,
            Self::Learning(model) => model,
        }
    }
}

impl<'a> Informed<'a> {
    pub fn new(covariates: &'a Covariates, source: &'a Source, steps: Range<usize>) -> Self {
        Self {
            covariates,
            source,
            steps,
            track: covariates.start(),
            base: Vec::new(),
            factors: None,
        }
    }

    fn predict(&mut self, model: &Model, state: &mut State) -> &Self {
        if self.base.is_empty() {
            self.base.resize(model.outcomes(), 0.0);
            model.distribution(state, 0, &mut self.base);
            self.factors = Outlook::new(self.covariates, &self.track, &self.base).factors();
        }
        self
    }

    /// Moves past a step, and returns the factor on its probability.
    fn advance(&mut self, model: &Model, state: &mut State, symbol: u32) -> f64 {
        let is_adjusted = self.covariates.adjusts() && symbol != MISSING;
        let factors = if is_adjusted { self.predict(model, state).factors } else { None };
        if let Some(step) = self.steps.next() {
            self.source.record(&mut self.track, step, symbol);
        }
        self.base.clear();
        factors.map_or(1.0, |factors| factors[self.covariates.inputs.rank(symbol)])
    }
}

impl<'a> Cursor<'a> {
    pub(super) fn new(
        model: Access<'a>,
        case: usize,
        informed: Option<Informed<'a>>,
        count_steps: &'a dyn Fn(usize) -> Result<()>,
    ) -> Self {
        let state = model.get().start();
        Self { model, state, informed, case, position: 0, impossible: None, count_steps }
    }

    /// Counts the last steps, and returns the position of the first impossible one.
    pub(super) fn finish(self) -> Result<Option<usize>> {
        (self.count_steps)(self.position % STEPS_BETWEEN_REPORTS + 1)?;
        Ok(self.impossible)
    }

    /// The model, with all that it has learned.
    pub fn model(&self) -> &Model {
        self.model.get()
    }

    /// The first of the cases that will share the answer.
    pub fn case(&self) -> usize {
        self.case
    }

    /// Writes the probability of each outcome after `action`.
    pub fn distribution(&mut self, action: u32, out: &mut [f64]) {
        let Some(informed) = &mut self.informed else {
            return self.model.get().distribution(&mut self.state, action, out);
        };
        let own = informed.predict(self.model.get(), &mut self.state);
        out.copy_from_slice(&own.base);
        own.factors.inspect(|factors| own.covariates.inputs.reweigh(out, factors));
    }

    /// Moves past a step and returns its probability. Fails only if interrupted.
    #[inline]
    pub fn advance(&mut self, step: Step) -> Result<f64> {
        let factor = match &mut self.informed {
            Some(informed) => informed.advance(self.model.get(), &mut self.state, step.symbol),
            None => 1.0,
        };
        let probability = match &mut self.model {
            Access::Frozen(model) => model.advance(&mut self.state, step),
            Access::Learning(model) => model.learn(&mut self.state, step),
        };
        if probability <= 0.0 {
            self.impossible.get_or_insert(self.position);
        }
        self.position += 1;
        if self.position.is_multiple_of(STEPS_BETWEEN_REPORTS) {
            (self.count_steps)(STEPS_BETWEEN_REPORTS)?;
        }
        Ok(factor * probability)
    }

    /// Moves past a whole sequence, and returns `−ln P` of it.
    pub fn log_loss(&mut self, sequence: Sequence) -> Result<f64> {
        let logs = sequence.steps().map(|step| Ok(self.advance(step)?.ln()));
        Ok(0.0 - logs.sum::<Result<f64>>()? + self.state.underflow())
    }

    /// Moves past a whole sequence.
    pub fn follow(&mut self, sequence: Sequence) -> Result<()> {
        sequence.steps().try_for_each(|step| self.advance(step).map(drop))
    }
}
