//! When a process changed, or which groups of cases differ, and in what.

mod changes;
mod cohort;
mod groups;
mod similarity;

use serde::{Deserialize, Serialize};

use super::Contrast;
use super::transitions::Transitions;
use crate::data::{Column, EventLog, Sheet, serialize_count};
use crate::{Error, Progress, Result};

/// How to look for changes in which event follows which, and in how soon.
///
/// ```
/// use predstate::EventLog;
/// use predstate::data::{TimeUnit, Times};
/// use predstate::insight::Drifting;
///
/// let ending = |case| if case < 100 { "resolve" } else { "reject" };
/// let mut log = EventLog::from_cases((0..200).map(|case| ["open", ending(case)]));
/// let values = (0..400).map(f64::from).collect();
/// log.times = Some(Times { values, offsets: vec![], unit: TimeUnit::Numbers, ambiguity: None });
/// let drift = Drifting::default().find(&log)?;
/// assert_eq!(drift.changes[0].change, "open → reject rose from 0% to 100%");
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Drifting {
    /// An attribute of the log, whose groups of cases are compared instead of periods.
    pub by: Option<String>,
    /// How often a steady process, or groups that are alike, may give any finding at all.
    pub false_alarms: f64,
    /// The seed of the permutations.
    pub seed: u64,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for Drifting {
    fn default() -> Self {
        Self { by: None, false_alarms: 0.01, seed: 0, progress: Progress::default() }
    }
}

/// What [`Drifting`] found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Drift {
    /// The attribute whose groups were compared, if any.
    pub by: Option<String>,
    /// Whether there were cases enough for a test.
    pub is_tested: bool,
    /// The changes, in order of time.
    pub changes: Vec<ChangePoint>,
    /// The groups that differ from the others, largest first.
    pub groups: Vec<Group>,
    /// What was left out or could not be told, for the user.
    pub notes: Vec<String>,
}

/// A moment at which the process changed.
#[derive(Clone, Debug, Serialize)]
pub struct ChangePoint {
    /// The moment, as the log would write it.
    pub time: String,
    /// The same on the scale of the log's times.
    #[serde(skip)]
    pub instant: f64,
    /// Whether it fits best as a change for cases under way too, and not only for new ones.
    pub is_midway: bool,
    /// The chance that a steady process shows as strong a change anywhere in the stretch searched.
    pub p_value: f64,
    /// The differences, in words.
    pub change: String,
    /// How the period after it differs from the period before it.
    pub differences: Vec<Contrast>,
    /// The quantity of the first difference over the whole log: times, each with its value.
    #[serde(skip)]
    pub trend: Vec<(f64, f64)>,
}

/// A group of cases that differs from the others.
#[derive(Clone, Debug, Serialize)]
pub struct Group {
    /// Its value of the attribute.
    pub group: String,
    /// Its number of cases, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub cases: f64,
    /// The chance that any of the groups differs as much, if all are alike.
    pub p_value: f64,
    /// The differences, in words.
    pub change: String,
    /// How it differs from the others.
    pub differences: Vec<Contrast>,
}

impl Drifting {
    /// The changes in a log, which needs times; or with `by`, the groups that differ.
    pub fn find(&self, log: &EventLog) -> Result<Drift> {
        if !(similarity::LEAST_RATE..1.0).contains(&self.false_alarms) {
            let least = similarity::LEAST_RATE;
            return Err(Error::setting(hint!(
                "{false_alarms} must be at least {} and under 1",
                least
            )));
        }
        let transitions = Transitions::of(log);
        match &self.by {
            Some(attribute) => groups::compare(self, &transitions, attribute),
            None => changes::find(self, &transitions, super::times_of(log, "drift")?),
        }
    }
}

impl Drift {
    /// A row for each change: `time`, `p_value` and `change`. With `by`, a row for each group that
    /// differs: `group`, `cases`, `p_value` and `change`.
    pub fn sheet(&self) -> Sheet {
        let Self { changes, groups, .. } = self;
        match self.by {
            None => Sheet::default()
                .with("time", Column::Text(changes.iter().map(|own| &own.time).collect()))
                .with("p_value", Column::Number(changes.iter().map(|own| own.p_value).collect()))
                .with("change", Column::Text(changes.iter().map(|own| &own.change).collect())),
            Some(_) => Sheet::default()
                .with("group", Column::Text(groups.iter().map(|own| &own.group).collect()))
                .with("cases", Column::Integer(groups.iter().map(|own| own.cases as i64).collect()))
                .with("p_value", Column::Number(groups.iter().map(|own| own.p_value).collect()))
                .with("change", Column::Text(groups.iter().map(|own| &own.change).collect())),
        }
    }
}
