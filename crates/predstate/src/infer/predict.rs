//! What comes next, after one history or for each running case of a log.

use std::borrow::Cow;
use std::ops::Index;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::continuations::Continuations;
use super::futures::{Futures, LONGEST_FUTURE};
use super::history::{is_running, running_cases};
use super::plan::Plan;
use super::standing::{Circumstances, Standing};
use super::suffix::{self, Rests};
use super::walk::{Answers, Cursor, Walk, named};
use crate::data::{Column, EventLog, Sheet};
use crate::limits::Limit;
use crate::{Error, Model, Progress, Result};

/// Rows in one answer: about 2 GiB of them.
pub(super) const ROWS: Limit = Limit { of: "rows (cases × outcomes)", most: 1 << 26 };

/// The probability of each outcome, by name, likeliest first.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prediction(IndexMap<String, f64>);

impl Prediction {
    pub(super) fn new(
        names: impl IntoIterator<Item: Into<String>>,
        probabilities: impl IntoIterator<Item = f64>,
    ) -> Self {
        let mut all: IndexMap<_, _> =
            names.into_iter().map(Into::into).zip(probabilities).collect();
        all.sort_by(|_, a, _, b| b.total_cmp(a));
        Self(all)
    }

    /// Each outcome with its probability, likeliest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, f64)> {
        self.0.iter().map(|(name, &probability)| (name.as_str(), probability))
    }

    /// The likeliest outcome, with its probability.
    pub fn likeliest(&self) -> (&str, f64) {
        self.iter().next().expect("a model has an outcome")
    }
}

/// The probability of the named outcome, which is 0 if the model has none of that name.
impl Index<&str> for Prediction {
    type Output = f64;

    fn index(&self, name: &str) -> &f64 {
        self.0.get(name).unwrap_or(&0.0)
    }
}

impl Model {
    /// What comes next after a history. If the model has actions, the history takes actions and
    /// events in turn, and stops with the next action.
    ///
    /// ```
    /// use predstate::{EventLog, Learner, Method};
    ///
    /// let log = EventLog::from_cases([["open", "assign", "resolve"]; 50]);
    /// let model = Learner::new(Method::Ctw).fit(&log)?;
    /// let next = model.predict(&["open", "assign"])?;
    /// assert_eq!(next.likeliest().0, "resolve");
    /// assert!(next["resolve"] > 0.9 && next["(end)"] < 0.1);
    /// # Ok::<(), predstate::Error>(())
    /// ```
    pub fn predict(&self, history: &[&str]) -> Result<Prediction> {
        let ends_with_action = !self.vocabulary().actions.is_empty() && history.len() % 2 == 1;
        let (history, action) = history.split_at(history.len() - usize::from(ends_with_action));
        let action = self.action_or_only(action.first().copied())?;
        let mut state = self.state_after(&self.history(history)?)?;
        let mut next = vec![0.0; self.outcomes()];
        self.distribution(&mut state, action, &mut next);
        Ok(Prediction::new(self.outcome_names(), next))
    }
}

/// What to say of each running case.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Predicting {
    /// How many of the likeliest outcomes to list.
    pub top: usize,
    /// Whether to list every outcome instead.
    pub all: bool,
    /// How many steps to look ahead. With more than one, the outcomes are continuations.
    pub steps: usize,
    /// Whether to give the one best guess at the rest of each case instead.
    pub suffix: bool,
    /// Whether to list only known events, with their probabilities given that one comes next.
    pub no_end: bool,
    /// The time of the question, in seconds since 1970 or the log's own unit. Nothing has happened
    /// between each case's last event and then.
    pub now: Option<f64>,
    /// The next actions, repeated as needed. With none, each action is tried in turn.
    pub action: Vec<String>,
    /// Whether a copy of the model learns from each event of the histories.
    pub adapt: bool,
    /// For labels: whether the cases have ended, so that their ends are evidence.
    pub ended: bool,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for Predicting {
    fn default() -> Self {
        let progress = Progress::default();
        Self {
            top: 3,
            all: false,
            steps: 1,
            suffix: false,
            no_end: false,
            now: None,
            action: Vec::new(),
            adapt: false,
            ended: false,
            progress,
        }
    }
}

/// One outcome after one history.
struct PredictedRow<Outcome> {
    plan: usize,
    outcome: Outcome,
    probability: f64,
}

/// What the events alone say under one plan.
struct Ahead<T> {
    next: Vec<f64>,
    found: T,
}

