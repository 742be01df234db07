//! The probability of each label, given a case, and how good those are.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::predict::{Predicting, Prediction, ROWS, top_outcomes};
use super::walk::named;
use crate::data::{Column, EventLog, Sequence, Sheet};
use crate::model::covariates::Source;
use crate::model::{Classifier, LabelScore};
use crate::{Error, Progress, Result};

/// The flags of a log's reading that say which cases have ended.
const TELL_ENDS: [&str; 2] = ["end_events", "finished"];
const CASES_BETWEEN_REPORTS: usize = 64;

/// How well a classifier labels a log.
#[derive(Clone, Debug)]
pub struct ScoredLabels {
    /// Over the cases whose label it knows.
    pub total: LabelScore,
    /// A row for each of those: `case`, its `label`, and that label's `probability`.
    pub sheet: Sheet,
    /// What the user should know about it.
    pub notes: Vec<String>,
}

impl Classifier {
    /// The probability of each label after a history, which need not have ended.
    pub fn predict(&self, history: &[&str]) -> Result<Prediction> {
        let posteriors =
            self.posteriors(&self.pooled.history(history)?, false, &Progress::default())?;
        Ok(Prediction::new(self.labels(), posteriors.concat()))
    }

    /// Scores the answers of [`Predicting::labels`] against a log's own labels.
    pub fn score(&self, log: &EventLog, ended: bool, progress: &Progress) -> Result<ScoredLabels> {
        let refuse = |message| {
            Error::input(message).at(&log.source).help(hint!("name their column with {label}"))
        };
        let given =
            log.labels.as_ref().ok_or_else(|| refuse("it has no labels to score against"))?;
        let labels: IndexSet<_, RandomState> = self.labels().collect();
        let known = (0..log.cases.len())
            .filter_map(|case| Some((case, labels.get_index_of(given.get(case))?)));
        let (known, posteriors): (Vec<_>, _) =
            (known.collect(), self.posteriors(log, ended, progress)?);
        let answers = known
            .iter()
            .map(|&(case, label)| (&posteriors[case], label, log.sequences.weights()[case]));
        let total = LabelScore::of(&self.shares(), answers);
        let total = total.ok_or_else(|| refuse("no case has a label that the model knows"))?;
        let probabilities = known.iter().map(|&(case, label)| posteriors[case][label]);
        let sheet = Sheet::default()
            .with("case", named(&log.cases, known.iter().map(|own| own.0)))
            .with("label", named(self.labels(), known.iter().map(|own| own.1)))
            .with("probability", Column::Number(probabilities.collect()));
        let left_out = log.cases.len() - known.len();
        let note = format!("cases left out, whose label is empty or new to the model: {left_out}");
        Ok(ScoredLabels { total, sheet, notes: Vec::from_iter((left_out > 0).then_some(note)) })
    }

    /// For each case, the probability of each label.
    fn posteriors(
        &self,
        log: &EventLog,
        ended: bool,
        progress: &Progress,
    ) -> Result<Vec<Vec<f64>>> {
        let split = |error: Error| error.at(&log.source).help("split the log");
        ROWS.check_product(&[log.cases.len(), self.classes.len()]).map_err(split)?;
        let tells_ends = ended
            || (log.running.contains(&true) && log.as_of.is_none())
            || TELL_ENDS.iter().any(|flag| log.reading.contains_key(*flag));
        let data = self.pooled.vocabulary().encode(log)?;
        let (mut distinct, mut of_case) = (IndexSet::<_, RandomState>::default(), Vec::new());
        for (case, own) in data.iter().enumerate() {
            let has_ended = tells_ends && !log.running[case];
            let known = if has_ended { own.len() } else { own.len().min(log.steps_of(case).len()) };
            of_case.push(distinct.insert_full((own.slice(0..known).key(), has_ended)).0);
        }
        let (sources, shares, done) = (self.sources(), self.shares(), AtomicUsize::new(0));
        let answer = |index: usize| {
            let done = done.fetch_add(1, Relaxed);
            if done.is_multiple_of(CASES_BETWEEN_REPORTS) {
                progress.report("labelling", done as f64 / distinct.len() as f64)?;
            }
            let (((symbols, actions), has_ended), mut filter) = (distinct[index], sources.start());
            Sequence { symbols, actions, weight: 1.0 }
                .steps()
                .for_each(|step| filter.advance(step));
            let stack = if has_ended { &self.ended } else { &self.running };
            Ok(stack.posterior(&shares, &filter.evidence.features()))
        };
        let answers: Vec<_> =
            (0..distinct.len()).into_par_iter().map(answer).collect::<Result<_>>()?;
        let trees = self.trees.as_ref();
        let source = trees.map(|own| Source::new(&own.inputs, log)).transpose()?;
        let corrected = |(case, &index): (usize, &usize)| {
            let (mut posterior, steps) = (answers[index].clone(), log.steps_of(case));
            if let Some((trees, source)) = trees.zip(source.as_ref()).filter(|_| !steps.is_empty())
            {
                let events = data.get(case).symbols;
                let track = source.track(steps.start, &events[..steps.len().min(events.len())]);
                trees.correct(&mut posterior, &track, distinct[index].1);
            }
            posterior
        };
        Ok(of_case.par_iter().enumerate().map(corrected).collect())
    }
}

impl Predicting {
    /// Rows of `case`, `label` and `probability`, likeliest first. Cases are taken as running,
    /// unless [`ended`](Self::ended) is set or the log tells running ones from finished ones.
    pub fn labels(&self, classifier: &Classifier, log: &EventLog) -> Result<Sheet> {
        if self.steps != 1 || self.adapt || !self.action.is_empty() {
            let error =
                Error::setting(hint!("{steps}, {adapt} and {action} do not apply to labels"));
            return Err(error.help(hint!("leave them out, or fit without {label}")));
        }
        let top = self.listed(classifier.classes.len())?;
        let posteriors = classifier.posteriors(log, self.ended, &self.progress)?;
        let of_case = |case: usize| {
            top_outcomes(&posteriors[case], top).into_iter().map(move |own| (case, own))
        };
        let rows: Vec<_> = (0..posteriors.len()).flat_map(of_case).collect();
        Ok(Sheet::default()
            .with("case", named(&log.cases, rows.iter().map(|&(case, _)| case)))
            .with(
                "label",
                named(classifier.labels(), rows.iter().map(|&(_, (label, _))| label as usize)),
            )
            .with("probability", Column::Number(rows.iter().map(|&(_, (_, p))| p).collect())))
    }
}
