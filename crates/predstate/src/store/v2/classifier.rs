//! The evidence for labels, and its weights.

use super::covariates::{Design, Ensemble, Inputs};
use super::model::Model;
use crate::model::{self, classifier};
use crate::store::wire::wire;

wire! {
    struct Classifier = model::Classifier {
        classes: Vec<Class>,
        pooled: Model,
        models: Vec<Model>,
        contrasts: Contrasts,
        running: Stack,
        ended: Stack,
        trees: Option<LabelTrees>,
        held_out_running: Option<LabelScore>,
        held_out_ended: Option<LabelScore>,
    }
}

wire! {
    struct Class = model::Class { label: String, share: f64, }
}

wire! {
    struct Contrasts = classifier::Contrasts {
        keys: Vec<u64>,
        stops: Vec<u32>,
        labels: Vec<u16>,
        terms: Vec<f32>,
    }
}

wire! {
    struct Stack = classifier::Stack { weights: [f64; 12], }
}

wire! {
    struct LabelScore = model::LabelScore {
        cases: f64,
        accuracy: f64,
        log_loss: f64,
        base_accuracy: f64,
        base_log_loss: f64,
    }
}

wire! {
    struct LabelTrees = classifier::LabelTrees {
        inputs: Inputs,
        design: Design,
        ensemble: Ensemble,
        outputs: Vec<u8>,
        strengths: [f64; 2],
    }
}
