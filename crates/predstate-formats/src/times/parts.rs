//! A time that is spread over several columns: what each holds, and how they are joined.

use std::borrow::Cow;

use predstate::Result;

use super::completion::{Completion, holds_zones};
use super::written::Written;
use super::{DAY, DateOrder, Instant, TimeColumn, is_date, tokens, unreadable};
use crate::cells::{self, EmptyTexts};
use crate::rows::Row;

/// What a column holds of a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimePart {
    /// A date without a time of day.
    Date,
    Year,
    Month,
    /// The day of the month.
    Day,
    /// A time of day. Unless `digits` is 0, it is that many, and may have lost its leading zeros.
    Clock {
        digits: usize,
    },
    /// Hours, say, with the seconds in each.
    Count(f64),
    /// A time zone, or an offset.
    Zone,
    /// Any other number.
    Number,
    /// A whole time, or no time at all.
    Other,
}

/// Whether nearly all of the cells pass a test. The few others will be named when they are read.
pub(super) fn mostly(cells: &[Cow<str>], test: impl Fn(&str) -> bool) -> bool {
    !cells.is_empty() && cells.iter().filter(|cell| !test(cell)).nth(cells.len() / 10).is_none()
}

/// Whether cells are dates in bare digits, of one of these lengths.
fn are_packed_dates(cells: &[Cow<str>], lengths: &[usize]) -> bool {
    mostly(cells, |cell| {
        let is_packed =
            lengths.contains(&cell.len()) && cell.bytes().all(|byte| byte.is_ascii_digit());
        is_packed && Written::parse(cell).is_some()
    })
}

/// Whether a time's date is one that spreadsheets and data frames give to a bare time of day.
fn has_no_real_date(time: &Written) -> bool {
    let is_filler = |date: jiff::civil::Date| {
        matches!((date.year(), date.month(), date.day()), (1899, 12, 30 | 31) | (1900 | 1970, 1, 1))
    };
    time.date.is_none_or(|date| date.under(DateOrder::DayFirst).is_some_and(is_filler))
}

impl TimePart {
    /// A time of day that is not bare digits.
    pub const CLOCK: Self = Self::Clock { digits: 0 };

    /// Judges a column by the key of its name, and by its first cells that are not empty.
    pub fn of(key: &str, cells: &[Cow<str>]) -> Self {
        let names_clock = ["time", "clock", "zeit", "tijd", "heure", "hora", "hhmm"]
            .iter()
            .any(|word| key.contains(word));
        if holds_zones(key, cells) {
            return Self::Zone;
        }
        if mostly(cells, |cell| cells::number(cell).is_some()) {
            return Self::of_numbers(key, names_clock, cells);
        }
        let reads_as = |test: fn(&Written) -> bool| {
            mostly(cells, |cell| Written::parse(cell).is_some_and(|time| test(&time)))
        };
        if mostly(cells, |cell| tokens::month(cell.as_bytes()).is_some()) {
            Self::Month
        } else if reads_as(|time| {
            time.clock.is_some() && !time.is_elapsed && has_no_real_date(time)
        }) || (names_clock
            && mostly(cells, |cell| !is_date(cell) && Written::parse_clock(cell).is_some()))
        {
            Self::CLOCK
        } else if reads_as(|time| {
            time.date.is_some() && time.clock.unwrap_or_default() == Instant::default()
        }) {
            Self::Date
        } else {
            Self::Other
        }
    }

