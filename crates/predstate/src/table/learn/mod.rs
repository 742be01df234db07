//! The learners of table models.

mod analysis;
mod auto;
mod chow_liu;
mod copies;
mod cores;
mod fit;
mod folds;
mod latent_classes;
mod nbe;
mod numbers;
mod online_em;
mod pilots;
mod recipe;
mod resample;
mod settings;
mod spectral;
mod stacking;

pub(super) use resample::Resampler;
pub use settings::{Characterizer, Cores, LiddShape, TableLearner, TableMethod};
