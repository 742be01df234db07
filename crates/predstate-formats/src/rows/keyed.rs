//! Records that name their own fields, as rows under one header.

use std::collections::VecDeque;

use predstate::data::Alphabet;
use predstate::{Error, Result};

use super::{Purpose, Row, Rows, no_rows};
use crate::cells::{self, quoted};
use crate::columns::NO_EVENTS;
use crate::limits::COLUMNS;

/// The header is every key of this many records.
const LOOK_AHEAD: usize = 10_000;

#[derive(Clone, Default)]
pub struct Record {
    /// Each key, followed by its value.
    fields: Row,
    /// The line or the trace that it is part of, from 1.
    pub position: usize,
    /// Whether that line or trace is one whole case.
    pub in_sequence: bool,
}

impl Record {
    pub fn push(&mut self, key: &str, value: &str) {
        self.fields.push_field(key);
        self.fields.push_field(value);
    }

    pub fn append(&mut self, other: &Self) {
        self.fields.extend(&other.fields);
    }

    /// The record of a case with no events.
    pub fn without_events(mut self) -> Self {
        self.push(NO_EVENTS, "true");
        self
    }

    fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().step_by(2)
    }
}

pub trait Records {
    /// What a record's position counts.
    fn unit(&self) -> &'static str;

    fn next(&mut self) -> Result<Option<Record>>;
}

pub struct Keyed<R> {
    pub records: R,
    ahead: VecDeque<Record>,
    keys: Alphabet,
    header: Vec<String>,
    purpose: Purpose,
    /// For each column, where the current record has its value.
    slots: Vec<Option<usize>>,
    position: usize,
    in_sequence: bool,
}

impl<R: Records> Keyed<R> {
    pub fn new(mut records: R, purpose: Purpose) -> Result<Self> {
        let (mut ahead, mut keys) = (VecDeque::new(), Alphabet::default());
        let wanted = if purpose == Purpose::Live { 1 } else { LOOK_AHEAD };
        while ahead.len() < wanted
            && let Some(record) = records.next()?
        {
            record.keys().for_each(|key| _ = keys.intern(key));
            COLUMNS.check(keys.len())?;
            ahead.push_back(record);
        }
        let in_sequence =
            ahead.front().filter(|_| !keys.is_empty()).ok_or_else(no_rows)?.in_sequence;
        if in_sequence && purpose != Purpose::Table {
            keys.intern(NO_EVENTS);
        }
        let header = keys.names().map(|key| cells::name(key).into_owned()).collect();
        let slots = vec![None; keys.len()];
        Ok(Self { records, ahead, keys, header, purpose, slots, position: 0, in_sequence })
    }
}

impl<R: Records> Rows for Keyed<R> {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let next = self.ahead.pop_front().map_or_else(|| self.records.next(), |r| Ok(Some(r)))?;
        let Some(record) = next else { return Ok(false) };
        (self.position, self.in_sequence) = (record.position, record.in_sequence);
        self.slots.fill(None);
        for (index, key) in record.keys().enumerate() {
            match self.keys.id(key) {
                Some(column) => self.slots[column as usize] = Some(2 * index + 1),
                None if self.purpose == Purpose::Table => {
                    let message = format!("the key {} is new this late", quoted(key));
                    let help = format!("give it, even as null, in the first {LOOK_AHEAD} rows");
                    return Err(Error::input(message).at(self.place()).help(help));
                }
                None => {}
            }
        }
        row.clear();
        row.extend(self.slots.iter().map(|slot| slot.map_or("", |at| &record.fields[at])));
        Ok(true)
    }

    fn place(&self) -> String {
        format!("{} {}", self.records.unit(), self.position)
    }

    fn sequence(&self) -> Option<usize> {
        self.in_sequence.then_some(self.position)
    }
}
