//! A model of sequences, with its names.

use std::collections::BTreeMap;

use super::calibration::Calibration;
use super::covariates::Covariates;
use super::policy::LearnedRewards;
use super::predictor::Predictor;
use super::predictor::linear::Matrix;
use crate::model;
use crate::store::v1::model::Vocabulary;
use crate::store::wire::wire;

wire! {
    struct Model = model::Model {
        vocabulary: Vocabulary,
        predictor: Predictor,
        unseen: f64,
        covariates: Option<Covariates>,
        correction: Option<Matrix>,
        summary: Option<Summary>,
        calibration: Option<Calibration>,
        rewards: Option<LearnedRewards>,
        reading: BTreeMap<String, String>,
        ..awaited
    }
}

wire! {
    struct Summary = model::Summary {
        method: String,
        sequences: f64,
        events: f64,
        distinct_events: usize,
        ends: bool,
        last_events: Vec<(String, f64)>,
        choices: Vec<String>,
        held_out_log_loss: Option<f64>,
        baselines: Vec<(String, f64)>,
        log_likelihoods: Vec<f64>,
        converged: Option<bool>,
        may_be_unfinished: bool,
        inputs: Vec<InputGain>,
        leans_on_recent_cases: bool,
        unused_columns: Vec<String>,
    }
}

wire! {
    struct InputGain = model::InputGain {
        input: String,
        next_event: f64,
        outcome: f64,
        time_to_next: f64,
        time_left: f64,
    }
}
