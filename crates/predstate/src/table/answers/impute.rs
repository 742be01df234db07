//! Filling empty cells.

use rand::RngExt;
use serde::Deserialize;

use super::{row_numbers, unused_name};
use crate::data::{Column, Sheet, Texts};
use crate::kernel::likeliest;
use crate::random::stream;
use crate::table::schema::texts;
use crate::table::schema::{column_names, column_of};
use crate::table::{Table, TableModel, Variable};
use crate::{Error, Result};

/// How to fill empty cells. By default each gets its likeliest value, or for a number its median.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Imputing {
    /// Add `NAME_probability` for each column with filled cells: the probability of the value put there.
    pub probabilities: bool,
    /// Draw each row's empty cells jointly, this many times, and number the copies in `imputation`.
    pub draws: Option<usize>,
    /// The seed of the draws.
    pub seed: u64,
}

/// What goes into one empty cell.
struct Filling<'a> {
    /// Its row in the answer.
    row: usize,
    text: &'a str,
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
        let (fillings, names) = (self.fillings(table, settings)?, column_names(table.sheet)?);
        let mut by_column = vec![None; names.len()];
        for (variable, fillings) in self.variables().iter().zip(&fillings) {
            column_of(&names, variable.name())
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
                own.iter().for_each(|filling| filled[filling.row] = filling.text);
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
    fn fillings(&self, table: &Table, settings: &Imputing) -> Result<Vec<Vec<Filling<'_>>>> {
        let mut gappy: Vec<_> = table.rows.gaps().map(|(row, _)| row).collect();
        gappy.dedup();
        let (rows, progress) = (table.rows.select(gappy.iter().copied()), &table.progress);
        let posteriors = self.mixture.posteriors(&rows, progress)?;
        let drawn = settings.draws.map(|draws| {
            let copies = rows.select((0..draws).flat_map(|_| 0..rows.len()));
            self.mixture.complete(&copies, settings.seed, progress)
        });
        let (drawn, mut random) = (drawn.transpose()?, stream(settings.seed, u64::MAX));
        let mut fillings: Vec<_> = self.variables().iter().map(|_| Vec::new()).collect();
        for copy in 0..settings.draws.unwrap_or(1) {
            let mut rest = &posteriors[..];
            for (row, column) in rows.gaps() {
                let (variable, posterior);
                (variable, (posterior, rest)) =
                    (&self.variables()[column], rest.split_at(rows.sizes[column]));
                let (code, rank) = match &drawn {
                    Some(drawn) => (drawn.row(copy * rows.len() + row)[column], random.random()),
                    None => best_guess(variable, posterior),
                };
                fillings[column].push(Filling {
                    row: copy * table.rows.len() + gappy[row],
                    text: variable.text(code, rank),
                    probability: posterior[usize::from(code)],
                });
            }
        }
        Ok(fillings)
    }
}

/// The likeliest category; or the range that holds the median, and the median's rank in it.
fn best_guess(variable: &Variable, posterior: &[f64]) -> (u16, f64) {
    let mut left = 0.5;
    for (code, share) in posterior.iter().enumerate().filter(|_| variable.is_cut()) {
        if left < *share {
            return (code as u16, left / share);
        }
        left -= share;
    }
    (likeliest(posterior) as u16, 0.5)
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
