//! When a network's training ends: its steps or its work run out, or it stops improving.
//!
//! Each step is predicted before it is learned, from counts that lack it, so its loss is a held-out
//! loss. The back-off model's loss on the same step takes most of the noise out of it.

use crate::kernel::lanes::ln;
use crate::learn::budget::{Budget, Work};

/// The first review. Each later one comes after twice the steps.
const FIRST_REVIEW: usize = 1 << 14;
/// Twice the steps must lower the loss by this share. Parts of the data differ, so one review may
/// fail by chance, and it takes two in a row.
const WORTHWHILE_SHARE: f64 = 1e-3;
/// Once they do not, the rate of learning falls to 0 over this share of the steps so far.
const WINDING_DOWN: f64 = 0.5;

#[derive(Default)]
pub(super) struct Schedule {
    steps: usize,
    most_steps: usize,
    budget: Budget,
    /// How far it has come in winding down, and how much further each step takes it.
    wound: f64,
    winding: f64,
    /// The losses of the network and of the back-off model since the last review.
    losses: (f64, f64),
    /// Their ratio at the last review.
    ratio: f64,
    last_review_failed: bool,
}

impl Schedule {
    pub fn new(most_steps: usize, budget: Budget) -> Self {
        Self { most_steps, budget, ratio: f64::INFINITY, ..Self::default() }
    }

    /// The share done, which reaches 1 at the end.
    pub fn done(&self) -> f64 {
        (self.steps as f64 / self.most_steps as f64).max(self.budget.done()).max(self.wound)
    }

    /// Counts a step, to which the network and the back-off model gave these probabilities.
    pub fn note(&mut self, weight: f32, of_network: f32, of_backoff: f32, work: Work) {
        self.steps += 1;
        self.budget.spend(work);
        self.wound += self.winding;
        self.losses.0 -= f64::from(weight * ln(of_network));
        self.losses.1 -= f64::from(weight * ln(of_backoff));
        if self.steps >= FIRST_REVIEW && self.steps.is_power_of_two() && self.winding == 0.0 {
            let (network, backoff) = std::mem::take(&mut self.losses);
            let before = std::mem::replace(&mut self.ratio, network / backoff);
            let failed = self.ratio > before * (1.0 - WORTHWHILE_SHARE);
            if std::mem::replace(&mut self.last_review_failed, failed) && failed {
                self.wound = self.done();
                self.winding = (1.0 - self.wound) / (WINDING_DOWN * self.steps as f64);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps_taken(probability: impl Fn(f32) -> f32) -> usize {
        let mut schedule = Schedule::new(1_000_000, Budget::of(f64::INFINITY));
        while schedule.done() < 1.0 {
            schedule.note(1.0, probability(schedule.steps as f32), 0.1, 1.0);
        }
        schedule.steps
    }

    #[test]
    fn it_goes_on_only_while_the_loss_falls() {
        assert_eq!(steps_taken(|steps| 0.1 + 0.01 * steps.ln_1p()), 1_000_000);
        assert!(steps_taken(|_| 0.2).abs_diff(6 * FIRST_REVIEW) <= 1);
    }
}
