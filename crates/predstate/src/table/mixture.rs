//! A weighted average of table models, which answers in batches on every thread.

use std::ops::Range;

use rayon::prelude::*;

use super::density::Density;
use super::nbe::{Nbe, is_distribution};
use super::repaired::Repaired;
use super::rows::Rows;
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
pub(crate) enum Part {
    Classes(Nbe),
    Tree(TreeLidd),
    Spectral(Repaired),
}

impl Part {
    pub fn log_likelihoods(&self, rows: &Rows, progress: &Progress) -> Result<Vec<f64>> {
        Ok(self
            .in_batches(rows, progress, |model, _, batch| model.log_likelihoods(&batch))?
            .concat())
    }

    pub fn parameters(&self) -> usize {
        match self {
            Self::Classes(nbe) => nbe.parameters(),
            Self::Tree(tree) => tree.parameters(),
            Self::Spectral(repaired) => repaired.lidd.parameters(),
        }
    }

    /// Calls `job` on each batch of rows, with the index of its first row.
    fn in_batches<T: Send>(
        &self,
        rows: &Rows,
        progress: &Progress,
        job: impl Fn(&dyn Density, usize, Rows) -> T + Sync,
    ) -> Result<Vec<T>> {
        let model: &dyn Density = match self {
            Self::Classes(nbe) => nbe,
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

/// `P(row) = Σ weight·P_part(row)`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mixture {
    pub weights: Vec<f64>,
    pub parts: Vec<Part>,
}

impl Mixture {
    pub fn of(part: Part) -> Self {
        Self { weights: vec![1.0], parts: vec![part] }
    }

    /// `ln P(the filled cells)` of each row.
    pub fn log_likelihoods(&self, rows: &Rows, progress: &Progress) -> Result<Vec<f64>> {
        Ok(self.weigh(rows, progress)?.into_iter().map(|(score, _)| score).collect())
    }

    /// The distribution of each of [`Rows::gaps`] given its row, end to end.
    pub fn posteriors(&self, rows: &Rows, progress: &Progress) -> Result<Vec<f64>> {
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
    pub fn complete(&self, rows: &Rows, seed: u64, progress: &Progress) -> Result<Rows> {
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
            for (&row, cells) in chosen.iter().zip(batches.iter().flat_map(Rows::iter)) {
                completed.row_mut(row).copy_from_slice(cells);
            }
        }
        Ok(completed)
    }

    /// Each row's log-likelihood, and each part's probability given the row.
    fn weigh(&self, rows: &Rows, progress: &Progress) -> Result<Vec<(f64, Vec<f64>)>> {
        let (distinct, places) = rows.distinct();
        let score = |(index, part): (usize, &Part)| {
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
        self.parts.iter().try_for_each(|part| match part {
            Part::Classes(nbe) => nbe.validate(sizes),
            Part::Tree(tree) => tree.validate(sizes),
            Part::Spectral(repaired) => repaired.validate(sizes),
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
