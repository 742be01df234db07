//! Whether a log still fits a model.

use std::fmt;

use foldhash::HashMap;
use serde::Serialize;

use crate::data::{EventLog, MISSING};
use crate::{Model, Progress};

/// The most steps that are judged, and the most probabilities, so that the check costs little.
const SAMPLE: (usize, usize) = (5_000, 10_000_000);
/// A case's steps are taken as independent of each other only across batches of this many.
const BATCH_STEPS: usize = 50;
/// With fewer batches, their spread is a guess.
const LEAST_BATCHES: usize = 20;
/// The loss must be this many standard errors too high,
const STANDARD_ERRORS: f64 = 3.0;
/// and too high by this share of itself, to matter.
const LEAST_EXCESS: f64 = 0.05;

/// A sign that a log comes from another process than the one that a model learned.
#[derive(Clone, Debug, Serialize)]
pub struct Misfit {
    /// Nats an event on the log, or on an even sample of a large one.
    pub log_loss: f64,
    /// Nats an event on the data that was held out of the fit.
    pub held_out_log_loss: f64,
    /// The transition that the model underrates most, in words.
    pub example: Option<String>,
}

/// One prediction, and what came of it.
struct StepLoss {
    previous: Option<u32>,
    symbol: u32,
    loss: f64,
    /// The loss that the model expected.
    entropy: f64,
}

impl Model {
    /// Tells if a log surprises the model clearly more than its held-out data did, and more than
    /// it expects at just these steps, since the beginnings of cases may be harder than the rest.
    ///
    /// It is `None` too for a small log, and for a model that held nothing out.
    pub fn misfit(&self, log: &EventLog) -> Option<Misfit> {
        let summary = self.summary.as_ref()?;
        let held_out_log_loss = summary.held_out_log_loss?;
        let sample = sample(log, SAMPLE.0.min(SAMPLE.1 / self.outcomes()))?;
        let data = self.vocabulary().encode(&sample).ok()?;
        let surprise = |case: usize, position: usize, next: &[f64]| {
            let symbol = data.get(case).symbols[position];
            let probability = next.get(symbol as usize).filter(|&&own| own > 0.0)?;
            Some(StepLoss {
                previous: position.checked_sub(1).map(|last| data.get(case).symbols[last]),
                symbol,
                loss: -probability.ln(),
                entropy: next.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum(),
            })
        };
        let cases = self.map_predictions(&sample, &Progress::default(), surprise).ok()?;
        let weighted = cases.iter().zip(data.weights());
        let batches = weighted
            .flat_map(|(own, &weight)| own.chunks(BATCH_STEPS).map(move |own| (own, weight)));
        let batches: Vec<_> = batches.collect();
        if batches.len() < LEAST_BATCHES {
            return None;
        }
        let (log_loss, error, steps) = mean(&batches, |own| own.loss);
        let (excess, ..) = mean(&batches, |own| own.loss - own.entropy);
        // The held-out loss is an estimate too, with about the same spread a step.
        let error = error * (1.0 + steps / summary.events).sqrt();
        let is_clear = |excess: f64, error: f64| {
            excess > (STANDARD_ERRORS * error).max(LEAST_EXCESS * log_loss)
        };
        (is_clear(log_loss - held_out_log_loss, error) && is_clear(excess, 0.0)).then(|| Misfit {
            log_loss,
            held_out_log_loss,
            example: self.underrated(&sample, &batches),
        })
    }

    /// The transition that cost the most beyond what was expected, with how often it happened and
    /// how often the model said that it would.
    fn underrated(&self, log: &EventLog, batches: &[(&[Option<StepLoss>], f64)]) -> Option<String> {
        let mut excesses = HashMap::<_, f64>::default();
        for (batch, weight) in batches {
            for own in batch.iter().flatten().filter(|own| own.previous != Some(MISSING)) {
                *excesses.entry((own.previous, own.symbol)).or_default() +=
                    weight * (own.loss - own.entropy);
            }
        }
        let worst = excesses.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
        let ((from, to), data) = (worst?.0, self.vocabulary().encode(log).ok()?);
        let count = |case: usize, position: usize, next: &[f64]| {
            let (own, symbol) = (data.get(case), data.get(case).symbols[position]);
            let applies = position.checked_sub(1).map(|last| own.symbols[last]) == from;
            let weight = if applies && symbol != MISSING { own.weight } else { 0.0 };
            [weight, weight * f64::from(symbol == to), weight * next[to as usize]]
        };
        let counts = self.map_predictions(log, &Progress::default(), count).ok()?;
        let [steps, seen, expected] =
            [0, 1, 2].map(|at| counts.iter().flatten().map(|own| own[at]).sum::<f64>());
        let from = from.map_or("(start)".into(), |symbol| self.outcome_name(symbol));
        let [seen, expected] = [seen, expected].map(|count| (100.0 * count / steps).round());
        let to = self.outcome_name(to);
        (seen > expected).then(|| format!("{from} → {to} is {seen}%, where it expects {expected}%"))
    }
}

/// Evenly spread cases of about so many steps in all, long ones cut short.
fn sample(log: &EventLog, steps: usize) -> Option<EventLog> {
    let longest = (steps / log.cases.len().clamp(1, LEAST_BATCHES)).max(1);
    let length = |case: usize| log.steps_of(case).len().min(longest);
    let stride = (0..log.cases.len()).map(length).sum::<usize>().div_ceil(steps.max(1));
    let cases = (0..log.cases.len()).step_by(stride.max(1)).map(|case| (case, length(case)));
    (stride > 0).then(|| log.prefixes(&cases.collect::<Vec<_>>()))
}

/// A mean over steps, its standard error with the batches independent, and the number of steps.
fn mean(batches: &[(&[Option<StepLoss>], f64)], value: fn(&StepLoss) -> f64) -> (f64, f64, f64) {
    let totals = batches.iter().map(|(batch, weight)| {
        let steps = batch.iter().flatten();
        (weight * steps.clone().map(value).sum::<f64>(), weight * steps.count() as f64)
    });
    let (sum, steps) = totals.clone().fold((0.0, 0.0), |all, own| (all.0 + own.0, all.1 + own.1));
    let variance: f64 = totals.map(|own| (own.0 - own.1 * sum / steps).powi(2)).sum();
    let count = batches.iter().map(|own| own.0.len()).sum::<usize>();
    (sum / steps, variance.sqrt() / steps, count as f64)
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { log_loss, held_out_log_loss, example } = self;
        write!(
            f,
            "this data no longer fits the model: about {log_loss:.2} nats an event, against \
             {held_out_log_loss:.2} on the model's held-out data"
        )?;
        example.iter().try_for_each(|example| write!(f, "; {example}"))?;
        f.write_str(". If the process changed, fit again on recent cases")
    }
}
