//! Format version 1. It is released, so these types and their keys never change; only how they
//! convert follows the models. A later version shares the types that it did not replace.

pub mod arrays;
pub mod calibration;
pub mod classifier;
pub mod mixer;
pub mod model;
pub mod predictor;
pub mod table;

pub(super) use classifier::Classifier;
pub(super) use model::Model;
pub(super) use table::TableModel;
