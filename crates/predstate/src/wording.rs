//! Phrases that several messages share.

use std::fmt::Display;

/// A count and its noun: `1 state`, `2 classes`.
pub(crate) fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    let ending = if noun.ends_with('s') { "es" } else { "s" };
    format!("{count} {noun}{}", if count == "1" { "" } else { ending })
}
