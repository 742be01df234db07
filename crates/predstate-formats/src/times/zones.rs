//! Time zones: offsets, abbreviations, and the names of the tz database.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use predstate::{Error, Hint, Result, hint};

use super::written::Written;
use crate::cells::quoted;

/// Up to four capitals, padded with spaces.
pub type Abbreviation = [u8; 4];

#[derive(Clone)]
pub enum Zone {
    /// Seconds east of Greenwich.
    Offset(i32),
    Abbreviated(Abbreviation),
    Named(TimeZone),
}

/// The minutes east of Greenwich that an abbreviation stands for, the commonest meaning first.
#[inline]
fn meanings(name: &Abbreviation) -> &'static [i32] {
    match name {
        b"Z   " | b"UT  " | b"UTC " | b"GMT " | b"WET " => &[0],
        b"CET " | b"MEZ " | b"WEST" | b"WAT " => &[60],
        b"CEST" | b"MESZ" | b"EET " | b"SAST" | b"CAT " => &[120],
        b"EEST" | b"MSK " | b"EAT " | b"IDT " | b"TRT " => &[180],
        b"GST " => &[240],
        b"PKT " => &[300],
        b"NPT " => &[345],
        b"ICT " | b"WIB " => &[420],
        b"HKT " | b"SGT " | b"MYT " | b"PHT " | b"AWST" | b"WITA" => &[480],
        b"JST " | b"KST " | b"WIT " => &[540],
        b"ACST" => &[570],
        b"AEST" => &[600],
        b"ACDT" => &[630],
        b"AEDT" => &[660],
        b"NZST" => &[720],
        b"NZDT" => &[780],
        b"NDT " => &[-150],
        b"ADT " | b"BRT " | b"ART " => &[-180],
        b"NST " => &[-210],
        b"EDT " => &[-240],
        b"EST " | b"CDT " | b"COT " | b"PET " => &[-300],
        b"MDT " => &[-360],
        b"MST " | b"PDT " => &[-420],
        b"PST " | b"AKDT" => &[-480],
        b"AKST" => &[-540],
        b"HST " => &[-600],
        b"AST " => &[-240, 180],
        b"BST " => &[60, 360],
        b"CST " => &[-360, 480, -300],
        b"IST " => &[330, 60, 120],
        _ => &[],
    }
}

/// An ambiguous name, a name that is used beside it, and the minutes that it then means.
const COMPANIONS: [(&Abbreviation, &Abbreviation, i32); 7] = [
    (b"AST ", b"ADT ", -240),
    (b"BST ", b"GMT ", 60),
    (b"CST ", b"CDT ", -360),
    (b"CST ", b"EST ", -360),
    (b"CST ", b"MST ", -360),
    (b"CST ", b"PST ", -360),
    (b"IST ", b"IDT ", 120),
];

impl Zone {
    #[inline]
    pub fn abbreviated(word: &[u8]) -> Option<Self> {
        let mut name = [b' '; 4];
        name.get_mut(..word.len())?.copy_from_slice(word);
        name.make_ascii_uppercase();
        (!meanings(&name).is_empty()).then_some(Self::Abbreviated(name))
    }

    /// As it would follow a time.
    pub fn written(text: &str) -> Option<Self> {
        Written::parse_clock(&format!("0:00 {text}"))?.zone
    }

    pub fn named(name: &str) -> Option<Self> {
        let name = match name.replace(" Standard", "").replace(" Daylight", "").as_str() {
            "ET" | "Eastern Time" => "America/New_York",
            "CT" | "Central Time" => "America/Chicago",
            "MT" | "Mountain Time" => "America/Denver",
            "PT" | "Pacific Time" => "America/Los_Angeles",
            _ => name,
        };
        TimeZone::get(name).ok().map(Self::Named)
    }
}

/// A zone by its name in the tz database, or by its offset.
pub fn time_zone(name: &str) -> Option<TimeZone> {
    let fixed = |seconds| Some(Offset::from_seconds(seconds).ok()?.to_time_zone());
    TimeZone::get(name).ok().or_else(|| match Zone::written(name)? {
        Zone::Offset(seconds) => fixed(seconds),
        Zone::Abbreviated(name) => fixed(60 * <[i32; 1]>::try_from(meanings(&name)).ok()?[0]),
        Zone::Named(zone) => Some(zone),
    })
}

/// The zones of a column's rows.
#[derive(Default)]
pub struct Zones {
    /// The zone of times that name none, or an ambiguous one.
    given: Option<TimeZone>,
    /// Empty while all are 0.
    offsets: Vec<i32>,
    /// The rows whose offset is not yet known.
    open: Vec<(u32, Zone)>,
    /// The abbreviations so far, and whether any row has its zone in another form.
    seen: Vec<Abbreviation>,
    has_others: bool,
}

