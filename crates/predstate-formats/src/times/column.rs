//! A column of times, held as written until all of it has been seen.

use foldhash::HashMap;
use predstate::data::TimeUnit;
use predstate::{Error, Hint, Result, hint};

use super::days::{ASSUMED_YEAR, Days, YearCount};
use super::usual::{PackedClocks, usual_clock};
use super::written::Written;
use super::zones::{self, Meaning, Zone, Zones};
use super::{DAY, DateOrder, Instant, unreadable};
use crate::Reader;
use crate::cells::quoted;

/// Times of different kinds cannot be compared.
#[derive(Clone, Copy, PartialEq)]
enum TimeKind {
    /// A step number, an epoch number or a spreadsheet's serial: all sort as numbers.
    Number,
    /// A time of day, or a duration.
    Clock,
    Yearless,
    Local,
    Zoned,
}

impl TimeKind {
    fn describe(self) -> &'static str {
        match self {
            Self::Number => "a number",
            Self::Clock => "a time without a date",
            Self::Yearless => "a date without a year",
            Self::Local => "a date without an offset",
            Self::Zoned => "a date with an offset",
        }
    }
}

/// One way to read a whole column.
#[derive(Clone, Copy)]
pub struct TimeReading {
    order: DateOrder,
    zone: Option<Meaning>,
}

pub struct TimeColumn {
    /// Each row's number, or its time of day.
    instants: Vec<Instant>,
    days: Days,
    /// Each row's date, by its code; empty without dates.
    day_of: Vec<u32>,
    /// The code of each date of ten bytes that has been read, such as `2024-03-25`.
    usual_days: HashMap<(u64, u32), u32>,
    /// Where the rows that were taken off left the year.
    years: YearCount,
    zones: Zones,
    /// The first cell, and its kind.
    first: Option<(TimeKind, String)>,
    is_elapsed: bool,
    packed: PackedClocks,
}

impl TimeColumn {
    pub fn new(reader: &Reader) -> Result<Self> {
        Ok(Self {
            instants: Vec::new(),
            days: Days::new(
                reader.dates,
                reader.kept("dates").and_then(|order| order.parse().ok()),
            ),
            day_of: Vec::new(),
            usual_days: HashMap::default(),
            years: YearCount::default(),
            zones: Zones::new(reader.zone.as_deref().or(reader.kept("zone")))?,
            first: None,
            packed: PackedClocks::default(),
            is_elapsed: reader.elapsed || reader.kept("elapsed").is_some(),
        })
    }

    pub fn len(&self) -> usize {
        self.instants.len()
    }

    pub fn has_zone(&self) -> bool {
        self.zones.is_given()
    }

    /// Adds empty times, up to this many rows.
    pub fn pad(&mut self, rows: usize) {
        self.instants.resize(rows, Instant::EMPTY);
    }

    #[inline]
    pub fn push(&mut self, cell: &str) -> Result<()> {
        match cell.as_bytes().split_first_chunk() {
            Some((date, [b'T' | b' ', clock @ ..])) => {
                self.push_usual(date, clock, |own| own.push_any(cell))
            }
            _ => self.push_any(cell),
        }
    }

    /// Adds a usual time of day on a date that has been read before; or else reads it `in_full`.
    #[inline(always)]
    pub(super) fn push_usual(
        &mut self,
        date: &[u8; 10],
        clock: &[u8],
        in_full: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let Some((clock, offset)) = usual_clock(clock) else { return in_full(self) };
        // With an offset it is of another kind than without, which only a full reading checks.
        let [start @ .., tens, ones] = *date;
        let key = (
            u64::from_le_bytes(start),
            u32::from_le_bytes([tens, ones, offset.is_some().into(), 0]),
        );
        let row = self.instants.len();
        if let Some(&code) = self.usual_days.get(&key).filter(|_| self.day_of.len() == row) {
            self.day_of.push(code);
            self.instants.push(clock);
            self.zones.push(row, offset.map(Zone::Offset));
            return Ok(());
        }
        in_full(self)?;
        let is_only_date = date.iter().all(|byte| byte.is_ascii_digit() || b"-/.".contains(byte));
        if let Some(&code) =
            self.day_of.get(row).filter(|_| is_only_date && self.instants[row] == clock)
        {
            self.usual_days.insert(key, code);
        }
        Ok(())
    }

