//! Measures how surprising normal data is, on predictions of data that a model did not train on.

use rayon::prelude::*;

use super::evidence::{Evidence, accumulate};
use crate::data::{EventLog, MISSING, Sequences};
use crate::infer::walk::Walk;
use crate::model::calibration::{CountProfile, Reference, ReliabilityBin};
use crate::model::{Calibration, Model};
use crate::{Progress, Result};

/// Steps of a stream that a fit reads: enough for one false alarm in as many.
const STREAM_STEPS: usize = 100_000;
/// A stretch must be surprising by this many standard deviations a step before it adds up. Page's
/// sum is best at noticing a shift of twice that.
const ALLOWED_DEVIATIONS: f64 = 0.5;
/// A score's spread runs from its median to this quantile, which is near where thresholds fall.
const SPREAD_QUANTILE: f64 = 0.99;
/// A spread is taken as at least this, in nats, since a score may not vary at all.
const LEAST_SPREAD: f64 = 1.0;
const RELIABILITY_BINS: usize = 10;
/// Predictions (steps × outcomes) read for the bins, which makes each good to about a percent.
const RELIABILITY_PREDICTIONS: usize = 500_000;

/// A model that did not train on `held_out`.
pub(crate) struct Trial<'a> {
    /// Trained on `train`.
    pub model: &'a Model,
    /// What it trained on.
    pub train: &'a Sequences,
    /// What it did not.
    pub held_out: Sequences,
}

/// Measures how surprising normal data is, for the model trained on all of `data`.
pub(crate) fn calibrate(data: &Sequences, trials: &[Trial]) -> Option<Calibration> {
    let first = trials.first()?;
    let cases = |data: &Sequences| data.weights().iter().sum::<f64>();
    let was_cut =
        first.train.symbols().len() < data.symbols().len() && cases(first.train) >= cases(data);
    let is_stream = data.is_stream() || was_cut;
    let profile = |data: &Sequences| if is_stream { None } else { CountProfile::of(data) };
    let of_trial = |trial: &Trial| {
        let most = if is_stream { STREAM_STEPS / trials.len() } else { usize::MAX };
        let held_out = trial.held_out.first_steps(most).as_stream(is_stream);
        Normal::of(trial.model, &held_out, profile(trial.train).as_ref(), &Progress::default()).ok()
    };
    let (normal, (counts, reliability)): (Option<Vec<_>>, _) = rayon::join(
        || trials.par_iter().map(of_trial).collect(),
        || rayon::join(|| profile(data), || reliability(trials)),
    );
    let calibration = Normal::calibration(normal?, counts, reliability);
    calibration.validate(data.shape()).is_ok().then_some(calibration)
}

impl Model {
    /// The model's calibration, measured anew on normal data that it did not train on.
    pub fn calibration_on(&self, normal: &EventLog, progress: &Progress) -> Result<Calibration> {
        let data = self.vocabulary().encode(normal)?;
        let is_stream = data.weights().iter().sum::<f64>() <= 1.0;
        let (counts, reliability) = match self.calibration.clone() {
            Some(Calibration { counts, reliability, .. }) => (counts, reliability),
            None => (None, Vec::new()),
        };
        let found = Normal::of(self, &data.as_stream(is_stream), counts.as_ref(), progress)?;
        Ok(Normal::calibration(vec![found], counts, reliability))
    }
}

/// What one model made of normal data. Everything comes with its weight.
#[derive(Default)]
struct Normal {
    finished: Vec<(Evidence, f64)>,
    running: Vec<(f64, f64)>,
    surprises: Vec<(Vec<f64>, f64)>,
}

impl Normal {
    fn of(
        model: &Model,
        data: &Sequences,
        profile: Option<&CountProfile>,
        progress: &Progress,
    ) -> Result<Self> {
        let walk = Walk { model, data, adapt: false, progress, stage: "calibrating" };
        let answers = walk.map(|cursor, case| {
            let surprises = super::surprises(cursor, case)?;
            Ok((Evidence::new(data.shape(), case, &surprises, profile), surprises))
        })?;
        let mut normal = Self::default();
        for ((evidence, surprises), &weight) in answers.iter().zip(data.weights()) {
            if !data.is_stream() {
                normal.finished.extend(evidence.is_whole.then(|| (evidence.clone(), weight)));
                normal.running.push((evidence.worst.peak, weight));
            }
            normal.surprises.push((surprises.clone(), weight));
        }
        Ok(normal)
    }

