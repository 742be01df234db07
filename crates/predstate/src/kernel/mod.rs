//! Forward, backward and Viterbi passes, and the products that they are made of.

mod aligned;
mod backward;
pub(crate) mod beam;
mod block;
mod chain;
mod gradient;
mod instructions;
pub(crate) mod lanes;
mod layout;
mod logs;
mod operator;
mod pass;
mod posteriors;
mod products;
pub(crate) mod rows;
mod semiring;
#[cfg(test)]
pub(crate) mod tests;
mod viterbi;

pub(crate) use aligned::Aligned;
pub use chain::Chain;
pub use gradient::Gradient;
pub use instructions::Instructions;
pub(crate) use instructions::vectorized;
pub(crate) use logs::{LogBelief, faint_bound};
pub use operator::{Operator, Sparse};
pub(crate) use products::{
    add_scaled, dot, is_distribution, likeliest, matrix_times_vector, normalize, sum_of,
    vector_times_matrix,
};
pub use viterbi::Paths;
