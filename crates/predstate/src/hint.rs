//! Text that names settings, which each interface spells in its own way.

use std::fmt::{Display, Write};

/// How an interface writes the name of a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    /// As the command line does: `--end-events`, `--method hmm`.
    Flags,
    /// As Python and Rust do: `` `end_events` ``, `` `method="hmm"` ``.
    Keywords,
}

/// Words for the user, with the settings among them kept apart. Write one with [`hint!`].
#[derive(Clone, Debug, Default)]
pub struct Hint(Vec<Phrase>);

#[derive(Clone, Debug)]
enum Phrase {
    Text(String),
    Setting { name: String, value: Option<String> },
}

/// A [`Hint`] from a template, in which `{name}` is a setting, `{name=value}` a setting with a
/// value, and `{}` the next argument, also as a value: `{name={}}`. An argument stays text.
///
/// ```
/// use predstate::{Spelling, hint};
///
/// let hint = hint!("give {end_events} or {case={}}, not {}", "id", "--this");
/// assert_eq!(hint.spell(Spelling::Flags), "give --end-events or --case id, not --this");
/// assert_eq!(hint.spell(Spelling::Keywords), r#"give `end_events` or `case="id"`, not --this"#);
/// ```
#[macro_export]
macro_rules! hint {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        $crate::Hint::from_template($template, &[$(&$argument),*])
    };
}

impl Hint {
    #[doc(hidden)]
    pub fn from_template(template: &'static str, arguments: &[&dyn Display]) -> Self {
        let mut arguments = arguments.iter().map(ToString::to_string);
        let (mut phrases, mut rest) = (Vec::new(), template);
        while let Some((text, (field, after))) =
            rest.split_once('{').and_then(|(text, field)| Some((text, field.split_once('}')?)))
        {
            phrases.push(Phrase::Text(text.into()));
            rest = after;
            phrases.push(match field.split_once('=') {
                None if field.is_empty() => Phrase::Text(arguments.next().unwrap_or_default()),
                None => Phrase::Setting { name: field.into(), value: None },
                Some((name, "{")) => {
                    rest = after.strip_prefix('}').unwrap_or(after);
                    Phrase::Setting { name: name.into(), value: arguments.next() }
                }
                Some((name, value)) => {
                    Phrase::Setting { name: name.into(), value: Some(value.into()) }
                }
            });
        }
        phrases.push(Phrase::Text(rest.into()));
        Self(phrases)
    }

    /// A setting whose name, with underscores, is known only at run time.
    pub fn setting(name: &str) -> Self {
        Self(vec![Phrase::Setting { name: name.into(), value: None }])
    }

    /// These words, and then more.
    #[must_use]
    pub fn then(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    /// The words, as one interface shows them.
    pub fn spell(&self, spelling: Spelling) -> String {
        let mut out = String::new();
        for phrase in &self.0 {
            let _ = match (phrase, spelling) {
                (Phrase::Text(text), _) => write!(out, "{text}"),
                (Phrase::Setting { name, value }, Spelling::Flags) => {
                    let value = value.as_deref().map(shell_word).unwrap_or_default();
                    write!(out, "--{}{value}", name.replace('_', "-"))
                }
                (Phrase::Setting { name, value: None }, _) => write!(out, "`{name}`"),
                (Phrase::Setting { name, value: Some(value) }, _) => match value.parse::<f64>() {
                    Ok(_) => write!(out, "`{name}={value}`"),
                    Err(_) => write!(out, "`{name}={value:?}`"),
                },
            };
        }
        out
    }
}

/// A flag's value after its space, quoted if a shell would take it apart.
fn shell_word(value: &str) -> String {
    match value.chars().all(|c| c.is_alphanumeric() || "+,-./:=_%".contains(c)) {
        true => format!(" {value}"),
        false => format!(" '{}'", value.replace('\'', r"'\''")),
    }
}

impl<Text: Display> From<Text> for Hint {
    fn from(text: Text) -> Self {
        Self(vec![Phrase::Text(text.to_string())])
    }
}

impl From<&Hint> for Hint {
    fn from(hint: &Hint) -> Self {
        hint.clone()
    }
}
