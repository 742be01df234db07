//! Filling empty cells.

use rand::RngExt;
use rayon::prelude::*;
use serde::Deserialize;

use super::{row_numbers, unused_name};
use crate::data::{Column, Sheet, Texts};
use crate::kernel::likeliest;
use crate::random::stream;
use crate::table::header::column_of;
use crate::table::joint::Joint;
use crate::table::learn::Resampler;
use crate::table::rows::CodedRows;
use crate::table::schema::texts;
use crate::table::{Table, TableModel, Variable};
use crate::{Error, Result};

/// How to fill empty cells. By default each gets its likeliest value, or for a number its mean.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Imputing {
    /// Add `NAME_probability` for each column with filled cells: the probability of the value put
    /// there, or of a number's range.
    pub probabilities: bool,
    /// Draw each row's empty cells jointly, this many times, and number the copies in `imputation`.
    /// Each copy is drawn from a model that is learned again from resampled rows.
    pub draws: Option<usize>,
    /// The seed of the draws.
    pub seed: u64,
}

/// What goes into one empty cell.
struct Filling {
    /// Its row in the answer.
    row: usize,
    text: String,
    probability: f64,
}

impl TableModel {
    /// The table's sheet with its empty cells filled. Every other cell keeps its text, and so do
    /// new categories and the columns that the model left out.
    pub fn impute(&self, table: &Table, settings: &Imputing) -> Result<Sheet> {
        self.check_read(table)?;
        let (copies, count) = (settings.draws.unwrap_or(1), table.rows.len());
        if copies == 0 {
            return Err(Error::setting(hint!("{draws} must be at least 1")));
        }
        super::sample::CELLS.check_product(&[copies, count, table.sheet.columns.len()])?;
        let (fillings, names) = (self.fillings(table, settings)?, &table.names);
        let mut by_column = vec![None; names.len()];
        for (variable, fillings) in self.variables().iter().zip(&fillings) {
            column_of(names, variable.name())
                .into_iter()
                .for_each(|column| by_column[column] = Some((variable, fillings)));
        }
        let (mut sheet, mut added) = (Sheet::default(), Vec::new());
        for ((name, column), own) in table.sheet.columns.iter().zip(by_column) {
            let mut cells = texts(column).into_owned();
            cells.codes = cells.codes.repeat(copies);
            let own: Vec<_> = own.map_or_else(Vec::new, |(variable, fillings)| {
                let empty = |row| variable.is_empty_cell(cells.get(row), &table.missing);
                fillings.iter().filter(|filling| empty(filling.row)).collect()
            });
            if !own.is_empty() {
                let mut filled: Vec<_> = (0..copies * count).map(|row| cells.get(row)).collect();
                own.iter().for_each(|filling| filled[filling.row] = &filling.text);
                cells = filled.into_iter().collect();
            }
            if settings.probabilities && !own.is_empty() {
                let mut probabilities = vec![f64::NAN; copies * count];
                own.iter().for_each(|filling| probabilities[filling.row] = filling.probability);
                added.push((format!("{name}_probability"), Column::Number(probabilities)));
            }
            sheet = sheet.with(name, retyped(cells, column));
        }
        if settings.draws.is_some() {
            let copy = row_numbers((0..copies * count).map(|row| row / count));
            added.push(("imputation".into(), copy));
        }
        Ok(added.into_iter().fold(sheet, |sheet, (name, column)| {
            let name = unused_name(&sheet, &name);
            sheet.with(name, column)
        }))
    }

    /// For each variable, what goes into its empty cells in every copy of the table.
    fn fillings(&self, table: &Table, settings: &Imputing) -> Result<Vec<Vec<Filling>>> {
        let mut gappy: Vec<_> = table.rows.gaps().map(|(row, _)| row).collect();
        gappy.dedup();
        let (rows, progress) = (table.rows.select(gappy.iter().copied()), &table.progress);
        let drawn = match settings.draws.filter(|_| rows.len() > 0) {
            Some(draws) => self.draws(table, &rows, draws, settings.seed)?,
            None => Vec::new(),
        };
        let posteriors = match drawn.is_empty() || settings.probabilities {
            true => Some(self.joint().posteriors(&rows, progress)?),
            false => None,
        };
        let mut fillings: Vec<_> = self.variables().iter().map(|_| Vec::new()).collect();
        let (places, mut first) = (self.schema.number_places(), 0);
        for (gap, (row, column)) in rows.gaps().enumerate() {
            let variable = &self.variables()[column];
            let posterior = posteriors
                .as_ref()
                .map(|all| (&all.shares[first..][..rows.sizes[column]], all.means[gap]));
            first += rows.sizes[column];
            let draws = drawn.iter().map(|copy| {
                let (code, number) =
                    (copy.row(row)[column], places[column].map(|at| copy.numbers(row)[at]));
                (code, variable.text(code, number.unwrap_or(f64::NAN)))
            });
            let guess = posterior
                .filter(|_| drawn.is_empty())
                .map(|(shares, mean)| best_guess(variable, shares, mean));
            fillings[column].extend(draws.chain(guess).enumerate().map(|(copy, (code, text))| {
                Filling {
                    row: copy * table.rows.len() + gappy[row],
                    text,
                    probability: posterior
                        .map_or(f64::NAN, |(shares, _)| shares[usize::from(code)]),
                }
            }));
        }
        Ok(fillings)
    }

    /// Copies of some of a table's rows, each completed by a model of its own.
    fn draws(
        &self,
        table: &Table,
        rows: &CodedRows,
        count: usize,
        seed: u64,
    ) -> Result<Vec<CodedRows>> {
        let resampler = Resampler::new(self, &table.rows);
        let draw = |copy: usize| {
            let (mut random, done) = (stream(seed, copy as u64), copy as f64 / count as f64);
            let progress = table.progress.part(done..done);
            let (mixture, numbers) = &resampler.draw(&mut random, &progress)?;
            Joint { mixture, numbers, ..self.joint() }.complete(rows, random.random(), &progress)
        };
        (0..count).into_par_iter().with_max_len(1).map(draw).collect()
    }
}

/// The likeliest category, or the mean of a number. A number that is known only by its range gets
/// its median.
fn best_guess(variable: &Variable, shares: &[f64], mean: f64) -> (u16, String) {
    let Some(quantity) = &variable.quantity else {
        let code = likeliest(shares) as u16;
        return (code, variable.text(code, mean));
    };
    let mut left = 0.5;
    for (code, (share, examples)) in shares.iter().zip(&quantity.examples).enumerate() {
        if left < *share {
            let rank = (left / share * examples.len() as f64) as usize;
            return (code as u16, examples[rank.min(examples.len() - 1)].clone());
        }
        left -= share;
    }
    (quantity.code(quantity.round(mean)), quantity.text(mean))
}

/// The cells in the type that the column had, if they can all take it.
fn retyped(cells: Texts, like: &Column) -> Column {
    fn parsed<T: std::str::FromStr + Copy>(cells: &Texts) -> Option<Vec<T>> {
        let parse = |text: &String| if text.is_empty() { "NaN" } else { text }.parse().ok();
        let values: Vec<T> = cells.names.iter().map(parse).collect::<Option<_>>()?;
        Some(cells.codes.iter().map(|&code| values[code as usize]).collect())
    }
    let typed = match like {
        Column::Text(_) => None,
        Column::Integer(_) => parsed(&cells).map(Column::Integer),
        Column::Number(_) => parsed(&cells).map(Column::Number),
        Column::Flag(_) => parsed(&cells).map(Column::Flag),
    };
    typed.unwrap_or(Column::Text(cells))
}
