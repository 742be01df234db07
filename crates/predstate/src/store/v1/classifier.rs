//! A model for each label.

use serde::Deserialize;

use super::model::Model;
use crate::store::wire::Open;
use crate::{Result, model};

#[derive(Deserialize)]
pub(in crate::store) struct Classifier {
    classes: Vec<Class>,
}

#[derive(Deserialize)]
struct Class {
    label: String,
    share: f64,
    model: Model,
}

impl Open<model::Classifier> for Classifier {
    fn open(self) -> Result<model::Classifier> {
        let apart = |Class { label, share, model }| (model::Class { label, share }, model);
        let (classes, models): (_, Vec<_>) = self.classes.into_iter().map(apart).unzip();
        model::Classifier::of_models(classes, models.open()?)
    }
}
