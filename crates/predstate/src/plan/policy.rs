//! A policy: value vectors over a model's states, with the model that tracks those states.

use std::sync::{Arc, OnceLock};

use super::belief::Belief;
use super::controller::ValueNode;
use super::dynamics::Dynamics;
use super::lower::VectorSet;
use super::partition::Partition;
use super::planning::Planned;
use super::problem::Problem;
use crate::data::Step;
use crate::error::ensure;
use crate::{Matrix, Model, Result};

/// An agent looks a step ahead of its vectors if that takes no more work than this.
const WORK_OF_LOOKING_AHEAD: usize = 10_000;

/// What to do after any history. Make one with [`Planning`](super::Planning), and follow it with
/// an [`Agent`](super::Agent).
#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) model: Model,
    pub(crate) partition: Partition,
    pub(crate) nodes: Vec<ValueNode>,
    /// How often a learned model's log tried each action in each state.
    pub(crate) tries: Option<Matrix>,
    /// How it came about.
    pub summary: Planned,
    pub(crate) engine: OnceLock<Result<Arc<Engine>>>,
}

impl Policy {
    /// The model that it was planned in. Learned rewards are there as caution left them.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Checks a policy that came from outside. How its blocks fit is checked at its first use.
    pub fn validate(&self) -> Result<()> {
        self.model.validate()?;
        ensure((0.0..1.0).contains(&self.summary.discount), "the discount is not below 1")?;
        let actions = self.model.vocabulary().shape().actions;
        let fits = |node: &ValueNode| {
            self.partition.blocks.get(node.block).map(Vec::len) == Some(node.values.len())
                && node.action < actions
                && node.values.iter().all(|value| value.is_finite())
                && node.links.iter().all(|&link| (link as usize) < self.nodes.len())
        };
        ensure(self.nodes.iter().all(fits), "a value vector does not fit the model")?;
        let counts = |tries: &Matrix| {
            tries.rows() == actions && tries.values().iter().all(|&count| count >= 0.0)
        };
        ensure(self.tries.as_ref().is_none_or(counts), "the counts of tries do not fit the model")
    }

    pub(super) fn engine(&self) -> Result<&Arc<Engine>> {
        let built = self.engine.get_or_init(|| Engine::new(self).map(Arc::new));
        built.as_ref().map_err(Clone::clone)
    }
}

/// A policy laid out for acting. A history's belief is a part in each block that it may be in:
/// just one, unless an observation was missing.
#[derive(Debug)]
pub(crate) struct Engine {
    pub(super) dynamics: Dynamics,
    /// For each block, all its vectors if it looks ahead, and otherwise those of each action.
    sets: Vec<Vec<VectorSet>>,
    looks_ahead: bool,
    tries: Option<Vec<Matrix>>,
    /// The observations, less the end.
    events: u32,
}

impl Engine {
    fn new(policy: &Policy) -> Result<Self> {
        let Policy { model, partition, nodes, tries, summary, .. } = policy;
        let dynamics = Dynamics::new(&Problem::of(model)?, partition, summary.discount)?;
        let mut ids = vec![vec![Vec::new(); dynamics.actions]; dynamics.blocks()];
        for (id, node) in (0..).zip(nodes) {
            let linked = node.links.iter().map(|&link| nodes[link as usize].block);
            let fits = dynamics.links(node.block, node.action).map(|link| link.1).eq(linked);
            ensure(fits, "the policy's links do not fit its model")?;
            ids[node.block][node.action].push(id);
        }
        ensure(ids.iter().flatten().all(|ids| !ids.is_empty()), "an action has no value vector")?;
        let counts: Vec<usize> = ids.iter().map(|ids| ids.iter().map(Vec::len).sum()).collect();
        let work = |block| -> usize {
            let links = (0..dynamics.actions).flat_map(|action| dynamics.links(block, action));
            links.map(|(_, next)| 100 + dynamics.size(next) * (2 + counts[next] / 64)).sum()
        };
        let looks_ahead = (0..dynamics.blocks()).all(|block| work(block) <= WORK_OF_LOOKING_AHEAD);
        let sets = |ids: Vec<Vec<u32>>| {
            let groups = if looks_ahead { vec![ids.concat()] } else { ids };
            groups.into_iter().map(|ids| VectorSet::new(ids, nodes)).collect()
        };
        Ok(Self {
            dynamics,
            sets: ids.into_iter().map(sets).collect(),
            looks_ahead,
            tries: tries.as_ref().map(|tries| Dynamics::by_block(tries, partition)),
            events: model.vocabulary().events.len() as u32,
        })
    }