impl Predicting {
    /// Rows of `case`, `action` if each is tried, `event` or `continuation`, and `probability`; or
    /// with `suffix`, of `case`, `position` and `event`.
    /// If the log marks some cases as running, the others are left out.
    pub fn cases(&self, model: &Model, log: &EventLog) -> Result<Sheet> {
        let model = &*model.ready_for(log, self.adapt)?;
        // A model that adapts learns from the finished cases too.
        let log = &*if self.adapt { Cow::Borrowed(log) } else { running_cases(log) };
        let plans = Plan::named_or_each(model, &self.action)?;
        let top = self.top(model)?;
        let fewer = |error: Error| error.help(hint!("ask for fewer with {top}, or split the log"));
        ROWS.check_product(&[log.cases.len(), plans.len(), top]).map_err(fewer)?;
        if self.suffix {
            return self.suffixes(model, log, &plans);
        }
        if self.steps > 1 {
            return self.continuations(model, log, &plans, top);
        }
        let rows = self.rows(
            model,
            log,
            &plans,
            |_, _, _| Ok(()),
            |ahead, standing| {
                let next = standing.map(|own| own.next());
                Ok(self.likeliest(model, next.as_ref().unwrap_or(&ahead.next), top))
            },
        )?;
        let events = each(log, &rows).map(|(_, row)| row.outcome as usize);
        Ok(sheet(model, log, &plans, &rows, ("event", named(model.outcome_names(), events))))
    }

    /// The `top` likeliest outcomes of a distribution, or with `no_end`, the likeliest known events
    /// given that one comes.
    pub(super) fn likeliest(&self, model: &Model, next: &[f64], top: usize) -> Vec<(u32, f64)> {
        if !self.no_end {
            return top_outcomes(next, top);
        }
        let events = &next[..model.vocabulary().events.len()];
        let total = events.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        top_outcomes(events, top).into_iter().map(|(event, p)| (event, p / total)).collect()
    }

    fn continuations(
        &self,
        model: &Model,
        log: &EventLog,
        plans: &[Plan],
        top: usize,
    ) -> Result<Sheet> {
        let progress = &self.progress;
        let prepare = |cursor: &Cursor, plan: &Plan, is_informed: bool| {
            let (model, state) = (cursor.model(), &cursor.state);
            Continuations::find(model, (state, plan), (self.steps, top), is_informed, progress)
        };
        let rows = self.rows(model, log, plans, prepare, |ahead, standing| {
            Ok(ahead.found.likeliest(&ahead.next, standing.and_then(|own| own.tilt()), top))
        })?;
        let spelled = each(log, &rows).map(|(_, row)| spell(model, &row.outcome)).collect();
        Ok(sheet(model, log, plans, &rows, ("continuation", Column::Text(spelled))))
    }

    fn suffixes(&self, model: &Model, log: &EventLog, plans: &[Plan]) -> Result<Sheet> {
        let end = model.end()?;
        if plans.len() > 1 {
            return Err(
                Error::setting("the model has actions").help(hint!("give some with {action}"))
            );
        }
        let prepare = |cursor: &Cursor, plan: &Plan, _| {
            let size = (suffix::FUTURES, LONGEST_FUTURE);
            Ok(Rests::new(
                Futures::draw(cursor.model(), (&cursor.state, plan), size, 0, &self.progress)?,
                end,
            ))
        };
        let rows = self.rows(model, log, plans, prepare, |Ahead { found, .. }, standing| {
            let tilted =
                standing.and_then(|own| own.tilt()).map(|tilt| found.futures.tilted(&tilt));
            Ok(vec![(found.guess(tilted.as_ref().unwrap_or(&found.futures.weights)), 1.0)])
        })?;
        let steps = each(log, &rows).flat_map(|(case, row)| {
            let symbols = row.outcome.iter().copied().chain([end]);
            symbols
                .zip(log.steps_of(case).len() + 1..)
                .map(move |(symbol, position)| (case, position, symbol))
        });
        Ok(Sheet::default()
            .with("case", named(&log.cases, steps.clone().map(|own| own.0)))
            .with("position", Column::Integer(steps.clone().map(|own| own.1 as i64).collect()))
            .with("event", named(model.outcome_names(), steps.map(|own| own.2 as usize))))
    }

    /// How many of a model's outcomes or continuations to list.
    pub(super) fn top(&self, model: &Model) -> Result<usize> {
        if self.suffix && (self.steps != 1 || self.all || self.no_end) {
            return Err(Error::setting(hint!(
                "{suffix} is one guess, and takes no {steps}, {all} or {no_end}"
            )));
        }
        match (self.steps, self.all) {
            (2.., _) if self.no_end => {
                Err(Error::setting(hint!("{no_end} is for one step, not for {steps}")))
            }
            (0, _) => Err(Error::setting(hint!("{steps} must be at least 1"))),
            (1, _) => self.listed(model.outcomes()),
            (_, false) => self.listed(usize::MAX),
            (_, true) => {
                Err(Error::setting(hint!("{all} cannot list every continuation of {steps}"))
                    .help(hint!("ask for the likeliest with {top}")))
            }
        }
    }

