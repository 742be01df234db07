//! Times that a format holds as counts since 1970, spelled as every format's times are read.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

/// What a column's whole numbers count.
#[derive(Clone)]
pub struct Ticks {
    pub nanoseconds: i64,
    /// The zone to show them in; none if they are a clock's own reading.
    pub zone: Option<TimeZone>,
}

impl Ticks {
    /// Appends a time in ISO 8601. One outside the calendar stays a number.
    pub fn spell(&self, count: i128, out: &mut String) {
        use std::fmt::Write;
        let _ = match (Timestamp::from_nanosecond(count * i128::from(self.nanoseconds)), &self.zone)
        {
            (Ok(time), Some(zone)) => {
                write!(out, "{}", time.display_with_offset(zone.to_offset(time)))
            }
            (Ok(time), None) => write!(out, "{}", Offset::UTC.to_datetime(time)),
            (Err(_), _) => write!(out, "{count}"),
        };
    }
}
