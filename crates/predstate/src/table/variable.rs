//! One column's values: categories, or numbers in ranges.

use super::notation::{Notation, number};
use super::numbers::histogram::Histogram;
use super::numbers::quantity::Quantity;
use crate::data::{Alphabet, composed};
use crate::limits::Limit;
use crate::{Hint, Result};

/// A column with no more distinct values than this is read as categories, if they repeat.
const FEW: usize = 20;
/// A column with no more than this always is.
const VERY_FEW: usize = 7;
pub(super) const CATEGORIES: Limit = Limit { of: "categories in one column", most: 1000 };
/// A column of numbers may have this share of other texts, such as `<5` or `refused`.
const STRAY_SHARE: f64 = 0.1;
/// What R, spreadsheets, databases and people write where a number is missing.
const NO_NUMBER: &[&str] = &["NA", "N/A", "#N/A", "NaN", "NULL", "None", "\\N", "?", ".", "-"];

/// A modelled column.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub(crate) name: String,
    pub(crate) values: Alphabet,
    /// For a column of numbers, whose values are its ranges.
    pub(crate) quantity: Option<Quantity>,
}

/// A distinct text of a column, with the number and the weight of its rows.
#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    pub text: &'a str,
    pub rows: usize,
    pub weight: f64,
}

/// What becomes of a column.
pub(super) enum Role {
    Modelled(Box<Variable>),
    /// It names its rows.
    Id,
    /// It is left out, for this reason.
    Unused(Hint),
}

impl Variable {
    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names of its values: its categories, or its ranges, as in `18 to 24`.
    pub fn values(&self) -> &Alphabet {
        &self.values
    }

    /// The same for a page that others see: no range is named by one row's own number.
    pub fn public_values(&self) -> Vec<String> {
        match &self.quantity {
            Some(quantity) if !quantity.examples.is_empty() => quantity.rounded().names(),
            _ => self.values.names().map(String::from).collect(),
        }
    }

    /// Whether it holds numbers, and its values are their ranges.
    pub fn is_cut(&self) -> bool {
        self.quantity.is_some()
    }

    /// What to make of a column, given its texts. One that is `forced` holds categories.
    pub(super) fn infer(name: &str, mut texts: Vec<Seen>, forced: bool) -> Result<Role> {
        texts.sort_unstable_by_key(|seen| seen.text);
        merge(&mut texts, |a, b| a == b);
        let notation = Notation::infer(&texts.iter().map(|seen| seen.text).collect::<Vec<_>>());
        let (mut numbers, mut words) = (Vec::new(), Vec::new());
        for &seen in &texts {
            match notation.read(seen.text) {
                Some(number) => numbers.push((number, seen)),
                None if !marks_no_number(seen.text) => words.push(seen),
                None => {}
            }
        }
        numbers.sort_by(|a, b| a.0.total_cmp(&b.0));
        if numbers.len() == texts.len() {
            texts = numbers.iter().map(|&(_, seen)| seen).collect();
            merge(&mut texts, |a, b| notation.read(a) == notation.read(b));
        }
        let (distinct, filled) = (texts.len(), rows(texts.iter()));
        if distinct == 0 {
            return Ok(Role::Unused("it is empty".into()));
        }
        let all_differ = distinct == filled && distinct > 2;
        if !forced
            && (is_pandas_index(name)
                || all_differ && (names_an_id(name) || counts_rows(&texts, &notation)))
        {
            return Ok(Role::Id);
        }
        let copies = texts.iter().map(|seen| seen.weight).sum::<f64>().max(filled as f64);
        let are_many =
            |count: usize| count > FEW || count > VERY_FEW && 2.0 * count as f64 > copies;
        let is_numeric = rows(words.iter()) as f64 <= STRAY_SHARE * filled as f64;
        let histogram = Histogram::new(numbers.iter().map(|(number, seen)| (*number, seen.weight)));
        if let Some(histogram) =
            histogram.filter(|h| !forced && is_numeric && are_many(h.numbers.len()))
        {
            let quantity = Quantity::new(&histogram, notation);
            let values: Alphabet = quantity.names().iter().map(String::as_str).collect();
            if values.len() == quantity.edges.len() + 1 {
                return Ok(Role::Modelled(Box::new(Self {
                    name: name.into(),
                    values,
                    quantity: Some(quantity),
                })));
            }
        }
        if forced {
            let help = hint!("group its values, or leave it out with {ignore}");
            CATEGORIES.check(distinct).map_err(|e| e.at(format!("column {name:?}")).help(help))?;
        } else if distinct > CATEGORIES.most || distinct > FEW && 2 * distinct > filled {
            return Ok(match words[..] {
                [word] | [word, _] => Role::Unused(hint!(
                    "it mixes numbers with \"{}\", which {missing} can name",
                    word.text
                )),
                _ if all_differ && !words.iter().any(|word| word.text.contains(' ')) => Role::Id,
                _ if 2 * distinct > filled => Role::Unused(hint!(
                    "its {} different values look like ids or free text",
                    distinct
                )),
                _ => Role::Unused(hint!(
                    "it has {} categories, and the limit is {}",
                    distinct,
                    CATEGORIES.most
                )),
            });
        }
        let values = texts.iter().map(|seen| seen.text).collect();
        Ok(Role::Modelled(Box::new(Self { name: name.into(), values, quantity: None })))
    }

