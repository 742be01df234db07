//! Attributes: what kind each column is, and its cells as categories or numbers.

use predstate::data::{Alphabet, Column, Texts};

use crate::Reader;
use crate::cells::{self, Decimal};
use crate::columns::{key, names_a_code};
use crate::times::{TimeColumn, is_date};

/// One in this many of the cells of a column of numbers may be a word, such as `unknown`.
const CELLS_FOR_A_STRAY: usize = 20;
/// With fewer distinct numbers than this, words among them are levels of one scale, as in `5+`.
const FEWEST_AMOUNTS: usize = 10;

/// The texts of a column, for the rows that have one.
pub struct TextColumn {
    names: Alphabet,
    codes: Vec<u32>,
}

impl Default for TextColumn {
    fn default() -> Self {
        Self { names: Alphabet::from_iter([""]), codes: Vec::new() }
    }
}

impl TextColumn {
    #[inline]
    pub fn set(&mut self, row: usize, text: &str) {
        self.codes.resize(row, 0);
        self.codes.push(self.names.intern(text));
    }

    pub fn is_used(&self) -> bool {
        !self.codes.is_empty()
    }

    /// The column at its full length. Its first name is the empty one.
    pub fn finish(mut self, rows: usize) -> Texts {
        self.codes.resize(rows, 0);
        Texts { names: self.names.into_names(), codes: self.codes }
    }
}

/// How the cells of an attribute are read. A model keeps it, since one later file cannot show it.
#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum AttributeReading {
    Category,
    Number,
    /// A number in which a lone comma is the decimal mark.
    DecimalComma,
    /// A date, as whole seconds since 1970; `i64::MIN` for an empty cell.
    Date,
}

impl AttributeReading {
    /// The name and the kind that a model kept for a column.
    pub fn kept(reader: &Reader, name: &str) -> Option<(String, Self)> {
        let mut kept =
            reader.kept_list("attributes").into_iter().zip(reader.kept_list("attribute_kinds"));
        let (name, kind) = kept.find(|(own, _)| key(own) == key(name))?;
        Some((name, kind.parse().ok()?))
    }

    pub fn of(name: &str, texts: &Texts) -> Self {
        let mut counts = vec![0; texts.names.len()];
        texts.codes.iter().for_each(|&code| counts[code as usize] += 1);
        let filled = texts
            .names
            .iter()
            .zip(counts)
            .filter(|(text, _)| !text.is_empty() && !cells::is_null(text));
        let filled: Vec<(&String, usize)> = filled.collect();
        let all: usize = filled.iter().map(|(_, count)| count).sum();
        let strays = |fits: &dyn Fn(&str) -> bool| -> usize {
            filled.iter().filter(|(text, _)| !fits(text)).map(|(_, count)| count).sum()
        };
        let allowed = if filled.len() < FEWEST_AMOUNTS { 0 } else { all / CELLS_FOR_A_STRAY };
        let [point, comma] = [Decimal::Point, Decimal::Comma]
            .map(|mark| strays(&|text| mark.amount(text).is_some()));
        let is_padded = |text: &str| matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        match point.min(comma) <= allowed {
            _ if all == 0 => Self::Category,
            true if names_a_code(name) || filled.iter().any(|(text, _)| is_padded(text)) => {
                Self::Category
            }
            true if comma < point => Self::DecimalComma,
            true => Self::Number,
            false if strays(&is_date) <= allowed => Self::Date,
            false => Self::Category,
        }
    }

    /// The values of a column. What is no number, in a column of them, is an empty cell.
    pub fn column(self, texts: Texts, reader: &Reader) -> Column {
        let amounts = |marks: [Decimal; 2]| {
            let amount = |text: &String| marks.iter().find_map(|mark| mark.amount(text));
            texts.names.iter().map(|text| amount(text).unwrap_or(f64::NAN)).collect()
        };
        let values: Vec<f64> = match self {
            Self::Category => return Column::Text(categories(texts)),
            Self::Number => amounts([Decimal::Point, Decimal::Comma]),
            Self::DecimalComma => amounts([Decimal::Comma, Decimal::Point]),
            Self::Date => {
                let whole = |time: f64| if time.is_nan() { i64::MIN } else { time.floor() as i64 };
                let times = dates(&texts.names, reader);
                return Column::Integer(
                    texts.codes.iter().map(|&code| whole(times[code as usize])).collect(),
                );
            }
        };
        Column::Number(texts.codes.iter().map(|&code| values[code as usize]).collect())
    }
}

/// Spells each value as every format would, and numbers the values as they come.
fn categories(texts: Texts) -> Texts {
    let (mut names, mut known) = (Alphabet::default(), vec![None; texts.names.len()]);
    let recode = |&code: &u32| {
        *known[code as usize]
            .get_or_insert_with(|| names.intern(&cells::plain(&texts.names[code as usize])))
    };
    let codes = texts.codes.iter().map(recode).collect();
    Texts { names: names.into_names(), codes }
}

/// Seconds since 1970; NaN for what is no date, or could be either of two.
fn dates(texts: &[String], reader: &Reader) -> Vec<f64> {
    let read = || {
        let mut column = TimeColumn::new(reader).ok()?;
        for (row, text) in texts.iter().enumerate() {
            if !is_date(text) || column.push(text).is_err() {
                column.pad(row + 1);
            }
        }
        let readings =
            column.readings().into_iter().map(|reading| Some(column.instants(reading).ok()?.0));
        let readings: Vec<_> = readings.collect::<Option<_>>()?;
        let is_sure = |row: usize| readings.iter().all(|own| own[row] == readings[0][row]);
        Some(
            (0..texts.len())
                .map(|row| if is_sure(row) { readings[0][row].value() } else { f64::NAN })
                .collect(),
        )
    };
    read().unwrap_or_else(|| vec![f64::NAN; texts.len()])
}

/// Whether a column could help to predict: it varies, and is no id or free text of each row.
pub fn can_help(column: &Column) -> bool {
    match column {
        Column::Text(texts) => {
            texts.names.len() > 1
                && texts.names.len() <= (texts.codes.len() / 2).max(FEWEST_AMOUNTS)
        }
        Column::Number(values) => values.iter().any(|value| value.to_bits() != values[0].to_bits()),
        Column::Integer(times) => times.iter().any(|&time| time != times[0]),
        Column::Flag(_) => true,
    }
}
