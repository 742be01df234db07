//! The stretches of a stream that do not fit.

use super::evidence::{WorstStep, accumulate};
use crate::model::Calibration;

/// Alarms with no more than this many steps between them are one stretch.
const LONGEST_GAP: usize = 16;

/// Steps that together are too surprising.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Stretch {
    /// The position of its first step. Those of `worst` count from there.
    pub from: usize,
    pub worst: WorstStep,
    /// Its surprise beyond the allowance, in nats.
    pub excess: f64,
}

impl Stretch {
    /// The position after its last step.
    pub fn to(&self) -> usize {
        self.from + self.worst.steps
    }

    /// Adds a step, and returns the stretch if that raises an alarm. It then starts anew, so that
    /// normal steps after an alarm raise none.
    pub fn push(&mut self, surprise: f64, calibration: &Calibration, rate: f64) -> Option<Self> {
        self.worst.push(surprise);
        self.excess = accumulate(self.excess, surprise, calibration.allowance);
        let alarm = self.excess > 0.0 && calibration.stretches.p_value(self.excess) <= rate;
        let found = alarm.then_some(*self);
        if alarm || self.excess == 0.0 {
            *self = Self { from: self.to(), ..Self::default() };
        }
        found
    }

    /// Every flagged stretch of a sequence, in order.
    pub fn all(surprises: &[f64], calibration: &Calibration, rate: f64) -> Vec<Self> {
        let mut open = Self::default();
        let alarms = surprises.iter().filter_map(|&own| open.push(own, calibration, rate));
        let alarms: Vec<_> = alarms.collect();
        let joined = |alarms: &[Self]| {
            let mut whole = Self { from: alarms[0].from, ..Self::default() };
            let mut sum = 0.0;
            for &surprise in &surprises[whole.from..alarms[alarms.len() - 1].to()] {
                whole.worst.push(surprise);
                sum = accumulate(sum, surprise, calibration.allowance);
                whole.excess = whole.excess.max(sum);
            }
            whole
        };
        alarms.chunk_by(|a, b| b.from - a.to() <= LONGEST_GAP).map(joined).collect()
    }
}
