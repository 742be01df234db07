//! Learns a model for each label.

use std::collections::BTreeMap;

use super::{Learner, Training, folds};
use crate::data::{EventLog, Sequence};
use crate::limits::Limit;
use crate::model::{Class, Classifier};
use crate::{Error, Result};

/// Each label costs a whole fit.
const LABELS: Limit = Limit { of: "labels", most: 1_000 };

impl Learner {
    /// Learns a model for each of a log's labels. A case with an empty label is left out.
    pub fn fit_classifier(&self, log: &EventLog) -> Result<Classifier> {
        let refuse = |error: Error| {
            error.at(&log.source).help(hint!("name a column of classes with {label}"))
        };
        let labels = log.labels.as_ref().ok_or_else(|| refuse(Error::input("it has no labels")))?;
        let Training { vocabulary, unseen, .. } = self.prepare(log, None)?;
        let all = vocabulary.encode(log)?;
        let mut groups = BTreeMap::<_, Vec<Sequence>>::new();
        for (case, sequence) in all.iter().enumerate() {
            if sequence.weight > 0.0 && !labels.get(case).is_empty() {
                groups.entry(labels.get(case)).or_default().push(sequence);
            }
        }
        LABELS.check(groups.len()).map_err(refuse)?;
        if groups.len() < 2 {
            return Err(refuse(Error::input("it has fewer than two labels")));
        }
        let weight = |cases: &[Sequence]| cases.iter().map(|case| case.weight).sum::<f64>();
        let total: f64 = groups.values().map(|cases| weight(cases)).sum();
        let part = 1.0 / groups.len() as f64;
        let fit = |(index, (label, cases)): (usize, (&&str, &Vec<Sequence>))| {
            let (data, _) = folds::merge_and_shuffle(&all.with(cases.iter().copied()), self.seed);
            if data.symbol_counts().iter().all(|&count| count == 0.0) {
                return Err(refuse(Error::input(format!("the label {label:?} has no events"))));
            }
            let (vocabulary, folds) = (vocabulary.clone(), folds::split(&data));
            let progress = self.progress.part(index as f64 * part..(index + 1) as f64 * part);
            let learner = Self { progress, ..self.clone() };
            let mut model = learner.fit_training(&Training { vocabulary, data, folds, unseen })?;
            model.calibration = None;
            Ok(Class { label: label.to_string(), share: weight(cases) / total, model })
        };
        Ok(Classifier { classes: groups.iter().enumerate().map(fit).collect::<Result<_>>()? })
    }
}
