//! What uses times and attributes, and the boosted trees within it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::covariates as core;
use crate::store::v1::arrays::Alphabet;
use crate::store::wire::{Open, Pack, wire};
use crate::{Result, boost, data};

wire! {
    struct Covariates = core::Covariates {
        inputs: Inputs,
        design: Design,
        next: Option<Ensemble>,
        wait: Option<Durations>,
        time_left: Option<Durations>,
        prospects: Option<Prospects>,
    }
}

impl Open<Arc<core::Covariates>> for Covariates {
    fn open(self) -> Result<Arc<core::Covariates>> {
        Open::<core::Covariates>::open(self).map(Arc::new)
    }
}

impl Pack<Arc<core::Covariates>> for Covariates {
    fn pack(core: &Arc<core::Covariates>) -> Self {
        Pack::<core::Covariates>::pack(core)
    }
}

wire! {
    struct Inputs = core::Inputs { common: Vec<u32>, clock: Option<Clock>, attributes: Vec<Attribute>, }
}

wire! {
    struct Clock = core::Clock { unit: TimeUnit, latest: f64, starts: Vec<f64>, }
}

wire! {
    struct Attribute = core::Attribute {
        name: String,
        kind: AttributeKind,
        is_of_case: bool,
        levels: Alphabet,
        counts: Vec<f32>,
    }
}

wire! {
    struct Durations = core::Durations { marginal: Vec<[f64; 2]>, levels: Vec<f64>, calibration: Vec<[f64; 2]>, ensemble: Ensemble, }
}

wire! {
    struct Prospects = core::Prospects { events: Vec<u32>, lengths: Vec<usize>, ensemble: Ensemble, }
}

wire! {
    struct Design = boost::Design { features: Vec<Feature>, groupings: Vec<Grouping>, }
}

wire! {
    struct Feature = boost::Feature { input: usize, is_category: bool, edges: Vec<f32>, seen: u64, }
}

wire! {
    struct Ensemble = boost::Ensemble {
        bias: Vec<f32>,
        trees: Vec<Tree>,
        effects: Vec<Vec<i16>>,
        gains: Vec<f64>,
    }
}

wire! {
    struct Tree = boost::Tree { splits: Vec<Split>, leaves: Vec<i16>, }
}

/// Declares an enum of the file with the variants of one that computes.
macro_rules! variants {
    ($name:ident = $core:ty { $($variant:ident),* }) => {
        #[derive(Deserialize, Serialize)]
        pub(in crate::store) enum $name { $($variant),* }

        impl Open<$core> for $name {
            fn open(self) -> Result<$core> {
                Ok(match self { $(Self::$variant => <$core>::$variant),* })
            }
        }

        impl Pack<$core> for $name {
            fn pack(core: &$core) -> Self {
                match core { $(<$core>::$variant => Self::$variant),* }
            }
        }
    };
}
variants!(TimeUnit = data::TimeUnit { Dates, Numbers });
variants!(AttributeKind = core::AttributeKind { Category, Number, Date });

/// The feature, its bins, the children and the share.
#[derive(Deserialize, Serialize)]
pub(in crate::store) struct Split(u32, u64, [u8; 2], u8);

impl Open<boost::Split> for Split {
    fn open(self) -> Result<boost::Split> {
        Ok(boost::Split { feature: self.0, bins: self.1, children: self.2, share: self.3 })
    }
}

impl Pack<boost::Split> for Split {
    fn pack(core: &boost::Split) -> Self {
        Self(core.feature, core.bins, core.children, core.share)
    }
}

#[derive(Deserialize, Serialize)]
pub(in crate::store) struct Grouping {
    input: usize,
    levels: Vec<u64>,
}

impl Open<boost::Grouping> for Grouping {
    fn open(self) -> Result<boost::Grouping> {
        Ok(boost::Grouping { input: self.input, levels: self.levels.into_iter().collect() })
    }
}

impl Pack<boost::Grouping> for Grouping {
    fn pack(core: &boost::Grouping) -> Self {
        Self { input: core.input, levels: core.levels.iter().copied().collect() }
    }
}
