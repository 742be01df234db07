//! Which column plays which role.

mod case;
mod header;
mod likeness;
mod time;

pub use case::Owners;
pub use header::{Header, key};
pub use likeness::names_a_code;
use likeness::{Likeness, like_case};
use predstate::{Error, Result, hint};

use crate::Reader;
use crate::cells::{self, quoted};
use crate::rows::Preview;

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

/// A row with anything in this column is no event: it only says that its case exists.
pub const NO_EVENTS: &str = "(no events)";
/// A case with anything in this column is still running.
pub const RUNNING: &str = "(running)";

/// The columns that a log is read from.
#[derive(Debug, Default)]
pub struct Roles {
    /// Those joined into one id.
    pub case: Vec<usize>,
    /// Those joined into one event; in a wide file, one for each step.
    pub events: Vec<usize>,
    /// Those joined into one time, and then those that break its ties.
    pub time: Vec<usize>,
    pub action: Option<usize>,
    pub reward: Option<usize>,
    pub weight: Option<usize>,
    pub label: Option<usize>,
    pub finished: Option<usize>,
    pub attributes: Vec<usize>,
    pub no_events: Option<usize>,
    pub running: Option<usize>,
    /// The column that shows whether an id that was found by name is that of one case.
    pub owner: Option<usize>,
}

impl Roles {
    /// `grouped` says that the format itself puts events into cases.
    pub fn find(
        reader: &Reader,
        header: &Header,
        preview: &Preview,
        grouped: bool,
    ) -> Result<Self> {
        let given = |name: &Option<String>| name.clone().filter(|name| name != "none");
        let one = |flag, name| given(name).map(|name| header.named(flag, &name)).transpose();
        let several =
            |flag, names| given(names).map_or(Ok(vec![]), |names| header.joined(flag, &names));
        let marker = |marker| header.names.iter().position(|name| name == marker);
        let mut roles = Self {
            case: several("case", &reader.case)?,
            events: reader
                .event
                .as_ref()
                .map_or(Ok(vec![]), |names| header.joined("event", names))?,
            time: several("time", &reader.time)?,
            action: one("action", &reader.action)?,
            reward: one("reward", &reader.reward)?,
            weight: one("weight", &reader.weight)?,
            label: one("label", &reader.label)?,
            no_events: marker(NO_EVENTS),
            running: marker(RUNNING),
            ..Self::default()
        };
        if let Some(mark) = reader.split.as_deref().filter(|_| roles.events.is_empty()) {
            let has_mark = |&at: &usize| {
                preview.cells(at).iter().any(|cell| cell.contains(cells::separator(mark)))
            };
            let marked: Vec<_> = roles.unused(header).into_iter().filter(has_mark).collect();
            roles.events.extend(marked.first().filter(|_| marked.len() == 1));
        }
        if reader.case.is_none() {
            roles.case.extend(header.first(CASE, &roles.unused(header)));
        }
        if roles.events.is_empty() && !reader.is_wide() {
            roles.events.push(roles.find_event(header)?);
        }
        // These may be columns with another role too, but are not taken for one by likeness.
        let test = given(&reader.finished);
        let column =
            test.as_deref().map(|test| test.split_once('=').map_or(test, |(name, _)| name));
        roles.finished = column.map(|name| header.named("finished", name)).transpose()?;
        let takes_all = reader.attributes == ["all"];
        if !takes_all && reader.attributes != ["none"] {
            let named = reader.attributes.iter().map(|name| header.named("attributes", name));
            roles.attributes = named.collect::<Result<_>>()?;
        }
        match reader.is_wide() || reader.split.is_some() {
            true => roles.fill_wide(reader, header)?,
            false => roles.fill_long(reader, header, preview, grouped)?,
        }
        if takes_all {
            roles.attributes = roles.spare(header);
        }
        Ok(roles)
    }

    fn find_event(&self, header: &Header) -> Result<usize> {
        let named = self.spare(header);
        let only = named.first().filter(|_| named.len() == 1 && self.case.is_empty());
        let event = header.first(EVENT, &named).or(only.copied());
        event.ok_or_else(|| header.lacks("names the event", "event"))
    }

    fn fill_long(
        &mut self,
        reader: &Reader,
        header: &Header,
        preview: &Preview,
        grouped: bool,
    ) -> Result<()> {
        if reader.action.is_none() && header.keys[self.events[0]] == "observation" {
            self.action = header.first(&["action"], &self.unused(header));
        }
        if reader.reward.is_none() && self.action.is_some() {
            let is_numeric =
                |&at: &usize| preview.cells(at).iter().all(|cell| cells::number(cell).is_some());
            self.reward = header.first(&["reward"], &self.unused(header)).filter(is_numeric);
        }
        let mut step = None;
        if reader.case.is_none() {
            let others = self.unused(header);
            if self.case.first().is_some_and(|&at| case::counts_steps(header, at, &others, preview))
            {
                step = self.case.pop();
            }
            if grouped && self.case.is_empty() {
                self.case.extend(header.first(&["case:identity:id"], &others));
            }
            if self.case.is_empty() {
                // A case of the format's own needs no name.
                let found = case::lookalike(header, &others);
                self.case.extend(if grouped { found.ok().flatten() } else { found? });
            }
            let id = self.case.first().filter(|_| !grouped);
            self.owner = id.and_then(|&id| {
                case::owner(header, id, &[self.unused(header), self.attributes.clone()].concat())
            });
        }
        if reader.time.is_none() {
            self.time = time::find(header, &self.unused(header), preview)?;
            let breaker = time::tie_breaker(header, &self.unused(header), preview);
            self.time.extend(step.or(breaker.filter(|_| !self.time.is_empty())));
        }
        Ok(())
    }

