//! How a sheet's cells become coded rows.

use std::borrow::Cow;

use super::TableLearner;
use super::covariates::{Covariate, TERMS};
use super::header::{column_names, column_of, find_column, header_rows};
use super::notation::{Notation, number};
use super::numbers::quantity::Quantity;
use super::rows::{CodedRows, EMPTY};
use super::variable::{Role, Seen, Variable, is_empty};
use crate::data::{Alphabet, Column, Sheet, Texts, composed, rescale_weights};
use crate::error::ensure;
use crate::limits::Limit;
use crate::wording::counted;
use crate::{Error, Hint, Matrix, Progress, Result};

/// The values of all columns together. A tree is found from the counts of every pair.
const VALUES: Limit = Limit { of: "values in all columns together", most: 100_000 };
/// A heavier row would take counts past what `f32` can hold once they are multiplied.
const HEAVIEST: f64 = 1e15;
/// What R and spreadsheets write where there is no value.
const NOT_AVAILABLE: &[&str] =
    &["NA", "<NA>", "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"];

/// The modelled columns, and how their cells are read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Schema {
    pub variables: Vec<Variable>,
    pub missing: Vec<String>,
    pub weight: Option<String>,
    pub survey_weights: bool,
    /// The columns that name the rows.
    pub ids: Vec<String>,
    pub covariates: Vec<Covariate>,
    /// What a category that training did not have takes from its row's score, in nats.
    pub new_category_cost: f64,
}

/// A sheet, as one model reads it.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    /// What the reader should be told: columns that are absent, and categories that are new.
    pub notes: Vec<String>,
    /// Who hears how far work on this table has come.
    pub progress: Progress,
    /// Without its [`header_rows`].
    pub(super) sheet: Cow<'a, Sheet>,
    pub(super) names: Alphabet,
    pub(super) rows: CodedRows,
    /// For each row, how many of its categories are new.
    pub(super) new_categories: Vec<u32>,
    /// For each row, 1 and then the terms of its covariates.
    pub(super) design: Matrix,
    pub(super) missing: Vec<String>,
}

impl Schema {
    /// The schema of a training sheet, with notes on the columns that are not plain categories.
    pub fn infer(sheet: &Sheet, learner: &TableLearner) -> Result<(Self, Vec<Hint>)> {
        let (names, sheet) = (column_names(sheet)?, &*body(sheet).0);
        ensure(sheet.rows() > 0, "the table has no rows")?;
        let find = |given: &[String]| given.iter().map(|name| find_column(&names, name)).collect();
        let [weight, ignored, forced, ids, covariates]: [Result<Vec<_>>; 5] = [
            learner.weight.as_slice(),
            &learner.ignore,
            &learner.categorical,
            &learner.id,
            &learner.covariates,
        ]
        .map(find);
        let (weight, ignored, forced, ids, covariates) =
            (weight?.pop(), ignored?, forced?, ids?, covariates?);
        let mut schema = Self {
            missing: learner.missing.clone(),
            weight: weight.map(|column| names.name(column as u32).into()),
            survey_weights: learner.survey_weights,
            ..Self::default()
        };
        schema
            .missing
            .extend(NOT_AVAILABLE.iter().filter(|_| !learner.keep_na).map(|&text| text.into()));
        let mut weights = schema.weights(sheet, &names)?;
        rescale_weights(&mut weights, schema.survey_weights);
        // It is half as likely as a category that was seen once.
        schema.new_category_cost = (2.0 * weights.iter().sum::<f64>().max(1.0)).ln();
        let (mut notes, mut markers) = (Vec::new(), Alphabet::default());
        for (index, (name, (_, column))) in names.names().zip(&sheet.columns).enumerate() {
            if ids.contains(&index) {
                schema.ids.push(name.into());
            }
            if ignored.contains(&index) || ids.contains(&index) || weight == Some(index) {
                continue;
            }
            let texts = texts(column);
            let values: Vec<_> = texts.names.iter().map(|text| composed(text.trim())).collect();
            let mut seen: Vec<_> =
                values.iter().map(|text| Seen { text, rows: 0, weight: 0.0 }).collect();
            for (&code, weight) in texts.codes.iter().zip(&weights) {
                seen[code as usize].rows += 1;
                seen[code as usize].weight += weight;
            }
            seen.retain(|seen| seen.rows > 0 && !is_empty(seen.text, &learner.missing));
            for marker in seen.extract_if(.., |seen| is_empty(seen.text, &schema.missing)) {
                markers.intern(marker.text);
            }
            if covariates.contains(&index) {
                let texts = seen.iter().map(|seen| seen.text).collect();
                schema.covariates.push(Covariate::infer(name, texts, forced.contains(&index))?);
                continue;
            }
            let left_out = Hint::from(format!("column {name:?} is left out: "));
            match Variable::infer(name, seen, forced.contains(&index))? {
                Role::Modelled(variable) => schema.variables.push(*variable),
                Role::Unused(reason) => notes.push(left_out.then(reason)),
                Role::Id => {
                    notes.push(left_out.then("it holds ids"));
                    schema.ids.push(name.into());
                }
            }
        }
        if schema.variables.is_empty() {
            let message = Hint::from("no column is left to model");
            let message = notes.into_iter().fold(message, |all, note| all.then("\n  ").then(note));
            let help = hint!("name the columns that hold categories with {categorical}");
            return Err(Error::input(message).help(help));
        }
        notes.extend(schema.note_on_numbers());
        if !markers.is_empty() {
            let markers = some_of(&markers.names().collect::<Vec<_>>());
            notes.push(hint!(
                "cells that say {} count as empty; {keep_na} makes them a category",
                markers
            ));
        }
        TERMS
            .check(schema.terms().len())
            .map_err(|e| e.help(hint!("name fewer {covariates}, or group their values")))?;
        VALUES
            .check(schema.sizes().iter().sum())
            .map_err(|e| e.help(hint!("leave some out with {ignore}")))?;
        Ok((schema, notes))
    }

