//! What is planned in: a linear model with rewards, as sparse tables over its own states.

use std::borrow::Cow;

use crate::kernel::{Operator, Sparse, dot};
use crate::model::{Predictor, Process, Psr};
use crate::{Error, Matrix, Model, Result};

/// `M(a,o)`, stored as the model gave it.
pub(super) enum Operators<'a> {
    /// `T(a)·diag(O(a,o))`.
    Factored { transitions: &'a [Sparse], emissions: &'a [Sparse] },
    /// For each action, a row a state, whose column `o·states + j` holds `M(a,o)[i,j]`.
    Joint(Vec<Sparse>),
}

/// A model that has ends gains a last state, which every end leads to and which earns nothing.
pub(super) struct Problem<'a> {
    pub observations: usize,
    pub start: Vec<f64>,
    pub normalizer: Vec<f64>,
    /// Actions × states.
    pub rewards: Matrix,
    pub operators: Operators<'a>,
    /// Whether the states are not hidden states, so that a belief may have negative entries.
    pub is_signed: bool,
}

impl<'a> Problem<'a> {
    pub fn of(model: &'a Model) -> Result<Self> {
        if let Predictor::Pomdp(pomdp) = model.predictor()
            && let (Some(rewards), false) = (pomdp.rewards(), model.vocabulary().ends)
        {
            let tables = pomdp.tables();
            return Ok(Self {
                observations: pomdp.shape().symbols,
                start: tables.start.clone(),
                normalizer: vec![1.0; tables.start.len()],
                rewards: rewards.by_action,
                operators: Operators::Factored {
                    transitions: &tables.transitions,
                    emissions: &tables.emissions,
                },
                is_signed: false,
            });
        }
        let psr: Option<Cow<Psr>> = model.predictor().to_psr().transpose()?;
        psr.and_then(|psr| Self::of_psr(&psr)).ok_or_else(Model::no_rewards)
    }

    fn of_psr(psr: &Psr) -> Option<Self> {
        let (shape, own) = (psr.shape(), psr.dimension());
        let (states, end) = (own + usize::from(shape.ends), shape.events());
        let row = |operators: &[Operator], i: usize| {
            let (mut entries, mut ends) = (Vec::new(), f64::from(i == own));
            for (o, operator) in operators.iter().enumerate().filter(|_| i < own) {
                operator.for_each_in_row(i, |j, value| match o < end {
                    true => entries.push((o * states + j, value)),
                    false => ends += value * psr.normalizer()[j],
                });
            }
            entries.push((end * states + own, ends));
            entries.retain(|&(_, value)| value != 0.0);
            entries
        };
        let joint = |operators| {
            Sparse::from_rows(shape.symbols * states, (0..states).map(|i| row(operators, i)))
        };
        let extended = |values: &[f64], last| {
            values.iter().copied().chain(shape.ends.then_some(last)).collect::<Vec<_>>()
        };
        let rewards = &psr.rewards.as_ref()?.by_action;
        let rewards = (0..shape.actions).flat_map(|a| extended(rewards.row(a), 0.0));
        Some(Self {
            observations: shape.symbols,
            start: extended(psr.start_vector(), 0.0),
            normalizer: extended(psr.normalizer(), 1.0),
            rewards: Matrix::new(shape.actions, states, rewards.collect()),
            operators: Operators::Joint(psr.operators().chunks(shape.symbols).map(joint).collect()),
            is_signed: !psr.has_hidden_states(),
        })
    }

    pub fn states(&self) -> usize {
        self.start.len()
    }

    pub fn actions(&self) -> usize {
        self.rewards.rows()
    }

    /// Calls `visit(observation, next state, probability)` for all that can follow an action.
    #[inline]
    pub fn for_each_outcome(
        &self,
        action: usize,
        state: usize,
        mut visit: impl FnMut(usize, usize, f64),
    ) {
        match &self.operators {
            Operators::Factored { transitions, emissions } => {
                for (next, moves) in transitions[action].row(state) {
                    emissions[action]
                        .row(next)
                        .for_each(|(o, shows)| visit(o, next, moves * shows));
                }
            }
            Operators::Joint(joint) => {
                let states = self.states();
                joint[action].row(state).for_each(|(k, p)| visit(k / states, k % states, p));
            }
        }
    }

    /// The states that the start leads to, in order.
    pub fn reachable(&self) -> Vec<usize> {
        let mut seen: Vec<bool> = self.start.iter().map(|&p| p != 0.0).collect();
        let mut pending: Vec<usize> = (0..seen.len()).filter(|&state| seen[state]).collect();
        while let Some(state) = pending.pop() {
            for action in 0..self.actions() {
                self.for_each_outcome(action, state, |_, next, _| {
                    if !std::mem::replace(&mut seen[next], true) {
                        pending.push(next);
                    }
                });
            }
        }
        (0..seen.len()).filter(|&state| seen[state]).collect()
    }

    /// Fails unless the probabilities after each action sum to 1, on which every bound rests.
    pub fn check_sums(&self) -> Result<()> {
        /// Allows for numbers written by hand to six or seven digits.
        const TOLERANCE: f64 = 1e-6;
        let sums_to_one = |action, state: usize| {
            let (mut sum, mut size) = (0.0, 1.0);
            self.for_each_outcome(action, state, |_, next, p| {
                sum += p * self.normalizer[next];
                size += (p * self.normalizer[next]).abs();
            });
            (sum - self.normalizer[state]).abs() <= TOLERANCE * size
        };
        let holds = matches!(self.operators, Operators::Factored { .. })
            || ((dot(&self.start, &self.normalizer) - 1.0).abs() <= TOLERANCE
                && self
                    .reachable()
                    .iter()
                    .all(|&s| (0..self.actions()).all(|a| sums_to_one(a, s))));
        if holds { Ok(()) } else { Err(not_a_process("its predictions do not sum to 1")) }
    }
}

pub(super) fn not_a_process(reason: &str) -> Error {
    Error::input(format!("the model is no valid process: {reason}"))
        .help("`predstate check` says what is wrong with it")
}
