//! Runs every sequence of a log through a model: in parallel if it is frozen, in order if it learns.

mod cursor;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;

use crate::data::{Column, EventLog, Sequence, Sequences, Texts};
use crate::model::Track;
use crate::model::covariates::Source;
use crate::{Model, Progress, Result};
pub(super) use cursor::Cursor;
use cursor::{Access, Informed};

/// Few enough that the slowest model reports several times a second.
const STEPS_BETWEEN_REPORTS: usize = 256;

/// A pass over sequences.
pub(super) struct Walk<'a> {
    pub model: &'a Model,
    pub data: &'a Sequences,
    /// Whether a copy of the model learns from each step.
    pub adapt: bool,
    pub progress: &'a Progress,
    pub stage: &'static str,
}

/// An answer for each sequence. Identical sequences share one.
pub(super) struct Answers<T> {
    /// Each with the position of its sequence's first impossible step.
    distinct: Vec<(T, Option<usize>)>,
    groups: Groups,
}

/// Cases that share an answer.
struct Groups {
    /// The first case of each group.
    firsts: Vec<usize>,
    of_case: Vec<usize>,
}

impl Walk<'_> {
    /// Calls `answer` with a cursor at the start of each sequence, which sees the events alone. It
    /// must ignore the weight.
    pub fn map<T: Send>(
        &self,
        answer: impl Fn(&mut Cursor, Sequence) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        self.run(self.groups(self.adapt), None, answer)
    }

    /// As [`map`](Self::map), with the times and attributes of `log`, whose cases the data are.
    pub fn map_cases<T: Send>(
        &self,
        log: &EventLog,
        answer: impl Fn(&mut Cursor, Sequence) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        let source = self.model.source(log)?;
        self.run(
            self.groups(self.adapt || source.is_some()),
            source.as_ref().zip(Some(log)),
            answer,
        )
    }

    /// As [`map_cases`](Self::map_cases), with an answer of its own for each case.
    pub fn map_apart<T: Send>(
        &self,
        log: &EventLog,
        answer: impl Fn(&mut Cursor, Sequence) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let source = self.model.source(log)?;
        let answers = self.run(self.groups(true), source.as_ref().zip(Some(log)), answer)?;
        Ok(answers.distinct.into_iter().map(|own| own.0).collect())
    }

    /// As [`map_cases`](Self::map_cases), for an answer that rests on the probabilities of the
    /// events. A step of probability 0 is an error that names its place in `log`.
    pub fn map_possible<T: Send>(
        &self,
        log: &EventLog,
        answer: impl Fn(&mut Cursor, Sequence) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        let answers =
            if self.model.adjusts() { self.map_cases(log, answer) } else { self.map(answer) };
        answers?.possible(self.model, log)
    }

    /// Looks ahead from the end of each case of `log`. What rests on the events alone is prepared
    /// once for all cases that have them. If `is_informed`, each case is then answered with its
    /// number and its track, if the log has any times or attributes that the model reads.
    pub fn ahead<Shared: Sync, T: Send>(
        &self,
        log: &EventLog,
        is_informed: bool,
        prepare: impl Fn(&mut Cursor) -> Result<Shared> + Sync,
        answer: impl Fn(&Shared, Option<(usize, &Track)>) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        let shared = |cursor: &mut Cursor, history: Sequence| {
            cursor.follow(history)?;
            prepare(cursor)
        };
        let source = is_informed.then(|| self.model.source(log)).transpose()?.flatten();
        let Some(source) = source else {
            let answers = self.map(|cursor, history| answer(&shared(cursor, history)?, None));
            return answers?.possible(self.model, log);
        };
        let groups = self.groups(self.adapt);
        let mut members = HashMap::<usize, Vec<usize>>::default();
        for (case, &group) in groups.of_case.iter().enumerate() {
            members.entry(groups.firsts[group]).or_default().push(case);
        }
        let answers = self.run(groups, None, |cursor, history| {
            let shared = shared(cursor, history)?;
            let of_case = |&case: &usize| {
                let track = source.track(log.steps_of(case).start, history.symbols);
                Ok((case, answer(&shared, Some((case, &track)))?))
            };
            members[&cursor.case()].par_iter().map(of_case).collect::<Result<Vec<_>>>()
        });
        let answers = answers?.possible(self.model, log)?.distinct.into_iter();
        let mut all: Vec<_> = answers.flat_map(|own| own.0).collect();
        all.sort_unstable_by_key(|own| own.0);
        let distinct = all.into_iter().map(|own| (own.1, None)).collect();
        Ok(Answers { distinct, groups: self.groups(true) })
    }

    /// Groups of identical sequences, or with `are_apart`, one for each case.
    fn groups(&self, are_apart: bool) -> Groups {
        let all = || (0..self.data.len()).collect();
        let (firsts, of_case) = if are_apart { (all(), all()) } else { distinct(self.data) };
        Groups { firsts, of_case }
    }

    fn run<T: Send>(
        &self,
        groups: Groups,
        source: Option<(&Source, &EventLog)>,
        answer: impl Fn(&mut Cursor, Sequence) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        let total: usize = groups.firsts.iter().map(|&case| self.data.get(case).len() + 1).sum();
        let done = AtomicUsize::new(0);
        let count_steps = |steps: usize| {
            let before = done.fetch_add(steps, Relaxed);
            match before % STEPS_BETWEEN_REPORTS + steps >= STEPS_BETWEEN_REPORTS {
                true => self.progress.report(self.stage, before as f64 / total as f64),
                false => Ok(()),
            }
        };
        let run = |model: Access, case: usize| {
            #[expect(clippy::needless_match, reason = "it borrows anew, for the cursor's life")]
            let model = match model {
                Access::Frozen(model) => Access::Frozen(model),
                Access::Learning(model) => Access::Learning(model),
            };
            let informed = source.zip(self.model.covariates());
            let informed =
                informed.map(|((source, log), own)| Informed::new(own, source, log.steps_of(case)));
            let mut cursor = Cursor::new(model, case, informed, &count_steps);
            let found = answer(&mut cursor, self.data.get(case))?;
            Ok((found, cursor.finish()?))
        };
        let distinct: Result<_> = if self.adapt {
            let mut model = self.model.clone();
            groups.firsts.iter().map(|&case| run(Access::Learning(&mut model), case)).collect()
        } else {
            groups.firsts.par_iter().map(|&case| run(Access::Frozen(self.model), case)).collect()
        };
        Ok(Answers { distinct: distinct?, groups })
    }
}

