//! What the boosted trees say of one case.

use super::{Cell, Covariates, DurationCurve, Track, input};
use crate::boost::{Ensemble, MOST_OUTPUTS, Row};

/// Rounding in the probability of the rare symbols must not grow into an error that shows.
const LARGEST_SCORE: f32 = 8.0;

/// One case, as it stands after its last event.
#[derive(Clone, Copy)]
pub(crate) struct Outlook<'a> {
    pub covariates: &'a Covariates,
    pub track: &'a Track,
    /// The next event's distribution from the events alone.
    pub base: &'a [f64],
    /// An input to take as unknown.
    pub hidden: Option<usize>,
}

pub(crate) fn logistic(score: f32) -> f64 {
    1.0 / (1.0 + (-f64::from(score)).exp())
}

impl<'a> Outlook<'a> {
    pub fn new(covariates: &'a Covariates, track: &'a Track, base: &'a [f64]) -> Self {
        Self { covariates, track, base, hidden: None }
    }

    /// The next event's distribution.
    pub fn next(&self) -> Vec<f64> {
        let mut next = self.base.to_vec();
        self.factors().inspect(|factors| self.covariates.inputs.reweigh(&mut next, factors));
        next
    }

    /// For each rank of symbol, the factor on its probability; none if the events alone decide.
    pub fn factors(&self) -> Option<[f64; MOST_OUTPUTS]> {
        let scores = self.scores(self.covariates.next.as_ref()?)?;
        let odds = scores.map(|score| f64::from(score.clamp(-LARGEST_SCORE, LARGEST_SCORE)).exp());
        let total: f64 =
            self.covariates.inputs.by_rank(self.base).zip(odds).map(|(p, odds)| p * odds).sum();
        Some(odds.map(|odds| odds / total))
    }

    /// The probability of each of the [`Prospects`](super::Prospects); none if the events alone decide.
    pub fn prospects(&self) -> Option<[f64; MOST_OUTPUTS]> {
        Some(self.scores(&self.covariates.prospects.as_ref()?.ensemble)?.map(logistic))
    }

    /// The time to the next event, if that is `next`.
    pub fn wait(&self, next: u32) -> Option<DurationCurve<'a>> {
        Some(self.covariates.wait.as_ref()?.curve(&self.row(Some(next))))
    }

    /// The time to the last event, if there is another.
    pub fn time_left(&self) -> Option<DurationCurve<'a>> {
        Some(self.covariates.time_left.as_ref()?.curve(&self.row(None)))
    }

    /// The track after one more event, `wait` later, at which each attribute keeps its value.
    pub fn track_after(&self, symbol: u32, wait: f64) -> Track {
        let mut track = self.track.clone();
        let cells = self.track.attributes.iter().map(|course| match course.is_read {
            true => course.values[0].map_or(Cell::Empty, Cell::Value),
            false => Cell::Absent,
        });
        self.covariates.record(
            &mut track,
            symbol,
            (self.track.time + wait, self.track.offset),
            cells,
        );
        track
    }

    /// Trees only approximate an average over what is unknown, and the model of events is that
    /// average exactly. So they are asked if the case has the inputs that gave most of their gain.
    fn scores(&self, ensemble: &Ensemble) -> Option<[f32; MOST_OUTPUTS]> {
        let inputs = &self.covariates.inputs;
        let vote = |input: usize| match ensemble.gains.get(input).copied().unwrap_or(0.0) {
            gain if inputs.is_known(input, self.track) && self.hidden != Some(input) => gain,
            gain if self.hidden == Some(input) && self.has_other_input(ensemble, input) => gain,
            gain => -gain,
        };
        let votes: f64 = (input::WAITS..inputs.len()).map(vote).sum();
        (self.track.steps > 0 && votes > 0.0).then(|| ensemble.scores(&self.row(None)))
    }

    fn has_other_input(&self, ensemble: &Ensemble, input: usize) -> bool {
        let inputs = &self.covariates.inputs;
        let helps =
            |other| other != input && ensemble.uses(other) && inputs.is_known(other, self.track);
        (input::WAITS..inputs.len()).any(helps)
    }

    /// The case as trees see it, with the next event if they are to be told.
    pub fn row(&self, next: Option<u32>) -> Row {
        let Covariates { inputs, design, .. } = self.covariates;
        design.encode(|sink| inputs.describe(self.track, self.base, next, self.hidden, sink))
    }
}
