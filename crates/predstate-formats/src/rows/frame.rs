//! A sheet in memory, such as a Python data frame.

use predstate::data::{Column, Sheet};
use predstate::{Error, Result};

use super::{Row, Rows};

pub struct Frame<'a> {
    sheet: &'a Sheet,
    header: Vec<String>,
    next: usize,
}

impl<'a> Frame<'a> {
    pub fn new(sheet: &'a Sheet) -> Result<Self> {
        if let Some((name, _)) = sheet.columns.iter().find(|(_, c)| c.rows() != sheet.rows()) {
            return Err(Error::input(format!("the column {name:?} is not as long as the first")));
        }
        let header = sheet.columns.iter().map(|(name, _)| name.clone()).collect();
        Ok(Self { sheet, header, next: 0 })
    }
}

impl Rows for Frame<'_> {
    fn header(&self) -> &[String] {
        &self.header
    }

    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let at = self.next;
        if at == self.sheet.rows() {
            return Ok(false);
        }
        row.clear();
        for (_, column) in &self.sheet.columns {
            match column {
                Column::Text(cells) => row.push_field(cells.get(at)),
                Column::Integer(cells) => row.push_field(itoa::Buffer::new().format(cells[at])),
                Column::Number(cells) if cells[at].is_nan() => row.push_field(""),
                // pandas turns whole numbers into floats once a cell is empty, so 7.0 is "7".
                Column::Number(cells) => row.push_field(&cells[at].to_string()),
                Column::Flag(cells) => row.push_field(if cells[at] { "true" } else { "false" }),
            }
        }
        self.next += 1;
        Ok(true)
    }

    fn place(&self) -> String {
        format!("row {}", self.next)
    }
}
