//! Which column plays which role, found by name.

mod likeness;

use likeness::{Likeness, like_case, like_time};
use predstate::{Error, Result};

use crate::Reader;
use crate::cells::{self, listed, quoted};

const CASE: &[&str] = &[
    "case:concept:name",
    "caseid",
    "case",
    "sessionid",
    "session",
    "trace",
    "sequence",
    "episode",
];
const EVENT: &[&str] = &["concept:name", "activity", "event", "observation", "symbol"];
const TIME: &[&str] = &["time:timestamp", "timestamp", "time", "date"];

/// A row with anything in this column is no event: it only says that its case exists.
pub const NO_EVENTS: &str = "(no events)";

/// A name as it is compared: without letter case, spaces, underscores or hyphens.
pub fn key(name: &str) -> String {
    let kept = |c: &char| !c.is_whitespace() && !matches!(c, '_' | '-');
    cells::name(name).chars().filter(kept).flat_map(char::to_lowercase).collect()
}

/// The columns that a log is read from.
#[derive(Debug, Default)]
pub struct Roles {
    pub case: Option<usize>,
    /// Those joined into one event; in a wide file, one for each step.
    pub events: Vec<usize>,
    pub time: Option<usize>,
    pub action: Option<usize>,
    pub weight: Option<usize>,
    pub label: Option<usize>,
    pub no_events: Option<usize>,
}

impl Roles {
    pub fn find(reader: &Reader, names: &[String]) -> Result<Self> {
        let header = Header::new(names);
        let flagged = |flag, name: &Option<String>| match name.as_deref() {
            None | Some("none") => Ok(None),
            Some(name) => header.named(flag, name).map(Some),
        };
        let mut roles = Self {
            case: flagged("case", &reader.case)?,
            events: reader.event.as_ref().map_or(Ok(Vec::new()), |e| header.joined(e))?,
            time: flagged("time", &reader.time)?,
            action: flagged("action", &reader.action)?,
            weight: flagged("weight", &reader.weight)?,
            label: flagged("label", &reader.label)?,
            no_events: names.iter().position(|name| name == NO_EVENTS),
        };
        if reader.case.is_none() {
            roles.case = header.first(CASE, &roles);
        }
        match reader.is_wide() {
            true => roles.fill_wide(reader, &header)?,
            false => roles.fill_long(reader, &header)?,
        }
        Ok(roles)
    }

    fn fill_long(&mut self, reader: &Reader, header: &Header) -> Result<()> {
        if self.events.is_empty() {
            let mut named =
                header.unused(self).into_iter().filter(|&at| !header.keys[at].is_empty());
            let only = named.next().filter(|_| named.next().is_none() && self.case.is_none());
            let event = header.first(EVENT, self).or(only);
            self.events.push(event.ok_or_else(|| header.lacks("names the event", "event"))?);
        }
        if reader.action.is_none() && header.keys[self.events[0]] == "observation" {
            self.action = header.first(&["action"], self);
        }
        if reader.case.is_none() && self.case.is_none() {
            self.case = header.lookalike("case", like_case, self, "one stream")?;
        }
        if reader.time.is_none() {
            self.time = header.first(TIME, self);
            if self.time.is_none() {
                self.time = header.lookalike("time", like_time, self, "the order of the file")?;
            }
        }
        Ok(())
    }

    fn fill_wide(&mut self, reader: &Reader, header: &Header) -> Result<()> {
        self.events.clear();
        for picked in &reader.columns {
            let (first, last) = picked.split_once("..").unwrap_or((picked, picked));
            let (first, last) = (header.named("columns", first)?, header.named("columns", last)?);
            self.events.extend(first.min(last)..=first.max(last));
        }
        // R and pandas leave the column of row names unnamed.
        let is_id = |&at: &usize| {
            let name = &header.names[at];
            (at == 0 && name.is_empty()) || like_case(name) != Likeness::None
        };
        if reader.case.is_none() && self.case.is_none() {
            self.case = header.unused(self).into_iter().find(is_id);
        }
        if reader.columns.is_empty() {
            self.events = header.unused(self);
            // Steps that are all named like ids, such as `1st_item_id`, are steps.
            let id = self.events.iter().copied().find(is_id);
            if let Some(at) = id.filter(|_| reader.case.is_none() && !self.events.iter().all(is_id))
            {
                let name = quoted(&header.names[at]);
                return Err(Error::input(format!("column {name} may be an id or a step"))
                    .help("name the steps with --columns FIRST..LAST"));
            }
        }
        Ok(())
    }

