use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{matrix_times_vector, vector_times_matrix};
use crate::Matrix;

/// A matrix that stores only some entries, row by row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sparse {
    pub(crate) width: usize,
    pub(crate) offsets: Vec<u32>,
    pub(crate) columns: Vec<u32>,
    pub(crate) values: Vec<f64>,
}

impl Sparse {
    /// A matrix `width` columns wide, from the `(column, value)` entries of each row.
    pub fn from_rows<Row: IntoIterator<Item = (usize, f64)>>(
        width: usize,
        rows: impl IntoIterator<Item = Row>,
    ) -> Self {
        let mut matrix = Self { width, offsets: vec![0], columns: Vec::new(), values: Vec::new() };
        for row in rows {
            for (column, value) in row {
                matrix.columns.push(column as u32);
                matrix.values.push(value);
            }
            matrix.offsets.push(matrix.values.len() as u32);
        }
        matrix
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where a row's entries lie among all that are stored.
    #[inline]
    pub fn span(&self, i: usize) -> Range<usize> {
        self.offsets[i] as usize..self.offsets[i + 1] as usize
    }

    /// The `(column, value)` entries of a row.
    #[inline]
    pub fn row(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + Clone + '_ {
        let range = self.span(i);
        let columns = self.columns[range.clone()].iter().map(|&j| j as usize);
        columns.zip(self.values[range].iter().copied())
    }

    /// Whether it is a well-formed matrix of this size, as one from a file may not be.
    pub fn has_size(&self, rows: usize, columns: usize) -> bool {
        (self.offsets.len(), self.width) == (rows + 1, columns)
            && self.offsets.is_sorted()
            && (self.offsets[0], self.offsets[rows] as usize) == (0, self.values.len())
            && self.columns.len() == self.values.len()
            && self.columns.iter().all(|&j| (j as usize) < columns)
    }
}

/// The square matrix `M(a,o)` that moves a linear model's state past one step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    /// Every entry is stored.
    Dense(Matrix),
    /// Only some entries are stored.
    Sparse(Sparse),
}

impl Operator {
    /// `out = stateᵀ·M`.
    #[inline]
    pub fn forward(&self, state: &[f64], out: &mut [f64]) {
        match self {
            Self::Dense(matrix) => vector_times_matrix(state, matrix, out),
            Self::Sparse(matrix) => {
                out.fill(0.0);
                for (i, &factor) in state.iter().enumerate().filter(|(_, factor)| **factor != 0.0) {
                    matrix.row(i).for_each(|(j, value)| out[j] += factor * value);
                }
            }
        }
    }

    /// `out = M·outcome`.
    #[inline]
    pub fn backward(&self, outcome: &[f64], out: &mut [f64]) {
        match self {
            Self::Dense(matrix) => matrix_times_vector(matrix, outcome, out),
            Self::Sparse(matrix) => {
                for (i, out) in out.iter_mut().enumerate() {
                    *out = matrix.row(i).map(|(j, value)| value * outcome[j]).sum();
                }
            }
        }
    }

    /// The number of rows, and of columns.
    pub fn size(&self) -> usize {
        match self {
            Self::Dense(matrix) => matrix.rows(),
            Self::Sparse(matrix) => matrix.rows(),
        }
    }

    /// The stored entries, row by row.
    pub fn values(&self) -> &[f64] {
        match self {
            Self::Dense(matrix) => matrix.values(),
            Self::Sparse(matrix) => &matrix.values,
        }
    }

    /// The stored entries, row by row, to change.
    pub fn values_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Dense(matrix) => matrix.values_mut(),
            Self::Sparse(matrix) => &mut matrix.values,
        }
    }

    /// Calls `visit(column, value)` for each stored entry of a row.
    #[inline]
    pub fn for_each_in_row(&self, i: usize, mut visit: impl FnMut(usize, f64)) {
        match self {
            Self::Dense(matrix) => {
                matrix.row(i).iter().enumerate().for_each(|(j, &value)| visit(j, value))
            }
            Self::Sparse(matrix) => matrix.row(i).for_each(|(j, value)| visit(j, value)),
        }
    }

    /// Calls `visit(row, column, value)` for each stored entry.
    pub(crate) fn for_each(&self, visit: &mut dyn FnMut(usize, usize, f64)) {
        (0..self.size()).for_each(|i| self.for_each_in_row(i, |j, value| visit(i, j, value)));
    }

    /// The same matrix with every entry stored.
    pub fn to_dense(&self) -> Matrix {
        let mut dense = Matrix::zeros(self.size(), self.size());
        self.for_each(&mut |i, j, value| dense[(i, j)] += value);
        dense
    }

    pub(crate) fn as_dense(&self) -> Option<&Matrix> {
        match self {
            Self::Dense(matrix) => Some(matrix),
            Self::Sparse(_) => None,
        }
    }

    /// The matrix whose column `o` is `operators[o]·normalizer`.
    pub(crate) fn predictors(operators: &[Self], normalizer: &[f64]) -> Matrix {
        let mut rows = Matrix::zeros(operators.len(), normalizer.len());
        for (o, operator) in operators.iter().enumerate() {
            operator.backward(normalizer, rows.row_mut(o));
        }
        rows.transposed()
    }

    /// The sum of operators of the given size. If all are sparse, it stores what any of them does.
    pub fn sum(size: usize, terms: &[Self]) -> Self {
        if terms.iter().any(|term| term.as_dense().is_some()) {
            let mut sum = Matrix::zeros(size, size);
            for term in terms {
                (0..size).for_each(|i| term.for_each_in_row(i, |j, value| sum[(i, j)] += value));
            }
            return Self::Dense(sum);
        }
        let row = |i| {
            let mut entries = Vec::new();
            terms
                .iter()
                .for_each(|term| term.for_each_in_row(i, |j, value| entries.push((j, value))));
            entries.sort_by_key(|&(j, _)| j);
            let columns = entries.chunk_by(|a, b| a.0 == b.0);
            columns
                .map(|same| (same[0].0, same.iter().map(|entry| entry.1).sum()))
                .collect::<Vec<_>>()
        };
        Self::Sparse(Sparse::from_rows(size, (0..size).map(row)))
    }

    /// Whether it is a well-formed matrix of this size, as one from a file may not be.
    pub fn has_size(&self, size: usize) -> bool {
        match self {
            Self::Dense(matrix) => (matrix.rows(), matrix.columns()) == (size, size),
            Self::Sparse(matrix) => matrix.has_size(size, size),
        }
    }
}
