//! A graph of labelled boxes, laid out in layers for the page, or written as DOT.

mod drawing;

pub use drawing::Drawing;

/// Boxes and the lines between them.
pub struct Graph {
    pub nodes: Vec<Node>,
    /// Heaviest first: where a cycle must be broken, the later edge points up.
    pub edges: Vec<Edge>,
    pub is_directed: bool,
}

#[derive(Clone, Default)]
pub struct Node {
    pub title: String,
    pub detail: String,
    /// The label of its edge to itself, if it has one.
    pub repeats: String,
    /// The place on the page that it links to.
    pub anchor: Option<String>,
    pub is_terminal: bool,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub label: String,
    /// From 0 to 1.
    pub weight: f64,
}

impl Node {
    /// A start or an end.
    pub fn terminal(title: &str) -> Self {
        Self { title: title.into(), is_terminal: true, ..Self::default() }
    }
}

impl Edge {
    fn thickness(&self) -> f64 {
        1.0 + 4.0 * self.weight.sqrt()
    }
}

impl Graph {
    /// The graph in Graphviz's language, with its titles in full.
    pub fn to_dot(&self) -> String {
        // Graphviz reads escapes and HTML entities in a label.
        let escaped =
            |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;");
        let mut lines = vec!["node [shape=box, style=rounded]".to_string()];
        for (id, node) in self.nodes.iter().enumerate() {
            let (title, detail) = (escaped(&node.title), escaped(&node.detail));
            lines.push(match node.is_terminal {
                true => format!("n{id} [label=\"{title}\", shape=oval]"),
                false => format!("n{id} [label=\"{title}\\n{detail}\"]"),
            });
            if !node.repeats.is_empty() {
                lines.push(format!("n{id} -> n{id} [label=\"{}\"]", escaped(&node.repeats)));
            }
        }
        lines.extend(self.edges.iter().map(|edge| {
            let (Edge { from, to, .. }, label) = (edge, escaped(&edge.label));
            format!("n{from} -> n{to} [label=\"{label}\", penwidth={:.1}]", edge.thickness())
        }));
        format!("digraph states {{\n  {};\n}}\n", lines.join(";\n  "))
    }
}
