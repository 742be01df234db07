//! The kinds of sequence model.

use serde::Deserialize;

use super::arrays::{Matrix, Operator, Shape, Sparse};
use super::mixer::Mixer;
use crate::Result;
use crate::model::{self, context_tree, pomdp};
use crate::store::wire::{Open, Pack, wire};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::store) enum Predictor {
    Hmm(Hmm),
    Psr(Psr),
    Pomdp(Pomdp),
    ContextTree(ContextTree),
    Mixer(Mixer),
    Blend(Blend),
}

impl Open<model::Predictor> for Predictor {
    fn open(self) -> Result<model::Predictor> {
        Ok(match self {
            Self::Hmm(kind) => kind.open()?.into(),
            Self::Psr(kind) => kind.open()?.into(),
            Self::Pomdp(kind) => kind.open()?.into(),
            Self::ContextTree(kind) => kind.open()?.into(),
            Self::Mixer(kind) => kind.open()?.into(),
            Self::Blend(kind) => kind.open()?.into(),
        })
    }
}

wire! {
    struct Hmm <= model::Hmm {
        shape: Shape,
        start: Vec<f64>,
        transitions: Vec<Matrix>,
        emissions: Vec<Matrix>,
        emits_first: bool,
        ..faint_bound
    }
}

wire! {
    struct Psr = model::Psr {
        shape: Shape,
        start: Vec<f64>,
        operators: Vec<Operator>,
        normalizer: Vec<f64>,
        labels: Vec<String>,
        rewards: Option<Rewards>,
        repair: Option<Repair>,
        ..derived
    }
}

wire! {
    struct Rewards = model::Rewards { by_action: Matrix, discount: Option<f64>, }
}

wire! {
    struct Repair = model::Repair { rates: Vec<f64>, anchors: Matrix, strength: f64, least: f64, }
}

#[derive(serde::Serialize, Deserialize)]
pub(in crate::store) struct Pomdp {
    shape: Shape,
    states: Vec<String>,
    written: PomdpTables,
    discount: Option<f64>,
}

impl Open<model::Pomdp> for Pomdp {
    fn open(self) -> Result<model::Pomdp> {
        Ok(model::Pomdp::new(self.shape.open()?, self.states, self.written.open()?, self.discount))
    }
}

impl Pack<model::Pomdp> for Pomdp {
    fn pack(core: &model::Pomdp) -> Self {
        Self {
            shape: Pack::pack(&model::Process::shape(core)),
            states: core.states().to_vec(),
            written: Pack::pack(core.written()),
            discount: core.discount(),
        }
    }
}

wire! {
    struct PomdpTables = pomdp::PomdpTables {
        start: Vec<f64>,
        transitions: Vec<Sparse>,
        emissions: Vec<Sparse>,
        rewards: Vec<Vec<f64>>,
    }
}

wire! {
    struct ContextTree = model::ContextTree {
        shape: Shape,
        depth: usize,
        marks_start: bool,
        smoothing: Smoothing,
        nodes: Vec<Node>,
    }
}

wire! {
    struct Smoothing = model::Smoothing { strength: f64, weighted: bool, }
}

/// Its children, its counts and its log odds.
#[derive(serde::Serialize, Deserialize)]
pub(in crate::store) struct Node(Vec<(u64, u32)>, Vec<(u32, f64)>, f64);

impl Open<context_tree::Node> for Node {
    fn open(self) -> Result<context_tree::Node> {
        Ok(context_tree::Node::new(self.0, self.1, self.2))
    }
}

impl Pack<context_tree::Node> for Node {
    fn pack(core: &context_tree::Node) -> Self {
        Self(core.children.clone(), core.counts.clone(), core.log_odds)
    }
}

#[derive(Deserialize)]
pub(in crate::store) struct Blend {
    parts: Vec<Predictor>,
    weights: Vec<f64>,
    tracking: Tracking,
}

impl Open<model::Blend> for Blend {
    fn open(self) -> Result<model::Blend> {
        let (parts, tracking) = (self.parts.open()?, self.tracking.open()?);
        Ok(model::Blend { parts, weights: self.weights, tracking })
    }
}

wire! {
    struct Tracking = model::Tracking { rate: f64, #[serde(rename = "relapse")] share_rate: f64, }
}
