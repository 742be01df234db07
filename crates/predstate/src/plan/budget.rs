//! How much planning may still be done: by arithmetic, by the clock, and by the user's patience.

use std::time::Instant;

use serde::Serialize;

use crate::Progress;

/// The work between looks at the clock and reports to the listener.
const WORK_BETWEEN_CHECKS: f64 = 5e5;

/// Why planning stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stop {
    /// The bounds are as close as was asked.
    Precision,
    /// The lower bound no longer rises, and there is no upper one.
    Converged,
    /// The effort is spent.
    Effort,
    /// The time is up.
    Seconds,
    /// The policy is as large as it may be.
    Size,
    /// The listener asked to stop.
    Interrupt,
}

/// Work is counted in about nanoseconds of one core, from sizes alone.
pub(super) struct PlanningBudget {
    pub spent: f64,
    pub stop: Option<Stop>,
    /// What the listener is told.
    pub stage: String,
    /// Seconds to leave for saving the policy.
    pub reserve: f64,
    work: f64,
    seconds: Option<(Instant, f64)>,
    checked: f64,
    progress: Progress,
}

impl PlanningBudget {
    pub fn new(work: f64, seconds: Option<(Instant, f64)>, progress: Progress) -> Self {
        let stage = "bounding the value".into();
        Self { spent: 0.0, stop: None, stage, reserve: 0.0, work, seconds, checked: 0.0, progress }
    }

    /// All the work that is likely to be done.
    pub fn expected(&self) -> f64 {
        self.seconds.map_or(self.work, |(_, seconds)| self.work.min(1e9 * seconds))
    }

    /// Counts work that was done, and says whether to go on.
    pub fn spend(&mut self, work: f64) -> bool {
        self.spent += work;
        if self.stop.is_none() && self.spent - self.checked >= WORK_BETWEEN_CHECKS {
            self.checked = self.spent;
            let of_time = self.seconds.map_or(0.0, |(start, seconds)| {
                (start.elapsed().as_secs_f64() + self.reserve) / seconds
            });
            let of_work = self.spent / self.work;
            self.stop = if self.progress.report(&self.stage, of_time.max(of_work)).is_err() {
                Some(Stop::Interrupt)
            } else if of_time >= 1.0 {
                Some(Stop::Seconds)
            } else {
                (of_work >= 1.0).then_some(Stop::Effort)
            };
        }
        self.stop.is_none()
    }
}
