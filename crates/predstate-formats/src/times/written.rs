//! Splits a written time into its fields. One pass serves every order of day and month, which a
//! list of `strptime` formats could not; the calendar itself is jiff's.

use jiff::civil::{Date, Time};

use super::{DateOrder, Instant, Kind};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Words that say nothing about the instant.
const FILLERS: [&str; 7] = ["t", "at", "of", "st", "nd", "rd", "th"];
/// Hours east of Greenwich.
const ZONES: [(&str, i32); 16] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("bst", 1),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("est", -5),
    ("edt", -4),
    ("cst", -6),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
];
/// Two-digit years from this one on are in the 1900s, as in POSIX.
const CENTURY_PIVOT: u32 = 69;

#[derive(Clone, Copy, Default)]
struct Digits {
    value: u32,
    count: usize,
}

/// The fields of one cell.
#[derive(Default)]
pub struct Written {
    /// The numbers of the date, as they came.
    numbers: [Digits; 3],
    count: usize,
    named_month: Option<u32>,
    dashed: bool,
    /// Hours, minutes, seconds and nanoseconds.
    clock: Option<[u32; 4]>,
    /// Seconds east of Greenwich.
    offset: Option<i32>,
}

impl Written {
    pub fn parse(cell: &str) -> Option<Self> {
        let (mut written, mut rest) = (Self::default(), cell.as_bytes());
        while let Some(&next) = rest.first() {
            match next {
                b'0'..=b'9' => written.take_number(&mut rest)?,
                b'a'..=b'z' | b'A'..=b'Z' => written.take_word(&mut rest)?,
                b'+' | b'-' if written.expects_offset(rest) => written.take_offset(&mut rest)?,
                b' ' | b'-' | b'/' | b'.' | b',' | b'_' | b':' => {
                    written.dashed |= next == b'-';
                    rest = &rest[1..];
                }
                // The name of a zone may follow its offset.
                b'[' | b'(' if written.offset.is_some() => break,
                _ => {
                    let mut spaces = ["\u{a0}", "\u{202f}"].iter();
                    rest = spaces.find_map(|space| rest.strip_prefix(space.as_bytes()))?;
                }
            }
        }
        let whole = match (written.count, written.named_month) {
            (0, None) => written.clock.is_some(),
            (3, None) | (2, Some(_)) => true,
            // A month of a year: 2024-03, or March 2024.
            (2, None) => written.numbers[0].count == 4 && written.dashed,
            (1, Some(_)) => written.numbers[0].count == 4,
            _ => false,
        };
        whole.then_some(written)
    }

    fn take_number(&mut self, rest: &mut &[u8]) -> Option<()> {
        let number = digits(rest)?;
        let dated = self.count + usize::from(self.named_month.is_some()) == 3;
        let free = self.clock.is_none();
        let Digits { value, count } = number;
        match rest.first() {
            // Web servers write 25/Mar/2024:14:30:00, so a colon alone does not make an hour.
            Some(&mark) if free && count <= 2 && (mark == b':' || (dated && mark == b'.')) => {
                let minutes = field(rest, mark)?;
                let seconds = field(rest, mark).unwrap_or(0);
                self.clock = Some([value, minutes, seconds, fraction(rest)]);
            }
            _ if free && dated => {
                let value = value * 100_u32.pow(3_u32.checked_sub(count.div_ceil(2) as u32)?);
                self.clock = Some([value / 10_000, value / 100 % 100, value % 100, fraction(rest)]);
            }
            _ if self.count == 0 && count == 8 => {
                let parts = [(value / 10_000, 4), (value / 100 % 100, 2), (value % 100, 2)];
                self.numbers = parts.map(|(value, count)| Digits { value, count });
                self.count = 3;
            }
            _ => {
                *self.numbers.get_mut(self.count)? = number;
                self.count += 1;
            }
        }
        Some(())
    }

    fn take_word(&mut self, rest: &mut &[u8]) -> Option<()> {
        let word = rest.split_off(..rest.iter().take_while(|c| c.is_ascii_alphabetic()).count())?;
        let is = |known: &str| word.eq_ignore_ascii_case(known.as_bytes());
        let shortens = |known: &&str| word.len() >= 3 && known.get(..word.len()).is_some_and(is);
        if FILLERS.into_iter().any(is) {
        } else if let Some((_, hours)) = ZONES.iter().find(|(name, _)| is(name)) {
            self.offset.get_or_insert(hours * 3600);
        } else if is("am") || is("pm") {
            let hour =
                self.clock.as_mut().map(|clock| &mut clock[0]).filter(|hour| **hour <= 12)?;
            *hour = *hour % 12 + if is("pm") { 12 } else { 0 };
        } else if let Some(month) = MONTHS.iter().position(shortens) {
            self.named_month.replace(month as u32 + 1).is_none().then_some(())?;
        } else {
            WEEKDAYS.iter().find(|day| shortens(day))?;
        }
        Some(())
    }