    /// Where each row is a case.
    fn fill_wide(&mut self, reader: &Reader, header: &Header) -> Result<()> {
        self.time.clear();
        if reader.is_wide() {
            self.events.clear();
        }
        for picked in &reader.columns {
            let (first, last) = picked.split_once("..").unwrap_or((picked, picked));
            let (first, last) = (header.named("columns", first)?, header.named("columns", last)?);
            self.events.extend(first.min(last)..=first.max(last));
        }
        // R and pandas leave the column of row names unnamed.
        let is_id = |&at: &usize| {
            let name = &header.names[at];
            (header.keys[at].is_empty() && (at == 0 || !name.is_empty()))
                || like_case(name) != Likeness::None
        };
        if reader.case.is_none() && self.case.is_empty() {
            self.case.extend(self.unused(header).into_iter().find(is_id));
        }
        if self.events.is_empty() {
            self.events = self.unused(header);
            // Steps that are all named like ids, such as `1st_item_id`, are steps.
            let id = self.events.iter().copied().find(is_id);
            if let Some(at) = id.filter(|_| reader.case.is_none() && !self.events.iter().all(is_id))
            {
                let name = quoted(&header.names[at]);
                return Err(Error::input(format!("column {name} may be an id or a step"))
                    .help(hint!("name the steps with {columns=FIRST..LAST}")));
            }
        }
        Ok(())
    }

    /// Every column with a role, from the left.
    fn used(&self) -> Vec<usize> {
        let single = [
            self.action,
            self.reward,
            self.weight,
            self.label,
            self.finished,
            self.no_events,
            self.running,
        ];
        let mut used = [&self.case[..], &self.events, &self.time, &self.attributes].concat();
        used.extend(single.into_iter().flatten());
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Every column that is read, from the left.
    pub fn needed(&self) -> Vec<usize> {
        let mut needed = self.used();
        needed.extend(self.owner.filter(|owner| !self.attributes.contains(owner)));
        needed.sort_unstable();
        needed
    }

    fn unused(&self, header: &Header) -> Vec<usize> {
        let used = self.used();
        (0..header.names.len()).filter(|at| used.binary_search(at).is_err()).collect()
    }

    /// The unused columns that a flag could name.
    pub fn spare(&self, header: &Header) -> Vec<usize> {
        self.unused(header).into_iter().filter(|&at| !header.keys[at].is_empty()).collect()
    }

    /// Says which columns were taken.
    pub fn describe(&self, reader: &Reader, header: &Header, grouped: bool) -> String {
        let name = |&at: &usize| quoted(&header.names[at]);
        let role = |role, columns: &[usize]| {
            let names: Vec<_> = columns.iter().map(name).collect();
            (!names.is_empty()).then(|| format!("{role} {}", names.join(" + ")))
        };
        let events = match &self.events[..] {
            [first, .., last] if reader.is_wide() => {
                Some(format!("{} steps from {} to {}", self.events.len(), name(first), name(last)))
            }
            events => role("event", events),
        };
        let absent =
            |text: &str| (!reader.is_wide() && reader.split.is_none()).then(|| text.to_owned());
        let parts = [
            role("case", &self.case)
                .or_else(|| absent("no case (one stream)").filter(|_| !grouped)),
            events,
            role("action", self.action.as_slice()),
            role("reward", self.reward.as_slice()),
            role("time", &self.time).or_else(|| absent("no time (file order)")),
            role("weight", self.weight.as_slice()),
            role("label", self.label.as_slice()),
        ];
        format!("columns: {}", parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// Whether a header has a column with one of the usual names of a case.
pub fn names_a_case(header: &Header) -> bool {
    header.keys.iter().any(|key| CASE.contains(&key.as_str()))
}

/// How many roles a row would fill as a header: 0 unless the event is one of them.
pub fn roles_named<'a>(reader: &Reader, row: impl IntoIterator<Item = &'a str>) -> usize {
    let keys: Vec<_> = row.into_iter().map(key).collect();
    let has_one = |names: &str| names.split(['+', ',']).any(|name| keys.contains(&key(name)));
    let has = |given: &Option<String>, flag, known: &[&str]| match given {
        Some(names) => has_one(names),
        None => {
            reader.kept(flag).is_some_and(has_one)
                || keys.iter().any(|key| known.contains(&key.as_str()))
        }
    };
    let others = [
        has(&reader.case, "case", CASE),
        has(&reader.time, "time", time::NAMES),
        has(&reader.action, "action", &["action"]),
    ];
    if has(&reader.event, "event", EVENT) {
        1 + others.into_iter().filter(|&has| has).count()
    } else {
        0
    }
}
