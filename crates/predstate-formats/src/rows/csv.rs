//! Text with a separator between cells.

use std::io::{Chain, Cursor, Read};

use predstate::{Error, Result, hint};

use super::{HEADER_DEPTH, Purpose, Row, Rows, header, no_rows, quotes};
use crate::source::{DecodedText, undecodable};
use crate::{Reader, cells};

/// The separators that are tried, in order of preference.
pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// A row that no text can hold, added after the last. Only an unclosed quote can swallow it.
const CLOSING_ROW: &[u8] = b"\n\0\n";

type CsvInput = Chain<Chain<Cursor<Vec<u8>>, DecodedText>, &'static [u8]>;

pub struct Csv {
    parser: csv::Reader<CsvInput>,
    header: Vec<String>,
    separator: char,
    is_log: bool,
    /// Whether a space may stand before an opening quote. A table keeps its cells as they are,
    /// unless its header is spaced too.
    is_spaced: bool,
    /// Whether the user has vouched for the layout, so that no quote counts as stray.
    trusts_quotes: bool,
    line_end: LineEnd,
    /// The last line of the last row.
    line: u64,
    /// In a table of one column a blank line is an empty cell, which the parser would pass over.
    keeps_blank_lines: bool,
    /// The blank lines still to give, and the row that follows them.
    held: Option<(u64, Row)>,
}

#[derive(Clone, Copy)]
enum LineEnd {
    Lf,
    CrLf,
    Cr,
}

impl Csv {
    pub fn new(
        reader: &Reader,
        mut text: DecodedText,
        purpose: Purpose,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let head = read_head(&mut text, purpose)?;
        let declared = declared_separator(&head);
        let separators = match (&reader.separator, declared) {
            (Some(flag), _) => vec![parse_separator(flag)?],
            (None, Some(declared)) => vec![declared],
            (None, None) => {
                let kept = reader.kept("separator").and_then(|flag| parse_separator(flag).ok());
                kept.into_iter().chain(SEPARATORS).collect()
            }
        };
        let skipped = usize::from(declared.is_some());
        let readings = separators.into_iter().filter_map(|separator| {
            let rows = sample(&head, separator, skipped);
            Some((header::choose(reader, purpose, &rows)?, separator, rows))
        });
        let best = readings.rev().max_by_key(|&(choice, ..)| choice);
        // Spaces stand in any text, so they separate only what is otherwise one column of a log.
        let spaced = || {
            let rows = sample(&head, b' ', 0);
            let choice =
                header::choose(reader, purpose, &rows).filter(|choice| choice.roles > 1)?;
            Some((choice, b' ', rows))
        };
        let is_one_column =
            best.as_ref().is_some_and(|(choice, _, rows)| rows[choice.index].len() == 1);
        let best = (is_one_column && reader.separator.is_none()).then(spaced).flatten().or(best);
        let (choice, separator, rows) = best.ok_or_else(no_rows)?;
        notes.extend(header::note(&rows[..choice.index]));

        let line_end = match memchr::memchr2(b'\n', b'\r', &head).map(|at| &head[at..]) {
            Some([b'\r', b'\n', ..]) => LineEnd::CrLf,
            Some([b'\r', ..]) => LineEnd::Cr,
            _ => LineEnd::Lf,
        };
        let input = Cursor::new(head).chain(text).chain(CLOSING_ROW);
        let parser = parser(separator, input);
        let mut csv = Self {
            parser,
            header: vec![],
            separator: separator.into(),
            is_log: purpose != Purpose::Table,
            is_spaced: purpose != Purpose::Table
                || rows[choice.index].iter().skip(1).any(|name| name.starts_with(' ')),
            trusts_quotes: reader.format.is_some() && reader.separator.is_some(),
            line_end,
            line: 0,
            keeps_blank_lines: false,
            held: None,
        };
        let mut row = Row::new();
        for _ in 0..=skipped + choice.index {
            csv.read(&mut row)?;
        }
        csv.header = header::names(&row);
        if header::lacks_row_names(&rows[choice.index..]) {
            csv.header.insert(0, String::new());
        }
        csv.keeps_blank_lines = purpose == Purpose::Table && csv.header.len() == 1;
        Ok(csv)
    }

