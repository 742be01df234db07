//! Sequence models, all behind one state interface: [`Process`].

pub mod blend;
pub mod calibration;
pub mod classifier;
pub mod context_tree;
pub mod hmm;
pub mod mixer;
mod named;
pub mod pomdp;
mod predictor;
mod process;
pub mod psr;
mod summary;

pub use blend::Blend;
pub use calibration::Calibration;
pub use context_tree::ContextTree;
pub use hmm::Hmm;
pub use mixer::Mixer;
pub use named::Model;
pub use pomdp::Pomdp;
pub use predictor::{Predictor, State};
pub use process::Process;
pub use psr::{Psr, Rewards};
pub use summary::Summary;
