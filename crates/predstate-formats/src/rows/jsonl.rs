//! JSON. A line, or an item of a whole document, is an event's object, a list of events, or a
//! case's object with such a list.

use std::borrow::Cow;
use std::vec::IntoIter;

use predstate::{Error, Result};
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Purpose;
use super::keyed::{Record, Records};
use crate::cells;
use crate::columns::key;
use crate::limits::{LINE_BYTES, NESTING};
use crate::source::Lines;

/// The keys under which a case's object may list its events.
const LISTS: [&str; 5] = ["events", "activities", "observations", "symbols", "sequence"];
/// The keys under which a document may list its rows.
const WRAPPERS: [&str; 6] = ["rows", "data", "records", "items", "results", "value"];
const HELP: &str = "each line holds one whole JSON object or one list of events, or the file holds one list of those";

/// Values stay as they are written until they are cells, since a float cannot hold a long id.
type Json = Box<RawValue>;

pub struct JsonLines {
    lines: Lines,
    purpose: Purpose,
    /// Values that have been read ahead, each with its position.
    ahead: IntoIter<(usize, Json)>,
    is_document: bool,
    /// What the events of the current line share, and those still to give.
    shared: Record,
    events: IntoIter<Json>,
}

impl JsonLines {
    pub fn new(lines: Lines, purpose: Purpose) -> Result<Self> {
        let (ahead, shared, events) = Default::default();
        let mut own = Self { lines, purpose, ahead, is_document: false, shared, events };
        if purpose != Purpose::Live && own.lines.advance()? {
            own.ahead = own.first_values()?.into_iter();
        }
        Ok(own)
    }

    /// The values of the first two lines; or all of them, if the file is not one a line.
    fn first_values(&mut self) -> Result<Vec<(usize, Json)>> {
        let (first, mut text) = (self.lines.number(), with_nulls(self.lines.line()).into_owned());
        let is_whole = serde_json::from_str::<IgnoredAny>(&text).is_ok();
        if is_whole && self.lines.advance()? {
            return Ok(vec![(first, parse(&text)?), self.value_of_line()?]);
        }
        let mut line = first;
        while self.lines.advance()? {
            text.extend(std::iter::repeat_n('\n', self.lines.number() - line));
            text.push_str(&with_nulls(self.lines.line()));
            line = self.lines.number();
            LINE_BYTES.check(text.len()).map_err(|error| error.help(HELP))?;
        }
        let values = serde_json::Deserializer::from_str(&text).into_iter::<Json>();
        let mut values = values.collect::<Result<Vec<_>, _>>().map_err(|error| {
            let line = first + error.line().max(1) - 1;
            not_json(&error).at(format!("line {line}"))
        })?;
        self.is_document = true;
        if let [only] = &values[..] {
            values = items(only)?.unwrap_or(values);
        }
        Ok((1..).zip(values).collect())
    }

    fn value_of_line(&self) -> Result<(usize, Json)> {
        let value =
            parse(&with_nulls(self.lines.line())).map_err(|error| error.at(self.lines.place()))?;
        Ok((self.lines.number(), value))
    }

    /// A value's own fields, and its list of events if it has one.
    fn split(&self, value: &str) -> Result<(Record, Option<Vec<Json>>)> {
        let (mut record, mut events) = (Record::default(), None);
        let is_list = |value: &str| self.purpose != Purpose::Table && value.starts_with('[');
        if is_list(value) {
            return Ok((record, Some(parse(value)?)));
        } else if !value.starts_with('{') {
            return Err(Error::input("this is not a JSON object").help(HELP));
        }
        for (name, value) in parse::<Fields>(value)?.0 {
            match is_list(value.get()) && LISTS.contains(&key(&name).as_str()) {
                true => events = Some(parse(value.get())?),
                false => flatten(&name, value.get(), 1, &mut record)?,
            }
        }
        Ok((record, events))
    }

    fn event(&self, event: &str) -> Result<Record> {
        let mut record = self.shared.clone();
        match event.starts_with('{') {
            true => (parse::<Fields>(event)?.0.iter())
                .try_for_each(|(name, value)| flatten(name, value.get(), 1, &mut record))?,
            false => flatten("event", event, 1, &mut record)?,
        }
        Ok(record)
    }
}

