//! One member of an ensemble: it trains on all parts of the rows but one, and is judged on that one.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::design::Examples;
use super::grow::{Grower, Grown, Place, RIDGE, Sums, partition};
use super::targets::{Targets, add, saving};
use super::{BLOCK, Split};
use crate::kernel::lanes::Lanes;
use crate::kernel::vectorized;
use crate::random::Random;

/// The share of a Newton step that each tree takes.
const LEARNING_RATE: f32 = 0.25;
/// A Newton step is cut to this, since a sure prediction has little curvature to go by.
pub(super) const LONGEST_STEP: f32 = 2.0;
/// Each tree sees this share of the features, so that members differ and their average gains...
const FEATURE_SHARE: f64 = 0.5;
/// ...and this share of the rows, or this many if that is fewer.
const ROW_SHARE: f64 = 0.6;
const ROWS_A_TREE: f64 = 24_000.0;
/// A tree has a leaf for so many rows, within these bounds.
const ROWS_A_LEAF: usize = 1_200;
const LEAVES: (usize, usize) = (8, 40);
/// The slot of a row that is not held out.
const TRAINED: u32 = u32::MAX;

/// A score for each output.
pub(super) type Scores = [[f32; BLOCK]];

pub(super) struct Member<'a> {
    pub examples: &'a Examples,
    pub targets: &'a Targets,
    pub trained: Vec<u32>,
    pub held_out: Vec<u32>,
    /// For each row, the blocks of its scores.
    pub scores: Vec<[f32; BLOCK]>,
    /// Each tree's splits, and the blocks of its leaves.
    pub trees: Vec<(Vec<Split>, Vec<[f32; BLOCK]>)>,
    /// For each grouping, the blocks of each level's effect; empty until it has any.
    pub effects: Vec<Vec<[f32; BLOCK]>>,
    /// For each input, the held-out loss that its splits and effects saved.
    pub savings: Vec<f64>,
    pub random: Random,
}

impl Member<'_> {
    /// The scores of a row.
    #[inline(always)]
    pub fn scores_of(&self, row: u32) -> &Scores {
        &self.scores[row as usize * self.targets.blocks()..][..self.targets.blocks()]
    }

    /// The gradients of some rows, and their summed error.
    fn gradients(&self, rows: &[u32]) -> (Vec<Lanes>, f64) {
        let blocks = self.targets.blocks();
        let (mut gradients, mut error) = (vec![Lanes::default(); rows.len() * blocks], 0.0);
        vectorized!(simd => for (&row, out) in rows.iter().zip(gradients.chunks_mut(blocks)) {
            error += f64::from(self.targets.gradient(simd, row as usize, self.scores_of(row), out));
        });
        (gradients, error)
    }

    /// Adds a tree that splits on the `allowed` inputs. Returns the held-out error before it.
    pub fn add_tree(&mut self, allowed: &[bool]) -> f64 {
        let grown = self.grow(allowed);
        let blocks = self.targets.blocks();
        let step = |sums: &Sums| {
            sums.map(|Lanes(own)| -> [f32; BLOCK] {
                // A split is made for a few outputs, and the others' steps are mostly noise. So each
                // shrinks by `1 − H / G²`, the share of it that is not (Breiman's garrote).
                let noise = |k: usize| own[BLOCK + k] / (own[k] * own[k] + f32::MIN_POSITIVE);
                let kept = |k: usize| (1.0 - noise(k)).clamp(0.0, 1.0);
                let newton = |k: usize| -kept(k) * own[k] / (own[BLOCK + k] + RIDGE);
                std::array::from_fn(|k| {
                    LEARNING_RATE * newton(k).clamp(-LONGEST_STEP, LONGEST_STEP)
                })
            })
        };
        let steps: Vec<_> = grown.sums.iter().map(step).collect();
        let (gradients, error) = self.gradients(&self.held_out);

        let trained = self.trained.iter().map(|&row| Place { row, slot: TRAINED });
        let held_out = self.held_out.iter().zip(0..).map(|(&row, slot)| Place { row, slot });
        let mut places: Vec<_> = held_out.chain(trained).collect();
        let (mut spare, mut ranges) = (places.clone(), vec![0..places.len(); steps.len()]);
        for (node, split) in grown.splits.iter().enumerate() {
            let (own, column) =
                (ranges[node].clone(), &self.examples.columns[split.feature as usize]);
            let middle =
                own.start + partition(&mut places[own.clone()], column, split.bins, &mut spare);
            ranges[usize::from(split.children[0])] = own.start..middle;
            ranges[usize::from(split.children[1])] = middle..own.end;
        }
        let mut unseen = vec![Sums::default(); steps.len()];
        vectorized!(_simd => for leaf in grown.splits.len()..steps.len() {
            for &Place { row, slot } in &places[ranges[leaf].clone()] {
                shift(&mut self.scores[row as usize * blocks..][..blocks], &steps[leaf]);
                if slot != TRAINED {
                    add(&mut unseen[leaf], 1.0, &gradients[slot as usize * blocks..][..blocks]);
                }
            }
        });
        // A split is worth what its children save on held-out rows, less what it would as a leaf.
        for (node, split) in grown.splits.iter().enumerate().rev() {
            let input = self.examples.design.features[split.feature as usize].input;
            for child in split.children.map(usize::from) {
                let own = unseen[child];
                add(&mut unseen[node], 1.0, &own);
                self.savings[input] += f64::from(saving(&own, &steps[child]));
            }
            self.savings[input] -= f64::from(saving(&unseen[node], &steps[node]));
        }
        let leaves = steps[grown.splits.len()..].iter().flat_map(|own| &own[..blocks]);
        self.trees.push((grown.splits, leaves.copied().collect()));
        error
    }

    fn grow(&mut self, allowed: &[bool]) -> Grown {
        let all = &self.examples.design.features;
        let mut tried: Vec<_> = (0..all.len())
            .filter(|&j| allowed[all[j].input] && all[j].seen.count_ones() > 1)
            .collect();
        tried.shuffle(&mut self.random);
        tried.truncate((tried.len() as f64 * FEATURE_SHARE).ceil() as usize);
        tried.sort_unstable();
        let mut bins = 0;
        let features = tried.into_iter().map(|feature| {
            bins += all[feature].bins();
            (feature, bins - all[feature].bins()..bins)
        });
        let features = features.collect();
        let chance = (ROW_SHARE.min(ROWS_A_TREE / self.trained.len() as f64) * 256.0) as u8;
        let mut lots = vec![0u8; self.trained.len()];
        self.random.fill(&mut lots[..]);
        let (mut rows, mut drawn) = (self.trained.clone(), 0);
        for (&row, lot) in self.trained.iter().zip(lots) {
            rows[drawn] = row;
            drawn += usize::from(lot <= chance);
        }
        let (gradients, _) = self.gradients(&rows[..drawn]);
        let mut places: Vec<_> =
            rows[..drawn].iter().zip(0..).map(|(&row, slot)| Place { row, slot }).collect();
        let (examples, blocks) = (self.examples, self.targets.blocks());
        let leaves = (self.trained.len() / ROWS_A_LEAF).clamp(LEAVES.0, LEAVES.1);
        Grower { examples, blocks, gradients: &gradients, features }.grow(&mut places, leaves)
    }
}

/// Adds a step to scores.
#[inline(always)]
pub(super) fn shift(scores: &mut Scores, step: &Scores) {
    for (own, step) in scores.iter_mut().zip(step) {
        *own = std::array::from_fn(|k| own[k] + step[k]);
    }
}
