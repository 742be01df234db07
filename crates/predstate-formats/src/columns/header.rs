//! A header's names, as flags and the usual names of roles are matched against them.

use predstate::{Error, Hint, Result, hint};

use crate::cells::{self, listed, quoted};

/// A name as it is compared: without letter case, spaces, underscores or hyphens.
pub fn key(name: &str) -> String {
    let kept = |c: &char| !c.is_whitespace() && !matches!(c, '_' | '-');
    cells::name(name).chars().filter(kept).flat_map(char::to_lowercase).collect()
}

pub struct Header {
    pub names: Vec<String>,
    pub keys: Vec<String>,
}

impl Header {
    pub fn new(names: &[String]) -> Self {
        // What pandas calls a column without a name says nothing of its role.
        let is_unnamed =
            |name: &str| name.starts_with("__index_level_") || name.starts_with("Unnamed: ");
        let keys =
            names.iter().map(|name| if is_unnamed(name) { String::new() } else { key(name) });
        Self { names: names.to_vec(), keys: keys.collect() }
    }

    /// The one of some columns that has the earliest of these keys.
    pub fn first(&self, keys: &[&str], among: &[usize]) -> Option<usize> {
        keys.iter().find_map(|&key| among.iter().copied().find(|&at| self.keys[at] == key))
    }

    /// The column that a flag names. An exact match beats a loose one.
    pub fn named(&self, flag: &str, name: &str) -> Result<usize> {
        let key = key(name);
        (self.names.iter().position(|known| known == name))
            .or_else(|| self.keys.iter().position(|known| *known == key))
            .ok_or_else(|| self.lacks(&format!("is named {}", quoted(name)), flag))
    }

    /// The columns of `a+b`, unless one column has that very name.
    pub fn joined(&self, flag: &str, names: &str) -> Result<Vec<usize>> {
        let parts = || names.split(['+', ',']).map(|name| self.named(flag, name)).collect();
        self.named(flag, names).map_or_else(|_| parts(), |at| Ok(vec![at]))
    }

    /// Columns as a flag would name them.
    pub fn spelled(&self, columns: &[usize]) -> String {
        columns.iter().map(|&at| self.names[at].as_str()).collect::<Vec<_>>().join("+")
    }

    pub fn lacks(&self, what: &str, flag: &str) -> Error {
        let help = Hint::from("name one of them with ").then(Hint::setting(flag));
        Error::input(format!("no column {what}\n  its columns are: {}", listed(&self.names)))
            .help(help.then(hint!("; if they are no header, give {format}")))
    }

    /// The error for columns that may have a role.
    pub fn doubt(&self, role: &str, columns: &[usize], help: Hint) -> Error {
        let names: Vec<_> = columns.iter().map(|&at| &self.names[at]).collect();
        Error::input(format!("no column is named as the {role}, but {} may be it", listed(&names)))
            .help(help)
    }
}
