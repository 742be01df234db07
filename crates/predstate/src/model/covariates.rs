//! What times and attributes add to a model of events. `docs/times.md` has the method.
//!
//! The model of events stays unconditional. Boosted trees start from its prediction, and read a
//! [`Track`]: what is known of a case beside its state.

mod attribute;
mod durations;
mod inputs;
mod outlook;
mod source;
mod track;

pub(crate) use attribute::{Attribute, AttributeKind};
pub use attribute::{Cell, Value};
pub(crate) use durations::{DurationCurve, Durations};
pub(crate) use inputs::{Clock, Inputs, input};
pub(crate) use outlook::{Outlook, logistic};
pub(crate) use source::Source;
pub use track::Track;

use crate::Result;
use crate::boost::{Design, Ensemble, Raw};
use crate::data::{Shape, TimeUnit};
use crate::error::ensure;

/// The parts of a model that use times and attributes.
#[derive(Clone, Debug)]
pub struct Covariates {
    pub(crate) inputs: Inputs,
    pub(crate) design: Design,
    /// What to add to the log-probability of each common symbol, and of all others.
    pub(crate) next: Option<Ensemble>,
    /// The time to the next event, given which event that is.
    pub(crate) wait: Option<Durations>,
    /// The time to the last event, given that there is another.
    pub(crate) time_left: Option<Durations>,
    pub(crate) prospects: Option<Prospects>,
}

/// What a case that goes on may hold after its next event.
#[derive(Clone, Debug)]
pub(crate) struct Prospects {
    /// The first outputs say whether each of these comes later, given that it is not next.
    pub events: Vec<u32>,
    /// The others say whether more than so many events are left.
    pub lengths: Vec<usize>,
    pub ensemble: Ensemble,
}

impl Covariates {
    /// What the model's times were measured in, if it had any.
    pub fn time_unit(&self) -> Option<TimeUnit> {
        self.inputs.clock.as_ref().map(|clock| clock.unit)
    }

    /// Whether it can tell the time left, for which it needs times and finished cases.
    pub fn tells_time_left(&self) -> bool {
        self.time_left.is_some()
    }

    /// The names of its attributes, in the order of a row's [`Cell`]s.
    pub fn attributes(&self) -> impl ExactSizeIterator<Item = &str> {
        self.inputs.attributes.iter().map(|own| own.name.as_str())
    }

    /// Reads the text of one attribute's cell.
    pub fn cell(&self, attribute: usize, text: &str) -> Cell {
        self.inputs.attributes[attribute].read(text)
    }

    /// The track of a case before any event.
    pub fn start(&self) -> Track {
        self.inputs.start()
    }

    /// Moves a track past an event. Its time is NaN if it has none, and `offset` is as in
    /// [`Times`](crate::data::Times). Attributes past the last cell are absent.
    pub fn record(
        &self,
        track: &mut Track,
        symbol: u32,
        (time, offset): (f64, i32),
        cells: impl IntoIterator<Item = Cell>,
    ) {
        self.inputs.record(track, symbol, (time, offset), cells);
    }

    /// Turns the distribution from the events alone into that given the track too.
    pub fn adjust(&self, track: &Track, next: &mut [f64]) {
        if let Some(factors) = Outlook::new(self, track, next).factors() {
            self.inputs.reweigh(next, &factors);
        }
    }

    /// Whether times or attributes can change the next event's distribution.
    pub fn adjusts(&self) -> bool {
        self.next.is_some()
    }

    /// Whether any answer uses an input.
    pub(crate) fn uses(&self, input: usize) -> bool {
        let durations = self.wait.iter().chain(&self.time_left).map(|own| &own.ensemble);
        let mut all =
            durations.chain(&self.next).chain(self.prospects.iter().map(|own| &own.ensemble));
        all.any(|own| own.uses(input))
    }

    pub(super) fn validate(&self, shape: Shape) -> Result<()> {
        self.inputs.validate(shape)?;
        let mut raw = Raw::default();
        self.inputs.describe(&self.start(), &vec![0.0; shape.symbols], None, None, &mut raw);
        ensure(self.design.fits(&raw), "the boosted trees are for other inputs")?;
        self.next.iter().try_for_each(|own| own.validate(self.inputs.common.len() + 1))?;
        self.wait.iter().chain(&self.time_left).try_for_each(Durations::validate)?;
        ensure(self.wait.is_some() == self.inputs.clock.is_some(), "the waits have no clock")?;
        let Some(Prospects { events, lengths, ensemble }) = &self.prospects else { return Ok(()) };
        let are_events = events.iter().all(|&event| (event as usize) < shape.events());
        ensure(are_events && shape.ends, "the boosted trees are for other events")?;
        ensemble.validate(events.len() + lengths.len())
    }
}
