//! A log at a glance: its map, how its cases end, and how long they take.

use foldhash::HashMap;

use super::Quantiles;
use super::transitions::{END, OTHER, START, Transitions};
use crate::data::{EventLog, TimeUnit};

/// The most paths that are listed.
const MOST_PATHS: usize = 5;
/// The steps of a wide log that are counted.
const MOST_POSITIONS: usize = 1_000;

/// The plain figures of a log. All are by weight.
#[derive(Clone, Debug)]
pub struct Overview {
    /// The number of cases.
    pub cases: f64,
    /// The number of them that are still running.
    pub running: f64,
    /// The first and the last time, each also as the log would write it.
    pub period: Option<[(f64, String); 2]>,
    /// What times are measured in.
    pub unit: TimeUnit,
    /// The events, commonest first. Past 500, the rest are pooled as one.
    pub activities: Vec<Activity>,
    /// The directly-follows graph, commonest first.
    pub arrows: Vec<Arrow>,
    /// How finished cases end, commonest first.
    pub endings: Vec<Ending>,
    /// Whether an ending is the one of a few exclusive events that a case holds, not its last.
    pub endings_are_outcomes: bool,
    /// How long finished cases take.
    pub durations: Quantiles,
    /// How many events finished cases have.
    pub lengths: Quantiles,
    /// The commonest whole paths, as indices of `activities`, each with its share of the finished.
    pub paths: Vec<(Vec<usize>, f64)>,
    /// For a wide log: at each step, the weight of each of the `activities`.
    pub by_position: Vec<Vec<f64>>,
}

/// One event of an [`Overview`].
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// Its name.
    pub name: String,
    /// Whether it stands for all the rare events.
    pub is_pooled: bool,
    /// How often it happens.
    pub count: f64,
    /// The share of the cases that hold it.
    pub presence: f64,
    /// How far into a case it first comes, on average, from 0 to 1.
    pub stage: f64,
}

/// One event directly after another.
#[derive(Clone, Debug)]
pub struct Arrow {
    /// The index of an activity; `None` is the start.
    pub from: Option<usize>,
    /// The index of an activity; `None` is the end.
    pub to: Option<usize>,
    /// How often it happens.
    pub count: f64,
    /// Its share of the steps from its source.
    pub share: f64,
    /// The median wait, if the log has times.
    pub wait: Option<f64>,
    /// The sum of its waits.
    pub total_wait: f64,
}

/// One way to end.
#[derive(Clone, Debug)]
pub struct Ending {
    /// The index of its activity; `None` for cases that hold none of the outcomes.
    pub activity: Option<usize>,
    /// Its share of the finished cases.
    pub share: f64,
    /// The median time that they take, if the log has times.
    pub duration: Option<f64>,
}

/// A finished case, as indices of activities.
struct FinishedCase {
    path: Vec<usize>,
    weight: f64,
    duration: f64,
}

impl Overview {
    /// Counts a log.
    pub fn of(log: &EventLog) -> Self {
        let all = Transitions::of(log);
        let (activities, places) = activities(&all);
        let place = |symbol: u32| places.get(&symbol).copied();
        let trace = |case: usize| {
            let last = all.kinds[all.case(case).last()?.transition];
            let path = all.case(case).iter().filter_map(|own| place(all.kinds[own.transition].to));
            let (weight, duration) = (log.sequences.weights()[case], all.duration(case));
            (last.to == END).then(|| FinishedCase { path: path.collect(), weight, duration })
        };
        let traces: Vec<_> = all.cases().filter_map(trace).collect();
        let outcomes = outcomes(&activities, &traces);
        let ending = |trace: &FinishedCase| match &outcomes {
            Some(outcomes) => trace.path.iter().rfind(|own| outcomes.contains(own)).copied(),
            None => trace.path.last().copied(),
        };
        let times = all.all().iter().map(|passage| passage.time);
        let period = [times.clone().fold(f64::NAN, f64::min), times.fold(f64::NAN, f64::max)];
        let clock = log.times.as_ref().filter(|_| !period[0].is_nan());
        let weights = log.sequences.weights();
        Self {
            cases: weights.iter().sum(),
            running: weights.iter().zip(&log.running).filter(|own| *own.1).map(|own| own.0).sum(),
            period: clock.map(|clock| period.map(|time| (time, super::spell_time(clock, time)))),
            unit: all.unit(),
            arrows: arrows(&all, place),
            endings: endings(&traces, ending),
            endings_are_outcomes: outcomes.is_some(),
            durations: traces.iter().map(|own| (own.duration, own.weight)).collect(),
            lengths: traces.iter().map(|own| (own.path.len() as f64, own.weight)).collect(),
            paths: paths(&traces, &activities),
            by_position: by_position(log, &places),
            activities,
        }
    }
}

