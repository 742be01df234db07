//! The formats that hold whole sequences, and no columns.

mod fasta;
mod pautomac;
pub mod plain;

use predstate::{Error, Result, hint};

use crate::limits::LINE_BYTES;
use crate::log::LogBuilder;
use crate::source::{Bytes, Lines};
use crate::{Format, Reader};

/// Adds the sequences of one file to a log.
pub fn read(
    reader: &Reader,
    format: Format,
    bytes: Bytes,
    name: &str,
    log: &mut LogBuilder,
) -> Result<()> {
    if reader.names_a_column() {
        let error = Error::setting(format!("a column is named, but {format} has none"));
        return Err(error.help(hint!("drop that flag, or give another {format}")));
    }
    let before = log.case_count();
    match format {
        Format::Bytes => plain::read_bytes(bytes, name, log)?,
        Format::Fasta => fasta::read(lines(reader, bytes)?, log)?,
        Format::Pautomac => pautomac::read(lines(reader, bytes)?, log)?,
        _ => plain::read_lines(lines(reader, bytes)?, &plain::Splitter::new(reader, format), log)?,
    }
    if log.case_count() == before {
        return Err(
            Error::input("there are no sequences").help(hint!("check the export, and {format}"))
        );
    }
    Ok(())
}

pub fn lines(reader: &Reader, bytes: Bytes) -> Result<Lines> {
    Ok(Lines::new(reader.text(bytes, LINE_BYTES)?))
}
