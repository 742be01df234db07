//! Context-tree weighting (thesis 2.3), with each context smoothed toward its parent.

mod closure;
mod counts;
mod node;

pub use counts::ContextCounts;
pub(crate) use node::Node;

use super::Process;
use super::adapting::Insertion;
use super::scratch::heap_bytes;
use crate::Result;
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::limits::Limit;

/// The steps in a context.
pub const DEPTH: Limit = Limit { of: "steps in a context", most: 64 };
/// The contexts in a tree: about 1 GiB while it is built.
pub const CONTEXTS: Limit = Limit { of: "contexts", most: 1 << 22 };

/// The label before a sequence's first step. Any other label is a [`Shape::pair`].
const START: u64 = u64::MAX;
/// No context is ever ruled out, so that a tree that keeps learning can change its mind.
const SUREST_LOG_ODDS: f64 = 40.0;
/// The least probability of a symbol, which a long chain of smoothings could round to 0.
const LEAST_PROBABILITY: f64 = 1e-300;

/// How a tree turns counts into predictions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Smoothing {
    /// The pseudo-count that a context gives its parent, for each distinct symbol that it has seen.
    pub strength: f64,
    /// Whether to average over all prunings of the tree, rather than use the deepest context.
    pub weighted: bool,
}

impl Smoothing {
    /// A plain n-gram's.
    pub const WITTEN_BELL: Self = Self { strength: 1.0, weighted: false };
}

/// Counts of what followed each recent history, with a tree for each action.
#[derive(Clone, Debug, PartialEq)]
pub struct ContextTree {
    pub(crate) shape: Shape,
    pub(crate) depth: usize,
    pub(crate) marks_start: bool,
    pub(crate) smoothing: Smoothing,
    /// The root of each action, and then the others, each after its parent.
    pub(crate) nodes: Vec<Node>,
}

/// The state of a [`ContextTree`].
#[derive(Clone, Debug)]
pub struct ContextState {
    /// The labels of the last steps, newest first.
    recent: Vec<u64>,
    /// The nodes that match them, from the root down.
    path: Vec<usize>,
    /// The number of symbols when the labels were made.
    symbols: usize,
}

impl ContextState {
    pub(super) fn bytes(&self) -> usize {
        heap_bytes(&self.recent) + heap_bytes(&self.path)
    }
}

impl ContextTree {
    /// The longest context that it may hold.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// How it turns counts into predictions.
    pub fn smoothing(&self) -> Smoothing {
        self.smoothing
    }

    /// The number of contexts, over all actions.
    pub fn contexts(&self) -> usize {
        self.nodes.len()
    }

    /// Changes the smoothing, and weighs each context against its children:
    /// `L = ½·L(leaf) + ½·Π L(child)`.
    pub(crate) fn smooth(&mut self, smoothing: Smoothing) {
        self.smoothing = smoothing;
        if smoothing.weighted {
            for root in 0..self.shape.actions {
                let uniform = vec![1.0 / self.shape.symbols as f64; self.nodes[root].counts.len()];
                self.weigh(root, &uniform);
            }
        }
    }

    /// Returns `ln L`. The prior of a leaf is its parent's estimate with one occurrence of each
    /// symbol left out: otherwise a rare context would be rewarded for predicting its own data.
    fn weigh(&mut self, index: usize, prior: &[f64]) -> f64 {
        let (node, strength) = (&self.nodes[index], self.smoothing.strength);
        let as_leaf = node.log_likelihood(strength, prior);
        if node.children.is_empty() {
            return as_leaf;
        }
        let estimates = node.estimates_leaving_one_out(strength, prior);
        // Steps whose history stops here, as after a missing event, belong to no child.
        let mut stopped: Vec<f64> = node.counts.iter().map(|&(_, count)| count).collect();
        let mut as_parent = 0.0;
        for child in 0..node.children.len() {
            let node = &self.nodes[index];
            let child = node.children[child].1 as usize;
            let inherit = |&(symbol, count): &(u32, f64)| {
                let place = node.place(symbol).expect("a parent counts all that its child does");
                stopped[place] -= count;
                estimates[place]
            };
            let prior: Vec<f64> = self.nodes[child].counts.iter().map(inherit).collect();
            as_parent += self.weigh(child, &prior);
        }
        as_parent += stopped.iter().zip(&estimates).map(|(n, p)| n * p.ln()).sum::<f64>();
        self.nodes[index].set_log_odds(as_leaf - as_parent);
        as_leaf.max(as_parent) + (-(as_leaf - as_parent).abs()).exp().ln_1p() - 2f64.ln()
    }

    pub(super) fn insert_symbols(&mut self, new: Insertion) {
        let old = self.shape;
        self.shape.symbols += new.count;
        for node in &mut self.nodes {
            node.counts.iter_mut().for_each(|(symbol, _)| *symbol = new.renumber(*symbol));
            for (label, _) in node.children.iter_mut().filter(|(label, _)| *label != START) {
                let Step { action, symbol } = old.step(*label as usize);
                *label =
                    u64::from(action) * self.shape.symbols as u64 + u64::from(new.renumber(symbol));
            }
        }
    }

    fn find_path(&self, state: &mut ContextState, action: u32) {
        if state.symbols != self.shape.symbols {
            let old = std::mem::replace(&mut state.symbols, self.shape.symbols) as u64;
            for label in state.recent.iter_mut().filter(|label| **label != START) {
                *label = *label / old * self.shape.symbols as u64 + *label % old;
            }
        }
        let mut node = action as usize;
        state.path.clear();
        state.path.push(node);
        for &label in &state.recent {
            let Some(child) = self.nodes[node].child(label) else { break };
            node = child;
            state.path.push(node);
        }
    }

