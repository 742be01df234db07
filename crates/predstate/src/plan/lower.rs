//! The lower bound: the best of a set of value vectors, `V(b) = max b·α`, raised by point backups.

use foldhash::HashMap;
use rayon::prelude::*;

use super::bank::Bank;
use super::belief::{Belief, BeliefRows};
use super::budget::PlanningBudget;
use super::controller::{ValueNode, blind, evaluate, keep_reachable};
use super::dynamics::Dynamics;
use super::iterate::Until;
use super::problem::not_a_process;
use crate::Result;

/// A block is pruned when it has grown by this factor, and by a tile's worth.
const GROWTH_BEFORE_PRUNING: f64 = 1.3;
const LEAST_GROWTH: usize = 16;
/// The beliefs that a vector keeps, of those at which it is best.
const WITNESSES: usize = 3;

/// The nodes of one block that are searched.
#[derive(Clone, Debug, Default)]
pub(super) struct VectorSet {
    pub nodes: Vec<u32>,
    /// Each vector less the `center`, which changes no ranking and leaves `f32` the differences.
    bank: Bank,
    center: Vec<f64>,
}

impl VectorSet {
    pub fn new(ids: Vec<u32>, nodes: &[ValueNode]) -> Self {
        let center = ids.last().map_or(Vec::new(), |&id| nodes[id as usize].values.clone());
        let mut set = Self { nodes: Vec::new(), bank: Bank::new(center.len()), center };
        ids.into_iter().for_each(|id| set.push(id, &nodes[id as usize]));
        set
    }

    fn push(&mut self, id: u32, node: &ValueNode) {
        self.nodes.push(id);
        self.bank.push(node.values.iter().zip(&self.center).map(|(v, c)| v - c).enumerate());
    }

    /// Each belief's best node, with its value.
    pub fn best(
        &self,
        nodes: &[ValueNode],
        beliefs: BeliefRows,
        work: &mut f64,
    ) -> Vec<(u32, f64)> {
        let valued = |(k, index): (usize, usize)| {
            let id = self.nodes[index];
            (id, beliefs.dot(k, &nodes[id as usize].values))
        };
        *work += (beliefs.weights.len() / 2 + 20 * beliefs.len()) as f64;
        self.bank.best(beliefs, work).into_iter().enumerate().map(valued).collect()
    }
}

#[derive(Clone)]
struct LowerBlock {
    vectors: VectorSet,
    /// Beliefs that were backed up, oldest first, each with the node that was last best there.
    witnesses: Vec<(Belief, u32)>,
    /// The node to go to after an observation that the belief held impossible.
    fallback: u32,
    prune_at: usize,
}

#[derive(Clone)]
pub(super) struct LowerBound<'a> {
    dynamics: &'a Dynamics,
    /// The nodes that are searched, and those that they lead to. The blind ones come first.
    pub nodes: Vec<ValueNode>,
    blocks: Vec<LowerBlock>,
    /// The numbers in the nodes' vectors.
    pub size: usize,
    collect_at: usize,
}

impl<'a> LowerBound<'a> {
    /// Starts from the policies that keep to one action.
    pub fn new(dynamics: &'a Dynamics, until: Until, budget: &mut PlanningBudget) -> Result<Self> {
        let mut nodes = Vec::new();
        for action in 0..dynamics.actions {
            let mut own = blind(dynamics, action);
            let until = Until { work: until.work / dynamics.actions as f64, ..until };
            let error = match dynamics.is_signed {
                true => settle_signed(dynamics, &mut own, until.tolerance),
                false => evaluate(dynamics, &mut own, until, budget),
            };
            if !error.is_finite() {
                return Err(not_a_process("the return of keeping to one action has no limit"));
            }
            let links = own.iter_mut().flat_map(|node| &mut node.links);
            links.for_each(|link| *link += nodes.len() as u32);
            nodes.extend(own);
        }
        let block = |block: usize| {
            let ids = (block..nodes.len()).step_by(dynamics.blocks()).map(|id| id as u32);
            let vectors = VectorSet::new(ids.collect(), &nodes);
            LowerBlock { vectors, witnesses: Vec::new(), fallback: 0, prune_at: LEAST_GROWTH }
        };
        let blocks = (0..dynamics.blocks()).map(block).collect();
        let size = dynamics.states() * dynamics.actions;
        let mut bound = Self { dynamics, nodes, blocks, size, collect_at: 4 * size };
        (0..dynamics.blocks()).for_each(|block| bound.choose_fallback(block));
        Ok(bound)
    }

