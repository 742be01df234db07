//! The tabular formats. Each yields a header and then rows of text.

mod csv;
mod frame;
mod header;
mod jsonl;
mod keyed;
mod parquet;
mod preview;
mod quotes;
mod xes;
mod xlsx;

pub use ::csv::StringRecord as Row;
use predstate::{Error, Result, hint};

pub use self::csv::SEPARATORS;
pub use self::parquet::index_columns;
pub use frame::{DateColumn, Frame};
pub use header::HEADER_DEPTH;
pub use preview::{Preview, Previewed};

use crate::limits::{COLUMNS, LINE_BYTES, ROW_BYTES};
use crate::source::{Bytes, Lines};
use crate::{Format, Reader, cells};
use keyed::Keyed;

/// Rows between two reports of progress.
pub const REPORT_EVERY: usize = 1 << 14;

/// What rows are read for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Log,
    /// A log, with no reading ahead.
    Live,
    Table,
}

/// A header, and the rows below it.
pub trait Rows {
    fn header(&self) -> &[String];

    /// Says that only these columns will be looked at, so the others may be left empty.
    fn select(&mut self, _columns: &[usize]) -> Result<()> {
        Ok(())
    }

    /// Whether a column can be read at all.
    fn is_readable(&self, _column: usize) -> bool {
        true
    }

    /// Reads the next row, if there is one.
    fn read(&mut self, row: &mut Row) -> Result<bool>;

    /// Where the last row was, for a message.
    fn place(&self) -> String;

    /// Which sequence the last row was in, if the format itself groups events into cases.
    /// Before the first row, only whether it does.
    fn sequence(&self) -> Option<usize> {
        None
    }
}

pub fn open(
    reader: &Reader,
    format: Format,
    bytes: Bytes,
    purpose: Purpose,
    notes: &mut Vec<String>,
) -> Result<Box<dyn Rows>> {
    let rows: Box<dyn Rows> = match format {
        Format::Csv => {
            Box::new(csv::Csv::new(reader, reader.text(bytes, ROW_BYTES)?, purpose, notes)?)
        }
        Format::Jsonl => {
            // A whole document may stand on one line.
            let limit = if purpose == Purpose::Live { ROW_BYTES } else { LINE_BYTES };
            let records = jsonl::JsonLines::new(Lines::new(reader.text(bytes, limit)?), purpose)?;
            Box::new(Keyed::new(records, purpose)?)
        }
        Format::Xes => {
            let rows = Keyed::new(xes::Xes::new(reader, bytes)?, purpose)?;
            let is_chosen = reader.event.is_some() || !reader.kept.is_empty();
            notes.extend(rows.records.note().filter(|_| !is_chosen).map(|note| reader.spell(note)));
            Box::new(rows)
        }
        Format::Parquet => Box::new(parquet::Parquet::new(bytes, purpose)?),
        Format::Xlsx => Box::new(xlsx::Xlsx::new(reader, bytes, purpose, notes)?),
        _ => {
            let error = Error::input(format!("{format} has no columns"));
            return Err(error.help(hint!("give {format=csv}, jsonl, parquet or xlsx")));
        }
    };
    COLUMNS.check(rows.header().len())?;
    Ok(rows)
}

pub fn is_blank(row: &Row) -> bool {
    row.iter().all(cells::is_blank)
}

/// Whether a row that names no event is part of a report's frame: a rule under the header, a
/// comment, a count of rows, or a total.
pub fn is_decoration(row: &Row) -> bool {
    let mut filled = row.iter().map(str::trim).filter(|cell| !cell.is_empty());
    let is_rule = |cell: &str| cell.contains("--") && cell.chars().all(|c| "-+: ".contains(c));
    let first = filled.clone().next().unwrap_or_default().to_lowercase();
    let is_remark = first.starts_with('#') || (first.starts_with('(') && first.contains(" row"));
    let is_total =
        ["total", "totals", "grand total", "subtotal"].contains(&first.trim_end_matches(':'));
    (row.len() == 1 && is_remark) || is_total || filled.all(is_rule)
}

/// Fails unless a row has a cell for each column, and nothing beyond.
#[inline]
pub fn check_width(row: &Row, width: usize) -> Result<()> {
    if row.len() == width || (row.len() > width && row.iter().skip(width).all(cells::is_blank)) {
        return Ok(());
    }
    Err(Error::input(format!("the row has {} cells, but the header has {width}", row.len()))
        .help(hint!("quote any cell that holds the separator, or check {separator} and {format}")))
}

pub fn no_rows() -> Error {
    Error::input("there are no rows of data").help(hint!("check the export, and {format}"))
}
