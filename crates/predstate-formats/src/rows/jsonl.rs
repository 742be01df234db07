//! JSON Lines. A line is an event's object, a list of events, or a case's object with such a list.

use predstate::{Error, Result};
use serde_json::Value;

use super::Purpose;
use super::keyed::{Record, Records};
use crate::columns::key;
use crate::source::Lines;

/// The keys under which a case's object may list its events.
const LISTS: [&str; 5] = ["events", "activities", "observations", "symbols", "sequence"];

pub struct JsonLines {
    lines: Lines,
    purpose: Purpose,
    /// What the events of the current line share, and those still to give.
    shared: Record,
    events: std::vec::IntoIter<Value>,
}

impl JsonLines {
    pub fn new(lines: Lines, purpose: Purpose) -> Self {
        Self { lines, purpose, shared: Record::default(), events: Vec::new().into_iter() }
    }

    /// The line's own fields, and its list of events if it has one.
    fn parse(&self) -> Result<(Record, Option<Vec<Value>>)> {
        let help = "each line holds one whole JSON object, or one list of events";
        let value = serde_json::from_str(self.lines.line()).map_err(|error| {
            let cause = error.to_string().replace("line 1 column", "column");
            Error::input(format!("this is not JSON ({cause})")).help(help)
        })?;
        let is_log = self.purpose != Purpose::Table;
        let (mut record, mut events) = (Record::default(), None);
        match value {
            Value::Array(list) if is_log => events = Some(list),
            Value::Object(fields) => {
                for (name, value) in fields {
                    match value {
                        Value::Array(list) if is_log && LISTS.contains(&key(&name).as_str()) => {
                            events = Some(list);
                        }
                        value => flatten(&name, &value, &mut record),
                    }
                }
            }
            _ => return Err(Error::input("this is not a JSON object").help(help)),
        }
        (record.position, record.in_sequence) = (self.lines.number(), events.is_some());
        Ok((record, events))
    }
}

impl Records for JsonLines {
    const UNIT: &str = "line";

    fn next(&mut self) -> Result<Option<Record>> {
        loop {
            if let Some(event) = self.events.next() {
                let mut record = self.shared.clone();
                match &event {
                    Value::Object(fields) => {
                        fields.iter().for_each(|(name, value)| flatten(name, value, &mut record));
                    }
                    name => flatten("event", name, &mut record),
                }
                return Ok(Some(record));
            }
            if !self.lines.advance()? {
                return Ok(None);
            }
            match self.parse().map_err(|error| error.at(self.lines.place()))? {
                (record, None) => return Ok(Some(record)),
                (record, Some(events)) if events.is_empty() => {
                    return Ok(Some(record.without_events()));
                }
                (record, Some(events)) => (self.shared, self.events) = (record, events.into_iter()),
            }
        }
    }
}

/// A nested object's keys become `outer.inner`. The parser has already limited the depth.
fn flatten(name: &str, value: &Value, record: &mut Record) {
    match value {
        Value::Object(fields) => {
            for (inner, value) in fields {
                flatten(&format!("{name}.{inner}"), value, record);
            }
        }
        Value::Null => record.push(name, ""),
        Value::String(text) => record.push(name, text),
        other => record.push(name, &other.to_string()),
    }
}
