//! An attribute's values, as a model knows them.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::data::{Alphabet, Column, composed};

/// What an attribute holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AttributeKind {
    Category,
    /// Whole numbers may be ids, so they are categories as well.
    Number,
    /// Trees see the time from each event to the date.
    Date,
}

#[derive(Clone, Debug)]
pub(crate) struct Attribute {
    pub name: String,
    pub kind: AttributeKind,
    /// Whether it keeps one value through a case, from its first row.
    pub is_of_case: bool,
    /// The values that several cases had, commonest first.
    pub levels: Alphabet,
    /// How many cases had each.
    pub counts: Vec<f32>,
}

/// What a row says of an attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Cell {
    /// The data has no such column.
    #[default]
    Absent,
    /// Nothing new: the last value stands.
    Empty,
    /// A value.
    Value(Value),
}

/// A value of an attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Value {
    /// Its rank among the levels; past the last if it is rare or new.
    pub(crate) level: u32,
    /// NaN for a category.
    pub(crate) number: f64,
    /// Tells it from other values, new ones too.
    pub(crate) identity: u64,
}

impl Attribute {
    /// Reads a cell of text. Among numbers or dates, other text is an empty cell.
    pub fn read(&self, text: &str) -> Cell {
        match self.kind {
            _ if text.is_empty() => Cell::Empty,
            AttributeKind::Category => self.value(&composed(text), f64::NAN),
            AttributeKind::Number | AttributeKind::Date => {
                self.number(text.parse().unwrap_or(f64::NAN))
            }
        }
    }

    /// Takes a number, or a date in seconds.
    pub fn number(&self, number: f64) -> Cell {
        match self.kind {
            _ if !number.is_finite() => Cell::Empty,
            AttributeKind::Category => self.value(&number.to_string(), f64::NAN),
            _ if self.levels.is_empty() => {
                Cell::Value(Value { level: 0, number, identity: number.to_bits() })
            }
            _ => self.value(&number.to_string(), number),
        }
    }

    fn value(&self, name: &str, number: f64) -> Cell {
        let level = self.levels.id(name).unwrap_or(self.levels.len() as u32);
        Cell::Value(Value { level, number, identity: FixedState::default().hash_one(name) })
    }

    /// A function from a row of a column to its cell.
    pub fn cells<'a>(&'a self, column: &'a Column) -> Box<dyn Fn(usize) -> Cell + Sync + 'a> {
        match column {
            Column::Text(texts) => {
                let cells: Vec<_> = texts.names.iter().map(|name| self.read(name)).collect();
                Box::new(move |row| cells[texts.codes[row] as usize])
            }
            Column::Number(numbers) => Box::new(|row| self.number(numbers[row])),
            Column::Integer(dates) => Box::new(|row| match dates[row] {
                i64::MIN => Cell::Empty,
                date => self.number(date as f64),
            }),
            Column::Flag(flags) => Box::new(|row| self.read(&flags[row].to_string())),
        }
    }
}
