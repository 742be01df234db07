//! XES: each event's attributes as a row, with its trace's under `case:`.

use predstate::{Error, Result, hint};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::keyed::{Record, Records};
use crate::limits::NESTING;
use crate::source::{self, Bytes, Text, undecodable};

pub struct Xes {
    xml: quick_xml::Reader<Bytes>,
    buffer: Vec<u8>,
    depth: usize,
    traces: usize,
    /// The attributes of the current trace, and its events still to give.
    trace: Record,
    events: std::vec::IntoIter<Record>,
}

impl Xes {
    pub fn new(text: Text) -> Self {
        let mut xml = quick_xml::Reader::from_reader(source::buffered(text.broken_at(b'<')));
        xml.config_mut().expand_empty_elements = true;
        let (trace, events) = (Record::default(), Vec::new().into_iter());
        Self { xml, buffer: Vec::new(), depth: 0, traces: 0, trace, events }
    }

    /// Reads a whole trace, since its attributes may follow its events.
    fn read_trace(&mut self) -> Result<Option<Vec<Record>>> {
        let (mut events, mut in_trace, mut in_event) = (Vec::<Record>::new(), false, false);
        loop {
            self.buffer.clear();
            match self.xml.read_event_into(&mut self.buffer).map_err(not_xml)? {
                Event::Start(element) => {
                    self.depth += 1;
                    NESTING.check(self.depth)?;
                    match (self.depth, element.local_name().into_inner(), events.last_mut()) {
                        (2, "trace", _) => {
                            (in_trace, self.trace) = (true, Record::default());
                            (self.trace.position, self.trace.in_sequence) = (self.traces + 1, true);
                        }
                        (2, "event", _) => {
                            let error = Error::input("an event stands outside any trace");
                            return Err(error.help("put each case's events in a <trace>"));
                        }
                        (3, "event", _) if in_trace => {
                            in_event = true;
                            events.push(Record::default());
                        }
                        (3, ..) if in_trace => attribute(&element, "case:", &mut self.trace)?,
                        (4, _, Some(event)) if in_event => attribute(&element, "", event)?,
                        _ => {}
                    }
                }
                Event::End(_) => {
                    self.depth -= 1;
                    in_event &= self.depth > 2;
                    if in_trace && self.depth == 1 {
                        self.traces += 1;
                        return Ok(Some(events));
                    }
                }
                Event::Eof if self.depth == 0 => return Ok(None),
                Event::Eof => {
                    let error = Error::input("the file stops before the end of its log");
                    return Err(error.help("copy or export it again"));
                }
                _ => {}
            }
        }
    }
}

impl Records for Xes {
    const UNIT: &str = "trace";

    fn next(&mut self) -> Result<Option<Record>> {
        if self.events.len() == 0 {
            let trace =
                self.read_trace().map_err(|e| e.at(format!("trace {}", self.traces + 1)))?;
            let Some(events) = trace else { return Ok(None) };
            self.events = events.into_iter();
        }
        let mut record = self.trace.clone();
        let Some(event) = self.events.next() else { return Ok(Some(record.without_events())) };
        record.append(&event);
        Ok(Some(record))
    }
}

/// Adds `<string key="…" value="…"/>`, of whatever type, to a record.
fn attribute(element: &BytesStart, prefix: &str, record: &mut Record) -> Result<()> {
    let (mut key, mut value) = (None, None);
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.map_err(|error| not_xml(error.into()))?;
        let part = match attribute.key.local_name().into_inner() {
            "key" => &mut key,
            "value" => &mut value,
            _ => continue,
        };
        *part = Some(attribute.normalized_value(XmlVersion::Implicit1_0).map_err(not_xml)?);
    }
    if let (Some(key), Some(value)) = (key, value) {
        record.push(&[prefix, &key].concat(), &value);
    }
    Ok(())
}

fn not_xml(error: quick_xml::Error) -> Error {
    match error {
        quick_xml::Error::Encoding(_) => undecodable(),
        quick_xml::Error::Io(cause) => {
            let ours = cause.get_ref().and_then(|inner| inner.downcast_ref::<Error>());
            ours.cloned().unwrap_or_else(|| Error::input(&cause))
        }
        other => Error::input(format!("this is not well-formed XML ({other})"))
            .help(hint!("export the file again, or check {format}")),
    }
}
