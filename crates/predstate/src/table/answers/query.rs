//! The distribution of some columns given others.

use serde::Deserialize;

use super::sample::CELLS;
use super::{row_numbers, unused_name};
use crate::data::{Column, Sheet, Texts};
use crate::table::header::find_column;
use crate::table::mixture::mix;
use crate::table::rows::CodedRows;
use crate::table::{Primitive, Table, TableModel};
use crate::{Error, Progress, Result};

/// A question about the joint distribution of some columns.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Querying {
    /// The columns asked about. One that is named twice, or is also given, is sampled anew.
    pub of: Vec<String>,
    /// What is known, as (column, value).
    pub given: Vec<(String, String)>,
}

impl TableModel {
    /// Every combination of the values asked about, with its `probability` given the known ones.
    pub fn query(&self, question: &Querying) -> Result<Sheet> {
        let (asked, (given, numbers)) = (self.asked(question, 1)?, self.given(&question.given)?);
        let combinations = self.combinations(&asked);
        let probabilities = if repeats(&asked, &given) {
            let lidd = self.lidd()?;
            let raw =
                combinations.iter().map(|cells| lidd.probability(&[&given[..], cells].concat()));
            let sign = lidd.probability(&given).signum();
            let mut shares: Vec<_> =
                raw.map(|h| (sign * h).max(0.0).clamp(1e-300, 1e300)).collect();
            crate::kernel::normalize(&mut shares);
            shares
        } else {
            let mut row = self.schema.blank(1);
            self.assign(&mut row, &given, &numbers);
            self.conditionals(&row, &combinations, &Progress::default())?
        };
        Ok(self.listing(&combinations, probabilities, false))
    }

    /// The same for each `row` of a table, given also its cells in the other columns.
    pub fn query_rows(&self, table: &Table, question: &Querying) -> Result<Sheet> {
        self.check_read(table)?;
        let (asked, (given, numbers)) =
            (self.asked(question, table.rows.len())?, self.given(&question.given)?);
        if repeats(&asked, &given) {
            return Err(Error::setting("with a table of rows, name each column only once"));
        }
        let combinations = self.combinations(&asked);
        let mut rows = table.rows.clone();
        self.assign(&mut rows, &given, &numbers);
        let probabilities = self.conditionals(&rows, &combinations, &table.progress)?;
        Ok(self.with_ids(
            self.listing(&combinations, probabilities, true),
            table,
            combinations.len(),
        ))
    }

    /// Gives every row these values, with these numbers.
    pub(super) fn assign(&self, rows: &mut CodedRows, values: &[Primitive], numbers: &[f64]) {
        let places = self.schema.number_places();
        for (&(column, value), &number) in values.iter().zip(numbers) {
            (0..rows.len())
                .for_each(|row| rows.set_cell(row, (column, places[column]), value as u16, number));
        }
    }

    /// The codes of named values, and their numbers: NaN for a category or a range.
    pub(super) fn given(&self, given: &[(String, String)]) -> Result<(Vec<Primitive>, Vec<f64>)> {
        let names = self.schema.names();
        let primitive = |(name, value): &(String, String)| {
            let column = find_column(&names, name)?;
            let variable = &self.variables()[column];
            let (code, number) = variable.code(value.trim()).ok_or_else(|| {
                Error::input(format!("column {name:?} has no value {value:?}"))
                    .help(variable.values().advice(value))
            })?;
            Ok(((column, usize::from(code)), number))
        };
        given.iter().map(primitive).collect()
    }

    fn asked(&self, question: &Querying, rows: usize) -> Result<Vec<usize>> {
        if question.of.is_empty() {
            return Err(
                Error::setting("no column is asked about").help(hint!("name some with {of}"))
            );
        }
        let (names, sizes) = (self.schema.names(), self.schema.sizes());
        let asked: Vec<_> =
            question.of.iter().map(|name| find_column(&names, name)).collect::<Result<_>>()?;
        // A combination's list takes as much memory as eight cells for each of its columns.
        let each = sizes.len() + 4 * self.schema.quantities().len() + 8 * asked.len();
        let factors: Vec<_> =
            asked.iter().map(|&column| sizes[column]).chain([rows.max(1), each]).collect();
        CELLS
            .check_product(&factors)
            .map_err(|error| error.help("ask about fewer columns or rows"))?;
        Ok(asked)
    }

    /// Every way to give the columns values, the last changing fastest.
    fn combinations(&self, columns: &[usize]) -> Vec<Vec<Primitive>> {
        columns.iter().fold(vec![Vec::new()], |known, &column| {
            let values = 0..self.variables()[column].values().len();
            let longer = |cells: &Vec<_>, value| [&cells[..], &[(column, value)]].concat();
            known.iter().flat_map(|cells| values.clone().map(move |v| longer(cells, v))).collect()
        })
    }

    /// For each row, the probability of each combination in place of the row's own cells.
    fn conditionals(
        &self,
        rows: &CodedRows,
        combinations: &[Vec<Primitive>],
        progress: &Progress,
    ) -> Result<Vec<f64>> {
        let count = combinations.len();
        let mut tried = rows.select((0..rows.len() * count).map(|index| index / count));
        let places = self.schema.number_places();
        for index in 0..tried.len() {
            for &(column, value) in &combinations[index % count] {
                tried.set_cell(index, (column, places[column]), value as u16, f64::NAN);
            }
        }
        let (scores, ones) = (self.joint().log_likelihoods(&tried, progress)?, vec![1.0; count]);
        Ok(scores.chunks(count).flat_map(|scores| mix(&ones, scores.iter().copied()).1).collect())
    }

    fn listing(&self, combinations: &[Vec<Primitive>], shares: Vec<f64>, numbered: bool) -> Sheet {
        let (mut sheet, count) = (Sheet::default(), combinations.len());
        for (place, &(column, _)) in combinations[0].iter().enumerate() {
            let variable = &self.variables()[column];
            let names = variable.values().names().map(String::from).collect();
            let codes =
                (0..shares.len()).map(|at| combinations[at % count][place].1 as u32).collect();
            let name = unused_name(&sheet, variable.name());
            sheet = sheet.with(name, Column::Text(Texts { names, codes }));
        }
        if numbered {
            let rows = row_numbers((0..shares.len()).map(|at| at / count));
            sheet.columns.insert(0, (unused_name(&sheet, "row"), rows));
        }
        let name = unused_name(&sheet, "probability");
        sheet.with(name, Column::Number(shares))
    }
}

/// Whether any column is named more than once.
pub(super) fn repeats(asked: &[usize], given: &[Primitive]) -> bool {
    let mut columns: Vec<_> =
        given.iter().map(|&(column, _)| column).chain(asked.iter().copied()).collect();
    columns.sort_unstable();
    columns.windows(2).any(|pair| pair[0] == pair[1])
}