    pub(super) fn start(&self) -> Vec<Belief> {
        vec![self.dynamics.start.clone()]
    }

    /// For each action, a return that is earned by taking it and then following the policy.
    pub(super) fn values(&self, nodes: &[ValueNode], parts: &[Belief]) -> Vec<f64> {
        /// A weight under this share of the largest is lost in the `f32` sums that rank vectors.
        const UNFELT: f64 = 1e-8;
        let (dynamics, mut values) = (&self.dynamics, vec![0.0; self.dynamics.actions]);
        for part in parts {
            if !self.looks_ahead {
                let felt = part.without(if dynamics.is_signed { 0.0 } else { UNFELT });
                for (value, set) in values.iter_mut().zip(&self.sets[part.block]) {
                    let node = set.best(nodes, felt.view(), &mut 0.0)[0].0;
                    *value += part.dot(&nodes[node as usize].values);
                }
                continue;
            }
            for (action, value) in values.iter_mut().enumerate() {
                *value += part.dot(&dynamics.of(part.block, action).rewards);
                for successors in dynamics.successors(part, action, &mut 0.0) {
                    let best =
                        self.sets[successors.block][0].best(nodes, successors.view(), &mut 0.0);
                    let terms = successors.observed.iter().zip(best);
                    *value +=
                        dynamics.discount * terms.map(|(o, b)| o.probability * b.1).sum::<f64>();
                }
            }
        }
        values
    }

    /// The mean of `of(tries)` for an action, over the states. A model from a file has no tries.
    pub(super) fn mean_of_tries(
        &self,
        parts: &[Belief],
        action: usize,
        of: impl Fn(f64) -> f64,
    ) -> Option<f64> {
        let tries = self.tries.as_ref()?;
        let of_part = |part: &Belief| -> f64 {
            part.entries().map(|(state, p)| p * of(tries[part.block][(action, state)])).sum()
        };
        Some(parts.iter().map(of_part).sum())
    }

    /// Moves a belief past a step, and says whether the model allowed its observation. If not, or
    /// if that is missing or unseen, the belief moves by the action alone.
    pub(super) fn advance(&self, parts: &mut Vec<Belief>, step: Step) -> bool {
        let is_known = step.symbol < self.events;
        let exact =
            is_known.then(|| self.after(parts, step.action, |o| o == step.symbol)).flatten();
        let is_possible = !is_known || exact.is_some();
        let any = || self.after(parts, step.action, |o| o < self.events);
        *parts = exact.or_else(any).unwrap_or_else(|| self.start());
        is_possible
    }

    fn after(
        &self,
        parts: &[Belief],
        action: u32,
        fits: impl Fn(u32) -> bool,
    ) -> Option<Vec<Belief>> {
        /// No `f64` sum feels a smaller weight, and its products would be slow subnormals.
        const FAINTEST: f64 = 1e-200;
        let dynamics = &self.dynamics;
        let mut sums: Vec<(usize, Vec<f64>)> = Vec::new();
        for part in parts {
            for landing in &dynamics.of(part.block, action as usize).landings {
                let mut branches = landing.branches.iter().filter(|own| fits(own.0)).peekable();
                if branches.peek().is_none() {
                    continue;
                }
                let at = sums.iter().position(|own| own.0 == landing.block).unwrap_or_else(|| {
                    sums.push((landing.block, vec![0.0; dynamics.size(landing.block)]));
                    sums.len() - 1
                });
                let (states, predicted) = dynamics.predict(part, landing);
                for &(_, emission) in branches {
                    for (&state, p) in states.iter().zip(&predicted) {
                        sums[at].1[state as usize] +=
                            p * dynamics.emissions[emission][state as usize];
                    }
                }
            }
        }
        let mut next: Vec<_> =
            sums.iter().map(|(block, sum)| Belief::of_dense(*block, sum)).collect();
        next.retain(|part| !part.states.is_empty());
        let mass: f64 = next.iter().map(|part| dynamics.mass(part)).sum();
        for weight in next.iter_mut().flat_map(|part| &mut part.weights) {
            // A state that is all but ruled out stays possible, so that it can come back.
            *weight = (*weight / mass).abs().max(FAINTEST).copysign(*weight);
        }
        (mass > dynamics.least_probability() && mass.is_finite()).then_some(next)
    }
}
