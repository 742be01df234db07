//! How well labels are told, in figures and in words.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::Classifier;
use crate::data::serialize_count;
use crate::kernel::likeliest;
use crate::model::Summary;
use crate::wording::counted;

const LABELS_NAMED: usize = 8;

/// How well labels were told, beside the base rate: the labels' shares alone.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LabelScore {
    /// The number of answers, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub cases: f64,
    /// The share of answers whose likeliest label was right.
    pub accuracy: f64,
    /// The mean of `−ln P(the right label)`, in nats.
    pub log_loss: f64,
    /// The accuracy of the base rate.
    pub base_accuracy: f64,
    /// The log loss of the base rate.
    pub base_log_loss: f64,
}

impl LabelScore {
    /// Scores answers, each with the right label and a weight. Nothing, if none has weight.
    pub(crate) fn of<Posterior: AsRef<[f64]>>(
        shares: &[f64],
        answers: impl Iterator<Item = (Posterior, usize, f64)>,
    ) -> Option<Self> {
        let (mut sum, commonest) = (Self::default(), likeliest(shares));
        for (posterior, label, weight) in answers {
            let posterior = posterior.as_ref();
            sum.cases += weight;
            sum.accuracy += weight * f64::from(likeliest(posterior) == label);
            sum.log_loss -= weight * posterior[label].max(f64::MIN_POSITIVE).ln();
            sum.base_accuracy += weight * f64::from(commonest == label);
            sum.base_log_loss -= weight * shares[label].ln();
        }
        (sum.cases > 0.0).then(|| Self {
            cases: sum.cases,
            accuracy: sum.accuracy / sum.cases,
            log_loss: sum.log_loss / sum.cases,
            base_accuracy: sum.base_accuracy / sum.cases,
            base_log_loss: sum.base_log_loss / sum.cases,
        })
    }
}

/// What a fit of labels read, and how well it labelled held-out cases.
#[derive(Clone, Debug, Serialize)]
pub struct ClassifierSummary {
    /// Each label with its share of the cases, commonest first.
    pub shares: IndexMap<String, f64>,
    /// The accuracy on held-out cases while they ran, asked after each of their events.
    pub held_out_accuracy: Option<f64>,
    /// The log loss of the same answers.
    pub held_out_log_loss: Option<f64>,
    /// The accuracy of the shares alone, there.
    pub base_accuracy: Option<f64>,
    /// The log loss of the shares alone, there.
    pub base_log_loss: Option<f64>,
    /// The same four for held-out cases that had ended.
    pub ended: Option<LabelScore>,
    /// The times and attributes that it uses, each with the share of the held-out loss that it saved.
    pub inputs: IndexMap<String, f64>,
    /// Each label that has a model of its own, with that model's summary.
    pub labels: IndexMap<String, Summary>,
}

impl Classifier {
    /// How it was fitted.
    pub fn summary(&self) -> ClassifierSummary {
        let mut shares: IndexMap<_, _> =
            self.labels().map(str::to_owned).zip(self.shares()).collect();
        shares.sort_by(|_, a, _, b| b.total_cmp(a));
        let summaries =
            self.models().filter_map(|(label, own)| Some((label.to_owned(), own.summary.clone()?)));
        let running = self.held_out_running;
        let inputs = self.trees.iter().flat_map(|trees| {
            trees
                .used()
                .map(|input| (trees.inputs.name(input).to_owned(), trees.ensemble.gains[input]))
        });
        let mut inputs: IndexMap<_, _> = inputs.collect();
        inputs.sort_by(|_, a, _, b| b.total_cmp(a));
        ClassifierSummary {
            inputs,
            shares,
            held_out_accuracy: running.map(|own| own.accuracy),
            held_out_log_loss: running.map(|own| own.log_loss),
            base_accuracy: running.map(|own| own.base_accuracy),
            base_log_loss: running.map(|own| own.base_log_loss),
            ended: self.held_out_ended,
            labels: summaries.collect(),
        }
    }
}

impl fmt::Display for ClassifierSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = self.shares.iter().take(LABELS_NAMED);
        let named: Vec<_> =
            named.map(|(label, share)| format!("{label} ({:.1}%)", 100.0 * share)).collect();
        let more = if self.shares.len() > named.len() { ", …" } else { "." };
        write!(f, "Read {}: {}{more}", counted(self.shares.len(), "label"), named.join(", "))?;
        let running = [
            self.held_out_accuracy,
            self.held_out_log_loss,
            self.base_accuracy,
            self.base_log_loss,
        ];
        let [Some(accuracy), Some(log_loss), Some(base_accuracy), Some(base_log_loss)] = running
        else {
            return write!(f, "\nNo case could be held out, so the probabilities may be too sure.");
        };
        let running = LabelScore { cases: 0.0, accuracy, log_loss, base_accuracy, base_log_loss };
        write!(f, "\nOn held-out cases:          accuracy (base rate)   log loss (base rate)")?;
        let rows = [("running, after each event", Some(running)), ("ended", self.ended)];
        for (when, own) in rows.iter().filter_map(|(when, own)| Some((when, own.as_ref()?))) {
            let [accuracy, base] = [own.accuracy, own.base_accuracy].map(|share| 100.0 * share);
            let accuracy = format!("{accuracy:.1}% ({base:.1}%)");
            write!(f, "\n  {when:26}{accuracy:23}{:.4} ({:.4})", own.log_loss, own.base_log_loss)?;
        }
        if !self.inputs.is_empty() {
            write!(f, "\nThe share of the log loss that each input saved:")?;
        }
        self.inputs
            .iter()
            .try_for_each(|(name, gain)| write!(f, "\n  {:5.1}%  {name}", 100.0 * gain))
    }
}
