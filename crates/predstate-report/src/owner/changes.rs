//! What changed, and when.

use predstate::insight::{ChangePoint, Drifting, Overview};
use predstate::{EventLog, Result};

use crate::Reporting;
use crate::wording::{clipped, day, sentence};

/// The size of a trend's plot, as in its template.
const SIZE: (f64, f64) = (280.0, 56.0);
/// The most characters of a difference in words.
const LONGEST: usize = 240;

pub struct Changes {
    /// Latest first.
    pub found: Vec<DatedChange>,
    pub is_tested: bool,
    pub notes: Vec<String>,
    /// The first day of the log, and the last.
    pub period: [String; 2],
}

pub struct DatedChange {
    pub day: String,
    pub is_midway: bool,
    pub differences: Vec<String>,
    /// What the trend plots, the label of its highest value, and its SVG path.
    pub topic: String,
    pub highest: String,
    pub trend: String,
    /// Where the change lies on the plot.
    pub x: f64,
}

impl Changes {
    /// `None` if the log has no times to go by.
    pub fn of(settings: &Reporting, log: &EventLog, overview: &Overview) -> Result<Option<Self>> {
        let Some(period) = &overview.period else { return Ok(None) };
        let span = (period[0].0, period[1].0);
        let drift =
            Drifting { progress: settings.progress.clone(), ..Drifting::default() }.find(log)?;
        Ok(Some(Self {
            found: drift.changes.iter().rev().map(|own| DatedChange::new(own, span)).collect(),
            is_tested: drift.is_tested,
            notes: drift.notes.iter().map(|note| sentence(note)).collect(),
            period: period.each_ref().map(|own| day(&own.1)),
        }))
    }
}

impl DatedChange {
    fn new(change: &ChangePoint, (first, last): (f64, f64)) -> Self {
        let x = |time: f64| (SIZE.0 * (time - first) / (last - first)).round();
        let highest = change.trend.iter().map(|own| own.1).fold(f64::MIN_POSITIVE, f64::max);
        let point = |&(time, value): &(f64, f64)| {
            format!("{} {:.0}", x(time), SIZE.1 * (1.0 - value / highest))
        };
        let words = change.differences.iter().map(|own| clipped(&own.as_change(), LONGEST));
        Self {
            day: day(&change.time),
            is_midway: change.is_midway,
            differences: words.collect(),
            topic: clipped(&change.differences[0].topic(), LONGEST),
            highest: change.differences[0].spell(highest),
            trend: format!("M{}", change.trend.iter().map(point).collect::<Vec<_>>().join("L")),
            x: x(change.instant),
        }
    }
}
