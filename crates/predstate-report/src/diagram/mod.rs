//! A graph of labelled boxes, laid out in layers for the page, or written as DOT.

mod drawing;
mod layers;
mod pruning;

use std::collections::VecDeque;

pub use drawing::Drawing;
pub use pruning::{Merit, main_arrows};

/// Boxes and the lines between them.
pub struct Graph {
    pub nodes: Vec<Vertex>,
    pub edges: Vec<Edge>,
    pub is_directed: bool,
}

#[derive(Clone, Default)]
pub struct Vertex {
    pub title: String,
    pub detail: Option<String>,
    /// The label of its edge to itself.
    pub repeats: Option<Vec<String>>,
    /// The place on the page that it links to.
    pub anchor: Option<String>,
    /// Of two neighbours, that of the earlier stage is drawn higher.
    pub stage: f64,
    pub is_terminal: bool,
}

/// A line between two different nodes.
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// Lines of text.
    pub label: Vec<String>,
    /// From 0 to 1.
    pub weight: f64,
}

impl Vertex {
    /// The most characters that are drawn in a line.
    pub const LETTERS: usize = 28;

    /// A start or an end.
    pub fn terminal(title: &str, stage: f64) -> Self {
        Self { title: title.into(), stage, is_terminal: true, ..Self::default() }
    }
}

impl Edge {
    fn thickness(&self) -> f64 {
        1.0 + 3.0 * self.weight.sqrt()
    }
}

impl Graph {
    fn neighbours(&self, node: usize) -> impl Iterator<Item = usize> {
        let ends = self.edges.iter().flat_map(|edge| [(edge.from, edge.to), (edge.to, edge.from)]);
        ends.filter(move |(own, _)| *own == node).map(|(_, other)| other)
    }

    /// Takes each node's distance from the first of its component for its stage.
    pub fn stage_by_distance(&mut self) {
        let mut seen = vec![false; self.nodes.len()];
        for first in 0..self.nodes.len() {
            let mut queue = VecDeque::from([(first, 0.0)]);
            while let Some((node, distance)) = queue.pop_front() {
                if !std::mem::replace(&mut seen[node], true) {
                    self.nodes[node].stage = distance;
                    queue.extend(self.neighbours(node).map(|other| (other, distance + 1.0)));
                }
            }
        }
    }

    /// Stages the nodes so that only the arrows that close a cycle point up: in reverse postorder
    /// of a depth-first search from `first`, which takes the edges in their order.
    pub fn stage_by_flow(&mut self, first: usize) {
        let (mut seen, mut stage) = (vec![false; self.nodes.len()], 0.0);
        for root in [first].into_iter().chain(0..self.nodes.len()) {
            let mut path =
                Vec::from_iter((!std::mem::replace(&mut seen[root], true)).then_some(root));
            while let Some(&node) = path.last() {
                if let Some(edge) = self.edges.iter().find(|own| own.from == node && !seen[own.to])
                {
                    seen[edge.to] = true;
                    path.push(edge.to);
                } else {
                    stage -= 1.0;
                    self.nodes[node].stage = stage;
                    path.pop();
                }
            }
        }
    }

    /// The graph in Graphviz's language.
    pub fn to_dot(&self) -> String {
        let mut lines = vec!["node [shape=box, style=rounded]".to_string()];
        for (id, node) in self.nodes.iter().enumerate() {
            let label = quoted([&node.title].into_iter().chain(&node.detail));
            let shape = if node.is_terminal { ", shape=oval" } else { "" };
            lines.push(format!("n{id} [label={label}{shape}]"));
            lines.extend(
                node.repeats.iter().map(|own| format!("n{id} -> n{id} [label={}]", quoted(own))),
            );
        }
        lines.extend(self.edges.iter().map(|edge| {
            let (Edge { from, to, .. }, label) = (edge, quoted(&edge.label));
            format!("n{from} -> n{to} [label={label}, penwidth={:.1}]", edge.thickness())
        }));
        format!("digraph states {{\n  {};\n}}\n", lines.join(";\n  "))
    }
}

/// Lines of text as a label, in which Graphviz reads both escapes and HTML entities.
fn quoted<'a>(lines: impl IntoIterator<Item = &'a String>) -> String {
    let escaped =
        |line: &String| line.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
    format!("\"{}\"", lines.into_iter().map(escaped).collect::<Vec<_>>().join(r"\n"))
}
