//! How long each step normally takes.

use std::f64::consts::LN_2;

/// Stands for any event before a step.
const ANY: u32 = u32::MAX;
/// With fewer waits than this, a pair of events is judged as the second alone, or not at all.
const FEWEST_WAITS: usize = 30;
/// The commonest steps that are kept, which bounds the file.
const MOST_STEPS: usize = 2_000;
/// A tail follows the data up to the 8th longest wait, or the longest 1 in 256, and is extended from
/// there. So a few faults in the training data do not pass for normal.
const LAST_KNOT: (usize, usize) = (8, 256);
/// The knots before the last whose slope also sets that of the extension.
const SLOPE_KNOTS: usize = 3;
/// The least rise of `ln wait` for a nat of surprise, about that of an exponential wait's tail.
const LEAST_SCALE: f64 = 0.25;
/// The shortest waits, this share of those above 0, show what the clock can tell apart.
const RESOLVED: usize = 100;

/// One step's wait.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wait {
    pub before: u32,
    pub event: u32,
    pub duration: f64,
}

/// The upper tail of the wait for each event after each other.
#[derive(Clone, Debug, Default)]
pub(crate) struct WaitNorms {
    /// Added to a wait before its logarithm is taken.
    pub(crate) resolution: f64,
    /// Rising by their events.
    pub(crate) tails: Vec<Tail>,
}

/// `−ln P(a wait at least so long)`, as lines between points and then a Pareto tail.
#[derive(Clone, Debug)]
pub(crate) struct Tail {
    /// The event before, and the event.
    pub(crate) events: (u32, u32),
    /// Points `(wait, surprise)` from the median on. The last is the surprise of any longer wait.
    pub(crate) knots: Vec<(f64, f32)>,
    /// Past those, the rise of `ln wait` for each nat.
    pub(crate) scale: f32,
}

impl WaitNorms {
    pub fn of(waits: impl Iterator<Item = Wait>) -> Self {
        let both = |own: Wait| [own.before, ANY].map(|before| ((before, own.event), own.duration));
        let mut waits: Vec<_> = waits.flat_map(both).collect();
        let mut positive: Vec<_> = waits.iter().map(|own| own.1).filter(|&own| own > 0.0).collect();
        let resolution = match positive.len() {
            0 => 1.0,
            count => *positive.select_nth_unstable_by(count / RESOLVED, f64::total_cmp).1,
        };
        waits.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        let steps = waits.chunk_by(|a, b| a.0 == b.0).filter(|own| own.len() >= FEWEST_WAITS);
        let mut steps: Vec<_> = steps.collect();
        steps.sort_by_key(|own| std::cmp::Reverse(own.len()));
        steps.truncate(MOST_STEPS);
        steps.sort_by_key(|own| own[0].0);
        let tail = |own: &[((u32, u32), f64)]| {
            Tail::of(own[0].0, &own.iter().map(|own| own.1).collect::<Vec<_>>(), resolution)
        };
        Self { resolution, tails: steps.into_iter().map(tail).collect() }
    }

    /// The surprise of a wait, in nats, and the median of its kind. None if too few were seen.
    pub fn judge(&self, Wait { before, event, duration }: Wait) -> Option<(f64, f64)> {
        let find =
            |before| self.tails.binary_search_by_key(&(before, event), |own| own.events).ok();
        let Tail { knots, scale, .. } = &self.tails[find(before).or_else(|| find(ANY))?];
        let rise = |from: f64, to: f64| ((to + self.resolution) / (from + self.resolution)).ln();
        let after = knots.partition_point(|knot| knot.0 < duration);
        let surprise = match (after.checked_sub(1).map(|index| knots[index]), knots.get(after)) {
            (None, _) => 0.0,
            (Some((from, least)), None) => {
                f64::from(least) + rise(from, duration) / f64::from(*scale)
            }
            (Some((from, least)), Some(&(to, most))) => {
                let share = rise(from, duration) / rise(from, to).max(f64::MIN_POSITIVE);
                f64::from(least) + f64::from(most - least) * share
            }
        };
        Some((surprise, knots[0].0))
    }

    pub(super) fn is_sound(&self) -> bool {
        let is_sound = |Tail { knots, scale, .. }: &Tail| {
            let is_point =
                |knot: &(f64, f32)| (0.0..f64::INFINITY).contains(&knot.0) && knot.1.abs() < 1e3;
            !knots.is_empty()
                && knots.iter().all(is_point)
                && knots.is_sorted_by_key(|knot| knot.0)
                && *scale > 1e-3
        };
        self.tails.is_empty()
            || (self.resolution.is_normal()
                && self.resolution > 0.0
                && self.tails.iter().all(is_sound))
    }
}

impl Tail {
    /// From waits, longest first, with a knot at each halving of their number.
    fn of(events: (u32, u32), waits: &[f64], resolution: f64) -> Self {
        let surprise = |count: usize| ((waits.len() + 1) as f64 / (count + 1) as f64).ln();
        let last = LAST_KNOT.0.max(waits.len() / LAST_KNOT.1);
        let ranks = (1..usize::BITS)
            .map(|halvings| waits.len() >> halvings)
            .take_while(|&rank| rank >= last);
        let knot =
            |rank: usize| (waits[rank], surprise(waits.partition_point(|&own| own >= waits[rank])));
        let mut knots: Vec<_> = ranks.map(knot).collect();
        let rise = |from: f64, to: f64| ((to + resolution) / (from + resolution)).ln();
        let (longest, back) = (knots[knots.len() - 1].0, SLOPE_KNOTS.min(knots.len() - 1));
        let longer = waits.partition_point(|&own| own > longest);
        // Each halving of an exponential tail takes `scale·ln 2`: so the last few did, and so does
        // the median of what is longer still.
        let of_knots = rise(knots[knots.len() - 1 - back].0, longest) / back.max(1) as f64;
        let of_longer = rise(longest, waits[longer / 2]);
        let scale = (of_knots.midpoint(of_longer) / LN_2).max(LEAST_SCALE) as f32;
        knots.dedup_by_key(|knot| knot.0);
        knots.push((longest, surprise(longer)));
        Self {
            events,
            knots: knots.into_iter().map(|(wait, nats)| (wait, nats as f32)).collect(),
            scale,
        }
    }
}
