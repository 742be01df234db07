//! Sheets laid out for reading.

use std::borrow::Cow;

use comfy_table::{CellAlignment, Table, presets};
use predstate::data::{Column, Sheet};

/// Text that cannot steer a terminal: control characters, save the line feed, are spelled out as
/// JSON spells them. So are those that reverse the direction of a line.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let steers = |c: char| {
        (c.is_control() && c != '\n')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(steers) {
        return text.into();
    }
    let spell = |c| if steers(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    text.chars().map(spell).collect()
}

/// The first rows under their header, with numbers aligned right.
pub fn table(sheet: &Sheet, rows: usize) -> String {
    let mut table =
        layout(std::iter::once(header(sheet)).chain((0..rows).map(|at| row(sheet, at))));
    for (laid_out, (_, column)) in table.column_iter_mut().zip(&sheet.columns) {
        if is_numeric(column) {
            laid_out.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// A sheet of one row, as a name and a value on each line.
pub fn record(sheet: &Sheet) -> String {
    let fields = header(sheet).into_iter().zip(row(sheet, 0));
    layout(fields.map(|(name, value)| vec![name.replace('_', " "), value])).trim_fmt()
}

/// Rows of a stream, whose columns can only widen as longer cells come.
pub fn batch(sheet: &Sheet, with_header: bool, widths: &mut Vec<usize>) -> String {
    let rows = (0..sheet.rows()).map(|at| row(sheet, at));
    let lines: Vec<_> = with_header.then(|| header(sheet)).into_iter().chain(rows).collect();
    widths.resize(sheet.columns.len(), 0);
    for (at, cell) in lines.iter().flat_map(|line| line.iter().enumerate()) {
        widths[at] = widths[at].max(cell.chars().count());
    }
    let padded = |line: &Vec<String>| {
        let cells = line.iter().zip(&*widths).zip(&sheet.columns);
        let cells = cells.map(|((cell, &width), (_, column))| match is_numeric(column) {
            true => format!("{cell:>width$}  "),
            false => format!("{cell:width$}  "),
        });
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    lines.iter().map(padded).collect()
}

fn layout(rows: impl Iterator<Item = Vec<String>>) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table
}

fn is_numeric(column: &Column) -> bool {
    matches!(column, Column::Integer(_) | Column::Number(_))
}

fn header(sheet: &Sheet) -> Vec<String> {
    sheet.columns.iter().map(|(name, _)| one_line(name)).collect()
}

fn row(sheet: &Sheet, at: usize) -> Vec<String> {
    let cell = |(_, column): &(_, Column)| match column {
        Column::Text(cells) => one_line(cells.get(at)),
        Column::Integer(cells) => cells[at].to_string(),
        Column::Number(cells) => rounded(cells[at]),
        Column::Flag(cells) => cells[at].to_string(),
    };
    sheet.columns.iter().map(cell).collect()
}

fn one_line(text: &str) -> String {
    harmless(text).replace('\n', "\\n")
}

/// Four decimals, or an exponent where those would show too little.
fn rounded(value: f64) -> String {
    match value.abs() {
        size if size.is_nan() => String::new(),
        size if size == 0.0 || (size < 1e15 && size.fract() == 0.0) => format!("{value:.0}"),
        1e-3..1e9 => format!("{value:.4}"),
        _ => format!("{value:.1e}"),
    }
}
