//! Questions about the future: a continuation, an event reached, or the steps left.

mod linear;
mod question;
mod search;

use serde::Deserialize;

use super::history::is_running;
use super::plan::Plan;
use super::walk::{Cursor, Walk, named};
use crate::data::{Column, EventLog, Sheet};
use crate::{Error, Model, Progress, Result};
use linear::Linear;
use question::Question;

/// One question about what follows a history. Set one of `next`, `reach` and `steps_left`.
///
/// A set of events is a name, `a|b` for either, `!a|b` for any other event, or `*` for any event.
/// The end is in a set only if it is named: `(end)`.
///
/// ```
/// use predstate::infer::Querying;
/// use predstate::{EventLog, Learner, Method};
///
/// let cases = [["open", "check", "pay"], ["open", "check", "reject"]].repeat(500);
/// let model = Learner::new(Method::Ctw).fit(&EventLog::from_cases(cases))?;
/// let rejected = Querying { reach: Some("reject".into()), ..Querying::default() };
/// assert!((rejected.after(&model, &["open"])?.value - 0.5).abs() < 0.02);
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Querying {
    /// The probability that the next steps are in these sets, one each.
    pub next: Vec<String>,
    /// The probability of an event of this set before the end.
    pub reach: Option<String>,
    /// The most steps in which to `reach` it.
    pub within: Option<usize>,
    /// The expected number of events before the end.
    pub steps_left: bool,
    /// The actions to take, repeated as needed. With none, each action is kept to in turn.
    pub plan: Vec<String>,
    /// How many futures to draw where there are too many to list.
    pub samples: usize,
    /// The seed of those draws.
    pub seed: u64,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for Querying {
    fn default() -> Self {
        let (next, reach, within, plan, progress) = Default::default();
        Self { next, reach, within, steps_left: false, plan, samples: 2_000, seed: 0, progress }
    }
}

/// The answer to a [`Querying`].
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Estimate {
    /// The probability, or the expected number of steps.
    pub value: f64,
    /// How far off it may be: 0 if it is exact, and half a 95% interval if it was sampled.
    pub error: f64,
    /// `linear algebra`, `enumeration` or `sampling`.
    pub method: &'static str,
}

impl Querying {
    /// The answer after one history, given as for [`Model::history`].
    pub fn after(&self, model: &Model, history: &[&str]) -> Result<Estimate> {
        let no_plan =
            || Error::setting("the model has actions").help(hint!("give some with {plan}"));
        let plan = Plan::named(model, &self.plan)?.ok_or_else(no_plan)?;
        Ok(self.estimates(model, &model.history(history)?, &[plan])?[0])
    }

    /// A row for each running case: `case`, `action` if each is tried, `probability` or
    /// `steps_left`, `error` and `method`.
    pub fn cases(&self, model: &Model, log: &EventLog) -> Result<Sheet> {
        let plans = Plan::named_or_each(model, &self.plan)?;
        let estimates = self.estimates(model, log, &plans)?;
        let is_running = is_running(log);
        let rows = (0..estimates.len()).filter(|row| is_running(row / plans.len()));
        let found = rows.clone().map(|row| estimates[row]);
        let cases = named(&log.cases, rows.clone().map(|row| row / plans.len()));
        let mut sheet = Sheet::default().with("case", cases);
        if plans.len() > 1 {
            let actions = model.vocabulary().actions.names();
            sheet = sheet.with("action", named(actions, rows.map(|row| row % plans.len())));
        }
        let values = Column::Number(found.clone().map(|own| own.value).collect());
        Ok(sheet
            .with(if self.steps_left { "steps_left" } else { "probability" }, values)
            .with("error", Column::Number(found.clone().map(|own| own.error).collect()))
            .with("method", Column::Text(found.map(|own| own.method).collect())))
    }

    /// For each case, the answer under each plan.
    fn estimates(&self, model: &Model, log: &EventLog, plans: &[Plan]) -> Result<Vec<Estimate>> {
        let question = Question::parse(self, model)?;
        let linear = Linear::solve(model, &question, plans, &self.progress)?;
        if linear.is_none() && question.horizon.is_none() && !model.vocabulary().ends {
            let error = Error::setting("the model's sequences never end, so the search would not");
            return Err(error.help(hint!("say how far to look with {within}")));
        }
        let answer = |cursor: &Cursor, (index, plan)| match &linear {
            Some(linear) => Ok(linear.estimate(&cursor.state, index)),
            None => search::estimate(self, model, &cursor.state, &question, plan),
        };
        let (data, progress) = (&model.encode_running(log)?, &self.progress);
        let model = linear.as_ref().map_or(model, |linear| &linear.model);
        let walk = Walk { model, data, adapt: false, progress, stage: "answering" };
        let answers = walk.map_possible(log, |cursor, history| {
            cursor.follow(history)?;
            plans.iter().enumerate().map(|plan| answer(cursor, plan)).collect::<Result<Vec<_>>>()
        })?;
        Ok(answers.iter().flatten().copied().collect())
    }
}
