//! What a time's own cells leave out, and another column says: its year, or its zone.

use std::borrow::Cow;

use predstate::{Error, Result, hint};

use super::parts::mostly;
use super::written::Written;
use super::zones::Zone;
use super::{DateOrder, TimePart, tokens, unreadable};
use crate::cells::{self, quoted};

/// No zone is more hours than this from Greenwich.
const WIDEST_OFFSET: f64 = 14.0;

/// The columns that complete a time.
#[derive(Default)]
pub struct Completion {
    pub year: Option<usize>,
    pub zone: Option<usize>,
}

impl Completion {
    /// Picks among the `others` those that say what is lacking in the cells of a time's `own` columns.
    pub fn find(own: &[&[Cow<str>]], others: &[(usize, TimePart)]) -> Self {
        let any_reads_as = |test: fn(Written) -> bool| {
            let fits = |cell: &str| {
                cells::number(cell).is_none() && Written::parse(cell).is_some_and(test)
            };
            own.iter().any(|cells| mostly(cells, fits))
        };
        let first = |wanted| others.iter().find(|part| part.1 == wanted).map(|part| part.0);
        let lacks_year = any_reads_as(|time| time.date.is_some_and(|date| !date.has_year));
        let is_dated = own.len() > 1
            || any_reads_as(|time| time.date.is_some())
            || own.iter().any(|cells| mostly(cells, |cell| Written::of_serial(cell).is_some()));
        let lacks_zone = is_dated && !any_reads_as(|time| time.zone.is_some());
        Self {
            year: first(TimePart::Year).filter(|_| lacks_year),
            zone: first(TimePart::Zone).filter(|_| lacks_zone),
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> + use<> {
        self.year.into_iter().chain(self.zone)
    }

    /// The time with its year and zone. There is none if the year that it needs is empty.
    pub fn complete<'r>(
        &self,
        mut time: Written,
        cell: impl Fn(usize) -> Cow<'r, str>,
    ) -> Result<Option<Written>> {
        let yearless = time.date.filter(|date| !date.has_year);
        if let Some((at, date)) =
            self.year.zip(yearless.and_then(|own| own.under(DateOrder::DayFirst)))
        {
            let (year, month, day) = (cell(at), date.month() as u32, date.day() as u32);
            if year.is_empty() {
                return Ok(None);
            }
            let whole = year.parse().ok().and_then(|year| tokens::date_of(Some(year), month, day));
            time.date = Some(whole.ok_or_else(|| unreadable(&format!("{year}-{month}-{day}")))?);
        }
        let text = self.zone.filter(|_| time.zone.is_none()).map(cell);
        if let Some(text) = text.filter(|text| !text.is_empty()) {
            time.zone = Some(zone_of(&text).ok_or_else(|| {
                Error::input(format!("{} cannot be read as a time zone", quoted(&text))).help(
                    hint!(
                        "write it like Europe/Berlin or +01:00; if the times are all on one clock, \
                     name their column alone with {time}"
                    ),
                )
            })?);
        }
        Ok(Some(time))
    }
}

/// Whether a column holds zones, by the key of its name and its first cells. Under a plain name,
/// they need not be readable if they vary, since the file cannot then be read without them.
pub(super) fn holds_zones(key: &str, cells: &[Cow<str>]) -> bool {
    let is_plain = ["timezone", "tzoffset", "utcoffset", "gmtoffset", "zeitzone", "tzname"]
        .iter()
        .any(|word| key.contains(word))
        || key.ends_with("tz");
    match is_plain {
        true => {
            mostly(cells, |cell| zone_of(cell).is_some())
                || cells.iter().any(|cell| *cell != cells[0] && !super::is_date(cell))
        }
        false if key.ends_with("zone") || key.ends_with("offset") => {
            mostly(cells, |cell| cells::number(cell).is_none() && zone_of(cell).is_some())
        }
        false => false,
    }
}

/// A name, an offset, or a number of hours. Minutes are refused, since some count them westward.
fn zone_of(cell: &str) -> Option<Zone> {
    let is_packed =
        cell.len() == "+0100".len() && cell.bytes().skip(1).all(|byte| byte.is_ascii_digit());
    match cells::number(cell).filter(|_| !(is_packed && cell.starts_with(['+', '-']))) {
        Some(hours) => {
            (hours.abs() <= WIDEST_OFFSET).then_some(Zone::Offset((3600.0 * hours) as i32))
        }
        None => Zone::written(cell).or_else(|| Zone::named(cell)),
    }
}
