//! EM for the naive Bayes estimator.

use rand::RngExt;
use rayon::prelude::*;

use super::folds::TrainingRows;
use crate::kernel::Aligned;
use crate::kernel::rows::classes;
use crate::kernel::{add_scaled, normalize};
use crate::random::{Random, draw};
use crate::table::Nbe;
use crate::table::rows::{EMPTY, SparseRows};
use crate::{Matrix, Progress, Result};

/// The rows of one thread's share of a pass.
const BLOCK: usize = 2048;
/// The most shares, each of which has counts of its own.
const MOST_BLOCKS: usize = 32;
/// Even maximum likelihood keeps this pseudo-count, so that no row is impossible.
pub(super) const LEAST_PRIOR: f64 = 1e-6;
/// A class that expects fewer rows than this is empty.
const EMPTY_CLASS: f64 = 0.5;
/// Classes are duplicates if none of their probabilities differ by more than this.
const SAME_CLASS: f64 = 0.02;

/// The settings of EM.
#[derive(Clone, Copy)]
pub(super) struct Em {
    /// The pseudo-count of each class, and of each column in it, spread as the column's marginal.
    pub prior: f64,
    pub iterations: usize,
    /// In nats a row.
    pub tolerance: f64,
}

impl Em {
    /// Improves a model. Returns it with the mean log-likelihood that the last pass found.
    pub fn run(self, mut nbe: Nbe, rows: &SparseRows, progress: &Progress) -> Result<(Nbe, f64)> {
        let (weight, mut score) = (rows.weights.iter().sum::<f64>(), f64::NEG_INFINITY);
        for _ in 0..self.iterations {
            progress.report("latent classes", 0.0)?;
            let counts = ClassCounts::expected(&nbe, rows);
            let gain = (counts.log_likelihood / weight - score).abs();
            score = counts.log_likelihood / weight;
            counts.maximize(&mut nbe, rows, self.prior.max(LEAST_PRIOR));
            if gain < self.tolerance {
                break;
            }
        }
        Ok((nbe, score))
    }
}

/// The additions of a pass, for each class.
pub(super) fn pass_work(rows: &SparseRows) -> f64 {
    (rows.entries() + 8 * (rows.len() + rows.items())) as f64
}

/// Classes that each lean from the marginals toward a random row.
pub(super) fn random_start(sample: &TrainingRows, classes: usize, random: &mut Random) -> Nbe {
    // The root keeps a very common row from seeding most of the classes.
    let chances: Vec<_> = sample.rows.weights.iter().map(|weight| weight.sqrt()).collect();
    let seeds: Vec<_> = (0..classes).map(|_| sample.rows.row(draw(&chances, random))).collect();
    let profile = |(column, marginal): (usize, &Vec<f64>)| {
        let mut profile = Matrix::zeros(classes, marginal.len());
        for (class, seed) in seeds.iter().enumerate() {
            let shares = profile.row_mut(class);
            shares
                .iter_mut()
                .zip(marginal)
                .for_each(|(p, m)| *p = m * random.random_range(0.8..1.2));
            if seed[column] != EMPTY {
                let value = usize::from(seed[column]);
                shares[value] += 0.25 * shares[value].sqrt();
            }
            normalize(shares);
        }
        profile.transposed()
    };
    let profiles = sample.sparse.marginals.iter().enumerate().map(profile).collect();
    Nbe { shares: vec![1.0 / classes as f64; classes], profiles }
}