    fn note_on_numbers(&self) -> Option<Hint> {
        let numeric: Vec<_> =
            self.variables.iter().filter(|v| v.is_cut()).map(Variable::name).collect();
        let note = hint!(
            "read as numbers: {}; name any that hold codes with {categorical}",
            some_of(&numeric)
        );
        (!numeric.is_empty()).then_some(note)
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.variables.iter().map(|variable| variable.values().len()).collect()
    }

    pub fn names(&self) -> Alphabet {
        self.variables.iter().map(Variable::name).collect()
    }

    /// The columns of numbers, each with its index.
    pub fn quantities(&self) -> Vec<(usize, &Quantity)> {
        let numbered = self.variables.iter().enumerate();
        numbered
            .filter_map(|(column, variable)| Some((column, variable.quantity.as_ref()?)))
            .collect()
    }

    /// For each variable that holds numbers, its place among a row's numbers.
    pub fn number_places(&self) -> Vec<Option<usize>> {
        let mut places = 0..;
        self.variables.iter().map(|v| if v.is_cut() { places.next() } else { None }).collect()
    }

    /// The names of the columns of a design matrix.
    pub fn terms(&self) -> Vec<String> {
        let terms = self.covariates.iter().flat_map(Covariate::terms);
        ["(intercept)".into()].into_iter().chain(terms).collect()
    }

    /// Rows with every cell empty.
    pub fn blank(&self, count: usize) -> CodedRows {
        CodedRows::blank(self.sizes(), count).with_width(self.quantities().len())
    }

