//! Format version 2, which is the one that is written.

pub mod calibration;
pub mod classifier;
pub mod covariates;
pub mod model;
pub mod policy;
pub mod predictor;
pub mod table;

pub(super) use classifier::Classifier;
pub(super) use model::Model;
pub(super) use policy::Policy;
pub(super) use table::TableModel;
