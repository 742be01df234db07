//! Judges the prediction of each event after the cut.

use super::{Split, Verdict};
use crate::data::{EventLog, MISSING, Sheet, Step};
use crate::insight::predictions;
use crate::{Learner, Method, Model, Progress, Result};

pub fn judge(
    split: &Split,
    model: &Model,
    learner: &Learner,
    progress: &Progress,
) -> Result<Vec<Verdict<3>>> {
    let plain = Learner {
        depth: Some(1),
        ends: Some(model.vocabulary().ends),
        survey_weights: learner.survey_weights,
        ..Learner::new(Method::Ctw)
    };
    let events_alone = EventLog { times: None, attributes: Sheet::default(), ..split.past.clone() };
    let baseline = plain.fit(&events_alone)?;

    let cases: Vec<_> = split.later_cases().map(|case| (case, usize::MAX)).collect();
    let later = split.log.prefixes(&cases);
    let figures = |case: usize, position: usize, step: Step, next: &[f64]| {
        (position >= split.known[cases[case].0] && step.symbol != MISSING)
            .then(|| figures(next, step.symbol as usize))
    };
    let of_model = predictions::map(model, &later, progress, figures)?;
    let of_baseline = predictions::map(&baseline, &later, &Progress::default(), figures)?;
    let mut verdicts = Vec::new();
    for ((&(case, _), own), plain) in cases.iter().zip(of_model).zip(of_baseline) {
        let weight = split.log.sequences.weights()[case];
        verdicts.extend(own.into_iter().zip(plain).enumerate().filter_map(|(position, both)| {
            let (model, baseline) = both.0.zip(both.1)?;
            Some(Verdict { time: split.time(case, position), weight, model, baseline })
        }));
    }
    Ok(verdicts)
}

/// Whether an outcome was the likeliest, whether it was among the first three, and its loss.
fn figures(next: &[f64], outcome: usize) -> [f64; 3] {
    let probability = next.get(outcome).copied().unwrap_or(0.0);
    let is_ahead = |&(other, &own): &(usize, &f64)| {
        own > probability || (own == probability && other < outcome)
    };
    let rank = next.iter().enumerate().filter(is_ahead).count();
    [f64::from(rank == 0), f64::from(rank < 3), -probability.ln()]
}
