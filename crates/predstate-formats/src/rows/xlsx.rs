//! One worksheet of an Excel workbook. Cells are kept sparse, so a far-off one costs nothing.

use std::fmt::Display;
use std::io::{self, Cursor, Read};
use std::iter::Peekable;

use calamine::{Data, DataRef, Reader as _, SheetType, SheetVisible};
use predstate::{Error, Result};

use super::{HEADER_DEPTH, Purpose, Row, Rows, header, no_rows};
use crate::Reader;
use crate::cells::{listed, quoted};
use crate::limits::{COLUMNS, check_expansion};
use crate::source::Bytes;

type Workbook<'a> = calamine::Xlsx<Cursor<&'a [u8]>>;

#[derive(Clone)]
struct Cell {
    row: u32,
    column: u32,
    text: String,
}

pub struct Xlsx {
    cells: Peekable<std::vec::IntoIter<Cell>>,
    /// The leftmost column with anything in it.
    margin: u32,
    header: Vec<String>,
    row: u32,
}

impl Xlsx {
    pub fn new(
        reader: &Reader,
        mut bytes: Bytes,
        purpose: Purpose,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut content = Vec::new();
        bytes.read_to_end(&mut content)?;
        check_size(&content)?;
        let mut workbook = Workbook::new(Cursor::new(&content[..])).map_err(damaged)?;
        let mut cells = pick_sheet(&mut workbook, reader.sheet.as_deref(), notes)?;
        cells.sort_by_key(|cell| (cell.row, cell.column));

        let top = cells.chunk_by(|a, b| a.row == b.row).take(HEADER_DEPTH).flatten();
        let margin = cells.iter().map(|cell| cell.column).min().unwrap_or(0);
        let width = top.clone().map(|cell| cell.column - margin + 1).max().unwrap_or(0);
        let over = |cells: Vec<Cell>, header| Self {
            cells: cells.into_iter().peekable(),
            margin,
            header,
            row: 0,
        };
        let mut top = over(top.cloned().collect(), vec![String::new(); width as usize]);
        let (mut rows, mut row) = (Vec::new(), Row::new());
        while top.read(&mut row)? {
            rows.push(row.clone());
        }
        let index = header::choose(reader, purpose, &rows).ok_or_else(no_rows)?.index;
        notes.extend(header::note(&rows[..index]));
        let mut sheet = over(cells, header::names(&rows[index]));
        for _ in 0..=index {
            sheet.read(&mut row)?;
        }
        Ok(sheet)
    }
}

impl Rows for Xlsx {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(first) = self.cells.peek() else { return Ok(false) };
        self.row = first.row;
        row.clear();
        while let Some(cell) = self.cells.next_if(|cell| cell.row == self.row) {
            (row.len()..(cell.column - self.margin) as usize).for_each(|_| row.push_field(""));
            row.push_field(&cell.text);
        }
        (row.len()..self.header.len()).for_each(|_| row.push_field(""));
        Ok(true)
    }

    fn place(&self) -> String {
        format!("row {}", u64::from(self.row) + 1)
    }
}

/// Checks what the archive claims to hold, and then that no part holds more than its claim.
fn check_size(content: &[u8]) -> Result<()> {
    let mut archive = zip::ZipArchive::new(Cursor::new(content)).map_err(damaged)?;
    let mut total = 0_u64;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let claimed = part.size();
        total = total.saturating_add(claimed);
        check_expansion(content.len() as u64, total)?;
        if io::copy(&mut part.take(claimed + 1), &mut io::sink()).map_err(damaged)? > claimed {
            return Err(damaged("a part is larger than it says"));
        }
    }
    Ok(())
}

/// The cells of the named worksheet, or else of the first visible one that has any.
fn pick_sheet(
    workbook: &mut Workbook,
    wanted: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Vec<Cell>> {
    let names = workbook.sheet_names();
    if let Some(wanted) = wanted {
        let name = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase());
        let name = name.ok_or_else(|| {
            Error::input(format!("no worksheet is named {}", quoted(wanted)))
                .help(format!("give --sheet one of {}", listed(&names)))
        })?;
        return read_cells(workbook, name);
    }
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ == SheetType::WorkSheet
            && sheet.visible == SheetVisible::Visible
            && let cells = read_cells(workbook, &sheet.name)?
            && !cells.is_empty()
        {
            notes.extend((names.len() > 1).then(|| {
                let (name, all) = (quoted(&sheet.name), listed(&names));
                format!("read the worksheet {name}; --sheet picks among {all}")
            }));
            return Ok(cells);
        }
    }
    Err(no_rows())
}

fn read_cells(workbook: &mut Workbook, name: &str) -> Result<Vec<Cell>> {
    let (mut cells, mut source) =
        (Vec::new(), workbook.worksheet_cells_reader(name).map_err(damaged)?);
    while let Some(cell) = source.next_cell().map_err(damaged)? {
        let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
        COLUMNS.check(column as usize)?;
        cells.extend((!text.is_empty()).then_some(Cell { row, column, text }));
    }
    Ok(cells)
}

fn text(value: &DataRef) -> String {
    /// The serial of 1 January 10000, the first that a spreadsheet does not show as a date.
    const LAST_SERIAL: f64 = 2_958_466.0;
    match value {
        DataRef::DateTime(time)
            if time.is_datetime() && (0.0..LAST_SERIAL).contains(&time.as_f64()) =>
        {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
            let clock = format!("{hour:02}:{minute:02}:{second:02}{fraction}");
            match time.as_f64() {
                ..1.0 => clock,
                serial if serial.fract() == 0.0 => date,
                _ => format!("{date} {clock}"),
            }
        }
        other => Data::from(other.clone()).to_string(),
    }
}

fn damaged(cause: impl Display) -> Error {
    Error::input(format!("this cannot be read as a workbook ({cause})"))
        .help("save it again as .xlsx with no password, or check --format")
}
