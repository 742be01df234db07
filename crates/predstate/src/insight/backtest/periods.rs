//! Cuts the time after a backtest's cut into a few periods that have names.

use std::ops::Range;

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

use crate::data::{TimeUnit, Times};

/// The finest unit of the calendar that makes no more periods than this is used.
const MOST_PERIODS: usize = 10;
/// The equal periods of times that are plain numbers, or span no two days.
const EQUAL_PERIODS: usize = 5;

#[derive(Clone, Copy)]
enum CalendarUnit {
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

/// Named periods that hold all the given times.
pub fn over(times: &Times, judged: impl Iterator<Item = f64> + Clone) -> Vec<(String, Range<f64>)> {
    let (first, last) = (judged.clone().fold(f64::NAN, f64::min), judged.fold(f64::NAN, f64::max));
    let zone = Offset::from_seconds(times.offset(0)).ok().filter(|_| times.unit == TimeUnit::Dates);
    let units = [
        CalendarUnit::Day,
        CalendarUnit::Week,
        CalendarUnit::Month,
        CalendarUnit::Quarter,
        CalendarUnit::Year,
    ];
    let by_calendar = units.into_iter().find_map(|unit| unit.periods(zone?, first, last));
    by_calendar.filter(|periods| periods.len() > 1).unwrap_or_else(|| {
        let bound = |at: usize| match at {
            EQUAL_PERIODS => f64::INFINITY,
            _ => first + (last - first) * at as f64 / EQUAL_PERIODS as f64,
        };
        // A period goes by the first time that the log has in it.
        let name = |from: f64| {
            let earliest =
                times.values.iter().copied().filter(|&own| own >= from).fold(last, f64::min);
            format!("from {}", crate::insight::spell_time(times, earliest))
        };
        (0..EQUAL_PERIODS).map(|at| (name(bound(at)), bound(at)..bound(at + 1))).collect()
    })
}

impl CalendarUnit {
    /// `None` if they would be too many.
    fn periods(self, zone: Offset, first: f64, last: f64) -> Option<Vec<(String, Range<f64>)>> {
        let midnight = |day: Date| Some(zone.to_timestamp(day.into()).ok()?.as_second() as f64);
        let day = zone.to_datetime(Timestamp::from_second(first.floor() as i64).ok()?).date();
        let (mut start, mut periods) = (self.start(day)?, Vec::new());
        while midnight(start)? <= last && periods.len() <= MOST_PERIODS {
            let next = start.checked_add(self.length()).ok()?;
            periods.push((self.name(start), midnight(start)?..midnight(next)?));
            start = next;
        }
        (periods.len() <= MOST_PERIODS).then_some(periods)
    }

    fn start(self, day: Date) -> Option<Date> {
        match self {
            Self::Day => Some(day),
            Self::Week => {
                day.checked_sub(Span::new().days(day.weekday().to_monday_zero_offset())).ok()
            }
            Self::Month => Some(day.first_of_month()),
            Self::Quarter => Date::new(day.year(), (day.month() - 1) / 3 * 3 + 1, 1).ok(),
            Self::Year => Some(day.first_of_year()),
        }
    }

    fn length(self) -> Span {
        match self {
            Self::Day => Span::new().days(1),
            Self::Week => Span::new().weeks(1),
            Self::Month => Span::new().months(1),
            Self::Quarter => Span::new().months(3),
            Self::Year => Span::new().years(1),
        }
    }

    fn name(self, start: Date) -> String {
        match self {
            Self::Day => start.to_string(),
            Self::Week => format!("week of {start}"),
            Self::Month => format!("{}-{:02}", start.year(), start.month()),
            Self::Quarter => format!("{} Q{}", start.year(), (start.month() + 2) / 3),
            Self::Year => start.year().to_string(),
        }
    }
}
