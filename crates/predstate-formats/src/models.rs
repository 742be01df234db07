//! Models as files: predstate's own, Cassandra's `.pomdp`, APPL's `.pomdpx`, and plain JSON arrays.

pub mod arrays;
pub mod policy;
pub mod pomdp;
pub mod pomdpx;

use std::path::Path;

use predstate::store::{self, AnyModel, write_atomically};
use predstate::{Error, Model, Result, Stored};

/// How a file holds a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModelFormat {
    /// Cassandra's format, in a `.pomdp` file.
    Pomdp,
    /// The factored XML format, in a `.pomdpx` file. It is only read.
    Pomdpx,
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
            Some(extension) if extension.eq_ignore_ascii_case("pomdpx") => Self::Pomdpx,
            Some(extension) if extension.eq_ignore_ascii_case("json") => Self::Arrays,
            _ => Self::Native,
        }
    }
}

/// Opens a sequence model, in the format that the file's name says.
pub fn open(path: &Path) -> Result<Model> {
    open_as(path)
}

/// Opens a file that must hold one kind of model, such as a policy.
pub fn open_as<Kind: TryFrom<AnyModel, Error = Error>>(path: &Path) -> Result<Kind> {
    open_any(path)?.try_into().map_err(|error: Error| error.at(path.display()))
}

/// Opens a model of any kind. The file is read once, so it may be a pipe.
pub fn open_any(path: &Path) -> Result<AnyModel> {
    let bytes = store::read(path)?;
    let model = match ModelFormat::of(path) {
        ModelFormat::Pomdp => pomdp::read(&bytes).map(AnyModel::Sequences),
        ModelFormat::Pomdpx => pomdpx::read(&bytes).map(AnyModel::Sequences),
        ModelFormat::Arrays => arrays::read(&bytes).map(AnyModel::Sequences),
        ModelFormat::Native => AnyModel::from_bytes(&bytes),
    };
    model.map_err(|error| error.at(path.display()))
}

/// Saves a sequence model, in the format that the file's name says. Only predstate's own holds a
/// blend whole; the others take its linear part.
pub fn save(model: &Model, path: &Path) -> Result<()> {
    match ModelFormat::of(path) {
        ModelFormat::Pomdp => write_atomically(path, |file| pomdp::write(model, &[], file)),
        ModelFormat::Arrays => {
            write_atomically(path, |file| arrays::write(model, arrays::ArrayForm::Psr, file))
        }
        ModelFormat::Pomdpx => Err(Error::setting("a .pomdpx file is only read")
            .at(path.display())
            .help("write a .pomdp file")),
        ModelFormat::Native => model.save(path),
    }
}
