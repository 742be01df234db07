use std::fmt::{self, Display};

use crate::{Hint, Spelling};

/// The result of anything that a user's input can make fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The data or the model is not what it should be.
    Input,
    /// A setting is impossible, or does not go with the others.
    Setting,
    /// A size is past one of the [`limits`](crate::limits).
    Limit,
    /// The operating system refused a read or a write.
    Io(std::io::ErrorKind),
    /// The [`Progress`](crate::Progress) listener asked to stop.
    Interrupted,
}

/// An error that says where, what, and what to do. It shows settings as keywords; see
/// [`spell`](Self::spell) for flags.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    places: Vec<Hint>,
    message: Hint,
    help: Option<Hint>,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<Hint>) -> Self {
        Self { kind, places: Vec::new(), message: message.into(), help: None }
    }

    /// Bad data, or a bad model.
    pub fn input(message: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// A bad setting.
    pub fn setting(message: impl Into<Hint>) -> Self {
        Self::new(ErrorKind::Setting, message)
    }

    /// Adds a place around those already named: first the line, say, and then the file.
    #[must_use]
    pub fn at(mut self, place: impl Into<Hint>) -> Self {
        self.places.insert(0, place.into());
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn help(mut self, help: impl Into<Hint>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The whole message, with its settings as one interface names them.
    pub fn spell(&self, spelling: Spelling) -> String {
        let places: Vec<_> = self.places.iter().map(|place| place.spell(spelling)).collect();
        let colon = if places.is_empty() { "" } else { ": " };
        let help = self.help.as_ref().map(|help| format!("\n  help: {}", help.spell(spelling)));
        [places.join(", "), colon.into(), self.message.spell(spelling), help.unwrap_or_default()]
            .concat()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(Spelling::Keywords))
    }
}

impl std::error::Error for Error {}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        let kind = ErrorKind::Io(error.kind());
        error.downcast().unwrap_or_else(|error| Self::new(kind, error))
    }
}

/// Fails with [`ErrorKind::Input`] unless the condition holds.
pub(crate) fn ensure(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::input(otherwise)) }
}
