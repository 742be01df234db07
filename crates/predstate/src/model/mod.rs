//! Sequence models, all behind one state interface: [`Process`].

mod adapting;
mod blend;
pub(crate) mod calibration;
pub(crate) mod classifier;
pub(crate) mod context_tree;
pub(crate) mod covariates;
pub(crate) mod episodic;
mod hmm;
pub(crate) mod mixer;
mod named;
pub mod pomdp;
mod predictor;
mod process;
mod pruning;
pub(crate) mod psr;
mod rewards;
pub(crate) mod rounding;
pub(crate) mod sampler;
mod scratch;
mod summary;

pub use blend::{Blend, BlendState, Tracking};
pub use calibration::*;
pub use classifier::*;
pub use context_tree::{ContextCounts, ContextState, ContextTree, Smoothing};
pub use covariates::{Cell, Covariates, Track, Value};
pub use episodic::{Episodic, EpisodicState};
pub use hmm::{Hmm, HmmState, SufficientStatistics};
pub use mixer::{Mixer, MixerState};
pub use named::Model;
pub use pomdp::Pomdp;
pub use predictor::{Predictor, State};
pub use process::Process;
pub use psr::{Psr, PsrState, Repair, Rewards};
pub use rewards::LearnedRewards;
pub use summary::{InputGain, Summary};
