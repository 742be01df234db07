use std::fmt;

use serde::Serialize;

use crate::data::serialize_count;
use crate::wording::counted;

/// What a fit read, what it chose, and how well that predicted held-out data.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    /// The learner's name.
    pub method: String,
    /// The number of training sequences, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub sequences: f64,
    /// The number of training events, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub events: f64,
    /// The number of distinct events.
    pub distinct_events: usize,
    /// Whether the end of a sequence is predicted.
    pub ends: bool,
    /// The events that the most cases stop at, each with its share of the cases.
    pub last_events: Vec<(String, f64)>,
    /// What the learner chose, a sentence each.
    pub choices: Vec<String>,
    /// Nats an event on data that the model did not train on.
    pub held_out_log_loss: Option<f64>,
    /// The same for plain models, by name.
    pub baselines: Vec<(String, f64)>,
    /// The training log-likelihood at each pass of an iterative learner.
    pub log_likelihoods: Vec<f64>,
    /// Whether an iterative learner met its tolerance, rather than running out of passes.
    pub converged: Option<bool>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { method, sequences, events, distinct_events, .. } = self;
        let (events, kinds) = (counted(events, "event"), counted(distinct_events, "kind"));
        write!(f, "Read {events} of {kinds}, in {}", counted(sequences, "sequence"))?;
        f.write_str(if self.ends { ", whose ends are predicted too." } else { "." })?;
        if self.ends && !self.last_events.is_empty() {
            let share = |(name, share): &(String, f64)| format!("{name} ({:.1}%)", 100.0 * share);
            let shares: Vec<_> = self.last_events.iter().map(share).collect();
            write!(f, "\nSequences stop at: {}.", shares.join(", "))?;
            write!(f, "\n  If some are unfinished, name the real endings with --end-events.")?;
        }
        write!(f, "\nMethod {method} chose:")?;
        self.choices.iter().try_for_each(|choice| write!(f, "\n  {choice}"))?;
        let Some(loss) = self.held_out_log_loss else { return Ok(()) };
        write!(f, "\nLog loss on held-out data, in nats an event (lower is better):")?;
        write!(f, "\n  {loss:.4}  this model")?;
        self.baselines
            .iter()
            .rev()
            .try_for_each(|(name, loss)| write!(f, "\n  {loss:.4}  from {name} alone"))
    }
}
