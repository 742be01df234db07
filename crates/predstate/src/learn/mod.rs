//! Learners, one a module. Each turns a [`Task`] into what it [`Learned`].

mod auto;
pub mod classifier;
pub mod compare;
pub mod ctw;
mod fit;
mod folds;
pub mod hidden;
pub mod hmm;
pub mod mixer;
pub mod ngram;
mod settings;
pub mod spectral;
mod task;

pub use fit::Training;
pub use folds::Fold;
pub use settings::{Effort, Emit, Learner, Method};
pub use task::{Learned, Task};
