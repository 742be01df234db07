use std::fmt;

use serde::Serialize;

use crate::Hint;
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
    /// Whether cases that were taken as finished stop where others go on.
    pub may_be_unfinished: bool,
    /// What each time and attribute helped.
    pub inputs: Vec<InputGain>,
    /// Whether the process changed, so that new cases are predicted as the latest went.
    pub leans_on_recent_cases: bool,
    /// The log's other columns, which could be attributes.
    pub unused_columns: Vec<String>,
}

/// The share of each held-out log loss that an input saves. It is 0 where the input is not used.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct InputGain {
    /// An attribute, or something about the times.
    pub input: String,
    /// On the next event.
    pub next_event: f64,
    /// On which events will come, and how many.
    pub outcome: f64,
    /// On the time to the next event.
    pub time_to_next: f64,
    /// On the time to the end.
    pub time_left: f64,
}

impl InputGain {
    /// Whether any answer uses it.
    pub fn is_used(&self) -> bool {
        self.gains() != [0.0; 4]
    }

    fn gains(&self) -> [f64; 4] {
        [self.next_event, self.outcome, self.time_to_next, self.time_left]
    }
}

impl Summary {
    fn write_inputs(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (used, dropped): (Vec<_>, Vec<_>) = self.inputs.iter().partition(|own| own.is_used());
        if !used.is_empty() {
            write!(f, "\nShare of the held-out loss that each input saves:")?;
            write!(f, "\n  next event  outcome  time to next  time left")?;
        }
        for own in used {
            let [a, b, c, d] = own.gains().map(|gain| match gain {
                0.0 => "-".into(),
                _ => format!("{:.1}%", (100.0 * gain).max(0.1)),
            });
            write!(f, "\n  {a:>10}  {b:>7}  {c:>12}  {d:>9}  {}", own.input)?;
        }
        if !dropped.is_empty() {
            let names: Vec<_> = dropped.iter().map(|own| own.input.as_str()).collect();
            write!(f, "\nDropped, since they did not help: {}.", names.join(", "))?;
        }
        if self.leans_on_recent_cases {
            write!(
                f,
                "\nThe process has changed, so predictions for new cases lean on the latest ones."
            )?;
        }
        Ok(())
    }

    /// What the user might do next, if anything.
    pub fn advice(&self) -> Vec<Hint> {
        let unfinished = self.may_be_unfinished.then(|| {
            hint!("some cases stop where others go on; if they are unfinished, name the real endings with {end_events}")
        });
        let unused = (!self.unused_columns.is_empty()).then(|| {
            let names = self.unused_columns.join(",");
            hint!("other columns may help, if they were known when their row was written: {attributes={}}", names)
        });
        unfinished.into_iter().chain(unused).collect()
    }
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
        }
        write!(f, "\nMethod {method} chose:")?;
        self.choices.iter().try_for_each(|choice| write!(f, "\n  {choice}"))?;
        self.write_inputs(f)?;
        let Some(loss) = self.held_out_log_loss else { return Ok(()) };
        write!(f, "\nLog loss on held-out data, in nats an event (lower is better):")?;
        write!(f, "\n  {loss:.4}  this model")?;
        self.baselines
            .iter()
            .rev()
            .try_for_each(|(name, loss)| write!(f, "\n  {loss:.4}  from {name} alone"))
    }
}
