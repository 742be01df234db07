//! The naive Bayes estimator: a mixture of classes, within each of which columns are independent.

use super::density::Density;
use super::rows::{CodedRows, EMPTY, SparseRows};
use crate::error::ensure;
use crate::kernel::Aligned;
use crate::kernel::dot;
use crate::kernel::rows::classes;
use crate::random::{Random, draw};
use crate::{Matrix, Result};

/// How far from 1 a stored distribution may sum: the rounding of its terms, with room to spare.
pub(super) const SUM_TOLERANCE: f64 = 1e-9;

/// A naive Bayes estimator, or latent class model: `P(row) = Σₖ P(k) Π_columns P(value | k)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Nbe {
    pub(crate) shares: Vec<f64>,
    /// For each column, `P(value | class)` with a row for each value.
    pub(crate) profiles: Vec<Matrix>,
}

impl Nbe {
    /// A model with these class shares and, for each column, a matrix of `P(value | class)` with a
    /// row for each value. Every probability must be positive.
    pub fn new(shares: Vec<f64>, profiles: Vec<Matrix>) -> Result<Self> {
        let nbe = Self { shares, profiles };
        nbe.validate(&nbe.sizes()).map(|()| nbe)
    }

    /// The share of each class.
    pub fn shares(&self) -> &[f64] {
        &self.shares
    }

    /// `P(value | class)` for a column: a row for each value, a column for each class.
    pub fn profile(&self, column: usize) -> &Matrix {
        &self.profiles[column]
    }

    /// The number of probabilities that can be set freely.
    pub fn parameters(&self) -> usize {
        let each: usize = self.profiles.iter().map(|profile| profile.rows() - 1).sum();
        self.shares.len() * (each + 1) - 1
    }

    pub(super) fn sizes(&self) -> Vec<usize> {
        self.profiles.iter().map(Matrix::rows).collect()
    }

    /// `P(class | row)`, a row for each row.
    pub(super) fn memberships(&self, rows: &SparseRows) -> Matrix {
        let mut memberships = Matrix::zeros(rows.len(), self.shares.len());
        self.logarithms(rows).classify(rows, 0..rows.len(), |row, _, posterior| {
            memberships.row_mut(row).copy_from_slice(&posterior[..self.shares.len()]);
        });
        memberships
    }

    /// The same, and each row's log-likelihood, if each row has its own `priors` for shares.
    pub(super) fn memberships_given(
        &self,
        rows: &SparseRows,
        priors: impl Fn(usize) -> Vec<f64>,
    ) -> (Matrix, Vec<f64>) {
        let (mut memberships, mut scores) =
            (Matrix::zeros(rows.len(), self.shares.len()), Vec::new());
        self.logarithms(rows).classify(rows, 0..rows.len(), |row, score, posterior| {
            let ratios =
                priors(row).into_iter().zip(&self.shares).map(|(prior, share)| prior / share);
            let own = memberships.row_mut(row);
            own.iter_mut()
                .zip(posterior)
                .zip(ratios)
                .for_each(|((own, p), ratio)| *own = p * ratio);
            scores.push(score + crate::kernel::normalize(own).ln());
        });
        (memberships, scores)
    }

    /// The model in the form that scores these sparse rows.
    pub(super) fn logarithms(&self, rows: &SparseRows) -> Logarithms {
        let width = classes::width(self.shares.len());
        let mut base: Vec<_> = self.shares.iter().map(|share| share.ln()).collect();
        base.resize(width, f64::NEG_INFINITY);
        let (mut terms, mut usual) = (Aligned::zeros(rows.items() * width), vec![0.0; width]);
        for (column, profile) in self.profiles.iter().enumerate() {
            let values = rows.values(column);
            for (value, item) in values.clone().enumerate() {
                let terms = terms[item * width..].iter_mut().zip(profile.row(value));
                terms.for_each(|(term, probability)| *term = probability.ln());
            }
            usual.copy_from_slice(&terms[rows.usual[column] * width..][..width]);
            base.iter_mut().zip(&usual).for_each(|(base, usual)| *base += usual);
            for terms in terms[values.start * width..(values.end + 1) * width].chunks_mut(width) {
                terms.iter_mut().zip(&usual).for_each(|(term, usual)| *term -= usual);
            }
        }
        Logarithms { base, terms }
    }

    pub(super) fn validate(&self, sizes: &[usize]) -> Result<()> {
        ensure(self.sizes() == sizes, "the classes do not match the columns")?;
        ensure(is_distribution(&self.shares), "the class shares are not probabilities")?;
        let sound = |profile: &Matrix| {
            profile.columns() == self.shares.len()
                && (0..profile.columns()).all(|class| is_distribution(&profile.column(class)))
        };
        ensure(self.profiles.iter().all(sound), "a class's values are not probabilities")
    }
}

/// Whether the numbers are positive and sum to 1.
pub(super) fn is_distribution(shares: &[f64]) -> bool {
    shares.iter().all(|&share| share >= f64::MIN_POSITIVE)
        && crate::kernel::is_distribution(shares.iter().copied(), SUM_TOLERANCE)
}

/// `ln P(class, row) = base + Σ terms[item]`, over the items in which the row is unusual.
pub(super) struct Logarithms {
    base: Vec<f64>,
    terms: Aligned<f64>,
}

impl Logarithms {
    /// Calls `each` with a row's index, its log-likelihood, and its padded class probabilities.
    pub fn classify(
        &self,
        rows: &SparseRows,
        range: std::ops::Range<usize>,
        mut each: impl FnMut(usize, f64, &[f64]),
    ) {
        let mut posterior = Aligned::zeros(self.base.len());
        for row in range {
            let score = classes::posterior(&self.base, &self.terms, rows.row(row), &mut posterior);
            each(row, score, &posterior);
        }
    }

    pub fn log_likelihoods(&self, rows: &SparseRows) -> Vec<f64> {
        let mut scores = Vec::with_capacity(rows.len());
        self.classify(rows, 0..rows.len(), |_, score, _| scores.push(score));
        scores
    }
}

impl Density for Nbe {
    fn log_likelihoods(&self, rows: &CodedRows) -> Vec<f64> {
        let rows = SparseRows::new(rows);
        self.logarithms(&rows).log_likelihoods(&rows)
    }

    fn posteriors(&self, rows: &CodedRows) -> Vec<f64> {
        let memberships = self.memberships(&SparseRows::new(rows));
        let distribution = |(row, column): (usize, usize)| {
            let (classes, profile) = (memberships.row(row), &self.profiles[column]);
            (0..profile.rows()).map(move |value| dot(classes, profile.row(value)))
        };
        rows.gaps().flat_map(distribution).collect()
    }

    fn complete(&self, rows: &mut CodedRows, random: &mut Random) {
        let memberships = self.memberships(&SparseRows::new(rows));
        for row in 0..rows.len() {
            let class = draw(memberships.row(row), random);
            for (cell, profile) in rows.row_mut(row).iter_mut().zip(&self.profiles) {
                if *cell == EMPTY {
                    *cell = draw(&profile.column(class), random) as u16;
                }
            }
        }
    }
}
