//! Names that the solvers' grammar does not allow: a count stands for them, and a comment holds them.

use std::io::Write;

use predstate::Result;
use predstate::data::Alphabet;

const KEYWORDS: [&str; 16] = [
    "discount",
    "values",
    "states",
    "actions",
    "observations",
    "T",
    "O",
    "R",
    "uniform",
    "identity",
    "reward",
    "cost",
    "start",
    "include",
    "exclude",
    "reset",
];

fn comment(section: &str) -> String {
    format!("# The {section} by name: ")
}

/// Declares the items of a section, and returns the word for each in later lines.
pub(super) fn declare(section: &str, names: &[&str], file: &mut dyn Write) -> Result<Vec<String>> {
    let is_allowed = |name: &&str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
            && !KEYWORDS.contains(name)
    };
    if names.iter().all(is_allowed) {
        writeln!(file, "{section}: {}", names.join(" "))?;
        return Ok(names.iter().map(|&name| name.to_owned()).collect());
    }
    let numbers: Vec<_> = (0..names.len()).map(|index| index.to_string()).collect();
    if numbers != names {
        writeln!(file, "{}{}", comment(section), serde_json::json!(names))?;
    }
    writeln!(file, "{section}: {}", names.len())?;
    Ok(numbers)
}

/// The names that a comment gives for a section's count, or else those declared.
pub(super) fn restore(section: &str, declared: Alphabet, source: &str) -> Alphabet {
    let is_counted = declared.names().enumerate().all(|(index, name)| name.parse() == Ok(index));
    let listed = is_counted.then(|| source.split_once(&comment(section))).flatten();
    let names =
        listed.and_then(|(_, rest)| serde_json::from_str::<Vec<String>>(rest.lines().next()?).ok());
    let names: Alphabet = names.into_iter().flatten().collect();
    if names.len() == declared.len() && names.id("").is_none() { names } else { declared }
}
