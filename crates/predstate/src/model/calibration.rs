//! Placeholder: not built yet.
#![allow(missing_docs)]
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Calibration;
impl Calibration {
    pub fn validate(&self, _: crate::data::Shape) -> crate::Result<()> {
        Ok(())
    }
}
