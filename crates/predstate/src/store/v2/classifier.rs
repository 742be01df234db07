//! A model for each label.

use super::model::Model;
use crate::model;
use crate::store::wire::wire;

wire! {
    struct Classifier = model::Classifier { classes: Vec<Class>, }
}

wire! {
    struct Class = model::Class { label: String, share: f64, model: Model, }
}
