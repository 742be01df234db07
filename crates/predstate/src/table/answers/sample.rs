//! Drawing rows.

use rand::RngExt;

use crate::data::{Column, Sheet};
use crate::limits::Limit;
use crate::random::stream;
use crate::table::TableModel;
use crate::table::rows::Rows;
use crate::{Error, Progress, Result};

/// The cells of one answer, or of the rows scored to find it.
pub(super) const CELLS: Limit = Limit { of: "cells", most: 1 << 29 };

impl TableModel {
    /// Rows drawn independently, each with what is `given` as (column, value).
    pub fn sample(
        &self,
        count: usize,
        given: &[(String, String)],
        seed: u64,
        progress: &Progress,
    ) -> Result<Sheet> {
        // While it is drawn, a row also holds a weight for each part.
        let each = self.variables().len() + 4 * (self.mixture.parts.len() + 8);
        CELLS.check_product(&[count, each]).map_err(|error| error.help("ask for fewer rows"))?;
        let mut rows = Rows::blank(self.schema.sizes(), count);
        let known = self.given(given)?;
        if super::query::repeats(&[], &known) {
            return Err(Error::setting("give each column only once"));
        }
        for (column, value) in known {
            (0..count).for_each(|row| rows.row_mut(row)[column] = value as u16);
        }
        let (rows, mut random) =
            (self.mixture.complete(&rows, seed, progress)?, stream(seed, u64::MAX));
        Ok(self.variables().iter().enumerate().fold(
            Sheet::default(),
            |sheet, (column, variable)| {
                // A given number stays as it is; a given range gets numbers from it.
                let kept =
                    given.iter().find(|(name, _)| name == variable.name()).map(|(_, text)| text);
                let kept = kept.filter(|text| variable.values().id(text.trim()).is_none());
                let drawn = rows.iter().map(|row| variable.text(row[column], random.random()));
                let cells = drawn.map(|text| kept.map_or(text, |kept| kept.trim())).collect();
                sheet.with(variable.name(), Column::Text(cells))
            },
        ))
    }
}
