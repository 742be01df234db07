//! Interleaved cases on a live stream, each event answered at once and in bounded memory.

use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::continuations::likeliest_continuations;
use super::filter::Filter;
use super::plan::Plan;
use super::predict::{Predicting, spell, top_outcomes};
use super::walk::named;
use crate::data::{Column, Sheet};
use crate::model::State;
use crate::{Model, Result};

/// A stream does not say when a case ends. With this many cases open, the half that have been
/// silent the longest are forgotten.
const OPEN_CASES: usize = 100_000;

/// The state of each open case, and whatever else is kept of it.
#[derive(Debug)]
pub(super) struct Cases<Kept> {
    filter: Filter,
    open: IndexMap<String, Open<Kept>, RandomState>,
    clock: u64,
}

#[derive(Debug)]
struct Open<Kept> {
    state: State,
    kept: Kept,
    last_seen: u64,
}

impl<Kept: Default> Cases<Kept> {
    pub fn new(filter: Filter) -> Self {
        Self { filter, open: IndexMap::default(), clock: 0 }
    }

    /// Calls `step` with a filter that stands where the case does.
    pub fn with<T>(&mut self, case: &str, step: impl FnOnce(&mut Filter, &mut Kept) -> T) -> T {
        let index = self.open.get_index_of(case).unwrap_or_else(|| self.start(case));
        let open = &mut self.open[index];
        self.clock += 1;
        open.last_seen = self.clock;
        self.filter.swap_state(&mut open.state);
        let found = step(&mut self.filter, &mut open.kept);
        self.filter.swap_state(&mut open.state);
        found
    }

    pub fn forget(&mut self, case: &str) {
        self.open.swap_remove(case);
    }

    fn start(&mut self, case: &str) -> usize {
        if self.open.len() >= OPEN_CASES {
            self.open.sort_unstable_by(|_, a, _, b| b.last_seen.cmp(&a.last_seen));
            self.open.truncate(OPEN_CASES / 2);
        }
        let open = Open { state: self.filter.model().start(), kept: Kept::default(), last_seen: 0 };
        self.open.insert_full(case.to_owned(), open).0
    }
}

/// Predicts for interleaved cases, an event at a time.
///
/// ```
/// use predstate::infer::Predicting;
/// use predstate::{EventLog, Learner, Method};
///
/// let model = Learner::new(Method::Ctw).fit(&EventLog::from_cases([["open", "close"]; 50]))?;
/// let mut live = Predicting { top: 1, ..Predicting::default() }.live(model)?;
/// assert_eq!(live.push("ticket 7", None, "open")?.rows(), 1);
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Debug)]
pub struct LivePredictions {
    /// Each with its number of steps.
    cases: Cases<i64>,
    settings: Predicting,
    plans: Vec<Plan>,
    top: usize,
}

impl Predicting {
    /// Starts to follow a live stream.
    pub fn live(&self, model: impl Into<Arc<Model>>) -> Result<LivePredictions> {
        let model = model.into();
        let (plans, top) = (Plan::named_or_each(&model, &self.action)?, self.top(&model)?);
        let cases = Cases::new(Filter::new(model).adapting(self.adapt));
        Ok(LivePredictions { cases, settings: self.clone(), plans, top })
    }
}

impl LivePredictions {
    /// Forgets a case that has ended.
    pub fn finish(&mut self, case: &str) {
        self.cases.forget(case);
    }

    /// Takes the next event of a case, and returns the rows of [`Predicting::cases`] for it, with
    /// the `position` that they predict.
    pub fn push(&mut self, case: &str, action: Option<&str>, event: &str) -> Result<Sheet> {
        let Self { cases, settings: Predicting { steps, progress, .. }, plans, top } = self;
        cases.with(case, |filter, position| {
            *position += 1;
            let here = |error: crate::Error| error.at(format!("case {case}, position {position}"));
            if filter.push(action, event).map_err(here)? <= 0.0 {
                return Err(here(filter.model().impossible(Some(event))));
            }
            let mut rows = Vec::new();
            for plan in plans.iter() {
                let ahead = if *steps == 1 {
                    let next = top_outcomes(filter.distribution(plan.action(0)), *top);
                    next.into_iter().map(|(outcome, p)| (vec![outcome], p)).collect()
                } else {
                    let (model, state) = (filter.model(), filter.state());
                    likeliest_continuations(model, state, plan, *steps, *top, progress)?
                };
                rows.extend(ahead.into_iter().map(|(symbols, p)| (plan.action(0), symbols, p)));
            }
            let model = filter.model();
            let mut sheet = Sheet::default()
                .with("case", named([case], rows.iter().map(|_| 0)))
                .with("position", Column::Integer(vec![*position + 1; rows.len()]));
            if plans.len() > 1 {
                let actions = rows.iter().map(|row| model.vocabulary().actions.name(row.0));
                sheet = sheet.with("action", Column::Text(actions.collect()));
            }
            let outcomes = Column::Text(rows.iter().map(|row| spell(model, &row.1)).collect());
            Ok(sheet
                .with(if *steps == 1 { "event" } else { "continuation" }, outcomes)
                .with("probability", Column::Number(rows.iter().map(|row| row.2).collect())))
        })
    }
}
