//! Placeholder: not built yet.
#![allow(missing_docs)]
use serde::{Deserialize, Serialize};

use super::Process;
use crate::Result;
use crate::data::{Shape, Step};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pomdp(pub Shape);
impl Pomdp {
    pub fn to_psr(&self) -> Result<super::Psr> {
        todo!()
    }
}
impl Process for Pomdp {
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
