//! The page of a policy: what it earns, and its graph if that is small enough to read.

use askama::Template;
use predstate::Result;
use predstate::plan::{Policy, PolicyGraph, UntriedStep};

use crate::diagram::{Drawing, Edge, Graph, Vertex};
use crate::wording;

/// More nodes or arrows than these make a tangle.
const MOST_NODES: usize = 30;
const MOST_ARROWS: usize = 70;
/// The observations that are listed on one arrow.
const MOST_LABELS: usize = 4;

#[derive(Template)]
#[template(path = "policy.html")]
pub struct PolicyPage {
    facts: Vec<(String, &'static str)>,
    has_upper: bool,
    nodes: usize,
    drawing: Option<Drawing>,
    /// For a learned model: the share of steps that its log seldom tried, and the commonest.
    untried: Option<(f64, Vec<UntriedStep>)>,
}

impl PolicyPage {
    pub fn new(policy: &Policy) -> Result<Self> {
        let (summary, graph) = (&policy.summary, policy.graph()?);
        let mut facts = vec![(wording::rounded(summary.lower), "earned at least")];
        facts.extend(summary.upper.map(|upper| (wording::rounded(upper), "possible at most")));
        facts.push((summary.discount.to_string(), "discount"));
        let arrows: usize = graph.nodes.iter().map(|node| node.links.len()).sum();
        let is_small = graph.nodes.len() <= MOST_NODES && arrows <= MOST_ARROWS;
        Ok(Self {
            facts,
            has_upper: summary.upper.is_some(),
            nodes: graph.nodes.len(),
            drawing: is_small.then(|| Drawing::of(&diagram(&graph))),
            untried: summary.untried.clone().map(|own| (own.share, own.steps)),
        })
    }

    fn title(&self) -> &'static str {
        "A policy"
    }
}

fn diagram(policy: &PolicyGraph) -> Graph {
    let start = policy.nodes.len();
    let mut edges = vec![Edge { from: start, to: 0, label: Vec::new(), weight: 0.0 }];
    let mut nodes = Vec::new();
    for (from, own) in policy.nodes.iter().enumerate() {
        let mut node = Vertex { title: own.action.clone(), ..Vertex::default() };
        for link in &own.links {
            let names =
                link.observations.iter().map(|name| wording::clipped(name, Vertex::LETTERS));
            let label = match link.observations.len() {
                2.. if own.links.len() == 1 => vec!["anything".into()],
                ..=MOST_LABELS => names.collect(),
                all => names
                    .take(MOST_LABELS - 1)
                    .chain([format!("{} more", all + 1 - MOST_LABELS)])
                    .collect(),
            };
            match link.to == from {
                true => node.repeats = Some(vec![label.join(", ")]),
                false => edges.push(Edge { from, to: link.to, label, weight: 0.0 }),
            }
        }
        nodes.push(node);
    }
    nodes.push(Vertex::terminal("start", 0.0));
    let mut graph = Graph { nodes, edges, is_directed: true };
    graph.stage_by_flow(start);
    graph
}
