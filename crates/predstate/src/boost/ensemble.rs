//! A fitted ensemble, and its scores for a row.

use super::MOST_OUTPUTS;
use super::design::{Design, Row, UNKNOWN};
use crate::Result;
use crate::error::ensure;

/// Scores are stored as whole multiples of this, so that a saved model is small and exact.
pub(super) const UNIT: f32 = 1.0 / 4096.0;

/// A node that sends each row to one of two others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Split {
    /// One past the last feature is always unknown.
    pub feature: u32,
    /// The bins that go to the second child.
    pub bins: u64,
    pub children: [u8; 2],
    /// The share of the training rows that went to the second child, in 256ths.
    pub share: u8,
}

/// Nodes are numbered from the root: the splits, and then the leaves.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tree {
    pub splits: Vec<Split>,
    /// For each leaf, a score for each output.
    pub leaves: Vec<i16>,
}

/// Scores for several outputs: a bias, plus a leaf of each tree and an effect of each grouping.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ensemble {
    pub bias: Vec<f32>,
    pub trees: Vec<Tree>,
    /// For each grouping, a score for each level and output; or none.
    pub effects: Vec<Vec<i16>>,
    /// For each input, the share of the held-out loss that it saved. Unused inputs have 0.
    pub gains: Vec<f64>,
}

impl Tree {
    /// Adds `weight` times what a row reaches from `node`.
    #[inline]
    fn add(&self, mut node: u8, bins: &[u8], mut weight: f32, scores: &mut [f32]) {
        while let Some(split) = self.splits.get(usize::from(node)) {
            node = match bins.get(split.feature as usize).copied().unwrap_or(UNKNOWN) {
                UNKNOWN => {
                    let second = weight * f32::from(split.share) / 256.0;
                    self.add(split.children[1], bins, second, scores);
                    weight -= second;
                    split.children[0]
                }
                bin => split.children[(split.bins >> bin & 1) as usize],
            };
        }
        add_scaled(scores, weight, &self.leaves, usize::from(node) - self.splits.len());
    }

    /// Whether every node but the root has one parent, which comes before it.
    fn is_sound(&self, outputs: usize) -> bool {
        let later =
            |(node, own): (usize, &Split)| own.children.iter().all(|&c| usize::from(c) > node);
        let mut children: Vec<_> = self.splits.iter().flat_map(|own| own.children).collect();
        children.sort_unstable();
        children.into_iter().map(usize::from).eq(1..=2 * self.splits.len())
            && self.splits.iter().enumerate().all(later)
            && self.leaves.len() == (self.splits.len() + 1) * outputs
    }
}

/// Adds `weight` times a row of a table, if it has that row.
#[inline]
fn add_scaled(scores: &mut [f32], weight: f32, table: &[i16], row: usize) {
    let own = table.get(row.saturating_mul(scores.len())..).unwrap_or_default();
    scores.iter_mut().zip(own).for_each(|(score, &term)| *score += weight * f32::from(term));
}

impl Ensemble {
    pub fn outputs(&self) -> usize {
        self.bias.len()
    }

    /// Whether an input changes its scores.
    pub fn uses(&self, input: usize) -> bool {
        self.gains.get(input).is_some_and(|&gain| gain > 0.0)
    }

    /// The score of each output, and then zeros.
    pub fn scores(&self, row: &Row) -> [f32; MOST_OUTPUTS] {
        let mut all = [0.0; MOST_OUTPUTS];
        let scores = &mut all[..self.outputs()];
        scores.copy_from_slice(&self.bias);
        self.trees.iter().for_each(|tree| tree.add(0, &row.bins, UNIT, scores));
        for (table, &level) in self.effects.iter().zip(&row.levels) {
            add_scaled(scores, UNIT, table, level as usize);
        }
        all
    }

    /// Makes an input unknown for good.
    pub(super) fn forget(&mut self, input: usize, design: &Design) {
        for split in self.trees.iter_mut().flat_map(|tree| &mut tree.splits) {
            if design.features.get(split.feature as usize).is_some_and(|own| own.input == input) {
                split.feature = design.features.len() as u32;
            }
        }
        for (table, grouping) in self.effects.iter_mut().zip(&design.groupings) {
            if grouping.input == input {
                table.clear();
            }
        }
        self.gains[input] = 0.0;
    }

    /// Checks one that came from outside.
    pub fn validate(&self, outputs: usize) -> Result<()> {
        let has_bias = self.outputs() == outputs && self.bias.iter().all(|own| own.abs() < 1e3);
        ensure(has_bias && outputs <= MOST_OUTPUTS, "boosted trees have the wrong outputs")?;
        ensure(self.trees.iter().all(|tree| tree.is_sound(outputs)), "a boosted tree is no tree")
    }
}
