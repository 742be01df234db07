//! Names, sizes and matrices.

use serde::{Deserialize, Serialize};

use crate::error::ensure;
use crate::store::wire::{Open, Pack, wire};
use crate::{Result, data, kernel};

#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Alphabet(Vec<String>);

impl Open<data::Alphabet> for Alphabet {
    fn open(self) -> Result<data::Alphabet> {
        Ok(self.0.into_iter().collect())
    }
}

impl Pack<data::Alphabet> for Alphabet {
    fn pack(core: &data::Alphabet) -> Self {
        Self(core.clone().into_names())
    }
}

wire! {
    struct Shape = data::Shape { symbols: usize, actions: usize, ends: bool, }
}

/// Row by row.
#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Matrix {
    rows: usize,
    columns: usize,
    values: Vec<f64>,
}

impl Open<crate::Matrix> for Matrix {
    fn open(self) -> Result<crate::Matrix> {
        let fits = self.rows.checked_mul(self.columns) == Some(self.values.len());
        ensure(fits, "a matrix has the wrong number of values")?;
        Ok(crate::Matrix::new(self.rows, self.columns, self.values))
    }
}

impl Pack<crate::Matrix> for Matrix {
    fn pack(core: &crate::Matrix) -> Self {
        Self { rows: core.rows(), columns: core.columns(), values: core.values().to_vec() }
    }
}

wire! {
    /// Compressed rows.
    struct Sparse = kernel::Sparse {
        width: usize,
        offsets: Vec<u32>,
        columns: Vec<u32>,
        values: Vec<f64>,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::store) enum Operator {
    Dense(Matrix),
    Sparse(Sparse),
}

impl Open<kernel::Operator> for Operator {
    fn open(self) -> Result<kernel::Operator> {
        match self {
            Self::Dense(matrix) => matrix.open().map(kernel::Operator::Dense),
            Self::Sparse(matrix) => matrix.open().map(kernel::Operator::Sparse),
        }
    }
}

impl Pack<kernel::Operator> for Operator {
    fn pack(core: &kernel::Operator) -> Self {
        match core {
            kernel::Operator::Dense(matrix) => Self::Dense(Pack::pack(matrix)),
            kernel::Operator::Sparse(matrix) => Self::Sparse(Pack::pack(matrix)),
        }
    }
}
