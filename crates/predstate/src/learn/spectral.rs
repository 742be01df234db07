//! Linear PSRs learned from Hankel statistics, and one that then maximizes the likelihood.
//!
//! A learner picks features of the future, and averages them after each history.
//! One regression turns that into operators, and held-out data makes every choice.

mod basis;
mod deconfound;
mod hankel;
mod lbfgs;
pub(super) mod likelihood;
mod policy;
mod psr;
mod regression;
mod sharpen;
mod suffix_history;
mod tpsr;
mod trie;
mod validation;

pub use deconfound::is_blind;
pub use hankel::Hankel;
pub use psr::psr;

use super::{Learned, Task};
use crate::Result;

/// Learns a PSR on core tests that it discovers, and labels the state with them.
pub fn suffix_history(task: &Task) -> Result<Learned> {
    deconfound::learn(task, suffix_history::learn)
}

/// Learns a transformed PSR.
pub fn tpsr(task: &Task) -> Result<Learned> {
    deconfound::learn(task, tpsr::learn)
}

/// Learns a transformed PSR, and then again from whole futures.
pub fn sharpen(task: &Task) -> Result<Learned> {
    deconfound::learn(task, sharpen::learn)
}
