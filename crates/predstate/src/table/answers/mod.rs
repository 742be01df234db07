//! The jobs of a [`TableModel`](super::TableModel), one a module.

mod impute;
mod query;
mod sample;
mod score;

pub use impute::Imputing;
pub use query::Querying;
pub use score::TableScore;

use crate::data::{Column, Sheet};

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
