//! A row-major matrix and the dense decompositions that predstate uses.
//!
//! This is the only crate that names faer. Its generic code is slow to compile, so it is
//! instantiated here once, behind plain functions. Nothing here uses threads, so results do not
//! depend on their number.

mod decompose;
mod matrix;

pub use decompose::{Svd, SymmetricEigen};
pub use matrix::Matrix;
