//! When each step happened, and how long things take.

use crate::{Error, Result};

/// What a log's times are measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    /// Dates, as seconds since 1970 in UTC. One that names no zone counts as UTC.
    Dates,
    /// Plain numbers, in a unit of their own.
    Numbers,
}

/// The time of each step of a log.
#[derive(Clone, Debug)]
pub struct Times {
    /// A time for each step; NaN where the cell was empty.
    pub values: Vec<f64>,
    /// For each step, the seconds to add for the clock as it was written; empty if all are 0.
    pub offsets: Vec<i32>,
    /// What the values are measured in.
    pub unit: TimeUnit,
    /// Why durations cannot be trusted, though the order can: the day and the month could be
    /// swapped, say. A job that needs durations fails with it.
    pub ambiguity: Option<Error>,
}

const UNITS: [(&str, f64); 5] =
    [("w", 604_800.0), ("d", 86_400.0), ("h", 3_600.0), ("m", 60.0), ("s", 1.0)];

impl Times {
    /// The seconds to add to a step's time for the clock as it was written.
    pub fn offset(&self, step: usize) -> i32 {
        self.offsets.get(step).copied().unwrap_or(0)
    }

    /// Fails if durations are ambiguous.
    pub fn check_durations(&self) -> Result<()> {
        self.ambiguity.clone().map_or(Ok(()), Err)
    }
}

impl TimeUnit {
    /// Reads a duration: `90s`, `30m`, `4h`, `3d` or `2w` between dates, and else a plain number.
    pub fn duration(self, text: &str) -> Result<f64> {
        let with_unit = |&(suffix, seconds): &(&str, f64)| {
            Some(text.strip_suffix(suffix)?.trim().parse::<f64>().ok()? * seconds)
        };
        let (found, help) = match self {
            Self::Dates => (UNITS.iter().find_map(with_unit), "write it like 90s, 30m, 4h or 3d"),
            Self::Numbers => {
                (text.parse().ok(), "the times are plain numbers, so give one in their unit")
            }
        };
        let is_sound = |duration: &f64| (0.0..f64::INFINITY).contains(duration);
        let error = || Error::setting(format!("{text:?} is not a duration")).help(help);
        found.filter(is_sound).ok_or_else(error)
    }

    /// A duration in round words, such as `3.5 days`.
    pub fn spell_duration(self, duration: f64) -> String {
        const NAMES: [&str; 4] = ["day", "hour", "minute", "second"];
        let round = |value: f64| match value {
            ..0.1 => format!("{}", format!("{value:.1e}").parse().unwrap_or(value)),
            ..10.0 => format!("{}", (10.0 * value).round() / 10.0),
            _ => format!("{value:.0}"),
        };
        if self == Self::Numbers {
            return round(duration);
        }
        let unit = UNITS[1..].iter().position(|unit| duration >= 1.5 * unit.1).unwrap_or(3);
        crate::wording::counted(round(duration / UNITS[unit + 1].1), NAMES[unit])
    }

    /// A time as the readers take it back: ISO 8601 on the clock of `offset`, or the number.
    pub fn spell_time(self, time: f64, offset: i32) -> String {
        let stamp = jiff::Timestamp::from_microsecond((time * 1e6).round() as i64);
        match (self, stamp, jiff::tz::Offset::from_seconds(offset)) {
            _ if time.is_nan() => String::new(),
            (Self::Dates, Ok(stamp), Ok(zone)) if offset == 0 => {
                zone.to_datetime(stamp).to_string()
            }
            (Self::Dates, Ok(stamp), Ok(zone)) => stamp.display_with_offset(zone).to_string(),
            _ => time.to_string(),
        }
    }
}
