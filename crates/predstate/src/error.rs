use std::fmt::{self, Display};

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

/// An error that says where, what, and what to do.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    places: Vec<String>,
    message: String,
    help: Option<String>,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, places: Vec::new(), message: message.to_string(), help: None }
    }

    /// Bad data, or a bad model.
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    /// A bad setting.
    pub fn setting(message: impl Display) -> Self {
        Self::new(ErrorKind::Setting, message)
    }

    /// Adds a place around those already named: first the line, say, and then the file.
    #[must_use]
    pub fn at(mut self, place: impl Display) -> Self {
        self.places.insert(0, place.to_string());
        self
    }

    /// Says what to do about it.
    #[must_use]
    pub fn help(mut self, help: impl Display) -> Self {
        self.help = Some(help.to_string());
        self
    }

    /// What kind of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.places.is_empty() {
            write!(f, "{}: ", self.places.join(", "))?;
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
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