    /// Whether a cell is empty. Among categories, `None` may be one, unless `missing` has it.
    pub(super) fn is_empty_cell(&self, text: &str, missing: &[String]) -> bool {
        is_empty(text, missing) || self.is_cut() && marks_no_number(text.trim())
    }

    /// The code of a text, and its number, or NaN if it is a category or names a range. A number
    /// matches however it is written.
    pub(super) fn code(&self, text: &str) -> Option<(u16, f64)> {
        let by_name = || self.values.id(&composed(text)).map(|id| (id as u16, f64::NAN));
        match &self.quantity {
            Some(quantity) => {
                let found = quantity.notation.read(text).or_else(|| number(text));
                found.map(|found| (quantity.code(found), found + 0.0)).or_else(by_name)
            }
            None => by_name().or_else(|| {
                let found = number(text)?;
                let code = self.values.names().position(|name| number(name) == Some(found))?;
                Some((code as u16, f64::NAN))
            }),
        }
    }

    /// The text of a cell with this code and number.
    pub(super) fn text(&self, code: u16, number: f64) -> String {
        match &self.quantity {
            Some(quantity) => quantity.text(number),
            None => self.values.name(code.into()).into(),
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        (1..=CATEGORIES.most).contains(&self.values.len())
            && self.quantity.as_ref().is_none_or(|quantity| quantity.is_sound(self.values.len()))
    }
}

/// Adds each text to the one before it, if they are the `same`.
fn merge(texts: &mut Vec<Seen>, same: impl Fn(&str, &str) -> bool) {
    texts.dedup_by(|later, kept| {
        let same = same(later.text, kept.text);
        if same {
            (kept.rows, kept.weight) = (kept.rows + later.rows, kept.weight + later.weight);
        }
        same
    });
}

fn rows<'a>(texts: impl Iterator<Item = &'a Seen<'a>>) -> usize {
    texts.map(|seen| seen.rows).sum()
}

pub(super) fn is_empty(text: &str, missing: &[String]) -> bool {
    text.trim().is_empty() || missing.iter().any(|marker| marker.trim() == text.trim())
}

pub(super) fn marks_no_number(text: &str) -> bool {
    NO_NUMBER.iter().any(|marker| marker.eq_ignore_ascii_case(text))
}

/// What pandas calls an unnamed index when it writes Parquet, and when it reads its own CSV.
fn is_pandas_index(name: &str) -> bool {
    name.starts_with("__index_level_") || name == "Unnamed: 0"
}

fn names_an_id(name: &str) -> bool {
    let last = name.rsplit([' ', '_', '.', '-']).next().unwrap_or(name);
    // R and pandas write their row names in a first column with no name.
    last.eq_ignore_ascii_case("id")
        || name.ends_with("Id")
        || name.ends_with("ID")
        || name == super::header::unnamed(0)
}

/// Whether many sorted, distinct texts are whole numbers with few gaps, as a row's number is.
fn counts_rows(texts: &[Seen], notation: &Notation) -> bool {
    let whole: Option<Vec<i64>> = texts.iter().map(|seen| seen.text.parse().ok()).collect();
    whole.filter(|_| *notation == Notation::Plain).is_some_and(|ids| {
        let span = ids[ids.len() - 1].abs_diff(ids[0]) as usize;
        ids.len() > FEW && span < 2 * ids.len()
            || ids.len() > VERY_FEW && span < ids.len() && ids[0] <= 1
    })
}
