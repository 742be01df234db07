//! The first rows of a file, read ahead so that its columns can be judged by what they hold.

use std::borrow::Cow;
use std::collections::VecDeque;

use predstate::Result;

use super::{Purpose, Row, Rows};
use crate::cells;

/// The rows ahead are this many, unless they are long.
pub const ROWS: usize = 2000;
const BYTES: usize = 1 << 22;
/// A column is judged by about this many cells, spread over those rows.
const CELLS: usize = 100;

/// Rows that have been read but not yet given, each with its place and its sequence.
#[derive(Default)]
pub struct Preview(VecDeque<(Row, String, Option<usize>)>);

impl Preview {
    pub fn rows(&self) -> impl Iterator<Item = &Row> + Clone {
        self.0.iter().map(|(row, ..)| row)
    }

    /// Some of the cells of a column that are not empty.
    pub fn cells(&self, column: usize) -> Vec<Cow<'_, str>> {
        let all = self.rows().filter_map(|row| row.get(column)).map(cells::name);
        let filled: Vec<_> = all.filter(|cell| !cell.is_empty() && !cells::is_null(cell)).collect();
        let stride = filled.len().div_ceil(CELLS).max(1);
        filled.into_iter().step_by(stride).collect()
    }
}

/// Rows, the first of which can be looked at before they are read.
pub struct Previewed<'a> {
    rows: Box<dyn Rows + 'a>,
    pub preview: Preview,
    /// The place and the sequence of the last row, if it came from the preview.
    last: Option<(String, Option<usize>)>,
}

impl<'a> Previewed<'a> {
    pub fn new(mut rows: Box<dyn Rows + 'a>, purpose: Purpose) -> Result<Self> {
        let last = Some((rows.place(), rows.sequence()));
        let (mut ahead, mut row, mut bytes) = (VecDeque::new(), Row::new(), 0);
        let wanted = if purpose == Purpose::Live { 1 } else { ROWS };
        while ahead.len() < wanted && bytes < BYTES && rows.read(&mut row)? {
            bytes += row.as_slice().len() + size_of::<usize>() * row.len();
            ahead.push_back((row.clone(), rows.place(), rows.sequence()));
        }
        Ok(Self { rows, preview: Preview(ahead), last })
    }
}

impl Rows for Previewed<'_> {
    fn header(&self) -> &[String] {
        self.rows.header()
    }

    fn select(&mut self, columns: &[usize]) -> Result<()> {
        self.rows.select(columns)
    }

    fn is_readable(&self, column: usize) -> bool {
        self.rows.is_readable(column)
    }

    #[inline]
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        if self.last.is_some() {
            self.last = None;
            if let Some((first, place, sequence)) = self.preview.0.pop_front() {
                (*row, self.last) = (first, Some((place, sequence)));
                return Ok(true);
            }
        }
        self.rows.read(row)
    }

    fn place(&self) -> String {
        self.last.as_ref().map_or_else(|| self.rows.place(), |(place, _)| place.clone())
    }

    fn sequence(&self) -> Option<usize> {
        self.last.as_ref().map_or_else(|| self.rows.sequence(), |&(_, sequence)| sequence)
    }
}
