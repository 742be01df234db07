//! One time as it was written. jiff reads the forms that have a standard; the rest are tokenized.

use jiff::civil::{Date, Weekday, date};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::{Span, SpanRelativeTo};

use super::tokens::TimeTokens;
use super::zones::Zone;
use super::{DAY, DateOrder, Instant};
use crate::cells;

#[derive(Clone, Default)]
pub struct Written {
    pub date: Option<WrittenDate>,
    /// The seconds since midnight, or those of a duration.
    pub clock: Option<Instant>,
    pub zone: Option<Zone>,
    /// Whether it is a length of time, and no time of day.
    pub is_elapsed: bool,
}

/// A date under each [`DateOrder`], where the calendar has it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WrittenDate {
    pub readings: [Option<Date>; 3],
    /// Whether it has a form in which short years do lead: `24/03/25`, but not `3/5/24`.
    pub may_lead_with_year: bool,
    pub has_year: bool,
}

impl WrittenDate {
    /// A date that reads one way only.
    pub fn known(date: Date, has_year: bool) -> Self {
        Self { readings: [Some(date); 3], may_lead_with_year: true, has_year }
    }

    pub fn under(self, order: DateOrder) -> Option<Date> {
        self.readings[order as usize]
    }

    pub fn needs_order(self) -> bool {
        self.readings != [self.readings[0]; 3]
    }
}

impl Written {
    /// Reads a date, a time of day, both, or a duration. Bare digits are a date, as in `20240325`.
    #[inline]
    pub fn parse(cell: &str) -> Option<Self> {
        match week_or_ordinal_date(cell) {
            Some((date, rest)) => Some(Self {
                date: Some(WrittenDate::known(date, true)),
                ..Self::parse_clock(rest)?
            }),
            None => TimeTokens::read(cell, false).or_else(|| duration(cell)),
        }
    }

    /// Reads a spreadsheet's count of days, if it is from 1954 to 2119.
    pub fn of_serial(cell: &str) -> Option<Self> {
        let days = cells::number(cell).filter(|days| (20_000.0..80_000.0).contains(days))?;
        let date = date(1899, 12, 30).checked_add(Span::new().days(days as i64)).ok()?;
        let clock = Instant::of((days.fract() * DAY as f64 * 1e3).round() / 1e3);
        Some(Self { date: Some(WrittenDate::known(date, true)), clock, ..Self::default() })
    }

    /// Reads what follows a date, where bare digits are a time of day, as in `203615`.
    pub fn parse_clock(cell: &str) -> Option<Self> {
        TimeTokens::read(cell, true)
    }
}

/// The date in `2024-W13-1` or `2024-085`, and what follows it.
#[inline]
fn week_or_ordinal_date(cell: &str) -> Option<(Date, &str)> {
    let formats: &[&str] = match cell.as_bytes().get(4..)? {
        [b'-', b'W', ..] => &["%G-W%V-%u", "%G-W%V"],
        [b'W', ..] => &["%GW%V%u", "%GW%V"],
        [b'-', _, _, b'0'..=b'9'] | [b'-', _, _, b'0'..=b'9', b'T' | b' ', ..] => &["%Y-%j"],
        _ => return None,
    };
    let (mut fields, length) =
        formats.iter().find_map(|format| BrokenDownTime::parse_prefix(format, cell).ok())?;
    if fields.iso_week().is_some() && fields.weekday().is_none() {
        fields.set_weekday(Some(Weekday::Monday));
    }
    Some((fields.to_date().ok()?, cell.get(length..)?))
}

/// A duration such as `PT1H30M`, `90s` or `2 days 01:30:00`.
fn duration(cell: &str) -> Option<Written> {
    let span: Span = cell.parse().ok()?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(Written {
        clock: Instant::of(length.as_secs_f64()),
        is_elapsed: true,
        ..Written::default()
    })
}
