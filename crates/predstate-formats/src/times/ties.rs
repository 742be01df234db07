//! A column that orders the events at one time.

use predstate::Result;
use predstate::data::Alphabet;

use super::{Instant, TimeColumn};
use crate::Reader;

/// Stands for a cell that is no number, before its code. Text sorts after numbers.
const TEXT: i64 = i64::MAX;

#[derive(Default)]
pub struct TieColumn {
    keys: Vec<Instant>,
    texts: Alphabet,
}

impl TieColumn {
    #[inline]
    pub fn set(&mut self, row: usize, cell: &str) {
        self.keys.resize(row, Instant::EMPTY);
        let number = Instant::of_number(cell).filter(|number| number.0 != TEXT);
        self.keys.push(match number {
            _ if cell.is_empty() => Instant::EMPTY,
            Some(number) => number,
            None => Instant(TEXT, self.texts.intern(cell)),
        });
    }

    /// A key for each row. Texts sort as times if they all are, and else as `e9` before `e10`.
    pub fn finish(mut self, rows: usize, reader: &Reader) -> Result<Vec<Instant>> {
        self.keys.resize(rows, Instant::EMPTY);
        let mut times = TimeColumn::new(reader)?;
        let ranks = match self.texts.names().try_for_each(|text| times.push(text)) {
            Ok(()) => times.instants(times.readings()[0])?.0,
            Err(_) => natural_ranks(&self.texts),
        };
        for key in self.keys.iter_mut().filter(|key| key.0 == TEXT) {
            *key = ranks[key.1 as usize];
        }
        Ok(self.keys)
    }
}

fn natural_ranks(texts: &Alphabet) -> Vec<Instant> {
    let mut codes: Vec<_> = (0..texts.len() as u32).collect();
    codes.sort_by_key(|&code| {
        let text = texts.name(code);
        (text.trim_end_matches(|c: char| c.is_ascii_digit()), text.len(), text)
    });
    let mut ranks = vec![Instant::EMPTY; texts.len()];
    for (rank, code) in codes.into_iter().enumerate() {
        ranks[code as usize] = Instant(TEXT, rank as u32);
    }
    ranks
}
