//! Splits a time into its fields. One pass serves every order of day and month, which a list of
//! `strptime` formats could not; the calendar itself is jiff's.

use jiff::civil::Date;

use super::written::{Written, WrittenDate};
use super::zones::Zone;
use super::{DAY, Instant, NANOSECONDS};

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Words that say nothing about the instant. The last is the end of `p.m.`.
const FILLERS: [&str; 9] = ["t", "at", "of", "uhr", "st", "nd", "rd", "th", "m"];
/// Two-digit years from this one on are in the 1900s, as in POSIX.
const CENTURY_PIVOT: u32 = 69;
/// Stands in for a year that is not written. It has a 29 February.
const LEAP_YEAR: u32 = 1972;

#[derive(Clone, Copy, Default)]
pub struct Digits {
    value: u32,
    count: usize,
}

/// The fields of one cell.
#[derive(Default)]
pub struct TimeTokens {
    /// The numbers of the date, as they came.
    numbers: [Digits; 3],
    count: usize,
    named_month: Option<u32>,
    /// Whether the date was given apart.
    follows_date: bool,
    /// Whether the last token was of the date, so that a dash is no minus sign.
    in_date: bool,
    /// Whether a space stands inside the date.
    spaced: bool,
    /// Hours, minutes, seconds and nanoseconds.
    clock: Option<[u32; 4]>,
    /// Whether the clock stops at a fraction of its second field, as in `14:30.5`.
    is_short: bool,
    zone: Option<Zone>,
}

impl TimeTokens {
    #[inline]
    pub fn read(cell: &str, follows_date: bool) -> Option<Written> {
        let (mut own, mut rest) = (Self { follows_date, ..Self::default() }, cell.as_bytes());
        while let [next, after @ ..] = rest {
            match next {
                b'0'..=b'9' => own.take_number(&mut rest)?,
                b'+' | b'-' if own.expects_offset(after) => own.take_offset(&mut rest)?,
                b'-' | b'/' | b'.' | b',' | b'_' | b':' | b']' | b')' | b'@' => rest = after,
                b' ' => {
                    (rest, own.in_date, own.spaced) = (after, false, own.spaced || !own.has_date())
                }
                // The name of a zone may follow its offset.
                b'[' | b'(' if own.zone.is_some() => break,
                b'[' | b'(' => rest = after,
                b'a'..=b'z' | b'A'..=b'Z' => own.take_word(&mut rest)?,
                _ => {
                    rest = ["年", "月", "日"]
                        .iter()
                        .find_map(|mark| rest.strip_prefix(mark.as_bytes()))?
                }
            }
        }
        own.finish()
    }

    fn has_date(&self) -> bool {
        self.follows_date || self.count + usize::from(self.named_month.is_some()) == 3
    }

    #[inline]
    fn take_number(&mut self, rest: &mut &[u8]) -> Option<()> {
        let number @ Digits { value, count } = digits(rest)?;
        let (dated, free) = (self.has_date(), self.clock.is_none());
        self.in_date = false;
        match rest.first() {
            // Web servers write 25/Mar/2024:14:30:00, so a colon alone does not make an hour.
            Some(&mark) if free && count <= 3 && (mark == b':' || (dated && mark == b'.')) => {
                let (minutes, seconds) = (field(rest, mark)?, field(rest, mark));
                let fraction = fraction(rest);
                self.is_short = seconds.is_none() && fraction.is_some();
                self.clock = Some([value, minutes, seconds.unwrap_or(0), fraction.unwrap_or(0)]);
            }
            _ if free && dated => {
                let value = value * 100_u32.pow(3_u32.checked_sub(count.div_ceil(2) as u32)?);
                self.clock = Some([
                    value / 10_000,
                    value / 100 % 100,
                    value % 100,
                    fraction(rest).unwrap_or(0),
                ]);
            }
            _ if self.count == 0 && count > 4 => {
                (self.numbers, self.count) = (unpacked(number)?, 3)
            }
            _ => {
                *self.numbers.get_mut(self.count).filter(|_| !dated)? = number;
                (self.count, self.in_date) = (self.count + 1, true);
            }
        }
        Some(())
    }