    fn of_numbers(key: &str, names_clock: bool, cells: &[Cow<str>]) -> Self {
        let largest = cells.iter().filter_map(|cell| cells::number(cell)).fold(0.0, f64::max);
        let longest = cells.iter().map(|cell| cell.len()).max().unwrap_or(0);
        let is_whole = mostly(cells, |cell| cell.parse::<u32>().is_ok());
        let digits = if longest > 4 { 6 } else { 4 };
        let is_clock = || mostly(cells, |cell| clock_of(cell, digits).is_some());
        match key.strip_suffix('s').unwrap_or(key) {
            "year" | "yr" | "yyyy" if is_whole && longest <= 4 => Self::Year,
            "month" | "mon" if is_whole && largest <= 12.0 => Self::Month,
            "day" | "date" | "dayofmonth" if is_whole && largest <= 31.0 => Self::Day,
            "hour" | "hr" if largest <= 24.0 => Self::Count(3600.0),
            "minute" | "min" if largest < 60.0 => Self::Count(60.0),
            "second" | "sec" if largest <= 60.0 => Self::Count(1.0),
            "millisecond" | "milli" | "msec" if largest < 1000.0 => Self::Count(0.001),
            _ if names_clock && is_whole && (3..=6).contains(&longest) && is_clock() => {
                Self::Clock { digits }
            }
            _ if are_packed_dates(cells, &[7, 8]) => Self::Date,
            _ if !names_clock && are_packed_dates(cells, &[5, 6]) => Self::Date,
            // A spreadsheet's share of a day, or the seconds since midnight.
            _ if names_clock && !is_whole && largest < 1.0 => Self::Count(DAY as f64),
            _ if names_clock && (2400.0..DAY as f64).contains(&largest) => Self::Count(1.0),
            _ => Self::Number,
        }
    }

    pub fn is_clock(self) -> bool {
        matches!(self, Self::Clock { .. } | Self::Count(_))
    }
}

fn clock_of(cell: &str, digits: usize) -> Option<Written> {
    match digits {
        0 => Written::parse_clock(cell).or_else(|| Written::parse(cell)),
        _ if cell.len() == digits => Written::parse_clock(cell),
        _ => Written::parse_clock(&format!("{cell:0>digits$}")).filter(|_| cell.len() < digits),
    }
    .filter(|time| time.clock.is_some() && !time.is_elapsed)
}

/// How to take a time from the cells of a row.
pub struct TimeCells {
    day: DayCells,
    /// The columns whose sum is the time of day, if the first has none of its own.
    clock: Vec<(usize, TimePart)>,
    completion: Completion,
    /// The columns that order events at one time.
    pub ties: Vec<usize>,
}

enum DayCells {
    /// Any time, or a number.
    Any(usize),
    /// A date, even if it is bare digits.
    Date(usize),
    Fields {
        year: Option<usize>,
        month: usize,
        day: Option<usize>,
    },
}

impl TimeCells {
    /// Joins the columns that make one time, each with its key and first cells. The rest break ties.
    pub fn new(columns: &[(usize, &str, Vec<Cow<str>>)], has_date_order: bool) -> Self {
        let (first, _, cells) = &columns[0];
        let parts: Vec<_> =
            columns.iter().map(|(at, key, cells)| (*at, TimePart::of(key, cells))).collect();
        // Nothing after a whole time is part of it.
        let joined = &parts
            [..parts.iter().position(|part| part.1 == TimePart::Other).unwrap_or(parts.len())];
        let find = |wanted| joined.iter().find(|part| part.1 == wanted).map(|part| part.0);
        let is_lead = |at: &usize| at == first || parts[0].1.is_clock();
        let (year, month, day) = (find(TimePart::Year), find(TimePart::Month), find(TimePart::Day));
        let has_clock = joined.iter().any(|part| part.1.is_clock());
        // Six digits alone are as likely to be a count.
        let is_packed = are_packed_dates(
            cells,
            if has_date_order { &[5, 6, 7, 8, 12, 14] } else { &[7, 8, 12, 14] },
        );
        let (day, mut used) = match (find(TimePart::Date).filter(is_lead), month) {
            (Some(at), _) if has_clock => (DayCells::Date(at), vec![at]),
            (None, Some(month)) if year.is_some() || day.is_some() => (
                DayCells::Fields { year, month, day },
                [year, Some(month), day].into_iter().flatten().collect(),
            ),
            _ if is_packed => (DayCells::Date(*first), vec![*first]),
            _ => (DayCells::Any(*first), vec![*first]),
        };
        let takes_clock = !matches!(day, DayCells::Any(_))
            || matches!(parts[0].1, TimePart::Day | TimePart::Number);
        let mut clock: Vec<_> =
            joined.iter().copied().filter(|part| takes_clock && part.1.is_clock()).collect();
        if let Some(&whole) = clock.iter().find(|part| matches!(part.1, TimePart::Clock { .. })) {
            clock.retain(|&part| part == whole || part.1 == TimePart::Count(0.001));
        }
        used.extend(clock.iter().map(|part| part.0));
        let own = columns.iter().filter(|column| used.contains(&column.0));
        let others: Vec<_> = parts.iter().copied().filter(|part| !used.contains(&part.0)).collect();
        let completion =
            Completion::find(&own.map(|column| &column.2[..]).collect::<Vec<_>>(), &others);
        let is_tie =
            |part: &&(usize, TimePart)| part.1 != TimePart::Zone && completion.year != Some(part.0);
        let ties = others.iter().filter(is_tie).map(|part| part.0).collect();
        Self { day, clock, completion, ties }
    }

