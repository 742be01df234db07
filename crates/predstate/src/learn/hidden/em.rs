//! EM with momentum, on whichever E-step is the cheaper, and the count of the work that it takes.

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::exact;
use super::prior::Estimator;
use super::pruned::Pruned;
use crate::learn::budget::Work;
use crate::{Progress, Result};

/// The share of each pass's change that is repeated before the next.
const MOMENTUM: f32 = 0.93;
/// A pass that changes the log-likelihood by less than this many nats has converged.
const CONVERGED: f64 = 0.005;
/// Fewer steps than this do not fill the exact kernel's batches.
const FEWEST_EXACT_STEPS: usize = 20_000;

/// A model in training.
pub(super) struct MomentumEm {
    pub counts: ExpectedCounts,
    pub pruned: Pruned,
    /// The work done, until whoever holds the budget takes it.
    pub work: Work,
    pub progress: Progress,
}

impl MomentumEm {
    pub fn new(counts: ExpectedCounts, progress: Progress) -> Self {
        Self { pruned: Pruned::new(counts.family), counts, work: 0.0, progress }
    }

    /// Up to `passes` passes, and the log-likelihood at the last. Nesterov's momentum speeds up
    /// the directions in which most of the information is hidden, where plain EM crawls.
    ///
    /// Each pass takes the next of the `batches`. Their noise cancels in each cycle, so the slow
    /// directions, which take many cycles, hardly feel it.
    pub fn run(&mut self, batches: &[Corpus], passes: usize, estimator: Estimator) -> Result<f64> {
        let mut log_likelihood = self.pass(&batches[0], estimator)?;
        let mut earlier = self.counts.grids.clone();
        for corpus in batches.iter().cycle().take(passes).skip(1) {
            earlier.combine(&self.counts.grids, |old, new| {
                let growth = (new + 1e-6) / (old + 1e-6) - 1.0;
                new * (1.0 + MOMENTUM * growth).clamp(0.5, 2.0)
            });
            std::mem::swap(&mut earlier, &mut self.counts.grids);
            let before = std::mem::replace(&mut log_likelihood, self.pass(corpus, estimator)?);
            if (log_likelihood - before).abs() < CONVERGED {
                break;
            }
        }
        Ok(log_likelihood)
    }

    /// One M-step and one E-step. Returns the log-likelihood between them.
    pub fn pass(&mut self, corpus: &Corpus, estimator: Estimator) -> Result<f64> {
        let (family, states) = (self.counts.family, self.counts.states());
        let work = corpus.groups.iter().map(|(_, data)| exact::work(family, states, data)).sum();
        if corpus.steps < FEWEST_EXACT_STEPS || self.pruned.work(&self.counts.grids, corpus) < work
        {
            return self.pruned_pass(corpus, estimator);
        }
        let model = self.counts.probabilities(estimator);
        let found = exact::expect(family, &model, corpus, &self.progress)?;
        Ok(self.accept(found, work))
    }

    /// The same on the beam, which also finds how sure the model is of each state.
    pub fn pruned_pass(&mut self, corpus: &Corpus, estimator: Estimator) -> Result<f64> {
        let model = self.counts.probabilities(estimator);
        let found = self.pruned.expect(model, corpus, &self.progress)?;
        Ok(self.accept(found, self.pruned.work(&self.counts.grids, corpus)))
    }

    fn accept(&mut self, (counts, log_likelihood): (ExpectedCounts, f64), work: Work) -> f64 {
        (self.counts, self.work) = (counts, self.work + work);
        self.counts.gather_ends();
        log_likelihood
    }
}
