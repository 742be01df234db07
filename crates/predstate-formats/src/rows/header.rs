//! Finds the header below any title and export details.

use super::Row;
use crate::cells::is_blank;
use crate::columns::roles_named;
use crate::{Reader, rows::Purpose};

/// How many rows are searched for the header.
pub const HEADER_DEPTH: usize = 100;

/// The likeliest header among the first rows. Of two ways to split a file, the greater is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Choice {
    /// The roles that its names fill.
    pub roles: usize,
    /// The rows from it on that are as wide as it is, if that is several cells.
    agreeing: usize,
    width: usize,
    pub index: usize,
}

/// Picks the first row that has the shape of the table, unless another names more of a log's roles.
pub fn choose(reader: &Reader, purpose: Purpose, rows: &[Row]) -> Option<Choice> {
    let filled = || rows.iter().enumerate().filter(|(_, row)| extent(row) > 0);
    let width = typical(filled().map(|(_, row)| row.len()))?;
    let reach = typical(filled().map(|(_, row)| extent(row)))?;
    // A title is one cell and an export detail two, perhaps padded to the table's width.
    let is_preamble = |row: &Row| {
        let cells = row.iter().filter(|cell| !is_blank(cell)).count();
        row.len() + 1 < width || (cells <= 2 && extent(row) < reach)
    };
    let (shaped, _) = filled().find(|(_, row)| !is_preamble(row))?;
    let roles = |index: usize| match purpose {
        Purpose::Table => 0,
        _ => roles_named(reader, &rows[index]),
    };
    // One name alone may be an event that is called "event", or a title.
    let named = (0..rows.len()).filter(|&index| roles(index) > roles(shaped).max(1));
    let index = named.min_by_key(|&index| std::cmp::Reverse(roles(index))).unwrap_or(shaped);
    let width = rows[index].len();
    let agreeing = rows[index..].iter().filter(|row| width > 1 && row.len() == width).count();
    Some(Choice { roles: roles(index), agreeing, width, index })
}

/// Tells the user what was passed over.
pub fn note(preamble: &[Row]) -> Option<String> {
    let skipped = preamble.iter().filter(|row| extent(row) > 0).count();
    let rows = if skipped == 1 { "row" } else { "rows" };
    (skipped > 0).then(|| format!("skipped {skipped} {rows} above the header"))
}

/// Whether the rows under a header are numbered in a column that it lacks, as R writes them.
pub fn lacks_row_names(rows: &[Row]) -> bool {
    let is_numbered = |(row, number): (&Row, usize)| {
        row.len() == rows[0].len() + 1 && row[0].parse() == Ok(number)
    };
    let ends_blank = rows[1..].iter().all(|row| extent(row) < row.len());
    !ends_blank && rows.len() > 2 && rows[1..].iter().zip(1..).all(is_numbered)
}

pub fn names(row: &Row) -> Vec<String> {
    row.iter().map(|name| crate::cells::name(name).into_owned()).collect()
}

/// The number of cells up to the last that is not blank.
fn extent(row: &Row) -> usize {
    row.len() - row.iter().rev().take_while(|cell| is_blank(cell)).count()
}

/// The median of the later half, which a long preamble does not reach. The lower of two, so that
/// one overlong row does not turn the header into a title.
fn typical(sizes: impl Iterator<Item = usize>) -> Option<usize> {
    let mut sizes: Vec<_> = sizes.collect();
    let mut later = sizes.split_off(sizes.len().saturating_sub(1) / 2);
    later.sort_unstable();
    later.get(later.len().checked_sub(1)? / 2).copied()
}
