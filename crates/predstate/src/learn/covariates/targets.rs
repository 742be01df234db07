//! What each ensemble is to predict at each moment.

use super::censoring::{Followed, Spell};
use super::moments::{Moment, Moments};
use crate::boost::{LinkFunction, Target, Targets};
use crate::data::MISSING;
use crate::model::covariates::Inputs;

/// The least probability that a score starts from.
const LEAST_PROBABILITY: f32 = 1e-9;
/// The most events whose coming is predicted, and the most thresholds on the number of events left.
const PROSPECTS: (usize, usize) = (24, 6);
/// Without times, finished cases stand for all only if at most this share is running.
const FEW_RUNNING: f64 = 0.1;
/// A finished case stands for at most so many that are like it and still running.
const HEAVIEST: f32 = 10.0;

/// A bit for each of the flags that is true.
fn bits(flags: impl DoubleEndedIterator<Item = bool>) -> u32 {
    flags.rev().fold(0, |bits, flag| bits << 1 | u32::from(flag))
}

/// The rank of the next symbol, starting from the held-out prediction of the events alone.
pub(super) fn next(inputs: &Inputs, moments: &Moments) -> Targets {
    let outputs = inputs.common.len() + 1;
    let target = |own: &Moment| Target {
        is_true: 1 << inputs.rank(own.next),
        is_known: bits((0..outputs).map(|_| own.is_held_out && own.next != MISSING)),
        weight: own.weight,
    };
    let offsets = moments.base.iter().map(|p| libm::logf(p.max(LEAST_PROBABILITY))).collect();
    Targets {
        link: LinkFunction::Softmax,
        outputs,
        rows: moments.all.iter().map(target).collect(),
        offsets,
    }
}

/// Whether a duration is within each threshold that the log outlasts.
pub(super) fn durations(
    spans: &[Option<Spell>],
    thresholds: &[[f64; 2]],
    moments: &Moments,
) -> Targets {
    let target = |(span, own): (&Option<Spell>, &Moment)| {
        span.map_or_else(Target::default, |Spell { duration, horizon }| Target {
            is_true: bits(thresholds.iter().map(|threshold| duration <= threshold[0])),
            is_known: bits(thresholds.iter().map(|threshold| threshold[0] <= horizon)),
            weight: own.weight,
        })
    };
    let rows = spans.iter().zip(&moments.all).map(target).collect();
    Targets { link: LinkFunction::Logistic, outputs: thresholds.len(), rows, offsets: Vec::new() }
}

/// The events and lengths of [`Prospects`](crate::model::covariates::Prospects), and their truth.
/// A finished case is weighted by the inverse of its chance to finish within the log.
pub(super) fn prospects(
    inputs: &Inputs,
    moments: &Moments,
    followed: &Followed,
) -> Option<(Vec<u32>, Vec<usize>, Targets)> {
    let Moments { log, cases, all, .. } = moments;
    let end = cases.shape().end()?;
    let running = log.running.iter().filter(|&&running| running).count();
    if inputs.clock.is_none() && running as f64 > FEW_RUNNING * log.running.len() as f64 {
        return None;
    }
    let counts = |own: &Moment| !log.running[own.case] && own.next != end;
    let left = |own: &Moment| log.steps_of(own.case).len() - own.position;
    let mut lefts: Vec<_> = all.iter().filter(|own| counts(own)).map(left).collect();
    lefts.sort_unstable();
    let longest = *lefts.last()?;
    let quantiles = (1..=PROSPECTS.1).map(|part| lefts[part * lefts.len() / (PROSPECTS.1 + 1)]);
    let mut lengths: Vec<_> = quantiles.filter(|&length| length < longest).collect();
    lengths.dedup();
    let events: Vec<_> =
        inputs.common.iter().copied().filter(|&own| own != end).take(PROSPECTS.0).collect();

    let mut horizons: Vec<_> =
        followed.times_left.iter().flatten().map(|own| own.horizon).collect();
    horizons.sort_unstable_by(f64::total_cmp);
    let stands_for = |span: &Spell| {
        let outlasting = horizons.len() - horizons.partition_point(|&own| own < span.duration);
        (horizons.len() as f32 / outlasting as f32).min(HEAVIEST)
    };
    let (mut lasts, mut of_case) = (Vec::new(), usize::MAX);
    let target = |(own, span): (&Moment, &Option<Spell>)| {
        if !counts(own) {
            return Target::default();
        }
        if std::mem::replace(&mut of_case, own.case) != own.case {
            let last =
                |event| cases.get(own.case).symbols.iter().rposition(|symbol| symbol == event);
            lasts = events.iter().map(last).collect();
        }
        let comes = lasts.iter().map(|&last| last > Some(own.position));
        let is_asked = events.iter().map(|&event| event != own.next);
        Target {
            is_true: bits(comes.chain(lengths.iter().map(|&length| left(own) > length))),
            is_known: bits(is_asked.chain(lengths.iter().map(|_| true))),
            weight: own.weight * span.as_ref().map_or(1.0, stands_for),
        }
    };
    let rows = all.iter().zip(&followed.times_left).map(target).collect();
    let outputs = events.len() + lengths.len();
    (outputs > 0).then_some((
        events,
        lengths,
        Targets { link: LinkFunction::Logistic, outputs, rows, offsets: Vec::new() },
    ))
}