/// The activities, commonest first, and the place of each symbol among them.
fn activities(all: &Transitions) -> (Vec<Activity>, HashMap<u32, usize>) {
    let mut found = HashMap::<u32, (Activity, Option<usize>)>::default();
    for (case, sequence) in all.log.sequences.iter().enumerate().filter(|own| own.1.weight > 0.0) {
        for (position, &event) in sequence.symbols.iter().enumerate() {
            let Some(symbol) = all.pooled(event) else { continue };
            let (activity, last_case) = found.entry(symbol).or_default();
            activity.count += sequence.weight;
            if last_case.replace(case) != Some(case) {
                activity.presence += sequence.weight;
                activity.stage += sequence.weight * (position + 1) as f64 / sequence.len() as f64;
            }
        }
    }
    let cases: f64 = all.log.sequences.weights().iter().sum();
    let mut found: Vec<_> = found.into_iter().map(|(symbol, own)| (symbol, own.0)).collect();
    found.sort_by(|a, b| b.1.count.total_cmp(&a.1.count).then(a.0.cmp(&b.0)));
    let places = found.iter().enumerate().map(|(place, own)| (own.0, place)).collect();
    let named = |(symbol, own): (u32, Activity)| Activity {
        name: all.event_name(symbol).into(),
        is_pooled: symbol == OTHER,
        presence: own.presence / cases,
        stage: own.stage / own.presence,
        ..own
    };
    (found.into_iter().map(named).collect(), places)
}

fn arrows(all: &Transitions, place: impl Fn(u32) -> Option<usize>) -> Vec<Arrow> {
    let mut by_ends = HashMap::<(u32, u32), Vec<(f64, f64)>>::default();
    let mut leaving = HashMap::<u32, f64>::default();
    for passage in all.all() {
        let kind = all.kinds[passage.transition];
        by_ends.entry((kind.from, kind.to)).or_default().push((passage.wait, passage.weight));
        *leaving.entry(kind.from).or_default() += passage.weight;
    }
    let arrow = |((from, to), waits): ((u32, u32), Vec<(f64, f64)>)| {
        let count = waits.iter().map(|own| own.1).sum();
        let total_wait = waits.iter().map(|(wait, weight)| wait.max(0.0) * weight).sum();
        let wait = waits.into_iter().collect::<Quantiles>().at(0.5).filter(|_| from != START);
        Arrow {
            from: place(from),
            to: place(to),
            count,
            share: count / leaving[&from],
            wait,
            total_wait,
        }
    };
    let mut arrows: Vec<_> = by_ends.into_iter().map(arrow).collect();
    arrows.sort_by(|a, b| b.count.total_cmp(&a.count).then((a.from, a.to).cmp(&(b.from, b.to))));
    arrows
}

