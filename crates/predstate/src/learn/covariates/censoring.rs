//! How long each moment's case took, as far as the log tells.
//!
//! A running case has been silent from its last event to the end of the log. So whether a duration
//! is within a threshold is known for every moment that the log outlasts by that threshold, and
//! those moments are a fair sample. A case that has been silent for longer than any wait was lost
//! from view, and not waiting: it is completed with the rest of another that had the same event.

use foldhash::HashMap;
use rand::seq::IndexedRandom;

use super::moments::{Moment, Moments};
use crate::data::{EventLog, MISSING, Sequences};
use crate::model::covariates::Source;
use crate::random::stream;

/// A duration that began at a moment.
#[derive(Clone, Copy)]
pub(super) struct Spell {
    /// Infinite if it is not over.
    pub duration: f64,
    /// For how long the log went on; infinite if no case is running.
    pub horizon: f64,
}

/// For each moment from which the case goes on.
pub(super) struct Followed {
    pub waits: Vec<Option<Spell>>,
    pub times_left: Vec<Option<Spell>>,
}

/// For each case, its silence up to the end of the log if it is waiting.
fn silences(log: &EventLog, source: &Source) -> Vec<Option<f64>> {
    let times = |case: usize| log.steps_of(case).map(|step| source.time(step));
    let cases = 0..log.cases.len();
    let waits = cases.clone().flat_map(|case| times(case).zip(times(case).skip(1)));
    let longest = waits.map(|(from, to)| to - from).fold(0.0, f64::max);
    let latest = cases.clone().flat_map(times).fold(f64::NAN, f64::max);
    // If all begin at once, each case has a clock of its own, and the log has no end in common.
    let mut starts = cases.clone().filter_map(|case| times(case).next());
    let first = starts.next();
    let share_a_clock = starts.any(|start| Some(start) != first);
    let silence = |case: usize| {
        let last = times(case).next_back().filter(|last| log.running[case] && !last.is_nan())?;
        let since_latest = Some(latest - last).filter(|&own| share_a_clock && own <= longest);
        log.as_of.map(|as_of| as_of - last).or(since_latest)
    };
    cases.map(silence).collect()
}

impl Followed {
    pub fn new(moments: &Moments, source: &Source, seed: u64) -> Self {
        let Moments { log, cases, all, .. } = moments;
        let (silences, shape) = (silences(log, source), cases.shape());
        let last_time = |case: usize| source.time(log.steps_of(case).end - 1);
        let waiting = |(case, silence): (usize, &Option<f64>)| Some(last_time(case) + (*silence)?);
        let end_of_log = silences.iter().enumerate().find_map(waiting).unwrap_or(f64::INFINITY);
        let time = |own: &Moment| source.time(moments.last_step(own));
        let last_event = |case: usize, position: usize| cases.get(case).symbols[position - 1];
        let goes_on = |own: &Moment| Some(own.next) != shape.end();

        let mut rests = HashMap::<u32, Vec<f64>>::default();
        for own in all.iter().filter(|own| goes_on(own) && !log.running[own.case]) {
            let rest = Some(last_time(own.case) - time(own)).filter(|rest| !rest.is_nan());
            rests.entry(last_event(own.case, own.position)).or_default().extend(rest);
        }
        let end_of = |case: usize| match (log.running[case], silences[case]) {
            (false, _) => Some(last_time(case)),
            (true, Some(_)) => Some(f64::INFINITY),
            (true, None) => {
                let others = rests.get(&last_event(case, log.steps_of(case).len()))?;
                Some(last_time(case) + others.choose(&mut stream(seed, case as u64))?)
            }
        };
        let span = |own: &Moment, until: Option<f64>| {
            let duration =
                Some(until? - time(own)).filter(|found| goes_on(own) && !found.is_nan())?;
            Some(Spell { duration: duration.max(0.0), horizon: end_of_log - time(own) })
        };
        let wait = |own: &Moment| match own.position < log.steps_of(own.case).len() {
            true => span(own, Some(source.time(moments.last_step(own) + 1))),
            false => span(own, silences[own.case].map(|_| f64::INFINITY)),
        };
        let of_case = |own: &[Moment]| {
            let end = end_of(own[0].case).filter(|_| shape.ends);
            own.iter().map(|own| span(own, end)).collect::<Vec<_>>()
        };
        let times_left = all.chunk_by(|a, b| a.case == b.case).flat_map(of_case).collect();
        Self { waits: all.iter().map(wait).collect(), times_left }
    }
}

/// The next event at each moment. For a waiting case it is that of another with the same last event
/// that waited longer, or else of the one that waited longest.
pub(super) fn guess_next_events(
    all: &[Moment],
    (log, cases): (&EventLog, &Sequences),
    source: &Source,
    seed: u64,
) -> Vec<u32> {
    let (silences, mut random) = (silences(log, source), stream(seed, 0));
    let last_event = |own: &Moment| cases.get(own.case).symbols[own.position - 1];
    let mut waits = HashMap::<u32, Vec<(f64, u32)>>::default();
    for own in all.iter().filter(|own| own.position < log.steps_of(own.case).len()) {
        let step = log.steps_of(own.case).start + own.position;
        let wait = Some(source.time(step) - source.time(step - 1)).filter(|wait| !wait.is_nan());
        waits.entry(last_event(own)).or_default().extend(wait.map(|wait| (wait, own.next)));
    }
    waits.values_mut().for_each(|own| own.sort_by(|a, b| a.0.total_cmp(&b.0)));
    let mut guess = |own: &Moment| {
        let (silence, others) = (silences[own.case]?, waits.get(&last_event(own))?);
        let shorter = others.partition_point(|other| other.0 <= silence);
        Some(others[shorter..].choose(&mut random).or(others.last())?.1)
    };
    all.iter()
        .map(|own| if own.next == MISSING { guess(own).unwrap_or(MISSING) } else { own.next })
        .collect()
}
