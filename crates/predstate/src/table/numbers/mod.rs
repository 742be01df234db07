//! Numeric columns: their ranges, and mixtures of Gaussians for the numbers themselves.

pub(crate) mod curve;
pub(crate) mod gaussian;
pub(super) mod histogram;
pub(crate) mod mixtures;
pub(super) mod normal;
pub(crate) mod quantity;
