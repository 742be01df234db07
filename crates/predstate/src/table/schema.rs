//! How a sheet's cells become coded rows.

use std::borrow::Cow;

use super::TableLearner;
use super::rows::{EMPTY, Rows};
use super::variable::{Variable, is_empty, number};
use crate::data::{Alphabet, Column, Sheet, Texts, composed};
use crate::error::ensure;
use crate::limits::Limit;
use crate::{Error, Progress, Result};

/// The values of all columns together. A tree is found from the counts of every pair.
const VALUES: Limit = Limit { of: "values in all columns together", most: 100_000 };
/// A heavier row would take counts past what `f32` can hold once they are multiplied.
const HEAVIEST: f64 = 1e15;

/// The modelled columns, and how their cells are read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schema {
    pub variables: Vec<Variable>,
    pub(crate) missing: Vec<String>,
    pub(crate) weight: Option<String>,
}

/// A sheet, as one model reads it.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    /// What the reader should be told: columns that are absent, and categories that are new.
    pub notes: Vec<String>,
    /// Who hears how far work on this table has come.
    pub progress: Progress,
    pub(super) sheet: &'a Sheet,
    pub(super) rows: Rows,
    pub(super) missing: Vec<String>,
}

impl Schema {
    /// The schema of a training sheet, with a note for each column that is left out or cut.
    pub fn infer(sheet: &Sheet, learner: &TableLearner) -> Result<(Self, Vec<String>)> {
        let names = column_names(sheet)?;
        ensure(sheet.rows() > 0, "the table has no rows")?;
        for name in learner.weight.iter().chain(&learner.ignore).chain(&learner.categorical) {
            find_column(&names, name)?;
        }
        let (mut variables, mut notes) = (Vec::new(), Vec::new());
        for (name, column) in &sheet.columns {
            let name = &composed(name.trim()).into_owned();
            if learner.ignore.contains(name) || learner.weight.as_ref() == Some(name) {
                continue;
            }
            let texts = texts(column);
            let values: Vec<_> = texts.names.iter().map(|text| composed(text.trim())).collect();
            let mut counts: Vec<_> = values.iter().map(|value| (&**value, 0)).collect();
            texts.codes.iter().for_each(|&code| counts[code as usize].1 += 1);
            counts.retain(|&(text, count)| count > 0 && !is_empty(text, &learner.missing));
            match Variable::infer(name, counts, learner.categorical.contains(name)) {
                Ok(variable) => {
                    let ranges = variable.is_cut().then_some(variable.values().len());
                    notes.extend(ranges.map(|n| format!("column {name:?} is cut into {n} ranges")));
                    variables.push(variable);
                }
                Err(reason) => notes.push(format!("column {name:?} is left out: {reason}")),
            }
        }
        if variables.is_empty() {
            notes.insert(0, "no column is left to model".into());
            let help = hint!("name the columns that hold categories with {categorical}");
            return Err(Error::input(notes.join("\n  ")).help(help));
        }
        let schema =
            Self { variables, missing: learner.missing.clone(), weight: learner.weight.clone() };
        VALUES
            .check(schema.sizes().iter().sum())
            .map_err(|e| e.help(hint!("leave some out with {ignore}")))?;
        Ok((schema, notes))
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.variables.iter().map(|variable| variable.values().len()).collect()
    }

    pub fn names(&self) -> Alphabet {
        self.variables.iter().map(Variable::name).collect()
    }

