//! Forward, backward and Viterbi passes, and the products that they are made of.

mod chain;
mod operator;
mod products;

pub use chain::{Chain, Gradient, Paths};
pub use operator::{Operator, Sparse};
pub use products::{add_scaled, dot, matrix_times_vector, normalize, vector_times_matrix};
