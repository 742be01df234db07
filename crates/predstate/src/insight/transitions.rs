//! A log as transitions from one event to the next: what a process map draws and words can name.

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::Quantiles;
use crate::data::{END_NAME, EventLog, MISSING, TimeUnit, UNSEEN_NAME};

/// Events rarer than this many others are pooled, since their transitions are too few to judge.
const MOST_EVENTS: usize = 500;

/// The start of a case, as the source of a transition.
pub(super) const START: u32 = MISSING - 1;
/// The end of a case, as the target of a transition.
pub(super) const END: u32 = MISSING - 2;
/// Any of the pooled events.
pub(super) const OTHER: u32 = MISSING - 3;

/// One event after another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Transition {
    pub from: u32,
    pub action: u32,
    pub to: u32,
    /// The number of its pair of `from` and `action`. The shares of one source add up to 1.
    pub source: usize,
}

/// One case making one transition.
#[derive(Clone, Copy)]
pub(super) struct Passage {
    pub transition: usize,
    pub weight: f64,
    /// The case's latest known time on arrival; NaN if there is none.
    pub time: f64,
    /// The time between the two events; NaN if either has none.
    pub wait: f64,
}

/// The transitions of a log. Those to or from a missing event are left out.
pub(super) struct Transitions<'a> {
    pub log: &'a EventLog,
    pub kinds: Vec<Transition>,
    pub sources: usize,
    symbols: Vec<u32>,
    passages: Vec<Passage>,
    offsets: Vec<usize>,
}

impl<'a> Transitions<'a> {
    /// With a transition to the end of each finished case, if ends mean something in this log.
    pub fn of(log: &'a EventLog) -> Self {
        Self::new(log, log.cases.len() > 1 && !log.fixed_width && log.actions.is_empty())
    }

    pub fn new(log: &'a EventLog, has_ends: bool) -> Self {
        let symbols = pooled(log);
        let times = log.times.as_ref().filter(|times| times.ambiguity.is_none());
        let mut kinds = IndexSet::<_, RandomState>::default();
        let mut sources = IndexSet::<_, RandomState>::default();
        let (mut passages, mut offsets) = (Vec::new(), vec![0]);
        for (case, sequence) in log.sequences.iter().enumerate() {
            let own_times = times.map_or(&[][..], |times| &times.values[log.steps_of(case)]);
            let steps = sequence.steps().enumerate().map(|(position, step)| {
                let to = symbols.get(step.symbol as usize).copied().unwrap_or(MISSING);
                (step.action, to, own_times.get(position).copied().unwrap_or(f64::NAN))
            });
            let end = (has_ends && !log.running[case]).then_some((0, END, f64::NAN));
            let (mut from, mut left) = (START, f64::NAN);
            let mut time = own_times.iter().copied().find(|own| !own.is_nan()).unwrap_or(f64::NAN);
            for (action, to, arrived) in steps.chain(end).filter(|_| sequence.weight > 0.0) {
                time = time.max(arrived);
                if from != MISSING && to != MISSING {
                    let source = sources.insert_full((from, action)).0;
                    let transition = kinds.insert_full(Transition { from, action, to, source }).0;
                    let (weight, wait) = (sequence.weight, arrived - left);
                    passages.push(Passage { transition, weight, time, wait });
                }
                (from, left) = (to, arrived);
            }
            offsets.push(passages.len());
        }
        Self {
            log,
            kinds: kinds.into_iter().collect(),
            sources: sources.len(),
            symbols,
            passages,
            offsets,
        }
    }

    /// An event's own symbol, or [`OTHER`]; `None` if it is missing.
    pub fn pooled(&self, event: u32) -> Option<u32> {
        self.symbols.get(event as usize).copied()
    }

    /// The passages of one case, in order.
    pub fn case(&self, case: usize) -> &[Passage] {
        &self.passages[self.offsets[case]..self.offsets[case + 1]]
    }

    /// The passages of all cases.
    pub fn all(&self) -> &[Passage] {
        &self.passages
    }

    /// The passages of several cases.
    pub fn gather(&self, cases: &[usize]) -> Vec<Passage> {
        cases.iter().flat_map(|&case| self.case(case)).copied().collect()
    }

    /// How long a case took; NaN if it is running or has no times.
    pub fn duration(&self, case: usize) -> f64 {
        match self.case(case) {
            [first, .., last] if !self.log.running[case] => last.time - first.time,
            _ => f64::NAN,
        }
    }

    /// The cases that have a passage.
    pub fn cases(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.log.cases.len()).filter(|&case| !self.case(case).is_empty())
    }

    /// The weight of some passages, by transition and by source.
    pub fn count<'p>(&self, passages: impl IntoIterator<Item = &'p Passage>) -> TransitionCounts {
        let (mut made, mut left) = (vec![0.0; self.kinds.len()], vec![0.0; self.sources]);
        for passage in passages {
            made[passage.transition] += passage.weight;
            left[self.kinds[passage.transition].source] += passage.weight;
        }
        TransitionCounts { made, left }
    }

    /// The known waits of some passages with their weights, by transition.
    pub fn waits<'p>(&self, passages: impl IntoIterator<Item = &'p Passage>) -> Vec<Quantiles> {
        let mut waits = vec![Vec::new(); self.kinds.len()];
        for passage in passages.into_iter().filter(|passage| !passage.wait.is_nan()) {
            waits[passage.transition].push((passage.wait, passage.weight));
        }
        waits.into_iter().map(Quantiles::from_iter).collect()
    }

    /// What the waits are measured in.
    pub fn unit(&self) -> TimeUnit {
        self.log.times.as_ref().map_or(TimeUnit::Numbers, |times| times.unit)
    }

    /// The name of a transition's source or target.
    pub fn event_name(&self, event: u32) -> &'a str {
        match event {
            START => "(start)",
            END => END_NAME,
            OTHER => "(rare events)",
            _ => self.log.events.name(event),
        }
    }

    /// A transition in words: `assign → wait`.
    pub fn name(&self, transition: usize) -> String {
        let Transition { from, action, to, .. } = self.kinds[transition];
        let (from, to) = (self.event_name(from), self.event_name(to));
        match self.log.actions.is_empty() {
            true => format!("{from} → {to}"),
            false => format!("{from} → {to} on {}", self.log.actions.name(action)),
        }
    }
}

/// Each event's own symbol, or [`OTHER`].
fn pooled(log: &EventLog) -> Vec<u32> {
    let counts = log.sequences.symbol_counts();
    let mut symbols: Vec<u32> = (0..counts.len() as u32).collect();
    let mut ranked = symbols.clone();
    ranked.sort_by(|&a, &b| counts[b as usize].total_cmp(&counts[a as usize]));
    ranked.iter().skip(MOST_EVENTS).for_each(|&rare| symbols[rare as usize] = OTHER);
    // A simulated log has one name for all the events that its model never saw.
    log.events.id(UNSEEN_NAME).into_iter().for_each(|unseen| symbols[unseen as usize] = OTHER);
    symbols
}

/// How often each transition was made, and each source left.
pub(super) struct TransitionCounts {
    pub made: Vec<f64>,
    pub left: Vec<f64>,
}
