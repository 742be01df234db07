//! A square matrix over any field, which stores neither zeros nor empty rows.

use super::field::Field;
use crate::kernel::{Operator, Sparse};

#[derive(Clone)]
pub(super) struct Entries<F> {
    /// Each row that has entries, in order, with the end of its stretch of `entries`.
    rows: Vec<(usize, usize)>,
    entries: Vec<(usize, F)>,
}

impl<F: Field> Entries<F> {
    pub fn new() -> Self {
        Self { rows: Vec::new(), entries: Vec::new() }
    }

    /// Adds an entry to the last row or to a later one.
    pub fn push(&mut self, row: usize, column: usize, value: F) {
        if value == F::ZERO {
            return;
        }
        self.entries.push((column, value));
        match self.rows.last_mut() {
            Some((last, end)) if *last == row => *end += 1,
            _ => self.rows.push((row, self.entries.len())),
        }
    }

    /// Each row that has entries, with its `(column, value)` pairs.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &[(usize, F)])> {
        let mut start = 0;
        self.rows
            .iter()
            .map(move |&(i, end)| (i, &self.entries[std::mem::replace(&mut start, end)..end]))
    }

    /// `M·vector`.
    pub fn times(&self, vector: &[F]) -> Vec<F> {
        let mut product = vec![F::ZERO; vector.len()];
        self.rows().for_each(|(i, row)| product[i] = gather(row, vector));
        product
    }

    /// `leftᵀ·M·right`.
    pub fn between(&self, left: &[F], right: &[F]) -> F {
        let rows = self.rows().filter(|&(i, _)| left[i] != F::ZERO);
        F::sum_of_products(rows.map(|(i, row)| (left[i], gather(row, right))))
    }

    pub fn transposed(&self) -> Self {
        let swapped =
            self.rows().flat_map(|(i, row)| row.iter().map(move |&(j, value)| (j, i, value)));
        let mut swapped: Vec<_> = swapped.collect();
        swapped.sort_by_key(|&(j, ..)| j);
        let mut transposed = Self::new();
        swapped.into_iter().for_each(|(j, i, value)| transposed.push(j, i, value));
        transposed
    }

    /// Copies in another matrix, `offset` places down the diagonal.
    pub fn append(&mut self, block: &Self, offset: usize) {
        for (i, row) in block.rows() {
            row.iter().for_each(|&(j, value)| self.push(i + offset, j + offset, value));
        }
    }
}

impl Entries<f64> {
    pub fn of(operator: &Operator) -> Self {
        let mut entries = Self::new();
        for i in 0..operator.size() {
            operator.for_each_in_row(i, |j, value| entries.push(i, j, value));
        }
        entries
    }

    /// As a model stores it: dense once half of it is filled.
    pub fn to_operator(&self, size: usize) -> Operator {
        let mut rows = vec![&[][..]; size];
        self.rows().for_each(|(i, row)| rows[i] = row);
        let sparse = Operator::Sparse(Sparse::from_rows(
            size,
            rows.into_iter().map(|row| row.iter().copied()),
        ));
        if 2 * self.entries.len() > size * size {
            Operator::Dense(sparse.to_dense())
        } else {
            sparse
        }
    }
}

/// The product of a sparse vector and a dense one.
#[inline]
pub(super) fn gather<F: Field>(sparse: &[(usize, F)], dense: &[F]) -> F {
    F::sum_of_products(sparse.iter().map(|&(j, value)| (value, dense[j])))
}
