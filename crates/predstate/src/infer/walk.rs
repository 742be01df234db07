//! Runs every sequence of a log through a model: in parallel if it is frozen, in order if it learns.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use foldhash::HashMap;
use rayon::prelude::*;

use crate::data::{Column, EventLog, Sequence, Sequences, Step, Texts};
use crate::model::State;
use crate::{Model, Progress, Result};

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

/// A place in one sequence.
pub(super) struct Cursor<'a> {
    model: Access<'a>,
    pub state: State,
    position: usize,
    impossible: Option<usize>,
    count_steps: &'a dyn Fn(usize) -> Result<()>,
}

enum Access<'a> {
    Frozen(&'a Model),
    Learning(&'a mut Model),
}

/// An answer for each sequence. Identical sequences share one.
pub(super) struct Answers<T> {
    /// Each with the position of its sequence's first impossible step.
    distinct: Vec<(T, Option<usize>)>,
    firsts: Vec<usize>,
    of_case: Vec<usize>,
}

impl Walk<'_> {
    /// Calls `answer` with a cursor at the start of each sequence. It must ignore the weight.
    pub fn map<T: Send>(
        &self,
        answer: impl Fn(&mut Cursor, Sequence) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        let (cases, of_case) = match self.adapt {
            true => ((0..self.data.len()).collect(), (0..self.data.len()).collect()),
            false => distinct(self.data),
        };
        let total: usize = cases.iter().map(|&case| self.data.get(case).len() + 1).sum();
        let done = AtomicUsize::new(0);
        let count_steps = |steps: usize| {
            let before = done.fetch_add(steps, Relaxed);
            match before % STEPS_BETWEEN_REPORTS + steps >= STEPS_BETWEEN_REPORTS {
                true => self.progress.report(self.stage, before as f64 / total as f64),
                false => Ok(()),
            }
        };
        let run = |model: Access, case: usize| {
            let state = model.get().start();
            #[expect(clippy::needless_match, reason = "it borrows anew, for the cursor's life")]
            let model = match model {
                Access::Frozen(model) => Access::Frozen(model),
                Access::Learning(model) => Access::Learning(model),
            };
            let mut cursor =
                Cursor { model, state, position: 0, impossible: None, count_steps: &count_steps };
            let found = answer(&mut cursor, self.data.get(case))?;
            count_steps(cursor.position % STEPS_BETWEEN_REPORTS + 1)?;
            Ok((found, cursor.impossible))
        };
        let distinct: Result<_> = if self.adapt {
            let mut model = self.model.clone();
            cases.iter().map(|&case| run(Access::Learning(&mut model), case)).collect()
        } else {
            cases.par_iter().map(|&case| run(Access::Frozen(self.model), case)).collect()
        };
        Ok(Answers { distinct: distinct?, firsts: cases, of_case })
    }

    /// As [`map`](Self::map), but a step of probability 0 is an error that names its place in `log`.
    pub fn map_possible<T: Send>(
        &self,
        log: &EventLog,
        answer: impl Fn(&mut Cursor, Sequence) -> Result<T> + Sync,
    ) -> Result<Answers<T>> {
        let answers = self.map(answer)?;
        let impossible = |(case, &own): (usize, &usize)| Some((case, answers.distinct[own].1?));
        match answers.of_case.iter().enumerate().find_map(impossible) {
            Some((case, position)) => Err(self.model.impossible_in(log, case, position)),
            None => Ok(answers),
        }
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

impl Access<'_> {
    fn get(&self) -> &Model {
        match self {
            Self::Frozen(model) => model,
            Self::Learning(model) => model,
        }
    }
}

impl Cursor<'_> {
    /// The model, with all that it has learned.
    pub fn model(&self) -> &Model {
        self.model.get()
    }

    /// Writes the probability of each outcome after `action`.
    pub fn distribution(&mut self, action: u32, out: &mut [f64]) {
        self.model.get().distribution(&mut self.state, action, out);
    }

    /// Moves past a step and returns its probability. Fails only if interrupted.
    #[inline]
    pub fn advance(&mut self, step: Step) -> Result<f64> {
        let probability = match &mut self.model {
            Access::Frozen(model) => model.advance(&mut self.state, step),
            Access::Learning(model) => model.learn(&mut self.state, step),
        };
        if probability <= 0.0 {
            self.impossible.get_or_insert(self.position);
        }
        self.position += 1;
        if self.position.is_multiple_of(STEPS_BETWEEN_REPORTS) {
            (self.count_steps)(STEPS_BETWEEN_REPORTS)?;
        }
        Ok(probability)
    }

    /// Moves past a whole sequence, and returns `−ln P` of it.
    pub fn log_loss(&mut self, sequence: Sequence) -> Result<f64> {
        let logs = sequence.steps().map(|step| Ok(self.advance(step)?.ln()));
        Ok(0.0 - logs.sum::<Result<f64>>()? + self.state.underflow())
    }

    /// Moves past a whole sequence.
    pub fn follow(&mut self, sequence: Sequence) -> Result<()> {
        sequence.steps().try_for_each(|step| self.advance(step).map(drop))
    }
}

impl<T> Answers<T> {
    /// Each distinct answer, with the first sequence that has it.
    pub fn first_cases(&self) -> impl Iterator<Item = (usize, &T)> {
        self.firsts.iter().copied().zip(self.distinct.iter().map(|(answer, _)| answer))
    }

    /// The answer for each sequence, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.of_case.iter().map(|&own| &self.distinct[own].0)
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
