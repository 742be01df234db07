//! Questions about the future: a continuation, an event reached, the steps left, or a time.

mod asker;
mod closed_loop;
mod correction;
mod durations;
mod guide;
mod linear;
mod question;
mod search;
mod why;

use serde::Deserialize;

use super::history::running_cases;
use super::plan::Plan;
use super::standing::Circumstances;
use super::walk::{Cursor, Walk, named};
use crate::data::{Column, EventLog, Sheet};
use crate::{Error, Model, Progress, Result};
use asker::Asker;
use guide::Guide;
use linear::Linear;
use question::Question;

/// The method of an answer that is learned directly.
const TREES: &str = "boosted trees";

/// One question about what follows a history. Set one of `next`, `reach`, `steps_left`,
/// `time_to_next` and `time_left`.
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
    /// The time to the next event, given that there is one: in seconds, or in the log's own unit.
    pub time_to_next: bool,
    /// The time to the last event, given that there is another.
    pub time_left: bool,
    /// Gives the probability that the time is at most this, instead of the time.
    pub deadline: Option<f64>,
    /// The probability that the interval around a time holds.
    pub interval: f64,
    /// The time of the question, in seconds since 1970 or the log's own unit. Nothing has happened
    /// between each case's last event and then, and times are counted from then.
    pub now: Option<f64>,
    /// Whether to list what moves each answer most, instead of the answer.
    pub why: bool,
    /// The actions to take, repeated as needed. With none, each action is kept to in turn.
    pub plan: Vec<String>,
    /// Where there are too many futures to list, the answer is as precise as this many draws.
    pub samples: usize,
    /// The seed of those draws.
    pub seed: u64,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for Querying {
    fn default() -> Self {
        Self {
            next: Vec::new(),
            reach: None,
            within: None,
            steps_left: false,
            time_to_next: false,
            time_left: false,
            deadline: None,
            interval: 0.8,
            now: None,
            why: false,
            plan: Vec::new(),
            samples: 2_000,
            seed: 0,
            progress: Progress::default(),
        }
    }
}

/// The answer to a [`Querying`].
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Estimate {
    /// The probability, the expected number of steps, or the median time.
    pub value: f64,
    /// How far off it may be: 0 if it is exact, and half a 95% interval if it was sampled.
    pub error: f64,
    /// `linear algebra`, `enumeration`, `sampling` or `boosted trees`.
    pub method: &'static str,
}

impl Querying {
    /// The answer after one history, given as for [`Model::history`]. Of a time, it is the median.
    pub fn after(&self, model: &Model, history: &[&str]) -> Result<Estimate> {
        let no_plan =
            || Error::setting("the model has actions").help(hint!("give some with {plan}"));
        let plan = Plan::named(model, &self.plan)?.ok_or_else(no_plan)?;
        Ok(self.estimates(model, &model.history(history)?, &[plan], self.circumstances())?[0])
    }

    /// A row for each running case: `case`, `action` if each is tried, `probability` or
    /// `steps_left`, `error`, `method`, and for `reach`, whether the case has had such an event
    /// `already`.
    ///
    /// A time has `case`, `median`, `lower` and `upper`, or with a deadline, `case` and `probability`.
    /// With `why`, the rows are `case`, `factor` and `effect`.
    pub fn cases(&self, model: &Model, log: &EventLog) -> Result<Sheet> {
        let (log, plans) = (&*running_cases(log), Plan::named_or_each(model, &self.plan)?);
        if self.why {
            return why::sheet(self, model, log, &plans);
        }
        if self.is_of_time() {
            return durations::sheet(self, model, log);
        }
        let estimates = self.estimates(model, log, &plans, self.circumstances())?;
        let (rows, found) = (0..estimates.len(), estimates.iter());
        let cases = rows.clone().map(|row| row / plans.len());
        let mut sheet = Sheet::default().with("case", named(&log.cases, cases.clone()));
        if plans.len() > 1 {
            let actions = model.vocabulary().actions.names();
            sheet = sheet.with("action", named(actions, rows.map(|row| row % plans.len())));
        }
        let values = Column::Number(found.clone().map(|own| own.value).collect());
        sheet = sheet
            .with(if self.steps_left { "steps_left" } else { "probability" }, values)
            .with("error", Column::Number(found.clone().map(|own| own.error).collect()))
            .with("method", Column::Text(found.map(|own| own.method).collect()));
        if self.reach.is_some() {
            let (question, data) = (Question::parse(self, model)?, model.encode_running(log)?);
            let counts =
                |&symbol: &u32| question.rules[0].counts.get(symbol as usize) == Some(&true);
            let already = cases.map(|case| data.get(case).symbols.iter().any(counts));
            sheet = sheet.with("already", Column::Flag(already.collect()));
        }
        Ok(sheet)
    }

    /// Sets how far to look from a user's text: a deadline, such as `3d`, for a question of time,
    /// and else a number of steps.
    pub fn set_within(&mut self, text: &str, model: &Model) -> Result<()> {
        if self.is_of_time() {
            let unit = model.timed()?.time_unit().expect("it has times");
            self.deadline = Some(unit.duration(text).map_err(|error| error.at(hint!("{within}")))?);
            return Ok(());
        }
        let error = Error::setting(hint!("{within} is a number of steps here, and not {}", text));
        let help = hint!("a duration goes with {time_to_next} or {time_left}");
        self.within = Some(text.parse().map_err(|_| error.help(help))?);
        Ok(())
    }

    fn is_of_time(&self) -> bool {
        self.time_to_next || self.time_left
    }

    fn circumstances(&self) -> Circumstances {
        Circumstances { now: self.now, hidden: None }
    }

    /// For each case, the answer under each plan.
    fn estimates(
        &self,
        model: &Model,
        log: &EventLog,
        plans: &[Plan],
        circumstances: Circumstances,
    ) -> Result<Vec<Estimate>> {
        if self.is_of_time() {
            let found = durations::answers(self, model, log, circumstances)?.into_iter();
            return Ok(found
                .map(|own| Estimate { value: own[0], error: 0.0, method: TREES })
                .collect());
        }
        let question = Question::parse(self, model)?;
        let linear = Linear::solve(model, &question, plans, &self.progress)?;
        if linear.is_none() && question.horizon.is_none() && !model.vocabulary().ends {
            let error = Error::setting("the model's sequences never end, so the search would not");
            return Err(error.help(hint!("say how far to look with {within}")));
        }
        let guide = linear.is_none().then(|| Guide::new(model, &question, plans, &self.progress));
        let mut guide = guide.transpose()?.flatten();
        guide.iter_mut().filter(|_| self.steps_left).for_each(|guide| guide.correct(model));
        let (data, progress) = (&model.encode_running(log)?, &self.progress);
        let is_informed = circumstances.inform(model, log)?;
        let model = linear.as_ref().map_or(model, |linear| &linear.model);
        let asker = Asker {
            query: self,
            model,
            question: &question,
            plans,
            linear: linear.as_ref(),
            guide,
        };
        let walk = Walk { model, data, adapt: false, progress, stage: "answering" };
        let prepare =
            |cursor: &mut Cursor| Ok(asker.history(data.get(cursor.case()), &mut cursor.state));
        let answers = walk.ahead(log, is_informed, prepare, |history, own| {
            let Some(own) = own else {
                return (0..plans.len())
                    .map(|plan| asker.untilted(history, plan, data.len()))
                    .collect();
            };
            let tilt = circumstances.standing((model, log), own, &history.next)?.tilt();
            Ok(vec![asker.tilted(history, tilt)?])
        })?;
        Ok(answers.iter().flatten().copied().collect())
    }
}
