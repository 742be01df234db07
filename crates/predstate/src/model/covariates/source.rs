//! A log's times and attributes, as a model reads them.

use super::{Cell, Inputs, Track};
use crate::data::{EventLog, TimeUnit, Times};
use crate::{Error, Result};

type Cells<'a> = Box<dyn Fn(usize) -> Cell + Sync + 'a>;

pub(crate) struct Source<'a> {
    inputs: &'a Inputs,
    times: Option<&'a Times>,
    /// For each of the model's attributes, its column if the log has one.
    columns: Vec<Option<Cells<'a>>>,
}

impl<'a> Source<'a> {
    /// Fails if the log's durations are ambiguous, or not in the model's unit.
    pub fn new(inputs: &'a Inputs, log: &'a EventLog) -> Result<Self> {
        let timed = log.times.as_ref().zip(inputs.clock.as_ref());
        if let Some((times, clock)) = timed {
            times.check_durations()?;
            if times.unit != clock.unit {
                let [found, known] = [times.unit, clock.unit].map(|unit| match unit {
                    TimeUnit::Dates => "dates",
                    TimeUnit::Numbers => "plain numbers",
                });
                let error = Error::input(format!("its times are {found}, and the model's {known}"));
                let help = hint!("name the right column with {time}, or do without: {time=none}");
                return Err(error.at(&log.source).help(help));
            }
        }
        let columns = inputs.attributes.iter();
        let columns = columns.map(|own| Some(own.cells(log.attributes.column(&own.name)?)));
        Ok(Self { inputs, times: timed.map(|own| own.0), columns: columns.collect() })
    }

    /// Whether the log has nothing that the model reads.
    pub fn is_empty(&self) -> bool {
        self.times.is_none() && self.columns.iter().all(Option::is_none)
    }

    /// The time of a step of the log; NaN if it has none.
    pub fn time(&self, step: usize) -> f64 {
        self.times.map_or(f64::NAN, |times| times.values[step])
    }

    /// What a step of the log says of an attribute.
    pub fn cell(&self, attribute: usize, step: usize) -> Cell {
        self.columns[attribute].as_ref().map_or(Cell::Absent, |cells| cells(step))
    }

    /// Moves a track past a step of the log, whose event is `symbol` to the model.
    pub fn record(&self, track: &mut Track, step: usize, symbol: u32) {
        let time = (self.time(step), self.times.map_or(0, |times| times.offset(step)));
        let cells = (0..self.columns.len()).map(|attribute| self.cell(attribute, step));
        self.inputs.record(track, symbol, time, cells);
    }

    /// The track after some events, the first of which is the log's step `first`.
    pub fn track(&self, first: usize, symbols: &[u32]) -> Track {
        let mut track = self.inputs.start();
        (first..).zip(symbols).for_each(|(step, &symbol)| self.record(&mut track, step, symbol));
        track
    }
}
