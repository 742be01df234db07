//! Latent classes, described under the names of the columns and values.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::{Nbe, Variable};

/// The most classes that fit across a terminal.
const SHOWN: usize = 12;

/// The latent classes of a table, largest first.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Classes {
    /// Each class's share of the rows.
    pub shares: Vec<f64>,
    /// By column and value, the value's probability in each class.
    pub profiles: IndexMap<String, IndexMap<String, Vec<f64>>>,
}

impl Classes {
    pub(super) fn new(nbe: &Nbe, variables: &[Variable]) -> Self {
        let profile = |(column, variable): (usize, &Variable)| {
            let named = |(value, name): (usize, &str)| {
                (name.into(), nbe.profile(column).row(value).to_vec())
            };
            (variable.name().into(), variable.values().names().enumerate().map(named).collect())
        };
        Self {
            shares: nbe.shares().to_vec(),
            profiles: variables.iter().enumerate().map(profile).collect(),
        }
    }
}

impl fmt::Display for Classes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let values = self.profiles.values().flat_map(IndexMap::keys);
        let width = values.map(|value| value.chars().count() + 2).fold(8, usize::max).min(40);
        let line = |f: &mut fmt::Formatter<'_>, label: &str, shares: &[f64]| {
            write!(f, "\n{label:width$}")?;
            shares.iter().take(SHOWN).try_for_each(|share| write!(f, " {share:6.3}"))
        };
        write!(f, "{:width$}", "class")?;
        (1..=self.shares.len().min(SHOWN)).try_for_each(|class| write!(f, " {class:6}"))?;
        line(f, "share", &self.shares)?;
        for (column, values) in &self.profiles {
            write!(f, "\n{}", printable(column))?;
            values
                .iter()
                .try_for_each(|(value, p)| line(f, &format!("  {}", printable(value)), p))?;
        }
        if self.shares.len() > SHOWN {
            write!(f, "\nThese are the largest of {} classes; --json has all.", self.shares.len())?;
        }
        Ok(())
    }
}

/// A user's text, with nothing in it that a terminal would obey.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