/// The first case of each distinct sequence, and for each case which of those it equals.
pub(super) fn distinct(data: &Sequences) -> (Vec<usize>, Vec<usize>) {
    let (mut firsts, mut known) = (Vec::new(), HashMap::default());
    let of_case = data.iter().enumerate().map(|(case, sequence)| {
        *known.entry(sequence.key()).or_insert_with(|| {
            firsts.push(case);
            firsts.len() - 1
        })
    });
    let of_case = of_case.collect();
    (firsts, of_case)
}

impl<T> Answers<T> {
    /// Each distinct answer, with the first sequence that has it.
    pub fn first_cases(&self) -> impl Iterator<Item = (usize, &T)> {
        self.groups.firsts.iter().copied().zip(self.distinct.iter().map(|(answer, _)| answer))
    }

    /// The answer for each sequence, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.groups.of_case.iter().map(|&own| &self.distinct[own].0)
    }

    fn possible(self, model: &Model, log: &EventLog) -> Result<Self> {
        let impossible = |(case, &own): (usize, &usize)| Some((case, self.distinct[own].1?));
        match self.groups.of_case.iter().enumerate().find_map(impossible) {
            Some((case, position)) => Err(model.impossible_in(log, case, position)),
            None => Ok(self),
        }
    }
}

/// A column of text: for each row, the name with that index.
pub(super) fn named<Name: Into<String>>(
    names: impl IntoIterator<Item = Name>,
    rows: impl IntoIterator<Item = usize>,
) -> Column {
    let names = names.into_iter().map(Into::into).collect();
    Column::Text(Texts { names, codes: rows.into_iter().map(|row| row as u32).collect() })
}
