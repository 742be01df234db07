//! Measures how much likelier a model finds its own unique rows than rows that it has not seen.

use foldhash::{HashMap, HashSet};

use super::folds::Splits;
use crate::learn::folds::copies;
use crate::table::copies::{Copies, CopyRates, fingerprint};
use crate::table::joint::Joint;
use crate::table::rows::{CodedRows, EMPTY};
use crate::{Progress, Result};

/// The rate is estimated from rows with about this many cells in all, or from this many rows.
const SCORED: (usize, usize) = (1 << 16, 256);
/// A model that copies less often than this needs no thinning.
const RARE: f64 = 1e-6;

/// `held_out` has the score of each held-out row.
pub(super) fn measure(
    rows: &CodedRows,
    splits: &Splits,
    held_out: &[f64],
    model: &Joint,
    progress: &Progress,
) -> Result<Copies> {
    let mut counts = HashMap::default();
    for (row, copies) in copies(&rows.weights).into_iter().enumerate() {
        *counts.entry(rows.key(row)).or_insert(0.0) += copies;
    }
    let is_complete = |rows: &CodedRows, row: usize| !rows.row(row).contains(&EMPTY);
    let unique: Vec<_> = (0..rows.len())
        .filter(|&row| is_complete(rows, row) && counts[&rows.key(row)] == 1.0)
        .collect();
    // A validation row stands for a unique one if training lacks it.
    let wanted = (!splits.validated).then_some(&1.0);
    let unseen = splits
        .held_out()
        .zip(held_out)
        .filter(|&((own, row), _)| is_complete(own, row) && counts.get(&own.key(row)) == wanted);
    let unseen: Vec<_> = unseen.map(|(_, &score)| score).collect();
    if unique.is_empty() || unseen.is_empty() {
        return Ok(Copies::default());
    }
    let stride = unique.len().div_ceil((SCORED.0 / rows.columns()).max(SCORED.1));
    let seen =
        model.log_likelihoods(&rows.select(unique.iter().copied().step_by(stride)), progress)?;
    let rate = |scores: &[f64]| {
        (unique.len() as f64 * scores.iter().map(|score| score.exp()).sum::<f64>()
            / scores.len() as f64)
            .min(1.0)
    };
    let rates = CopyRates { seen: rate(&seen), unseen: rate(&unseen) };
    let thinned = unique.iter().filter(|_| rates.seen > rates.unseen.max(RARE));
    let mut fingerprints: Vec<_> =
        thinned.map(|&row| fingerprint(rows, row)).collect::<HashSet<_>>().into_iter().collect();
    fingerprints.sort_unstable();
    Ok(Copies { rates, fingerprints })
}
