//! Whether two models define the same process.
//!
//! Side by side they are one linear system, whose states after all histories span a subspace. If
//! the two agree on a basis of it, they agree on every sequence; found breadth first, the first
//! history on which they disagree is a shortest one.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::closure::{OperatorWord, Order};
use super::field::{Field, largest};
use super::linear::LinearModel;
use super::sparse::Entries;
use super::system::System;
use crate::data::{Step, Vocabulary};
use crate::kernel::dot;
use crate::{Error, Model, Progress, Result};

/// Where negative numbers cancel, a probability of 0 comes out as up to this.
const CANCELLATION: f64 = 1e-12;

/// How to compare two models.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Comparing {
    /// The relative gap up to which two probabilities count as the same.
    pub tolerance: f64,
    /// Whether the expected rewards must agree too.
    pub rewards: bool,
    /// Hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for Comparing {
    fn default() -> Self {
        Self { tolerance: 1e-9, rewards: false, progress: Progress::default() }
    }
}

/// A test on which two models differ.
#[derive(Clone, Debug, Serialize)]
pub struct Difference {
    /// The test, by name.
    pub test: String,
    /// Its value in the first model.
    pub first: f64,
    /// Its value in the second.
    pub second: f64,
}

/// What comparing two models found.
#[derive(Clone, Debug, Serialize)]
pub struct Equality {
    /// Whether they are the same process, with the same rewards if that was asked for.
    pub equal: bool,
    /// The relative gap that was allowed.
    pub tolerance: f64,
    /// A shortest test whose probabilities differ.
    pub difference: Option<Difference>,
    /// For one process, and if both have rewards, whether those agree.
    pub same_rewards: Option<bool>,
    /// A shortest history after which an expected reward differs.
    pub reward_difference: Option<Difference>,
    /// Which models were used, if not the given ones as they stood.
    pub notes: Vec<String>,
}

impl Comparing {
    /// Compares two models from their starts. Events and actions are matched by name, and the
    /// share kept for unseen events is left out.
    pub fn compare(&self, first: &Model, second: &Model) -> Result<Equality> {
        if !(0.0..1.0).contains(&self.tolerance) {
            return Err(Error::setting("the tolerance must be at least 0 and below 1"));
        }
        let (first, second) = (LinearModel::of(first)?, LinearModel::of(second)?);
        let names = union(first.vocabulary(), second.vocabulary())?;
        let pairs = [&first, &second].map(|linear| own_pairs(&names, linear.vocabulary()));
        let both = side_by_side([&first.floats, &second.floats], &pairs);
        let histories = match first.exact.as_ref().zip(second.exact.as_ref()) {
            Some(exact) => self.spanning(&side_by_side(exact.into(), &pairs))?,
            None => self.spanning(&both)?,
        };

        let floor =
            if first.has_hidden_states && second.has_hidden_states { 0.0 } else { CANCELLATION };
        let differ = |[a, b]: [f64; 2], scale: f64, unit: f64| {
            let gap = (a - b).abs();
            gap.is_nan() || gap > (self.tolerance * scale + floor) * unit
        };
        let with_rewards = first.has_rewards() && second.has_rewards();
        let (mut difference, mut reward_difference) = (None, None);
        for history in &histories {
            self.progress.report("comparing", 1.0)?;
            let state = both.vector(history);
            let states = state.split_at(first.floats.size());
            let values = |k: usize, other: usize| {
                [dot(states.0, &first.floats.right[k]), dot(states.1, &second.floats.right[other])]
            };
            let steps: Vec<Step> =
                history.operators.iter().rev().map(|&pair| names.shape().step(pair)).collect();
            let chances = values(0, 0);
            if differ(chances, largest(&chances), 1.0) {
                let test =
                    if steps.is_empty() { "(empty)".to_owned() } else { names.spell(&steps) };
                difference = Some(Difference { test, first: chances[0], second: chances[1] });
                break;
            }
            for action in (0..names.shape().actions).filter(|_| with_rewards && chances[0] > floor)
            {
                let name = names.actions.names().nth(action).unwrap_or_default();
                let other = second.vocabulary().actions.id(name).unwrap_or(0) as usize;
                let unit = largest(&first.floats.right[action + 1])
                    .max(largest(&second.floats.right[other + 1]));
                let rewards = values(action + 1, other + 1);
                if reward_difference.is_none() && differ(rewards, chances[0], unit) {
                    let test = format!("{} {name}", names.spell(&steps)).trim().to_owned();
                    let [first, second] = rewards.map(|reward| reward / chances[0]);
                    reward_difference = Some(Difference { test, first, second });
                }
            }
        }
        let mut notes = [&first.notes[..], &second.notes].concat();
        notes.dedup();
        // A `.pomdp` file that had none is written with rewards of 0, since solvers need some.
        let pays =
            [&first, &second].map(|own| own.floats.right[1..].iter().any(|own| largest(own) > 0.0));
        let one_sided = !with_rewards && pays[0] != pays[1];
        notes.extend(one_sided.then(|| "Only one of the models has rewards.".to_owned()));
        let reward_difference = reward_difference.filter(|_| difference.is_none());
        Ok(Equality {
            equal: difference.is_none()
                && !(self.rewards && (one_sided || reward_difference.is_some())),
            tolerance: self.tolerance,
            same_rewards: (with_rewards && difference.is_none())
                .then_some(reward_difference.is_none()),
            difference,
            reward_difference,
            notes,
        })
    }