    /// Every column in use, from the left.
    pub fn used(&self) -> Vec<usize> {
        let single = [self.case, self.time, self.action, self.weight, self.label, self.no_events];
        let mut used: Vec<_> = single.into_iter().flatten().chain(self.events.clone()).collect();
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Says which columns were taken.
    pub fn describe(&self, names: &[String], wide: bool, grouped: bool) -> String {
        let name = |at: usize| quoted(&names[at]);
        let events: Vec<_> = self.events.iter().map(|&at| name(at)).collect();
        let events = match (wide, &events[..]) {
            (true, [first, .., last]) => format!("{} steps from {first} to {last}", events.len()),
            _ => format!("event {}", events.join(" + ")),
        };
        let role = |role, column: Option<usize>| column.map(|at| format!("{role} {}", name(at)));
        let absent = |text: &str| (!wide).then(|| text.to_owned());
        let parts = [
            role("case", self.case).or_else(|| absent("no case (one stream)").filter(|_| !grouped)),
            Some(events),
            role("action", self.action),
            role("time", self.time).or_else(|| absent("no time (file order)")),
            role("weight", self.weight),
            role("label", self.label),
        ];
        format!("columns: {}", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// How many roles a row would fill as a header: 0 unless the event is one of them.
pub fn roles_named<'a>(reader: &Reader, row: impl IntoIterator<Item = &'a str>) -> usize {
    let keys: Vec<_> = row.into_iter().map(key).collect();
    let has = |flag: &Option<String>, known: &[&str]| match flag {
        Some(names) => names.split(['+', ',']).any(|name| keys.contains(&key(name))),
        None => keys.iter().any(|key| known.contains(&key.as_str())),
    };
    let others = [(&reader.case, CASE), (&reader.time, TIME), (&reader.action, &["action"])];
    let others = others.into_iter().filter(|(flag, known)| has(flag, known)).count();
    if has(&reader.event, EVENT) { 1 + others } else { 0 }
}

struct Header<'a> {
    names: &'a [String],
    keys: Vec<String>,
}

impl<'a> Header<'a> {
    fn new(names: &'a [String]) -> Self {
        Self { names, keys: names.iter().map(|name| key(name)).collect() }
    }

    fn unused(&self, roles: &Roles) -> Vec<usize> {
        let used = roles.used();
        (0..self.names.len()).filter(|at| used.binary_search(at).is_err()).collect()
    }

    /// The unused column with the earliest of these keys.
    fn first(&self, keys: &[&str], roles: &Roles) -> Option<usize> {
        let unused = self.unused(roles);
        keys.iter().find_map(|&key| unused.iter().copied().find(|&at| self.keys[at] == key))
    }

    /// The column that a flag names. An exact match beats a loose one.
    fn named(&self, flag: &str, name: &str) -> Result<usize> {
        let key = key(name);
        (self.names.iter().position(|known| known == name))
            .or_else(|| self.keys.iter().position(|known| *known == key))
            .ok_or_else(|| self.lacks(&format!("is named {}", quoted(name)), flag))
    }

    /// The columns of `--event a+b`, unless one column has that very name.
    fn joined(&self, names: &str) -> Result<Vec<usize>> {
        let parts = || names.split(['+', ',']).map(|name| self.named("event", name)).collect();
        self.named("event", names).map_or_else(|_| parts(), |at| Ok(vec![at]))
    }

    fn lacks(&self, what: &str, flag: &str) -> Error {
        Error::input(format!("no column {what}\n  its columns are: {}", listed(self.names)))
            .help(format!("name one of them with --{flag}; if they are no header, give --format"))
    }

    /// The one unused column that plainly has a role. Any doubt is an error.
    fn lookalike(
        &self,
        flag: &str,
        likeness: fn(&str) -> Likeness,
        roles: &Roles,
        without: &str,
    ) -> Result<Option<usize>> {
        let unused = self.unused(roles);
        let rated = |level| -> Vec<usize> {
            unused.iter().copied().filter(|&at| likeness(&self.names[at]) == level).collect()
        };
        let doubtful = match (rated(Likeness::Plain), rated(Likeness::Possible)) {
            (plain, _) if plain.len() == 1 => return Ok(Some(plain[0])),
            (plain, possible) => [plain, possible].concat(),
        };
        let names: Vec<_> = doubtful.iter().map(|&at| self.names[at].as_str()).collect();
        if names.is_empty() { Ok(None) } else { Err(doubt(flag, &names, without)) }
    }
}

/// The error for unused columns that may have a role.
pub fn doubt(flag: &str, names: &[&str], without: &str) -> Error {
    Error::input(format!("no column is named as the {flag}, but {} may be it", listed(names)))
        .help(format!("say --{flag} {}, or --{flag} none for {without}", quoted(names[0])))
}