/// The model without its empty classes, with duplicates merged, and the largest class first.
pub(super) fn tidied(nbe: &Nbe, rows: &SparseRows) -> Nbe {
    let sizes = ClassCounts::expected(nbe, rows).classes;
    let lightest = rows.weights.iter().copied().fold(1.0, f64::min);
    let mut order: Vec<_> = (0..nbe.shares.len()).collect();
    order.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
    let same = |a: usize, b: usize| {
        let mut values = nbe.profiles.iter().flat_map(|p| p.values().chunks(p.columns()));
        values.all(|shares| (shares[a] - shares[b]).abs() <= SAME_CLASS)
    };
    let mut kept: Vec<(usize, f64)> = Vec::new();
    for class in order {
        if let Some((_, share)) = kept.iter_mut().find(|(twin, _)| same(*twin, class)) {
            *share += nbe.shares[class];
        } else if kept.is_empty() || sizes[class] >= EMPTY_CLASS * lightest {
            kept.push((class, nbe.shares[class]));
        }
    }
    kept.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut shares: Vec<_> = kept.iter().map(|&(_, share)| share).collect();
    normalize(&mut shares);
    let profile = |p: &Matrix| Matrix::from_fn(p.rows(), kept.len(), |v, k| p[(v, kept[k].0)]);
    Nbe { shares, profiles: nbe.profiles.iter().map(profile).collect() }
}

/// The expected counts of a pass, padded for the kernel.
pub(super) struct ClassCounts {
    pub log_likelihood: f64,
    classes: Vec<f64>,
    /// By item and class.
    items: Aligned<f64>,
}

impl ClassCounts {
    /// From each row's `memberships`, which are found elsewhere.
    pub fn of(memberships: &Matrix, rows: &SparseRows, log_likelihood: f64) -> Self {
        let width = classes::width(memberships.columns());
        let (mut posterior, mut total) = (vec![0.0; width], vec![0.0; width]);
        let mut items = Aligned::zeros(rows.items() * width);
        for row in 0..rows.len() {
            posterior[..memberships.columns()].copy_from_slice(memberships.row(row));
            classes::count(&posterior, rows.weights[row], rows.row(row), &mut items, &mut total);
        }
        rows.restore_usual(&mut items, &total);
        Self { log_likelihood, classes: total, items }
    }

    pub fn expected(nbe: &Nbe, rows: &SparseRows) -> Self {
        let (logarithms, width) = (nbe.logarithms(rows), classes::width(nbe.shares.len()));
        let size = BLOCK.max(rows.len().div_ceil(MOST_BLOCKS));
        let block = |index: usize| {
            let (mut log_likelihood, mut total) = (0.0, vec![0.0; width]);
            let mut items = Aligned::zeros(rows.items() * width);
            let range = index * size..rows.len().min((index + 1) * size);
            logarithms.classify(rows, range, |row, score, posterior| {
                log_likelihood += rows.weights[row] * score;
                classes::count(posterior, rows.weights[row], rows.row(row), &mut items, &mut total);
            });
            Self { log_likelihood, classes: total, items }
        };
        let mut blocks: Vec<_> =
            (0..rows.len().div_ceil(size)).into_par_iter().map(block).collect();
        let mut sum = blocks.pop().expect("there are rows");
        for block in blocks {
            sum.log_likelihood += block.log_likelihood;
            add_scaled(&mut sum.classes, 1.0, &block.classes);
            add_scaled(&mut sum.items, 1.0, &block.items);
        }
        rows.restore_usual(&mut sum.items, &sum.classes);
        sum
    }

    /// An empty cell has an item of its own, so it adds to no value's count and to no total.
    pub fn maximize(&self, nbe: &mut Nbe, rows: &SparseRows, prior: f64) {
        let (count, width) = (nbe.shares.len(), self.classes.len());
        let shares = nbe.shares.iter_mut().zip(&self.classes);
        shares.for_each(|(share, size)| *share = size + prior / count as f64);
        normalize(&mut nbe.shares);
        let mut totals = vec![0.0; count];
        for (column, profile) in nbe.profiles.iter_mut().enumerate() {
            let counts = |item: usize| &self.items[item * width..][..count];
            totals.fill(prior);
            rows.values(column).for_each(|item| add_scaled(&mut totals, 1.0, counts(item)));
            for (value, item) in rows.values(column).enumerate() {
                let pull = prior * rows.marginals[column][value];
                let shares =
                    profile.row_mut(value).iter_mut().zip(counts(item).iter().zip(&totals));
                shares.for_each(|(share, (count, total))| *share = (count + pull) / total);
            }
        }
    }
}
