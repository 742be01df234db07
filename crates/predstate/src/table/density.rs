//! What every kind of table model can do with a batch of rows.

use super::rows::CodedRows;
use crate::random::Random;

/// A distribution over rows.
pub(crate) trait Density: Sync {
    /// `ln P(the filled cells)` of each row.
    fn log_likelihoods(&self, rows: &CodedRows) -> Vec<f64>;

    /// `P(value | the row's filled cells)` for each value of each of [`CodedRows::gaps`], end to end.
    fn posteriors(&self, rows: &CodedRows) -> Vec<f64>;

    /// Fills the empty cells of each row with one joint draw, given its filled cells.
    fn complete(&self, rows: &mut CodedRows, random: &mut Random);
}
