//! What must be settled for a whole data frame before it can be read a part at a time.

use std::collections::BTreeMap;

use predstate::Result;
use predstate::data::{Alphabet, Texts};

use super::EventFields;
use crate::rows::{Previewed, Purpose, Row, Rows};
use crate::times::TimeColumn;
use crate::{DateOrder, Frame, Reader};

/// The columns that a log is read from.
#[derive(Clone, Debug, serde::Serialize)]
pub struct FoundColumns {
    /// The positions of all that are read.
    pub used: Vec<usize>,
    /// The positions of those that name the case.
    pub case: Vec<usize>,
    /// The settings `case`, `event`, `time`, `action` and `reward` that would name the same ones.
    pub settings: BTreeMap<&'static str, String>,
}

impl Reader {
    /// Finds the columns of a log from the first [`Frame::HEAD_ROWS`] rows of a frame.
    pub fn find_columns(&self, head: Frame) -> Result<FoundColumns> {
        let mut rows = Previewed::new(head.rows()?, Purpose::Log)?;
        let EventFields { header, roles, reader, .. } = EventFields::new(self, &mut rows)?;
        let named = |columns: &[usize]| {
            if columns.is_empty() { "none".into() } else { header.spelled(columns) }
        };
        let mut settings = BTreeMap::from([
            ("case", named(&roles.case)),
            ("time", named(&roles.time)),
            ("action", named(roles.action.as_slice())),
            ("reward", named(roles.reward.as_slice())),
        ]);
        settings.extend((!reader.is_wide()).then(|| ("event", named(&roles.events))));
        Ok(FoundColumns { used: roles.needed(), case: roles.case, settings })
    }

    /// Each row's case as a log would name it, so that rows can be brought together by it.
    pub fn case_ids(&self, part: Frame) -> Result<Texts> {
        let (mut names, mut codes) = (Alphabet::default(), Vec::new());
        self.each_row(part, |fields, row| {
            let id = if fields.holds_data(row)? { fields.case(row)? } else { None };
            codes.push(names.intern(&id.unwrap_or_default()));
            Ok(())
        })?;
        Ok(Texts { names: names.into_names(), codes })
    }

    /// The orders of day, month and year that fit a part's times. If the parts have just one in
    /// common, it is the frame's `dates`.
    pub fn date_orders(&self, part: Frame) -> Result<Vec<DateOrder>> {
        let mut times = TimeColumn::new(self)?;
        self.each_row(part, |fields, row| match fields.holds_data(row)? {
            true => fields.push_time(row, &mut times),
            false => Ok(()),
        })?;
        Ok(times.possible_orders())
    }

    fn each_row(
        &self,
        part: Frame,
        mut visit: impl FnMut(&EventFields, &Row) -> Result<()>,
    ) -> Result<()> {
        let (mut rows, mut row) = (Previewed::new(part.rows()?, Purpose::Log)?, Row::new());
        let fields = EventFields::new(self, &mut rows)?;
        while rows.read(&mut row)? {
            visit(&fields, &row).map_err(|error| error.at(rows.place()))?;
        }
        Ok(())
    }
}
