//! Gradient-boosted trees whose leaves hold a vector, with random effects for categories that have
//! too many values for a split. `docs/times.md` has the method.

mod design;
mod effects;
mod ensemble;
mod grow;
mod member;
mod targets;
mod train;

pub(crate) use design::{Design, Examples, Feature, Grouping, Raw, Row, Sink};
pub(crate) use ensemble::{Ensemble, Split, Tree};
pub(crate) use targets::{LinkFunction, Target, Targets};
pub(crate) use train::{Boosted, Booster, MEMBERS};

/// The most outputs of one ensemble. They are the bits of a `u32`.
pub(crate) const MOST_OUTPUTS: usize = 32;
/// Outputs are handled eight at a time: a vector holds their gradients, then their curvatures.
const BLOCK: usize = crate::kernel::lanes::LANES / 2;
