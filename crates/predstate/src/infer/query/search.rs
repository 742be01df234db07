//! Answers from the state interface alone: by listing every future, or else by drawing some.

use rand::RngExt;

use super::question::Question;
use super::{Estimate, Querying};
use crate::data::Step;
use crate::infer::plan::Plan;
use crate::model::State;
use crate::random::{Random, draw, stream};
use crate::{Model, Result};

/// Listing is given up past this many prefixes: about what the default draws would cost.
const PREFIXES: usize = 5_000;
/// A future that is still going after this many steps is left undecided, and counts as error.
const LONGEST_FUTURE: usize = 10_000;
/// A future lighter than this is dropped or raised to it at random, which keeps the mean.
const LIGHTEST_FUTURE: f64 = 0.1;
/// Standard errors in half a 95% interval.
const STANDARD_ERRORS: f64 = 1.96;
const STEPS_BETWEEN_REPORTS: usize = 1024;

struct Search<'a> {
    query: &'a Querying,
    model: &'a Model,
    question: &'a Question,
    plan: &'a Plan,
    /// The probability of each outcome that lets the future go on.
    next: Vec<f64>,
    steps: usize,
}

pub(super) fn estimate(
    query: &Querying,
    model: &Model,
    state: &State,
    question: &Question,
    plan: &Plan,
) -> Result<Estimate> {
    let next = vec![0.0; model.outcomes()];
    let mut search = Search { query, model, question, plan, next, steps: 0 };
    match search.enumerate(state)? {
        Some(value) => Ok(Estimate { value, error: 0.0, method: "enumeration" }),
        None => search.sample(state),
    }
}

impl Search<'_> {
    /// Returns the probability that the next outcome counts, and fills `next`.
    fn look(&mut self, state: &mut State, depth: usize) -> Result<f64> {
        self.steps += 1;
        if self.steps.is_multiple_of(STEPS_BETWEEN_REPORTS) {
            self.query.progress.report("answering", 0.0)?;
        }
        self.model.distribution(state, self.plan.action(depth), &mut self.next);
        let (rule, is_last) = (self.question.rule(depth), Some(depth + 1) == self.question.horizon);
        let mut counted = 0.0;
        for ((p, &counts), &goes_on) in self.next.iter_mut().zip(&rule.counts).zip(&rule.goes_on) {
            counted += *p * f64::from(counts);
            *p *= f64::from(goes_on && !is_last);
        }
        Ok(counted)
    }

    fn advance(&self, state: &mut State, depth: usize, symbol: usize) {
        self.model.advance(state, Step { action: self.plan.action(depth), symbol: symbol as u32 });
    }

    /// The sum over every future, unless there are too many.
    fn enumerate(&mut self, state: &State) -> Result<Option<f64>> {
        if self.question.horizon.is_none() {
            return Ok(None);
        }
        let (mut pending, mut prefixes, mut value) = (vec![(state.clone(), 0, 1.0)], 1, 0.0);
        while let Some((mut state, depth, weight)) = pending.pop() {
            value += weight * self.look(&mut state, depth)?;
            for (symbol, &p) in self.next.iter().enumerate().filter(|&(_, &p)| p > 0.0) {
                prefixes += 1;
                if prefixes > PREFIXES {
                    return Ok(None);
                }
                let mut longer = state.clone();
                self.advance(&mut longer, depth, symbol);
                pending.push((longer, depth + 1, weight * p));
            }
        }
        Ok(Some(value))
    }

    fn sample(&mut self, state: &State) -> Result<Estimate> {
        let (mut mean, mut squares, mut undecided) = (0.0, 0.0, 0.0);
        let (samples, mut random) = (self.query.samples as f64, stream(self.query.seed, 0));
        for drawn in 1..=self.query.samples {
            let (value, left) = self.draw_future(state.clone(), &mut random)?;
            let gap = value - mean;
            mean += gap / drawn as f64;
            squares += gap * (value - mean);
            undecided += left / samples;
        }
        let error = STANDARD_ERRORS * (squares / (samples - 1.0) / samples).sqrt();
        let (value, error) = match self.question.is_probability {
            true => (mean.min(1.0), error + undecided),
            false => (mean, if undecided > 0.0 { f64::INFINITY } else { error }),
        };
        Ok(Estimate { value, error, method: "sampling" })
    }

    /// One future's count, and the weight that it left undecided. Each step adds what counts
    /// exactly and draws only among what goes on, so even a rare outcome is estimated well.
    fn draw_future(&mut self, mut state: State, random: &mut Random) -> Result<(f64, f64)> {
        let (mut value, mut weight) = (0.0, 1.0);
        for depth in 0..self.question.horizon.unwrap_or(LONGEST_FUTURE) {
            value += weight * self.look(&mut state, depth)?;
            weight *= self.next.iter().sum::<f64>();
            // In a continuation every future is light, and none may be dropped.
            if weight < LIGHTEST_FUTURE && self.question.rules.len() == 1 {
                let survives = random.random::<f64>() * LIGHTEST_FUTURE < weight;
                weight = LIGHTEST_FUTURE * f64::from(survives);
            }
            if weight == 0.0 {
                break;
            }
            self.advance(&mut state, depth, draw(&self.next, random));
        }
        Ok((value, weight))
    }
}
