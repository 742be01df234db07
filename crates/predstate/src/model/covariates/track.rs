//! What is known of a case beside its state.

use super::{Cell, Value};

/// So many of the commonest events are counted...
pub(super) const COUNTED: usize = 24;
/// ...and for so many, the time of the last one is kept.
pub(super) const TIMED: usize = 10;
/// Stands for the events before a case's first.
pub(super) const NO_EVENT: u32 = u32::MAX - 1;

/// A case's recent events, its times and its attributes so far. Its size does not grow.
#[derive(Clone, Debug)]
pub struct Track {
    /// The last events, latest first.
    pub(super) recent: [u32; 4],
    pub(super) steps: u32,
    /// How many times in a row the last event came.
    pub(super) run: u32,
    pub(super) counts: [u16; COUNTED],
    /// The first time and the latest; NaN while there is none.
    pub(super) began: f64,
    pub(super) time: f64,
    pub(super) offset: i32,
    /// The waits before the last events, latest first.
    pub(super) waits: [f32; 3],
    /// The case's age at the last of each common event.
    pub(super) ages: [f32; TIMED],
    pub(super) attributes: Vec<Course>,
}

/// How an attribute has gone in a case.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Course {
    /// Whether the data has its column.
    pub is_read: bool,
    pub first: Option<Value>,
    /// Its last values that differ, latest first.
    pub values: [Option<Value>; 3],
    /// What the last rows did to it, latest first.
    pub moves: [Move; 2],
    pub changes: u32,
    pub steps_unchanged: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Move {
    #[default]
    Empty,
    Kept,
    Changed,
    /// Changed back to a value that it lately had.
    Returned,
    Began,
}

impl Track {
    pub(super) fn new(attributes: usize) -> Self {
        Self {
            recent: [NO_EVENT; 4],
            steps: 0,
            run: 0,
            counts: [0; COUNTED],
            began: f64::NAN,
            time: f64::NAN,
            offset: 0,
            waits: [f32::NAN; 3],
            ages: [f32::NAN; TIMED],
            attributes: vec![Course::default(); attributes],
        }
    }

    /// The time of the latest event that had one; NaN if none had.
    pub fn time(&self) -> f64 {
        self.time
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.attributes[..])
    }

    pub(super) fn add_event(&mut self, symbol: u32, rank: usize, (time, offset): (f64, i32)) {
        self.run = if symbol == self.recent[0] { self.run.saturating_add(1) } else { 1 };
        self.steps = self.steps.saturating_add(1);
        push(&mut self.recent, symbol);
        if let Some(count) = self.counts.get_mut(rank) {
            *count = count.saturating_add(1);
        }
        // An event that arrives late waited for no time.
        push(&mut self.waits, (time - self.time).clamp(0.0, f64::INFINITY) as f32);
        if !time.is_nan() {
            (self.began, self.time) = (self.began.min(time), self.time.max(time));
            self.offset = offset;
        }
        if let Some(age) = self.ages.get_mut(rank) {
            *age = (self.time - self.began) as f32;
        }
    }
}

impl Course {
    pub fn add(&mut self, cell: Cell) {
        self.is_read = cell != Cell::Absent;
        self.steps_unchanged = self.steps_unchanged.saturating_add(1);
        let Cell::Value(value) = cell else { return push(&mut self.moves, Move::Empty) };
        let is_same = |own: &Option<Value>| own.is_some_and(|own| own.identity == value.identity);
        let found = match self.values.iter().position(is_same) {
            Some(0) => return push(&mut self.moves, Move::Kept),
            Some(_) => Move::Returned,
            None if self.first.is_none() => Move::Began,
            None => Move::Changed,
        };
        push(&mut self.moves, found);
        push(&mut self.values, Some(value));
        self.first.get_or_insert(value);
        (self.changes, self.steps_unchanged) = (self.changes.saturating_add(1), 0);
    }
}

fn push<T: Copy, const N: usize>(latest_first: &mut [T; N], value: T) {
    latest_first.copy_within(..N - 1, 1);
    latest_first[0] = value;
}
