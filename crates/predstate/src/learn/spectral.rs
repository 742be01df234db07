//! Placeholder: not built yet.
#![allow(missing_docs)]
pub fn suffix_history(_: &super::Task) -> crate::Result<super::Learned> {
    Err(crate::Error::setting("not built yet"))
}
pub fn tpsr(_: &super::Task) -> crate::Result<super::Learned> {
    Err(crate::Error::setting("not built yet"))
}
pub fn sharpen(_: &super::Task) -> crate::Result<super::Learned> {
    Err(crate::Error::setting("not built yet"))
}
pub fn psr(_: &super::Task) -> crate::Result<super::Learned> {
    Err(crate::Error::setting("not built yet"))
}
