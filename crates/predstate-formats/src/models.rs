//! Models as files: predstate's own, Cassandra's `.pomdp`, and plain JSON arrays.

pub mod arrays;
pub mod pomdp;

use std::path::Path;

use predstate::store::{self, write_atomically};
use predstate::{Model, Result, Stored};

/// How a file holds a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelFormat {
    /// Cassandra's format, in a `.pomdp` file.
    Pomdp,
    /// JSON arrays, in a `.json` file.
    Arrays,
    /// predstate's own format, in any other file.
    Native,
}

impl ModelFormat {
    /// The format that a file's name says.
    pub fn of(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("pomdp") => Self::Pomdp,
            Some(extension) if extension.eq_ignore_ascii_case("json") => Self::Arrays,
            _ => Self::Native,
        }
    }
}

/// Opens a sequence model, in the format that the file's name says.
pub fn open(path: &Path) -> Result<Model> {
    let bytes = store::read(path)?;
    let model = match ModelFormat::of(path) {
        ModelFormat::Pomdp => pomdp::read(&bytes),
        ModelFormat::Arrays => arrays::read(&bytes),
        ModelFormat::Native => Model::from_bytes(&bytes),
    };
    model.map_err(|error| error.at(path.display()))
}

/// Saves a sequence model, in the format that the file's name says. Only predstate's own holds a
/// blend whole; the others take its linear part.
pub fn save(model: &Model, path: &Path) -> Result<()> {
    match ModelFormat::of(path) {
        ModelFormat::Pomdp => write_atomically(path, |file| pomdp::write(model, &[], file)),
        ModelFormat::Arrays => {
            write_atomically(path, |file| arrays::write(model, arrays::Layout::Psr, file))
        }
        ModelFormat::Native => model.save(path),
    }
}
