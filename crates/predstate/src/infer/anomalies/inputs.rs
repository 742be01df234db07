//! Steps that took too long, or have a value that does not go with their event.

use super::finding::Finding;
use super::surprise::{ScoredStep, StepSurprise};
use crate::data::{Column, EventLog, MISSING, Sequences, Sheet};
use crate::model::calibration::{NormalScores, ValueNorms, Wait, WaitNorms};
use crate::model::covariates::Source;
use crate::model::{Calibration, Cell, Covariates};

/// A step, with what its row says beside its event.
pub(super) struct InputStep {
    pub position: usize,
    pub event: u32,
    pub wait: Option<Wait>,
    /// The level of each of the model's attributes, where the row has a value.
    pub levels: Vec<Option<u32>>,
}

/// The last event of a case and its time, from which the next step waits.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LatestStep(Option<(u32, f64)>);

impl LatestStep {
    /// Moves on to a step, whose time is NaN if it has none.
    pub fn step(
        &mut self,
        position: usize,
        event: u32,
        time: f64,
        cells: impl Iterator<Item = Cell>,
    ) -> InputStep {
        let own = Some((event, time)).filter(|_| time.is_finite() && event != MISSING);
        let pair = std::mem::replace(&mut self.0, own).zip(own);
        // An event that arrives late waited for no time.
        let wait = pair.map(|((before, then), _)| Wait {
            before,
            event,
            duration: (time - then).clamp(0.0, f64::MAX),
        });
        let level = |cell| match cell {
            Cell::Value(value) if event != MISSING => Some(value.level),
            _ => None,
        };
        InputStep { position, event, wait, levels: cells.map(level).collect() }
    }
}

/// The steps of a case of a log, whose events are `data` to the model.
pub(super) fn steps_of(
    covariates: &Covariates,
    source: &Source,
    (log, data): (&EventLog, &Sequences),
    case: usize,
) -> impl Iterator<Item = InputStep> {
    let (mut last, attributes) = (LatestStep::default(), covariates.attributes().len());
    log.steps_of(case).zip(data.get(case).symbols).enumerate().map(
        move |(position, (row, &event))| {
            last.step(
                position,
                event,
                source.time(row),
                (0..attributes).map(|own| source.cell(own, row)),
            )
        },
    )
}

/// Why a step is odd.
#[derive(Clone, Copy, Debug)]
pub(super) enum Cause {
    Wait { duration: f64, median: f64 },
    Value { attribute: usize, commonest: u32 },
}

/// What is normal for a step, beside its event.
pub(super) trait Norms: Sync {
    /// A step's surprise, in nats, if it can be judged.
    fn surprise(&self, step: &InputStep) -> Option<(f64, Cause)>;
}

impl Norms for WaitNorms {
    fn surprise(&self, step: &InputStep) -> Option<(f64, Cause)> {
        let (wait, (nats, median)) = step.wait.and_then(|wait| Some((wait, self.judge(wait)?)))?;
        Some((nats, Cause::Wait { duration: wait.duration, median }))
    }
}

impl Norms for Vec<ValueNorms> {
    fn surprise(&self, step: &InputStep) -> Option<(f64, Cause)> {
        let judge = |(attribute, (norms, level)): (usize, (&ValueNorms, &Option<u32>))| {
            let (nats, commonest) = norms.judge(step.event, (*level)?)?;
            Some((nats, Cause::Value { attribute, commonest }))
        };
        self.iter()
            .zip(&step.levels)
            .enumerate()
            .filter_map(judge)
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

/// What a step makes its case score, as with events: `surprise − ln n`, among `n` steps so far.
pub(super) fn case_score(nats: f64, position: usize) -> f64 {
    (nats - (position as f64 + 1.0).ln()).max(0.0)
}

/// A test that some data can be put to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum InputTest {
    Waits,
    Values,
}

impl InputTest {
    /// Those that a model has, for data that has times or attributes.
    pub fn all(calibration: &Calibration, has_times: bool, has_attributes: bool) -> Vec<Self> {
        let given = [(Self::Waits, has_times), (Self::Values, has_attributes)].into_iter();
        given
            .filter(|(test, is_given)| *is_given && test.parts(calibration).is_some())
            .map(|own| own.0)
            .collect()
    }

    pub fn parts(self, calibration: &Calibration) -> Option<(&dyn Norms, &NormalScores)> {
        match self {
            Self::Waits => calibration.waits.as_ref().map(|own| (&own.norms as _, &own.normal)),
            Self::Values => calibration.values.as_ref().map(|own| (&own.norms as _, &own.normal)),
        }
    }

    /// How a step ranks among normal steps, or else as the worst of a case among normal cases.
    pub fn judge(
        self,
        calibration: &Calibration,
        step: &InputStep,
        by_stretch: bool,
    ) -> Option<(Finding, Cause)> {
        let (norms, normal) = self.parts(calibration)?;
        let ((nats, cause), position) = (norms.surprise(step)?, step.position);
        let (score, reference) = match by_stretch {
            true => (nats, &normal.steps),
            false => (case_score(nats, position), &normal.cases),
        };
        let finding = Finding {
            p_value: reference.p_value(score),
            step: ScoredStep {
                position,
                surprise: StepSurprise { nats, ..StepSurprise::default() },
                score,
            },
            stretch: position..position + 1,
            ..Finding::default()
        };
        Some((finding, cause))
    }
}

impl Cause {
    /// In a user's words, for a step that is a `row` of `attributes`.
    pub fn spell(self, covariates: &Covariates, attributes: &Sheet, row: usize) -> String {
        match self {
            Self::Wait { duration, median } => {
                covariates.time_unit().map_or_else(String::new, |unit| {
                    let [took, median] = [duration, median].map(|own| unit.spell_duration(own));
                    format!("came after {took}; the median is {median}")
                })
            }
            Self::Value { attribute, commonest } => {
                let known = &covariates.inputs.attributes[attribute];
                let value = match attributes.column(&known.name) {
                    Some(Column::Text(cells)) => cells.get(row).to_owned(),
                    Some(Column::Number(cells)) => cells[row].to_string(),
                    Some(Column::Integer(cells)) => cells[row].to_string(),
                    Some(Column::Flag(cells)) => cells[row].to_string(),
                    None => String::new(),
                };
                let usual = known.levels.names().nth(commonest as usize).unwrap_or("a rare one");
                format!("{} is {value}; the commonest is {usual}", known.name)
            }
        }
    }
}
