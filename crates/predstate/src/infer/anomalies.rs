//! Placeholder: not built yet.
use crate::data::Sequences;
use crate::model::{Calibration, Model};

/// A model that did not train on `held_out`.
pub struct Trial<'a> {
    /// Trained on `train`.
    pub model: Model,
    /// What it trained on.
    pub train: &'a Sequences,
    /// What it did not.
    pub held_out: &'a Sequences,
}

/// Measures how surprising normal data is, for the model trained on all of `data`.
pub fn calibrate(_data: &Sequences, _trials: &[Trial]) -> Option<Calibration> {
    None
}
