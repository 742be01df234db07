//! The held-out statistics behind anomalies.

use crate::model::calibration;
use crate::store::v1::calibration::{CountProfile, Reference, ReliabilityBin};
use crate::store::wire::wire;

wire! {
    struct Calibration = calibration::Calibration {
        finished: Reference,
        running: Reference,
        stretches: Reference,
        allowance: f64,
        counts: Option<CountProfile>,
        count_weight: f64,
        novelty: Option<Novelty>,
        training_steps: TrainingSteps,
        reliability: Vec<ReliabilityBin>,
    }
}

wire! {
    struct Novelty = calibration::Novelty { score: f64, surprise: f64, }
}

wire! {
    struct TrainingSteps = calibration::TrainingSteps {
        fingerprints: Vec<u64>,
        surprises: Vec<f32>,
        unseen: Vec<bool>,
    }
}