    /// Codes a sheet, taking `missing` for more markers of an empty cell.
    pub fn read<'a>(&self, sheet: &'a Sheet, missing: &[String]) -> Result<Table<'a>> {
        let (names, missing) = (column_names(sheet)?, [&self.missing, missing].concat());
        let (sheet, note) = body(sheet);
        let (mut rows, mut notes, mut absent) =
            (self.blank(sheet.rows()), Vec::from_iter(note), vec![]);
        let mut new_categories = vec![0; sheet.rows()];
        for (index, (variable, place)) in
            self.variables.iter().zip(self.number_places()).enumerate()
        {
            let Some(found) = column_of(&names, variable.name()) else {
                absent.push(variable.name());
                continue;
            };
            let (texts, mut new) = (texts(&sheet.columns[found].1), Vec::new());
            let code = |text| {
                let filled =
                    Some(str::trim(text)).filter(|text| !variable.is_empty_cell(text, &missing))?;
                Some(variable.code(filled).unwrap_or_else(|| {
                    new.push(filled);
                    (EMPTY, f64::NAN)
                }))
            };
            let codes: Vec<_> = texts.names.iter().map(String::as_str).map(code).collect();
            for (row, &text) in texts.codes.iter().enumerate() {
                let (code, number) = codes[text as usize].unwrap_or((EMPTY, f64::NAN));
                rows.set_cell(row, (index, place), code, number);
                let is_new = codes[text as usize].is_some() && code == EMPTY;
                new_categories[row] += u32::from(is_new && !variable.is_cut());
            }
            if !new.is_empty() {
                let (name, new) = (variable.name(), some_of(&new));
                let what = match variable.is_cut() {
                    true => "texts among its numbers, which count as empty",
                    false => "new values, which tell nothing of the other columns",
                };
                notes.push(format!("column {name:?} has {what}: {new}"));
            }
        }
        if absent.len() == self.variables.len() {
            let error = Error::input("the table has none of the model's columns");
            return Err(error.help(format!("its header should name {}", some_of(&absent))));
        }
        let terms = self.terms().len();
        let (mut design, mut first) = (
            Matrix::from_fn(rows.len(), terms, |_, term| if term == 0 { 1.0 } else { f64::NAN }),
            1,
        );
        for covariate in &self.covariates {
            match column_of(&names, &covariate.name) {
                Some(found) => {
                    covariate.read(&texts(&sheet.columns[found].1), &missing, &mut design, first)
                }
                None => absent.push(&covariate.name),
            }
            first += covariate.terms().len();
        }
        if !absent.is_empty() {
            notes.push(format!("absent columns count as empty: {}", some_of(&absent)));
        }
        rows.weights = self.weights(&sheet, &names)?;
        Ok(Table {
            notes,
            progress: Progress::default(),
            sheet,
            names,
            rows,
            new_categories,
            design,
            missing,
        })
    }

    fn weights(&self, sheet: &Sheet, names: &Alphabet) -> Result<Vec<f64>> {
        match self.weight.as_ref().and_then(|name| column_of(names, name)) {
            Some(found) => weights(&sheet.columns[found].1)
                .map_err(|error| error.at(format!("column {:?}", names.name(found as u32)))),
            None => Ok(vec![1.0; sheet.rows()]),
        }
    }

    pub fn validate(&self) -> Result<()> {
        let named = !self.variables.is_empty() && self.names().len() == self.variables.len();
        let sound = self.variables.iter().all(Variable::is_sound)
            && (0.0..1e3).contains(&self.new_category_cost);
        ensure(named && sound, "its columns are unsound")?;
        TERMS.check(self.terms().len())?;
        VALUES.check(self.sizes().iter().sum())
    }
}

/// A sheet without the rows that continue its header, and a note if it had any.
fn body(sheet: &Sheet) -> (Cow<'_, Sheet>, Option<String>) {
    let header = header_rows(sheet);
    if header.is_empty() {
        return (Cow::Borrowed(sheet), None);
    }
    let rows: Vec<_> = (0..sheet.rows()).filter(|row| header.binary_search(row).is_err()).collect();
    let select = |(name, column): &(String, Column)| {
        let column = match column {
            Column::Text(texts) => Column::Text(rows.iter().map(|&row| texts.get(row)).collect()),
            other => other.select(&rows),
        };
        (name.clone(), column)
    };
    let note =
        format!("skipped {} of a survey tool's header", counted(header.len(), "further row"));
    (Cow::Owned(Sheet { columns: sheet.columns.iter().map(select).collect() }), Some(note))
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

fn weights(column: &Column) -> Result<Vec<f64>> {
    let texts = texts(column);
    let notation = Notation::infer(&texts.names.iter().map(|text| text.trim()).collect::<Vec<_>>());
    let weight = |row| {
        let text = texts.get(row);
        notation
            .read(text.trim())
            .filter(|_| !notation.is_time())
            .or_else(|| number(text.trim()))
            .filter(|weight| (0.0..=HEAVIEST).contains(weight))
            .ok_or_else(|| {
                let error = Error::input(format!("{text:?} is not a weight"))
                    .at(format!("row {}", row + 1));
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
