//! From a model with rewards to a policy, and from a policy to actions.
//!
//! [`Planning`] is an anytime point-based planner. Its lower bound is a set of value vectors, and
//! is the [`Policy`]; its upper bound tells how much better any policy could be. An [`Agent`]
//! follows a policy through one episode.

mod act;
mod agent;
mod bank;
mod belief;
mod budget;
mod caution;
mod controller;
mod dynamics;
mod export;
mod extrapolation;
mod informed;
mod iterate;
mod lower;
mod partition;
mod planning;
mod policy;
mod problem;
mod simulate;
mod solver;
mod trials;
mod turns;
mod upper;

pub use act::LiveActions;
pub use agent::{Agent, Decision};
pub use budget::Stop;
pub use caution::{Untried, UntriedStep};
pub(crate) use controller::ValueNode;
pub use export::{PolicyGraph, PolicyLink, PolicyNode};
pub(crate) use partition::Partition;
pub use planning::{Planned, Planning};
pub use policy::Policy;
