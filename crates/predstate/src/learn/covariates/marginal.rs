//! The distribution of a duration in the whole log, and thresholds that cut it into parts.

use super::censoring::Spell;
use super::moments::Moments;

/// About how many points describe the distribution.
const POINTS: f64 = 256.0;
/// The most thresholds, and the fewest durations for each.
const THRESHOLDS: (usize, usize) = (16, 20);
/// So many ties get a threshold on each side, if each fills this share of the space between two.
const FIXED_DELAYS: (usize, f64) = (3, 0.25);
/// Past the longest duration, each doubling halves the chance of going on, so many times: what has
/// outlasted all others is expected to last as long again.
const DOUBLINGS: usize = 20;

type Points = Vec<[f64; 2]>;

/// The Kaplan-Meier estimate as points `[duration, probability]`, and those of them that are
/// thresholds. None if no duration is over.
pub(super) fn estimate(spans: &[Option<Spell>], moments: &Moments) -> Option<(Points, Points)> {
    let weighted = spans.iter().zip(&moments.all).filter_map(|(span, own)| {
        let Spell { duration, horizon } = (*span)?;
        Some((
            if duration.is_finite() { duration } else { horizon },
            duration.is_finite(),
            own.weight,
        ))
    });
    let mut seen: Vec<_> = weighted.collect();
    seen.sort_by(|a, b| a.0.total_cmp(&b.0));
    // One more that is still going leaves a chance for a duration longer than any seen.
    let mut at_risk = 1.0 + seen.iter().map(|own| f64::from(own.2)).sum::<f64>();
    let (mut steps, mut going, mut mean) = (Vec::<Jump>::new(), 1.0, 0.0);
    for tied in seen.chunk_by(|a, b| a.0 == b.0) {
        let weight = |all: bool| {
            tied.iter().filter(|own| all || own.1).map(|own| f64::from(own.2)).sum::<f64>()
        };
        let (duration, over) = (tied[0].0, weight(false));
        if over > 0.0 {
            mean += going * (duration - steps.last().map_or(0.0, |last| last.duration));
            let before = 1.0 - going;
            going *= 1.0 - over / at_risk;
            steps.push(Jump { duration, before, after: 1.0 - going, mean, is_tie: tied.len() > 1 });
        }
        at_risk -= weight(true);
    }
    let last = *steps.last()?;
    // Half the points go by the share of durations, and half by the share of all the time that they
    // take, since long ones hold most of an error.
    let place =
        |own: &Jump| (own.after / last.after + own.mean / last.mean.max(f64::MIN_POSITIVE)) / 2.0;
    let count = THRESHOLDS.0.min(seen.len() / THRESHOLDS.1) as f64;
    let width = |index: usize| place(&steps[index]) - place(&steps[index - 1]);
    let is_wide = |&index: &usize| steps[index].is_tie && width(index) * count >= FIXED_DELAYS.1;
    let mut delays: Vec<_> = (1..steps.len()).filter(is_wide).collect();
    delays.sort_by(|&a, &b| width(b).total_cmp(&width(a)));
    delays.truncate(FIXED_DELAYS.0.min(count as usize / 4));
    let parts = count + 1.0 - 2.0 * delays.len() as f64;
    let (mut points, mut thresholds) = (vec![[steps[0].duration, 0.0]], Points::new());
    for (index, own) in steps.iter().enumerate() {
        let earlier = index.checked_sub(1).map_or(0.0, |earlier| place(&steps[earlier]));
        let crosses = |parts: f64| (earlier * parts).floor() < (place(own) * parts).floor();
        let bounds_delay = delays.contains(&index) || delays.contains(&(index + 1));
        let is_threshold = (crosses(parts) || bounds_delay) && index + 1 < steps.len();
        let is_jump = own.is_tie && (own.after - own.before) * POINTS >= 1.0;
        if is_jump && index > 0 {
            points.push([steps[index - 1].duration, own.before]);
            points.push([own.duration, own.before]);
        }
        if is_jump || is_threshold || crosses(POINTS) || index + 1 == steps.len() {
            points.push([own.duration, own.after]);
        }
        if is_threshold && thresholds.len() < count as usize {
            thresholds.push([own.duration, own.after]);
        }
    }
    let longest = seen.last()?.0;
    points.push([longest, last.after]);
    for doubling in 1..=DOUBLINGS {
        let left = if doubling < DOUBLINGS { going / (1 << doubling) as f64 } else { 0.0 };
        points.push([longest * (1 << doubling) as f64, 1.0 - left]);
    }
    points.dedup();
    Some((points, thresholds))
}

/// A duration at which the estimate rises.
#[derive(Clone, Copy)]
struct Jump {
    duration: f64,
    before: f64,
    after: f64,
    /// The mean of all durations, each cut to this one.
    mean: f64,
    is_tie: bool,
}
