//! Interleaved cases on a live stream, each event answered at once and in bounded memory.

mod cases;
mod predictions;

pub(super) use cases::{Advanced, HeapBytes, OpenCases};
pub use predictions::LivePredictions;

use crate::data::{Sheet, Times};
use crate::model::{Cell, Covariates};
use crate::{Error, Result};

/// The bytes that a stream's cases may take, unless a job is given another bound.
pub const LIVE_MEMORY: usize = 256 << 20;

/// One event of a live stream.
#[derive(Clone, Debug, Default)]
pub struct Arrival {
    /// Its case: the line's number among the sequences, or `1` in a single stream.
    pub case: String,
    /// The action before it, if the stream has actions.
    pub action: Option<String>,
    /// Its name; empty for a missing event.
    pub event: String,
    /// Whether its case is known to end with it, as at the end of a line or at an end event.
    pub is_last: bool,
    /// Its time, as in a log of this one step.
    pub time: Option<Times>,
    /// Its attributes, as one row.
    pub attributes: Sheet,
}

/// What the events of a stream may come with.
#[derive(Clone, Copy, Debug, Default)]
pub struct Carried {
    /// Whether it says when a case ends.
    pub ends: bool,
    /// Whether it has times.
    pub times: bool,
    /// Whether it has attributes.
    pub attributes: bool,
}

impl Arrival {
    /// An event of a case that may go on.
    pub fn new(case: &str, action: Option<&str>, event: &str) -> Self {
        let action = action.map(str::to_owned);
        Self { case: case.into(), action, event: event.into(), ..Self::default() }
    }

    fn has_inputs(&self) -> bool {
        self.time.is_some() || !self.attributes.columns.is_empty()
    }

    /// Its time for a model, NaN if either has none, and its clock's offset.
    pub(super) fn time_for(&self, covariates: &Covariates) -> Result<(f64, i32)> {
        match self.time.as_ref().zip(covariates.time_unit()) {
            Some((time, unit)) if time.unit != unit => {
                let error = Error::input(
                    "of its time and the model's, one is a date and one a plain number",
                );
                Err(error
                    .help(hint!("name the right column with {time}, or do without: {time=none}")))
            }
            Some((time, _)) => {
                Ok((time.values.first().copied().unwrap_or(f64::NAN), time.offset(0)))
            }
            None => Ok((f64::NAN, 0)),
        }
    }

    /// What it says of each of a model's attributes.
    pub(super) fn cells(&self, covariates: &Covariates) -> impl Iterator<Item = Cell> {
        covariates.inputs.attributes.iter().map(|own| {
            let column = self.attributes.column(&own.name).filter(|column| column.rows() > 0);
            column.map_or(Cell::Absent, |column| own.cells(column)(0))
        })
    }
}

/// A job on a live stream. Its answers wait until they are collected, so a busy stream can be
/// answered in batches.
pub trait LiveJob {
    /// Takes the next event.
    fn take(&mut self, arrival: &Arrival) -> Result<()>;

    /// The rows since the last call.
    fn rows(&mut self) -> Sheet;

    /// What the user should know, since the last call.
    fn notes(&mut self) -> Vec<String>;

    /// Bounds the bytes that its cases take. The default is [`LIVE_MEMORY`].
    fn set_memory(&mut self, bytes: usize);
}