    fn take_word(&mut self, rest: &mut &[u8]) -> Option<()> {
        let whole = *rest;
        let word = rest.split_off(..rest.iter().take_while(|c| c.is_ascii_alphabetic()).count())?;
        let is = |known: &str| word.eq_ignore_ascii_case(known.as_bytes());
        self.in_date = false;
        if FILLERS.into_iter().any(is) {
        } else if let Some(zone) = Zone::abbreviated(word) {
            self.zone.get_or_insert(zone);
        } else if let Some(half) = ["a", "am", "p", "pm"].into_iter().position(is) {
            let hour =
                self.clock.as_mut().map(|clock| &mut clock[0]).filter(|hour| **hour <= 12)?;
            *hour = *hour % 12 + half as u32 / 2 * 12;
        } else if let Some(month) = month(word) {
            self.in_date = self.named_month.replace(month).is_none().then_some(true)?;
        } else if !WEEKDAYS.iter().any(|day| shortens(word, day)) {
            // Anything else is the name of a zone, which adds nothing to an offset.
            self.clock?;
            if !matches!(self.zone, Some(Zone::Offset(_))) {
                self.zone =
                    Some(Zone::named(str::from_utf8(whole).ok()?.trim_end_matches([']', ')']))?);
            }
            *rest = &[];
        }
        Some(())
    }

    fn expects_offset(&self, after_sign: &[u8]) -> bool {
        self.clock.is_some() && !self.in_date && after_sign.first().is_some_and(u8::is_ascii_digit)
    }

    fn take_offset(&mut self, rest: &mut &[u8]) -> Option<()> {
        let sign = if *rest.split_off_first()? == b'-' { -1 } else { 1 };
        let (hours, minutes) = match digits(rest)? {
            Digits { value, count: 1 | 2 } => (value, field(rest, b':').unwrap_or(0)),
            Digits { value, count: 4 } => (value / 100, value % 100),
            _ => return None,
        };
        let seconds = hours * 3600 + minutes * 60 + field(rest, b':').unwrap_or(0);
        self.zone = Some(Zone::Offset(sign * seconds as i32));
        (hours < 24 && minutes < 60).then_some(())
    }

    #[inline]
    fn finish(self) -> Option<Written> {
        let is_dated = self.count > 0 || self.named_month.is_some();
        let date = if is_dated { Some(self.date()?) } else { None };
        let is_alone = !is_dated && !self.follows_date;
        let Some([hours, minutes, seconds, part]) = self.clock else {
            return (!is_alone).then_some(Written { date, ..Written::default() });
        };
        let clock = match (self.is_short, is_alone) {
            (false, _) => Instant((hours * 3600 + minutes * 60 + seconds).into(), part),
            // A stopwatch counts minutes and seconds; ISO 8601 has fractions of a minute.
            (true, true) => Instant((hours * 60 + minutes).into(), part),
            (true, false) => {
                Instant::of(60.0 * Instant((hours * 60 + minutes).into(), part).value())?
            }
        };
        // Midnight may be written 24:00, and a leap second 60.
        let is_elapsed = clock > Instant(DAY, 0);
        let is_sound = minutes < 60 && seconds <= 60 && (is_alone || !is_elapsed);
        is_sound.then_some(Written { date, clock: Some(clock), zone: self.zone, is_elapsed })
    }

    #[inline]
    fn date(&self) -> Option<WrittenDate> {
        let [a, b, c] = self.numbers;
        let of = |year: Digits, month, day| match year.count {
            2 | 4 => calendar_date(
                Some(year.value).filter(|_| year.count == 2).map_or(year.value, full_year),
                month,
                day,
            ),
            _ => None,
        };
        let no_year = Digits { value: LEAP_YEAR, count: 4 };
        let readings = match (self.named_month, self.count, a.count == 4) {
            (None, 3, true) => [of(a, b.value, c.value); 3],
            (None, 3, false) => {
                [of(c, b.value, a.value), of(c, a.value, b.value), of(a, b.value, c.value)]
            }
            (None, 2, true) => [of(a, b.value, 1); 3],
            (None, 2, false) if b.count == 4 => [of(b, a.value, 1); 3],
            (None, 2, false) => {
                [(b, a), (a, b), (a, b)].map(|(month, day)| of(no_year, month.value, day.value))
            }
            (Some(month), 2, true) => [of(a, month, b.value); 3],
            (Some(month), 2, false) if b.count == 4 => [of(b, month, a.value); 3],
            (Some(month), 2, false) => {
                [(b, a), (b, a), (a, b)].map(|(year, day)| of(year, month, day.value))
            }
            (Some(month), 1, true) => [of(a, month, 1); 3],
            (Some(month), 1, false) => [of(no_year, month, a.value); 3],
            _ => return None,
        };
        let numbers = &self.numbers[..self.count];
        let has_year = self.has_date() || numbers.iter().any(|number| number.count == 4);
        let is_short = !self.spaced && numbers.iter().all(|number| number.count == 2);
        let may_lead_with_year =
            is_short || readings[2] == readings[0] || readings[2] == readings[1];
        readings.iter().any(Option::is_some).then_some(WrittenDate {
            readings,
            may_lead_with_year,
            has_year,
        })
    }
}

