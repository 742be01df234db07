//! Placeholder: not built yet.
#![allow(missing_docs)]
pub fn fit(data: &crate::data::Sequences, _order: usize) -> crate::model::Predictor {
    crate::model::ContextTree(data.shape()).into()
}
