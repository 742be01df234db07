//! The open cases of a live stream, in bounded memory.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::LIVE_MEMORY;
use crate::data::Step;
use crate::model::State;
use crate::wording::counted;
use crate::{Model, Result};

/// Each of these gets an eighth of the memory: the shared histories, the cases that seem to have
/// finished, the names of dropped cases, and the growth from one sweep to the next.
const EIGHTH: usize = 8;
/// About what a hash table and an allocation take for an entry, besides the entry.
const OVERHEAD: usize = 48;
/// A case seems to have finished if its end is at least this likely to come next.
const SEEMS_FINISHED: f64 = 0.5;

/// Something that says how much memory it owns.
pub(in crate::infer) trait HeapBytes {
    fn heap_bytes(&self) -> usize;
}

/// Each open case's state and what a job `Keeps` of it. Cases with one history share a state, and
/// the job's `Answer` to its last step.
#[derive(Debug)]
pub(in crate::infer) struct OpenCases<Keeps, Answer> {
    pub model: Arc<Model>,
    /// Whether an answer depends on the history alone.
    shares: bool,
    pub memory: usize,
    pub notes: Vec<String>,
    open: IndexMap<String, OpenCase<Keeps>, RandomState>,
    bytes: usize,
    bytes_after_sweep: usize,
    clock: u64,
    /// The shared histories, the empty one first.
    shared: Vec<SharedHistory<Answer>>,
    /// What follows a shared history. It is shared itself from the second time that it occurs.
    following: HashMap<(usize, Step), Option<usize>>,
    shared_bytes: usize,
    /// The hashes of dropped cases' names: the latest, and those before them.
    dropped: [HashSet<u64>; 2],
    returns: usize,
}

#[derive(Debug)]
struct OpenCase<Keeps> {
    history: CaseState,
    kept: Keeps,
    progress: CaseProgress,
    last_seen: u64,
    bytes: usize,
    /// Worked out only when room is needed.
    seems_finished: Option<bool>,
}

/// How far a case has come.
#[derive(Clone, Copy, Debug)]
pub(in crate::infer) struct CaseProgress {
    pub steps: usize,
    /// Whether it was dropped and came back, so that its first steps are not known.
    pub is_partial: bool,
}

#[derive(Debug)]
enum CaseState {
    Shared(usize),
    Own(Box<State>),
}

#[derive(Debug)]
struct SharedHistory<Answer> {
    state: State,
    answer: Answer,
    seems_finished: Option<bool>,
}

/// A case just after a step.
pub(in crate::infer) struct Advanced<'a, Keeps, Answer: Clone> {
    pub model: &'a Model,
    pub state: &'a State,
    pub answer: Cow<'a, Answer>,
    pub kept: &'a mut Keeps,
    pub progress: CaseProgress,
}

impl<Keeps: Default + HeapBytes, Answer: Clone + Default + HeapBytes> OpenCases<Keeps, Answer> {
    pub fn new(model: Arc<Model>, shares: bool) -> Self {
        let start =
            SharedHistory { state: model.start(), answer: Answer::default(), seems_finished: None };
        Self {
            model,
            shares,
            memory: LIVE_MEMORY,
            notes: Vec::new(),
            open: IndexMap::default(),
            bytes: 0,
            bytes_after_sweep: 0,
            clock: 0,
            shared: vec![start],
            following: HashMap::default(),
            shared_bytes: 0,
            dropped: Default::default(),
            returns: 0,
        }
    }

