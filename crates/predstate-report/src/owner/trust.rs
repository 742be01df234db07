//! How far a model's predictions can be trusted.

use predstate::data::Column;
use predstate::infer::Scoring;
use predstate::insight::Misfit;
use predstate::model::{InputGain, ReliabilityBin};
use predstate::{EventLog, Model, Result};

use crate::Reporting;
use crate::wording::name;

/// The ranges of stated chances that are checked for the owner.
const RANGES: [(f64, f64); 4] = [(0.9, f64::INFINITY), (0.7, 0.9), (0.5, 0.7), (0.2, 0.5)];
/// With fewer predictions, the share that came true is a guess.
const LEAST_PREDICTIONS: f64 = 30.0;

pub struct Trust {
    /// Held-out predictions by their stated chance, highest first.
    pub claims: Vec<ReliabilityBin>,
    /// The held-out predictions of better than even, and their share of all steps.
    pub firm: Option<(ReliabilityBin, f64)>,
    /// The times and attributes that help it, the most helpful first.
    pub inputs: Vec<String>,
    /// Nats an event on the log.
    pub log_loss: Option<f64>,
    pub misfit: Option<Misfit>,
}

impl Trust {
    pub fn of(settings: &Reporting, model: &Model, log: Option<&EventLog>) -> Result<Self> {
        let bins = model.calibration.as_ref().map_or(&[][..], |own| &own.reliability);
        let steps: f64 = bins.iter().map(|bin| bin.count * bin.predicted).sum();
        let pooled = |(low, high): (f64, f64)| {
            let within = || bins.iter().filter(|bin| (low..high).contains(&bin.predicted));
            let count: f64 = within().map(|bin| bin.count).sum();
            let predicted = within().map(|bin| bin.count * bin.predicted).sum::<f64>() / count;
            let observed = within().map(|bin| bin.count * bin.observed).sum::<f64>() / count;
            (count >= LEAST_PREDICTIONS).then_some(ReliabilityBin { predicted, observed, count })
        };
        Ok(Self {
            claims: RANGES.into_iter().filter_map(pooled).collect(),
            firm: pooled((0.5, f64::INFINITY)).map(|own| (own, (own.count / steps).min(1.0))),
            inputs: inputs(model),
            log_loss: log.map(|log| log_loss(settings, model, log)).transpose()?.flatten(),
            misfit: log.and_then(|log| model.misfit(log)),
        })
    }

    /// Whether every stated chance came true about as often as it said, given its number.
    pub fn is_calibrated(&self) -> bool {
        /// A gap that no owner would act on.
        const SLIGHT: f64 = 0.05;
        self.claims.iter().all(|own| {
            let error = (own.predicted * (1.0 - own.predicted) / own.count).sqrt();
            (own.observed - own.predicted).abs() <= SLIGHT + 2.0 * error
        })
    }
}

fn inputs(model: &Model) -> Vec<String> {
    const MOST_NAMED: usize = 4;
    let gain = |own: &InputGain| own.next_event + own.outcome + own.time_to_next + own.time_left;
    let mut used: Vec<_> =
        model.summary.iter().flat_map(|own| &own.inputs).filter(|own| own.is_used()).collect();
    used.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
    used.iter().take(MOST_NAMED).map(|own| name(&own.input)).collect()
}

/// The loss as `score` gives it, without the distributions that its accuracy needs. A log with an
/// impossible event has none.
fn log_loss(settings: &Reporting, model: &Model, log: &EventLog) -> Result<Option<f64>> {
    let scoring = Scoring { progress: settings.progress.clone(), ..Scoring::default() };
    let sheet = match scoring.per_sequence(model, log) {
        Err(error) if error.kind() == predstate::ErrorKind::Input => return Ok(None),
        other => other?,
    };
    let (Some(Column::Integer(events)), Some(Column::Number(losses))) =
        (sheet.column("events"), sheet.column("total_log_loss"))
    else {
        return Ok(None);
    };
    let weights = || log.sequences.weights().iter();
    let loss: f64 = weights().zip(losses).map(|(weight, loss)| weight * loss).sum();
    let events: f64 = weights().zip(events).map(|(weight, &events)| weight * events as f64).sum();
    Ok((events > 0.0).then(|| loss / events))
}
