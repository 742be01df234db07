//! Plain EM on the exact pass, whose E-step may be summed over several machines.

use crate::data::Sequences;
use crate::kernel::Gradient;
use crate::learn::Learner;
use crate::learn::hidden::{Estimator, ExpectedCounts, Family, HiddenModel};
use crate::{Progress, Result};

/// The pseudo-count of each row, and the gain in nats a step that ends a run, unless they are given.
const PRIOR: f64 = 1.0;
const TOLERANCE: f64 = 1e-5;
/// The passes in a row that must gain less than the tolerance. While its states are alike, EM
/// slows down as if it had converged, and only then gathers speed.
const QUIET_PASSES: usize = 10;

/// A run of EM from one start.
#[derive(Clone, Debug)]
pub struct BaumWelch {
    family: Family,
    pub(in crate::learn) estimator: Estimator,
    tolerance: f64,
    /// The model after the last pass.
    pub model: HiddenModel,
    /// The data's log-likelihood as each pass found it, before that pass's M-step.
    pub log_likelihoods: Vec<f64>,
    /// Whether the tolerance was met, rather than the passes used up.
    pub converged: bool,
}

impl BaumWelch {
    /// A run with the user's prior and tolerance.
    pub(in crate::learn) fn new(family: Family, model: HiddenModel, settings: &Learner) -> Self {
        Self {
            family,
            estimator: Estimator::Quick {
                discount: 0.0,
                spread: settings.prior.unwrap_or(PRIOR) as f32,
            },
            tolerance: settings.tolerance.unwrap_or(TOLERANCE),
            model,
            log_likelihoods: Vec::new(),
            converged: false,
        }
    }

    /// The log-likelihood at the last pass.
    pub fn log_likelihood(&self) -> f64 {
        self.log_likelihoods.last().copied().unwrap_or(f64::NEG_INFINITY)
    }

    /// Carries on until it converges, or has made `passes` in all.
    pub fn train(mut self, data: &Sequences, passes: usize, progress: &Progress) -> Result<Self> {
        let steps = data.weighted_steps();
        while !self.converged && self.log_likelihoods.len() < passes {
            let done = self.log_likelihoods.len() as f64 / passes as f64;
            let (chain, progress) = (self.model.chain(), progress.part(done..done));
            let gradient = chain
                .watched(&progress, "training hidden states", |own| own.rough_gradient(data))?;
            self.absorb(&gradient, steps);
        }
        Ok(self)
    }

    /// Finishes a pass over this many steps, by weight, whose E-step gave `gradient`.
    pub fn absorb(&mut self, gradient: &Gradient, steps: f64) {
        let mut counts = ExpectedCounts::zeros(self.family, self.model.start().len());
        counts.add_gradient(&self.model, self.family.start(), gradient);
        counts.gather_ends();
        self.model = counts.model(self.estimator);
        self.log_likelihoods.push(gradient.log_likelihood);
        if let Some(last) = self.log_likelihoods.last_chunk::<{ QUIET_PASSES + 1 }>() {
            let gains: Vec<f64> = last.windows(2).map(|pair| (pair[1] - pair[0]).abs()).collect();
            let (least, now) = (self.tolerance * steps, gains[QUIET_PASSES - 1]);
            // A small gain that grows is the way out of a plateau, unless it is only rounding.
            let is_growing = now > gains[QUIET_PASSES - 2] && now > 1e-9 * steps;
            self.converged = gains.iter().all(|&gain| gain < least) && !is_growing;
        }
    }
}
