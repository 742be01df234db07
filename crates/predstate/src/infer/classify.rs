//! The probability of each label, given a sequence.

use super::predict::{Predicting, Prediction, ROWS, top_outcomes};
use super::walk::{Cursor, Walk, named};
use crate::data::{Column, EventLog, Sequence, Sheet};
use crate::kernel::normalize;
use crate::model::Classifier;
use crate::{Error, Matrix, Progress, Result};

/// The chance that a case which is given as finished is still running. Without it, a stop that
/// no label explains would be put down to the label that has the least data.
const STILL_RUNNING: f64 = 1e-3;

impl Classifier {
    /// The probability of each label after a history, which need not have ended.
    pub fn predict(&self, history: &[&str]) -> Result<Prediction> {
        let log = self.classes[0].model.history(history)?;
        let posterior = self.posteriors(&log, &Progress::default())?;
        Ok(Prediction::new(self.labels(), posterior.into_values()))
    }

    fn labels(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().map(|class| class.label.as_str())
    }

    /// A row a case and a column a label.
    fn posteriors(&self, log: &EventLog, progress: &Progress) -> Result<Matrix> {
        let data = &self.classes[0].model.vocabulary().encode(log)?;
        let (mut joint, part) =
            (Matrix::zeros(data.len(), self.classes.len()), 1.0 / self.classes.len() as f64);
        for (label, class) in self.classes.iter().enumerate() {
            let progress = &progress.part(label as f64 * part..(label + 1) as f64 * part);
            let walk =
                Walk { model: &class.model, data, adapt: false, progress, stage: "labelling" };
            for (case, loss) in walk.map(log_loss)?.iter().enumerate() {
                joint[(case, label)] = class.share.ln() - loss;
            }
        }
        for (case, name) in log.cases.iter().enumerate() {
            let row = joint.row_mut(case);
            let highest = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            if !highest.is_finite() {
                let error = Error::input("it is impossible under every label");
                let help = "check that its events are those that the model was fitted on";
                return Err(error.at(format!("case {name}")).at(&log.source).help(help));
            }
            row.iter_mut().for_each(|log| *log = (*log - highest).exp());
            normalize(row);
        }
        Ok(joint)
    }
}

fn log_loss(cursor: &mut Cursor, case: Sequence) -> Result<f64> {
    let end = cursor.model().vocabulary().shape().end();
    let Some(last) = case.steps().next_back().filter(|last| Some(last.symbol) == end) else {
        return cursor.log_loss(case);
    };
    let before = cursor.log_loss(case.slice(0..case.len() - 1))?;
    Ok(before - (cursor.advance(last)? + STILL_RUNNING).ln())
}

impl Predicting {
    /// Rows of `case`, `label` and `probability`, likeliest first. The end of a case counts as
    /// evidence unless the log marks it as running.
    pub fn labels(&self, classifier: &Classifier, log: &EventLog) -> Result<Sheet> {
        if self.steps != 1 || self.adapt || !self.action.is_empty() {
            let error =
                Error::setting(hint!("{steps}, {adapt} and {action} do not apply to labels"));
            return Err(error.help(hint!("leave them out, or fit without {label}")));
        }
        let top = self.listed(classifier.classes.len())?;
        let split = |error: Error| error.at(&log.source).help("split the log");
        ROWS.check_product(&[log.cases.len(), classifier.classes.len()]).map_err(split)?;
        let posteriors = classifier.posteriors(log, &self.progress)?;
        let of_case =
            |case| top_outcomes(posteriors.row(case), top).into_iter().map(move |own| (case, own));
        let rows: Vec<_> = (0..posteriors.rows()).flat_map(of_case).collect();
        Ok(Sheet::default()
            .with("case", named(&log.cases, rows.iter().map(|&(case, _)| case)))
            .with(
                "label",
                named(classifier.labels(), rows.iter().map(|&(_, (label, _))| label as usize)),
            )
            .with("probability", Column::Number(rows.iter().map(|&(_, (_, p))| p).collect())))
    }
}