    /// Codes a sheet, taking `missing` for more markers of an empty cell.
    pub fn read<'a>(&self, sheet: &'a Sheet, missing: &[String]) -> Result<Table<'a>> {
        let (names, missing) = (column_names(sheet)?, [&self.missing, missing].concat());
        let (mut rows, mut notes, mut absent) =
            (Rows::blank(self.sizes(), sheet.rows()), vec![], vec![]);
        for (index, variable) in self.variables.iter().enumerate() {
            let Some(found) = column_of(&names, variable.name()) else {
                absent.push(variable.name());
                continue;
            };
            let (texts, mut new) = (texts(&sheet.columns[found].1), Vec::new());
            let code = |text| {
                let filled =
                    Some(str::trim(text)).filter(|text| !variable.is_empty_cell(text, &missing))?;
                variable.code(filled).or_else(|| {
                    new.push(filled);
                    None
                })
            };
            let codes: Vec<_> = texts.names.iter().map(String::as_str).map(code).collect();
            for (row, &text) in rows.cells.chunks_mut(self.variables.len()).zip(&texts.codes) {
                row[index] = codes[text as usize].unwrap_or(EMPTY);
            }
            if !new.is_empty() {
                let (name, new) = (variable.name(), some_of(&new));
                notes.push(format!("column {name:?} has new values, which count as empty: {new}"));
            }
        }
        if absent.len() == self.variables.len() {
            let error = Error::input("the table has none of the model's columns");
            return Err(error.help(format!("its header should name {}", some_of(&absent))));
        }
        if !absent.is_empty() {
            notes.push(format!("absent columns count as empty: {}", some_of(&absent)));
        }
        if let Some((name, column)) =
            self.weight.as_ref().and_then(|name| Some(&sheet.columns[column_of(&names, name)?]))
        {
            rows.weights = weights(column).map_err(|error| error.at(format!("column {name:?}")))?;
        }
        Ok(Table { notes, progress: Progress::default(), sheet, rows, missing })
    }

    pub fn validate(&self) -> Result<()> {
        let named = !self.variables.is_empty() && self.names().len() == self.variables.len();
        ensure(named && self.variables.iter().all(Variable::is_sound), "its columns are unsound")?;
        VALUES.check(self.sizes().iter().sum())
    }
}

/// The column of that name, or else the only one that differs from it in letter case.
pub(super) fn column_of(names: &Alphabet, name: &str) -> Option<usize> {
    names.id(name).map(|id| id as usize).or_else(|| {
        let name = name.to_lowercase();
        let mut alike =
            names.names().enumerate().filter(|(_, other)| other.trim().to_lowercase() == name);
        alike.next().filter(|_| alike.next().is_none()).map(|(column, _)| column)
    })
}

/// The index of a column, or an error that suggests others.
pub(super) fn find_column(names: &Alphabet, name: &str) -> Result<usize> {
    names.id(name).map(|id| id as usize).ok_or_else(|| {
        Error::input(format!("there is no column {name:?}"))
            .help(format!("the nearest are {}", names.nearest(name)))
    })
}

/// Any column's cells as text.
pub(super) fn texts(column: &Column) -> Cow<'_, Texts> {
    let written = |number: &f64| if number.is_nan() { String::new() } else { number.to_string() };
    Cow::Owned(match column {
        Column::Text(texts) => return Cow::Borrowed(texts),
        Column::Integer(cells) => cells.iter().map(i64::to_string).collect(),
        Column::Number(cells) => cells.iter().map(written).collect(),
        Column::Flag(cells) => cells.iter().map(bool::to_string).collect(),
    })
}

pub(super) fn column_names(sheet: &Sheet) -> Result<Alphabet> {
    let mut names = Alphabet::default();
    for (index, (name, column)) in sheet.columns.iter().enumerate() {
        ensure(column.rows() == sheet.rows(), "the columns differ in length")?;
        // Columns with no name, as after a last separator, are told apart by their place.
        let name = if name.trim().is_empty() {
            " ".repeat(index + 1).into()
        } else {
            composed(name.trim())
        };
        if names.intern(&name) as usize != index {
            return Err(Error::input(format!("two columns are named {name:?}")).help("rename one"));
        }
    }
    Ok(names)
}

fn weights(column: &Column) -> Result<Vec<f64>> {
    let texts = texts(column);
    let weight = |row| {
        let text = texts.get(row);
        number(text.trim()).filter(|weight| (0.0..=HEAVIEST).contains(weight)).ok_or_else(|| {
            let error =
                Error::input(format!("{text:?} is not a weight")).at(format!("row {}", row + 1));
            error.help(format!("a weight is a number from 0 to {HEAVIEST:e}"))
        })
    };
    (0..column.rows()).map(weight).collect()
}

/// The first few names, quoted, for a message.
fn some_of(names: &[&str]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("{name:?}")).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
