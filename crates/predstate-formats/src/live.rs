//! Events one at a time, in constant memory.

mod sessions;

use std::borrow::Cow;
use std::io::Read;

pub use predstate::infer::Arrival;
use predstate::infer::Carried;
use predstate::{Error, Result, hint};
use sessions::Sessions;

use crate::log::{EventFields, RowInputs};
use crate::rows::{self, Previewed, Purpose, Row, Rows};
use crate::sequences::{self, plain};
use crate::source::{Bytes, Lines};
use crate::{Format, Reader, cells};

/// The events of a stream, in the order that they arrive, whatever their times say.
pub struct Live {
    source: String,
    feed: Feed,
    end_events: Vec<String>,
    is_open: bool,
    sessions: Option<Sessions>,
}

enum Feed {
    Rows { rows: Previewed<'static>, fields: Box<EventFields>, inputs: Box<RowInputs>, row: Row },
    Lines { lines: Lines, splitter: plain::Splitter, case: usize, line: String, read: usize },
    Bytes(std::io::Bytes<Bytes>),
}

impl Live {
    pub(crate) fn new(
        reader: &Reader,
        format: Format,
        bytes: Bytes,
        source: String,
    ) -> Result<Self> {
        if reader.as_of.is_some() || reader.finished.as_ref().is_some_and(|test| test != "none") {
            let error =
                Error::setting(hint!("{as_of} and {finished} do not apply to a live stream"));
            return Err(error.help(hint!("name the events that end a case with {end_events}")));
        }
        let feed = match format {
            Format::Bytes => Feed::Bytes(bytes.bytes()),
            Format::Lines | Format::Chars => {
                let lines = sequences::lines(reader, bytes)?;
                Feed::Lines {
                    lines,
                    splitter: plain::Splitter::new(reader, format),
                    case: 0,
                    line: String::new(),
                    read: 0,
                }
            }
            Format::Csv | Format::Jsonl if !reader.is_wide() => {
                let rows = rows::open(reader, format, bytes, Purpose::Live, &mut Vec::new())?;
                let mut rows = Previewed::new(rows, Purpose::Live)?;
                let fields = Box::new(EventFields::new(reader, &mut rows)?);
                if fields.reader.split.is_some() || fields.reader.is_wide() {
                    let error = Error::input("a live stream has an event a row, and not a case");
                    return Err(error.help("name a file instead"));
                }
                let inputs = Box::new(RowInputs::new(&fields)?);
                Feed::Rows { rows, fields, inputs, row: Row::new() }
            }
            _ => {
                let error = Error::input("a live stream is csv, jsonl, lines, chars or bytes");
                return Err(error.help("give one of them with --format, or name a file"));
            }
        };
        let kept = reader.kept_list("end_events");
        let end_events = if reader.end_events.is_empty() { &kept } else { &reader.end_events };
        let end_events = end_events.iter().filter(|name| kept.is_empty() || *name != "none");
        let end_events = end_events.map(|name| cells::name(name).into_owned());
        let has_times = matches!(&feed, Feed::Rows { fields, .. } if fields.has_times());
        let gap = reader.given_or_kept(&reader.gap, "gap");
        if gap.is_some() && reader.gap.is_some() && !has_times {
            let error = Error::input(hint!("{gap} needs times, and the stream has none"));
            return Err(error.help(hint!("name their column with {time}")));
        }
        let sessions = gap.filter(|_| has_times).map(Sessions::new);
        Ok(Self { source, feed, end_events: end_events.collect(), is_open: reader.open, sessions })
    }

    /// What its events come with. It says when a case ends by its end events, or by the end of a line.
    pub fn carries(&self) -> Carried {
        let ends = !self.is_open
            && (matches!(self.feed, Feed::Lines { .. }) || !self.end_events.is_empty());
        let Feed::Rows { fields, inputs, .. } = &self.feed else {
            return Carried { ends, ..Carried::default() };
        };
        Carried { ends, times: fields.has_times(), attributes: inputs.has_attributes() }
    }
}

impl Iterator for Live {
    type Item = Result<Arrival>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut arrival = self.feed.next().map_err(|error| error.at(&self.source)).transpose()?;
        if let (Ok(own), Some(sessions)) = (&mut arrival, &mut self.sessions)
            && let Err(error) = sessions.number(own)
        {
            return Some(Err(error));
        }
        if let Ok(Arrival { event, is_last, .. }) = &mut arrival
            && !self.end_events.is_empty()
        {
            // A line that goes on past an end event is still one case.
            let may_end = *is_last || !matches!(self.feed, Feed::Lines { .. });
            *is_last = may_end && self.end_events.contains(event);
        }
        Some(arrival)
    }
}

impl Feed {
    fn next(&mut self) -> Result<Option<Arrival>> {
        match self {
            Self::Rows { rows, fields, inputs, row } => {
                while rows.read(row)? {
                    if let Some(found) = arrival(fields, inputs, row, rows.sequence())
                        .map_err(|e| e.at(rows.place()))?
                    {
                        return Ok(Some(found));
                    }
                }
                Ok(None)
            }
            Self::Lines { lines, splitter, case, line, read } => loop {
                let mut rest = &line[*read..];
                if let Some(event) = splitter.next_event(&mut rest) {
                    *read = line.len() - rest.len();
                    let is_last = splitter.next_event(&mut rest).is_none();
                    let (case, event) = (case.to_string(), event.into_owned());
                    return Ok(Some(Arrival { case, event, is_last, ..Arrival::default() }));
                }
                if !lines.advance()? {
                    return Ok(None);
                }
                (*line, *read) = (cells::composed(lines.line()).into_owned(), 0);
                *case += 1;
            },
            Self::Bytes(bytes) => Ok(bytes.next().transpose()?.map(|byte| Arrival {
                case: "1".into(),
                event: plain::byte_name(byte),
                ..Arrival::default()
            })),
        }
    }
}

fn arrival(
    fields: &EventFields,
    inputs: &mut RowInputs,
    row: &Row,
    sequence: Option<usize>,
) -> Result<Option<Arrival>> {
    if !fields.holds_data(row)? || !fields.holds_event(row) {
        return Ok(None);
    }
    let (time, attributes) = inputs.read(fields, row)?;
    Ok(Some(Arrival {
        time,
        attributes,
        case: fields.case(row)?.map_or_else(|| sequence.unwrap_or(1).to_string(), Cow::into_owned),
        action: fields.action(row)?.map(Cow::into_owned),
        event: fields.event(row).into_owned(),
        is_last: false,
    }))
}
