//! The part of a log that can be compared fairly across time.
//!
//! A log stops at some moment, so its last cases show only their first and quickest steps. Each
//! case is therefore followed for the same time, and those that began too late are left out.

use rand::seq::SliceRandom;

use crate::insight::Quantiles;
use crate::insight::transitions::{END, Passage, Transitions};
use crate::random::Random;

/// Cases are followed for as long as this share of them takes.
const FOLLOWED: f64 = 0.95;
/// Yet for no more than this share of the log's time, or too few cases would be left.
const LONGEST_HORIZON: f64 = 1.0 / 3.0;
/// Cases of this many steps, if they are few or last half of the log, are streams.
const STREAM_STEPS: usize = 50;
/// With fewer cases, not even a total change could be told from chance with any confidence.
pub const LEAST_CASES: usize = 30;

/// Units that a steady process could have brought in any order: cases, or a stream's steps.
pub struct Cohort {
    /// Their passages, in the order that the units began.
    pub passages: Vec<Passage>,
    /// For each passage, when its unit began.
    pub began: Vec<f64>,
    /// Where each unit's passages start, and then where the last one's stop.
    pub offsets: Vec<usize>,
    /// For how long each unit is followed.
    pub horizon: f64,
    /// The number of cases that began too late to be followed.
    pub late: usize,
}

impl Cohort {
    pub fn of(all: &Transitions, random: &mut Random) -> Self {
        let cases = all.cases().map(|case| all.case(case));
        let mut units: Vec<_> = cases.filter(|own| !own[0].time.is_nan()).collect();
        let times = || units.iter().copied().flatten().map(|passage| passage.time);
        let last = times().fold(f64::MIN, f64::max);
        let span = last - times().fold(f64::MAX, f64::min);
        let duration = |own: &&[Passage]| (own[own.len() - 1].time - own[0].time, own[0].weight);
        let typical = units.iter().map(duration).collect::<Quantiles>().at(0.5).unwrap_or(0.0);
        let are_long = times().count() >= STREAM_STEPS * units.len();
        if are_long && (units.len() < LEAST_CASES || typical >= span / 2.0) {
            units = units.iter().flat_map(|own| own.chunks(1)).collect();
        }
        // The file's order among units of one time may follow what happens in them.
        units.shuffle(random);
        units.sort_by(|a, b| a[0].time.total_cmp(&b[0].time));

        let early: Quantiles = units[..units.len() / 2].iter().map(duration).collect();
        let horizon = early.at(FOLLOWED).unwrap_or(0.0).min(LONGEST_HORIZON * span).max(0.0);
        let followed = units.partition_point(|own| own[0].time + horizon <= last);
        let silences = longest_waits(all);
        let (mut passages, mut began, mut offsets) = (Vec::new(), Vec::new(), vec![0]);
        for unit in &units[..followed] {
            let is_seen = |passage: &&Passage| {
                let kind = all.kinds[passage.transition];
                let may_go_on = kind.to == END && last - passage.time < silences[kind.source];
                passage.time <= unit[0].time + horizon && !may_go_on
            };
            passages.extend(unit.iter().filter(is_seen));
            began.resize(passages.len(), unit[0].time);
            offsets.push(passages.len());
        }
        Self { passages, began, offsets, horizon, late: units.len() - followed }
    }

    pub fn units(&self) -> usize {
        self.offsets.len() - 1
    }
}

/// For each source that cases usually go on from, the longest wait after it; else 0. A case that
/// stops there so shortly before the log does may only be unfinished.
fn longest_waits(all: &Transitions) -> Vec<f64> {
    let (counts, mut longest) = (all.count(all.all()), vec![0.0f64; all.sources]);
    for passage in all.all() {
        let source = all.kinds[passage.transition].source;
        longest[source] = longest[source].max(passage.wait);
    }
    for (kind, made) in all.kinds.iter().zip(&counts.made) {
        if kind.to == END && *made > counts.left[kind.source] / 2.0 {
            longest[kind.source] = 0.0;
        }
    }
    longest
}
