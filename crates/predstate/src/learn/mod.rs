//! Learning a [`Model`](crate::Model): a [`Learner`] holds the settings, and each [`Method`] is a module.

mod anomalies;
mod auto;
mod budget;
mod census;
mod classifier;
mod compare;
mod covariates;
mod ctw;
mod episodes;
mod fit;
pub(crate) mod folds;
mod hidden;
mod hmm;
mod mixer;
mod ngram;
#[doc(hidden)]
pub mod parts;
mod rewards;
mod settings;
mod spectral;
mod task;
#[cfg(test)]
mod tests;
mod training;

pub use compare::Comparison;
use folds::Fold;
pub use settings::{Effort, Emit, Learner, Method};
pub use spectral::Hankel;
use task::{Learned, Task};
use training::Training;
