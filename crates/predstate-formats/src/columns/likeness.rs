//! Whether a column's name looks like that of a case or a time, though it is none of the usual.

use super::{Header, key};

/// Things that have a history of events.
const SUBJECTS: &[&str] = &[
    "case", "session", "trace", "sequence", "episode", "ticket", "incident", "order", "claim",
    "patient", "customer", "client", "user", "visitor", "visit", "account", "subject", "device",
];
/// Those who have sessions, visits or episodes of their own.
const OWNERS: &[&str] = &[
    "user",
    "visitor",
    "customer",
    "client",
    "patient",
    "subject",
    "account",
    "device",
    "member",
    "participant",
    "person",
    "player",
    "student",
    "learner",
    "run",
];
const IDENTIFIERS: &[&str] = &["id", "uuid", "guid", "key", "no", "nr", "number", "ref"];
const INSTANTS: &[&str] = &["timestamp", "datetime", "ts", "at"];
const TIME_WORDS: &[&str] =
    &["time", "date", "when", "created", "updated", "started", "completed", "step", "position"];

/// The words of `ticket_id`, `Ticket ID` or `ticketId`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (previous, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((previous.is_lowercase() && c.is_uppercase()).then_some(' '));
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// How much a name looks like that of a role.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Likeness {
    None,
    /// Enough to stop and ask.
    Possible,
    /// Enough to take it, if it is the only one.
    Plain,
}

pub(super) fn like_case(name: &str) -> Likeness {
    let (key, words) = (key(name), words(name));
    let mut rests = SUBJECTS.iter().filter_map(|subject| key.strip_prefix(subject));
    if rests.clone().any(|rest| IDENTIFIERS.contains(&rest)) {
        Likeness::Plain
    } else if rests.any(|rest| matches!(rest, "" | "name" | "#"))
        || words.last().is_some_and(|last| IDENTIFIERS.contains(&last.as_str()))
    {
        Likeness::Possible
    } else {
        Likeness::None
    }
}

pub(super) fn like_time(name: &str) -> Likeness {
    let (key, words) = (key(name), words(name));
    let has = |known: &[&str]| words.iter().any(|word| known.contains(&word.as_str()));
    if words.last().is_some_and(|last| INSTANTS.contains(&last.as_str()))
        || matches!(key.as_str(), "datetime" | "eventtime" | "eventdate")
    {
        Likeness::Plain
    } else if has(TIME_WORDS) || key.contains("timestamp") {
        Likeness::Possible
    } else {
        Likeness::None
    }
}

pub(super) fn like_owner(name: &str) -> bool {
    let key = key(name);
    let mut rests = OWNERS.iter().filter_map(|owner| key.strip_prefix(owner));
    rests.any(|rest| matches!(rest, "" | "name" | "pseudoid") || IDENTIFIERS.contains(&rest))
}

/// The one of some columns that plainly has a role, if any has; or else all that may have it.
pub(super) fn lookalikes(
    header: &Header,
    among: &[usize],
    likeness: fn(&str) -> Likeness,
) -> Result<Option<usize>, Vec<usize>> {
    let rated = |level| -> Vec<usize> {
        among.iter().copied().filter(|&at| likeness(&header.names[at]) == level).collect()
    };
    match (rated(Likeness::Plain), rated(Likeness::Possible)) {
        (plain, _) if plain.len() == 1 => Ok(Some(plain[0])),
        (plain, possible) if plain.is_empty() && possible.is_empty() => Ok(None),
        (plain, possible) => Err([plain, possible].concat()),
    }
}

/// Whether the numbers in a column of this name stand for things, and measure nothing.
pub fn names_a_code(name: &str) -> bool {
    const CODES: &[&str] =
        &["code", "zip", "postcode", "resource", "user", "agent", "group", "type"];
    let is_code = |word: &String| CODES.contains(&word.as_str()) || word == "id" || word == "key";
    words(name).last().is_some_and(is_code) || like_case(name) == Likeness::Plain
}
