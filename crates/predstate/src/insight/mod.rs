//! Answers for the owner of a process: whether a model holds, what changed, and which kinds of
//! case there are.

mod backtest;
mod cluster;
mod contrast;
mod drift;
mod misfit;
mod overview;
mod quantiles;
mod transitions;

pub use backtest::{
    Backtest, Backtesting, DurationScore, Judged, Judgement, NextEventScore, Period, ReachScore,
};
pub use cluster::{Cluster, Clustering, Clusters, TypicalCase};
pub use contrast::{Aspect, Contrast};
pub use drift::{ChangePoint, Drift, Drifting, Group};
pub use misfit::Misfit;
pub use overview::{Activity, Arrow, Ending, Overview};
pub use quantiles::Quantiles;

use crate::data::{EventLog, Times};
use crate::{Error, Result};

/// A log's times, for a job that needs them.
fn times_of<'a>(log: &'a EventLog, job: &str) -> Result<&'a Times> {
    let times = log.times.as_ref().filter(|times| times.values.iter().any(|time| !time.is_nan()));
    let times = times.ok_or_else(|| {
        let error = Error::input(format!("{job} needs times, and the log has none"));
        error.at(&log.source).help(hint!("name their column with {time}"))
    })?;
    times.check_durations()?;
    Ok(times)
}

/// One of a log's times, on the clock of the first step that is not before it.
fn spell_time(times: &Times, time: f64) -> String {
    let later = (0..times.offsets.len()).filter(|&step| times.values[step] >= time);
    let step = later.min_by(|&a, &b| times.values[a].total_cmp(&times.values[b]));
    times.unit.spell_time(time, times.offset(step.unwrap_or(0)))
}
