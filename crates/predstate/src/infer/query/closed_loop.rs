//! Questions about the future under a policy, whose actions depend on what is observed.

use rayon::prelude::*;

use super::Querying;
use super::question::Question;
use crate::data::{Column, EventLog, Sheet, Step};
use crate::infer::history::running_cases;
use crate::infer::walk::named;
use crate::infer::world::{Actor, Situation, World};
use crate::random::{Random, stream};
use crate::{Error, Model, Result};

/// A return is summed until the discount has left this much of it.
const WEIGHT_LEFT: f64 = 1e-4;
/// A future that is still going after this many steps is left undecided, and counts as error.
const LONGEST_FUTURE: usize = 10_000;
/// Standard errors in half a 95% interval.
const STANDARD_ERRORS: f64 = 1.96;

/// One simulated future.
struct Future<'a> {
    world: &'a World<'a>,
    situation: Situation,
    actor: Box<dyn Actor + 'a>,
    random: Random,
}

impl Future<'_> {
    /// The next outcome, and the mean reward of the action before it.
    fn step(&mut self) -> (u32, f64) {
        let action = self.actor.action();
        let reward = self.world.mean_reward(&self.situation, action).unwrap_or(0.0);
        let (symbol, _) = self.world.step(&mut self.situation, action, &mut self.random);
        self.actor.observe(Step { action, symbol });
        (symbol, reward)
    }

    fn discounted_return(&mut self, discount: f64) -> f64 {
        let (end, mut total, mut weight) = (self.world.model.vocabulary().shape().end(), 0.0, 1.0);
        while weight > WEIGHT_LEFT {
            let (symbol, reward) = self.step();
            total += weight * reward;
            weight *= if Some(symbol) == end { 0.0 } else { discount };
        }
        total
    }

    /// What it counts, and whether that is decided.
    fn count(&mut self, question: &Question) -> (f64, bool) {
        let mut count = 0.0;
        for depth in 0..question.horizon.unwrap_or(LONGEST_FUTURE) {
            let (rule, symbol) = (question.rule(depth), self.step().0 as usize);
            count += rule.counted[symbol];
            if !rule.goes_on[symbol] {
                return (count, true);
            }
        }
        (count, question.horizon.is_some())
    }
}

impl Querying {
    /// As [`cases`](Self::cases), with the actions of an actor. With no question, the `return`.
    pub(crate) fn cases_under(
        &self,
        model: &Model,
        log: &EventLog,
        (actor, discount): (&dyn Actor, f64),
    ) -> Result<Sheet> {
        if self.why || self.is_of_time() || !self.plan.is_empty() || self.now.is_some() {
            return Err(Error::setting(hint!("{policy} goes with no times, {why} or {plan}")));
        }
        let is_of_return = self.next.is_empty()
            && self.reach.is_none()
            && self.within.is_none()
            && !self.steps_left;
        // Any question checks the number of samples.
        let any = Self { next: vec!["*".into()], ..self.clone() };
        let question = Question::parse(if is_of_return { &any } else { self }, model)?;
        let world = match World::with_rewards(model) {
            None if is_of_return => return Err(Model::no_rewards()),
            world => world.unwrap_or_else(|| World::new(model)),
        };
        if question.horizon.is_none() && !model.vocabulary().ends {
            let error = Error::setting("the model's sequences never end, so the search would not");
            return Err(error.help(hint!("say how far to look with {within}")));
        }

        let log = &*running_cases(log);
        let (data, samples) = (model.encode_running(log)?, self.samples as f64);
        let (mut values, mut errors) = (Vec::new(), Vec::new());
        for (case, history) in data.iter().enumerate() {
            let (mut state, mut actor) = (world.model.start(), actor.fork());
            for (position, step) in history.steps().enumerate() {
                if world.model.advance(&mut state, step) <= 0.0 {
                    return Err(model.impossible_in(log, case, position));
                }
                actor.observe(step);
            }
            let draw = |index: usize| {
                self.progress.report("simulating", case as f64 / data.len() as f64)?;
                let mut random = stream(self.seed, index as u64);
                let situation = world.begin(&state, &mut random);
                let mut future = Future { world: &world, situation, actor: actor.fork(), random };
                Ok(if is_of_return {
                    (future.discounted_return(discount), true)
                } else {
                    future.count(&question)
                })
            };
            let drawn: Vec<_> =
                (0..self.samples).into_par_iter().map(draw).collect::<Result<_>>()?;
            let mean = drawn.iter().map(|own| own.0).sum::<f64>() / samples;
            let squares: f64 = drawn.iter().map(|own| (own.0 - mean).powi(2)).sum();
            let error = STANDARD_ERRORS * (squares / (samples - 1.0) / samples).sqrt();
            values.push(mean);
            errors.push(match drawn.iter().filter(|own| !own.1).count() {
                1.. if self.steps_left => f64::INFINITY,
                // No draw may have differed, and yet a rare future could: the rule of three.
                undecided if !is_of_return => error.max(3.0 / samples) + undecided as f64 / samples,
                _ => error,
            });
        }
        let name = match (is_of_return, self.steps_left) {
            (true, _) => "return",
            (_, true) => "steps_left",
            _ => "probability",
        };
        Ok(Sheet::default()
            .with("case", named(&log.cases, 0..data.len()))
            .with(name, Column::Number(values))
            .with("error", Column::Number(errors))
            .with("method", named(["sampling"], (0..data.len()).map(|_| 0))))
    }
}
