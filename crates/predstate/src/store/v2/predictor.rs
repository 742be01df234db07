//! The kinds of sequence model.

use serde::{Deserialize, Serialize};

use crate::store::v1::mixer::Mixer;
use crate::store::v1::predictor::{ContextTree, Hmm, Pomdp, Psr, Tracking};
use crate::store::wire::{Open, Pack, wire};
use crate::{Result, model};

macro_rules! kinds {
    ($($kind:ident),*) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(in crate::store) enum Predictor { $($kind($kind),)* }

        impl Open<model::Predictor> for Predictor {
            fn open(self) -> Result<model::Predictor> {
                Ok(match self { $(Self::$kind(kind) => kind.open()?.into(),)* })
            }
        }

        impl Pack<model::Predictor> for Predictor {
            fn pack(core: &model::Predictor) -> Self {
                match core { $(model::Predictor::$kind(kind) => Self::$kind(Pack::pack(&**kind)),)* }
            }
        }
    };
}
kinds!(Hmm, Psr, Pomdp, ContextTree, Mixer, Blend);

wire! {
    struct Blend = model::Blend { parts: Vec<Predictor>, weights: Vec<f64>, tracking: Tracking, }
}
