//! A question about events, put to one history and then to each case that has it.

use std::sync::OnceLock;

use super::guide::Guide;
use super::linear::Linear;
use super::question::Question;
use super::search::{Exploration, STANDARD_ERRORS};
use super::{Estimate, Querying, TREES};
use crate::data::Sequence;
use crate::infer::futures::{Futures, LONGEST_FUTURE};
use crate::infer::plan::Plan;
use crate::infer::standing::Tilt;
use crate::kernel::dot;
use crate::model::State;
use crate::{Model, Result};

/// A tilt is measured on a future for every so many samples. It needs few, since the same futures
/// are weighed with and without it.
const SAMPLES_A_FUTURE: usize = 10;

pub(super) struct Asker<'a> {
    pub query: &'a Querying,
    pub model: &'a Model,
    pub question: &'a Question,
    pub plans: &'a [Plan],
    pub linear: Option<&'a Linear>,
    pub guide: Option<Guide>,
}

/// What the cases with one history share. Each part is found when the first of them needs it.
pub(super) struct PreparedHistory<'a> {
    pub steps: Sequence<'a>,
    pub state: State,
    /// The next event's distribution, after the first action.
    pub next: Vec<f64>,
    untilted: OnceLock<Result<Estimate>>,
    /// Futures, with what each counts.
    futures: OnceLock<Result<(Futures, Vec<f64>)>>,
}

impl Asker<'_> {
    pub fn history<'a>(&self, steps: Sequence<'a>, state: &mut State) -> PreparedHistory<'a> {
        let mut next = vec![0.0; self.model.outcomes()];
        self.model.distribution(state, 0, &mut next);
        PreparedHistory {
            steps,
            state: state.clone(),
            next,
            untilted: OnceLock::new(),
            futures: OnceLock::new(),
        }
    }

    /// The answer from the events alone, for one of so many `cases`.
    pub fn untilted(
        &self,
        history: &PreparedHistory,
        plan: usize,
        cases: usize,
    ) -> Result<Estimate> {
        match self.linear {
            Some(linear) => Ok(linear.estimate(&history.state, plan)),
            None => {
                Exploration::new(self, history, plan).estimate(cases < rayon::current_num_threads())
            }
        }
    }

    /// The answer for a case with times and attributes.
    pub fn tilted(&self, history: &PreparedHistory, tilt: Option<Tilt>) -> Result<Estimate> {
        // Other threads wait for it, so it must not wait for them.
        let untilted =
            || history.untilted.get_or_init(|| self.untilted(history, 0, usize::MAX)).clone();
        let Some(tilt) = tilt else { return untilted() };
        if let Some(value) = self.learned(&tilt) {
            return Ok(Estimate { value, error: 0.0, method: TREES });
        }
        let futures = history.futures.get_or_init(|| self.futures(history));
        let (Estimate { value, error, .. }, (futures, counts)) =
            (untilted()?, futures.as_ref().map_err(Clone::clone)?);
        let tilted = futures.tilted(&tilt);
        let [before, after] = [&futures.weights, &tilted].map(|weights| dot(weights, counts));
        let shifts = tilted.iter().zip(&futures.weights).zip(counts);
        let squares: f64 = shifts
            .map(|((new, old), count)| (new * (count - after) - old * (count - before)).powi(2))
            .sum();
        // The tilt scales the answer, or its odds, as it does that of the futures.
        let ratio = |after: f64, before: f64| if before > 1e-12 { after / before } else { 1.0 };
        let yes = value * ratio(after, before);
        let no = (1.0 - value) * ratio(1.0 - after, 1.0 - before);
        let value = if self.question.is_probability { ratio(yes, yes + no.max(0.0)) } else { yes };
        Ok(Estimate {
            value,
            error: error.hypot(STANDARD_ERRORS * squares.sqrt()),
            method: "sampling",
        })
    }

    /// The answer, if the trees give it directly: one step, or one event before the end.
    fn learned(&self, Tilt { next, prospects }: &Tilt) -> Option<f64> {
        let rule = self.question.rule(0);
        let at_once = dot(next, &rule.counted);
        if self.question.horizon == Some(1) {
            return Some(at_once);
        }
        let events = &self.model.covariates()?.prospects.as_ref()?.events;
        let output = events.iter().position(|&event| rule.counts[event as usize])?;
        let is_one_event =
            self.question.is_probability && rule.counts.iter().filter(|&&own| own).count() == 1;
        let stopping: f64 = rule.stops.iter().map(|&symbol| next[symbol]).sum();
        let later = prospects.filter(|_| is_one_event && self.question.horizon.is_none())?[output];
        Some(at_once + (1.0 - stopping).max(0.0) * later)
    }

    fn futures(&self, history: &PreparedHistory) -> Result<(Futures, Vec<f64>)> {
        let Self { query, model, question, plans, .. } = self;
        // Prospects are of whole futures.
        let horizon = question
            .horizon
            .filter(|_| model.covariates().is_none_or(|own| own.prospects.is_none()));
        let size =
            (query.samples.div_ceil(SAMPLES_A_FUTURE).max(2), horizon.unwrap_or(LONGEST_FUTURE));
        let futures =
            Futures::draw(model, (&history.state, &plans[0]), size, query.seed, &query.progress)?;
        let counts = futures.iter().map(|future| question.count(future)).collect();
        Ok((futures, counts))
    }
}
