//! Finds the columns that together say when an event happened.

use predstate::{Result, hint};

use super::Header;
use super::likeness::{like_time, lookalikes};
use crate::cells;
use crate::rows::Preview;
use crate::times::{Completion, TimePart, is_date};

pub const NAMES: &[&str] = &["time:timestamp", "timestamp", "time", "date"];
const DATE_WORDS: &[&str] = &["date", "datum", "fecha", "data", "day", "dt"];
const CLOCK_WORDS: &[&str] = &[
    "timeofday",
    "timestamp",
    "time",
    "clock",
    "uhrzeit",
    "zeit",
    "tijd",
    "heure",
    "hora",
    "hhmmss",
    "hhmm",
    "tm",
];
const WITHIN_YEAR: &[&str] = &["dayofyear", "doy", "day", "week", "quarter", "semester", "term"];
/// What may stand beside those words in the name of the event's own date or time.
const OWN: &[&str] = &["", "event", "log", "activity", "utc", "local"];

/// The unused columns of a file, and what each holds of a time.
struct TimeCandidates<'a> {
    header: &'a Header,
    preview: &'a Preview,
    parts: Vec<(usize, TimePart)>,
}

/// The columns of the time, among some: none for the order of the file. Any doubt is an error.
pub fn find(header: &Header, among: &[usize], preview: &Preview) -> Result<Vec<usize>> {
    let part = |&at: &usize| (at, TimePart::of(&header.keys[at], &preview.cells(at)));
    let mut others: Vec<_> = among.iter().map(part).collect();
    let among: Vec<_> =
        others.iter().filter(|own| own.1 != TimePart::Zone).map(|own| own.0).collect();
    let mut own = find_own(header, &among, preview)?;
    if own.is_empty() {
        // It may as well be a car's year as an event's.
        let Some(&(year, _)) = others.iter().find(|own| own.1 == TimePart::Year) else {
            return Ok(own);
        };
        let within = header.first(WITHIN_YEAR, &among);
        let named = header.spelled(&[year].into_iter().chain(within).collect::<Vec<_>>());
        let help = hint!("say {time={}}, or {time=none} for the order of the file", named);
        return Err(header.doubt("time", &[year], help));
    }
    let is_universal =
        own.iter().any(|&at| ["utc", "gmt"].iter().any(|word| header.keys[at].contains(word)));
    others.retain(|(at, part)| !(own.contains(at) || (is_universal && *part == TimePart::Zone)));
    let cells: Vec<_> = own.iter().map(|&at| preview.cells(at)).collect();
    own.extend(
        Completion::find(&cells.iter().map(Vec::as_slice).collect::<Vec<_>>(), &others).columns(),
    );
    Ok(own)
}

/// Those columns, but for any that only completes the time.
fn find_own(header: &Header, among: &[usize], preview: &Preview) -> Result<Vec<usize>> {
    let part = |at: usize| TimePart::of(&header.keys[at], &preview.cells(at));
    let named = header.first(NAMES, among);
    let lead = named.map_or_else(|| lookalikes(header, among, like_time), |at| Ok(Some(at)));
    if let Ok(Some(whole)) = lead
        && part(whole) == TimePart::Other
    {
        return Ok(vec![whole]);
    }
    let all =
        TimeCandidates { header, preview, parts: among.iter().map(|&at| (at, part(at))).collect() };
    let dated: Vec<_> = among.iter().copied().filter(|&at| all.is_dated(at)).collect();
    let doubtful = match lead {
        Ok(Some(lead)) => match all.joined(lead, part(lead)) {
            alone if alone == [lead] && part(lead) == TimePart::CLOCK && !dated.is_empty() => {
                [dated, alone].concat()
            }
            joined => return Ok(joined),
        },
        // pandas leaves an index of times unnamed.
        Ok(None) if dated.len() == 1 && header.keys[dated[0]].is_empty() => return Ok(dated),
        Ok(None) => dated,
        Err(mut doubtful) => {
            doubtful.sort_by_key(|&at| {
                part(at) == TimePart::Date && all.joined(at, TimePart::Date).len() == 1
            });
            doubtful
        }
    };
    // `Start Date` and `Start Time` are one time, and so leave no doubt.
    let mut whole = doubtful.first().map_or_else(|| all.calendar(), |&at| all.joined(at, part(at)));
    if doubtful.is_empty() && !whole.is_empty() {
        whole = all.joined(whole[0], part(whole[0]));
    }
    let is_own =
        |&at: &usize| all.stem(at, DATE_WORDS).is_some_and(|stem| OWN.contains(&stem.as_str()));
    let are_twins = matches!(whole[..], [date, clock] if all.stem(date, DATE_WORDS) == all.stem(clock, CLOCK_WORDS));
    let is_calendar = whole.first().is_some_and(|at| all.calendar().contains(at));
    let is_whole = whole.len() > 1 && (are_twins || is_calendar || is_own(&whole[0]));
    if doubtful.is_empty() || (is_whole && doubtful.iter().all(|at| whole.contains(at))) {
        return Ok(whole);
    }
    if let [date] = whole[..] {
        whole.extend(all.first(TimePart::CLOCK).filter(|&clock| clock != date));
    }
    let help =
        hint!("say {time={}}, or {time=none} for the order of the file", header.spelled(&whole));
    Err(header.doubt("time", &doubtful, help))
}