/// The number of a month, from its English name or the start of that.
pub fn month(word: &[u8]) -> Option<u32> {
    MONTHS.iter().position(|month| shortens(word, month)).map(|month| month as u32 + 1)
}

fn shortens(word: &[u8], known: &str) -> bool {
    word.len() >= 3
        && known.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// A date from its separate fields.
pub fn date_of(year: Option<u32>, month: u32, day: u32) -> Option<WrittenDate> {
    let full = year.map_or(LEAP_YEAR, |year| if year < 100 { full_year(year) } else { year });
    Some(WrittenDate::known(calendar_date(full, month, day)?, year.is_some()))
}

fn full_year(short: u32) -> u32 {
    short + if short < CENTURY_PIVOT { 2000 } else { 1900 }
}

#[inline]
fn calendar_date(year: u32, month: u32, day: u32) -> Option<Date> {
    // jiff's errors are too dear to make for every row.
    (year <= 9999 && month <= 12 && day <= 31)
        .then(|| Date::new(year as i16, month as i8, day as i8).ok())?
}

/// The fields of `20240325`, `25032024` or `240325`, which may have lost a leading zero.
fn unpacked(Digits { value, count }: Digits) -> Option<[Digits; 3]> {
    let is_year = |year| (1900..2200).contains(&year);
    let parts = match count {
        5 | 6 => [(value / 10_000, 2), (value / 100 % 100, 2), (value % 100, 2)],
        _ if is_year(value % 10_000) => {
            [(value / 1_000_000, 2), (value / 10_000 % 100, 2), (value % 10_000, 4)]
        }
        _ if is_year(value / 10_000) => {
            [(value / 10_000, 4), (value / 100 % 100, 2), (value % 100, 2)]
        }
        _ => return None,
    };
    Some(parts.map(|(value, count)| Digits { value, count }))
}

/// Takes one to eight digits.
#[inline]
fn digits(rest: &mut &[u8]) -> Option<Digits> {
    let mut found = Digits::default();
    while let ([digit @ b'0'..=b'9', after @ ..], ..8) = (*rest, found.count) {
        found =
            Digits { value: found.value * 10 + u32::from(digit - b'0'), count: found.count + 1 };
        *rest = after;
    }
    (found.count > 0).then_some(found)
}

/// Takes a mark and the one or two digits after it, or else nothing.
#[inline]
fn field(rest: &mut &[u8], mark: u8) -> Option<u32> {
    let mut after = rest.strip_prefix(&[mark])?;
    let found = digits(&mut after).filter(|found| found.count <= 2)?;
    *rest = after;
    Some(found.value)
}

/// Takes any fraction, as billionths. After a colon, up to three digits count milliseconds.
#[inline]
fn fraction(rest: &mut &[u8]) -> Option<u32> {
    let &[mark @ (b'.' | b',' | b':'), b'0'..=b'9', ..] = *rest else { return None };
    *rest = &rest[1..];
    let digits = rest.split_off(..rest.iter().take_while(|c| c.is_ascii_digit()).count())?;
    let places = digits.len().clamp(if mark == b':' { 3 } else { 1 }, 9);
    let value = digits.iter().take(9).fold(0, |value, digit| 10 * value + u32::from(digit - b'0'));
    Some(value * (NANOSECONDS / 10_u32.pow(places as u32)))
}
