//! A weighted average of table models, which answers in batches on every thread.

use std::ops::Range;

use rayon::prelude::*;

use super::density::Density;
use super::nbe::{Nbe, is_distribution};
use super::packed::{PackedNbe, coarsen};
use super::repaired::Repaired;
use super::rows::CodedRows;
use super::tree_lidd::TreeLidd;
use crate::error::ensure;
use crate::kernel::add_scaled;
use crate::random::{draw, stream};
use crate::{Progress, Result};

/// The cells of a batch: with a vector of states for each, its messages take tens of megabytes.
const BATCH_CELLS: usize = 1 << 16;
const BATCH_ROWS: usize = 512;

/// One model of an average.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum TablePart {
    Classes(Nbe),
    PackedClasses(PackedNbe),
    Tree(TreeLidd),
    Spectral(Repaired),
}

impl TablePart {
    pub fn log_likelihoods(&self, rows: &CodedRows, progress: &Progress) -> Result<Vec<f64>> {
        Ok(self
            .in_batches(rows, progress, |model, _, batch| model.log_likelihoods(&batch))?
            .concat())
    }

    pub fn parameters(&self) -> usize {
        match self {
            Self::Classes(nbe) => nbe.parameters(),
            Self::PackedClasses(nbe) => nbe.entries.len(),
            Self::Tree(tree) => tree.parameters(),
            Self::Spectral(repaired) => repaired.lidd.parameters(),
        }
    }

    /// Rounds a part of an average to a byte for each probability.
    pub fn coarsen(&mut self) {
        match self {
            Self::PackedClasses(PackedNbe { entries, .. })
            | Self::Tree(TreeLidd { entries, .. }) => coarsen(entries),
            Self::Classes(_) | Self::Spectral(_) => {}
        }
    }

    /// Calls `job` on each batch of rows, with the index of its first row.
    fn in_batches<T: Send>(
        &self,
        rows: &CodedRows,
        progress: &Progress,
        job: impl Fn(&dyn Density, usize, CodedRows) -> T + Sync,
    ) -> Result<Vec<T>> {
        let model: &dyn Density = match self {
            Self::Classes(nbe) => nbe,
            Self::PackedClasses(nbe) => &nbe.unpacked(&rows.sizes),
            Self::Tree(tree) => &tree.padded(&rows.sizes),
            Self::Spectral(repaired) => &repaired.walker(),
        };
        let size = (BATCH_CELLS / rows.columns()).clamp(1, BATCH_ROWS);
        let batch = |index: usize| {
            progress.report("answering", 0.0)?;
            let first = index * size;
            Ok(job(model, first, rows.select(first..rows.len().min(first + size))))
        };
        (0..rows.len().div_ceil(size)).into_par_iter().map(batch).collect()
    }
}

/// The settings with which a part was learned, and is learned again from resampled rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PartSettings {
    pub prior: f64,
    pub passes: usize,
}

impl Default for PartSettings {
    fn default() -> Self {
        Self { prior: 1.0, passes: 20 }
    }
}

/// `P(row) = Σ weight·P_part(row)`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TableMixture {
    pub weights: Vec<f64>,
    pub parts: Vec<TablePart>,
    /// For each part, unless all have the default.
    pub smoothing: Vec<PartSettings>,
}

impl TableMixture {
    pub fn of(part: TablePart) -> Self {
        Self { weights: vec![1.0], parts: vec![part], smoothing: Vec::new() }
    }

    /// `ln P(the filled cells)` of each row.
    pub fn log_likelihoods(&self, rows: &CodedRows, progress: &Progress) -> Result<Vec<f64>> {
        Ok(self.weigh(rows, progress)?.into_iter().map(|(score, _)| score).collect())
    }