    /// After the clock a sign starts an offset, unless a date is being written there.
    fn expects_offset(&self, rest: &[u8]) -> bool {
        let in_date = rest[0] == b'-' && self.count + usize::from(self.named_month.is_some()) < 3;
        self.clock.is_some() && !(in_date && self.count > 0 && self.offset.is_none())
    }

    fn take_offset(&mut self, rest: &mut &[u8]) -> Option<()> {
        let sign = if *rest.split_off_first()? == b'-' { -1 } else { 1 };
        let (hours, minutes) = match digits(rest)? {
            Digits { value, count: 1 | 2 } => (value, field(rest, b':').unwrap_or(0)),
            Digits { value, count: 4 } => (value / 100, value % 100),
            _ => return None,
        };
        self.offset = Some(sign * (hours * 3600 + minutes * 60) as i32);
        (hours < 24 && minutes < 60).then_some(())
    }

    pub(super) fn kind(&self) -> Kind {
        match (self.count, self.offset) {
            (0, _) => Kind::Clock,
            (_, None) => Kind::Local,
            (_, Some(_)) => Kind::Zoned,
        }
    }

    /// Whether only an order can tell the day from the month.
    pub fn needs_order(&self) -> bool {
        self.count == 3 && self.numbers[0].count <= 2
    }

    /// Whether it is like `24-03-25`, the one form in which short years commonly lead.
    pub fn may_lead_with_year(&self) -> bool {
        self.dashed && self.numbers.iter().all(|number| number.count == 2)
    }

    /// The instant under an order, if the calendar has it.
    #[inline]
    pub fn instant(&self, order: DateOrder) -> Option<Instant> {
        let [hours, minutes, seconds, nanoseconds] = self.clock.unwrap_or_default();
        // Midnight may be written 24:00, and a leap second 60.
        if (hours, minutes, seconds) != (24, 0, 0) {
            let second = if seconds == 60 { 59 } else { seconds };
            Time::new(small(hours)?, small(minutes)?, small(second)?, 0).ok()?;
        }
        let midnight = match self.count {
            0 => 0,
            _ => self.date(order)?.duration_since(Date::ZERO).as_secs(),
        };
        let since = i64::from(hours * 3600 + minutes * 60 + seconds);
        Some(Instant(midnight + since - i64::from(self.offset.unwrap_or(0)), nanoseconds))
    }

    #[inline]
    fn date(&self, order: DateOrder) -> Option<Date> {
        let [a, b, c] = self.numbers;
        let year_leads = a.count == 4 || order == DateOrder::YearFirst;
        let (year, month, day) = match (self.named_month, self.count) {
            (Some(month), 1) => (a, month, 1),
            (Some(month), _) if year_leads => (a, month, b.value),
            (Some(month), _) => (b, month, a.value),
            (None, 2) => (a, b.value, 1),
            _ if year_leads => (a, b.value, c.value),
            _ if order == DateOrder::DayFirst => (c, b.value, a.value),
            _ => (c, a.value, b.value),
        };
        let year = match year.count {
            2 => year.value + if year.value < CENTURY_PIVOT { 2000 } else { 1900 },
            4 => year.value,
            _ => return None,
        };
        Date::new(year as i16, small(month)?, small(day)?).ok()
    }
}

fn small(value: u32) -> Option<i8> {
    value.try_into().ok()
}

/// Takes one to eight digits.
#[inline]
fn digits(rest: &mut &[u8]) -> Option<Digits> {
    let mut found = Digits::default();
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        found.value = found.value.wrapping_mul(10).wrapping_add(u32::from(digit - b'0'));
        found.count += 1;
        *rest = after;
    }
    (1..=8).contains(&found.count).then_some(found)
}

/// Takes a mark and the one or two digits after it, or else nothing.
#[inline]
fn field(rest: &mut &[u8], mark: u8) -> Option<u32> {
    let mut after = rest.strip_prefix(&[mark])?;
    let found = digits(&mut after).filter(|found| found.count <= 2)?;
    *rest = after;
    Some(found.value)
}

/// Takes any fraction of a second, as nanoseconds.
#[inline]
fn fraction(rest: &mut &[u8]) -> u32 {
    let (mut nanoseconds, mut unit) = (0, 1_000_000_000);
    if let [b'.' | b',' | b':', b'0'..=b'9', ..] = rest {
        *rest = &rest[1..];
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            unit /= 10;
            nanoseconds += unit * u32::from(digit - b'0');
            *rest = after;
        }
    }
    nanoseconds
}
