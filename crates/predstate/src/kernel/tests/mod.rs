//! The kernel against path enumeration and a textbook pass.

mod beam;
pub(crate) mod cases;
mod passes;
mod textbook;
