//! The pruned E-step, in `f32`, and the losses of merges, which come from the same beam.

use rayon::prelude::*;

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::family::{Factoring, Family};
use super::prior::Estimator;
use crate::kernel::beam::{Beam, Grid, Grids, Route};
use crate::learn::budget::Work;
use crate::{Progress, Result};

/// The least belief that keeps a state: what is dropped costs under a millinat a step.
const THRESHOLD: f32 = 1e-4;
/// The most shards that run at once. It does not depend on the threads, so results do not.
const MOST_SHARDS: usize = 8;
/// A shard with fewer steps is not worth a thread.
const SHORTEST_SHARD: usize = 4_000;
/// The most steps whose counts `f32` adds up without losing the small ones.
const LONGEST_SHARD: usize = 200_000;

pub(super) struct Pruned {
    family: Family,
    routes: Vec<Route>,
    /// The share of the states that the last pass kept at a step.
    kept: f64,
}

impl Pruned {
    pub fn new(family: Family) -> Self {
        Self { family, routes: family.routes(), kept: 1.0 }
    }

    /// The work of a pass with its M-step, as timed, if it keeps as many states as the last.
    pub fn work(&self, model: &Grids, corpus: &Corpus) -> Work {
        let states = model.starts.columns();
        let (blocks, kept) = (states.div_ceil(16) as f64, self.kept * states as f64);
        corpus.trie_steps as f64 * (20.0 + 3.0 * blocks + (1.4 + 0.6 * blocks) * kept)
            + (2.0 + 0.3 * shard_count(model, corpus) as f64) * model.size() as f64
    }

    /// The expected counts under these probabilities, and the log-likelihood.
    pub fn expect(
        &mut self,
        mut model: Grids,
        corpus: &Corpus,
        progress: &Progress,
    ) -> Result<(ExpectedCounts, f64)> {
        let states = model.starts.columns();
        if corpus.has_missing {
            self.add_missing(&mut model);
        }
        let (mut sum, mut squares): (Option<Grids>, _) = (None, vec![0.0; states]);
        let (mut log_likelihood, mut kept) = (0.0, 0);
        for shards in corpus.shards(shard_count(&model, corpus)).chunks(MOST_SHARDS) {
            progress.report(super::STAGE, 0.0)?;
            let found: Vec<_> =
                shards.par_iter().map(|shard| self.beam(&model).counts(shard)).collect();
            for (more, totals) in found {
                match &mut sum {
                    Some(sum) => sum.combine(&more, |sum, more| sum + more),
                    None => sum = Some(more),
                }
                squares.iter_mut().zip(totals.squares).for_each(|(sum, more)| *sum += more);
                log_likelihood += totals.log_likelihood;
                kept += totals.kept;
            }
        }
        self.kept = kept as f64 / (corpus.trie_steps * states).max(1) as f64;
        let mut grids = sum.unwrap_or_else(|| model.zeros_like());
        if corpus.has_missing {
            self.share_missing(&mut grids, &mut model);
        }
        Ok((ExpectedCounts { family: self.family, grids, squares }, log_likelihood))
    }

    /// For each pair of states, the log-likelihood that merging them would lose; and the work.
    pub fn merge_losses(&self, counts: &ExpectedCounts, corpus: &Corpus) -> (Grid, Work) {
        let (states, visits) = (counts.states(), counts.visits());
        let share = |i: usize, j: usize| (visits[i] + 1e-6) / (visits[i] + visits[j] + 2e-6);
        let shares = Grid::from_fn(states, states, share);
        let mut model = counts.probabilities(Estimator::MERGING);
        let mut work = 0.5 * self.work(&model, corpus);
        let shards = corpus.shards(shard_count(&model, corpus));
        if corpus.has_missing {
            self.add_missing(&mut model);
        }
        let found: Vec<_> =
            shards.par_iter().map(|shard| self.beam(&model).merge_losses(shard, &shares)).collect();
        for (_, totals) in &found {
            work += 30.0 * totals.steps as f64 + model.size() as f64;
            work += (0.6 + 0.4 * states.div_ceil(16) as f64) * totals.kept as f64;
        }
        let loss = |i, j| found.iter().map(|(losses, _)| losses.row(i)[j] + losses.row(j)[i]).sum();
        (Grid::from_fn(states, states, loss), work)
    }

    fn beam<'a>(&'a self, model: &'a Grids) -> Beam<'a> {
        Beam { model, routes: &self.routes, threshold: THRESHOLD }
    }

    /// A missing event is the sum over the events. Adds its rows after those of the pairs.
    fn add_missing(&self, model: &mut Grids) {
        let (grid, height) = self.by_pair(model);
        let (rows, sums) = (grid.rows(), grid.rows() / self.family.shape.symbols);
        grid.resize(rows + sums);
        for (row, sum) in self.terms(sums, height) {
            let term = grid.row(row).to_vec();
            grid.row_mut(rows + sum).iter_mut().zip(term).for_each(|(sum, term)| *sum += term);
        }
    }

    /// Shares the counts of missing events among the events, as the model expects them.
    fn share_missing(&self, counts: &mut Grids, model: &mut Grids) {
        let ((counts, height), (model, _)) = (self.by_pair(counts), self.by_pair(model));
        let sums = counts.rows() / (self.family.shape.symbols + 1);
        let rows = counts.rows() - sums;
        let ratios = Grid::from_fn(sums, counts.columns(), |sum, j| {
            counts.row(rows + sum)[j] / model.row(rows + sum)[j]
        });
        for (row, sum) in self.terms(sums, height) {
            let shares = model.row(row).iter().zip(ratios.row(sum));
            let counts = counts.row_mut(row).iter_mut();
            counts.zip(shares).for_each(|(count, (p, ratio))| *count += p * ratio);
        }
        counts.resize(rows);
    }

    /// The grid that has rows for each symbol, and how many.
    fn by_pair<'a>(&self, grids: &'a mut Grids) -> (&'a mut Grid, usize) {
        match self.family.form {
            Factoring::Transitions => (&mut grids.transitions, grids.starts.columns()),
            _ => (&mut grids.emissions, 1),
        }
    }

    /// Each row of an event, with the sum that it is a term of.
    fn terms(&self, sums: usize, height: usize) -> impl Iterator<Item = (usize, usize)> {
        let shape = self.family.shape;
        (0..sums).flat_map(move |sum| {
            let (first, offset) = (sum / height * shape.symbols, sum % height);
            (0..shape.events()).map(move |event| ((first + event) * height + offset, sum))
        })
    }
}

/// Each shard fills counts of its own, so a large model needs longer ones.
fn shard_count(model: &Grids, corpus: &Corpus) -> usize {
    let worthwhile = corpus.trie_steps / (SHORTEST_SHARD + model.size() / 20);
    worthwhile.clamp(1, MOST_SHARDS).max(corpus.steps / LONGEST_SHARD)
}
