//! Sizes past which input is refused before any memory is taken for it.

use crate::{Error, ErrorKind, Result};

/// A size that input may not pass.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// What is counted, in the plural.
    pub of: &'static str,
    /// The largest count allowed.
    pub most: usize,
}

/// States of a learned model, whose transitions are dense.
pub const STATES: Limit = Limit { of: "states", most: 4096 };
/// Distinct events, and distinct actions.
pub const ALPHABET: Limit = Limit { of: "distinct events", most: 1_000_000 };
/// Numbers in one model: 2 GiB of them.
pub const PARAMETERS: Limit = Limit { of: "parameters", most: 1 << 28 };
/// The size of a model file.
pub const MODEL_BYTES: Limit = Limit { of: "bytes in a model file", most: u32::MAX as usize };

impl Limit {
    /// Fails if `count` is past the limit.
    pub fn check(self, count: usize) -> Result<()> {
        if count <= self.most {
            return Ok(());
        }
        let Self { of, most } = self;
        Err(Error::new(ErrorKind::Limit, format!("{count} {of} are past the limit of {most}")))
    }

    /// Fails if the product of `sizes` is past the limit.
    pub fn check_product(self, sizes: &[usize]) -> Result<()> {
        self.check(sizes.iter().fold(1, |product, &size| size.saturating_mul(product)))
    }
}
