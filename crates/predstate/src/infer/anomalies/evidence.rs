//! The scores that say how odd a case or a stretch is, all in nats.

use crate::data::{Sequence, Shape};
use crate::model::calibration::{CountProfile, Nearest};

/// `−ln P`, kept finite for an impossible step.
pub(super) fn surprise(probability: f64) -> f64 {
    -probability.max(f64::MIN_POSITIVE).ln()
}

/// The most surprising step of a case so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WorstStep {
    pub steps: usize,
    pub position: usize,
    pub surprise: f64,
    /// The highest [`score`](Self::score) of any prefix.
    pub peak: f64,
}

impl WorstStep {
    pub fn push(&mut self, surprise: f64) {
        self.steps += 1;
        if surprise > self.surprise {
            (self.position, self.surprise) = (self.steps - 1, surprise);
            self.peak = self.peak.max(self.score());
        }
    }

    /// `max −ln P − ln n`: among `n` steps, one that is `n` times less likely is to be expected.
    pub fn score(&self) -> f64 {
        self.surprise - (self.steps.max(1) as f64).ln()
    }
}

/// All that is held against one case.
#[derive(Clone)]
pub(super) struct Evidence {
    pub worst: WorstStep,
    pub counts: Option<Nearest>,
    /// Whether nothing of it is missing or still to come, as far as its steps show.
    pub is_whole: bool,
}

impl Evidence {
    pub fn new(
        shape: Shape,
        case: Sequence,
        surprises: &[f64],
        profile: Option<&CountProfile>,
    ) -> Self {
        let mut worst = WorstStep::default();
        surprises.iter().for_each(|&surprise| worst.push(surprise));
        let has_ended = CountProfile::applies(shape, case);
        let counts = profile.filter(|_| has_ended).map(|profile| profile.nearest(case));
        Self { worst, counts, is_whole: has_ended || !shape.ends }
    }

    pub fn count_surprise(&self) -> f64 {
        self.counts.as_ref().map_or(0.0, |counts| counts.surprise)
    }

    pub fn score(&self, count_weight: f64) -> f64 {
        self.worst.score() + count_weight * self.count_surprise()
    }
}

/// Page's cumulative sum, `S ← max(0, S + surprise − allowance)`. One very odd step raises it, and
/// so do many slightly odd ones.
pub(super) fn accumulate(sum: f64, surprise: f64, allowance: f64) -> f64 {
    (sum + surprise - allowance).max(0.0)
}
