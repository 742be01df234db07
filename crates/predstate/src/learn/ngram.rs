//! A plain n-gram, the baseline that a fit is set beside.

use crate::Progress;
use crate::data::Sequences;
use crate::model::Predictor;
use crate::model::context_tree::{ContextCounts, Smoothing};

/// A Witten-Bell n-gram: order 1 is the frequencies of events, order 2 also knows the last step.
///
/// # Panics
/// Above order 2, if the contexts pass [`CONTEXTS`](crate::model::context_tree::CONTEXTS).
pub fn fit(data: &Sequences, order: usize) -> Predictor {
    let counts = ContextCounts::of(data, order.saturating_sub(1), &Progress::default());
    counts.expect("the contexts fit").to_tree(Smoothing::WITTEN_BELL).into()
}
