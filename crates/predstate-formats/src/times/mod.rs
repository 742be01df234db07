//! From cells to times. Every reading that fits a whole column is kept, so that none is guessed.

mod column;
mod completion;
mod days;
mod parts;
mod ticks;
mod ties;
mod tokens;
mod usual;
mod written;
mod zones;

use predstate::data::TimeUnit;
use predstate::{Error, EventLog, Result, hint};

pub use column::TimeColumn;
pub use completion::Completion;
pub use parts::{TimeCells, TimePart};
pub use ticks::Ticks;
pub use ties::TieColumn;
use written::Written;
pub use zones::time_zone;

use crate::Reader;
use crate::cells::{self, quoted};

/// How to read a date such as `01/02/03`.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum DateOrder {
    /// Day, month, year.
    #[default]
    DayFirst,
    /// Month, day, year.
    MonthFirst,
    /// Year, month, day.
    YearFirst,
}

pub const DAY: i64 = 86_400;
const NANOSECONDS: u32 = 1_000_000_000;

/// A whole number and its billionths, which a float could not hold. Packed, since every row has one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
pub struct Instant(i64, u32);

impl Instant {
    pub const EMPTY: Self = Self(i64::MIN, 0);

    /// A whole number is kept exact, since nanoseconds since 1970 do not fit a float.
    #[inline]
    fn of_number(cell: &str) -> Option<Self> {
        cell.parse().ok().map(|whole| Self(whole, 0)).or_else(|| Self::of(cells::number(cell)?))
    }

    fn of(value: f64) -> Option<Self> {
        let part = ((value - value.floor()) * f64::from(NANOSECONDS)).round() as u32;
        (value.abs() < i64::MAX as f64)
            .then_some(Self(value.floor() as i64, part.min(NANOSECONDS - 1)))
    }

    #[inline]
    pub fn value(self) -> f64 {
        match self {
            Self::EMPTY => f64::NAN,
            Self(whole, part) => whole as f64 + f64::from(part) / f64::from(NANOSECONDS),
        }
    }
}

impl Reader {
    /// Reads one time as those of a log were read. Without an offset, it is on the log's clock.
    pub fn time(&self, text: &str, log: &EventLog) -> Result<f64> {
        let times = log.times.as_ref().ok_or_else(|| {
            let error = Error::input(format!(
                "the time {} is given, but the log has no times",
                quoted(text)
            ));
            error.at(&log.source).help(hint!("name their column with {time}"))
        })?;
        let text = cells::name(text);
        let refused =
            |help| Error::setting(format!("{} is no time of this log", quoted(&text))).help(help);
        let written = Written::parse(&text);
        if times.unit == TimeUnit::Numbers {
            let elapsed = written.filter(|time| time.date.is_none()).and_then(|time| time.clock);
            let found = Instant::of_number(&text).or(elapsed).map(Instant::value);
            return found.ok_or_else(|| refused("its times are plain numbers, so give one"));
        }
        let written = written.filter(|time| time.date.is_some_and(|date| date.has_year));
        let written =
            written.ok_or_else(|| refused("write it like 2024-03-25 or 2024-03-25T14:30"))?;
        let mut column = TimeColumn::new(&Self { kept: log.reading.clone(), ..self.clone() })?;
        let is_local = written.zone.is_none() && !column.has_zone();
        column.push_written(written, &text)?;
        let (time, _) = column.pop()?;
        if !is_local {
            return Ok(time);
        }
        let distance =
            |step: usize| (times.values[step] + f64::from(times.offset(step)) - time).abs();
        let nearest = (0..times.offsets.len()).min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        Ok(time - f64::from(nearest.map_or(0, |step| times.offset(step))))
    }
}

/// Whether a cell is a calendar date, under any order.
pub fn is_date(cell: &str) -> bool {
    cell.len() >= "1/2/2024".len() && Written::parse(cell).is_some_and(|time| time.date.is_some())
}

fn unreadable(cell: &str) -> Error {
    Error::input(format!("{} cannot be read as a time", quoted(cell))).help(hint!(
        "write it like 2024-03-25 14:30:00, name another column with {time}, \
         or say {time=none} for the order of the file"
    ))
}