    fn spanning<F: Field>(&self, both: &System<F>) -> Result<Vec<OperatorWord>> {
        let mut closure = both.closure(Order::Shortest, &self.progress);
        closure.close(&both.right)?;
        Ok(closure.words)
    }
}

/// The first model's names, and then the events that only the second has.
fn union(first: &Vocabulary, second: &Vocabulary) -> Result<Vocabulary> {
    let controlled = first.actions.len() > 1 || second.actions.len() > 1;
    for (one, other) in [(first, second), (second, first)].into_iter().filter(|_| controlled) {
        if let Some(action) = one.actions.names().find(|name| other.actions.id(name).is_none()) {
            return Err(Error::input(format!(
                "the models differ: only one has the action {action:?}"
            )));
        }
    }
    let events = first.events.names().chain(second.events.names()).collect();
    Ok(Vocabulary { events, actions: first.actions.clone(), ends: first.ends || second.ends })
}

/// For each pair of `names`, a model's own, if it knows the event.
fn own_pairs(names: &Vocabulary, own: &Vocabulary) -> Vec<Option<usize>> {
    let translate = |pair| {
        let Step { action, symbol } = names.shape().step(pair);
        let symbol = match names.shape().end() == Some(symbol) {
            true => own.shape().end()?,
            false => own.events.id(names.name(symbol))?,
        };
        let action =
            if own.actions.len() > 1 { own.actions.id(names.actions.name(action))? } else { 0 };
        own.shape().pair(Step { action, symbol })
    };
    (0..names.shape().pairs()).map(translate).collect()
}

/// The direct sum, transposed, so that its words are histories.
fn side_by_side<F: Field>(systems: [&System<F>; 2], pairs: &[Vec<Option<usize>>; 2]) -> System<F> {
    let mut operators = vec![Entries::new(); pairs[0].len()];
    for ((system, pairs), offset) in systems.iter().zip(pairs).zip([0, systems[0].size()]) {
        for (sum, pair) in operators.iter_mut().zip(pairs) {
            pair.iter().for_each(|&pair| sum.append(&system.operators[pair].transposed(), offset));
        }
    }
    let start = [&systems[0].left[0][..], &systems[1].left[0]].concat();
    System { left: Vec::new(), operators, right: vec![start] }
}

impl fmt::Display for Equality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        if let Some(difference) = &self.difference {
            return write!(
                f,
                "The models differ. A shortest test that shows it, with its probabilities:{difference}"
            );
        }
        write!(f, "The models define the same process, to a relative {:e}.", self.tolerance)?;
        match (&self.reward_difference, self.same_rewards) {
            (Some(difference), _) => {
                write!(f, "\nTheir expected rewards differ, for the last action of:{difference}")
            }
            (None, Some(_)) => f.write_str("\nTheir expected rewards agree too."),
            (None, None) => Ok(()),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "\n  {}\n  first:  {:?}\n  second: {:?}",
            self.test,
            self.first + 0.0,
            self.second + 0.0
        )
    }
}
