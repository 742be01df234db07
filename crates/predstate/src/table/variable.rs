//! One column's values: categories, or ranges of a number.

use crate::data::{Alphabet, composed};

/// A column with no more distinct values than this is always read as categories.
const FEW: usize = 20;
/// The most values that a column may have.
pub(super) const MOST_VALUES: usize = 1000;
/// A numeric column is cut into this many ranges of about equal counts.
const RANGES: usize = 10;
/// How many of a range's numbers are kept, evenly spaced by rank. Odd, so one is the median.
const EXAMPLES: usize = 15;
/// What R, spreadsheets, databases and people write where a number is missing.
const NO_NUMBER: &[&str] = &["NA", "N/A", "#N/A", "NaN", "NULL", "None", "\\N", "?", ".", "-"];

/// A modelled column.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub(crate) name: String,
    pub(crate) values: Alphabet,
    /// For a column cut into ranges, one for each value; otherwise none.
    pub(crate) ranges: Vec<NumberRange>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NumberRange {
    pub(crate) least: f64,
    /// Numbers of the training data, as they were written.
    pub(crate) examples: Vec<String>,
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

    /// Whether its values are ranges of a number.
    pub fn is_cut(&self) -> bool {
        !self.ranges.is_empty()
    }

    /// The variable for a column, given each distinct text and its count; or why it is left out.
    pub(super) fn infer(
        name: &str,
        mut texts: Vec<(&str, usize)>,
        forced: bool,
    ) -> Result<Self, String> {
        let mut unmarked = texts.iter().filter(|(text, _)| !marks_no_number(text));
        if !forced && unmarked.clone().count() > FEW && unmarked.all(|t| number(t.0).is_some()) {
            texts.retain(|(text, _)| !marks_no_number(text));
        }
        let filled: usize = texts.iter().map(|(_, count)| count).sum();
        texts.sort_unstable();
        let words: Vec<_> = texts.iter().filter(|(text, _)| number(text).is_none()).collect();
        let (numeric, marker) =
            (words.is_empty(), words.first().filter(|_| words.len() <= 2).map(|w| w.0));
        if numeric {
            texts
                .sort_by(|a, b| number(a.0).partial_cmp(&number(b.0)).expect("numbers are finite"));
        }
        texts.dedup_by(|later, kept| {
            let same = later.0 == kept.0 || numeric && number(later.0) == number(kept.0);
            kept.1 += if same { later.1 } else { 0 };
            same
        });
        let distinct = texts.len();
        if distinct == 0 {
            return Err("it is empty".into());
        }
        if !forced
            && distinct == filled
            && distinct > 2
            && (names_an_id(name) || counts_rows(&texts))
        {
            return Err("it holds ids".into());
        }
        if !forced && numeric && distinct > FEW {
            return Ok(Self::cut(name, &texts, filled));
        }
        if distinct > MOST_VALUES || !forced && distinct > FEW && 2 * distinct > filled {
            return Err(match marker.filter(|_| !forced) {
                Some(marker) => {
                    format!("it mixes numbers with {marker:?}, which --missing can name")
                }
                None => format!("its {distinct} different values look like ids or free text"),
            });
        }
        let values = texts.iter().map(|&(text, _)| text).collect();
        Ok(Self { name: name.into(), values, ranges: Vec::new() })
    }

    /// Cuts sorted numbers so that each range takes an equal share of what the earlier ones left.
    fn cut(name: &str, mut texts: &[(&str, usize)], mut left: usize) -> Self {
        let (mut values, mut ranges) = (Alphabet::default(), Vec::new());
        while !texts.is_empty() {
            let (share, mut count) = (left.div_ceil(RANGES - ranges.len()), 0);
            let full = texts.iter().position(|text| {
                count += text.1;
                count >= share
            });
            let own;
            (own, texts) = texts.split_at(full.map_or(texts.len(), |last| last + 1));
            left -= count;
            let (first, last) = (own[0].0, own[own.len() - 1].0);
            values.intern(&if first == last { first.into() } else { format!("{first} to {last}") });
            let sorted: Vec<_> =
                own.iter().flat_map(|&(text, n)| std::iter::repeat_n(text, n)).collect();
            let example = |k: usize| sorted[(2 * k + 1) * count / (2 * EXAMPLES)].to_owned();
            let least = number(first).expect("only numbers are cut");
            ranges.push(NumberRange { least, examples: (0..EXAMPLES).map(example).collect() });
        }
        Self { name: name.into(), values, ranges }
    }

    /// Whether a cell is empty. Among categories, `NA` may be one, unless `missing` has it.
    pub(super) fn is_empty_cell(&self, text: &str, missing: &[String]) -> bool {
        is_empty(text, missing) || self.is_cut() && marks_no_number(text.trim())
    }

    /// The code of a text. A number matches however it is written, and falls in its range.
    pub(super) fn code(&self, text: &str) -> Option<u16> {
        let by_number = || {
            let found = number(text)?;
            if self.is_cut() {
                return Some(self.ranges.partition_point(|range| range.least <= found).max(1) - 1);
            }
            self.values.names().position(|name| number(name) == Some(found))
        };
        self.values
            .id(&composed(text))
            .map(|id| id as usize)
            .or_else(by_number)
            .map(|code| code as u16)
    }

    /// The text for a cell of this value: for a range, its number at a `rank` in [0, 1).
    pub(super) fn text(&self, code: u16, rank: f64) -> &str {
        match self.ranges.get(usize::from(code)) {
            Some(range) => &range.examples[(rank * EXAMPLES as f64) as usize % EXAMPLES],
            None => self.values.name(code.into()),
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        (1..=MOST_VALUES).contains(&self.values.len())
            && (!self.is_cut() || self.ranges.len() == self.values.len())
            && self.ranges.iter().all(|range| range.examples.len() == EXAMPLES)
    }
}

/// The finite number that a text is. One with a leading zero, such as `007`, is a code instead.
pub(super) fn number(text: &str) -> Option<f64> {
    let padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    text.parse().ok().filter(|number: &f64| number.is_finite() && !padded)
}

pub(super) fn is_empty(text: &str, missing: &[String]) -> bool {
    text.trim().is_empty() || missing.iter().any(|marker| marker.trim() == text.trim())
}

fn marks_no_number(text: &str) -> bool {
    NO_NUMBER.iter().any(|marker| marker.eq_ignore_ascii_case(text))
}

fn names_an_id(name: &str) -> bool {
    let last = name.rsplit([' ', '_', '.', '-']).next().unwrap_or(name);
    last.eq_ignore_ascii_case("id") || name.ends_with("Id") || name.ends_with("ID")
}

/// Whether many sorted, distinct texts are whole numbers with few gaps, as a row's number is.
fn counts_rows(texts: &[(&str, usize)]) -> bool {
    let whole: Option<Vec<i64>> = texts.iter().map(|(text, _)| text.parse().ok()).collect();
    whole.is_some_and(|ids| {
        ids.len() > FEW && ids[ids.len() - 1].abs_diff(ids[0]) < 2 * ids.len() as u64
    })
}
