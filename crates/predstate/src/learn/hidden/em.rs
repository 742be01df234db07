//! EM with momentum, on whichever E-step is the cheaper, and the count of the work that it takes.

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::exact;
use super::family::Family;
use super::prior::Estimator;
use super::pruned::Pruned;
use crate::kernel::beam::Grid;
use crate::learn::budget::Work;
use crate::{Progress, Result};

/// The share of each pass's change that is repeated before the next.
const MOMENTUM: f32 = 0.93;
/// A pass that changes the log-likelihood by less than this many nats has converged.
const CONVERGED: f64 = 0.005;
/// Fewer steps than this do not fill the exact kernel's batches.
const FEWEST_EXACT_STEPS: usize = 20_000;

/// Runs passes for one search.
pub(super) struct MomentumEm {
    pruned: Pruned,
    /// The work done since it was last [taken](Self::take_work).
    work: Work,
    pub progress: Progress,
}

impl MomentumEm {
    pub fn new(family: Family, progress: Progress) -> Self {
        Self { pruned: Pruned::new(family), work: 0.0, progress }
    }

    pub fn take_work(&mut self) -> Work {
        std::mem::take(&mut self.work)
    }

    /// Up to `passes` passes, and the log-likelihood at the last. Nesterov's momentum speeds up
    /// the directions in which most of the information is hidden, where plain EM crawls.
    pub fn run(
        &mut self,
        counts: &mut ExpectedCounts,
        corpus: &Corpus,
        passes: usize,
        estimator: Estimator,
    ) -> Result<f64> {
        self.run_in_turn(counts, std::slice::from_ref(corpus), passes, estimator)
    }

    /// The same, with each pass on the next of some minibatches. Their noise cancels in each cycle,
    /// so the slow directions, which take many cycles, hardly feel it.
    pub fn run_in_turn(
        &mut self,
        counts: &mut ExpectedCounts,
        minibatches: &[Corpus],
        passes: usize,
        estimator: Estimator,
    ) -> Result<f64> {
        let mut log_likelihood = self.pass(counts, &minibatches[0], estimator)?;
        let mut earlier = counts.grids.clone();
        for corpus in minibatches.iter().cycle().take(passes).skip(1) {
            earlier.combine(&counts.grids, |old, new| {
                let growth = (new + 1e-6) / (old + 1e-6) - 1.0;
                new * (1.0 + MOMENTUM * growth).clamp(0.5, 2.0)
            });
            std::mem::swap(&mut earlier, &mut counts.grids);
            let before =
                std::mem::replace(&mut log_likelihood, self.pass(counts, corpus, estimator)?);
            if (log_likelihood - before).abs() < CONVERGED {
                break;
            }
        }
        Ok(log_likelihood)
    }

    /// The same, ending on a pruned pass, which also finds how sure the model is of each state.
    pub fn run_and_weigh(
        &mut self,
        counts: &mut ExpectedCounts,
        corpus: &Corpus,
        passes: usize,
        estimator: Estimator,
    ) -> Result<f64> {
        match self.run(counts, corpus, passes, estimator)? {
            _ if counts.squares.is_empty() => self.pass_on(false, counts, corpus, estimator),
            log_likelihood => Ok(log_likelihood),
        }
    }

    /// One M-step and one E-step. Returns the log-likelihood between them.
    pub fn pass(
        &mut self,
        counts: &mut ExpectedCounts,
        corpus: &Corpus,
        estimator: Estimator,
    ) -> Result<f64> {
        let is_exact = corpus.steps >= FEWEST_EXACT_STEPS
            && exact_work(counts, corpus) < self.pruned.work(&counts.grids, corpus);
        self.pass_on(is_exact, counts, corpus, estimator)
    }

    pub fn pass_on(
        &mut self,
        is_exact: bool,
        counts: &mut ExpectedCounts,
        corpus: &Corpus,
        estimator: Estimator,
    ) -> Result<f64> {
        let model = counts.probabilities(estimator);
        let (found, log_likelihood) = match is_exact {
            true => exact::expect(counts.family, &model, corpus, &self.progress)?,
            false => self.pruned.expect(model, corpus, &self.progress)?,
        };
        *counts = found;
        self.work += match is_exact {
            true => exact_work(counts, corpus),
            false => self.pruned.work(&counts.grids, corpus),
        };
        counts.gather_ends();
        Ok(log_likelihood)
    }

    /// For each pair of states, the log-likelihood that merging them would lose.
    pub fn merge_losses(&mut self, counts: &ExpectedCounts, corpus: &Corpus) -> Grid {
        let (losses, work) = self.pruned.merge_losses(counts, corpus);
        self.work += work;
        losses
    }
}

fn exact_work(counts: &ExpectedCounts, corpus: &Corpus) -> Work {
    exact::work(counts.family, counts.states(), corpus.steps, corpus.sequences())
}
