//! What boosted trees are told of a case. The columns and their order are part of the model
//! file's version.

use super::track::{COUNTED, Course, NO_EVENT, TIMED};
use super::{Attribute, AttributeKind, Cell, Track, Value};
use crate::Result;
use crate::boost::{MOST_OUTPUTS, Sink};
use crate::data::{Shape, TimeUnit};
use crate::error::ensure;

/// The inputs, by number.
pub(crate) mod input {
    pub const EVENTS: usize = 0;
    /// The next event, which only a wait is told.
    pub const NEXT: usize = 1;
    pub const WAITS: usize = 2;
    pub const AGE: usize = 3;
    pub const HOUR: usize = 4;
    pub const WEEKDAY: usize = 5;
    pub const DATE: usize = 6;
    /// The first attribute.
    pub const ATTRIBUTES: usize = 7;
}

const NAMES: [&str; input::ATTRIBUTES] = [
    "the events",
    "the next event",
    "the waits",
    "the case's age",
    "the hour",
    "the weekday",
    "the date",
];
const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const DAY: f64 = 86_400.0;
/// The predictions of so many common symbols stand for the predictive state.
const PREDICTED: usize = 12;

#[derive(Clone, Debug)]
pub(crate) struct Inputs {
    /// The commonest symbols, in order of frequency.
    pub common: Vec<u32>,
    pub clock: Option<Clock>,
    pub attributes: Vec<Attribute>,
}

/// The times of a model's log.
#[derive(Clone, Debug)]
pub(crate) struct Clock {
    pub unit: TimeUnit,
    /// The log's last time, from which dates are counted.
    pub latest: f64,
    /// Times for drawn cases to begin at, each as likely as the next.
    pub starts: Vec<f64>,
}

impl Clock {
    pub const WEEK: f64 = 7.0 * DAY;

    /// The seconds since Monday began. 1970 began on a Thursday.
    pub fn time_of_week(time: f64) -> f64 {
        (time + 3.0 * DAY).rem_euclid(Self::WEEK)
    }
}

impl Inputs {
    pub fn len(&self) -> usize {
        input::ATTRIBUTES + self.attributes.len()
    }

    pub fn name(&self, input: usize) -> &str {
        NAMES.get(input).copied().unwrap_or_else(|| &self.attributes[input - NAMES.len()].name)
    }

    /// An input with its value in a case, in a user's words; none if the case does not have it.
    pub fn spell(&self, input: usize, track: &Track) -> Option<String> {
        if let Some(index) = input.checked_sub(input::ATTRIBUTES) {
            let (own, course) = (&self.attributes[index], &track.attributes[index]);
            let value = match (course.values[0], own.kind) {
                (None, _) => "(empty)".into(),
                (Some(value), AttributeKind::Date) => TimeUnit::Dates.spell_time(value.number, 0),
                (Some(value), AttributeKind::Number) => value.number.to_string(),
                (Some(value), _) => {
                    own.levels.names().nth(value.level as usize).unwrap_or("(rare)").into()
                }
            };
            return course.is_read.then(|| format!("{} = {value}", own.name));
        }
        let unit = self.clock.as_ref().filter(|_| !track.time.is_nan())?.unit;
        let of_week = Clock::time_of_week(track.time + f64::from(track.offset));
        Some(match input {
            input::WAITS if track.waits[0].is_nan() => return None,
            input::WAITS => {
                format!("the waits, last {}", unit.spell_duration(track.waits[0].into()))
            }
            input::AGE => format!("an age of {}", unit.spell_duration(track.time - track.began)),
            input::HOUR => format!("the hour, {:02}:00", (of_week % DAY / 3600.0) as u32),
            input::WEEKDAY => format!("the weekday, {}", WEEKDAYS[(of_week / DAY) as usize % 7]),
            _ => self.name(input).into(),
        })
    }

    /// A symbol's place among the common ones, or their number if it is not one.
    #[inline]
    pub fn rank(&self, symbol: u32) -> usize {
        self.common.iter().position(|&own| own == symbol).unwrap_or(self.common.len())
    }