    /// The distribution of each of [`CodedRows::gaps`] given its row, end to end.
    pub fn posteriors(&self, rows: &CodedRows, progress: &Progress) -> Result<Vec<f64>> {
        let weighed = self.weigh(rows, &progress.part(0.0..0.25))?;
        let (mut lengths, progress) = (vec![0; rows.len()], progress.part(0.25..1.0));
        rows.gaps().for_each(|(row, column)| lengths[row] += rows.sizes[column]);
        let mut total = vec![0.0; lengths.iter().sum()];
        for (index, part) in self.parts.iter().enumerate() {
            let progress = progress.part(self.turn(index));
            let own =
                part.in_batches(rows, &progress, |model, _, batch| model.posteriors(&batch))?;
            let (own, mut at) = (own.concat(), 0);
            for ((_, shares), &length) in weighed.iter().zip(&lengths) {
                add_scaled(&mut total[at..at + length], shares[index], &own[at..at + length]);
                at += length;
            }
        }
        Ok(total)
    }

    /// The rows with their empty cells drawn: first a part given each row, then the cells from it.
    pub fn complete(&self, rows: &CodedRows, seed: u64, progress: &Progress) -> Result<CodedRows> {
        let (mut chosen, mut random) = (vec![Vec::new(); self.parts.len()], stream(seed, 0));
        for (row, (_, shares)) in self.weigh(rows, &progress.part(0.0..0.5))?.iter().enumerate() {
            chosen[draw(shares, &mut random)].push(row);
        }
        let (mut completed, progress) = (rows.clone(), progress.part(0.5..1.0));
        for (index, (part, chosen)) in self.parts.iter().zip(chosen).enumerate() {
            let (own, progress) =
                (rows.select(chosen.iter().copied()), progress.part(self.turn(index)));
            let batches = part.in_batches(&own, &progress, |model, first, mut batch| {
                model.complete(&mut batch, &mut stream(seed, 1 + chosen[first] as u64));
                batch
            })?;
            for (&row, cells) in chosen.iter().zip(batches.iter().flat_map(CodedRows::iter)) {
                completed.row_mut(row).copy_from_slice(cells);
            }
        }
        Ok(completed)
    }

    /// Each row's log-likelihood, and each part's probability given the row.
    fn weigh(&self, rows: &CodedRows, progress: &Progress) -> Result<Vec<(f64, Vec<f64>)>> {
        let (distinct, places) = rows.distinct();
        let score = |(index, part): (usize, &TablePart)| {
            part.log_likelihoods(&distinct, &progress.part(self.turn(index)))
        };
        let scores: Vec<_> = self.parts.iter().enumerate().map(score).collect::<Result<_>>()?;
        let weigh = |place: usize| mix(&self.weights, scores.iter().map(|scores| scores[place]));
        Ok(places.into_iter().map(weigh).collect())
    }

    fn turn(&self, index: usize) -> Range<f64> {
        index as f64 / self.parts.len() as f64..(index + 1) as f64 / self.parts.len() as f64
    }

    pub fn validate(&self, sizes: &[usize]) -> Result<()> {
        let sound = self.weights.len() == self.parts.len() && is_distribution(&self.weights);
        ensure(sound, "the weights of the parts are not probabilities")?;
        let is_usable =
            |own: &PartSettings| (0.0..=1e6).contains(&own.prior) && own.passes <= 1_000_000;
        ensure(self.smoothing.iter().all(is_usable), "a part's settings are unsound")?;
        self.parts.iter().try_for_each(|part| match part {
            TablePart::Classes(nbe) => nbe.validate(sizes),
            TablePart::PackedClasses(nbe) => nbe.validate(sizes),
            TablePart::Tree(tree) => tree.validate(sizes),
            TablePart::Spectral(repaired) => repaired.validate(sizes),
        })
    }
}

/// `ln Σ weight·exp(score)`, and each term's share of the sum.
pub(crate) fn mix(weights: &[f64], scores: impl Iterator<Item = f64> + Clone) -> (f64, Vec<f64>) {
    let most = scores.clone().fold(f64::NEG_INFINITY, f64::max);
    let mut shares: Vec<_> =
        scores.zip(weights).map(|(s, weight)| weight * (s - most).exp()).collect();
    (most + crate::kernel::normalize(&mut shares).ln(), shares)
}

/// `ln Σ exp(score)`, and in place of each score its share of the sum.
pub(crate) fn softmax(mut scores: Vec<f64>) -> (f64, Vec<f64>) {
    let most = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = (*score - most).exp());
    (most + crate::kernel::normalize(&mut scores).ln(), scores)
}
