//! A model of sequences, with its names.

use serde::Deserialize;

use super::arrays::Alphabet;
use super::calibration::Calibration;
use super::predictor::Predictor;
use crate::store::wire::{Open, wire};
use crate::{Result, data, model};

#[derive(Deserialize)]
pub(in crate::store) struct Model {
    vocabulary: Vocabulary,
    predictor: Predictor,
    unseen: f64,
    summary: Option<Summary>,
    calibration: Option<Calibration>,
}

impl Open<model::Model> for Model {
    fn open(self) -> Result<model::Model> {
        let (vocabulary, predictor) = (self.vocabulary.open()?, self.predictor.open()?);
        Ok(model::Model {
            summary: self.summary.open()?,
            calibration: self.calibration.open()?,
            ..model::Model::unchecked(vocabulary, predictor, self.unseen)
        })
    }
}

wire! {
    struct Vocabulary = data::Vocabulary { events: Alphabet, actions: Alphabet, ends: bool, }
}

wire! {
    struct Summary <= model::Summary {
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
        ..may_be_unfinished, inputs, leans_on_recent_cases, unused_columns
    }
}
