use std::cell::Cell;
use std::sync::OnceLock;

use super::logs::faint_bound;
use super::{Instructions, Operator};
use crate::{Error, Matrix, Progress, Result};

/// Multiplications between two reports of progress: some tens of milliseconds.
const WORK_BETWEEN_REPORTS: usize = 1 << 27;

/// A linear model, borrowed for passes over data of its [`Shape`](crate::data::Shape).
///
/// A missing event stands for any event, but not for the end. An empty sequence counts for nothing.
///
/// ```
/// use predstate::{Matrix, data::{Sequences, Shape}, kernel::Chain};
///
/// let stay = [Matrix::identity(2)];
/// let coins = [Matrix::new(2, 2, vec![0.5, 0.5, 0.9, 0.1])];
/// let mut tosses = Sequences::new(Shape { symbols: 2, actions: 1, ends: false });
/// tosses.push([0, 0, 0], 1.0);
/// let chain = Chain::factored(&[0.5, 0.5], &stay, &coins, false);
/// assert_eq!(chain.viterbi(&tosses).states, [1, 1, 1]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a> {
    pub(super) start: &'a [f64],
    pub(super) form: ChainForm<'a>,
    pub(super) instructions: Instructions,
    watcher: Option<&'a Watcher<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum ChainForm<'a> {
    Factored { transitions: &'a [Matrix], emissions: &'a [Matrix], emits_first: bool },
    Operators { operators: &'a [Operator], normalizer: &'a [f64] },
}

#[derive(Debug)]
struct Watcher<'a> {
    progress: &'a Progress,
    stage: &'a str,
    stop: OnceLock<Error>,
}

impl<'a> Chain<'a> {
    /// A model with an operator, possibly signed, for each [`Shape::pair`](crate::data::Shape::pair).
    pub fn of_operators(
        start: &'a [f64],
        operators: &'a [Operator],
        normalizer: &'a [f64],
    ) -> Self {
        Self::new(start, ChainForm::Operators { operators, normalizer })
    }

    /// The model `M(a,o) = T(a)·diag(O(a,o))`. With `emits_first`, the first step omits `T`.
    pub fn factored(
        start: &'a [f64],
        transitions: &'a [Matrix],
        emissions: &'a [Matrix],
        emits_first: bool,
    ) -> Self {
        Self::new(start, ChainForm::Factored { transitions, emissions, emits_first })
    }

    fn new(start: &'a [f64], form: ChainForm<'a>) -> Self {
        Self { start, form, instructions: Instructions::chosen(), watcher: None }
    }

    /// The same model, run on other instructions.
    #[must_use]
    pub fn using(self, instructions: Instructions) -> Self {
        Self { instructions, ..self }
    }

    pub(super) fn with_form(self, form: ChainForm<'a>) -> Self {
        Self { form, ..self }
    }

    /// Runs passes that `progress` hears from, first and then often, and can stop.
    pub fn watched<R>(
        self,
        progress: &Progress,
        stage: &str,
        passes: impl FnOnce(Chain) -> R,
    ) -> Result<R> {
        progress.report(stage, 0.0)?;
        let watcher = Watcher { progress, stage, stop: OnceLock::new() };
        let result = passes(Chain { watcher: Some(&watcher), ..self });
        watcher.stop.into_inner().map_or(Ok(result), Err)
    }

    /// The probability under which one more step could take a state out of an `f64`'s range.
    pub(crate) fn faint_bound(&self) -> f64 {
        match self.form {
            ChainForm::Factored { transitions, emissions, .. } => faint_bound(&mut [
                &mut transitions.iter().map(Matrix::values),
                &mut emissions.iter().map(Matrix::values),
            ]),
            ChainForm::Operators { operators, .. } => {
                faint_bound(&mut [&mut operators.iter().map(Operator::values)])
            }
        }
    }

    /// Notes work done, and says whether to do more.
    #[inline]
    pub(super) fn carries_on(&self, work: usize) -> bool {
        thread_local!(static UNREPORTED: Cell<usize> = const { Cell::new(0) });
        let Some(Watcher { progress, stage, stop }) = self.watcher else { return true };
        UNREPORTED.set(UNREPORTED.get() + work);
        if UNREPORTED.get() >= WORK_BETWEEN_REPORTS {
            UNREPORTED.set(0);
            if let Err(error) = progress.report(stage, 0.0) {
                stop.get_or_init(|| error);
            }
        }
        stop.get().is_none()
    }
}