    /// Adds a row's time to a column. If any part of it is empty, so is the time.
    #[inline]
    pub fn push(&self, row: &Row, empty: &EmptyTexts, column: &mut TimeColumn) -> Result<()> {
        let in_full =
            |column: &mut TimeColumn| self.push_joined(|at| empty.quantity(&row[at]), column);
        match (&self.day, &self.clock[..]) {
            _ if self.completion.columns().next().is_some() => in_full(column),
            (&DayCells::Any(at), []) => column.push(&empty.quantity(&row[at])),
            (&DayCells::Date(at), &[(clock, TimePart::CLOCK)]) => {
                match row[at].as_bytes().try_into() {
                    Ok(date) => column.push_usual(date, row[clock].as_bytes(), in_full),
                    Err(_) => in_full(column),
                }
            }
            _ => in_full(column),
        }
    }

    fn push_joined<'r>(
        &self,
        cell: impl Fn(usize) -> Cow<'r, str>,
        column: &mut TimeColumn,
    ) -> Result<()> {
        let mut time = Written::default();
        for &(at, part) in &self.clock {
            let text = cell(at);
            let own = match part {
                _ if text.is_empty() => return column.push(""),
                TimePart::Count(seconds) => cells::number(&text).map(|count| Written {
                    clock: Instant::of(count * seconds),
                    ..Written::default()
                }),
                TimePart::Clock { digits } => clock_of(&text, digits),
                _ => None,
            };
            let own =
                own.filter(|own| own.clock.is_some_and(|clock| (0..=DAY).contains(&{ clock.0 })));
            let own = own.ok_or_else(|| unreadable(&text))?;
            let sum = |before: Instant| Instant::of(before.value() + own.clock?.value());
            time.clock = time.clock.map_or(own.clock, sum);
            time.zone = time.zone.or(own.zone);
        }
        let (DayCells::Any(at) | DayCells::Date(at) | DayCells::Fields { month: at, .. }) =
            self.day;
        let text = cell(at);
        match self.day {
            _ if text.is_empty() => return column.push(""),
            DayCells::Any(_) if self.clock.is_empty() => {
                time = Written::of_serial(&text)
                    .or_else(|| Written::parse(&text))
                    .ok_or_else(|| unreadable(&text))?;
            }
            DayCells::Any(_) => {
                let share = time.clock.unwrap_or_default().value() / DAY as f64;
                let days = cells::number(&text).and_then(|days| Instant::of(days + share));
                return column.push_number(days.ok_or_else(|| unreadable(&text))?, &text);
            }
            DayCells::Date(_) => {
                let own = Written::parse(&text).filter(|own| own.date.is_some());
                let own = own.ok_or_else(|| unreadable(&text))?;
                time = Written {
                    clock: time.clock.or(own.clock),
                    zone: time.zone.or(own.zone),
                    ..own
                };
            }
            DayCells::Fields { year, day, .. } => {
                let (year, day) = (year.map(&cell), day.map(&cell));
                if [&year, &day].into_iter().flatten().any(|field| field.is_empty()) {
                    return column.push("");
                }
                let date = || {
                    let month = text.parse().ok().or_else(|| tokens::month(text.as_bytes()))?;
                    let year = year.as_deref().map(str::parse).transpose().ok()?;
                    tokens::date_of(year, month, day.as_deref().unwrap_or("1").parse().ok()?)
                };
                let whole = || {
                    [year.as_deref(), Some(&text), day.as_deref()]
                        .into_iter()
                        .flatten()
                        .collect::<Vec<_>>()
                };
                time.date = Some(date().ok_or_else(|| unreadable(&whole().join("-")))?);
                time.clock.get_or_insert_default();
            }
        }
        match self.completion.complete(time, &cell)? {
            Some(time) => column.push_written(time, &text),
            None => column.push(""),
        }
    }
}
