//! Words, characters and bytes as events.

use std::borrow::Cow;
use std::io::BufRead;

use predstate::Result;

use crate::cells::{self, EmptyTexts};
use crate::log::LogBuilder;
use crate::source::{Bytes, Lines};
use crate::{Format, Reader};

/// The name of a byte: itself if it is visible, or else its code, as in `0x0a`.
pub fn byte_name(byte: u8) -> String {
    if byte.is_ascii_graphic() { char::from(byte).into() } else { format!("{byte:#04x}") }
}

/// Cuts a line into its events: words, characters, or what stands between marks.
pub struct Splitter {
    format: Format,
    mark: Option<String>,
    empty: EmptyTexts,
}

impl Splitter {
    pub fn new(reader: &Reader, format: Format) -> Self {
        let given = reader.split.clone().or(reader.separator.clone());
        let mark = reader.given_or_kept(&given, "split").map(cells::separator);
        let mark = mark.filter(|mark| format == Format::Lines && !["", " "].contains(mark));
        Self { format, mark: mark.map(str::to_owned), empty: reader.empty_texts() }
    }

    /// Takes the first event off what is left of a line. A missing one is empty.
    #[inline]
    pub fn next_event<'a>(&self, rest: &mut &'a str) -> Option<Cow<'a, str>> {
        let (event, after) = match &self.mark {
            _ if self.format == Format::Chars => rest.split_at(rest.chars().next()?.len_utf8()),
            _ if cells::is_blank(rest) => return None,
            Some(mark) => rest.split_once(mark).unwrap_or((rest, "")),
            None => rest.trim_start().split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        *rest = after;
        Some(match event.chars().next() {
            _ if self.format != Format::Chars => self.empty.name(event),
            // A name that is only a space would not survive being written to CSV and read back.
            Some(space) if space.is_whitespace() => format!("{:#04x}", u32::from(space)).into(),
            _ => if self.empty.holds(event) { "" } else { event }.into(),
        })
    }
}

pub fn read_lines(mut lines: Lines, splitter: &Splitter, log: &mut LogBuilder) -> Result<()> {
    log.reading.extend(splitter.mark.clone().map(|mark| ("split".into(), mark)));
    while lines.advance()? {
        let (case, line) = (log.new_case(""), cells::composed(lines.line()));
        let mut rest = line.as_ref();
        while let Some(event) = splitter.next_event(&mut rest) {
            let symbol = log.symbol(&event).map_err(|error| error.at(lines.place()))?;
            log.push(case, symbol)?;
        }
    }
    Ok(())
}

pub fn read_bytes(mut bytes: Bytes, name: &str, log: &mut LogBuilder) -> Result<()> {
    let symbols = log.declare((0..=u8::MAX).map(byte_name))?;
    let mut case = None;
    while let buffer @ [_, ..] = bytes.fill_buf()? {
        let (case, count) = (*case.get_or_insert_with(|| log.new_case(name)), buffer.len());
        buffer.iter().try_for_each(|&byte| log.push(case, symbols[usize::from(byte)]))?;
        bytes.consume(count);
    }
    Ok(())
}