    /// Writes the prediction as `Σ factor·counts` over the path, deepest first, and returns what is
    /// left for the uniform distribution.
    fn unroll(&self, path: &[usize], mut visit: impl FnMut(&Node, f64)) -> f64 {
        // The probability that the tree is not pruned above each level.
        let mut reach = [1.0; DEPTH.most + 2];
        for (level, &index) in path.iter().enumerate() {
            let passes = self.smoothing.weighted && level + 1 < path.len();
            reach[level + 1] =
                reach[level] * if passes { 1.0 - self.nodes[index].stop } else { 1.0 };
        }
        reach[path.len()] = 0.0;
        let mut weight = 0.0;
        for (level, &index) in path.iter().enumerate().rev() {
            let node = &self.nodes[index];
            let pseudo_count = node.pseudo_count(self.smoothing.strength);
            let factor = (weight + (reach[level] - reach[level + 1])) / (node.total + pseudo_count);
            visit(node, factor);
            weight = factor * pseudo_count;
        }
        (weight / self.shape.symbols as f64).max(LEAST_PROBABILITY)
    }

    /// Adds a step's context to the tree, as far as there is room.
    fn grow_path(&mut self, state: &mut ContextState) {
        for &label in &state.recent[state.path.len() - 1..] {
            let child = self.nodes.len();
            if child >= CONTEXTS.most {
                return;
            }
            self.nodes[state.path[state.path.len() - 1]].adopt(label, child);
            self.nodes.push(Node::default());
            state.path.push(child);
        }
    }

    /// Counts a symbol along a path, and moves each node's odds by Bayes' rule. Returns the node's
    /// weighted prediction from before.
    fn update(&mut self, path: &[usize], symbol: u32, from_parent: f64) -> f64 {
        let Some((&index, deeper)) = path.split_first() else { return from_parent };
        let own = self.nodes[index].estimate(self.smoothing.strength, symbol, from_parent);
        let below = self.update(deeper, symbol, own);
        let node = &mut self.nodes[index];
        let weighted = node.stop * own + (1.0 - node.stop) * below;
        node.set_log_odds(node.log_odds + (own / below).ln());
        node.add(symbol, 1.0);
        weighted
    }
}

/// Puts a step at the front of the recent labels. A missing event starts the context anew.
fn remember(recent: &mut Vec<u64>, pair: Option<usize>, depth: usize) {
    match pair {
        Some(pair) if depth > 0 => {
            recent.truncate(depth - 1);
            recent.insert(0, pair as u64);
        }
        _ => recent.clear(),
    }
}

impl Process for ContextTree {
    type State = ContextState;

    fn shape(&self) -> Shape {
        self.shape
    }

    fn start(&self) -> ContextState {
        let recent = if self.marks_start && self.depth > 0 { vec![START] } else { Vec::new() };
        ContextState { recent, path: Vec::new(), symbols: self.shape.symbols }
    }

    fn distribution(&self, state: &mut ContextState, action: u32, out: &mut [f64]) {
        self.find_path(state, action);
        out.fill(0.0);
        let floor = self.unroll(&state.path, |node, factor| {
            node.counts.iter().for_each(|&(symbol, count)| out[symbol as usize] += factor * count);
        });
        out.iter_mut().for_each(|p| *p += floor);
    }

    fn advance(&self, state: &mut ContextState, step: Step) -> f64 {
        let pair = self.shape.pair(step);
        let probability = pair.map_or(1.0, |_| {
            self.find_path(state, step.action);
            let mut sum = 0.0;
            let add = |node: &Node, factor: f64| sum += factor * node.count(step.symbol);
            let floor = self.unroll(&state.path, add);
            sum + floor
        });
        remember(&mut state.recent, pair, self.depth);
        probability
    }

    fn learn(&mut self, state: &mut ContextState, step: Step) -> f64 {
        let mut before = state.clone();
        let probability = self.advance(state, step);
        if !self.shape.is_missing(step.symbol) {
            before.path.clone_from(&state.path);
            self.grow_path(&mut before);
            self.update(&before.path, step.symbol, 1.0 / self.shape.symbols as f64);
        }
        probability
    }

    fn adapts(&self) -> bool {
        true
    }

    fn parameters(&self) -> usize {
        self.nodes.iter().map(|node| node.counts.len() + 1).sum()
    }

    fn validate(&self) -> Result<()> {
        let Self { shape, depth, smoothing, nodes, .. } = self;
        DEPTH.check(*depth)?;
        let smooths = (1e-6..1e6).contains(&smoothing.strength);
        ensure(
            smooths && (1..=nodes.len()).contains(&shape.actions),
            "a context tree has no root",
        )?;
        let mut has_parent = vec![false; nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            ensure(node.is_valid(*shape), "a context tree holds an impossible count")?;
            for &(_, child) in &node.children {
                let child = child as usize;
                let is_new = (shape.actions.max(index + 1)..nodes.len()).contains(&child)
                    && !std::mem::replace(&mut has_parent[child], true);
                let within = |&(symbol, _): &(u32, f64)| node.place(symbol).is_some();
                let is_tree = is_new && nodes[child].counts.iter().all(within);
                ensure(is_tree, "the contexts do not form a tree")?;
            }
        }
        Ok(())
    }
}
