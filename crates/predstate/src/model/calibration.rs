//! How surprising normal data is to a model, measured on data that it did not train on.

mod counts;
mod reference;
mod training_steps;
mod values;
mod waits;

pub(crate) use counts::{CASES_READ, CountProfile, Nearest};
pub(crate) use reference::Reference;
pub(crate) use training_steps::{HeldOutSurprise, TrainingSteps};
pub(crate) use values::{EventValues, ValueNorms};
pub(crate) use waits::{Tail, Wait, WaitNorms};

use crate::Result;
use crate::data::Shape;
use crate::error::ensure;

/// Far past any real allowance or weight, and small enough that no score overflows.
const LARGEST_SETTING: f64 = 1e6;

/// What turns a surprise into a p-value, and how far the model's probabilities can be trusted.
#[derive(Clone, Debug, Default)]
pub struct Calibration {
    /// The scores of whole normal cases. Empty for a stream.
    pub(crate) finished: Reference,
    /// The highest score that any prefix of a normal case had. Empty for a stream.
    pub(crate) running: Reference,
    /// The running sum of excess surprise, at each normal step.
    pub(crate) stretches: Reference,
    /// The surprise that a step may have before it is excess, in nats.
    pub(crate) allowance: f64,
    /// How many of each event normal cases hold, if they have ends.
    pub(crate) counts: Option<CountProfile>,
    /// The factor on the surprise of a case's counts, beside that of its worst step.
    pub(crate) count_weight: f64,
    /// How an event that was never seen is ranked, if that was measured.
    pub(crate) novelty: Option<Novelty>,
    /// What the oddest steps of the training data were to a model that had not seen them.
    pub(crate) training_steps: TrainingSteps,
    /// How long steps normally take, if the model has times.
    pub(crate) waits: Option<StepTest<WaitNorms>>,
    /// For each of the model's attributes, the values that normally go with each event.
    pub(crate) values: Option<StepTest<Vec<ValueNorms>>>,
    /// Held-out predictions grouped by their probability, lowest first. No bin is empty.
    pub reliability: Vec<ReliabilityBin>,
}

/// A test of single steps by something other than their events.
#[derive(Clone, Debug)]
pub(crate) struct StepTest<Norms> {
    pub(crate) norms: Norms,
    pub(crate) normal: NormalScores,
}

/// What normal data scored in a [`StepTest`].
#[derive(Clone, Debug)]
pub(crate) struct NormalScores {
    /// The highest score of each case.
    pub(crate) cases: Reference,
    /// The surprise of each step.
    pub(crate) steps: Reference,
}

impl<Norms> StepTest<Norms> {
    fn is_sound(&self, are_sound: impl Fn(&Norms) -> bool) -> bool {
        are_sound(&self.norms) && self.normal.cases.is_sound() && self.normal.steps.is_sound()
    }
}

/// The least that an unseen event counts for: enough to be as rare among normal scores as unseen
/// events are in normal data. Its probability alone would rank it below many known events, since
/// that is the chance of any new event at all.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Novelty {
    /// The score of a case that has one.
    pub(crate) score: f64,
    /// Its surprise in a stretch.
    pub(crate) surprise: f64,
}

/// Predictions of about the same probability, and how often they came true.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReliabilityBin {
    /// Their mean probability.
    pub predicted: f64,
    /// The share that came true.
    pub observed: f64,
    /// Their number, by weight. Each outcome at each step is one prediction.
    pub count: f64,
}

impl Calibration {
    /// Checks one that came from outside, so that using it can neither panic nor give NaN.
    pub fn validate(&self, shape: Shape) -> Result<()> {
        let is_sound = |bin: &ReliabilityBin| {
            [bin.predicted, bin.observed].iter().all(|share| (0.0..=1.0).contains(share))
                && (0.0..f64::INFINITY).contains(&bin.count)
        };
        let sound = [&self.finished, &self.running, &self.stretches].iter().all(|r| r.is_sound())
            && [self.allowance, self.count_weight]
                .iter()
                .all(|own| (0.0..LARGEST_SETTING).contains(own))
            && self
                .novelty
                .is_none_or(|own| own.score.abs() + own.surprise.abs() < LARGEST_SETTING)
            && self.training_steps.is_sound()
            && self.waits.iter().all(|own| own.is_sound(WaitNorms::is_sound))
            && self
                .values
                .iter()
                .all(|own| own.is_sound(|all| all.iter().all(ValueNorms::is_sound)))
            && self.counts.as_ref().is_none_or(|counts| counts.is_sound(shape))
            && self.reliability.iter().all(is_sound);
        ensure(sound, "the calibration does not fit the model")
    }
}