/// The column of numbers that plainly orders the events at one time, as process-mining tools ask.
pub fn tie_breaker(header: &Header, among: &[usize], preview: &Preview) -> Option<usize> {
    let named = header
        .first(&["sorting", "sortorder", "seq", "seqno", "sequencenumber", "stepnumber"], among);
    named.filter(|&at| preview.cells(at).iter().all(|cell| cells::number(cell).is_some()))
}

impl TimeCandidates<'_> {
    fn first(&self, wanted: TimePart) -> Option<usize> {
        self.parts.iter().find(|part| part.1 == wanted).map(|part| part.0)
    }

    fn is_dated(&self, column: usize) -> bool {
        let cells = self.preview.cells(column);
        // Bare digits are as likely to be ids, unless their name says otherwise.
        if self.parts.contains(&(column, TimePart::Date)) && self.stem(column, DATE_WORDS).is_some()
        {
            return true;
        }
        let is_dated = |cell: &str| is_date(cell) && cells::number(cell).is_none();
        2 * cells.iter().filter(|cell| is_dated(cell)).count() > cells.len()
    }

    /// The columns of year, month and day, if they make a date.
    fn calendar(&self) -> Vec<usize> {
        match [TimePart::Year, TimePart::Month, TimePart::Day].map(|part| self.first(part)) {
            fields @ ([_, Some(_), Some(_)] | [Some(_), Some(_), _]) => {
                fields.into_iter().flatten().collect()
            }
            _ => Vec::new(),
        }
    }

    /// The columns of hours, minutes and so on, as far as there are any.
    fn counts(&self) -> Vec<usize> {
        let units = [3600.0, 60.0, 1.0, 0.001].into_iter();
        units.map_while(|seconds| self.first(TimePart::Count(seconds))).collect()
    }

    /// A column's name without the first of these words, if it has one.
    fn stem(&self, column: usize, words: &[&str]) -> Option<String> {
        let key = &self.header.keys[column];
        words.iter().find(|word| key.contains(*word)).map(|word| key.replacen(word, "", 1))
    }

    /// The column whose name goes with another's, as `start_date` does with `start_time`.
    fn partner(
        &self,
        of: usize,
        words: &[&str],
        fits: impl Fn(usize, TimePart) -> bool,
    ) -> Option<usize> {
        let own = self.stem(of, CLOCK_WORDS).or_else(|| self.stem(of, DATE_WORDS));
        let others = self.parts.iter().filter(|&&(at, part)| at != of && fits(at, part));
        let mut stems = others.filter_map(|&(at, _)| Some((at, self.stem(at, words)?)));
        let twin = stems.clone().find(|(_, stem)| Some(stem) == own.as_ref());
        twin.or_else(|| stems.find(|(_, stem)| OWN.contains(&stem.as_str()))).map(|(at, _)| at)
    }

    /// A column, with those that hold the rest of its time.
    fn joined(&self, lead: usize, part: TimePart) -> Vec<usize> {
        let clock = || {
            let whole = self.partner(lead, CLOCK_WORDS, |_, part| part.is_clock());
            whole.map_or_else(|| self.counts(), |at| vec![at])
        };
        let is_date = |at, part| part == TimePart::Date || self.is_dated(at);
        let date = self.partner(lead, DATE_WORDS, is_date).map(|at| vec![at]);
        let calendar = Some(self.calendar()).filter(|fields| !fields.is_empty());
        let (date, clock) = match part {
            TimePart::Date => (None, [vec![lead], clock()].concat()),
            TimePart::Year | TimePart::Month | TimePart::Day if calendar.is_some() => {
                (calendar, clock())
            }
            TimePart::Clock { .. } | TimePart::Count(_) => {
                let is_count = |_, part| matches!(part, TimePart::Day | TimePart::Number);
                let days = self.partner(lead, DATE_WORDS, is_count).map(|at| vec![at]);
                (date.or(calendar).or(days), vec![lead])
            }
            // Small numbers beside a date, such as hours, may start anew each day.
            TimePart::Number if self.preview.cells(lead).iter().all(|cell| cell.len() <= 2) => {
                (date, vec![lead])
            }
            _ => (None, vec![lead]),
        };
        [date.unwrap_or_default(), clock].concat()
    }
}
