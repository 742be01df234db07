//! Questions put to a model, written once on its state interface.

pub mod anomalies;
pub mod decode;
pub mod score;
