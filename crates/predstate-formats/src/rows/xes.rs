//! XES: each event's attributes as a row, with its trace's under `case:`.

use std::borrow::Cow;
use std::io::BufRead;

use predstate::{Error, Hint, Result, hint};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use super::keyed::{Record, Records};
use crate::Reader;
use crate::cells::quoted;
use crate::limits::{NESTING, ROW_BYTES};
use crate::source::{self, Bytes, undecodable};

pub struct Xes {
    xml: quick_xml::Reader<Bytes>,
    buffer: Vec<u8>,
    depth: usize,
    traces: usize,
    /// The values of attributes that a trace or an event leaves out.
    trace_defaults: Record,
    event_defaults: Record,
    /// The name and the keys of the first classifier: what the log's author took an event to be.
    classifier: Option<(String, String)>,
    /// The attributes of the current trace, and its events still to give.
    trace: Record,
    events: std::vec::IntoIter<Record>,
}

impl Xes {
    pub fn new(reader: &Reader, mut bytes: Bytes) -> Result<Self> {
        let encoding = reader.encoding.clone().or(declared_encoding(bytes.fill_buf()?));
        let text = Reader { encoding, ..reader.clone() }.text(bytes, ROW_BYTES)?;
        let mut xml = quick_xml::Reader::from_reader(source::buffered(text.broken_at(b'<')));
        xml.config_mut().expand_empty_elements = true;
        let (buffer, trace_defaults, event_defaults, classifier, trace, events) =
            Default::default();
        Ok(Self {
            xml,
            buffer,
            depth: 0,
            traces: 0,
            trace_defaults,
            event_defaults,
            classifier,
            trace,
            events,
        })
    }

    /// Names a classifier that takes more than an event's name, or something else.
    pub fn note(&self) -> Option<Hint> {
        let (name, keys) = self.classifier.as_ref()?;
        // A key with a space in it stands between apostrophes.
        let keys = keys.split('\'').enumerate().flat_map(|(at, part)| match at % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let keys = keys.collect::<Vec<_>>().join("+");
        let note = hint!(
            "the log declares the classifier {}; to use it, say {event={}}",
            quoted(name),
            keys
        );
        (keys != "concept:name").then_some(note)
    }

    /// Reads a whole trace, since its attributes may follow its events.
    fn read_trace(&mut self) -> Result<Option<Vec<Record>>> {
        let (mut events, mut in_trace, mut in_event) = (Vec::<Record>::new(), false, false);
        let mut global_scope = None;
        loop {
            self.buffer.clear();
            match self.xml.read_event_into(&mut self.buffer).map_err(not_xml)? {
                Event::Start(element) => {
                    self.depth += 1;
                    NESTING.check(self.depth)?;
                    match (self.depth, element.local_name().into_inner(), events.last_mut()) {
                        (2, "trace", _) => {
                            (in_trace, self.trace) = (true, self.trace_defaults.clone());
                            (self.trace.position, self.trace.in_sequence) = (self.traces + 1, true);
                        }
                        (2, "event", _) => {
                            let error = Error::input("an event stands outside any trace");
                            return Err(error.help("put each case's events in a <trace>"));
                        }
                        (2, "global", _) => {
                            let [scope] = values(&element, ["scope"])?;
                            global_scope = Some(scope.is_some_and(|scope| scope == "trace"));
                        }
                        (2, "classifier", _) if self.classifier.is_none() => {
                            let [name, keys, scope] = values(&element, ["name", "keys", "scope"])?;
                            let keys = keys.filter(|_| scope.is_none_or(|scope| scope == "event"));
                            self.classifier =
                                keys.map(|keys| (name.unwrap_or_default().into(), keys.into()));
                        }
                        (3, ..) if global_scope == Some(true) => {
                            default(&element, "case:", &mut self.trace_defaults)?
                        }
                        (3, ..) if global_scope.is_some() => {
                            default(&element, "", &mut self.event_defaults)?
                        }
                        (3, "event", _) if in_trace => {
                            in_event = true;
                            events.push(self.event_defaults.clone());
                        }
                        (3, ..) if in_trace => attribute(&element, "case:", &mut self.trace)?,
                        (4, _, Some(event)) if in_event => attribute(&element, "", event)?,
                        _ => {}
                    }
                }
                Event::End(_) => {
                    self.depth -= 1;
                    in_event &= self.depth > 2;
                    global_scope = global_scope.filter(|_| self.depth > 1);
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
    fn unit(&self) -> &'static str {
        "trace"
    }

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
    if let [Some(key), Some(value)] = values(element, ["key", "value"])? {
        record.push(&[prefix, &key].concat(), &value);
    }
    Ok(())
}

/// The same for a global attribute, unless its value only holds a place: exporters declare 1970 as
/// every time, and one name for every trace.
fn default(element: &BytesStart, prefix: &str, record: &mut Record) -> Result<()> {
    let [key, value] = values(element, ["key", "value"])?.map(Option::unwrap_or_default);
    let names_case = !prefix.is_empty() && ["concept:name", "identity:id"].contains(&&*key);
    let holds_place = element.local_name().into_inner() == "date" || value == "__INVALID__";
    if names_case || holds_place { Ok(()) } else { attribute(element, prefix, record) }
}

/// The values of an element's XML attributes with these names.
fn values<'e, const N: usize>(
    element: &'e BytesStart,
    names: [&str; N],
) -> Result<[Option<Cow<'e, str>>; N]> {
    let mut found = [const { None }; N];
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.map_err(|error| not_xml(error.into()))?;
        if let Some(at) =
            names.iter().position(|&name| name == attribute.key.local_name().into_inner())
        {
            found[at] = Some(attribute.normalized_value(XmlVersion::Implicit1_0).map_err(not_xml)?);
        }
    }
    Ok(found)
}

/// The encoding in `<?xml … encoding="…"?>`. A declaration that reads as ASCII is not in UTF-16,
/// whatever it says.
fn declared_encoding(head: &[u8]) -> Option<String> {
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(head).read_event() else {
        return None;
    };
    let name = declaration.encoding()?.ok()?.to_lowercase();
    (!name.starts_with("utf-16")).then_some(name)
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
