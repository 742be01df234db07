//! Questions put to a model, written once on its state interface.

pub mod anomalies;
mod classify;
mod continuations;
pub mod decode;
pub mod filter;
mod history;
pub mod live;
mod plan;
pub mod predict;
pub mod query;
pub mod sample;
pub mod score;
mod walk;
