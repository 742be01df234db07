//! Learners, one a module. Each turns a [`Task`] into what it [`Learned`].

mod auto;
mod census;
pub mod classifier;
pub mod compare;
pub mod ctw;
mod fit;
mod folds;
pub mod hidden;
pub mod hmm;
pub mod mixer;
pub mod ngram;
pub mod parts;
mod settings;
pub mod spectral;
mod task;

pub use census::Census;
pub use fit::Training;
pub use folds::Fold;
pub use settings::{Effort, Emit, Learner, Method};
pub use task::{Learned, Task};
