//! The learners of table models.

mod auto;
mod chow_liu;
mod cores;
mod fit;
mod folds;
mod latent_classes;
mod nbe;
mod online_em;
mod pilots;
mod recipe;
mod settings;
mod spectral;

pub use settings::{Characterizer, Cores, LiddShape, TableLearner, TableMethod};
