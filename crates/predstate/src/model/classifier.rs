//! A model of sequences for each label, all on one alphabet.

use std::fmt;

use serde::Serialize;

use super::{Model, Summary};
use crate::Result;
use crate::error::ensure;

/// Labels sequences by Bayes' rule: `P(label | sequence) ∝ P(label)·P(sequence | label)`.
#[derive(Clone, Debug)]
pub struct Classifier {
    pub(crate) classes: Vec<Class>,
}

/// One label of a [`Classifier`].
#[derive(Clone, Debug)]
pub struct Class {
    /// Its name.
    pub label: String,
    /// Its share of the training cases.
    pub share: f64,
    /// The model of its cases.
    pub model: Model,
}

/// What the fit of each label read and chose.
#[derive(Clone, Debug, Serialize)]
pub struct ClassifierSummary {
    /// Each label with the summary of its model.
    pub labels: indexmap::IndexMap<String, Summary>,
}

impl Classifier {
    /// The labels, sorted, with their models. There are at least two.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// How it was fitted.
    pub fn summary(&self) -> ClassifierSummary {
        let of_class = |class: &Class| Some((class.label.clone(), class.model.summary.clone()?));
        ClassifierSummary { labels: self.classes.iter().filter_map(of_class).collect() }
    }

    /// Checks one that came from outside, so that using it can neither panic nor give NaN.
    pub fn validate(&self) -> Result<()> {
        ensure(self.classes.len() >= 2, "a classifier has fewer than two labels")?;
        self.classes.iter().try_for_each(|Class { share, model, .. }| {
            ensure(*share > 0.0 && *share <= 1.0, "a label's share is no probability")?;
            let shared = model.vocabulary() == self.classes[0].model.vocabulary();
            ensure(shared, "the labels' models differ in their events")?;
            model.validate()
        })
    }
}

impl fmt::Display for ClassifierSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.labels.iter().try_for_each(|(label, own)| write!(f, "Label {label:?}\n{own}\n\n"))
    }
}