    pub fn start(&self) -> Track {
        Track::new(self.attributes.len())
    }

    pub fn record(
        &self,
        track: &mut Track,
        symbol: u32,
        time: (f64, i32),
        cells: impl IntoIterator<Item = Cell>,
    ) {
        track.add_event(symbol, self.rank(symbol), time);
        let mut cells = cells.into_iter();
        track.attributes.iter_mut().for_each(|own| own.add(cells.next().unwrap_or_default()));
    }

    /// Whether a case has an input at all.
    pub fn is_known(&self, input: usize, track: &Track) -> bool {
        match input.checked_sub(input::ATTRIBUTES) {
            Some(index) => track.attributes[index].is_read,
            None => input < input::WAITS || !track.time.is_nan(),
        }
    }

    /// Multiplies each probability by the factor for its symbol's rank.
    pub fn reweigh(&self, next: &mut [f64], factors: &[f64]) {
        let others = factors[self.common.len()];
        next.iter_mut().for_each(|p| *p *= others);
        for (&symbol, factor) in self.common.iter().zip(factors) {
            next[symbol as usize] *= factor / others;
        }
    }

    /// The probability of each rank of symbol.
    pub fn by_rank<'a>(&'a self, next: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        let common = self.common.iter().map(|&symbol| next[symbol as usize]);
        let is_rare = |&(symbol, _): &(u32, &f64)| self.rank(symbol) == self.common.len();
        // Among few symbols the rare ones can be too unlikely to show in a difference.
        let others = match next.len() <= 2 * MOST_OUTPUTS {
            true => (0..).zip(next).filter(is_rare).map(|own| own.1).sum(),
            false => (1.0 - common.clone().sum::<f64>()).max(0.0),
        };
        common.chain([others])
    }

    /// Describes a case for which the events alone predict `base`, as if `hidden` were unknown.
    pub fn describe(
        &self,
        track: &Track,
        base: &[f64],
        next: Option<u32>,
        hidden: Option<usize>,
        sink: &mut impl Sink,
    ) {
        let mut out = Describer { inputs: self, track, hidden, sink, input: 0, is_known: true };
        out.events(base);
        out.turn_to(input::NEXT);
        out.is_known = next.is_some();
        let (next, [last, before, ..]) = (next.unwrap_or(0), track.recent);
        out.event(next);
        out.key([0, last, next]);
        out.key([before, last, next]);
        if let Some(clock) = &self.clock {
            out.times(clock);
        }
        for (index, (attribute, course)) in
            self.attributes.iter().zip(&track.attributes).enumerate()
        {
            out.turn_to(input::ATTRIBUTES + index);
            out.attribute(attribute, course);
        }
    }

    pub fn validate(&self, shape: Shape) -> Result<()> {
        let are_symbols = self.common.iter().all(|&symbol| !shape.is_missing(symbol));
        ensure(
            are_symbols && self.common.len() < MOST_OUTPUTS,
            "the common events are not events",
        )?;
        let is_counted = |own: &Attribute| {
            own.counts.len() == own.levels.len()
                && own.counts.iter().all(|n| n.is_normal() && *n > 0.0)
        };
        ensure(self.attributes.iter().all(is_counted), "an attribute's values are not counted")?;
        let is_sound = |clock: &Clock| {
            !clock.starts.is_empty()
                && clock.starts.iter().chain([&clock.latest]).all(|t| t.is_finite())
        };
        ensure(self.clock.iter().all(is_sound), "the model's times are not numbers")
    }
}

/// Writes the columns of one input after another.
struct Describer<'a, S> {
    inputs: &'a Inputs,
    track: &'a Track,
    hidden: Option<usize>,
    sink: &'a mut S,
    input: usize,
    is_known: bool,
}

