//! Placeholder: not built yet.
#![allow(missing_docs)]
pub fn learn(_: &super::Task) -> crate::Result<super::Learned> {
    Err(crate::Error::setting("not built yet"))
}