    fn calibration(
        all: Vec<Self>,
        counts: Option<CountProfile>,
        reliability: Vec<ReliabilityBin>,
    ) -> Calibration {
        let cases = all.iter().flat_map(|normal| &normal.surprises);
        let steps = cases.clone().flat_map(|(own, weight)| own.iter().map(move |&s| (s, *weight)));
        let total = steps.clone().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let mean = steps.clone().map(|(s, weight)| weight / total * s).sum::<f64>();
        let variance = steps.map(|(s, weight)| weight / total * (s - mean).powi(2)).sum::<f64>();
        let allowance = mean.max(0.0) + ALLOWED_DEVIATIONS * variance.sqrt();
        let sums = cases.flat_map(|(own, weight)| {
            own.iter().scan(0.0, move |sum, &surprise| {
                *sum = accumulate(*sum, surprise, allowance);
                Some((*sum, *weight))
            })
        });
        let finished: Vec<_> = all.iter().flat_map(|own| &own.finished).collect();
        let count_weight = count_weight(&finished);
        let scores =
            finished.iter().map(|(evidence, weight)| (evidence.score(count_weight), *weight));
        Calibration {
            finished: Reference::new(scores.collect()),
            count_weight,
            running: Reference::new(all.iter().flat_map(|own| own.running.clone()).collect()),
            stretches: Reference::new(sums.collect()),
            allowance,
            counts,
            reliability,
        }
    }
}

/// The weight that gives counts and worst steps the same spread on normal cases, so that the
/// noise of neither hides what the other sees.
fn count_weight(finished: &[&(Evidence, f64)]) -> f64 {
    let total: f64 = finished.iter().map(|(_, weight)| weight).sum();
    let spread = |part: fn(&Evidence) -> f64| {
        let mut scores: Vec<_> =
            finished.iter().map(|(own, weight)| (part(own), *weight)).collect();
        scores.sort_by(|a, b| a.0.total_cmp(&b.0));
        let quantile = |share: f64| {
            let mut below = 0.0;
            let reached = scores.iter().find(|(_, weight)| {
                below += weight;
                below >= share * total
            });
            reached.map_or(0.0, |&(score, _)| score)
        };
        (quantile(SPREAD_QUANTILE) - quantile(0.5)).max(LEAST_SPREAD)
    };
    spread(|own| own.worst.score()) / spread(Evidence::count_surprise)
}

fn reliability(trials: &[Trial]) -> Vec<ReliabilityBin> {
    let sums_of = |Trial { model, held_out, .. }: &Trial| {
        let mut sums = [ReliabilityBin::default(); RELIABILITY_BINS];
        let mut next = vec![0.0; model.outcomes()];
        for case in held_out.first_steps(RELIABILITY_PREDICTIONS / next.len() / trials.len()).iter()
        {
            let mut state = model.start();
            for step in case.steps() {
                model.distribution(&mut state, step.action, &mut next);
                model.advance(&mut state, step);
                for (outcome, &p) in (0..).zip(&next).filter(|_| step.symbol != MISSING) {
                    let bin = ((p * RELIABILITY_BINS as f64) as usize).min(RELIABILITY_BINS - 1);
                    sums[bin].predicted += case.weight * p;
                    sums[bin].observed += case.weight * f64::from(outcome == step.symbol);
                    sums[bin].count += case.weight;
                }
            }
        }
        sums
    };
    let sums: Vec<_> = trials.par_iter().map(sums_of).collect();
    let bin = |index: usize| {
        let sum = |part: fn(&ReliabilityBin) -> f64| sums.iter().map(|own| part(&own[index])).sum();
        let count: f64 = sum(|bin| bin.count);
        let mean = |part| (sum(part) / count).min(1.0);
        let (predicted, observed) = (mean(|bin| bin.predicted), mean(|bin| bin.observed));
        (count > 0.0).then_some(ReliabilityBin { predicted, observed, count })
    };
    (0..RELIABILITY_BINS).filter_map(bin).collect()
}