/// Late events of which nearly every case holds just one, such as approved, declined and
/// cancelled, if they sum up the endings in fewer kinds than the last events do.
fn outcomes(activities: &[Activity], traces: &[FinishedCase]) -> Option<Vec<usize>> {
    /// An outcome first comes at least this far into a case, on average.
    const LATE: f64 = 0.6;
    /// It is in at least this share of the cases, and at most this share of its own hold another.
    const RARE: f64 = 0.02;
    /// Together the outcomes are in this share of the cases, and none is alone.
    const NEARLY_ALL: f64 = 0.9;
    let total: f64 = traces.iter().map(|trace| trace.weight).sum();
    let share = |holds: &dyn Fn(&FinishedCase) -> bool| {
        traces.iter().filter(|trace| holds(trace)).map(|trace| trace.weight).sum::<f64>() / total
    };
    let is_candidate = |own: &Activity| {
        own.stage >= LATE && (RARE..NEARLY_ALL).contains(&own.presence) && !own.is_pooled
    };
    let mut candidates: Vec<_> =
        (0..activities.len()).filter(|&own| is_candidate(&activities[own])).collect();
    candidates.sort_by(|&a, &b| {
        let (a, b) = (&activities[a], &activities[b]);
        b.presence.total_cmp(&a.presence).then(a.stage.total_cmp(&b.stage))
    });
    let (mut chosen, mut covered) = (Vec::new(), 0.0);
    for candidate in candidates {
        let holds = |trace: &FinishedCase| trace.path.contains(&candidate);
        let alone =
            share(&|own| holds(own) && !own.path.iter().any(|event| chosen.contains(event)));
        if alone >= RARE.max((1.0 - RARE) * share(&holds)) {
            chosen.push(candidate);
            covered += alone;
        }
    }
    let last_events = endings(traces, |trace| trace.path.last().copied());
    let by_last_events: f64 = last_events.iter().take(chosen.len()).map(|own| own.share).sum();
    (covered >= NEARLY_ALL && covered > by_last_events + RARE).then_some(chosen)
}

fn endings(
    traces: &[FinishedCase],
    ending: impl Fn(&FinishedCase) -> Option<usize>,
) -> Vec<Ending> {
    let total: f64 = traces.iter().map(|trace| trace.weight).sum();
    let mut by_ending = HashMap::<_, Vec<_>>::default();
    for trace in traces {
        by_ending.entry(ending(trace)).or_default().push((trace.duration, trace.weight));
    }
    let ending = |(activity, durations): (_, Vec<(f64, f64)>)| Ending {
        activity,
        share: durations.iter().map(|own| own.1).sum::<f64>() / total,
        duration: durations.into_iter().collect::<Quantiles>().at(0.5),
    };
    let mut endings: Vec<_> = by_ending.into_iter().map(ending).collect();
    endings.sort_by(|a, b| b.share.total_cmp(&a.share).then(a.activity.cmp(&b.activity)));
    endings
}

fn paths(traces: &[FinishedCase], activities: &[Activity]) -> Vec<(Vec<usize>, f64)> {
    let total: f64 = traces.iter().map(|trace| trace.weight).sum();
    let mut weights = HashMap::<&[usize], f64>::default();
    traces.iter().for_each(|trace| *weights.entry(&trace.path).or_default() += trace.weight);
    let mut paths: Vec<_> = weights.into_iter().collect();
    paths.retain(|own| own.0.iter().all(|&at| !activities[at].is_pooled));
    paths.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(b.0)));
    paths.iter().take(MOST_PATHS).map(|(path, weight)| (path.to_vec(), weight / total)).collect()
}

fn by_position(log: &EventLog, places: &HashMap<u32, usize>) -> Vec<Vec<f64>> {
    let mut weights = Vec::new();
    for sequence in log.sequences.iter().filter(|_| log.fixed_width) {
        let width = weights.len().max(sequence.len().min(MOST_POSITIONS));
        weights.resize(width, vec![0.0; places.len()]);
        for (row, symbol) in weights.iter_mut().zip(sequence.symbols) {
            let pooled = || places.get(&OTHER).filter(|_| (*symbol as usize) < log.events.len());
            places
                .get(symbol)
                .or_else(pooled)
                .into_iter()
                .for_each(|&at| row[at] += sequence.weight);
        }
    }
    weights
}
