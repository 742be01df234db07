//! Quotes that the CSV standard has no place for: after a space, and stray.

use super::Row;

/// The row with the quotes taken off cells such as ` "a"`, which the parser leaves as text. While
/// the row is too wide, a cell that such quotes held together is put together again.
pub fn unspaced(row: &Row, separator: char, width: usize) -> Row {
    let (mut cells, mut at) = (Row::new(), 0);
    while let Some(cell) = row.get(at) {
        let opens = cell.starts_with(' ') && cell.trim_start().starts_with('"');
        let surplus = (cells.len() + row.len() - at).saturating_sub(width);
        let closes = |&last: &usize| {
            row[last].trim_end().ends_with('"') && (last > at || cell.trim().len() > 1)
        };
        match (at..row.len()).take(if opens { surplus + 1 } else { 0 }).find(closes) {
            Some(last) => {
                let whole =
                    (at..=last).map(|at| &row[at]).collect::<Vec<_>>().join(&separator.to_string());
                let whole = whole.trim();
                cells.push_field(&whole[1..whole.len() - 1].replace("\"\"", "\""));
                at = last;
            }
            None => cells.push_field(cell),
        }
        at += 1;
    }
    cells
}

/// Whether a cell of several lines is rows that a stray quote ran together: each line has the
/// table's width, and its other cells start as the row's own do. Prose has a space after a comma.
pub fn swallows_rows(row: &Row, separator: char, width: usize) -> bool {
    let Some(stray) = row.iter().position(|cell| cell.contains('\n')) else { return false };
    let text = row.iter().collect::<Vec<_>>().join(&separator.to_string());
    let start =
        |cell: &str| cell.chars().next().map(|first| (first == ' ', first.is_ascii_digit()));
    let is_row = |line: &str| {
        let others = || line.split(separator).zip(row).enumerate().filter(|&(at, _)| at != stray);
        let alike = || others().filter_map(|(_, (cell, own))| Some(start(cell)? == start(own)?));
        line.split(separator).count() == width
            && alike().all(|is| is)
            && 2 * alike().count() >= width
    };
    let has_ends =
        !row[stray].starts_with(['\r', '\n']) && !row[stray].ends_with([separator, '\n']);
    has_ends && text.lines().filter(|line| !line.is_empty()).all(is_row)
}
