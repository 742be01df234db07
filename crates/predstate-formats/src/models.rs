//! Models as files.

use std::path::Path;

use predstate::{Model, Result, Stored};

/// Opens a sequence model.
pub fn open(path: &Path) -> Result<Model> {
    Model::load(path)
}