impl<S: Sink> Describer<'_, S> {
    fn turn_to(&mut self, input: usize) {
        self.input = input;
        self.is_known = self.hidden != Some(input) && self.inputs.is_known(input, self.track);
    }

    fn number(&mut self, value: f32) {
        self.sink.number(self.input, self.is_known.then_some(value));
    }

    fn category(&mut self, rank: u32) {
        self.sink.category(self.input, self.is_known.then_some(rank));
    }

    /// Three numbers of 21 bits, which hold any symbol.
    fn key(&mut self, parts: [u32; 3]) {
        let key =
            parts.into_iter().fold(0, |key, part| key << 21 | u64::from(part) & ((1 << 21) - 1));
        self.sink.key(self.input, self.is_known.then_some(key));
    }

    fn event(&mut self, symbol: u32) {
        self.category(if symbol == NO_EVENT { 0 } else { 1 + self.inputs.rank(symbol) as u32 });
    }

    fn events(&mut self, base: &[f64]) {
        let (track, common) = (self.track, &self.inputs.common);
        self.turn_to(input::EVENTS);
        track.recent.iter().for_each(|&symbol| self.event(symbol));
        self.number(track.steps as f32);
        self.number(track.run as f32);
        track.counts[..common.len().min(COUNTED)]
            .iter()
            .for_each(|&count| self.number(count.into()));
        common.iter().take(PREDICTED).for_each(|&symbol| self.number(base[symbol as usize] as f32));
        let [last, before, earlier, _] = track.recent;
        self.key([0, 0, last]);
        self.key([0, before, last]);
        self.key([earlier, before, last]);
    }

    fn times(&mut self, clock: &Clock) {
        let track = self.track;
        let age = (track.time - track.began) as f32;
        self.turn_to(input::WAITS);
        track.waits.iter().for_each(|&wait| self.number(wait));
        track.ages[..self.inputs.common.len().min(TIMED)]
            .iter()
            .for_each(|then| self.number(age - then));
        self.turn_to(input::AGE);
        self.number(age);
        self.number(age / track.steps as f32);
        if clock.unit == TimeUnit::Dates {
            let of_week = Clock::time_of_week(track.time + f64::from(track.offset));
            self.turn_to(input::HOUR);
            self.number((of_week % DAY) as f32);
            self.key([0, (of_week % DAY / 3600.0) as u32, track.recent[0]]);
            self.turn_to(input::WEEKDAY);
            self.number((of_week / DAY).floor() as f32);
            self.number(of_week as f32);
        }
        self.turn_to(input::DATE);
        self.number((track.time - clock.latest) as f32);
        self.number((track.began - clock.latest) as f32);
    }

    fn attribute(&mut self, attribute: &Attribute, course: &Course) {
        let ([last, before, ..], [value, previous, _]) = (self.track.recent, course.values);
        let number = |value: Option<Value>| value.map_or(f64::NAN, |own| own.number);
        match attribute.kind {
            AttributeKind::Category => {}
            AttributeKind::Number => self.number(number(value) as f32),
            AttributeKind::Date => self.number((number(value) - self.track.time) as f32),
        }
        // Level 0 is for no value.
        let level = |value: Option<Value>| value.map_or(0, |own| 1 + own.level);
        if !attribute.levels.is_empty() {
            self.category(level(value));
            self.number(
                value.and_then(|own| attribute.counts.get(own.level as usize)).map_or(0.0, |&n| n),
            );
            self.key([level(value), 0, 0]);
            self.key([level(value), 0, last]);
            self.key([level(value), before, last]);
        }
        if attribute.is_of_case {
            return;
        }
        course.moves.iter().for_each(|&own| self.category(own as u32));
        self.number(course.changes as f32);
        self.number(course.steps_unchanged as f32);
        let identity = |value: Option<Value>| value.map(|own| own.identity);
        self.number(f32::from(identity(value) == identity(course.first)));
        if attribute.kind != AttributeKind::Category {
            self.number((number(value) - number(previous)) as f32);
        }
        if !attribute.levels.is_empty() {
            self.category(level(previous));
            self.category(level(course.first));
            self.key([level(value), course.moves[0] as u32, last]);
            self.key([level(value), level(previous), 0]);
            self.key([level(previous), 0, last]);
            self.key([level(course.first), 0, last]);
        }
    }
}
