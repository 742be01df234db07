//! Finds the steps of the training data whose held-out surprise a calibration keeps.

use foldhash::HashMap;
use rayon::prelude::*;

use super::calibrate::{FoldModel, NormalCase, STREAM_STEPS, steps};
use super::stretches::OddStretch;
use super::surprise::{CaseSurprise, StepSurprise, fingerprints};
use crate::data::{Fingerprint, Sequence, Sequences};
use crate::model::Calibration;
use crate::model::calibration::{
    CASES_READ, CountProfile, HeldOutSurprise, Reference, TrainingSteps,
};

/// The oddest tenth of the cases are kept, since nobody asks for more false alarms than that...
const KEPT_CASES: f64 = 0.1;
/// ...and the stretches flagged at three times the default rate.
const KEPT_STRETCHES: f64 = 0.003;
/// Those shares shrink so that about this many are kept at most, at some 15 bytes a step.
const MOST_KEPT: f64 = 5_000.0;
/// What was seen more often than this is hardly less surprising for one more sighting.
const MOST_COPIES: f64 = 3.0;

type Kept = (Fingerprint, HeldOutSurprise);

/// From what each fold's model made of the cases that it held out.
pub(super) fn by_folds(
    data: &Sequences,
    folds: &[FoldModel],
    normal: &[Vec<NormalCase>],
    calibration: &Calibration,
) -> TrainingSteps {
    let selection = Selection::new(data, calibration);
    let cases = folds
        .iter()
        .zip(normal)
        .flat_map(|(fold, own)| own.iter().enumerate().map(move |own| (fold, own)));
    let kept =
        cases.flat_map(|(fold, (index, own))| selection.of(fold, index, &own.steps, &own.surprise));
    rare(data, kept.collect())
}

/// From plain models, where the folds' own have not judged every case. A surprise of theirs becomes
/// the one of the same rank among the `normal` steps.
pub(super) fn by_stand_ins(
    data: &Sequences,
    stand_ins: &[FoldModel],
    normal: &[&NormalCase],
    calibration: &Calibration,
) -> TrainingSteps {
    let selection = Selection::new(data, calibration);
    let scale = Reference::new(steps(normal).map(|(step, weight)| (step.nats, weight)).collect());
    let of_stand_in = |fold: &FoldModel| {
        let surprises = |case: Sequence| -> Vec<_> {
            let (mut state, unseen) = (fold.model.start(), fold.model.vocabulary().unseen());
            let surprise = |step| {
                StepSurprise::new(fold.model.advance(&mut state, step), step.symbol == unseen)
            };
            case.steps().map(surprise).collect()
        };
        let sample = fold.judged.first_steps(STREAM_STEPS);
        let sample = sample
            .iter()
            .flat_map(|case| surprises(case).into_iter().map(move |own| (own.nats, case.weight)));
        let own_scale = Reference::new(sample.collect());
        let profile = calibration.counts.as_ref().and_then(|_| CountProfile::of(fold.train));
        let of_case = |index: usize| {
            let case = fold.judged.get(index);
            let mut steps = surprises(case);
            steps.iter_mut().for_each(|step| step.nats = rescaled(step.nats, &own_scale, &scale));
            // Later cases are not in the model's own profile, so it judges their counts itself.
            let profile = profile.as_ref().filter(|_| index < CASES_READ / stand_ins.len());
            selection.of(
                fold,
                index,
                &steps,
                &CaseSurprise::new(data.shape(), case, &steps, profile),
            )
        };
        (0..fold.judged.len()).into_par_iter().flat_map_iter(of_case).collect::<Vec<_>>()
    };
    rare(data, stand_ins.par_iter().flat_map_iter(of_stand_in).collect())
}

/// The score with the same rank on another scale. Past the highest, the excess carries over.
fn rescaled(score: f64, from: &Reference, to: &Reference) -> f64 {
    match score - from.quantile(0.0) {
        excess if excess > 0.0 => to.quantile(0.0) + excess,
        _ => to.quantile(from.p_value(score)),
    }
}

/// Which steps are odd enough to keep.
struct Selection<'a> {
    calibration: &'a Calibration,
    is_stream: bool,
    rate: f64,
}

impl<'a> Selection<'a> {
    fn new(data: &Sequences, calibration: &'a Calibration) -> Self {
        let is_stream = calibration.running.weight() == 0.0;
        let rate = match is_stream {
            true => KEPT_STRETCHES.min(MOST_KEPT / data.symbols().len() as f64),
            false => KEPT_CASES.min(MOST_KEPT / data.len() as f64),
        };
        let reference = if is_stream { &calibration.stretches } else { &calibration.running };
        Self { calibration, is_stream, rate: rate.max(reference.p_value(f64::INFINITY) * 2.0) }
    }

    /// Those of one of a fold's held-out sequences.
    fn of(
        &self,
        fold: &FoldModel,
        index: usize,
        steps: &[StepSurprise],
        case: &CaseSurprise,
    ) -> Vec<Kept> {
        let Self { calibration, is_stream, rate } = *self;
        let is_odd = |is_running| case.ranking(calibration, is_running).p_value <= rate;
        let positions: Vec<_> = if is_stream {
            let stretches = OddStretch::all(steps, calibration, rate).into_iter();
            let adds = |&position: &usize| {
                steps[position].in_stretch(calibration.novelty) > calibration.allowance
            };
            stretches.flat_map(|own| own.from..own.to).filter(adds).collect()
        } else if !steps.is_empty() && (is_odd(true) || is_odd(false)) {
            case.steps.decisive().map(|own| own.position).collect()
        } else {
            return Vec::new();
        };
        let start = fold.starts.get(index).copied().unwrap_or_default();
        let so_far: Vec<_> = fingerprints(start, fold.held_out.get(index)).collect();
        let of_step = |position: usize| {
            let StepSurprise { nats, is_unseen, .. } = steps[position];
            (so_far[position], HeldOutSurprise { nats, is_unseen })
        };
        let of_counts = case.counts.as_ref().zip(so_far.last()).map(|(counts, &whole)| {
            (
                TrainingSteps::of_counts(whole),
                HeldOutSurprise { nats: counts.surprise, is_unseen: false },
            )
        });
        positions.into_iter().map(of_step).chain(of_counts).collect()
    }
}

/// Keeps the steps that few training cases share.
fn rare(data: &Sequences, mut kept: Vec<Kept>) -> TrainingSteps {
    let mut copies: HashMap<_, _> = kept.iter().map(|own| (own.0, 0.0)).collect();
    for case in data.iter() {
        let mut count = |fingerprint| copies.get_mut(&fingerprint).map(|own| *own += case.weight);
        let whole =
            fingerprints(Fingerprint::default(), case).inspect(|&own| _ = count(own)).last();
        whole.map(TrainingSteps::of_counts).and_then(count);
    }
    kept.retain(|own| copies[&own.0] <= MOST_COPIES);
    TrainingSteps::new(kept)
}
