//! A policy for other tools: whole value vectors, and the graph of its actions.

use foldhash::HashMap;
use serde::Serialize;

use super::belief::Belief;
use super::dynamics::extremes;
use super::partition::UNREACHED;
use super::policy::Policy;
use super::problem::Problem;
use crate::Result;

/// A policy as a finite-state controller, which needs no belief and earns the lower bound.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyGraph {
    /// The nodes that the start leads to. The start's is the first.
    pub nodes: Vec<PolicyNode>,
}

/// An action, and where each observation then leads.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyNode {
    /// The action to take.
    pub action: String,
    /// The next nodes.
    pub links: Vec<PolicyLink>,
}

/// The way from one node to another.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyLink {
    /// The observations that lead there.
    pub observations: Vec<String>,
    /// The place of the next node.
    pub to: usize,
}

impl Policy {
    /// Each vector's action, and its value in each of the model's own states. Where no belief
    /// that it serves has weight, that is the least possible return.
    pub fn vectors(&self) -> Result<impl ExactSizeIterator<Item = (u32, Vec<f64>)>> {
        self.engine()?;
        let problem = Problem::of(&self.model)?;
        let worst = extremes(problem.rewards.values().iter().copied()).0;
        let values = self.nodes.iter().flat_map(|node| node.values.iter().copied());
        let floor = match problem.is_signed {
            true => 0.0,
            false => extremes(values).0.min(worst / (1.0 - self.summary.discount)),
        };
        let states = problem.states() - usize::from(self.model.vocabulary().ends);
        Ok(self.nodes.iter().map(move |node| {
            let mut values = vec![floor; self.partition.merged_into.len()];
            for (&state, &value) in self.partition.blocks[node.block].iter().zip(&node.values) {
                values[state as usize] = value;
            }
            let value = |&into: &u32| if into == UNREACHED { floor } else { values[into as usize] };
            (node.action as u32, self.partition.merged_into[..states].iter().map(value).collect())
        }))
    }

    /// The graph from the start, without the links that can never be taken.
    pub fn graph(&self) -> Result<PolicyGraph> {
        let dynamics = &self.engine()?.dynamics;
        let start = &dynamics.start;
        let own = self.nodes.iter().enumerate().filter(|(_, node)| node.block == start.block);
        let first = own.max_by(|a, b| start.dot(&a.1.values).total_cmp(&start.dot(&b.1.values)));
        let first = first.map_or(0, |(id, _)| id);

        // For each node in the order found: the states in which it is reached, and its used links.
        let unvisited = |id: usize| {
            let node = &self.nodes[id];
            (id, vec![false; node.values.len()], vec![false; node.links.len()])
        };
        let (mut found, mut places) = (vec![unvisited(first)], HashMap::from_iter([(first, 0)]));
        let mut pending = std::collections::BTreeMap::from([(0, start.states.clone())]);
        while let Some((place, mut states)) = pending.pop_first() {
            states.sort_unstable();
            let node = &self.nodes[found[place].0];
            let belief = Belief { block: node.block, weights: vec![1.0; states.len()], states };
            let mut links = 0..;
            for landing in &dynamics.of(node.block, node.action).landings {
                let (states, weights) = dynamics.predict(&belief, landing);
                for (&(_, emission), link) in landing.branches.iter().zip(&mut links) {
                    let shows = &dynamics.emissions[emission];
                    let mut reached: Vec<u32> = match dynamics.is_signed {
                        true => (0..shows.len() as u32).collect(),
                        false => (states.iter().zip(&weights))
                            .filter_map(|(&s, p)| (p * shows[s as usize] > 0.0).then_some(s))
                            .collect(),
                    };
                    if reached.is_empty() || Some(landing.branches[0].0) == self.end() {
                        continue;
                    }
                    found[place].2[link] = true;
                    let next = *places.entry(node.links[link] as usize).or_insert_with(|| {
                        found.push(unvisited(node.links[link] as usize));
                        found.len() - 1
                    });
                    reached.retain(|&s| !std::mem::replace(&mut found[next].1[s as usize], true));
                    if !reached.is_empty() {
                        pending.entry(next).or_default().extend(reached);
                    }
                }
            }
        }

        let node = |(id, _, is_used): &(usize, Vec<bool>, Vec<bool>)| {
            let node = &self.nodes[*id];
            let all = dynamics.links(node.block, node.action).zip(&node.links).zip(is_used);
            let mut used: Vec<_> = all
                .filter(|own| *own.1)
                .map(|(((o, _), &to), _)| (places[&(to as usize)], o))
                .collect();
            used.sort_unstable();
            let link = |same: &[(usize, u32)]| PolicyLink {
                observations: same
                    .iter()
                    .map(|own| self.model.outcome_name(own.1).into())
                    .collect(),
                to: same[0].0,
            };
            let links = used.chunk_by(|a, b| a.0 == b.0).map(link).collect();
            PolicyNode { action: self.action_name(node.action as u32).to_owned(), links }
        };
        Ok(PolicyGraph { nodes: found.iter().map(node).collect() })
    }

    fn end(&self) -> Option<u32> {
        self.model.vocabulary().shape().end()
    }
}
