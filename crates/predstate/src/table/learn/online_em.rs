//! Online EM for a LiDD on a tree: the counts move toward each batch's, and the matrices follow.

use rand::seq::SliceRandom;

use super::nbe::LEAST_PRIOR;
use crate::kernel::Aligned;
use crate::kernel::rows::products::outer;
use crate::kernel::rows::smoothing::{LEAST_PROBABILITY, Smoother, absorb};
use crate::random::Random;
use crate::table::Nbe;
use crate::table::messages::{Messages, TreeLayout};
use crate::table::patterns::Patterns;
use crate::table::rows::CodedRows;
use crate::table::tree_lidd::TreeLidd;
use crate::{Progress, Result};

/// The least and most distinct rows of a batch. Within that, a pass takes several steps.
const BATCH: (usize, usize) = (128, 512);
const FEWEST_BATCHES: usize = 8;
/// Common rows are shared among batches in pieces, up to this many for each distinct row.
const PIECES: usize = 3;
/// The share of a state's moves that start off the diagonal.
const LEAK: f64 = 0.01;
/// Counts are scaled down to this many rows, past which `f32` would round small ones away.
const MOST_ROWS: f64 = 1e7;

/// Rows, compiled for one tree.
pub(super) struct Minibatch {
    patterns: Vec<Patterns>,
    /// Scaled to the weight of the whole table.
    weights: Vec<f32>,
}

/// Deals rows into batches that each stand for the whole table.
pub(super) fn batches(
    rows: &CodedRows,
    layout: &TreeLayout,
    random: &mut Random,
) -> Vec<Minibatch> {
    let count = rows.len().div_ceil((rows.len() / FEWEST_BATCHES).clamp(BATCH.0, BATCH.1));
    let pieces = |weight: f64, unit: f64| ((weight / unit).ceil() as usize).clamp(1, count);
    let mut unit = rows.weights.iter().copied().fold(f64::INFINITY, f64::min);
    while rows.weights.iter().map(|&weight| pieces(weight, unit)).sum::<usize>()
        > PIECES * rows.len()
    {
        unit *= 2.0;
    }
    let (mut order, mut dealt) = ((0..rows.len()).collect::<Vec<_>>(), vec![Vec::new(); count]);
    order.shuffle(random);
    let split = |row: usize| {
        let pieces = pieces(rows.weights[row], unit);
        std::iter::repeat_n((row, rows.weights[row] / pieces as f64), pieces)
    };
    order
        .into_iter()
        .flat_map(split)
        .enumerate()
        .for_each(|(turn, piece)| dealt[turn % count].push(piece));
    let whole = rows.total_weight().min(MOST_ROWS);
    let compile = |pieces: Vec<(usize, f64)>| {
        let own = rows.reweighted(pieces);
        let scale = whole / own.total_weight();
        let weights = own.weights.iter().map(|weight| (weight * scale) as f32).collect();
        Minibatch { patterns: Patterns::of(&own, &layout.tree, true), weights }
    };
    dealt.into_iter().map(compile).collect()
}

/// The multiply-adds of a pass, counting a node's update as some patterns more.
pub(super) fn work(layout: &TreeLayout, batches: &[Minibatch]) -> f64 {
    let node = |(node, patterns): (usize, &Patterns)| {
        let products = (patterns.len() + 12 * layout.sizes[node]) * layout.matrix_len(node);
        3 * products + 24 * (patterns.links.len() + patterns.len()) * layout.width
    };
    batches.iter().flat_map(|batch| batch.patterns.iter().enumerate()).map(node).sum::<usize>()
        as f64
}

/// A LiDD in training.
pub(super) struct OnlineEm<'a> {
    layout: &'a TreeLayout,
    marginals: Vec<Vec<f32>>,
    counts: Aligned<f32>,
    matrices: Aligned<f32>,
    smoother: Smoother,
    messages: Messages<f32>,
    gradient: Aligned<f32>,
}

impl<'a> OnlineEm<'a> {
    /// Starts near a latent class model, which is the LiDD whose states never change along an edge.
    pub fn new(
        layout: &'a TreeLayout,
        nbe: &Nbe,
        marginals: &[Vec<f64>],
        rows: f64,
        prior: f64,
    ) -> Self {
        let (mut counts, mut matrices) =
            (Aligned::zeros(layout.len()), Aligned::zeros(layout.len()));
        for (node, profile) in nbe.profiles.iter().enumerate() {
            let (own, root) = (layout.own_states(node), node == layout.tree.root());
            let leak = if root { 1.0 } else { LEAK };
            for (index, at) in layout.node(node).step_by(layout.width).enumerate() {
                let (likelihoods, j) = (profile.row(index / own), index % own);
                for (i, &share) in nbe.shares.iter().enumerate() {
                    let moved = (1.0 - leak) * f64::from(i == j) + leak * nbe.shares[j];
                    let entry = if own == 1 { likelihoods[i] } else { moved * likelihoods[j] };
                    let share = if root { f64::from(i == 0) } else { share };
                    matrices[at + i] = (entry as f32).max(LEAST_PROBABILITY);
                    counts[at + i] = (rows.min(MOST_ROWS) * share * entry) as f32;
                }
            }
        }
        let prior = prior.max(LEAST_PRIOR) as f32;
        Self {
            layout,
            marginals: marginals
                .iter()
                .map(|shares| shares.iter().map(|&p| p as f32).collect())
                .collect(),
            counts,
            matrices,
            smoother: Smoother::new(layout.states, prior, 2.0 * prior),
            messages: Messages::default(),
            gradient: Aligned::default(),
        }
    }

    /// A pass that moves the counts by `step` toward each batch's in turn.
    pub fn pass(&mut self, batches: &[Minibatch], step: f32, progress: &Progress) -> Result<()> {
        batches.iter().try_for_each(|batch| self.learn(batch, step, progress))
    }

    fn learn(&mut self, batch: &Minibatch, step: f32, progress: &Progress) -> Result<()> {
        let Self { layout, marginals, counts, matrices, smoother, messages, gradient } = self;
        messages.up(layout, matrices, &batch.patterns);
        messages.down(
            layout,
            &mut **matrices,
            &batch.patterns,
            &batch.weights,
            |node, inside, outside, all| {
                let (patterns, length) = (&batch.patterns[node], layout.matrix_len(node));
                let (counts, matrices) =
                    (&mut counts[layout.node(node)], &mut all[layout.node(node)]);
                let (gradient, empty) = (gradient.scratch(length), layout.sizes[node]);
                let slope = |value: usize, gradient: &mut [f32]| {
                    let span = layout.span(patterns.with_value(value));
                    outer(&inside[span.clone()], &outside[span], gradient, layout.width);
                };
                for (value, (counts, matrix)) in
                    counts.chunks_mut(length).zip(matrices.chunks(length)).enumerate()
                {
                    slope(value, gradient);
                    absorb(counts, 1.0 - step, step, matrix, gradient);
                }
                // An empty cell counts toward every value, by that value's probability.
                if !patterns.with_value(empty).is_empty() {
                    slope(empty, gradient);
                    for (counts, matrix) in counts.chunks_mut(length).zip(matrices.chunks(length)) {
                        absorb(counts, 1.0, step, matrix, gradient);
                    }
                }
                smoother.estimate(counts, &marginals[node], matrices);
            },
        );
        progress.report("trees of columns", 0.0)
    }

    pub fn model(&self) -> TreeLidd {
        TreeLidd::from_padded(self.layout, &self.matrices)
    }
}
