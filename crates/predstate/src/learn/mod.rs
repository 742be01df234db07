//! Learning a [`Model`](crate::Model): a [`Learner`] holds the settings, and each [`Method`] is a module.

mod auto;
mod census;
mod classifier;
mod compare;
mod ctw;
mod fit;
mod folds;
mod hidden;
mod hmm;
mod mixer;
mod ngram;
pub mod parts;
mod settings;
mod spectral;
mod task;
#[cfg(test)]
mod tests;

pub use compare::Comparison;
use fit::Training;
use folds::Fold;
pub use settings::{Effort, Emit, Learner, Method};
pub use spectral::Hankel;
use task::{Learned, Task};
