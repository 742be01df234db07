//! From rows to a sheet of text.

use predstate::data::{Alphabet, Column, Sheet, Texts};
use predstate::{Error, Progress, Result};

use crate::cells::listed;
use crate::columns::key;
use crate::limits::CELLS;
use crate::rows::{self, REPORT_EVERY, Row, Rows};

#[derive(Default)]
pub struct SheetBuilder {
    header: Vec<String>,
    columns: Vec<(Alphabet, Vec<u32>)>,
    cells: usize,
}

impl SheetBuilder {
    /// Adds a file's rows. A row of empty cells is kept, since `impute` has to fill it.
    pub fn add_rows(&mut self, rows: &mut dyn Rows, progress: &Progress) -> Result<()> {
        let sources = self.match_columns(rows.header())?;
        let (mut row, before, mut reported) = (Row::new(), self.cells, 0);
        while rows.read(&mut row)? {
            if row.len() < sources.len() && rows::is_blank(&row) {
                continue;
            }
            self.cells += sources.len();
            (rows::check_width(&row, sources.len()).and(CELLS.check(self.cells)))
                .map_err(|error| error.at(rows.place()))?;
            for ((names, codes), &source) in self.columns.iter_mut().zip(&sources) {
                codes.push(names.intern(&row[source]));
            }
            if self.cells > reported + REPORT_EVERY {
                reported = self.cells;
                progress.report("reading", 0.0)?;
            }
        }
        if self.cells == before { Err(rows::no_rows()) } else { Ok(()) }
    }

    /// For each column of the first file, where this file has it.
    fn match_columns(&mut self, header: &[String]) -> Result<Vec<usize>> {
        if self.header.is_empty() {
            self.header = header.to_vec();
            self.columns.resize_with(header.len(), Default::default);
        }
        if header == self.header {
            return Ok((0..header.len()).collect());
        }
        let keys: Alphabet = header.iter().map(|name| key(name)).collect();
        let found = self.header.iter().map(|name| keys.id(&key(name)).map(|at| at as usize));
        let same_count = keys.len() == header.len() && header.len() == self.header.len();
        found.collect::<Option<_>>().filter(|_| same_count).ok_or_else(|| {
            Error::input(format!("its columns are {}", listed(header)))
                .help(format!("each file needs those of the first: {}", listed(&self.header)))
        })
    }

    pub fn finish(self) -> Sheet {
        let texts = |(names, codes): (Alphabet, _)| Texts { names: names.into_names(), codes };
        let columns = self.columns.into_iter().map(texts).map(Column::Text);
        Sheet { columns: self.header.into_iter().zip(columns).collect() }
    }
}
