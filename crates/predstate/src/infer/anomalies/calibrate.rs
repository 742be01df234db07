//! Measures how surprising normal data is, on predictions of data that a model did not train on.

use rayon::prelude::*;

use super::reliability::reliability;
use super::stretches::accumulate;
use super::surprise::{CaseSurprise, StepSurprise};
use super::training_steps;
use crate::data::{EventLog, Fingerprint, Sequences, rescale_weights};
use crate::infer::walk::Walk;
use crate::model::calibration::{CountProfile, Novelty, Reference};
use crate::model::{Calibration, Model};
use crate::{Progress, Result};

/// Steps of a stream that a fit reads: enough for one false alarm in as many.
pub(crate) const STREAM_STEPS: usize = 100_000;
/// A stretch must be surprising by this many standard deviations a step before it adds up. Page's
/// sum is best at noticing a shift of twice that.
const ALLOWED_DEVIATIONS: f64 = 0.5;
/// A score's spread runs from its median to this quantile, which is near where thresholds fall.
const SPREAD_QUANTILE: f64 = 0.99;
/// A spread is taken as at least this, in nats, since a score may not vary at all.
const LEAST_SPREAD: f64 = 1.0;
/// A step that is more surprising than this, in nats, is in too few cases to move a threshold.
const SHARED_SURPRISE: f64 = 8.0;
/// Puts a score above those that it would tie with.
const ABOVE_TIES: f64 = 1e-3;

/// A model, and data that it did not train on.
pub(crate) struct FoldModel<'a> {
    pub model: &'a Model,
    pub train: &'a Sequences,
    pub held_out: &'a Sequences,
    /// `held_out`, in which an event that is not in `train` is unseen.
    pub judged: Sequences,
    /// For each held-out sequence that is a cut of a longer one, the fingerprint of what came before.
    pub starts: Vec<Fingerprint>,
}

/// Measures how surprising normal data is, for the `model` trained on all of `data`.
///
/// The odd steps of `data` itself are found by the `stand_ins` if there are any, and else by the
/// `folds`. Either way, those must hold out all of it between them.
pub(crate) fn calibrate(
    model: &Model,
    data: &Sequences,
    is_stream: bool,
    folds: &[FoldModel],
    stand_ins: &[FoldModel],
) -> Option<Calibration> {
    folds.first()?;
    let profile = |data: &Sequences| if is_stream { None } else { CountProfile::of(data) };
    let of_fold = |fold: &FoldModel| {
        let most = if is_stream { STREAM_STEPS.div_ceil(folds.len()) } else { usize::MAX };
        let judged = fold.judged.first_steps(most);
        NormalCase::all(
            fold.model,
            Some(model),
            &judged,
            profile(fold.train).as_ref(),
            &Progress::default(),
        )
        .ok()
    };
    let (normal, (counts, reliability)): (Option<Vec<_>>, _) = rayon::join(
        || folds.par_iter().map(of_fold).collect(),
        || rayon::join(|| profile(data), || reliability(folds)),
    );
    let normal = normal?;
    let cases: Vec<_> = normal.iter().flatten().collect();
    let mut calibration = Calibration { counts, reliability, ..references(&cases, is_stream) };
    calibration.training_steps = match stand_ins.is_empty() {
        true => training_steps::by_folds(data, folds, &normal, &calibration),
        false => training_steps::by_stand_ins(data, stand_ins, &cases, &calibration),
    };
    calibration.validate(data.shape()).is_ok().then_some(calibration)
}

impl Model {
    /// The model's calibration, measured anew on normal data that it did not train on.
    pub fn calibration_on(&self, normal: &EventLog, progress: &Progress) -> Result<Calibration> {
        let mut data = self.vocabulary().encode(normal)?;
        rescale_weights(data.weights_mut(), false);
        let is_stream = data.weights().iter().sum::<f64>() <= 1.0;
        let Calibration { counts, reliability, training_steps, waits, values, .. } =
            self.calibration.clone().unwrap_or_default();
        let cases = NormalCase::all(self, None, &data, counts.as_ref(), progress)?;
        let found = references(&cases.iter().collect::<Vec<_>>(), is_stream);
        let mut found = Calibration { counts, reliability, training_steps, waits, values, ..found };
        self.recalibrate_inputs(&mut found, normal)?;
        Ok(found)
    }
}

/// What a model made of a normal case, or of a cut of a stream.
pub(super) struct NormalCase {
    pub surprise: CaseSurprise,
    pub steps: Vec<StepSurprise>,
    pub weight: f64,
}

