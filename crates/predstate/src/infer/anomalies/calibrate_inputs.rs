//! Learns what is normal for waits and attributes, and what normal data scores by that.

use rayon::prelude::*;

use super::inputs::{InputStep, Norms, case_score, steps_of};
use crate::data::EventLog;
use crate::model::calibration::{NormalScores, Reference, StepTest, ValueNorms, WaitNorms};
use crate::model::{Calibration, Covariates};
use crate::{Model, Result};

/// The steps that are read, from cases spread through the log.
const STEPS_READ: usize = 300_000;
const FOLDS: usize = 5;
/// With fewer cases than this, the folds deal out steps.
const FEW_CASES: usize = 10;

impl Model {
    /// Adds the tests of waits and attributes to the calibration, from the training log.
    pub(crate) fn calibrate_inputs(&mut self, log: &EventLog) -> Result<()> {
        let cases = self.input_steps(log)?;
        let Some((covariates, calibration)) =
            self.covariates.as_deref().zip(self.calibration.as_mut())
        else {
            return Ok(());
        };
        let waits = |steps: &[&InputStep]| WaitNorms::of(steps.iter().filter_map(|own| own.wait));
        (calibration.waits, calibration.values) = rayon::join(
            || cross_fit(&cases, waits),
            || cross_fit(&cases, |steps| values(covariates, steps)),
        );
        Ok(())
    }

    /// Measures the tests of waits and attributes anew, if normal data has those.
    pub(super) fn recalibrate_inputs(
        &self,
        calibration: &mut Calibration,
        normal: &EventLog,
    ) -> Result<()> {
        fn measure(test: &mut StepTest<impl Norms>, cases: &[Vec<InputStep>]) {
            let surprise = |_, step: &InputStep| Some(test.norms.surprise(step)?.0);
            if let Some(normal) = normal_scores(cases, surprise) {
                test.normal = normal;
            }
        }
        let cases = self.input_steps(normal)?;
        calibration.waits.iter_mut().for_each(|own| measure(own, &cases));
        calibration.values.iter_mut().for_each(|own| measure(own, &cases));
        Ok(())
    }

    /// The steps of some of a log's cases; none if it has nothing but events.
    fn input_steps(&self, log: &EventLog) -> Result<Vec<Vec<InputStep>>> {
        let Some((covariates, source)) = self.covariates().zip(self.source(log)?) else {
            return Ok(Vec::new());
        };
        let data = self.vocabulary().encode(log)?;
        let stride = data
            .symbols()
            .len()
            .div_ceil(STEPS_READ)
            .clamp(1, data.len().div_ceil(FEW_CASES).max(1));
        let cases: Vec<_> =
            (0..data.len()).filter(|&case| data.weights()[case] > 0.0).step_by(stride).collect();
        let of_case = |&case: &usize| {
            steps_of(covariates, &source, (log, &data), case).take(STEPS_READ).collect()
        };
        Ok(cases.par_iter().map(of_case).collect())
    }
}

fn values(covariates: &Covariates, steps: &[&InputStep]) -> Vec<ValueNorms> {
    let attributes = covariates.inputs.attributes.iter().enumerate();
    let norms = attributes.map(|(index, attribute)| {
        let steps = steps.iter().filter(|_| !attribute.levels.is_empty());
        ValueNorms::of(
            steps.filter_map(|own| Some((own.event, own.levels[index]?))),
            attribute.is_of_case,
        )
    });
    norms.collect()
}

/// Norms from all the steps, and the score of each by the norms of the other folds. None if no
/// step can be judged.
fn cross_fit<Kind: Norms + Send>(
    cases: &[Vec<InputStep>],
    learn: impl Fn(&[&InputStep]) -> Kind + Sync,
) -> Option<StepTest<Kind>> {
    let fold = |case: usize, step: &InputStep| {
        if cases.len() < FEW_CASES { step.position % FOLDS } else { case % FOLDS }
    };
    let without = |held_out: usize| {
        let steps = cases
            .iter()
            .enumerate()
            .flat_map(|(case, own)| own.iter().filter(move |step| fold(case, step) != held_out));
        learn(&steps.collect::<Vec<_>>())
    };
    let mut of_folds: Vec<_> = (0..=FOLDS).into_par_iter().map(without).collect();
    let norms = of_folds.pop()?;
    // As with events, the higher surprise counts, so that a common step cannot fall just past the
    // threshold.
    let surprise = |case: usize, step: &InputStep| {
        let held_out = of_folds[fold(case, step)].surprise(step).map_or(0.0, |own| own.0);
        Some(norms.surprise(step)?.0.max(held_out))
    };
    Some(StepTest { normal: normal_scores(cases, surprise)?, norms })
}

/// None if no step has a surprise.
fn normal_scores(
    cases: &[Vec<InputStep>],
    surprise: impl Fn(usize, &InputStep) -> Option<f64>,
) -> Option<NormalScores> {
    let (mut of_cases, mut of_steps, mut is_any) = (Vec::new(), Vec::new(), false);
    for (case, steps) in cases.iter().enumerate() {
        let mut highest = 0.0;
        for step in steps {
            let nats = surprise(case, step).inspect(|_| is_any = true).unwrap_or(0.0);
            highest = case_score(nats, step.position).max(highest);
            of_steps.push((nats, 1.0));
        }
        of_cases.push((highest, 1.0));
    }
    is_any
        .then(|| NormalScores { cases: Reference::new(of_cases), steps: Reference::new(of_steps) })
}
