//! Forward, backward and Viterbi passes, and the products that they are made of.

pub(crate) mod beam;
mod chain;
mod instructions;
mod operator;
mod products;
pub(crate) mod rows;

pub use chain::{Chain, Gradient, Paths};
pub use instructions::Instructions;
pub(crate) use instructions::vectorized;
pub use operator::{Operator, Sparse};
pub use products::{add_scaled, dot, matrix_times_vector, normalize, vector_times_matrix};
