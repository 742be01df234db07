//! The linear model: `P(a₁o₁…aₙoₙ) = startᵀ·M(a₁,o₁)⋯M(aₙ,oₙ)·normalizer`.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::Process;
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::kernel::{Operator, dot, vector_times_matrix};
use crate::{Matrix, Result};

/// Expected rewards, linear in the state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rewards {
    /// Row `a` times the state is the expected reward of action `a`.
    pub by_action: Matrix,
    /// The factor on each later step's reward, if one was given.
    pub discount: Option<f64>,
}

/// A linear predictive state representation. With non-negative operators and a normalizer of ones
/// it is a hidden Markov model that emits on transitions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Psr {
    shape: Shape,
    start: Vec<f64>,
    operators: Vec<Operator>,
    normalizer: Vec<f64>,
    /// A name for each entry of the state, such as its core test; or none at all.
    pub labels: Vec<String>,
    /// Expected rewards, if it has them.
    pub rewards: Option<Rewards>,
    #[serde(skip)]
    predictors: OnceLock<Vec<Matrix>>,
    #[serde(skip)]
    marginals: OnceLock<Vec<Operator>>,
}

/// The state of a [`Psr`].
#[derive(Clone, Debug)]
pub struct PsrState {
    /// The predictive state `q`, with `qᵀ·normalizer = 1`.
    pub vector: Vec<f64>,
    next: Vec<f64>,
}

impl Psr {
    /// A model from one operator for each [`Shape::pair`].
    pub fn new(
        shape: Shape,
        start: Vec<f64>,
        operators: Vec<Operator>,
        normalizer: Vec<f64>,
    ) -> Self {
        let (predictors, marginals) = Default::default();
        Self {
            shape,
            start,
            operators,
            normalizer,
            labels: Vec::new(),
            rewards: None,
            predictors,
            marginals,
        }
    }

    /// The length of the state.
    pub fn dimension(&self) -> usize {
        self.start.len()
    }

    /// The state before any step, `q(ε)`.
    pub fn start_vector(&self) -> &[f64] {
        &self.start
    }

    /// `M(a,o)` for each [`Shape::pair`].
    pub fn operators(&self) -> &[Operator] {
        &self.operators
    }

    /// The predictor of the empty test, `m_ε`.
    pub fn normalizer(&self) -> &[f64] {
        &self.normalizer
    }

    /// The operator of a step. That of a hidden step is the sum over the events.
    #[inline]
    pub fn operator(&self, step: Step) -> &Operator {
        if let Some(pair) = self.shape.pair(step) {
            return &self.operators[pair];
        }
        let sum = |of_action: &[Operator]| {
            Operator::sum(self.dimension(), &of_action[..self.shape.events()])
        };
        let marginals = self
            .marginals
            .get_or_init(|| self.operators.chunks(self.shape.symbols).map(sum).collect());
        &marginals[step.action as usize]
    }

    /// The one-step predictors of an action: column `o` is `M(a,o)·normalizer`.
    pub fn predictors(&self, action: u32) -> &Matrix {
        let columns = |of_action: &[Operator]| {
            let mut rows = Matrix::zeros(of_action.len(), self.dimension());
            for (o, operator) in of_action.iter().enumerate() {
                operator.backward(&self.normalizer, rows.row_mut(o));
            }
            rows.transposed()
        };
        let all = self
            .predictors
            .get_or_init(|| self.operators.chunks(self.shape.symbols).map(columns).collect());
        &all[action as usize]
    }

    /// The raw value of the product for a test from the start, with no repair.
    pub fn probability(&self, test: &[Step]) -> f64 {
        let (mut state, mut next) = (self.start.clone(), self.start.clone());
        for &step in test {
            self.operator(step).forward(&state, &mut next);
            std::mem::swap(&mut state, &mut next);
        }
        dot(&state, &self.normalizer)
    }

    /// Whether the state is a belief over hidden states, so that every prediction is valid.
    pub fn has_hidden_states(&self) -> bool {
        let mut values = self.operators.iter().flat_map(Operator::values).chain(&self.start);
        self.normalizer.iter().all(|&one| one == 1.0) && values.all(|&value| value >= 0.0)
    }
}

impl Process for Psr {
    type State = PsrState;

    fn shape(&self) -> Shape {
        self.shape
    }

    fn start(&self) -> PsrState {
        PsrState { vector: self.start.clone(), next: self.start.clone() }
    }

    fn distribution(&self, state: &mut PsrState, action: u32, out: &mut [f64]) {
        vector_times_matrix(&state.vector, self.predictors(action), out);
        out.iter_mut().for_each(|p| *p = p.max(0.0));
    }

    /// `q ← qᵀM / P(step)`.
    fn advance(&self, state: &mut PsrState, step: Step) -> f64 {
        self.operator(step).forward(&state.vector, &mut state.next);
        let probability = dot(&state.next, &self.normalizer);
        if probability > 0.0 {
            state.vector.iter_mut().zip(&state.next).for_each(|(q, next)| *q = next / probability);
        } else {
            state.vector.clone_from(&self.start);
        }
        if self.shape.hides(step.symbol) { 1.0 } else { probability.max(0.0) }
    }

    fn expected_reward(&self, state: &PsrState, action: u32) -> Option<f64> {
        Some(dot(self.rewards.as_ref()?.by_action.row(action as usize), &state.vector))
    }

    fn parameters(&self) -> usize {
        2 * self.dimension() + self.operators.iter().map(|m| m.values().len()).sum::<usize>()
    }

    fn validate(&self) -> Result<()> {
        let (size, shape) = (self.dimension(), self.shape);
        let rewards = self.rewards.as_ref().map(|rewards| &rewards.by_action);
        let fits = size > 0
            && self.normalizer.len() == size
            && [0, size].contains(&self.labels.len())
            && shape.actions.checked_mul(shape.symbols) == Some(self.operators.len())
            && self.operators.iter().all(|operator| operator.has_size(size))
            && rewards
                .is_none_or(|rewards| (rewards.rows(), rewards.columns()) == (shape.actions, size));
        ensure(fits, "the sizes of a linear model's parts disagree")?;
        let values = self.operators.iter().map(Operator::values).chain(rewards.map(Matrix::values));
        let mut values = values.flatten().chain(&self.start).chain(&self.normalizer);
        ensure(
            values.all(|value| value.is_finite()),
            "a linear model holds a number that is not finite",
        )
    }
}
