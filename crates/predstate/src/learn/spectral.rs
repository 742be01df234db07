//! Linear PSRs learned from Hankel statistics, and one that then climbs the likelihood.
//!
//! A learner picks features of the future, and averages them after each history.
//! One regression turns that into operators, and held-out data makes every choice.

mod basis;
mod climb;
mod evidence;
mod hankel;
mod judge;
pub(super) mod likelihood;
mod policy;
mod psr;
mod sharpen;
mod suffix_history;
mod tpsr;
mod trie;

pub use hankel::Hankel;
pub use psr::psr;
pub use sharpen::sharpen;
pub use suffix_history::suffix_history;
pub use tpsr::tpsr;
