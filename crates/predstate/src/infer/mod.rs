//! Questions put to a [`Model`](crate::Model), written once on its state interface.
//!
//! Each job has a struct of settings, named after it, whose methods take a model and a log.

pub(crate) mod anomalies;
mod classify;
mod continuations;
mod decode;
mod filter;
mod futures;
pub(crate) mod history;
mod live;
mod plan;
mod predict;
mod query;
mod rewards;
mod sample;
pub(crate) mod score;
mod standing;
mod suffix;
mod walk;
mod world;

pub use anomalies::*;
#[allow(unused_imports)]
pub use classify::*;
pub use decode::{Decoded, Decoding};
pub use filter::Filter;
pub use live::*;
pub use predict::{Predicting, Prediction};
pub use query::{Estimate, Querying};
pub use rewards::RewardScore;
pub use sample::Sampling;
pub use score::{Score, Scoring};
pub(crate) use world::Actor;
