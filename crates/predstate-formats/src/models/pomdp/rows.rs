//! The rows of `T` or `O` while a file is read: later lines override earlier ones.

use std::ops::Range;

use predstate::Result;
use predstate::kernel::Sparse;
use predstate::model::pomdp::{ENTRIES, ROW_SUM_TOLERANCE};

#[derive(Clone, Default)]
struct WrittenRow {
    /// In the order written; the last for a column holds.
    entries: Vec<(u32, f64)>,
    /// Where in the file it was last written.
    at: Option<usize>,
}

/// A row that is no distribution.
pub(super) struct BadRow {
    pub action: usize,
    pub state: usize,
    pub total: f64,
    pub at: Option<usize>,
}

pub(super) struct ProbabilityRows {
    states: usize,
    width: usize,
    rows: Vec<WrittenRow>,
    /// Counts overridden entries too, so that it bounds the time as well as the memory.
    written: usize,
}

impl ProbabilityRows {
    pub fn new(actions: usize, states: usize, width: usize) -> Self {
        Self { states, width, rows: vec![WrittenRow::default(); actions * states], written: 0 }
    }

    /// Writes entries into some rows. With `whole`, the rest of each row becomes 0.
    pub fn write(
        &mut self,
        (actions, states): (Range<usize>, Range<usize>),
        entries: &[(u32, f64)],
        whole: bool,
        at: usize,
    ) -> Result<()> {
        let count = (actions.len() * states.len()).saturating_mul(entries.len().max(1));
        self.written = self.written.saturating_add(count);
        ENTRIES.check(self.written)?;
        for action in actions {
            for row in &mut self.rows[action * self.states..][states.clone()] {
                if whole {
                    row.entries.clear();
                }
                row.entries.extend_from_slice(entries);
                row.at = Some(at);
            }
        }
        Ok(())
    }

    /// A matrix for each action.
    pub fn finish(mut self) -> Result<Vec<Sparse>, BadRow> {
        for (index, WrittenRow { entries, at }) in self.rows.iter_mut().enumerate() {
            entries.reverse();
            entries.sort_by_key(|&(column, _)| column);
            entries.dedup_by_key(|&mut (column, _)| column);
            entries.retain(|&(_, probability)| probability != 0.0);
            let total = entries.iter().fold(0.0, |total, (_, probability)| total + probability);
            if (total - 1.0).abs() > ROW_SUM_TOLERANCE {
                let (action, state) = (index / self.states, index % self.states);
                return Err(BadRow { action, state, total, at: *at });
            }
        }
        let matrix = |rows: &[WrittenRow]| {
            let rows = rows.iter().map(|row| row.entries.iter().map(|&(j, p)| (j as usize, p)));
            Sparse::from_rows(self.width, rows)
        };
        Ok(self.rows.chunks(self.states).map(matrix).collect())
    }
}