    #[inline]
    fn parse(&mut self, row: &mut Row) -> Result<bool> {
        let (parsed, previous) = (self.parser.read_record(row), self.line);
        // The parser counts line feeds, and stops at the first byte of a line's end.
        let position = self.parser.position();
        self.line = match self.line_end {
            LineEnd::Lf => position.line() - 1,
            LineEnd::CrLf => position.line(),
            LineEnd::Cr => position.record(),
        };
        let found = parsed.map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            _ => undecodable().at(self.place()),
        })?;
        match row.as_slice().as_bytes() {
            [0] => Ok(false),
            [.., 0, b'\n'] => Err(Error::input("a quote is opened and never closed")
                .at(format!("line {}", previous + 1))
                .help("close it, and write a quote inside a cell as two")),
            cells if memchr::memchr3(b'\'', b'"', b'\n', cells).is_some() => {
                self.mend(row).map_err(|error| error.at(format!("line {}", previous + 1)))?;
                Ok(found)
            }
            _ => Ok(found),
        }
    }

    /// Deals with the quotes, apostrophes and line breaks inside a row's cells.
    fn mend(&self, row: &mut Row) -> Result<()> {
        let width = self.header.len();
        if width > 1 && !self.trusts_quotes && quotes::swallows_rows(row, self.separator, width) {
            return Err(Error::input("a stray quote seems to run several rows into one cell").help(hint!(
                "write a quote inside a cell as two, in a quoted cell; if the cell is meant, give {format} and {separator}"
            )));
        }
        if self.is_spaced && row.as_slice().contains(" \"") {
            *row = quotes::unspaced(row, self.separator, width);
        }
        if self.is_log && row.iter().any(|cell| cell.starts_with("=\"")) {
            *row = row.iter().map(cells::without_text_formula).collect();
        }
        if row.iter().any(|cell| cell.starts_with('\'')) {
            *row = row.iter().map(cells::without_apostrophe).collect();
        }
        Ok(())
    }

    fn read_keeping_blank_lines(&mut self, row: &mut Row) -> Result<bool> {
        let (blanks, next) = match self.held.take() {
            Some(held) => held,
            None => {
                let previous = self.line;
                if !self.parse(row)? {
                    return Ok(false);
                }
                let own_lines = 1 + row.as_slice().matches('\n').count() as u64;
                (self.line.saturating_sub(previous + own_lines), row.clone())
            }
        };
        *row = if blanks == 0 { next.clone() } else { Row::from(vec![""]) };
        self.held = blanks.checked_sub(1).map(|blanks| (blanks, next));
        Ok(true)
    }
}

impl Rows for Csv {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        if self.keeps_blank_lines { self.read_keeping_blank_lines(row) } else { self.parse(row) }
    }

    fn place(&self) -> String {
        format!("line {}", self.line)
    }
}

fn parser<R: Read>(separator: u8, input: R) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(1 << 16);
    builder.from_reader(input)
}

/// The text in which the header is sought. On a live stream, that is what has arrived by the end
/// of the first row.
fn read_head(text: &mut DecodedText, purpose: Purpose) -> Result<Vec<u8>> {
    const ENOUGH_BYTES: usize = 1 << 20;
    let (mut head, mut chunk, mut line_ends) = (Vec::new(), [0; 1 << 13], 0);
    loop {
        let count = text.read(&mut chunk)?;
        head.extend_from_slice(&chunk[..count]);
        line_ends += memchr::memchr2_iter(b'\n', b'\r', &chunk[..count]).count();
        let has_row = || !sample(&head, b',', declared_separator(&head).iter().len()).is_empty();
        let enough = match purpose {
            Purpose::Live => line_ends > 0 && has_row(),
            _ => line_ends > 2 * HEADER_DEPTH && has_row(),
        };
        if count == 0 || enough || (line_ends > 0 && head.len() > ENOUGH_BYTES) {
            head.extend((count == 0 && !head.ends_with(b"\n")).then_some(b'\n'));
            return Ok(head);
        }
    }
}

/// The first whole rows, split at one separator.
fn sample(head: &[u8], separator: u8, skipped: usize) -> Vec<Row> {
    let whole = &head[..memchr::memrchr2(b'\n', b'\r', head).unwrap_or(0)];
    let records = parser(separator, whole).into_byte_records().map_while(Result::ok);
    records.skip(skipped).take(HEADER_DEPTH).map(Row::from_byte_record_lossy).collect()
}

/// The separator in a spreadsheet's opening line, `sep=;`.
fn declared_separator(head: &[u8]) -> Option<u8> {
    let (start, rest) = head.strip_prefix(b"\"").unwrap_or(head).split_at_checked(4)?;
    let separator = rest.first().filter(|byte| byte.is_ascii() && !b"\r\n".contains(byte));
    separator.copied().filter(|_| start.eq_ignore_ascii_case(b"sep="))
}

fn parse_separator(flag: &str) -> Result<u8> {
    match cells::separator(flag).as_bytes() {
        &[byte] => Ok(byte),
        _ => Err(Error::setting(hint!("{separator={}} is not one ASCII character or tab", flag))),
    }
}