    /// How many to list out of so many.
    pub(super) fn listed(&self, outcomes: usize) -> Result<usize> {
        match (self.all, self.top) {
            (true, _) => Ok(outcomes),
            (false, 0) => Err(Error::setting(hint!("{top} must be at least 1"))),
            (false, top) => Ok(top.min(outcomes)),
        }
    }

    /// For each case, the outcomes under each plan. `prepare` is told whether cases will differ.
    fn rows<T: Sync, Outcome: Send>(
        &self,
        model: &Model,
        log: &EventLog,
        plans: &[Plan],
        prepare: impl Fn(&Cursor, &Plan, bool) -> Result<T> + Sync,
        answer: impl Fn(&Ahead<T>, Option<Standing>) -> Result<Vec<(Outcome, f64)>> + Sync,
    ) -> Result<Answers<Vec<PredictedRow<Outcome>>>> {
        let (data, progress) = (&model.encode_running(log)?, &self.progress);
        let circumstances = Circumstances { now: self.now, hidden: None };
        let is_informed = circumstances.inform(model, log)? && model.source(log)?.is_some();
        let prepare = |cursor: &mut Cursor| {
            let of_plan = |plan: &Plan| {
                let mut next = vec![0.0; model.outcomes()];
                cursor.distribution(plan.action(0), &mut next);
                Ok(Ahead { next, found: prepare(cursor, plan, is_informed)? })
            };
            plans.iter().map(of_plan).collect::<Result<Vec<_>>>()
        };
        let walk = Walk { model, data, adapt: self.adapt, progress, stage: "predicting" };
        let is_running = is_running(log);
        walk.ahead(log, is_informed, prepare, |shared, own| {
            let mut rows = Vec::new();
            for (plan, ahead) in shared.iter().enumerate() {
                let own = own.filter(|own| is_running(own.0));
                let standing =
                    own.map(|own| circumstances.standing((model, log), own, &ahead.next));
                let row = |(outcome, probability)| PredictedRow { plan, outcome, probability };
                rows.extend(answer(ahead, standing.transpose()?)?.into_iter().map(row));
            }
            Ok(rows)
        })
    }
}

/// The rows of the running cases, each with its case.
fn each<'a, Outcome>(
    log: &'a EventLog,
    rows: &'a Answers<Vec<PredictedRow<Outcome>>>,
) -> impl Iterator<Item = (usize, &'a PredictedRow<Outcome>)> + Clone {
    let is_running = is_running(log);
    let running = rows.iter().enumerate().filter(move |&(case, _)| is_running(case));
    running.flat_map(|(case, own)| own.iter().map(move |row| (case, row)))
}

fn sheet<Outcome>(
    model: &Model,
    log: &EventLog,
    plans: &[Plan],
    rows: &Answers<Vec<PredictedRow<Outcome>>>,
    (name, outcomes): (&str, Column),
) -> Sheet {
    let rows = each(log, rows);
    let mut sheet =
        Sheet::default().with("case", named(&log.cases, rows.clone().map(|(case, _)| case)));
    if plans.len() > 1 {
        let actions = model.vocabulary().actions.names();
        sheet = sheet.with("action", named(actions, rows.clone().map(|(_, row)| row.plan)));
    }
    let probabilities = Column::Number(rows.map(|(_, row)| row.probability).collect());
    sheet.with(name, outcomes).with("probability", probabilities)
}

/// A continuation by name.
pub(super) fn spell(model: &Model, symbols: &[u32]) -> String {
    symbols.iter().map(|&symbol| model.outcome_name(symbol)).collect::<Vec<_>>().join(" → ")
}

/// The `top` likeliest outcomes with their probabilities, likeliest first.
pub(super) fn top_outcomes(next: &[f64], top: usize) -> Vec<(u32, f64)> {
    let order = |a: &(u32, f64), b: &(u32, f64)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    let (mut ranked, mut least) = (Vec::new(), f64::NEG_INFINITY);
    for (outcome, &probability) in (0..).zip(next) {
        if probability > least {
            ranked.push((outcome, probability));
            if ranked.len() > top.saturating_mul(4) {
                least = ranked.select_nth_unstable_by(top, order).1.1;
                ranked.truncate(top);
            }
        }
    }
    ranked.sort_unstable_by(order);
    ranked.truncate(top);
    ranked
}
