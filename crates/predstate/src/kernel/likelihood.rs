//! The probability of each sequence.

use std::cell::LazyCell;

use super::backward::Backward;
use super::chain::Chain;
use super::layout::Layout;
use super::log_passes::LogChain;
use super::pairs::Pairs;
use super::pass::{self, Batch, Job};
use super::semiring::Semiring;
use super::underflow::Suspects;
use crate::data::Sequences;

/// A sequence likelier than this is far likelier than all that underflow can take from it.
const SAFE_LOG: f64 = -600.0;

impl Chain<'_> {
    /// `ln |P|` of each sequence, unweighted: `−∞` if it is impossible.
    pub fn log_likelihoods(&self, data: &Sequences) -> Vec<f64> {
        if let Some(pairs) = Pairs::new(*self, data, Semiring::Sum) {
            let layout = Layout::new(pairs.chain(), &pairs.data, Semiring::Sum, false);
            return pass::run(&layout, &Forward(&Suspects::default()), &mut []).0;
        }
        let suspects = Suspects::new(self, data);
        let layout = Layout::new(*self, data, Semiring::Sum, false);
        let (mut logs, ()) = pass::run(&layout, &Forward(&suspects), &mut []);
        self.mend_log_likelihoods(data, &suspects, &mut logs);
        logs
    }

    /// A state that was nearly lost seldom matters. The way back tells where it does, and only
    /// those sequences are run on logarithms.
    fn mend_log_likelihoods(&self, data: &Sequences, suspects: &Suspects, logs: &mut [f64]) {
        let mut faint = suspects.found();
        faint.retain(|&sequence| logs[sequence] < SAFE_LOG);
        if faint.is_empty() {
            return;
        }
        let data = data.with(faint.iter().map(|&sequence| data.get(sequence)));
        let suspects = Suspects::new(self, &data);
        let layout = Layout::new(*self, &data, Semiring::Sum, true).with_all_betas();
        pass::run(&layout, &ForwardAndBack(&suspects), &mut []);
        let exact = LazyCell::new(|| LogChain::new(*self, &data));
        for sequence in suspects.found() {
            logs[faint[sequence]] = exact.forward(data.get(sequence), &mut |_, _| {});
        }
    }
}

struct Forward<'a>(&'a Suspects);

impl Job for Forward<'_> {
    type Output = ();
    type Total = ();
    const GOES_BACK: bool = false;

    fn run(&self, batch: &mut Batch, (): &mut (), _: &mut [()]) {
        batch.forward(&mut |at| self.0.check_last_alphas(at));
    }
}

struct ForwardAndBack<'a>(&'a Suspects);

impl Job for ForwardAndBack<'_> {
    type Output = ();
    type Total = Backward;
    const GOES_BACK: bool = true;

    fn run(&self, batch: &mut Batch, backward: &mut Backward, _: &mut [()]) {
        backward.run(batch, |_| 1.0, self.0, &mut |_, _| {});
    }
}
