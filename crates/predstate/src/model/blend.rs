//! Placeholder: not built yet.
#![allow(missing_docs)]
use serde::{Deserialize, Serialize};

use super::Process;
use crate::Result;
use crate::data::{Shape, Step};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blend(pub Shape);
impl Blend {
    pub fn parts(&self) -> &[super::Predictor] {
        &[]
    }
}
impl Process for Blend {
    type State = ();
    fn shape(&self) -> Shape {
        self.0
    }
    fn start(&self) {}
    fn distribution(&self, _: &mut (), _: u32, out: &mut [f64]) {
        out.fill(1.0 / out.len() as f64)
    }
    fn advance(&self, _: &mut (), _: Step) -> f64 {
        1.0 / self.0.symbols as f64
    }
    fn parameters(&self) -> usize {
        0
    }
    fn validate(&self) -> Result<()> {
        Ok(())
    }
}