    pub fn best(&self, beliefs: BeliefRows, work: &mut f64) -> Vec<(u32, f64)> {
        self.blocks[beliefs.block].vectors.best(&self.nodes, beliefs, work)
    }

    pub fn best_at(&self, belief: &Belief, work: &mut f64) -> (u32, f64) {
        self.best(belief.view(), work)[0]
    }

    /// The value of an action followed by the best nodes, and the links to those.
    fn look_ahead(&self, belief: &Belief, action: usize, work: &mut f64) -> (f64, Vec<u32>) {
        const UNSET: u32 = u32::MAX;
        let dynamics = self.dynamics;
        let mut value = belief.dot(&dynamics.of(belief.block, action).rewards);
        let mut links = vec![UNSET; dynamics.links(belief.block, action).count()];
        let mut likeliest = (0.0, UNSET);
        for successors in dynamics.successors(belief, action, work) {
            let best = self.best(successors.view(), work);
            for (observed, (node, later)) in successors.observed.iter().zip(best) {
                value += dynamics.discount * observed.probability * later;
                links[observed.link] = node;
                if observed.probability > likeliest.0 {
                    likeliest = (observed.probability, node);
                }
            }
        }
        let usual = self.nodes.get(likeliest.1 as usize).map(|node| node.block);
        for (link, (_, block)) in links.iter_mut().zip(dynamics.links(belief.block, action)) {
            if *link == UNSET {
                *link =
                    if usual == Some(block) { likeliest.1 } else { self.blocks[block].fallback };
            }
        }
        (value, links)
    }

    /// The best node for a belief, if it gains more than `least`. An action is not tried unless
    /// its ceiling is above the best so far.
    pub fn back_up(
        &self,
        belief: &Belief,
        ceilings: &[f64],
        least: f64,
        work: &mut f64,
    ) -> Option<ValueNode> {
        let (mut bar, mut best) = (self.best_at(belief, work).1 + least, None);
        let mut actions: Vec<_> = (0..self.dynamics.actions).collect();
        actions.sort_by(|&a, &b| ceilings[b].total_cmp(&ceilings[a]));
        for action in actions {
            if ceilings[action] > bar {
                let (value, links) = self.look_ahead(belief, action, work);
                if value > bar {
                    (bar, best) = (value, Some((action, links)));
                }
            }
        }
        let ((action, links), block) = (best?, belief.block);
        let mut values = vec![0.0; self.dynamics.size(block)];
        let linked = |link: usize| &self.nodes[links[link] as usize].values[..];
        self.dynamics.back_up((block, action), linked, &mut Vec::new(), &mut values);
        *work += self.dynamics.work_of_backup(block, action) + 2.0 * values.len() as f64;
        Some(ValueNode { block, action, links, values })
    }

    pub fn insert(&mut self, witness: Belief, node: ValueNode) {
        let (id, block) = (self.nodes.len() as u32, &mut self.blocks[node.block]);
        block.vectors.push(id, &node);
        block.witnesses.push((witness, id));
        self.size += node.values.len();
        self.nodes.push(node);
    }