    /// Moves a case past a step. Unless its answer is known, `answer` must move the state and give it.
    pub fn advance(
        &mut self,
        name: &str,
        step: Step,
        answer: impl FnOnce(&mut Arc<Model>, &mut State) -> Result<Answer>,
    ) -> Result<Advanced<'_, Keeps, Answer>> {
        if self.bytes > self.bytes_after_sweep + self.memory / EIGHTH {
            self.sweep(name);
        }
        let index = self.open.get_index_of(name).unwrap_or_else(|| self.start(name));
        let case = &mut self.open[index];
        let answer = match &mut case.history {
            CaseState::Own(state) => Cow::Owned(answer(&mut self.model, state)?),
            &mut CaseState::Shared(before) => match self.following.get(&(before, step)).copied() {
                Some(Some(after)) => {
                    case.history = CaseState::Shared(after);
                    Cow::Borrowed(&self.shared[after].answer)
                }
                sighting => {
                    let mut state = self.shared[before].state.clone();
                    let answer = answer(&mut self.model, &mut state)?;
                    let has_room = self.shares && self.shared_bytes < self.memory / EIGHTH;
                    let after = sighting.filter(|_| has_room).map(|_| self.shared.len());
                    if has_room {
                        self.following.insert((before, step), after);
                        self.shared_bytes += OVERHEAD;
                    }
                    if let Some(after) = after {
                        self.shared_bytes += state.bytes() + answer.heap_bytes() + OVERHEAD;
                        self.shared.push(SharedHistory { state, answer, seems_finished: None });
                        case.history = CaseState::Shared(after);
                        Cow::Borrowed(&self.shared[after].answer)
                    } else {
                        case.history = CaseState::Own(Box::new(state));
                        Cow::Owned(answer)
                    }
                }
            },
        };
        let of_state =
            if let CaseState::Own(state) = &case.history { state.bytes() + OVERHEAD } else { 0 };
        let bytes =
            size_of_val(case) + 2 * OVERHEAD + name.len() + of_state + case.kept.heap_bytes();
        self.bytes = self.bytes + bytes - std::mem::replace(&mut case.bytes, bytes);
        self.clock += 1;
        (case.last_seen, case.seems_finished) = (self.clock, None);
        case.progress.steps += 1;
        let state = match &case.history {
            CaseState::Own(state) => state,
            CaseState::Shared(index) => &self.shared[*index].state,
        };
        Ok(Advanced {
            model: &self.model,
            state,
            answer,
            kept: &mut case.kept,
            progress: case.progress,
        })
    }

    /// Marks a case as finished, so that it is among the first to be dropped. Until then it may still
    /// go on, as one that is reopened does. Returns a copy of its state, and what is kept of it.
    pub fn finish(&mut self, name: &str) -> Option<(State, &mut Keeps)> {
        let case = self.open.get_mut(name)?;
        case.seems_finished = Some(true);
        let state = match &case.history {
            CaseState::Own(state) => state,
            CaseState::Shared(index) => &self.shared[*index].state,
        };
        Some((state.clone(), &mut case.kept))
    }

    /// Forgets a case that has ended. Its name may then start another.
    pub fn forget(&mut self, name: &str) {
        self.bytes -= self.open.swap_remove(name).map_or(0, |case| case.bytes);
    }

    fn start(&mut self, name: &str) -> usize {
        let hash = self.open.hasher().hash_one(name);
        let is_partial = self.dropped.iter_mut().any(|names| names.remove(&hash));
        self.returns += usize::from(is_partial);
        if is_partial && self.returns.is_power_of_two() {
            self.notes.push(format!(
                "case {name} was dropped to save memory and has come back, without its earlier \
                 events; so far that has happened to {}",
                counted(self.returns, "case")
            ));
        }
        let case = OpenCase {
            history: CaseState::Shared(0),
            kept: Keeps::default(),
            progress: CaseProgress { steps: 0, is_partial },
            last_seen: self.clock,
            bytes: 0,
            seems_finished: None,
        };
        self.open.insert_full(name.to_owned(), case).0
    }

    /// Drops the cases that have been silent the longest, but not the one `spared`: those that seem
    /// to have finished, and running ones only when nothing else makes room.
    fn sweep(&mut self, spared: &str) {
        let mut next = vec![0.0; self.model.outcomes()];
        let end = self.model.vocabulary().shape().end();
        let mut seems_finished = |state: &mut State| {
            end.is_some_and(|end| {
                self.model.distribution(state, 0, &mut next);
                next[end as usize] >= SEEMS_FINISHED
            })
        };
        for case in self.open.values_mut().filter(|case| case.seems_finished.is_none()) {
            case.seems_finished = Some(match &mut case.history {
                CaseState::Own(state) => seems_finished(state),
                CaseState::Shared(index) => {
                    let SharedHistory { state, seems_finished: known, .. } =
                        &mut self.shared[*index];
                    *known.get_or_insert_with(|| seems_finished(state))
                }
            });
        }
        // Those to keep come first: the one spared, the running, and among each the latest.
        let rank = |name: &str, case: &OpenCase<Keeps>| {
            (name != spared, case.seems_finished, u64::MAX - case.last_seen)
        };
        self.open.sort_by_cached_key(|name, case| rank(name, case));
        let (eighth, mut bytes, mut of_finished) = (self.memory / EIGHTH, 0, 0);
        let fits = |case: &&OpenCase<Keeps>| {
            bytes += case.bytes;
            of_finished += if case.seems_finished == Some(true) { case.bytes } else { 0 };
            bytes <= self.memory - 3 * eighth && of_finished <= eighth
        };
        let kept = self.open.values().take_while(fits).count().max(1).min(self.open.len());
        let dropped = &self.open.as_slice()[kept..];
        let running = || dropped.iter().filter(|(_, case)| case.seems_finished != Some(true));
        if let Some((name, _)) = running().next_back() {
            self.notes.push(format!(
                "dropped the {} silent the longest, such as {name}, to stay within {} MB; allow \
                 more memory, or name the events that end a case",
                counted(running().count(), "running case"),
                self.memory >> 20
            ));
        }
        for (name, case) in dropped {
            if self.dropped[0].len() * 4 * size_of::<u64>() > eighth {
                self.dropped = [HashSet::default(), std::mem::take(&mut self.dropped[0])];
            }
            self.dropped[0].insert(self.open.hasher().hash_one(name.as_str()));
            self.bytes -= case.bytes;
        }
        self.open.truncate(kept);
        self.bytes_after_sweep = self.bytes;
    }
}
