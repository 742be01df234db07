//! Averages of models, by their scores on held-out rows.

use crate::kernel::likeliest;
use crate::mixture::best_weights;
use crate::table::mixture::mix;

/// Each model starts with a tenth of a row, so that weights are found even with no rows.
const PRIOR: f64 = 0.1;
/// A model with less weight than this is not worth its size.
pub(super) const NEGLIGIBLE: f64 = 0.04;

/// The weights under which an average best predicts rows with these `counts`.
pub(super) fn stack(scores: &[&[f64]], counts: &[f64]) -> Vec<f64> {
    let most = |row: usize| scores.iter().map(|scores| scores[row]).fold(f64::MIN, f64::max);
    let most: Vec<_> = (0..counts.len()).map(most).collect();
    let relative =
        |own: &&[f64]| own.iter().zip(&most).map(|(own, most)| (own - most).exp()).collect();
    let likelihoods: Vec<Vec<_>> = scores.iter().map(relative).collect();
    best_weights(&likelihoods.iter().map(Vec::as_slice).collect::<Vec<_>>(), counts, PRIOR)
}

/// The scores of an average, from those of its parts.
pub(super) fn mixed(weights: &[f64], scores: &[&[f64]]) -> Vec<f64> {
    (0..scores[0].len())
        .map(|row| mix(weights, scores.iter().map(|scores| scores[row])).0)
        .collect()
}

/// Which recipe is owed the next part, if parts go by weight (the method of Sainte-Laguë).
pub(super) fn next_in_turn(recipes: impl Iterator<Item = (f64, usize)>) -> usize {
    likeliest(&recipes.map(|(weight, parts)| weight / (parts as f64 + 0.5)).collect::<Vec<_>>())
}
