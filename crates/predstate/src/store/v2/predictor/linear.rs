//! Linear models, with their matrices' numbers as bytes.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::error::ensure;
use crate::model::rounding::{from_short, to_short};
use crate::store::v1::arrays::Shape;
use crate::store::v1::predictor::{Repair, Rewards};
use crate::store::wire::{Open, Pack, wire};
use crate::{Error, Result, kernel, model};

wire! {
    struct Hmm = model::Hmm {
        shape: Shape,
        start: Vec<f64>,
        transitions: Vec<Matrix>,
        emissions: Vec<Matrix>,
        emits_first: bool,
        ..faint_bound
    }
}

wire! {
    struct Psr = model::Psr {
        shape: Shape,
        start: Vec<f64>,
        operators: Vec<Operator>,
        normalizer: Vec<f64>,
        labels: Vec<String>,
        rewards: Option<Rewards>,
        repair: Option<Repair>,
        ..derived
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

wire! {
    /// Compressed rows.
    struct Sparse = kernel::Sparse {
        width: usize,
        offsets: Vec<u32>,
        columns: Vec<u32>,
        values: Numbers,
    }
}

/// Row by row.
#[derive(Serialize, Deserialize)]
pub(in crate::store) struct Matrix {
    rows: usize,
    columns: usize,
    values: Numbers,
}

impl Open<crate::Matrix> for Matrix {
    fn open(self) -> Result<crate::Matrix> {
        let values = self.values.open()?;
        let fits = self.rows.checked_mul(self.columns) == Some(values.len());
        ensure(fits, "a matrix has the wrong number of values")?;
        Ok(crate::Matrix::new(self.rows, self.columns, values))
    }
}

impl Pack<crate::Matrix> for Matrix {
    fn pack(core: &crate::Matrix) -> Self {
        Self { rows: core.rows(), columns: core.columns(), values: Numbers::of(core.values()) }
    }
}

/// Numbers, least significant byte first, in whichever form is shorter.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::store) enum Numbers {
    /// Each is an `f64`.
    Long(ByteBuf),
    /// Each is a `bfloat16`, or else [`ESCAPE`] and an `f64`.
    Short(ByteBuf),
}

/// As a `bfloat16` it is not a number.
const ESCAPE: [u8; 2] = [u8::MAX; 2];

impl Numbers {
    fn of(values: &[f64]) -> Self {
        let mut bytes = Vec::new();
        for &value in values {
            match to_short(value) {
                short if from_short(short) == value => bytes.extend(short.to_le_bytes()),
                _ => bytes.extend(ESCAPE.into_iter().chain(value.to_le_bytes())),
            }
        }
        match bytes.len() < size_of_val(values) {
            true => Self::Short(bytes.into()),
            false => Self::Long(
                values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>().into(),
            ),
        }
    }
}

impl Pack<Vec<f64>> for Numbers {
    fn pack(core: &Vec<f64>) -> Self {
        Self::of(core)
    }
}

impl Open<Vec<f64>> for Numbers {
    fn open(self) -> Result<Vec<f64>> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
            let cut_short = || Error::input("a matrix's numbers are cut short");
            let (first, rest) = bytes.split_first_chunk().ok_or_else(cut_short)?;
            *bytes = rest;
            Ok(*first)
        }
        let (Self::Long(bytes) | Self::Short(bytes)) = &self;
        let (mut bytes, mut values) = (&bytes[..], Vec::new());
        while !bytes.is_empty() {
            let short = if matches!(self, Self::Short(_)) { take(&mut bytes)? } else { ESCAPE };
            values.push(match short {
                ESCAPE => f64::from_le_bytes(take(&mut bytes)?),
                _ => from_short(u16::from_le_bytes(short)),
            });
        }
        Ok(values)
    }
}
