//! Judges the prediction of each event after the cut.

use super::{Graded, TimeSplit};
use crate::data::{EventLog, MISSING, Sheet};
use crate::{Learner, Method, Model, Progress, Result};

pub fn judge(
    split: &TimeSplit,
    model: &Model,
    learner: &Learner,
    progress: &Progress,
) -> Result<Vec<Graded<3>>> {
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
    let figures_of = |model: &Model, progress: &Progress| {
        let data = model.vocabulary().encode(&later)?;
        model.map_predictions(&later, progress, |case, position, next| {
            let symbol = data.get(case).symbols[position];
            (position >= split.known[cases[case].0] && symbol != MISSING)
                .then(|| figures(next, symbol as usize))
        })
    };
    let (of_model, of_baseline) =
        (figures_of(model, progress)?, figures_of(&baseline, &Progress::default())?);
    let mut graded = Vec::new();
    for ((&(case, _), own), plain) in cases.iter().zip(of_model).zip(of_baseline) {
        let weight = split.log.sequences.weights()[case];
        graded.extend(own.into_iter().zip(plain).enumerate().filter_map(|(position, both)| {
            let (model, baseline) = both.0.zip(both.1)?;
            Some(Graded { time: split.time(case, position), weight, model, baseline })
        }));
    }
    Ok(graded)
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
