//! Models as files: predstate's own, Cassandra's `.pomdp`, and plain JSON arrays.

pub mod pomdp;

use std::path::Path;

use predstate::{Model, Result, Stored, store};

/// Opens a sequence model. The file's name says what it is: `.pomdp`, `.json`, or a model file.
pub fn open(path: &Path) -> Result<Model> {
    let bytes = store::read(path)?;
    let model = match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("pomdp") => pomdp::read(&bytes),
        _ => Model::from_bytes(&bytes),
    };
    model.map_err(|error| error.at(path.display()))
}