impl Records for JsonLines {
    fn unit(&self) -> &'static str {
        if self.is_document { "item" } else { "line" }
    }

    fn next(&mut self) -> Result<Option<Record>> {
        let unit = self.unit();
        loop {
            if let Some(event) = self.events.next() {
                let place = |error: Error| error.at(format!("{unit} {}", self.shared.position));
                return self.event(event.get()).map(Some).map_err(place);
            }
            let ahead = self.ahead.next();
            let (position, value) = match &ahead {
                Some((position, value)) => (*position, value.get().into()),
                None if self.lines.advance()? => {
                    (self.lines.number(), with_nulls(self.lines.line().trim()))
                }
                None => return Ok(None),
            };
            let (mut record, events) =
                self.split(&value).map_err(|error| error.at(format!("{unit} {position}")))?;
            (record.position, record.in_sequence) = (position, events.is_some());
            match events {
                None => return Ok(Some(record)),
                Some(events) if events.is_empty() => return Ok(Some(record.without_events())),
                Some(events) => (self.shared, self.events) = (record, events.into_iter()),
            }
        }
    }
}

/// The objects or lists in a document: `[…]`, or `{"rows": […]}`. Lists beside `columns` are rows.
fn items(document: &RawValue) -> Result<Option<Vec<Json>>> {
    let mut list = document.get();
    if list.starts_with('{') {
        let Fields(fields) = parse(list)?;
        let wraps = |name: &str| fields.len() == 1 || WRAPPERS.contains(&name);
        let found = fields.iter().find(|(name, value)| wraps(name) && value.get().starts_with('['));
        list = found.map_or("[]", |(_, value)| value.get());
        let names =
            fields.iter().find(|(name, _)| name == "columns").map(|(_, names)| parse(names.get()));
        if let (Some(Ok::<Vec<Json>, _>(names)), Ok::<Vec<Vec<&RawValue>>, _>(rows), Some(_)) =
            (names, parse(list), found)
        {
            let object = |row: Vec<&RawValue>| {
                let fields = names.iter().zip(row).map(|(name, cell)| format!("{name}:{cell}"));
                parse(&format!("{{{}}}", fields.collect::<Vec<_>>().join(",")))
            };
            return rows.into_iter().map(object).collect::<Result<_>>().map(Some);
        }
    }
    let items: Vec<Json> = if list.starts_with('[') { parse(list)? } else { Vec::new() };
    let are_rows = items.first().is_some_and(|first| first.get().starts_with(['{', '[']));
    Ok(are_rows.then_some(items))
}

/// A line with `null` for `NaN` and `Infinity`, which Python writes though JSON has neither.
fn with_nulls(line: &str) -> Cow<'_, str> {
    if !line.contains("NaN") && !line.contains("Infinity") {
        return line.into();
    }
    let (mut whole, mut in_text) = (String::new(), false);
    for part in line.split_inclusive('"') {
        match in_text {
            true => whole += part,
            false => {
                whole += &part
                    .replace("-Infinity", "null")
                    .replace("Infinity", "null")
                    .replace("NaN", "null")
            }
        }
        let backslashes = part.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        in_text = !in_text || backslashes % 2 == 1;
    }
    whole.into()
}

/// A nested object's keys become `outer.inner`.
fn flatten(name: &str, value: &str, depth: usize, record: &mut Record) -> Result<()> {
    NESTING.check(depth)?;
    match value.as_bytes() {
        [b'{', ..] => {
            for (inner, value) in parse::<Fields>(value)?.0 {
                // MongoDB wraps a value in its type, as in `{"$date": …}`.
                let whole =
                    if inner.starts_with('$') { name.into() } else { format!("{name}.{inner}") };
                flatten(&whole, value.get(), depth + 1, record)?;
            }
        }
        b"null" => record.push(name, ""),
        [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => {
            record.push(name, &value[1..=inner.len()])
        }
        [b'"', ..] => record.push(name, &parse::<String>(value)?),
        [b'-' | b'0'..=b'9', ..] if value.contains(['e', 'E']) => {
            record.push(name, &parse::<f64>(value)?.to_string())
        }
        _ => record.push(name, &cells::plain(value)),
    }
    Ok(())
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| not_json(&error))
}

fn not_json(error: &serde_json::Error) -> Error {
    let cause = error.to_string().replace(&format!("line {} column", error.line()), "column");
    Error::input(format!("this is not JSON ({cause})")).help(HELP)
}

/// The fields of an object, in their order.
struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Fields<'a> {
    type Value = Self;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<Self, M::Error> {
        while let Some(field) = map.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