    /// Prunes the blocks that have grown, or `all`, and frees the nodes that nothing leads to.
    pub fn prune(&mut self, all: bool, work: &mut f64) {
        let mut replacements = HashMap::default();
        for block in 0..self.blocks.len() {
            if all || self.blocks[block].vectors.nodes.len() >= self.blocks[block].prune_at {
                self.prune_block(block, &mut replacements, work);
            }
        }
        // A node gives way to one that is as good in every state, which breaks no promise.
        if let Some(&oldest) = replacements.keys().min() {
            let links = self.nodes[oldest as usize..].iter_mut().flat_map(|node| &mut node.links);
            links.for_each(|link| *link = replacements.get(link).copied().unwrap_or(*link));
        }
        if all || self.size >= self.collect_at {
            self.collect();
            *work += 5.0 * self.nodes.iter().map(|node| node.links.len()).sum::<usize>() as f64;
        }
    }

    /// Keeps the vectors that are best at some witness.
    fn prune_block(&mut self, index: usize, replacements: &mut HashMap<u32, u32>, work: &mut f64) {
        let (start, mut witnesses) =
            (&self.dynamics.start, std::mem::take(&mut self.blocks[index].witnesses));
        if index == start.block {
            witnesses.push((start.clone(), self.best_at(start, work).0));
        }
        let winner = |(belief, _): &(Belief, u32)| {
            let mut work = 0.0;
            (self.best_at(belief, &mut work).0, work)
        };
        let winners: Vec<_> = witnesses.par_iter().with_min_len(64).map(winner).collect();
        let (mut kept, mut wins) = (Vec::new(), HashMap::<u32, usize>::default());
        let mut seen = foldhash::HashSet::default();
        for ((belief, before), (winner, cost)) in witnesses.into_iter().zip(winners).rev() {
            *work += cost + 2.0 * belief.states.len() as f64;
            let [old, new] = [before, winner].map(|id| &self.nodes[id as usize].values);
            let is_dominated = || old.iter().zip(new).all(|(old, new)| old <= new);
            if before < winner && !self.dynamics.is_signed && is_dominated() {
                replacements.insert(before, winner);
            }
            let count = wins.entry(winner).or_default();
            if *count < WITNESSES && seen.insert(belief.key()) {
                *count += 1;
                kept.push((belief, winner));
            }
        }
        kept.reverse();
        self.choose_fallback(index);
        let block = &mut self.blocks[index];
        let stays = |id: &u32| *id == block.fallback || wins.contains_key(id);
        let ids: Vec<_> = block.vectors.nodes.iter().copied().filter(stays).collect();
        *work += (2 * ids.len() * self.dynamics.size(index)) as f64;
        block.prune_at = (GROWTH_BEFORE_PRUNING * ids.len() as f64) as usize + LEAST_GROWTH;
        (block.vectors, block.witnesses) = (VectorSet::new(ids, &self.nodes), kept);
    }

    fn choose_fallback(&mut self, block: usize) {
        let size = self.dynamics.size(block);
        let typical = match self.dynamics.is_signed {
            true => self.dynamics.start.clone(),
            false => Belief::of_dense(block, &vec![1.0 / size as f64; size]),
        };
        self.blocks[block].fallback = self.best_at(&typical, &mut 0.0).0;
    }

    /// The nodes that are searched, the blind ones, and all that they lead to.
    pub fn into_nodes(mut self) -> Vec<ValueNode> {
        self.collect();
        self.nodes
    }

    fn blind_nodes(&self) -> usize {
        self.dynamics.blocks() * self.dynamics.actions
    }

    fn collect(&mut self) {
        let searched = self.blocks.iter().flat_map(|block| block.vectors.nodes.iter().copied());
        let roots = (0..self.blind_nodes() as u32).chain(searched);
        let numbers = keep_reachable(&mut self.nodes, roots);
        for LowerBlock { vectors, witnesses, fallback, .. } in &mut self.blocks {
            let owners = witnesses.iter_mut().map(|(_, owner)| owner);
            let ids = vectors.nodes.iter_mut().chain(owners).chain([fallback]);
            ids.for_each(|id| *id = numbers[*id as usize]);
        }
        self.size = self.nodes.iter().map(|node| node.values.len()).sum();
        self.collect_at = 2 * self.size;
    }

