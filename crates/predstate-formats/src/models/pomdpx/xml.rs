//! A small XML document as a tree, which knows the line of each element.

use predstate::limits::Limit;
use predstate::{Error, Hint, Result};
use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

use crate::limits::NESTING;

/// An element takes about 150 bytes, however short its tag.
const ELEMENTS: Limit = Limit { of: "elements in a .pomdpx file", most: 1 << 23 };

#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    pub text: String,
    line: usize,
    attributes: Vec<(String, String)>,
    children: Vec<Element>,
}

impl Element {
    /// The root. Text that is not UTF-8 is taken as Latin-1, which these files declare.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let fallback = match str::from_utf8(bytes) {
            Ok(_) => encoding_rs::UTF_8,
            Err(_) => encoding_rs::WINDOWS_1252,
        };
        let source = fallback.decode(bytes).0;
        let mut xml = quick_xml::Reader::from_str(&source);
        xml.config_mut().expand_empty_elements = true;
        let (mut open, mut count) = (vec![Self::default()], 0);
        let (mut line, mut counted) = (1, 0);
        loop {
            let event = xml.read_event();
            let read = (xml.buffer_position() as usize).clamp(counted, source.len());
            line += memchr::memchr_iter(b'\n', &source.as_bytes()[counted..read]).count();
            counted = read;
            let not_xml = |cause: &dyn std::fmt::Display| {
                Error::input(format!("this is not well-formed XML ({cause})"))
                    .at(format!("line {line}"))
            };
            let inner = open.len() - 1;
            match event.map_err(|cause| not_xml(&cause))? {
                Event::Start(tag) => {
                    count += 1;
                    NESTING.check(open.len()).and(ELEMENTS.check(count))?;
                    open.push(Self::of(&tag, line).map_err(|cause| not_xml(&cause))?);
                }
                Event::End(_) if inner > 0 => {
                    let element = open.pop().unwrap_or_default();
                    open[inner - 1].children.push(element);
                }
                Event::Text(text) => open[inner].text += &text.into_inner(),
                Event::CData(text) => open[inner].text += &text.into_inner(),
                Event::GeneralRef(name) => {
                    let reference = format!("&{};", name.into_inner());
                    let text = quick_xml::escape::unescape(&reference);
                    open[inner].text += text.as_deref().unwrap_or(&reference);
                }
                Event::Eof => {
                    return open[0].children.pop().filter(|_| inner == 0).ok_or_else(|| {
                        Error::input("the file has no whole <pomdpx> element")
                            .help("check that it is a .pomdpx file, and was not cut short")
                    });
                }
                _ => {}
            }
        }
    }

    fn of(tag: &BytesStart, line: usize) -> quick_xml::Result<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            attributes.push((attribute.key.into_inner().to_owned(), value.trim().to_owned()));
        }
        let name = tag.local_name().into_inner().to_owned();
        Ok(Self { name, line, attributes, ..Self::default() })
    }

    pub fn error(&self, message: impl Into<Hint>) -> Error {
        Error::input(message).at(format!("line {}", self.line))
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|own| own.0 == name).map(|own| own.1.as_str())
    }

    pub fn children<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub fn child<'a>(&'a self, name: &'a str) -> Result<&'a Self> {
        let missing = || self.error(format!("<{}> has no <{name}>", self.name));
        self.children(name).next().ok_or_else(missing)
    }
}
