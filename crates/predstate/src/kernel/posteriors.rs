//! The probability of each hidden state at each step.

use super::backward::Backward;
use super::layout::{Layout, NARROW};
use super::pass::{self, Batch, Job, Visit};
use super::semiring::Semiring;
use super::{Chain, normalize, vectorized};
use crate::Matrix;
use crate::data::Sequences;

impl Chain<'_> {
    /// `P(state after the step | the steps so far)`, a row a step; zeros once they are impossible.
    /// It is for a model with no negative entry.
    pub fn filtered(&self, data: &Sequences) -> Matrix {
        self.posteriors(data, &Filter)
    }

    /// `P(state after the step | the whole sequence)`, a row a step; zeros if it is impossible.
    pub fn smoothed(&self, data: &Sequences) -> Matrix {
        self.posteriors(data, &Smooth)
    }

    fn posteriors<J: Job<Output = f64>>(&self, data: &Sequences, job: &J) -> Matrix {
        let mut found = Matrix::zeros(data.symbols().len(), self.start.len());
        pass::run(&Layout::new(*self, data, Semiring::Sum, J::GOES_BACK), job, found.values_mut());
        found
    }
}

struct Filter;

impl Job for Filter {
    type Output = f64;
    type Total = ();
    const GOES_BACK: bool = false;

    fn run(&self, batch: &mut Batch, (): &mut (), out: &mut [f64]) {
        let Layout { states, width, .. } = *batch.layout;
        batch.forward(&mut |at| {
            at.for_each_step(|slot, place| {
                let row = &mut out[place * states..][..states];
                row.copy_from_slice(&at.alphas[slot * width..][..states]);
                normalize(row);
            });
        });
    }
}

struct Smooth;

impl Job for Smooth {
    type Output = f64;
    type Total = Backward;
    const GOES_BACK: bool = true;

    fn run(&self, batch: &mut Batch, backward: &mut Backward, out: &mut [f64]) {
        let Layout { states, chain, .. } = *batch.layout;
        backward.run(batch, |_| 1.0, &mut |at, betas| {
            vectorized!(chain.instructions, _simd => match states {
                NARROW => multiply(at, betas, NARROW, out),
                _ => multiply(at, betas, states, out),
            });
        });
    }
}

/// `γ = α∘β`, from `β∘D`. Where `D` is 0, so is α.
#[inline(always)]
fn multiply(at: &Visit, betas: &[f64], states: usize, out: &mut [f64]) {
    let (layout, width) = (at.block.layout, at.block.layout.width);
    at.for_each_step(
        #[inline(always)]
        |slot, place| {
            let (alpha, beta) =
                (&at.alphas[slot * width..][..states], &betas[slot * width..][..states]);
            let diagonal = &layout.diagonal(at.block.diagonals[slot])[..states];
            divide(alpha, beta, diagonal, &mut out[place * states..][..states]);
        },
    );
}

#[inline(always)]
fn divide(alpha: &[f64], beta: &[f64], diagonal: &[f64], out: &mut [f64]) {
    for (i, out) in out.iter_mut().enumerate() {
        *out = alpha[i] / if diagonal[i] > 0.0 { diagonal[i] } else { 1.0 } * beta[i];
    }
}
