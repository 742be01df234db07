//! A sheet in memory, such as a Python data frame.

use std::fmt::Write;

use predstate::data::{Column, Sheet};
use predstate::{Error, Result};

use super::{Row, Rows};
use crate::cells::{self, quoted};
use crate::times::{Ticks, time_zone};

/// A data frame, to be read by the same rules as a file.
///
/// A column that the log is not read from need only hold its first [`Frame::HEAD_ROWS`] cells.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    /// The cells.
    pub sheet: &'a Sheet,
    /// The columns whose whole numbers are dates.
    pub dates: &'a [DateColumn],
}

/// A column of whole numbers that count from 1970, with `i64::MIN` for an empty cell.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct DateColumn {
    /// Its position.
    pub column: usize,
    /// The length of what it counts: 1,000 for microseconds.
    pub nanoseconds: i64,
    /// The zone that it is shown in, by name or as an offset; none for a clock's own reading.
    pub zone: Option<String>,
}

impl<'a> Frame<'a> {
    /// The number of rows by which the roles of columns are judged.
    pub const HEAD_ROWS: usize = super::preview::ROWS;

    pub(crate) fn rows(self) -> Result<Box<dyn Rows + 'a>> {
        let columns = &self.sheet.columns;
        let mut ticks = vec![None; columns.len()];
        for DateColumn { column, nanoseconds, zone } in self.dates {
            let find = |name: &String| {
                time_zone(name)
                    .ok_or_else(|| Error::input(format!("{} is no time zone", quoted(name))))
            };
            let place = ticks
                .get_mut(*column)
                .ok_or_else(|| Error::setting("a column of dates is not in the frame"))?;
            *place = Some(Ticks {
                nanoseconds: *nanoseconds,
                zone: zone.as_ref().map(find).transpose()?,
            });
        }
        let header = columns.iter().map(|(name, _)| cells::name(name).into_owned()).collect();
        let length = columns.iter().map(|(_, column)| column.rows()).max().unwrap_or(0);
        let (selected, text) = (vec![true; columns.len()], String::new());
        Ok(Box::new(FrameRows {
            sheet: self.sheet,
            header,
            ticks,
            selected,
            length,
            next: 0,
            text,
        }))
    }
}

struct FrameRows<'a> {
    sheet: &'a Sheet,
    header: Vec<String>,
    ticks: Vec<Option<Ticks>>,
    selected: Vec<bool>,
    length: usize,
    next: usize,
    text: String,
}

impl Rows for FrameRows<'_> {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn select(&mut self, columns: &[usize]) -> Result<()> {
        self.selected.fill(false);
        for &at in columns {
            self.selected[at] = true;
            if self.sheet.columns[at].1.rows() != self.length {
                return Err(Error::input(format!(
                    "the column {} is not as long as the others",
                    quoted(&self.header[at])
                )));
            }
        }
        Ok(())
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let at = self.next;
        if at == self.length {
            return Ok(false);
        }
        row.clear();
        for (index, (_, column)) in self.sheet.columns.iter().enumerate() {
            let text = &mut self.text;
            text.clear();
            match (column, &self.ticks[index]) {
                _ if !self.selected[index] || at >= column.rows() => {}
                (Column::Text(cells), _) => text.push_str(cells.get(at)),
                (Column::Integer(cells), Some(_)) if cells[at] == i64::MIN => {}
                (Column::Integer(cells), Some(ticks)) => ticks.spell(cells[at].into(), text),
                (Column::Integer(cells), None) => {
                    text.push_str(itoa::Buffer::new().format(cells[at]))
                }
                (Column::Number(cells), _) if cells[at].is_nan() => {}
                // pandas turns whole numbers into floats once a cell is empty, so 7.0 is "7".
                (Column::Number(cells), _) => _ = write!(text, "{}", cells[at]),
                (Column::Flag(cells), _) => text.push_str(if cells[at] { "true" } else { "false" }),
            }
            row.push_field(text);
        }
        self.next += 1;
        Ok(true)
    }

    fn place(&self) -> String {
        format!("row {}", self.next)
    }
}
