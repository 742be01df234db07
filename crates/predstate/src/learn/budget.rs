//! What a learner may spend. It is counted from the arithmetic, never by a clock, so that a model
//! depends neither on the machine's load nor on its threads.

use super::Effort;

/// Arithmetic, in units that take about a nanosecond of one core with AVX-512.
pub(crate) type Work = f64;

/// The work of about a second of one such core.
pub(crate) const SECOND: Work = 1e9;

/// The work allowed for a job, and that done. A job may overdraw it by its last step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budget {
    allowed: Work,
    spent: Work,
}

impl Budget {
    pub fn of(allowed: Work) -> Self {
        Self { allowed, spent: 0.0 }
    }

    /// What an effort allows a job that usually gets this much.
    pub fn at(effort: Effort, usual: Work) -> Self {
        Self::of(usual * effort.scale())
    }

    /// A new budget, with this share of what is left.
    pub fn share(self, share: f64) -> Self {
        Self::of(share * self.left())
    }

    pub fn spend(&mut self, work: Work) {
        self.spent += work;
    }

    /// Allows more. That first pays off any overdraft.
    pub fn extend(&mut self, work: Work) {
        self.allowed += work;
    }

    pub fn left(self) -> Work {
        (self.allowed - self.spent).max(0.0)
    }

    /// How many steps of this cost are left.
    pub fn affords(self, cost: Work) -> usize {
        (self.left() / cost) as usize
    }

    /// The share that is spent.
    pub fn done(self) -> f64 {
        self.spent / self.allowed
    }
}
