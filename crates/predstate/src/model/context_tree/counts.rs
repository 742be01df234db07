//! The sufficient statistics of a context tree, which parts of the data can gather apart.

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use super::{CONTEXTS, ContextTree, DEPTH, Node, START, Smoothing, remember};
use crate::data::{Sequences, Shape};
use crate::error::ensure;
use crate::{Progress, Result};

/// About a twentieth of a second of counting.
const STEPS_BETWEEN_REPORTS: usize = 1 << 16;

/// How often each symbol followed each context.
///
/// Counting parts of the data and merging them gives the same tree as counting it whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContextCounts {
    shape: Shape,
    depth: usize,
    marks_start: bool,
    /// The parent and the label of each context but the roots, which are the actions.
    edges: IndexSet<(u32, u64), FixedState>,
    /// The weight of each symbol after each context, counted at the deepest context alone.
    #[serde(with = "indexmap::map::serde_seq")]
    followers: IndexMap<(u32, u32), f64, FixedState>,
}

impl ContextCounts {
    /// Counts the data in contexts of up to `depth` steps.
    pub fn of(data: &Sequences, depth: usize, progress: &Progress) -> Result<Self> {
        let shallower =
            hint!("ask for shorter contexts with {depth}, or leave it out to have it chosen");
        DEPTH.check(depth).map_err(|error| error.help(&shallower))?;
        let (shape, marks_start) = (data.shape(), !data.is_stream());
        let (edges, followers) = Default::default();
        let mut counts = Self { shape, depth, marks_start, edges, followers };
        let (mut recent, mut done) = (Vec::new(), 0);
        for sequence in data.iter().filter(|sequence| sequence.weight > 0.0) {
            recent.clear();
            recent.extend((marks_start && depth > 0).then_some(START));
            for step in sequence.steps() {
                let pair = shape.pair(step);
                if pair.is_some() {
                    let node = recent.iter().fold(step.action, |node, &l| counts.child(node, l));
                    *counts.followers.entry((node, step.symbol)).or_default() += sequence.weight;
                }
                remember(&mut recent, pair, depth);
                done += 1;
                if done % STEPS_BETWEEN_REPORTS == 0 {
                    // One step of context is bounded by the alphabet, so it is always allowed.
                    let contexts = if depth > 1 { counts.edges.len() } else { 0 };
                    CONTEXTS.check(contexts).map_err(|error| error.help(&shallower))?;
                    progress.report("counting", done as f64 / data.symbols().len() as f64)?;
                }
            }
        }
        Ok(counts)
    }

    /// Adds the counts of another part of the same data.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let setting = |counts: &Self| (counts.shape, counts.depth, counts.marks_start);
        ensure(setting(self) == setting(other), "the counts differ in alphabet or depth")?;
        let mut here: Vec<u32> = (0..self.shape.actions as u32).collect();
        for &(parent, label) in &other.edges {
            here.push(self.child(here[parent as usize], label));
        }
        for (&(node, symbol), count) in &other.followers {
            *self.followers.entry((here[node as usize], symbol)).or_default() += count;
        }
        CONTEXTS.check(self.edges.len())
    }

    /// The tree of these counts. Its layout does not depend on the order of counting.
    pub fn to_tree(&self, smoothing: Smoothing) -> ContextTree {
        let Self { shape, depth, marks_start, .. } = *self;
        let mut nodes = vec![Node::default(); shape.actions + self.edges.len()];
        for (&(node, symbol), &count) in &self.followers {
            nodes[node as usize].counts.push((symbol, count));
        }
        for (edge, &(parent, label)) in self.edges.iter().enumerate() {
            nodes[parent as usize].children.push((label, (shape.actions + edge) as u32));
        }
        let mut nodes = breadth_first(nodes, shape.actions);
        for index in (0..nodes.len()).rev() {
            let Node { children, mut counts, .. } = std::mem::take(&mut nodes[index]);
            counts.extend(children.iter().flat_map(|&(_, child)| &nodes[child as usize].counts));
            counts.sort_by_key(|&(symbol, _)| symbol);
            let sum = |same: &[(u32, f64)]| (same[0].0, same.iter().map(|&(_, n)| n).sum());
            let counts = counts.chunk_by(|a, b| a.0 == b.0).map(sum).collect();
            nodes[index] = Node::new(children, counts, 0.0);
        }
        let mut tree = ContextTree { shape, depth, marks_start, smoothing, nodes };
        tree.smooth(smoothing);
        tree
    }

    fn child(&mut self, parent: u32, label: u64) -> u32 {
        (self.shape.actions + self.edges.insert_full((parent, label)).0) as u32
    }
}

/// Renumbers the nodes level by level, each one's children in order of their labels.
fn breadth_first(mut nodes: Vec<Node>, roots: usize) -> Vec<Node> {
    let mut order: Vec<u32> = (0..roots as u32).collect();
    let mut sorted = Vec::with_capacity(nodes.len());
    while let Some(&old) = order.get(sorted.len()) {
        let mut node = std::mem::take(&mut nodes[old as usize]);
        node.children.sort_unstable();
        for (_, child) in &mut node.children {
            order.push(std::mem::replace(child, order.len() as u32));
        }
        sorted.push(node);
    }
    sorted
}
