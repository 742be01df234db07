//! Rewards that were learned from a log, with the hidden states that they depend on.

use std::borrow::Cow;

use super::{Model, Pomdp, Predictor, Process, Psr, Rewards};
use crate::data::Shape;
use crate::error::ensure;
use crate::kernel::Operator;
use crate::{Error, Matrix, Result};

/// Hidden states that emit an event together with a level of reward.
///
/// Rewards tell much about the state, so these are learned apart from the model's own predictor.
/// A policy never sees a reward: it plans in [`Model::with_rewards`], where they are summed out.
#[derive(Clone, Debug)]
pub struct LearnedRewards {
    /// Its symbols are the `pairs`, and then the end if the model has one.
    pub(crate) joint: Psr,
    /// An event and a level.
    pub(crate) pairs: Vec<(u32, u32)>,
    /// For each action and level, equally likely rewards; none for the level of an empty cell.
    pub(crate) quantiles: Vec<Vec<Vec<f64>>>,
    /// The mean reward of each action in each state.
    pub(crate) expected: Matrix,
    /// The standard error of each mean.
    pub(crate) errors: Matrix,
    /// How often the log tried each action in each state; infinite where the episode is over.
    pub(crate) tries: Matrix,
    /// Steps after which the log avoided some action, with each action's tries there. A step is
    /// a [`Shape::pair`], and one past the last is the start.
    pub(crate) avoided: Vec<(usize, Vec<f64>)>,
}

impl LearnedRewards {
    /// An action with fewer tries than this counts as untried.
    pub(crate) const FEW_TRIES: f64 = 5.0;
    /// The planner needs a copy of the states for each avoided step.
    pub(crate) const MOST_AVOIDED: usize = 32;

    /// The number of hidden states.
    pub fn states(&self) -> usize {
        self.joint.dimension()
    }

    /// The symbol that each of the joint model's shows.
    pub(crate) fn symbols(&self, shape: Shape) -> impl Iterator<Item = u32> {
        self.pairs.iter().map(|&(event, _)| event).chain(shape.end())
    }

    /// `M(a,o) = Σ_level M(a,(o,level))`, with the mean rewards.
    fn marginal(&self, shape: Shape) -> Psr {
        let mut terms = vec![Vec::new(); shape.pairs()];
        let by_action = self.joint.operators().chunks(self.joint.shape().symbols);
        for (terms, operators) in terms.chunks_mut(shape.symbols).zip(by_action) {
            for (symbol, operator) in self.symbols(shape).zip(operators) {
                terms[symbol as usize].push(operator.clone());
            }
        }
        let operators = terms.iter().map(|terms| Operator::sum(self.states(), terms)).collect();
        let (start, ones) = (self.joint.start_vector().to_vec(), vec![1.0; self.states()]);
        let mut psr = Psr::new(shape, start, operators, ones);
        psr.rewards = Some(Rewards { by_action: self.expected.clone(), discount: None });
        psr
    }

    pub(super) fn validate(&self, shape: Shape) -> Result<()> {
        self.joint.validate()?;
        let symbols = self.pairs.len() + usize::from(shape.ends);
        let has_size =
            |table: &Matrix| (table.rows(), table.columns()) == (shape.actions, self.states());
        let is_known = |&(event, level): &(u32, u32)| {
            (event as usize) < shape.events()
                && self.quantiles.iter().all(|levels| (level as usize) < levels.len())
        };
        let numbers = [&self.expected, &self.errors].into_iter().flat_map(Matrix::values);
        let fits = self.joint.shape() == Shape { symbols, ..shape }
            && self.joint.has_hidden_states()
            && self.quantiles.len() == shape.actions
            && self.pairs.iter().all(is_known)
            && [&self.expected, &self.errors, &self.tries].into_iter().all(has_size)
            && self
                .avoided
                .iter()
                .all(|own| own.0 <= shape.pairs() && own.1.len() == shape.actions)
            && self.avoided.len() <= Self::MOST_AVOIDED
            && (self.avoided.iter().flat_map(|own| &own.1).chain(self.tries.values()))
                .all(|&count| count >= 0.0)
            && numbers.chain(self.quantiles.iter().flatten().flatten()).all(|x| x.is_finite());
        ensure(fits, "the learned rewards do not fit the model")
    }
}

impl Model {
    /// The model that planning and the algebra see: with learned rewards, their hidden states as
    /// a linear model of the events and the mean rewards, and otherwise this one.
    pub fn with_rewards(&self) -> Cow<'_, Self> {
        let Some(learned) = &self.rewards else { return Cow::Borrowed(self) };
        let marginal = learned.marginal(self.vocabulary.shape());
        let mut model = Self::new(self.vocabulary.clone(), marginal, self.unseen);
        model.reading.clone_from(&self.reading);
        Cow::Owned(model)
    }

    pub(crate) fn no_rewards() -> Error {
        Error::input("the model has no rewards").help(hint!(
            "fit it to a log with a column of rewards ({reward}), or give a .pomdp file its R: lines"
        ))
    }
}

impl Predictor {
    /// The expected rewards of a linear model, unless all are 0, as in a `.pomdp` file with none.
    pub fn rewards(&self) -> Option<Rewards> {
        let rewards = match self {
            Self::Psr(psr) => psr.rewards.clone(),
            Self::Pomdp(pomdp) => Pomdp::rewards(pomdp),
            _ => None,
        };
        rewards.filter(|rewards| rewards.by_action.values().iter().any(|&reward| reward != 0.0))
    }
}