/// An ambiguous name, and the offset to try for it.
pub type Meaning = (Abbreviation, i32);

impl Zones {
    pub fn new(given: Option<&str>) -> Result<Self> {
        let find = |name| {
            time_zone(name).ok_or_else(|| {
                Error::setting(format!("{} names no one time zone", quoted(name)))
                    .help(hint!("write it like {zone=Europe/Berlin} or {zone=+01:00}"))
            })
        };
        Ok(Self { given: given.map(find).transpose()?, ..Self::default() })
    }

    pub fn is_given(&self) -> bool {
        self.given.is_some()
    }

    #[inline]
    pub fn push(&mut self, row: usize, zone: Option<Zone>) {
        if let Some(zone) = zone.or_else(|| self.given.clone().map(Zone::Named)) {
            self.set(row, zone);
        }
    }

    fn set(&mut self, row: usize, zone: Zone) {
        match &zone {
            Zone::Abbreviated(name) if self.seen.contains(name) => {}
            Zone::Abbreviated(name) => self.seen.push(*name),
            _ => self.has_others = true,
        }
        let offset = match zone {
            Zone::Offset(seconds) => seconds,
            Zone::Abbreviated(name) if meanings(&name).len() == 1 => 60 * meanings(&name)[0],
            open => return self.open.push((row as u32, open)),
        };
        if offset != 0 {
            self.offsets.resize(row, 0);
            self.offsets.push(offset);
        }
    }

    pub fn clear_rows(&mut self) {
        self.offsets.clear();
        self.open.clear();
    }

    /// The meaning of an ambiguous name that the other names in the column show.
    fn shown(&self, name: &Abbreviation) -> Option<i32> {
        let found =
            COMPANIONS.iter().find(|(own, beside, _)| *own == name && self.seen.contains(beside));
        found.map(|(.., minutes)| 60 * minutes)
    }

    fn doubtful(&self) -> impl Iterator<Item = &Abbreviation> {
        let is_open =
            |name| self.given.is_none() && meanings(name).len() > 1 && self.shown(name).is_none();
        self.seen.iter().filter(move |name| is_open(name))
    }

    /// The other meanings that would change a duration. With one zone throughout, none would.
    pub fn other_meanings(&self) -> impl Iterator<Item = Meaning> {
        let names = self.doubtful().filter(|_| self.has_others || self.seen.len() > 1);
        names.flat_map(|name| meanings(name)[1..].iter().map(|minutes| (*name, 60 * minutes)))
    }

    pub fn note(&self) -> Option<Hint> {
        let name = self.doubtful().next()?;
        let offset = Offset::from_seconds(60 * meanings(name)[0]).ok()?;
        Some(hint!("{} is read as UTC{}; {zone} says otherwise", spelled(name), offset))
    }

    /// The offset of each row, given its clock's seconds since 1970. Empty if all are 0.
    pub fn offsets(
        &self,
        rows: usize,
        clock: impl Fn(usize) -> i64,
        tried: Option<Meaning>,
    ) -> Vec<i32> {
        let mut offsets = self.offsets.clone();
        if !offsets.is_empty() || !self.open.is_empty() {
            offsets.resize(rows, 0);
        }
        for (row, zone) in &self.open {
            let clock = clock(*row as usize);
            offsets[*row as usize] = match (zone, &self.given, tried) {
                (Zone::Offset(seconds), ..) => *seconds,
                (Zone::Named(zone), ..) => offset_in(zone, clock),
                (Zone::Abbreviated(name), _, Some((own, seconds))) if own == *name => seconds,
                (Zone::Abbreviated(name), None, _) => {
                    self.shown(name).unwrap_or(60 * meanings(name)[0])
                }
                (Zone::Abbreviated(name), Some(zone), _) => {
                    let (near, all) = (offset_in(zone, clock), meanings(name).iter());
                    all.map(|minutes| 60 * minutes)
                        .min_by_key(|own| own.abs_diff(near))
                        .unwrap_or(near)
                }
            };
        }
        offsets
    }
}

pub fn spelled(name: &Abbreviation) -> String {
    String::from_utf8_lossy(name.trim_ascii_end()).into_owned()
}

/// The offset of a zone when its clocks show a time. Of an hour that repeats, the first is taken.
fn offset_in(zone: &TimeZone, clock: i64) -> i32 {
    let shown = Timestamp::from_second(clock).map(|time| Offset::UTC.to_datetime(time));
    let instant = shown.and_then(|shown| zone.to_timestamp(shown));
    instant.map_or(0, |instant| (clock - instant.as_second()) as i32)
}
