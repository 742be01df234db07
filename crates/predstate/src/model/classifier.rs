//! The probability of each label, from the evidence in a case's steps so far.

mod contrasts;
mod evidence;
mod summary;
mod trees;

use std::collections::BTreeMap;

pub(crate) use contrasts::Contrasts;
pub(crate) use evidence::{FEATURES, LabelEvidence, Sources, Stack};
pub use summary::{ClassifierSummary, LabelScore};
pub(crate) use trees::LabelTrees;

use super::Model;
use crate::Result;
use crate::error::ensure;

/// Labels cases by Bayes' rule, with the evidence weighed as held-out cases bore it out.
#[derive(Clone, Debug)]
pub struct Classifier {
    pub(crate) classes: Vec<Class>,
    /// The frequencies of events under all labels together.
    pub(crate) pooled: Model,
    /// A model for each label, or none.
    pub(crate) models: Vec<Model>,
    pub(crate) contrasts: Contrasts,
    /// How to weigh the evidence of a case that is running, and of one that has ended.
    pub(crate) running: Stack,
    pub(crate) ended: Stack,
    /// What corrects that, if anything held up on held-out cases.
    pub(crate) trees: Option<LabelTrees>,
    /// How it did on held-out cases: after each of their steps, and at their ends.
    pub(crate) held_out_running: Option<LabelScore>,
    pub(crate) held_out_ended: Option<LabelScore>,
}

/// One label of a [`Classifier`].
#[derive(Clone, Debug)]
pub struct Class {
    /// Its name.
    pub label: String,
    /// Its share of the training cases.
    pub share: f64,
}

impl Classifier {
    /// Plain Bayes' rule over a model for each class.
    pub(crate) fn of_models(classes: Vec<Class>, models: Vec<Model>) -> Result<Self> {
        ensure(!models.is_empty(), "a classifier has no labels")?;
        Ok(Self {
            classes,
            pooled: models[0].clone(),
            models,
            contrasts: Contrasts::default(),
            running: Stack::bayes(true),
            ended: Stack::bayes(true),
            trees: None,
            held_out_running: None,
            held_out_ended: None,
        })
    }

    /// The labels, sorted. There are at least two.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// Each label with the model of its cases. Many labels share their counts instead, and have none.
    pub fn models(&self) -> impl Iterator<Item = (&str, &Model)> {
        self.labels().zip(&self.models)
    }

    /// A plain model that knows the names of the events, for [`Model::history`] and
    /// [`Model::unknown_events`].
    pub fn pooled(&self) -> &Model {
        &self.pooled
    }

    /// The flags that its log was read with, by name.
    pub fn reading(&self) -> &BTreeMap<String, String> {
        &self.pooled.reading
    }

    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().map(|class| class.label.as_str())
    }

    pub(crate) fn shares(&self) -> Vec<f64> {
        self.classes.iter().map(|class| class.share).collect()
    }

    /// What its evidence comes from. Models that count for nothing are not run.
    pub(crate) fn sources(&self) -> Sources<'_> {
        let count = self.running.uses_models() || self.ended.uses_models();
        let models = self.models.iter().filter(|_| count).collect();
        Sources { labels: self.classes.len(), models, contrasts: &self.contrasts }
    }

    /// Checks one that came from outside, so that using it can neither panic nor give NaN.
    pub fn validate(&self) -> Result<()> {
        let labels = self.classes.len();
        ensure(labels >= 2, "a classifier has fewer than two labels")?;
        let is_share = |class: &Class| class.share > 0.0 && class.share <= 1.0;
        ensure(self.classes.iter().all(is_share), "a label's share is no probability")?;
        let fits = [0, labels].contains(&self.models.len())
            && self.contrasts.is_sound(labels)
            && self.running.is_sound()
            && self.ended.is_sound();
        ensure(fits, "a classifier's parts do not fit its labels")?;
        let shape = self.pooled.vocabulary().shape();
        self.trees.iter().try_for_each(|own| own.validate(shape, labels))?;
        self.models.iter().chain([&self.pooled]).try_for_each(|model| {
            let shared = model.vocabulary() == self.pooled.vocabulary();
            ensure(shared, "the labels' models differ in their events")?;
            model.validate()
        })
    }
}
