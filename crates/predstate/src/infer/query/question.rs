//! Every query in one form: at each step, an outcome may count, and the future may go on.
//! The answer is the expected count.

use super::Querying;
use crate::limits::Limit;
use crate::{Error, Model, Result};

const HORIZON: Limit = Limit { of: "steps ahead", most: 1_000_000 };
const SAMPLES: Limit = Limit { of: "samples", most: 100_000_000 };

/// What each outcome does at one step.
pub(super) struct Rule {
    pub counts: Vec<bool>,
    pub goes_on: Vec<bool>,
    /// `counts` as ones and zeros.
    pub counted: Vec<f64>,
    /// The outcomes that do not go on.
    pub stops: Vec<usize>,
}

impl Rule {
    fn new(counts: Vec<bool>, goes_on: Vec<bool>) -> Self {
        let counted = counts.iter().map(|&own| own.into()).collect();
        let stops = (0..goes_on.len()).filter(|&outcome| !goes_on[outcome]).collect();
        Self { counts, goes_on, counted, stops }
    }
}

pub(super) struct Question {
    /// A rule for each step, repeated as needed.
    pub rules: Vec<Rule>,
    /// The most steps to look at.
    pub horizon: Option<usize>,
    /// Whether at most one outcome of a future counts.
    pub is_probability: bool,
}

impl Question {
    pub fn rule(&self, depth: usize) -> &Rule {
        &self.rules[depth % self.rules.len()]
    }

    /// What a future counts.
    pub fn count(&self, future: &[u32]) -> f64 {
        let mut count = 0.0;
        for (depth, &symbol) in future.iter().take(self.horizon.unwrap_or(usize::MAX)).enumerate() {
            count += f64::from(self.rule(depth).counts[symbol as usize]);
            if !self.rule(depth).goes_on[symbol as usize] {
                break;
            }
        }
        count
    }

    pub fn parse(query: &Querying, model: &Model) -> Result<Self> {
        if query.samples < 2 {
            return Err(Error::setting(hint!("{samples} must be at least 2")));
        }
        SAMPLES.check(query.samples)?;
        let events = set("*", model)?;
        let (rules, horizon) = match (&query.next[..], &query.reach, query.steps_left, query.within)
        {
            (next @ [_, ..], None, false, None) => (continuation(next, model)?, Some(next.len())),
            ([], Some(_), false, Some(0)) => {
                return Err(Error::setting(hint!("{within} must be at least 1")));
            }
            ([], Some(target), false, within) => {
                let counts = set(target, model).map_err(|error| error.at(hint!("{reach}")))?;
                let goes_on = events.iter().zip(&counts).map(|(event, hit)| event & !hit).collect();
                (vec![Rule::new(counts, goes_on)], within)
            }
            ([], None, true, None) => {
                model.end()?;
                (vec![Rule::new(events.clone(), events)], None)
            }
            _ => return Err(not_one_question()),
        };
        if query.deadline.is_some() {
            return Err(not_one_question());
        }
        HORIZON.check(horizon.unwrap_or(0))?;
        Ok(Self { rules, horizon, is_probability: !query.steps_left })
    }
}

pub(super) fn not_one_question() -> Error {
    Error::setting("ask one question").help(hint!(
        "give {next} or {steps_left}; or {reach}, {time_to_next} or {time_left}, with {within} or not"
    ))
}

fn continuation(steps: &[String], model: &Model) -> Result<Vec<Rule>> {
    let end = model.vocabulary().shape().end();
    let rule = |(index, text): (usize, &String)| {
        let here = |error: Error| error.at(hint!("{next}, step {}", index + 1));
        let (set, none) = (set(text, model).map_err(here)?, vec![false; model.outcomes()]);
        if index + 1 == steps.len() {
            return Ok(Rule::new(set, none));
        }
        if end.is_some_and(|end| set[end as usize]) {
            return Err(here(Error::setting("nothing follows the end").help("put it last")));
        }
        Ok(Rule::new(none, set))
    };
    steps.iter().enumerate().map(rule).collect()
}

/// Which outcomes a text names. A text that is the name of an event is never taken apart.
fn set(text: &str, model: &Model) -> Result<Vec<bool>> {
    let outcome = |name: &str| model.outcome_names().position(|known| known == name);
    let (others, names) = match text.strip_prefix('!') {
        _ if outcome(text).is_some() => (false, text),
        _ if text == "*" => (true, ""),
        Some(names) if !names.is_empty() => (true, names),
        _ => (false, text),
    };
    let mut set = vec![others; model.outcomes()];
    if let Some(end) = model.vocabulary().shape().end() {
        set[end as usize] = false;
    }
    let names: Vec<_> = match outcome(names) {
        Some(_) => vec![names],
        None if text == "*" => Vec::new(),
        None => names.split('|').collect(),
    };
    for name in names {
        let unknown = || {
            let place = if name == text { String::new() } else { format!(" in {text:?}") };
            Error::setting(format!("the model has no event {name:?}{place}"))
                .help(model.vocabulary().events.advice(name))
        };
        set[outcome(name).or_else(|| outcome(name.trim())).ok_or_else(unknown)?] = !others;
    }
    Ok(set)
}

impl Model {
    /// For each outcome, whether it is in a set that is written as for [`Querying`].
    pub(crate) fn outcome_set(&self, text: &str) -> Result<Vec<bool>> {
        set(text, self)
    }
}
