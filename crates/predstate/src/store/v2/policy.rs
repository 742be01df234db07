//! A policy, and the rewards that a model learned.

use serde::{Deserialize, Serialize};

use super::Model;
use crate::error::ensure;
use crate::store::v1::arrays::Matrix;
use crate::store::v1::predictor::Psr;
use crate::store::wire::{Open, Pack, wire};
use crate::{Result, model, plan};

wire! {
    struct LearnedRewards = model::LearnedRewards {
        joint: Psr,
        pairs: Vec<(u32, u32)>,
        quantiles: Vec<Vec<Vec<f64>>>,
        expected: Matrix,
        errors: Matrix,
        tries: Matrix,
        avoided: Vec<(usize, Vec<f64>)>,
    }
}

wire! {
    struct Policy = plan::Policy {
        model: Model,
        partition: Partition,
        nodes: Vec<ValueNode>,
        tries: Option<Matrix>,
        summary: Planned,
        ..engine
    }
}

wire! {
    struct Partition = plan::Partition { merged_into: Vec<u32>, blocks: Vec<Vec<u32>>, }
}

/// Its block, its action, its links by next block and then observation, and its values as
/// little-endian `f64`.
#[derive(Serialize, Deserialize)]
pub(in crate::store) struct ValueNode(usize, usize, Vec<u32>, serde_bytes::ByteBuf);

impl Open<plan::ValueNode> for ValueNode {
    fn open(self) -> Result<plan::ValueNode> {
        let (values, rest) = self.3.as_chunks();
        ensure(rest.is_empty(), "a value vector is cut short")?;
        let values = values.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect();
        Ok(plan::ValueNode { block: self.0, action: self.1, links: self.2, values })
    }
}

impl Pack<plan::ValueNode> for ValueNode {
    fn pack(core: &plan::ValueNode) -> Self {
        let bytes: Vec<_> = core.values.iter().map(|value| value.to_le_bytes()).collect();
        Self(core.block, core.action, core.links.clone(), bytes.into_flattened().into())
    }
}

wire! {
    struct Planned = plan::Planned {
        lower: f64,
        upper: Option<f64>,
        discount: f64,
        stopped: String,
        states: usize,
        planned_states: usize,
        vectors: usize,
        backups: usize,
        untried: Option<Untried>,
    }
}

impl Open<plan::Stop> for String {
    fn open(self) -> Result<plan::Stop> {
        self.parse().map_err(|_| crate::Error::input("the reason that planning stopped is unknown"))
    }
}

impl Pack<plan::Stop> for String {
    fn pack(core: &plan::Stop) -> Self {
        core.to_string()
    }
}

wire! {
    struct Untried = plan::Untried { share: f64, steps: Vec<UntriedStep>, }
}

wire! {
    struct UntriedStep = plan::UntriedStep { after: String, action: String, share: f64, }
}
