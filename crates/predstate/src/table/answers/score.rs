//! How likely rows are, and which latent class they belong to.

use serde::Serialize;

use super::row_numbers;
use crate::Result;
use crate::data::{Column, Sheet, serialize_count};
use crate::error::ensure;
use crate::kernel::likeliest;
use crate::table::{Table, TableModel};

/// How well a model predicts a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TableScore {
    /// The number of rows, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub rows: f64,
    /// The mean over the rows, in nats.
    pub log_likelihood: f64,
    /// The total over the rows.
    pub total_log_likelihood: f64,
}

impl TableModel {
    /// `ln P(the row's filled cells)` for each row. An empty cell is summed over. A number stands
    /// for all that rounds to it, and a new category is rarer than any known one.
    pub fn log_likelihoods(&self, table: &Table) -> Result<Vec<f64>> {
        self.check_read(table)?;
        let scores = self.joint().log_likelihoods(&table.rows, &table.progress)?;
        let charged =
            |(score, &new): (f64, &u32)| score - self.schema.new_category_cost * f64::from(new);
        Ok(scores.into_iter().zip(&table.new_categories).map(charged).collect())
    }

    /// The mean and the total of the [`log_likelihoods`](Self::log_likelihoods), by weight.
    pub fn score(&self, table: &Table) -> Result<TableScore> {
        let rows = table.rows.total_weight();
        ensure(rows > 0.0, "the table has no rows to score")?;
        let log_likelihood = table.rows.mean(&self.log_likelihoods(table)?);
        Ok(TableScore { rows, log_likelihood, total_log_likelihood: rows * log_likelihood })
    }

    /// The columns `row` and `log_likelihood`, and the table's ids.
    pub fn score_rows(&self, table: &Table) -> Result<Sheet> {
        let scores = self.log_likelihoods(table)?;
        let sheet = Sheet::default().with("row", row_numbers(0..scores.len()));
        Ok(self.with_ids(sheet.with("log_likelihood", Column::Number(scores)), table, 1))
    }

    /// The columns `row`, `class` (the likeliest, from 1), `class_1` and on (their probabilities),
    /// and the table's ids.
    pub fn classify(&self, table: &Table) -> Result<Sheet> {
        let shares = self.class_probabilities(table)?;
        let best = (0..shares.rows()).map(|row| likeliest(shares.row(row)));
        let sheet = Sheet::default().with("row", row_numbers(0..shares.rows()));
        let sheet =
            (0..shares.columns()).fold(sheet.with("class", row_numbers(best)), |sheet, class| {
                sheet.with(format!("class_{}", class + 1), Column::Number(shares.column(class)))
            });
        Ok(self.with_ids(sheet, table, 1))
    }
}
