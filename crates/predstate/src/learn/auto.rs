//! Placeholder: not built yet.
#![allow(missing_docs)]
pub fn learn(task: &super::Task) -> crate::Result<super::Learned> {
    super::mixer::learn(task)
}