    fn push_any(&mut self, cell: &str) -> Result<()> {
        if cell.is_empty() {
            self.instants.push(Instant::EMPTY);
            return Ok(());
        }
        let may_be_number =
            self.day_of.is_empty() || cell.bytes().all(|byte| byte.is_ascii_digit());
        match may_be_number.then(|| Instant::of_number(cell)).flatten() {
            Some(number) => {
                self.packed.hear(cell);
                self.push_number(number, cell)
            }
            None => self.push_written(Written::parse(cell).ok_or_else(|| unreadable(cell))?, cell),
        }
    }

    #[inline]
    pub(super) fn push_number(&mut self, number: Instant, cell: &str) -> Result<()> {
        self.check_kind(TimeKind::Number, cell)?;
        self.instants.push(number);
        Ok(())
    }

    #[inline]
    pub(super) fn push_written(&mut self, written: Written, cell: &str) -> Result<()> {
        let kind = match written.date {
            None => TimeKind::Clock,
            Some(date) if !date.has_year && written.clock.is_none() => {
                return Err(unreadable(cell));
            }
            Some(date) if !date.has_year => TimeKind::Yearless,
            Some(_) if written.zone.is_some() || self.zones.is_given() => TimeKind::Zoned,
            Some(_) => TimeKind::Local,
        };
        self.check_kind(kind, cell)?;
        if let Some(date) = written.date {
            self.day_of.resize(self.instants.len(), 0);
            self.day_of.push(self.days.code(date, cell)?);
            self.zones.push(self.instants.len(), written.zone);
        }
        self.is_elapsed |= written.is_elapsed;
        self.instants.push(written.clock.unwrap_or_default());
        Ok(())
    }

    #[inline]
    fn check_kind(&mut self, kind: TimeKind, cell: &str) -> Result<()> {
        let (first_kind, first) = self.first.get_or_insert_with(|| (kind, quoted(cell)));
        if *first_kind == kind {
            return Ok(());
        }
        let help = match [kind, *first_kind]
            .map(|kind| matches!(kind, TimeKind::Local | TimeKind::Zoned))
        {
            [true, true] => {
                hint!("name the zone of those without one with {zone}, as in {zone=UTC}")
            }
            _ => {
                hint!("write every time the same way, or say {time=none} for the order of the file")
            }
        };
        let (cell, kind, first_kind) = (quoted(cell), kind.describe(), first_kind.describe());
        Err(Error::input(format!("{cell} is {kind}, but the first time, {first}, is {first_kind}"))
            .help(help))
    }

    /// What the times are measured in. A time of day alone measures nothing.
    pub fn unit(&self) -> Option<TimeUnit> {
        match self.first.as_ref()?.0 {
            TimeKind::Number if self.packed.are_shown() && !self.is_elapsed => None,
            TimeKind::Number => Some(TimeUnit::Numbers),
            TimeKind::Clock => self.is_elapsed.then_some(TimeUnit::Numbers),
            _ => Some(TimeUnit::Dates),
        }
    }

    /// The order of day, month and year, if the dates need one and it is settled.
    pub fn date_order(&self) -> Option<DateOrder> {
        self.days.shown_order()
    }

    /// The orders that are still possible: all of them, if no date needs one.
    pub fn possible_orders(&self) -> Vec<DateOrder> {
        use strum::VariantArray;
        if self.days.example.is_some() { self.days.orders() } else { DateOrder::VARIANTS.to_vec() }
    }

    /// Every reading that fits, the likeliest first.
    pub fn readings(&self) -> Vec<TimeReading> {
        let orders = self.days.orders();
        let zones = self
            .zones
            .other_meanings()
            .map(|zone| TimeReading { order: orders[0], zone: Some(zone) });
        orders.iter().map(|&order| TimeReading { order, zone: None }).chain(zones).collect()
    }

    /// The instant of each row under a reading, and its offset unless all are 0.
    pub fn instants(&self, reading: TimeReading) -> Result<(Vec<Instant>, Vec<i32>)> {
        let mut years = self.years;
        let (instants, offsets) = self.resolve(reading, &mut years);
        let seconds = || instants.iter().filter(|&&time| time != Instant::EMPTY).map(|time| time.0);
        // Rows may go back and forth around one New Year, but not around several.
        if years.turned_both_ways()
            && seconds().max() > seconds().min().map(|first| first + 300 * DAY)
        {
            let error =
                Error::input("the dates have no year, and the rows are in no order that shows it");
            return Err(
                error.help(hint!("add the year, or say {time=none} for the order of the file"))
            );
        }
        Ok((instants, offsets))
    }

