//! The stretches of a stream that do not fit.

use super::surprise::{ScoredStep, StepSurprise};
use crate::model::Calibration;

/// Alarms with no more than this many steps between them are one stretch.
const LONGEST_GAP: usize = 16;

/// Steps that together are too surprising.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct OddStretch {
    /// The position of its first step, and the position after its last.
    pub from: usize,
    pub to: usize,
    /// Its worst step, scored by what it added.
    pub worst: ScoredStep,
    /// Its surprise beyond the allowance, in nats.
    pub excess: f64,
}

/// Page's cumulative sum, `S ← max(0, S + surprise − allowance)`. One very odd step raises it, and
/// so do many slightly odd ones.
pub(super) fn accumulate(sum: f64, surprise: StepSurprise, calibration: &Calibration) -> f64 {
    (sum + surprise.in_stretch(calibration.novelty) - calibration.allowance).max(0.0)
}

impl OddStretch {
    fn starting(from: usize) -> Self {
        Self {
            from,
            to: from,
            worst: ScoredStep { position: from, ..ScoredStep::default() },
            excess: 0.0,
        }
    }

    fn add(&mut self, surprise: StepSurprise, calibration: &Calibration) {
        let score = surprise.in_stretch(calibration.novelty);
        if score > self.worst.score {
            self.worst = ScoredStep { position: self.to, surprise, score };
        }
        self.to += 1;
        self.excess = accumulate(self.excess, surprise, calibration);
    }

    /// Adds a step, and returns the stretch if that raises an alarm. It then starts anew, so that
    /// normal steps after an alarm raise none.
    pub fn push(
        &mut self,
        surprise: StepSurprise,
        calibration: &Calibration,
        rate: f64,
    ) -> Option<Self> {
        self.add(surprise, calibration);
        let alarm = self.excess > 0.0 && calibration.stretches.p_value(self.excess) <= rate;
        let found = alarm.then_some(*self);
        if alarm || self.excess == 0.0 {
            *self = Self::starting(self.to);
        }
        found
    }

    /// Every flagged stretch of a sequence, in order.
    pub fn all(surprises: &[StepSurprise], calibration: &Calibration, rate: f64) -> Vec<Self> {
        let mut open = Self::default();
        let alarms = surprises.iter().filter_map(|&own| open.push(own, calibration, rate));
        let alarms: Vec<_> = alarms.collect();
        let joined = |alarms: &[Self]| {
            let (mut whole, mut excess) = (Self::starting(alarms[0].from), 0.0);
            for &surprise in &surprises[whole.from..alarms[alarms.len() - 1].to] {
                whole.add(surprise, calibration);
                excess = whole.excess.max(excess);
            }
            Self { excess, ..whole }
        };
        alarms.chunk_by(|a, b| b.from - a.to <= LONGEST_GAP).map(joined).collect()
    }
}