    /// A step of policy iteration: the searched nodes alone, each linked to the best of them for
    /// its witness, with the values of that graph. It is far smaller, and looks infinitely far
    /// ahead, but may be worse. It follows a whole [`prune`](Self::prune).
    pub fn closed(&self, until: Until, budget: &mut PlanningBudget) -> Option<Self> {
        let dynamics = self.dynamics;
        let mut numbers = vec![u32::MAX; self.nodes.len()];
        let ids: Vec<u32> = self.blocks.iter().flat_map(|own| own.vectors.nodes.clone()).collect();
        (0..).zip(&ids).for_each(|(number, &id)| numbers[id as usize] = number);
        let mut witnesses = vec![None; ids.len()];
        for (belief, owner) in self.blocks.iter().flat_map(|block| &block.witnesses) {
            witnesses[numbers[*owner as usize] as usize] = Some(belief);
        }
        let relinked = |(&id, witness): (&u32, Option<&Belief>)| {
            let (mut node, mut work) = (self.nodes[id as usize].clone(), 0.0);
            if let Some(belief) = witness {
                node.links = self.look_ahead(belief, node.action, &mut work).1;
            }
            for link in &mut node.links {
                let fallback = self.blocks[self.nodes[*link as usize].block].fallback;
                let is_searched = numbers[*link as usize] != u32::MAX;
                *link = numbers[if is_searched { *link } else { fallback } as usize];
            }
            (node, work)
        };
        let (mut graph, works): (Vec<_>, Vec<_>) =
            ids.par_iter().zip(witnesses).with_min_len(16).map(relinked).unzip();
        budget.spend(works.iter().sum());
        let error = evaluate(dynamics, &mut graph, until, budget);
        if !error.is_finite() || (dynamics.is_signed && error > until.tolerance) {
            return None;
        }

        let first = self.blind_nodes() as u32;
        graph.iter_mut().flat_map(|node| &mut node.links).for_each(|link| *link += first);
        let mut nodes = self.nodes[..first as usize].to_vec();
        // A blind node may have come to link to a better one, whose number is about to change.
        for (id, node) in nodes.iter_mut().enumerate() {
            let own = dynamics.links(node.block, node.action);
            node.links = own.map(|(_, block)| (id - node.block + block) as u32).collect();
        }
        nodes.extend(graph);
        let renumbered = |id: &u32| first + numbers[*id as usize];
        let block = |block: &LowerBlock| LowerBlock {
            vectors: VectorSet::new(block.vectors.nodes.iter().map(renumbered).collect(), &nodes),
            witnesses: block.witnesses.iter().map(|(b, id)| (b.clone(), renumbered(id))).collect(),
            fallback: renumbered(&block.fallback),
            prune_at: block.prune_at,
        };
        let blocks = self.blocks.iter().map(block).collect();
        let size = nodes.iter().map(|node| node.values.len()).sum();
        Some(Self { dynamics, nodes, blocks, size, collect_at: 2 * size })
    }
}

/// Iterates a signed model's nodes to their limit, whatever the budget, since nothing less is
/// a bound. Returns infinity if there is none.
fn settle_signed(dynamics: &Dynamics, nodes: &mut [ValueNode], tolerance: f64) -> f64 {
    /// `γⁿ` is below rounding after this many horizons of `1/(1−γ)` sweeps.
    const HORIZONS: f64 = 50.0;
    let sweeps = HORIZONS / (1.0 - dynamics.discount);
    let each = super::controller::work_of_sweep(dynamics, nodes) + 2.0 * dynamics.states() as f64;
    let mut unlimited = PlanningBudget::new(f64::INFINITY, None, crate::Progress::default());
    let error = evaluate(dynamics, nodes, Until { tolerance, work: sweeps * each }, &mut unlimited);
    if error <= tolerance { error } else { f64::INFINITY }
}