    fn resolve(&self, reading: TimeReading, years: &mut YearCount) -> (Vec<Instant>, Vec<i32>) {
        let (mut instants, day) = (self.instants.clone(), self.days.resolver(reading.order));
        for (instant, &code) in instants.iter_mut().zip(&self.day_of) {
            if *instant != Instant::EMPTY {
                instant.0 += DAY * day(code, years);
            }
        }
        let offsets = self.zones.offsets(instants.len(), |row| instants[row].0, reading.zone);
        instants
            .iter_mut()
            .zip(&offsets)
            .for_each(|(instant, &offset)| instant.0 -= i64::from(offset));
        (instants, offsets)
    }

    /// Takes off the only row, and gives its time and offset. It must read one way only.
    pub fn pop(&mut self) -> Result<(f64, i32)> {
        let (readings, mut years) = (self.readings(), self.years);
        let (instants, offsets) = self.resolve(readings[0], &mut years);
        let differs =
            |other: &&TimeReading| self.resolve(**other, &mut { self.years }).0 != instants;
        let doubt =
            readings[1..].iter().find(differs).map(|&other| self.doubt(other, "the time depends"));
        self.years = years;
        self.instants.clear();
        self.day_of.clear();
        self.zones.clear_rows();
        let time = instants
            .first()
            .filter(|_| self.unit().is_some())
            .map_or(f64::NAN, |time| time.value());
        doubt.map_or(Ok((time, offsets.first().copied().unwrap_or(0))), Err)
    }

    /// The error for something that `depends` on whether the likeliest reading or this one is right.
    pub fn doubt(&self, other: TimeReading, depends: &str) -> Error {
        if let Some((name, _)) = other.zone {
            let message = format!(
                "{} names several time zones, and {depends} on which",
                zones::spelled(&name)
            );
            let help =
                hint!("say which with {zone}, as in {zone=America/Chicago} or {zone=+08:00}");
            return Error::input(message).help(help);
        }
        let names: Vec<_> = self.days.orders().iter().map(ToString::to_string).collect();
        let (example, either) =
            (self.days.example.as_deref().unwrap_or_default(), names.join(" or "));
        let or = |help: Hint, name: &String| help.then(hint!(" or {dates={}}", name));
        Error::input(format!("dates such as {example} may be {either}, and {depends} on it"))
            .help(names[1..].iter().fold(hint!("say which with {dates={}}", names[0]), or))
    }

    /// Checks the whole column, and says what was decided about it.
    pub fn finish(&mut self, reader: &Reader, notes: &mut Vec<String>) -> Result<()> {
        let (empty, all) =
            (self.instants.iter().filter(|&&time| time == Instant::EMPTY).count(), self.len());
        if 2 * empty > all {
            let help = hint!(
                "name another column with {time}, or say {time=none} for the order of the file"
            );
            return Err(Error::input(format!("{empty} of the {all} times are empty")).help(help));
        }
        if empty > 0 {
            notes.push(format!(
                "events without a time keep their place in the file: {empty} of {all}"
            ));
        }
        if let Some((order, example)) = self.date_order().zip(self.days.example.as_ref()) {
            notes.push(format!("dates such as {example} are read {order}"));
        }
        notes.extend(self.zones.note().map(|note| reader.spell(note)));
        match self.first.as_ref().map(|(kind, _)| kind) {
            Some(TimeKind::Number) => notes.extend(self.match_epoch_units()),
            Some(TimeKind::Yearless) => notes.push(format!(
                "the dates have no year, so they are taken to start in {ASSUMED_YEAR}"
            )),
            _ => {}
        }
        Ok(())
    }

    /// Brings epoch numbers in seconds, milliseconds and so on to the first one's unit.
    fn match_epoch_units(&mut self) -> Option<String> {
        /// The seconds from 2001 to 2065. No counter jumps from here to a thousand times as much.
        const EPOCHS: std::ops::Range<i64> = 1_000_000_000..3_000_000_000;
        const BILLION: i128 = 1_000_000_000;
        let unit = |time: &Instant| {
            [1, 1_000, 1_000_000, 1_000_000_000]
                .into_iter()
                .find(|unit| EPOCHS.contains(&(time.0 / unit)))
        };
        let mut units = self.instants.iter().filter(|&&time| time != Instant::EMPTY).map(unit);
        let first = units.next()??;
        units.try_fold(false, |mixed, unit| Some(mixed || unit? != first))?.then_some(())?;
        for time in &mut self.instants {
            let Some(own) = unit(time) else { continue };
            let parts = (i128::from(time.0) * BILLION + i128::from(time.1)) * i128::from(first)
                / i128::from(own);
            *time = Instant((parts / BILLION) as i64, (parts % BILLION) as u32);
        }
        Some("the times count from 1970 in several units, and are read in that of the first".into())
    }
}
