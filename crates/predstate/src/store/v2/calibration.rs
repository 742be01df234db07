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
        waits: Option<WaitTest>,
        values: Option<ValueTest>,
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

wire! {
    struct WaitTest = calibration::StepTest<calibration::WaitNorms> {
        norms: WaitNorms,
        normal: NormalScores,
    }
}

wire! {
    struct ValueTest = calibration::StepTest<Vec<calibration::ValueNorms>> {
        norms: Vec<ValueNorms>,
        normal: NormalScores,
    }
}

wire! {
    struct NormalScores = calibration::NormalScores { cases: Reference, steps: Reference, }
}

wire! {
    struct WaitNorms = calibration::WaitNorms { resolution: f64, tails: Vec<Tail>, }
}

wire! {
    struct Tail = calibration::Tail { events: (u32, u32), knots: Vec<(f64, f32)>, scale: f32, }
}

wire! {
    struct ValueNorms = calibration::ValueNorms { is_of_case: bool, events: Vec<EventValues>, }
}

wire! {
    struct EventValues = calibration::EventValues {
        event: u32,
        levels: Vec<(u32, f32)>,
        unseen: f32,
        commonest: u32,
    }
}
