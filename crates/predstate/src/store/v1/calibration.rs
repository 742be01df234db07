//! The held-out statistics behind anomalies.

use super::arrays::Matrix;
use crate::model::calibration;
use crate::store::wire::wire;

wire! {
    struct Calibration <= calibration::Calibration {
        finished: Reference,
        running: Reference,
        stretches: Reference,
        allowance: f64,
        counts: Option<CountProfile>,
        count_weight: f64,
        reliability: Vec<ReliabilityBin>,
        ..novelty, training_steps, waits, values
    }
}

wire! {
    struct Reference = calibration::Reference { steps: Vec<(f64, f64)>, weight: f64, }
}

wire! {
    struct CountProfile = calibration::CountProfile {
        columns: Vec<u8>,
        counted: Vec<u32>,
        prototypes: Vec<Vec<u32>>,
        whitening: Matrix,
        mean_length: f64,
        longest: usize,
        ..whitened
    }
}

wire! {
    struct ReliabilityBin = calibration::ReliabilityBin { predicted: f64, observed: f64, count: f64, }
}
