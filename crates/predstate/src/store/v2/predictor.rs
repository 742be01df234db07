//! The kinds of sequence model.

pub(super) mod linear;
mod mixer;

use serde::{Deserialize, Serialize};

use linear::{Hmm, Psr};
use mixer::Mixer;

use crate::store::v1::predictor::{ContextTree, Pomdp, Tracking};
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
kinds!(Hmm, Psr, Pomdp, ContextTree, Mixer, Blend, Episodic);

wire! {
    struct Blend = model::Blend { parts: Vec<Predictor>, weights: Vec<f64>, tracking: Tracking, }
}

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Episodic {
    flagged: Box<Predictor>,
}

impl Open<model::Episodic> for Episodic {
    fn open(self) -> Result<model::Episodic> {
        Ok(model::Episodic { flagged: (*self.flagged).open()?, linear: Default::default() })
    }
}

impl Pack<model::Episodic> for Episodic {
    fn pack(core: &model::Episodic) -> Self {
        Self { flagged: Box::new(Pack::pack(&core.flagged)) }
    }
}
