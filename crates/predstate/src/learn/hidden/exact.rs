//! The exact E-step, which drops no state: the kernel's gradient, with sequences side by side.

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::family::Family;
use crate::data::Sequences;
use crate::kernel::beam::Grids;
use crate::learn::budget::Work;
use crate::{Progress, Result};

/// The expected counts under these probabilities, and the log-likelihood.
pub(super) fn expect(
    family: Family,
    probabilities: &Grids,
    corpus: &Corpus,
    progress: &Progress,
) -> Result<(ExpectedCounts, f64)> {
    let mut counts = ExpectedCounts::zeros(family, probabilities.starts.columns());
    let mut log_likelihood = 0.0;
    for (start, data) in &corpus.groups {
        let model = family.model(probabilities, *start);
        let gradient =
            model.chain().watched(progress, super::STAGE, |chain| chain.rough_gradient(data))?;
        counts.add_gradient(&model, *start, &gradient);
        log_likelihood += gradient.log_likelihood;
    }
    Ok((counts, log_likelihood))
}

/// The work of a pass with its M-step, as timed. Rows that share a matrix share its loads too.
pub(in crate::learn) fn work(family: Family, states: usize, data: &Sequences) -> Work {
    let step = (states + 6).pow(2) as f64 / if family.matrices() == 1 { 28.0 } else { 14.0 };
    step * data.symbols().len() as f64
        + 30.0 * data.len() as f64
        + 12.0 * family.size(states) as f64
}
