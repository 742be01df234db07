//! A model of sequences, with its names.

use std::collections::BTreeMap;

use super::calibration::Calibration;
use super::predictor::Predictor;
use crate::model;
use crate::store::v1::model::{Summary, Vocabulary};
use crate::store::wire::wire;

wire! {
    struct Model = model::Model {
        vocabulary: Vocabulary,
        predictor: Predictor,
        unseen: f64,
        summary: Option<Summary>,
        calibration: Option<Calibration>,
        reading: BTreeMap<String, String>,
        ..awaited
    }
}
