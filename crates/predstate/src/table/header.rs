//! A sheet's header: a name for each column, and the further header rows of survey tools.

use super::notation::number;
use super::schema::texts;
use super::variable::marks_no_number;
use crate::data::{Alphabet, Column, Sheet, Texts, composed};
use crate::error::ensure;
use crate::{Error, Result};

/// The name of a column that has none.
pub(super) fn unnamed(index: usize) -> String {
    format!("column {}", index + 1)
}

/// A different name for each column. The second `Other` is `Other (2)`.
pub(super) fn column_names(sheet: &Sheet) -> Result<Alphabet> {
    let given: Vec<_> = sheet.columns.iter().map(|(name, _)| composed(name.trim())).collect();
    let (taken, mut names): (Alphabet, _) =
        (given.iter().map(|name| &**name).collect(), Alphabet::default());
    let mut repeats = vec![1; taken.len()];
    for (index, ((_, column), own)) in sheet.columns.iter().zip(&given).enumerate() {
        ensure(column.rows() == sheet.rows(), "the columns differ in length")?;
        let stem = if own.is_empty() { unnamed(index) } else { own.to_string() };
        let (mut name, repeat) = (stem.clone(), &mut repeats[taken.id(own).unwrap_or(0) as usize]);
        while names.id(&name).is_some() || name != *own && taken.id(&name).is_some() {
            *repeat += 1;
            name = format!("{stem} ({repeat})");
        }
        names.intern(&name);
    }
    Ok(names)
}

/// The column of that name, or else the only one that differs from it in letter case. No name at
/// all is that of the only unnamed column.
pub(super) fn column_of(names: &Alphabet, name: &str) -> Option<usize> {
    names.id(name).map(|id| id as usize).or_else(|| {
        let name = name.to_lowercase();
        let mut alike = names.names().enumerate().filter(|&(index, other)| {
            other.to_lowercase() == name || name.is_empty() && other == unnamed(index)
        });
        alike.next().filter(|_| alike.next().is_none()).map(|(column, _)| column)
    })
}

/// The index of a column, or an error that suggests others.
pub(super) fn find_column(names: &Alphabet, name: &str) -> Result<usize> {
    names.id(&composed(name.trim())).map(|id| id as usize).ok_or_else(|| {
        Error::input(format!("there is no column {name:?}")).help(names.advice(name))
    })
}

/// The rows of a sheet that continue its header, in order.
///
/// Qualtrics writes a row of questions and then one of `{"ImportId":…}`, in each file. Its older
/// exports, and SurveyMonkey's, have just one further row.
pub fn header_rows(sheet: &Sheet) -> Vec<usize> {
    let is_import =
        |text: &str| text.starts_with("{\"ImportId\"") || text.starts_with("{'ImportId'");
    let marked = sheet.columns.iter().find_map(|(_, column)| match column {
        Column::Text(texts) if texts.names.iter().any(|text| is_import(text)) => Some(texts),
        _ => None,
    });
    let Some(marked) = marked else {
        return if starts_with_labels(sheet) { vec![0] } else { Vec::new() };
    };
    let imports = (0..marked.codes.len()).filter(|&row| is_import(marked.get(row)));
    let mut rows: Vec<_> = imports.flat_map(|row| [row.saturating_sub(1), row]).collect();
    rows.dedup();
    rows
}

/// Whether the first row has SurveyMonkey's words, or words of its own above every column of numbers.
fn starts_with_labels(sheet: &Sheet) -> bool {
    /// With fewer rows, one with words of its own is no surprise.
    const FEWEST_ROWS: usize = 10;
    let columns = || sheet.columns.iter().map(|(_, column)| texts(column));
    let is_text =
        |(_, column): &(_, Column)| matches!(column, Column::Text(_)) && column.rows() > 0;
    if !sheet.columns.iter().all(is_text) {
        return false;
    }
    let is_alone = |texts: &Texts| !texts.codes[1..].contains(&texts.codes[0]);
    let is_label =
        |texts: &Texts| ["Response", "Open-Ended Response"].contains(&texts.get(0).trim());
    if sheet.rows() > 1 && columns().any(|texts| is_label(&texts) && is_alone(&texts)) {
        return sheet.rows() >= FEWEST_ROWS
            || columns().filter(|texts| is_label(texts)).count() > 1;
    }
    let is_blank = |text: &str| text.trim().is_empty() || marks_no_number(text.trim());
    let mut over_numbers = 0;
    for texts in columns().filter(|texts| !is_blank(texts.get(0))) {
        if number(texts.get(0).trim()).is_some() || !is_alone(&texts) {
            return false;
        }
        let others = || texts.names.iter().filter(|text| *text != texts.get(0) && !is_blank(text));
        over_numbers +=
            usize::from(others().count() > 0 && others().all(|text| number(text.trim()).is_some()));
    }
    over_numbers >= 2 && sheet.rows() >= FEWEST_ROWS
}
