//! Words, characters and bytes as events.

use std::borrow::Cow;
use std::io::BufRead;

use predstate::Result;

use crate::log::LogBuilder;
use crate::source::{Bytes, Lines};
use crate::{Format, cells};

/// The name of a byte: itself if it is visible, or else its code, as in `0x0a`.
pub fn byte_name(byte: u8) -> String {
    if byte.is_ascii_graphic() { char::from(byte).into() } else { format!("{byte:#04x}") }
}

/// Takes the first event off what is left of a line: a word, or a character.
#[inline]
pub fn next_event<'a>(rest: &mut &'a str, format: Format) -> Option<Cow<'a, str>> {
    let (event, after) = if format == Format::Chars {
        rest.split_at(rest.chars().next()?.len_utf8())
    } else {
        let start = rest.trim_start();
        start.split_at(start.find(char::is_whitespace).unwrap_or(start.len()))
    };
    *rest = after;
    match event.chars().next()? {
        // A name that is only a space would not survive being written to CSV and read back.
        space if space.is_whitespace() => Some(format!("{:#04x}", u32::from(space)).into()),
        _ => Some(event.into()),
    }
}

pub fn read_lines(mut lines: Lines, format: Format, log: &mut LogBuilder) -> Result<()> {
    while lines.advance()? {
        let (case, line) = (log.new_case(""), cells::composed(lines.line()));
        let mut rest = line.as_ref();
        while let Some(event) = next_event(&mut rest, format) {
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
