//! Predictive state representations: learn what comes next in logs of discrete events.
//!
//! ```
//! use predstate::{EventLog, Learner};
//!
//! let log = EventLog::from_cases([["open", "assign", "close"]; 50]);
//! let model = Learner::default().fit(&log)?;
//! assert!(model.predict(&["open"])?["assign"] > 0.95);
//! # Ok::<(), predstate::Error>(())
//! ```
//!
//! The crate `predstate-formats` reads logs from files.
//!
//! Data flows one way: [`EventLog`] → [`Learner`] → [`Model`] → answer.
//! Each module uses only those listed before it: [`data`], [`kernel`], [`model`], [`algebra`],
//! [`infer`], [`learn`], [`plan`], [`insight`], [`table`], [`store`].

#[macro_use]
mod hint;

mod boost;
mod error;
pub mod limits;
mod mixture;
mod progress;
#[doc(hidden)]
pub mod random;
mod wording;

pub mod algebra;
pub mod data;
pub mod infer;
pub mod insight;
pub mod kernel;
pub mod learn;
pub mod model;
pub mod plan;
pub mod store;
pub mod table;

pub use data::EventLog;
pub use error::{Error, ErrorKind, Result};
pub use hint::{Hint, Spelling};
pub use learn::{Effort, Learner, Method};
pub use model::Model;
pub use predstate_linalg::Matrix;
pub use progress::Progress;
pub use store::Stored;
