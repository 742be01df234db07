//! A policy as a graph: each node takes an action, and each observation leads to another node.
//!
//! Every node keeps `α ≤ r(a) + γ·Σₒ M(a,o)·α[link(o)]`. So an agent that always takes the action
//! of its best node earns at least that node's value, as long as no linked node is dropped.

use rayon::prelude::*;

use super::budget::PlanningBudget;
use super::dynamics::Dynamics;
use super::extrapolation::Extrapolation;
use super::informed::WORK_FOR_THREADS;
use super::iterate::{Iterated, Until, iterate};

#[derive(Clone, Debug)]
pub(crate) struct ValueNode {
    pub block: usize,
    pub action: usize,
    /// The next node, in the order of [`Dynamics::links`].
    pub links: Vec<u32>,
    /// The return from each state of the block.
    pub values: Vec<f64>,
}

/// Gives the nodes, which link only to each other, their true values or less. Returns how much
/// less they may be.
pub(super) fn evaluate(
    dynamics: &Dynamics,
    nodes: &mut [ValueNode],
    until: Until,
    budget: &mut PlanningBudget,
) -> f64 {
    let mut offsets = vec![0];
    nodes.iter().for_each(|node| offsets.push(offsets[offsets.len() - 1] + node.values.len()));
    let work = work_of_sweep(dynamics, nodes);
    let sweep = |values: &[f64], mut next: &mut [f64]| {
        let of_node = |scratch: &mut Vec<f64>, (node, out): (&ValueNode, &mut [f64])| {
            let linked = |link: usize| {
                let to = node.links[link] as usize;
                &values[offsets[to]..offsets[to + 1]]
            };
            dynamics.back_up((node.block, node.action), linked, scratch, out);
        };
        let outs = nodes.iter().filter_map(|node| next.split_off_mut(..node.values.len()));
        let parts: Vec<_> = nodes.iter().zip(outs).collect();
        let least = if work < WORK_FOR_THREADS { usize::MAX } else { 1 };
        parts.into_par_iter().with_min_len(least).for_each_init(Vec::new, of_node);
    };
    let values = nodes.iter().flat_map(|node| node.values.iter().copied()).collect();
    // It would find a fixed point even where a signed model's returns have no limit.
    let extrapolation = (!dynamics.is_signed).then(Extrapolation::default);
    let Iterated { values, below, above } = iterate(
        values,
        (dynamics.discount, dynamics.is_signed),
        (work, until),
        extrapolation,
        budget,
        sweep,
    );
    let shift = if dynamics.is_signed { 0.0 } else { below };
    let places = nodes.iter_mut().flat_map(|node| &mut node.values);
    places.zip(values).for_each(|(place, value)| *place = value + shift);
    above - below
}

pub(super) fn work_of_sweep(dynamics: &Dynamics, nodes: &[ValueNode]) -> f64 {
    nodes.iter().map(|node| dynamics.work_of_backup(node.block, node.action)).sum()
}

/// A node for each block that takes one action for ever, not yet evaluated.
pub(super) fn blind(dynamics: &Dynamics, action: usize) -> Vec<ValueNode> {
    let for_ever = |reward: &f64| reward / (1.0 - dynamics.discount);
    let node = |block| ValueNode {
        block,
        action,
        links: dynamics.links(block, action).map(|(_, next)| next as u32).collect(),
        values: dynamics.of(block, action).rewards.iter().map(for_ever).collect(),
    };
    (0..dynamics.blocks()).map(node).collect()
}

/// Drops the nodes that no root leads to. Returns the new number of each that stays.
pub(super) fn keep_reachable(
    nodes: &mut Vec<ValueNode>,
    roots: impl Iterator<Item = u32>,
) -> Vec<u32> {
    let (mut is_kept, mut pending) = (vec![false; nodes.len()], roots.collect::<Vec<_>>());
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut is_kept[node as usize], true) {
            pending.extend(nodes[node as usize].links.iter().filter(|&&to| !is_kept[to as usize]));
        }
    }
    let number =
        |count: &mut u32, &kept: &bool| Some(std::mem::replace(count, *count + u32::from(kept)));
    let numbers: Vec<u32> = is_kept.iter().scan(0, number).collect();
    let mut is_kept = is_kept.into_iter();
    nodes.retain(|_| is_kept.next() == Some(true));
    let links = nodes.iter_mut().flat_map(|node| &mut node.links);
    links.for_each(|link| *link = numbers[*link as usize]);
    numbers
}
