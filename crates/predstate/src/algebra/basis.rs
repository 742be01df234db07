//! A subspace, as a subset `K` of the coordinates with the rest written in terms of them.

use super::field::{Field, Residue};
use super::span::Span;
use super::sparse::gather;

/// Coefficients past this cost digits, and an exchange of pivots makes them smaller.
const LARGEST_COEFFICIENT: f64 = 4.0;

/// The matrix `C` with `v = C·v[K]` for every `v` in the subspace.
pub(super) struct SpanBasis<F> {
    /// `K`, in order.
    pub kept: Vec<usize>,
    /// The rows of `C`: for each coordinate, places in `kept` and their coefficients.
    pub combinations: Vec<Vec<(usize, F)>>,
}

impl<F: Field> SpanBasis<F> {
    pub fn rank(&self) -> usize {
        self.kept.len()
    }

    /// `v[K]`.
    pub fn restrict(&self, vector: &[F]) -> Vec<F> {
        self.kept.iter().map(|&i| vector[i]).collect()
    }

    /// `C·small`.
    pub fn expand(&self, small: &[F]) -> Vec<F> {
        self.combinations.iter().map(|combination| gather(combination, small)).collect()
    }
}

impl SpanBasis<Residue> {
    /// Each coefficient as its simplest fraction. The result must be checked.
    pub fn fractions(&self) -> SpanBasis<f64> {
        let lift = |row: &Vec<(usize, Residue)>| {
            row.iter().map(|&(k, c)| (k, c.simplest_fraction())).collect()
        };
        SpanBasis {
            kept: self.kept.clone(),
            combinations: self.combinations.iter().map(lift).collect(),
        }
    }
}

impl SpanBasis<f64> {
    /// How far a vector is from the subspace: the largest entry of `v − C·v[K]`.
    pub fn distance(&self, vector: &[f64]) -> f64 {
        let nearest = self.expand(&self.restrict(vector));
        nearest.iter().zip(vector).fold(0.0, |most, (a, b)| (a - b).abs().max(most))
    }

    /// The same subspace with small coefficients. Residues have no size to choose pivots by.
    pub fn balanced(self) -> Self {
        if self.combinations.iter().flatten().all(|(_, c)| c.abs() <= LARGEST_COEFFICIENT) {
            return self;
        }
        let mut span = Span::new(self.combinations.len());
        for k in 0..self.rank() {
            let unit: Vec<f64> = (0..self.rank()).map(|place| f64::from(place == k)).collect();
            span.insert(&self.expand(&unit), 0.0);
        }
        span.basis()
    }
}
