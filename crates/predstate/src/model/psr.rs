//! The linear model: `P(a₁o₁…aₙoₙ) = startᵀ·M(a₁,o₁)⋯M(aₙ,oₙ)·normalizer`.

mod process;
pub(crate) mod repair;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub use process::PsrState;
use repair::ROUNDING;
pub use repair::Repair;

use super::adapting::Insertion;
use crate::Matrix;
use crate::data::{Shape, Step};
use crate::kernel::{
    Chain, Compact, Operator, Sparse, add_scaled, dot, is_distribution, vector_times_matrix,
};

/// With fewer states, a step is quick enough with its zeros.
pub(super) const COMPACT_STATES: usize = 24;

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
/// As a [`Process`](super::Process) it always predicts a distribution. A valid prediction is left as it is, unless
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
    pub(crate) derived: Derived,
}

/// What follows from a model's operators, each part found when it is first needed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Derived {
    is_stochastic: OnceLock<bool>,
    faint_bound: OnceLock<f64>,
    predictors: OnceLock<Vec<Matrix>>,
    marginals: OnceLock<Vec<Operator>>,
    /// The operators and then the predictors; or none, if most states can follow most steps.
    compact: OnceLock<Vec<Compact>>,
}

impl Psr {
    /// A model from one operator for each [`Shape::pair`].
    pub fn new(
        shape: Shape,
        start: Vec<f64>,
        operators: Vec<Operator>,
        normalizer: Vec<f64>,
    ) -> Self {
        Self {
            shape,
            start,
            operators,
            normalizer,
            labels: Vec::new(),
            rewards: None,
            repair: None,
            derived: Derived::default(),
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

    /// The operator of a step. That of a missing event is the sum over the events.
    #[inline]
    pub fn operator(&self, step: Step) -> &Operator {
        if let Some(pair) = self.shape.pair(step) {
            return &self.operators[pair];
        }
        let sum = |of_action: &[Operator]| {
            Operator::sum(self.dimension(), &of_action[..self.shape.events()])
        };
        let marginals = self
            .derived
            .marginals
            .get_or_init(|| self.operators.chunks(self.shape.symbols).map(sum).collect());
        &marginals[step.action as usize]
    }

    /// The one-step predictors of an action: column `o` is `M(a,o)·normalizer`.
    pub fn predictors(&self, action: u32) -> &Matrix {
        let columns = |of_action| Operator::predictors(of_action, &self.normalizer);
        let all = self
            .derived
            .predictors
            .get_or_init(|| self.operators.chunks(self.shape.symbols).map(columns).collect());
        &all[action as usize]
    }

    /// `out = stateᵀ·M(step)`.
    #[inline]
    pub(crate) fn forward(&self, state: &[f64], step: Step, out: &mut [f64]) {
        match self.shape.pair(step).and_then(|pair| self.compact().get(pair)) {
            Some(compact) => compact.forward(state, out),
            None => self.operator(step).forward(state, out),
        }
    }

    /// `out = stateᵀ·predictors(action)`.
    #[inline]
    fn predict(&self, state: &[f64], action: u32, out: &mut [f64]) {
        match self.compact().get(self.operators.len() + action as usize) {
            Some(compact) => compact.forward(state, out),
            None => vector_times_matrix(state, self.predictors(action), out),
        }
    }

    fn compact(&self) -> &[Compact] {
        self.derived.compact.get_or_init(|| {
            let dense: Option<Vec<_>> = self.operators.iter().map(Operator::as_dense).collect();
            let values = self.operators.iter().flat_map(Operator::values);
            let zeros = values.filter(|&&value| value == 0.0).count();
            let pays = self.dimension() >= COMPACT_STATES
                && 3 * zeros >= self.operators.len() * self.dimension().pow(2);
            let predictors = (0..self.shape.actions as u32).map(|action| self.predictors(action));
            let all = dense.filter(|_| pays).map(|dense| dense.into_iter().chain(predictors));
            all.into_iter().flatten().map(Compact::new).collect()
        })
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

    pub(super) fn insert_symbols(&mut self, new: Insertion) {
        let (symbols, size) = (self.shape.symbols, self.dimension());
        let never = Operator::Sparse(Sparse::from_rows(size, (0..size).map(|_| [])));
        self.operators = new.widen(&self.operators, symbols, never);
        if let Some(Repair { rates, anchors, .. }) = &mut self.repair {
            *rates = new.widen(rates, symbols, 0.0);
            let rows: Vec<_> = anchors.values().chunks(size).collect();
            *anchors =
                Matrix::new(rates.len(), size, new.widen(&rows, symbols, &self.start).concat());
        }
        self.shape.symbols += new.count;
        self.derived = Derived::default();
    }

    /// Whether the state is a belief over hidden states, so that every prediction is valid.
    pub fn has_hidden_states(&self) -> bool {
        let mut values = self.operators.iter().flat_map(Operator::values).chain(&self.start);
        self.normalizer.iter().all(|&one| one == 1.0) && values.all(|&value| value >= 0.0)
    }

    /// Whether it has hidden states whose transitions add up to 1, so that every raw prediction
    /// is a distribution.
    pub fn is_stochastic(&self) -> bool {
        let adds_up = |of_action: &[Operator]| {
            let (mut sums, mut term) = (vec![0.0; self.dimension()], self.start.clone());
            for operator in of_action {
                operator.backward(&self.normalizer, &mut term);
                add_scaled(&mut sums, 1.0, &term);
            }
            sums.iter().all(|sum| (sum - 1.0).abs() <= ROUNDING)
        };
        *self.derived.is_stochastic.get_or_init(|| {
            self.has_hidden_states()
                && is_distribution(self.start.iter().copied(), ROUNDING)
                && self.operators.chunks(self.shape.symbols).all(adds_up)
        })
    }
}
