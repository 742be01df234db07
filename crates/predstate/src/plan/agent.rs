//! Following a policy through one episode.

use std::sync::Arc;

use serde::Serialize;

use super::belief::Belief;
use super::policy::{Engine, Policy};
use crate::Result;
use crate::data::Step;
use crate::error::ensure;
use crate::kernel::likeliest;

/// What to do after a history.
#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    /// The number of the best action.
    pub action: u32,
    /// For each action, a return that is earned by taking it and then following the policy.
    pub values: Vec<f64>,
    /// About how often a learned model's log tried the best action in this situation.
    pub tries: Option<f64>,
}

/// A policy with the belief of one episode. A clone shares the policy, and goes its own way.
#[derive(Clone, Debug)]
pub struct Agent {
    policy: Arc<Policy>,
    engine: Arc<Engine>,
    parts: Vec<Belief>,
}

impl Agent {
    /// An agent at the start of an episode.
    pub fn new(policy: impl Into<Arc<Policy>>) -> Result<Self> {
        let policy = policy.into();
        let engine = Arc::clone(policy.engine()?);
        Ok(Self { parts: engine.start(), policy, engine })
    }

    /// The policy that it follows.
    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    /// Starts a new episode.
    pub fn reset(&mut self) {
        self.parts = self.engine.start();
    }

    /// The best action now, with each action's value.
    pub fn decide(&self) -> Decision {
        let values = self.engine.values(&self.policy.nodes, &self.parts);
        let action = likeliest(&values);
        // A harmonic mean, so that a likely state with few tries is not hidden by the others.
        let doubt = self.engine.mean_of_tries(&self.parts, action, |tries| 1.0 / (1.0 + tries));
        let tries = doubt.map(|doubt| (1.0 / doubt - 1.0).max(0.0));
        Decision { action: action as u32, values, tries }
    }

    /// The name of the best action now.
    pub fn action(&self) -> &str {
        self.policy.action_name(self.decide().action)
    }

    /// Takes in the action that was taken, which need not be its own, and what was then observed.
    /// Returns whether the model allowed that. If not, or if the observation is empty or was
    /// never seen, the belief moves by the action alone.
    pub fn observe(&mut self, action: &str, observation: &str) -> Result<bool> {
        let model = self.policy.model();
        let named = (!model.vocabulary().actions.is_empty()).then_some(action);
        let (action, symbol) =
            (model.action_or_only(named)?, model.vocabulary().symbol(observation));
        Ok(self.advance(Step { action, symbol }))
    }

    /// As [`observe`](Self::observe), by the numbers of the policy's model.
    ///
    /// # Panics
    /// If the model has no such action.
    pub fn advance(&mut self, step: Step) -> bool {
        assert!((step.action as usize) < self.engine.dynamics.actions, "no such action");
        self.engine.advance(&mut self.parts, step)
    }

    /// All that it keeps of the episode, as places and weights, for [`restore`](Self::restore).
    pub fn state(&self) -> Vec<(usize, f64)> {
        let mut entries = Vec::new();
        for part in &self.parts {
            let first = self.engine.dynamics.span(part.block).start;
            entries.extend(part.entries().map(|(state, weight)| (first + state, weight)));
        }
        entries
    }

    /// Goes on from the [`state`](Self::state) of an agent of the same policy.
    pub fn restore(&mut self, state: &[(usize, f64)]) -> Result<()> {
        let dynamics = &self.engine.dynamics;
        let fits = |&(place, weight): &(usize, f64)| {
            place < dynamics.states() && weight.is_normal() && (weight > 0.0 || dynamics.is_signed)
        };
        ensure(!state.is_empty() && state.iter().all(fits), "the state is not this policy's")?;
        let part = |entries: &[(usize, f64)]| {
            let block = dynamics.block_of(entries[0].0);
            let first = dynamics.span(block).start;
            let (states, weights) = entries.iter().map(|&(k, p)| ((k - first) as u32, p)).unzip();
            Belief { block, states, weights }
        };
        let follows = |a: &(usize, f64), b: &(usize, f64)| {
            a.0 < b.0 && dynamics.block_of(a.0) == dynamics.block_of(b.0)
        };
        self.parts = state.chunk_by(follows).map(part).collect();
        Ok(())
    }

    /// The memory that it holds alone.
    pub(super) fn bytes(&self) -> usize {
        let of_part = |part: &Belief| size_of::<Belief>() + 24 * part.states.len();
        size_of::<Self>() + self.parts.iter().map(of_part).sum::<usize>()
    }
}

impl Policy {
    /// The name of an action; `0` for the one action of a model that names none.
    pub fn action_name(&self, action: u32) -> &str {
        let actions = &self.model.vocabulary().actions;
        if actions.is_empty() { "0" } else { actions.name(action) }
    }
}
