//! What comes next, after one history or for each running case of a log.

use std::ops::Index;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::continuations::likeliest_continuations;
use super::history::is_running;
use super::plan::Plan;
use super::walk::{Cursor, Walk, named};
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
            action: Vec::new(),
            adapt: false,
            ended: false,
            progress,
        }
    }
}

/// One outcome after one history.
struct Row<Outcome> {
    plan: usize,
    outcome: Outcome,
    probability: f64,
}

impl Predicting {
    /// Rows of `case`, `action` if each is tried, `event` or `continuation`, and `probability`.
    /// If the log marks some cases as running, the others are left out.
    pub fn cases(&self, model: &Model, log: &EventLog) -> Result<Sheet> {
        let model = &*model.ready_for(log, self.adapt)?;
        let plans = Plan::named_or_each(model, &self.action)?;
        let top = self.top(model)?;
        let fewer = |error: Error| error.help(hint!("ask for fewer with {top}, or split the log"));
        ROWS.check_product(&[log.cases.len(), plans.len(), top]).map_err(fewer)?;
        if self.steps > 1 {
            let spelled = |outcomes: Vec<&Vec<u32>>| {
                let spell = |symbols: &Vec<u32>| spell(model, symbols);
                ("continuation", Column::Text(outcomes.into_iter().map(spell).collect()))
            };
            return self.sheet(model, log, &plans, spelled, |cursor, plan| {
                let (model, progress) = (cursor.model(), &self.progress);
                likeliest_continuations(model, &cursor.state, plan, self.steps, top, progress)
            });
        }
        let events = |outcomes: Vec<&u32>| {
            ("event", named(model.outcome_names(), outcomes.into_iter().map(|&o| o as usize)))
        };
        self.sheet(model, log, &plans, events, |cursor, plan| {
            let mut next = vec![0.0; model.outcomes()];
            cursor.distribution(plan.action(0), &mut next);
            Ok(top_outcomes(&next, top))
        })
    }

    /// How many of a model's outcomes or continuations to list.
    pub(super) fn top(&self, model: &Model) -> Result<usize> {
        match (self.steps, self.all) {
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

    fn sheet<Outcome: Send>(
        &self,
        model: &Model,
        log: &EventLog,
        plans: &[Plan],
        column: impl Fn(Vec<&Outcome>) -> (&'static str, Column),
        ahead: impl Fn(&mut Cursor, &Plan) -> Result<Vec<(Outcome, f64)>> + Sync,
    ) -> Result<Sheet> {
        let (data, progress) = (&model.encode_running(log)?, &self.progress);
        let walk = Walk { model, data, adapt: self.adapt, progress, stage: "predicting" };
        let answers = walk.map_possible(log, |cursor, history| {
            cursor.follow(history)?;
            let mut rows = Vec::new();
            for (plan, actions) in plans.iter().enumerate() {
                let row = |(outcome, probability)| Row { plan, outcome, probability };
                rows.extend(ahead(cursor, actions)?.into_iter().map(row));
            }
            Ok(rows)
        })?;
        let is_running = is_running(log);
        let running = answers.iter().enumerate().filter(move |&(case, _)| is_running(case));
        let rows = running.flat_map(|(case, own)| own.iter().map(move |row| (case, row)));
        let mut sheet =
            Sheet::default().with("case", named(&log.cases, rows.clone().map(|(case, _)| case)));
        if plans.len() > 1 {
            let actions = model.vocabulary().actions.names();
            sheet = sheet.with("action", named(actions, rows.clone().map(|(_, row)| row.plan)));
        }
        let (name, outcomes) = column(rows.clone().map(|(_, row)| &row.outcome).collect());
        let probabilities = Column::Number(rows.map(|(_, row)| row.probability).collect());
        Ok(sheet.with(name, outcomes).with("probability", probabilities))
    }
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
