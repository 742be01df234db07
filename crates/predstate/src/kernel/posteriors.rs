//! The probability of each hidden state at each step.

use std::cell::LazyCell;

use super::backward::Backward;
use super::layout::{Layout, with_width};
use super::log_passes::{LogChain, exps};
use super::pass::{self, Batch, Job, Visit};
use super::semiring::Semiring;
use super::underflow::Suspects;
use super::{Chain, normalize, vectorized};
use crate::Matrix;
use crate::data::Sequences;

impl Chain<'_> {
    /// `P(state after the step | the steps so far)`, a row a step; zeros once they are impossible.
    /// It is for a model with no negative entry.
    pub fn filtered(&self, data: &Sequences) -> Matrix {
        let mut found = Matrix::zeros(data.symbols().len(), self.start.len());
        let (layout, suspects) =
            (Layout::new(*self, data, Semiring::Sum, false), Suspects::new(self, data));
        pass::run(&layout, &Filtering(&suspects), found.values_mut());
        let exact = LazyCell::new(|| LogChain::new(*self, data));
        for sequence in suspects.found() {
            exact.forward(data.get(sequence), &mut |position, alpha| {
                found.row_mut(data.offsets()[sequence] + position).copy_from_slice(&exps(alpha));
            });
        }
        found
    }

    /// `P(state after the step | the whole sequence)`, a row a step; zeros if it is impossible.
    pub fn smoothed(&self, data: &Sequences) -> Matrix {
        let mut found = Matrix::zeros(data.symbols().len(), self.start.len());
        self.smooth_into(data, found.values_mut());
        found
    }

    /// Writes the [`smoothed`](Self::smoothed) rows into the caller's memory.
    ///
    /// # Panics
    /// If `out` is not steps × states long.
    pub fn smooth_into(&self, data: &Sequences, out: &mut [f64]) {
        assert_eq!(out.len(), data.symbols().len() * self.start.len(), "a row for each step");
        let layout = Layout::new(*self, data, Semiring::Sum, true).with_all_betas();
        let inverses = layout.diagonals.iter().map(|p| p.recip().min(f64::MAX)).collect();
        let job = Smooth { inverses, suspects: Suspects::new(self, data) };
        pass::run(&layout, &job, out);
        let (exact, states) = (LazyCell::new(|| LogChain::new(*self, data)), self.start.len());
        for sequence in job.suspects.found() {
            let rows = &mut out[data.offsets()[sequence] * states..];
            exact.smooth(data.get(sequence), &mut |step| {
                rows[step.position * states..][..states].copy_from_slice(step.posterior);
            });
        }
    }
}

struct Filtering<'a>(&'a Suspects);

impl Job for Filtering<'_> {
    type Output = f64;
    type Total = ();
    const GOES_BACK: bool = false;

    fn run(&self, batch: &mut Batch, (): &mut (), out: &mut [f64]) {
        let Layout { states, width, .. } = *batch.layout;
        batch.forward(&mut |at| {
            self.0.check_alphas(at);
            for (slots, places) in at.rows() {
                for (slot, place) in slots.zip(places) {
                    let row = &mut out[place * states..][..states];
                    row.copy_from_slice(&at.alphas[slot * width..][..states]);
                    normalize(row);
                }
            }
        });
    }
}

struct Smooth {
    /// `1/D`, laid out as the diagonals. Where `D` is 0 so is α, and any finite number serves.
    inverses: Vec<f64>,
    suspects: Suspects,
}

impl Job for Smooth {
    type Output = f64;
    type Total = Backward;
    const GOES_BACK: bool = true;

    fn run(&self, batch: &mut Batch, backward: &mut Backward, out: &mut [f64]) {
        let layout = batch.layout;
        backward.run(batch, |_| 1.0, &self.suspects, &mut |at, betas| {
            vectorized!(layout.chain.instructions, _simd => with_width!(layout, width => {
                match layout.states == width {
                    true => self.multiply(at, betas, width, width, out),
                    false => self.multiply(at, betas, layout.states.min(width), width, out),
                }
            }));
        });
    }
}

impl Smooth {
    /// `γ = α∘β`, from `β∘D`.
    #[inline(always)]
    fn multiply(&self, at: &Visit, betas: &[f64], states: usize, width: usize, out: &mut [f64]) {
        let (alphas, codes, inverses) = (at.alphas, at.block.diagonals, &self.inverses[..]);
        for (slots, places) in at.rows() {
            for (slot, place) in slots.zip(places) {
                let (alpha, beta) =
                    (&alphas[slot * width..][..states], &betas[slot * width..][..states]);
                let inverse = &inverses[codes[slot] as usize * width..][..states];
                product(alpha, inverse, beta, &mut out[place * states..][..states]);
            }
        }
    }
}

#[inline(always)]
fn product(a: &[f64], b: &[f64], c: &[f64], out: &mut [f64]) {
    for (i, out) in out.iter_mut().enumerate() {
        *out = a[i] * b[i] * c[i];
    }
}