impl NormalCase {
    /// Many cases may share a step, and so one score. If the model to be used, `whole`, found that
    /// step a little less likely than a fold's did, all of them would pass the threshold at once.
    /// So a step takes the higher of the two surprises.
    fn all(
        model: &Model,
        whole: Option<&Model>,
        data: &Sequences,
        profile: Option<&CountProfile>,
        progress: &Progress,
    ) -> Result<Vec<Self>> {
        let walk = Walk { model, data, adapt: false, progress, stage: "calibrating" };
        let answers = walk.map(|cursor, case| {
            let mut steps = StepSurprise::of_steps(cursor, case)?;
            let may_be_shared = steps.iter().all(|own| own.nats < SHARED_SURPRISE);
            if let Some(whole) = whole.filter(|_| may_be_shared) {
                let mut state = whole.start();
                for (own, step) in steps.iter_mut().zip(case.steps()) {
                    own.nats = own
                        .nats
                        .max(StepSurprise::new(whole.advance(&mut state, step), false).nats);
                }
            }
            Ok((CaseSurprise::new(data.shape(), case, &steps, profile), steps))
        })?;
        let weighted = |(own, &weight): (&(CaseSurprise, Vec<_>), &f64)| {
            let (surprise, steps) = own.clone();
            Self { surprise, steps, weight }
        };
        Ok(answers.iter().zip(data.weights()).map(weighted).collect())
    }
}

/// The scores of normal data, and the settings that they are made with.
fn references(all: &[&NormalCase], is_stream: bool) -> Calibration {
    let cases = if is_stream { &[] } else { all };
    let whole = || cases.iter().filter(|case| case.surprise.is_whole);
    let peaks = |novelty| {
        let peak = |case: &&NormalCase| (case.surprise.steps.peak(novelty).score, case.weight);
        Reference::new(cases.iter().map(peak).collect())
    };
    let mut calibration = Calibration { allowance: allowance(all), ..Calibration::default() };
    let with_unseen = share(cases.iter().map(|own| (own.surprise.steps.has_unseen(), own.weight)));
    let unseen = share(steps(all).map(|(step, weight)| (step.is_unseen, weight)));
    calibration.novelty = Some(Novelty {
        score: peaks(None).quantile(with_unseen) + ABOVE_TIES,
        surprise: sums(all, &calibration).quantile(unseen) + calibration.allowance + ABOVE_TIES,
    });
    calibration.count_weight = count_weight(&whole().copied().collect::<Vec<_>>());
    let scores = whole().map(|case| (case.surprise.whole(&calibration).score, case.weight));
    Calibration {
        finished: Reference::new(scores.collect()),
        running: peaks(calibration.novelty),
        stretches: sums(all, &calibration),
        ..calibration
    }
}

/// Every step with its case's weight.
pub(super) fn steps<'a>(
    cases: &'a [&NormalCase],
) -> impl Iterator<Item = (StepSurprise, f64)> + 'a {
    cases.iter().flat_map(|case| case.steps.iter().map(|&step| (step, case.weight)))
}

fn mean(values: impl Iterator<Item = (f64, f64)>) -> f64 {
    let add = |(sum, total), (value, weight)| (sum + weight * value, total + weight);
    let (sum, total): (f64, f64) = values.fold((0.0, 0.0), add);
    sum / total.max(f64::MIN_POSITIVE)
}

fn share(items: impl Iterator<Item = (bool, f64)>) -> f64 {
    mean(items.map(|(holds, weight)| (f64::from(holds), weight)))
}

fn allowance(cases: &[&NormalCase]) -> f64 {
    let centre = mean(steps(cases).map(|(step, weight)| (step.nats, weight)));
    let variance = mean(steps(cases).map(|(step, weight)| ((step.nats - centre).powi(2), weight)));
    centre.max(0.0) + ALLOWED_DEVIATIONS * variance.sqrt()
}

/// Page's sum at every step.
fn sums(cases: &[&NormalCase], calibration: &Calibration) -> Reference {
    let of_case = |case: &&'_ NormalCase| {
        let (mut sum, mut sums) = (0.0, Vec::with_capacity(case.steps.len()));
        for &step in &case.steps {
            sum = accumulate(sum, step, calibration);
            sums.push((sum, case.weight));
        }
        sums
    };
    Reference::new(cases.iter().flat_map(of_case).collect())
}

/// The weight that gives counts and worst steps the same spread on normal cases, so that the
/// noise of neither hides what the other sees.
fn count_weight(finished: &[&NormalCase]) -> f64 {
    let total: f64 = finished.iter().map(|case| case.weight).sum();
    let spread = |part: fn(&CaseSurprise) -> f64| {
        let mut scores: Vec<_> =
            finished.iter().map(|own| (part(&own.surprise), own.weight)).collect();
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
    spread(|own| own.steps.worst(None).score) / spread(CaseSurprise::count_surprise)
}
