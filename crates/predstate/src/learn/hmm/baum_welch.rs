//! EM from one start.

use super::Trainable;
use crate::data::Sequences;
use crate::kernel::Gradient;
use crate::{Progress, Result};

/// The settings of a run of EM.
#[derive(Clone, Copy, Debug)]
pub struct BaumWelch {
    /// The pseudo-count added to each row.
    pub prior: f64,
    /// A run has converged when a pass gains less than this, in nats a step, and no more than the
    /// pass before it did: a small gain that is growing is the way out of a plateau.
    pub tolerance: f64,
}

/// A model, and how it got there.
#[derive(Clone, Debug)]
pub struct Run<M> {
    /// The model after the last pass.
    pub model: M,
    /// The data's log-likelihood as each pass found it, before that pass's M-step.
    pub log_likelihoods: Vec<f64>,
    /// Whether the tolerance was met, rather than the passes used up.
    pub converged: bool,
}

impl<M> Run<M> {
    /// A run that has made no pass yet.
    pub fn starting_at(model: M) -> Self {
        Self { model, log_likelihoods: Vec::new(), converged: false }
    }
}

impl Default for BaumWelch {
    fn default() -> Self {
        Self { prior: 1.0, tolerance: 1e-5 }
    }
}

impl BaumWelch {
    /// Carries a run on until it converges, or has made `passes` in all.
    pub fn train<M: Trainable>(
        self,
        mut run: Run<M>,
        data: &Sequences,
        passes: usize,
        progress: &Progress,
    ) -> Result<Run<M>> {
        let steps = data.weighted_steps();
        while !run.converged && run.log_likelihoods.len() < passes {
            let done = run.log_likelihoods.len() as f64 / passes as f64;
            let chain = run.model.as_chain();
            let gradient =
                chain.watched(&progress.part(done..done), "training hidden states", |chain| {
                    chain.gradient(data)
                })?;
            self.absorb(&mut run, gradient, steps, data.is_stream());
        }
        Ok(run)
    }

    /// Finishes a pass whose E-step gave `gradient`, perhaps as a sum over several machines.
    pub fn absorb<M: Trainable>(
        self,
        run: &mut Run<M>,
        gradient: Gradient,
        weighted_steps: f64,
        is_stream: bool,
    ) {
        run.log_likelihoods.push(gradient.log_likelihood);
        run.model = run.model.improved(gradient, self.prior, is_stream);
        if let [.., first, second, third] = run.log_likelihoods[..] {
            let (before, gain) = (second - first, third - second);
            run.converged = gain.abs() < self.tolerance * weighted_steps && gain <= before.abs();
        }
    }
}
