//! The linear model: `P(a₁o₁…aₙoₙ) = startᵀ·M(a₁,o₁)⋯M(aₙ,oₙ)·normalizer`.

pub(crate) mod repair;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub use repair::Repair;
use repair::{Masses, ROUNDING};

use super::Process;
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::kernel::{Chain, Operator, add_scaled, dot, vector_times_matrix};
use crate::{Matrix, Result};

/// In a signed model a probability under this may be a rounded 0, and is not divided by.
const LEAST_DIVISOR: f64 = 1e-13;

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
///
/// As a [`Process`] it always predicts a distribution. A valid prediction is left as it is, unless
/// the model has a [`Repair`]. An invalid one is raised to 10⁻⁸ and renormalized, and after a step
/// that it held impossible the state starts again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Psr {
    pub(crate) shape: Shape,
    pub(crate) start: Vec<f64>,
    pub(crate) operators: Vec<Operator>,
    pub(crate) normalizer: Vec<f64>,
    /// A name for each entry of the state, such as its core test; or none at all.
    pub labels: Vec<String>,
    /// Expected rewards, if it has them.
    pub rewards: Option<Rewards>,
    /// What a learned, signed model falls back on.
    pub repair: Option<Repair>,
    #[serde(skip)]
    pub(crate) is_stochastic: OnceLock<bool>,
    #[serde(skip)]
    pub(crate) predictors: OnceLock<Vec<Matrix>>,
    #[serde(skip)]
    pub(crate) marginals: OnceLock<Vec<Operator>>,
}

/// The state of a [`Psr`].
#[derive(Clone, Debug)]
pub struct PsrState {
    /// The predictive state `q`, with `qᵀ·normalizer = 1`.
    pub vector: Vec<f64>,
    next: Vec<f64>,
    /// The last prediction before repair, and after; empty for a model that needs none.
    raw: Vec<f64>,
    repaired: Vec<f64>,
    repairs: u64,
}

