//! The jobs of a [`TableModel`](super::TableModel), one a module.

mod impute;
mod query;
mod sample;
mod score;

pub use impute::Imputing;
pub use query::Querying;
pub use sample::TableSampling;
pub use score::TableScore;

use super::header::column_of;
use super::{Table, TableModel};
use crate::data::{Column, Sheet};

impl TableModel {
    /// An answer with `each` rows for each of a table's, and the table's ids added on the right.
    fn with_ids(&self, mut answer: Sheet, table: &Table, each: usize) -> Sheet {
        let rows: Vec<_> = (0..answer.rows()).map(|row| row / each).collect();
        for id in &self.schema.ids {
            if let Some(found) = column_of(&table.names, id) {
                let name = unused_name(&answer, id);
                answer = answer.with(name, table.sheet.columns[found].1.select(&rows));
            }
        }
        answer
    }
}

/// The numbers of rows, counted from 1.
fn row_numbers(indices: impl Iterator<Item = usize>) -> Column {
    Column::Integer(indices.map(|index| index as i64 + 1).collect())
}

/// The name, lengthened with underscores until none of the user's columns has it.
fn unused_name(sheet: &Sheet, name: &str) -> String {
    let mut name = name.to_owned();
    while sheet.column(&name).is_some() {
        name.push('_');
    }
    name
}
