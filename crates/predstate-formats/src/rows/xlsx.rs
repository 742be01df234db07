//! One worksheet of an Excel workbook. Cells are kept sparse, so a far-off one costs nothing.

use std::fmt::Display;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use calamine::{Data, DataRef, Dimensions, Reader as _, SheetType, SheetVisible};
use predstate::{Error, Result, hint};

use super::{HEADER_DEPTH, Purpose, Row, Rows, header, no_rows};
use crate::Reader;
use crate::cells::{listed, quoted};
use crate::limits::{COLUMNS, check_expansion};
use crate::source::Bytes;

/// Merged cells are filled in this many columns, which bounds what a small file can grow to.
const MERGED_COLUMNS: u32 = 64;

type Workbook<'a> = calamine::Xlsx<Cursor<&'a [u8]>>;

#[derive(Clone)]
struct SheetCell {
    row: u32,
    column: u32,
    text: Rc<str>,
}

pub struct Xlsx {
    cells: std::vec::IntoIter<SheetCell>,
    /// The leftmost column with anything in it.
    margin: u32,
    header: Vec<String>,
    row: u32,
}

impl Xlsx {
    /// Opens the named worksheet, or else the visible one that most looks like the data: by the
    /// roles that its header names, and then by its size.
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
        let has_sheet = |name: &&str| {
            workbook.sheet_names().iter().any(|own| own.to_lowercase() == name.to_lowercase())
        };
        let kept = reader.kept("sheet").filter(has_sheet);
        let names = candidates(&workbook, reader.sheet.as_deref().or(kept))?;
        let mut best: Option<(_, Self, _, _)> = None;
        for name in &names {
            let mut sheet = Self::over(read_cells(&mut workbook, name)?);
            let top = sheet.top_rows()?;
            let Some(choice) = header::choose(reader, purpose, &top) else { continue };
            let merit = (choice.roles, sheet.cells.len());
            sheet.header = header::names(&top[choice.index]);
            for _ in 0..=choice.index {
                sheet.read(&mut Row::new())?;
            }
            if best.as_ref().is_none_or(|(most, ..)| merit > *most) {
                best = Some((merit, sheet, name, header::note(&top[..choice.index])));
            }
        }
        let (_, mut sheet, name, skipped) = best.ok_or_else(no_rows)?;
        sheet.fill_merged(workbook.merge_cells_by_sheet_name(name).map_err(damaged)?);
        notes.extend((names.len() > 1).then(|| {
            reader.spell(hint!(
                "read the worksheet {}; {sheet} picks among {}",
                quoted(name),
                listed(&names)
            ))
        }));
        notes.extend(skipped);
        Ok(sheet)
    }

    fn over(cells: Vec<SheetCell>) -> Self {
        let margin = cells.iter().map(|cell| cell.column).min().unwrap_or(0);
        Self { cells: cells.into_iter(), margin, header: Vec::new(), row: 0 }
    }

    /// Gives each row of a merged range the value at its top. pandas merges a repeated index so.
    fn fill_merged(&mut self, mut ranges: Vec<Dimensions>) {
        ranges.retain(|range| range.start.0 < range.end.0);
        ranges.sort_by_key(|range| (range.start.1, range.start.0));
        // Ranges cannot overlap, but a damaged file may say that they do.
        ranges.dedup_by(|later, earlier| {
            later.start.1 == earlier.start.1 && later.start.0 <= earlier.end.0
        });
        let mut cells: Vec<_> = self.cells.by_ref().collect();
        let rows: Vec<_> = cells.chunk_by(|a, b| a.row == b.row).map(|row| row[0].row).collect();
        let mut filled = Vec::new();
        for Dimensions { start, end } in ranges
            .into_iter()
            .filter(|range| range.start.1 - self.margin.min(range.start.1) < MERGED_COLUMNS)
        {
            let Ok(top) = cells.binary_search_by_key(&start, |cell| (cell.row, cell.column)) else {
                continue;
            };
            let below = rows[rows.partition_point(|&row| row <= start.0)..]
                .iter()
                .take_while(|&&row| row <= end.0);
            filled.extend(below.map(|&row| SheetCell { row, ..cells[top].clone() }));
        }
        cells.extend(filled);
        cells.sort_by_key(|cell| (cell.row, cell.column));
        cells.dedup_by_key(|cell| (cell.row, cell.column));
        self.cells = cells.into_iter();
    }

    /// The rows in which the header is sought, padded to one width as in an export to CSV.
    fn top_rows(&self) -> Result<Vec<Row>> {
        let top = self.cells.as_slice().chunk_by(|a, b| a.row == b.row).take(HEADER_DEPTH);
        let top: Vec<SheetCell> = top.flatten().cloned().collect();
        let width = top.iter().map(|cell| cell.column - self.margin + 1).max().unwrap_or(0);
        let header = vec![String::new(); width as usize];
        let mut top = Self { cells: top.into_iter(), header, ..*self };
        let (mut rows, mut row) = (Vec::new(), Row::new());
        while top.read(&mut row)? {
            rows.push(row.clone());
        }
        Ok(rows)
    }
}

impl Rows for Xlsx {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(cells) = self.cells.as_slice().chunk_by(|a, b| a.row == b.row).next() else {
            return Ok(false);
        };
        let count = cells.len();
        self.row = cells[0].row;
        row.clear();
        for cell in self.cells.by_ref().take(count) {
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

/// The named worksheet, or else all that are visible.
fn candidates(workbook: &Workbook, wanted: Option<&str>) -> Result<Vec<String>> {
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| match wanted {
        Some(wanted) => sheet.name.to_lowercase() == wanted.to_lowercase(),
        None => sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible,
    });
    let names: Vec<_> = sheets.map(|sheet| sheet.name.clone()).collect();
    match wanted {
        Some(wanted) if names.is_empty() => {
            let help = hint!("give {sheet} one of {}", listed(&workbook.sheet_names()));
            Err(Error::input(format!("no worksheet is named {}", quoted(wanted))).help(help))
        }
        _ => Ok(names),
    }
}

fn read_cells(workbook: &mut Workbook, name: &str) -> Result<Vec<SheetCell>> {
    let (mut cells, mut source) =
        (Vec::new(), workbook.worksheet_cells_reader(name).map_err(damaged)?);
    while let Some(cell) = source.next_cell().map_err(damaged)? {
        let ((row, column), text) = (cell.get_position(), text(cell.get_value()));
        COLUMNS.check(column as usize)?;
        cells.extend((!text.is_empty()).then_some(SheetCell { row, column, text: text.into() }));
    }
    cells.sort_by_key(|cell| (cell.row, cell.column));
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
        .help(hint!("save it again as .xlsx with no password, or check {format}"))
}
