//! Blends, and the model file.

mod blend;
mod store;
