//! Forward, backward and Viterbi passes, and the products that they are made of.
//!
//! Each of these uses only those before it: `chain` (a model), `layout` (laid out for a pass),
//! `block` (a few steps of a few sequences), `pass` (all of the data), `underflow`, `backward`, and
//! then a file for each job.

mod aligned;
mod backward;
pub(crate) mod beam;
mod block;
mod chain;
mod compact;
mod forecasts;
mod gradient;
mod instructions;
pub(crate) mod lanes;
mod layout;
mod likelihood;
mod log_passes;
mod logs;
mod operator;
mod pairs;
mod pass;
mod posteriors;
mod products;
mod reduce;
mod rough;
pub(crate) mod rows;
mod semiring;
#[cfg(test)]
pub(crate) mod tests;
mod underflow;
mod viterbi;

pub(crate) use aligned::Aligned;
pub use chain::Chain;
pub(crate) use compact::Compact;
pub(crate) use forecasts::Losses;
pub use gradient::Gradient;
pub use instructions::Instructions;
pub(crate) use instructions::vectorized;
pub(crate) use logs::LogBelief;
pub use operator::{Operator, Sparse};
pub(crate) use products::{
    add_scaled, dot, is_distribution, likeliest, matrix_times_vector, normalize, sum_of,
    vector_times_matrix,
};
pub use viterbi::Paths;
