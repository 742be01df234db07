//! Drawing a case with its times, and with the categories that stay the same through it.

use rand::RngExt;

use crate::data::{Column, EventLog, Sequence, Texts, TimeUnit, Times};
use crate::model::covariates::{AttributeKind, Outlook};
use crate::model::{Cell, Covariates, Track};
use crate::random::{Random, draw};

const HOUR: f64 = 3_600.0;

/// What a model draws beside events.
pub(super) struct Timed<'a> {
    covariates: &'a Covariates,
    /// The attributes that are drawn, each with the weights of its levels.
    drawn: Vec<(usize, Vec<f64>)>,
}

/// The times and the attributes of one drawn case.
#[derive(Default)]
pub(super) struct Details {
    times: Vec<f64>,
    levels: Vec<u32>,
}

/// A case that is being drawn.
pub(super) struct TimedDraw<'a> {
    covariates: &'a Covariates,
    track: Track,
    cells: Vec<Cell>,
    start: f64,
    pub details: Details,
}

impl<'a> Timed<'a> {
    pub fn new(covariates: &'a Covariates) -> Self {
        let attributes = covariates.inputs.attributes.iter().enumerate();
        let drawn = attributes.filter(|(_, own)| {
            own.is_of_case && own.kind == AttributeKind::Category && !own.levels.is_empty()
        });
        let drawn =
            drawn.map(|(index, own)| (index, own.counts.iter().map(|&n| n.into()).collect()));
        Self { covariates, drawn: drawn.collect() }
    }

    /// Begins a case that has had `history`, whose last event is at the case's start.
    pub fn begin(&self, history: Sequence, random: &mut Random) -> TimedDraw<'a> {
        let (covariates, inputs) = (self.covariates, &self.covariates.inputs);
        let (mut cells, mut details) =
            (vec![Cell::Absent; inputs.attributes.len()], Details::default());
        for (index, weights) in &self.drawn {
            let level = draw(weights, random) as u32;
            cells[*index] = covariates.cell(*index, inputs.attributes[*index].levels.name(level));
            details.levels.push(level);
        }
        let start = inputs.clock.as_ref().map_or(f64::NAN, |clock| {
            let within = if clock.unit == TimeUnit::Dates {
                random.random_range(0.0..HOUR).floor()
            } else {
                0.0
            };
            clock.starts[random.random_range(0..clock.starts.len())] + within
        });
        let mut track = covariates.start();
        for (position, &symbol) in history.symbols.iter().enumerate() {
            let time = if position + 1 == history.len() { start } else { f64::NAN };
            covariates.record(&mut track, symbol, (time, 0), cells.iter().copied());
        }
        TimedDraw { covariates, track, cells, start, details }
    }

    /// Gives a drawn log the details of its cases.
    pub fn fill(&self, log: &mut EventLog, details: &[Details]) {
        let inputs = &self.covariates.inputs;
        log.times = inputs.clock.as_ref().map(|clock| Times {
            values: details.iter().flat_map(|own| &own.times).copied().collect(),
            offsets: Vec::new(),
            unit: clock.unit,
            ambiguity: None,
        });
        for (place, (index, _)) in self.drawn.iter().enumerate() {
            let attribute = &inputs.attributes[*index];
            let codes = details
                .iter()
                .flat_map(|own| own.times.iter().map(|_| own.levels[place]))
                .collect();
            let names = attribute.levels.names().map(str::to_owned).collect();
            log.attributes
                .columns
                .push((attribute.name.clone(), Column::Text(Texts { names, codes })));
        }
    }
}

impl TimedDraw<'_> {
    /// Draws the next symbol, given its distribution from the events alone, and unless that is the
    /// `end`, its time.
    pub fn next(&mut self, base: &[f64], end: Option<u32>, random: &mut Random) -> u32 {
        let outlook = Outlook::new(self.covariates, &self.track, base);
        let symbol = draw(&outlook.next(), random) as u32;
        if Some(symbol) == end {
            return symbol;
        }
        let wait = (!self.track.time().is_nan()).then(|| outlook.wait(symbol)).flatten();
        let time = wait.map_or(self.start, |wait| {
            let waited = wait.quantile(random.random());
            // Between dates, a long wait is whole seconds, and a short one milliseconds.
            match self.covariates.time_unit() {
                Some(TimeUnit::Dates) if waited >= 60.0 => (self.track.time() + waited).round(),
                Some(TimeUnit::Dates) => self.track.time() + (1e3 * waited).round() / 1e3,
                _ => self.track.time() + waited,
            }
        });
        self.covariates.record(&mut self.track, symbol, (time, 0), self.cells.iter().copied());
        self.details.times.push(time);
        symbol
    }
}