impl Psr {
    /// A model from one operator for each [`Shape::pair`].
    pub fn new(
        shape: Shape,
        start: Vec<f64>,
        operators: Vec<Operator>,
        normalizer: Vec<f64>,
    ) -> Self {
        let (is_stochastic, predictors, marginals) = Default::default();
        Self {
            shape,
            start,
            operators,
            normalizer,
            labels: Vec::new(),
            rewards: None,
            repair: None,
            is_stochastic,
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

    /// The model as the kernel takes it, with no repair.
    pub fn chain(&self) -> Chain<'_> {
        Chain::of_operators(&self.start, &self.operators, &self.normalizer)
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

    /// Whether it has hidden states whose moves add up to 1, so that no prediction needs a check.
    pub(super) fn is_stochastic(&self) -> bool {
        let adds_up = |of_action: &[Operator]| {
            let (mut sums, mut term) = (vec![0.0; self.dimension()], self.start.clone());
            for operator in of_action {
                operator.backward(&self.normalizer, &mut term);
                add_scaled(&mut sums, 1.0, &term);
            }
            sums.iter().all(|sum| (sum - 1.0).abs() <= ROUNDING)
        };
        *self.is_stochastic.get_or_init(|| {
            self.has_hidden_states()
                && (self.start.iter().sum::<f64>() - 1.0).abs() <= ROUNDING
                && self.operators.chunks(self.shape.symbols).all(adds_up)
        })
    }

    /// Fills the state's `raw` and `repaired`. Gives nothing if the state has overflowed.
    fn lift(&self, repair: &Repair, state: &mut PsrState, action: u32) -> Option<Masses> {
        vector_times_matrix(&state.vector, self.predictors(action), &mut state.raw);
        Some(repair.lift(action, &state.raw, &mut state.repaired)).filter(|z| z.total.is_finite())
    }

    /// `q ← qᵀM / P(step)`, or the start if `P(step)` is not above `least`. Returns `P(step)`.
    #[inline]
    fn condition(&self, state: &mut PsrState, step: Step, least: f64) -> f64 {
        self.operator(step).forward(&state.vector, &mut state.next);
        let probability = dot(&state.next, &self.normalizer);
        if probability > least && probability.is_finite() {
            state.vector.iter_mut().zip(&state.next).for_each(|(q, next)| *q = next / probability);
        } else {
            state.vector.clone_from(&self.start);
            state.repairs += 1;
        }
        probability
    }

    fn advance_clamped(&self, state: &mut PsrState, step: Step) -> f64 {
        vector_times_matrix(&state.vector, self.predictors(step.action), &mut state.repaired);
        let (was_invalid, before) = (repair::clamp(&mut state.repaired), state.repairs);
        self.condition(state, step, LEAST_DIVISOR);
        state.repairs = state.repairs.max(before + u64::from(was_invalid));
        state.repaired[step.symbol as usize]
    }

    fn advance_repaired(&self, repair: &Repair, state: &mut PsrState, pair: usize) -> f64 {
        let Step { action, symbol } = self.shape.step(pair);
        let Some(masses) = self.lift(repair, state, action) else {
            state.vector.copy_from_slice(repair.anchors.row(pair));
            state.repairs += 1;
            return 1.0 / self.shape.symbols as f64;
        };
        let (raw, lifted) = (state.raw[symbol as usize], state.repaired[symbol as usize]);
        state.repairs += u64::from(masses.negative > ROUNDING || raw < repair.floor(pair));
        self.operators[pair].forward(&state.vector, &mut state.next);
        repair.settle(pair, Repair::gain(raw, lifted, masses), raw, &state.next, &mut state.vector);
        lifted / masses.total
    }
}

impl Process for Psr {
    type State = PsrState;

    fn shape(&self) -> Shape {
        self.shape
    }

    fn start(&self) -> PsrState {
        let is_checked = self.repair.is_some() || !self.is_stochastic();
        let raw = vec![0.0; if is_checked { self.shape.symbols } else { 0 }];
        let (vector, next) = (self.start.clone(), self.start.clone());
        PsrState { vector, next, repaired: raw.clone(), raw, repairs: 0 }
    }

    fn distribution(&self, state: &mut PsrState, action: u32, out: &mut [f64]) {
        let out = &mut out[..self.shape.symbols];
        let Some(repair) = &self.repair else {
            vector_times_matrix(&state.vector, self.predictors(action), out);
            if !self.is_stochastic() {
                repair::clamp(out);
            }
            return;
        };
        match self.lift(repair, state, action) {
            Some(Masses { total, .. }) => {
                out.iter_mut().zip(&state.repaired).for_each(|(p, lifted)| *p = lifted / total);
            }
            None => out.fill(1.0 / self.shape.symbols as f64),
        }
    }

    fn advance(&self, state: &mut PsrState, step: Step) -> f64 {
        match (self.shape.pair(step), &self.repair) {
            (None, _) => {
                self.condition(state, step, if self.is_stochastic() { 0.0 } else { LEAST_DIVISOR });
                1.0
            }
            (Some(pair), Some(repair)) => self.advance_repaired(repair, state, pair),
            (Some(_), None) if self.is_stochastic() => self.condition(state, step, 0.0),
            (Some(_), None) => self.advance_clamped(state, step),
        }
    }

    fn repairs(&self, state: &PsrState) -> u64 {
        state.repairs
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
        ensure(
            self.repair.as_ref().is_none_or(|repair| repair.is_valid(shape.pairs(), size)),
            "a linear model's repair does not fit it",
        )?;
        let values = self.operators.iter().map(Operator::values).chain(rewards.map(Matrix::values));
        let mut values = values.flatten().chain(&self.start).chain(&self.normalizer);
        ensure(
            values.all(|value| value.is_finite()),
            "a linear model holds a number that is not finite",
        )
    }
}
