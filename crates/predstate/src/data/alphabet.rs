use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Text in Unicode's composed form, NFC, so that an accent is the same however it was stored.
#[inline]
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// How many names a message lists.
const EXAMPLES: usize = 6;
/// A spelling is near if at least this share of its letters need no edit.
const NEAR: f64 = 0.7;

fn quoted<'a>(names: impl Iterator<Item = &'a str>) -> String {
    names.map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

/// Distinct names, numbered from 0 in the order that they were added.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Alphabet(IndexSet<String, RandomState>);

impl Alphabet {
    /// The names `0`, `1`, and so on.
    pub fn numbered(count: usize) -> Self {
        (0..count).map(|id| id.to_string()).collect()
    }

    /// The id of a name, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, name: &str) -> u32 {
        self.id(name).unwrap_or_else(|| self.0.insert_full(name.to_owned()).0 as u32)
    }

    /// The id of a name, if it is known.
    #[inline]
    pub fn id(&self, name: &str) -> Option<u32> {
        self.0.get_index_of(name).map(|id| id as u32)
    }

    /// The name of an id.
    #[inline]
    pub fn name(&self, id: u32) -> &str {
        &self.0[id as usize]
    }

    /// The names, in the order of their ids.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.iter().map(String::as_str)
    }

    /// Gives up the names, in the order of their ids.
    pub fn into_names(self) -> Vec<String> {
        self.0.into_iter().collect()
    }

    /// The number of names.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first few names, quoted and joined, for a message.
    pub fn examples(&self) -> String {
        let more = if self.len() > EXAMPLES { ", …" } else { "" };
        quoted(self.names().take(EXAMPLES)) + more
    }

    /// The names that the given one may be a slip for, quoted and joined: those a few edits away,
    /// and those that hold it.
    pub fn near(&self, name: &str) -> Option<String> {
        let name = name.trim().to_lowercase();
        let likeness = |known: &str| {
            let known = known.to_lowercase();
            let is_part = name.chars().count() >= 3 && known.contains(&name);
            strsim::normalized_damerau_levenshtein(&name, &known).max(NEAR * f64::from(is_part))
        };
        let ranked = self.names().map(|known| (likeness(known), known));
        let mut ranked: Vec<_> = ranked.filter(|own| own.0 >= NEAR).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        (!ranked.is_empty()).then(|| quoted(ranked.iter().take(3).map(|own| own.1)))
    }

    /// What to tell someone who gave a name that is not here.
    pub fn advice(&self, name: &str) -> String {
        match self.near(name) {
            Some(near) => format!("did you mean {near}?"),
            None => format!("the names are {}", self.examples()),
        }
    }
}

impl PartialEq for Alphabet {
    fn eq(&self, other: &Self) -> bool {
        self.names().eq(other.names())
    }
}

impl<S: Into<String>> FromIterator<S> for Alphabet {
    fn from_iter<I: IntoIterator<Item = S>>(names: I) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }
}
