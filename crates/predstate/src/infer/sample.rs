//! Drawing sequences from a model.

mod timed;

use std::borrow::Cow;

use rand::RngExt;
use rayon::prelude::*;
use serde::Deserialize;

use super::plan::Plan;
use super::world::{Actor, World};
use crate::data::{Alphabet, EventLog, Sequences, Shape, Step};
use crate::limits::Limit;
use crate::model::sampler::HiddenSampler;
use crate::random::{draw, stream};
use crate::{Model, Progress, Result};
use timed::{Details, Timed};

/// The length of a sequence from a model that has no ends.
const LENGTH_WITHOUT_ENDS: usize = 100;
/// A model with ends may still never reach one.
const LENGTH_WITH_ENDS: usize = 10_000;
/// The room that a sequence starts with.
const USUAL_LENGTH: usize = 32;
const STEPS: Limit = Limit { of: "sampled steps", most: 1 << 26 };
/// Sequences drawn between checks of the limit.
const BATCH: usize = 1024;
const STEPS_BETWEEN_REPORTS: usize = 1024;

/// What to draw.
///
/// ```
/// use predstate::infer::Sampling;
/// use predstate::{EventLog, Learner, Method};
///
/// let model = Learner::new(Method::Ctw).fit(&EventLog::from_cases([["open", "close"]; 50]))?;
/// let drawn = Sampling { count: 100, ..Sampling::default() }.sample(&model)?;
/// assert_eq!(drawn.last_events()[0].0, "close");
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sampling {
    /// How many sequences.
    pub count: usize,
    /// The most steps in each. By default 10,000, or 100 if the model has no ends.
    pub length: Option<usize>,
    /// The history that they continue, as for [`Model::history`]. It is not part of them.
    pub after: Vec<String>,
    /// The actions to take, repeated as needed. With none, each is drawn uniformly.
    pub plan: Vec<String>,
    /// The seed of the draws.
    pub seed: u64,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for Sampling {
    fn default() -> Self {
        let (after, plan, progress) = Default::default();
        Self { count: 10, length: None, after, plan, seed: 0, progress }
    }
}

impl Sampling {
    /// Draws a log. A sequence cut short by the length is marked as running, and an event not seen
    /// in training is drawn as `(unseen)`. A model with rewards draws them too, and otherwise one
    /// with times draws those.
    pub fn sample(&self, model: &Model) -> Result<EventLog> {
        self.sample_under(model, None)
    }

    /// The same, with the actions of an actor if one is given.
    pub(crate) fn sample_under(
        &self,
        model: &Model,
        actor: Option<&dyn Actor>,
    ) -> Result<EventLog> {
        let world = World::with_rewards(model);
        let model = world.as_ref().map_or(model, |world| &world.model);
        let shape = model.vocabulary().shape();
        let length =
            self.length.unwrap_or(if shape.ends { LENGTH_WITH_ENDS } else { LENGTH_WITHOUT_ENDS });
        let check = |sizes: &[usize]| {
            STEPS
                .check_product(sizes)
                .map_err(|error| error.help(hint!("lower {count} or {length}")))
        };
        check(&[self.count, if shape.ends { 1 } else { length.max(1) }])?;
        check(&[length])?;
        let history = model.history(&self.after)?;
        let (start, plan) = (model.state_after(&history)?, Plan::named(model, &self.plan)?);
        let (timed, so_far) = (model.covariates().map(Timed::new), model.encode_running(&history)?);
        let sampler =
            (timed.is_none() && world.is_none()).then(|| HiddenSampler::new(model)).flatten();
        let key: u64 = stream(self.seed, u64::MAX).random();
        let draw_one = |index: usize| -> Result<(Vec<Step>, Option<Details>, Vec<f64>)> {
            let (mut state, mut random) = (Cow::Borrowed(&start), stream(self.seed, index as u64));
            let mut path = sampler.as_ref().map(|sampler| sampler.path(&start, key ^ index as u64));
            let mut drawing = timed.as_ref().map(|timed| timed.begin(so_far.get(0), &mut random));
            let (mut steps, mut next) = (Vec::with_capacity(length.min(USUAL_LENGTH)), Vec::new());
            let mut episode = world.as_ref().map(|world| (world, world.begin(&start, &mut random)));
            let (mut actor, mut rewards) = (actor.map(Actor::fork), Vec::new());
            actor
                .iter_mut()
                .for_each(|actor| so_far.get(0).steps().for_each(|step| actor.observe(step)));
            while steps.len() < length {
                if (index + steps.len()).is_multiple_of(STEPS_BETWEEN_REPORTS) {
                    self.progress.report("sampling", index as f64 / self.count as f64)?;
                }
                let action = match (&actor, &plan) {
                    (Some(actor), _) => actor.action(),
                    (_, Some(plan)) => plan.action(steps.len()),
                    _ if shape.actions == 1 => 0,
                    _ if let Some(path) = &mut path => {
                        path.quick.random_range(0..shape.actions as u32)
                    }
                    _ => random.random_range(0..shape.actions as u32),
                };
                let symbol = if let Some((world, situation)) = &mut episode {
                    let (symbol, reward) = world.step(situation, action, &mut random);
                    rewards.extend((Some(symbol) != shape.end()).then_some(reward));
                    symbol
                } else if let Some(path) = &mut path {
                    path.next(action, &steps)
                } else {
                    next.resize(model.outcomes(), 0.0);
                    model.distribution(state.to_mut(), action, &mut next);
                    let symbol = match &mut drawing {
                        Some(drawing) => drawing.next(&next, shape.end(), &mut random),
                        None => draw(&next, &mut random) as u32,
                    };
                    model.advance(state.to_mut(), Step { action, symbol });
                    symbol
                };
                if Some(symbol) == shape.end() {
                    break;
                }
                actor.iter_mut().for_each(|actor| actor.observe(Step { action, symbol }));
                steps.push(Step { action, symbol });
            }
            // A log has no symbol for the end, so "unseen" comes right after the events.
            steps.iter_mut().for_each(|step| step.symbol = step.symbol.min(shape.events() as u32));
            Ok((steps, drawing.map(|own| own.details), rewards))
        };
        let mut events: Alphabet = model.vocabulary().events.clone();
        if model.unseen() > 0.0 {
            events.intern(&model.outcome_name(model.vocabulary().unseen()));
        }
        let mut drawn = Sequences::new(Shape { symbols: events.len(), ends: false, ..shape });
        let (batch, mut details) = (BATCH.min(STEPS.most / length.max(1)), Vec::new());
        let mut rewards = Vec::new();
        for first in (0..self.count).step_by(batch) {
            let indices = (first..self.count.min(first + batch)).into_par_iter();
            let sequences: Vec<_> = indices.map(draw_one).collect::<Result<_>>()?;
            for (steps, own, earned) in sequences {
                rewards.extend(earned);
                drawn.push(steps, 1.0);
                details.extend(own);
            }
            check(&[drawn.symbols().len()])?;
        }
        let mut log = EventLog::new(events, model.vocabulary().actions.clone(), drawn);
        log.running = log.sequences.iter().map(|own| own.len() == length).collect();
        timed.inspect(|timed| timed.fill(&mut log, &details));
        log.rewards = world.is_some().then_some(rewards);
        log.notes = model.unknown_events(&history);
        let cut = log.running.iter().filter(|&&running| running).count();
        if shape.ends && cut > 0 {
            log.notes.push(format!("{cut} of the sequences were cut at {length} steps"));
        }
        Ok(log)
    }
}
