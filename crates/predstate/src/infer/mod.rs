//! Questions put to a model, written once on its state interface.

pub mod anomalies;
mod continuations;
pub mod decode;
pub mod filter;
mod history;
pub mod live;
mod plan;
pub mod predict;
pub mod score;
mod walk;
