//! A policy at work in a model, which need not be the one that it was planned in.

use std::sync::Arc;

use super::agent::Agent;
use super::policy::Policy;
use crate::data::{EventLog, MISSING, Sheet, Step};
use crate::infer::{Actor, Querying, Sampling};
use crate::{Error, Model, Result};

/// An agent whose actions and events are matched to a model's by name.
struct Visitor<'a> {
    agent: Agent,
    names: &'a Translation,
}

struct Translation {
    /// The model's number for each of the policy's actions.
    actions: Vec<u32>,
    /// The policy's symbol for each of the model's events.
    events: Vec<u32>,
}

impl Translation {
    fn new(policy: &Policy, model: &Model) -> Result<Self> {
        let (own, other) = (policy.model.vocabulary(), model.vocabulary());
        let differ = |what: &str| {
            Error::input(format!("the policy and the model differ in their {what}"))
                .help("they are matched by name; give the model that the policy was planned for")
        };
        let mut actions: Vec<_> =
            own.actions.names().filter_map(|name| other.actions.id(name)).collect();
        if actions.len() < own.actions.len() || own.actions.is_empty() != other.actions.is_empty() {
            return Err(differ("actions"));
        }
        actions.resize(own.shape().actions, 0);
        let events: Vec<_> = other.events.names().map(|name| own.symbol(name)).collect();
        if events.iter().all(|&symbol| symbol == own.unseen()) {
            return Err(differ("observations"));
        }
        Ok(Self { actions, events })
    }
}

impl Actor for Visitor<'_> {
    fn fork(&self) -> Box<dyn Actor + '_> {
        Box::new(Visitor { agent: self.agent.clone(), names: self.names })
    }

    fn action(&self) -> u32 {
        self.names.actions[self.agent.decide().action as usize]
    }

    /// A history may hold an action that the policy does not know, which then tells it nothing.
    fn observe(&mut self, step: Step) {
        let symbol = self.names.events.get(step.symbol as usize).copied().unwrap_or(MISSING);
        if let Some(action) = self.names.actions.iter().position(|&own| own == step.action) {
            self.agent.advance(Step { action: action as u32, symbol });
        }
    }
}

impl Policy {
    /// Draws episodes from a model, with the policy's actions.
    pub fn sample(self: &Arc<Self>, sampling: &Sampling, model: &Model) -> Result<EventLog> {
        if !sampling.plan.is_empty() {
            return Err(Error::setting(hint!("give {policy} or {plan}, not both")));
        }
        let (agent, names) = (Agent::new(Arc::clone(self))?, &Translation::new(self, model)?);
        sampling.sample_under(model, Some(&Visitor { agent, names }))
    }

    /// Answers a query by simulating the policy in a model, for each running case. With no
    /// question, the answer is the expected discounted `return`.
    pub fn query(
        self: &Arc<Self>,
        query: &Querying,
        model: &Model,
        log: &EventLog,
    ) -> Result<Sheet> {
        let (agent, names) = (Agent::new(Arc::clone(self))?, &Translation::new(self, model)?);
        query.cases_under(model, log, (&Visitor { agent, names }, self.summary.discount))
    }
}
