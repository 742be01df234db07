//! Hidden states that emit: `M(a,o) = T(a)·diag(O(a,o))`.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::adapting::Insertion;
use super::scratch::heap_bytes;
use super::{Process, Psr};
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::kernel::{
    Chain, Gradient, LogBelief, Operator, is_distribution, normalize, vector_times_matrix,
};
use crate::{Matrix, Result, limits};

/// How far from 1 a row may sum: a user's arrays may have passed through single precision.
const ROW_SUM_TOLERANCE: f64 = 1e-6;

/// A hidden Markov model, or with actions a POMDP. Each step moves, and then the new state emits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hmm {
    pub(crate) shape: Shape,
    pub(crate) start: Vec<f64>,
    pub(crate) transitions: Vec<Matrix>,
    pub(crate) emissions: Vec<Matrix>,
    pub(crate) emits_first: bool,
    #[serde(skip)]
    pub(crate) faint_bound: OnceLock<f64>,
}

/// How often each part of an [`Hmm`] is expected to be used, given data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SufficientStatistics {
    /// The weighted log-likelihood of the data.
    pub log_likelihood: f64,
    /// Starts in each state.
    pub start: Vec<f64>,
    /// For each action, moves: states × states.
    pub transitions: Vec<Matrix>,
    /// For each action, emissions: states × symbols.
    pub emissions: Vec<Matrix>,
}

/// The state of an [`Hmm`].
#[derive(Clone, Debug)]
pub struct HmmState {
    belief: Vec<f64>,
    next: Vec<f64>,
    /// The action that `next` is the belief after, if it is still current.
    ahead: Option<u32>,
    /// Whether the next step emits without moving.
    stays: bool,
    pub(super) logs: LogBelief,
}

impl HmmState {
    /// The probability of each hidden state after the last step.
    pub fn belief(&self) -> &[f64] {
        &self.belief
    }

    pub(super) fn bytes(&self) -> usize {
        heap_bytes(&self.belief) + heap_bytes(&self.next) + self.logs.bytes()
    }
}

impl Hmm {
    /// A model from the belief before the first move and, for each action, the transitions
    /// (states × states) and the emissions (states × symbols).
    pub fn new(
        shape: Shape,
        start: Vec<f64>,
        transitions: Vec<Matrix>,
        emissions: Vec<Matrix>,
    ) -> Self {
        Self {
            shape,
            start,
            transitions,
            emissions,
            emits_first: false,
            faint_bound: OnceLock::new(),
        }
    }

    /// Sets whether the start state emits the first symbol, with no move before it, as in hmmlearn.
    #[must_use]
    pub fn emitting_first(self, emits_first: bool) -> Self {
        Self { emits_first, ..self }
    }

    /// Whether the start state emits the first symbol.
    pub fn emits_first(&self) -> bool {
        self.emits_first
    }

    /// The number of hidden states.
    pub fn states(&self) -> usize {
        self.start.len()
    }

    /// The belief before the first move.
    pub fn start_vector(&self) -> &[f64] {
        &self.start
    }

    /// For each action, `P(next state | state)`, a row a state.
    pub fn transitions(&self) -> &[Matrix] {
        &self.transitions
    }

    /// For each action, `P(symbol | the state moved to)`, a row a state.
    pub fn emissions(&self) -> &[Matrix] {
        &self.emissions
    }

    /// The model as the kernel takes it, for likelihoods, paths, posteriors and gradients.
    pub fn chain(&self) -> Chain<'_> {
        Chain::factored(&self.start, &self.transitions, &self.emissions, self.emits_first)
    }

    /// Baum-Welch's E-step: the expected counts that a gradient of its [`chain`](Self::chain)
    /// amounts to. A missing event's count is shared among the events that it may have been.
    pub fn counts(&self, gradient: Gradient) -> SufficientStatistics {
        let size = self.states();
        let counts = |mut derivatives: Vec<f64>, values: &[f64]| {
            derivatives.iter_mut().zip(values).for_each(|(count, value)| *count *= value);
            derivatives
        };
        let transitions = gradient.operators.into_iter().zip(&self.transitions);
        SufficientStatistics {
            log_likelihood: gradient.log_likelihood,
            start: counts(gradient.start, &self.start),
            transitions: transitions
                .map(|(by, matrix)| Matrix::new(size, size, counts(by, matrix.values())))
                .collect(),
            emissions: gradient.emission_counts,
        }
    }

    /// The same process with a matrix for each step. One that [emits first](Self::emits_first)
    /// gains a last state, which stands for "before the first step".
    pub fn to_psr(&self) -> Result<Psr> {
        let (states, size) = (self.states(), self.states() + usize::from(self.emits_first));
        limits::PARAMETERS.check_product(&[self.shape.pairs(), size, size])?;
        let operator = |pair| {
            let Step { action, symbol } = self.shape.step(pair);
            let (transitions, emissions) =
                (&self.transitions[action as usize], &self.emissions[action as usize]);
            Operator::Dense(Matrix::from_fn(size, size, |i, j| {
                let row = if i < states { transitions.row(i) } else { &self.start };
                row.get(j).map_or(0.0, |p| p * emissions[(j, symbol as usize)])
            }))
        };
        let operators = (0..self.shape.pairs()).map(operator).collect();
        let start = match self.emits_first {
            true => (0..size).map(|i| f64::from(i == states)).collect(),
            false => self.start.clone(),
        };
        Ok(Psr::new(self.shape, start, operators, vec![1.0; size]))
    }

    pub(super) fn insert_symbols(&mut self, new: Insertion) {
        self.emissions.iter_mut().for_each(|emissions| *emissions = new.widen_matrix(emissions));
        self.shape.symbols += new.count;
    }

    /// Sets `state.next` to the belief after the move and before the emission.
    #[inline]
    fn look_ahead(&self, state: &mut HmmState, action: u32) {
        if state.ahead.replace(action) == Some(action) {
            return;
        }
        match state.stays {
            true => state.next.copy_from_slice(&state.belief),
            false => vector_times_matrix(
                &state.belief,
                &self.transitions[action as usize],
                &mut state.next,
            ),
        }
    }
}

impl Process for Hmm {
    type State = HmmState;

    fn shape(&self) -> Shape {
        self.shape
    }

    fn start(&self) -> HmmState {
        HmmState {
            belief: self.start.clone(),
            next: self.start.clone(),
            ahead: None,
            stays: self.emits_first,
            logs: LogBelief::default(),
        }
    }

    fn distribution(&self, state: &mut HmmState, action: u32, out: &mut [f64]) {
        self.look_ahead(state, action);
        vector_times_matrix(&state.next, &self.emissions[action as usize], out);
    }

    fn advance(&self, state: &mut HmmState, step: Step) -> f64 {
        let (action, is_missing) = (step.action as usize, self.shape.is_missing(step.symbol));
        self.look_ahead(state, step.action);
        state.ahead = None;
        let stays = std::mem::take(&mut state.stays);
        let HmmState { belief, next, logs, .. } = state;
        let (symbols, events) = (self.shape.symbols, self.shape.events());
        let emissions = self.emissions[action].values();
        let emission = |j: usize| match is_missing {
            true => emissions[j * symbols..][..events].iter().sum::<f64>(),
            false => emissions[j * symbols + step.symbol as usize],
        };
        let faint_bound = *self.faint_bound.get_or_init(|| self.chain().faint_bound());
        let probability = if logs.is_needed(belief, faint_bound) {
            let transitions = |visit: &mut dyn FnMut(usize, usize, f64)| {
                for i in 0..self.states() {
                    for (j, &p) in self.transitions[action].row(i).iter().enumerate() {
                        visit(i, j, if stays { f64::from(i == j) } else { p });
                    }
                }
            };
            logs.condition(belief, next, &transitions, &emission, faint_bound, !is_missing)
        } else {
            let states = belief.iter_mut().zip(&*next).enumerate();
            states.for_each(|(j, (belief, next))| *belief = next * emission(j));
            normalize(belief)
        };
        if probability == 0.0 {
            belief.clone_from(next);
        }
        if is_missing { 1.0 } else { probability }
    }

    fn parameters(&self) -> usize {
        self.states() * (1 + self.shape.actions * (self.states() + self.shape.symbols))
    }

    fn validate(&self) -> Result<()> {
        let is_distribution = |row: &[f64]| is_distribution(row.iter().copied(), ROW_SUM_TOLERANCE);
        let are_stochastic = |matrices: &[Matrix], columns| {
            matrices.len() == self.shape.actions
                && matrices.iter().all(|matrix| {
                    (matrix.rows(), matrix.columns()) == (self.states(), columns)
                        && (0..matrix.rows()).all(|i| is_distribution(matrix.row(i)))
                })
        };
        ensure(is_distribution(&self.start), "the start is not a distribution")?;
        ensure(
            are_stochastic(&self.transitions, self.states()),
            "the transitions are not distributions",
        )?;
        ensure(
            are_stochastic(&self.emissions, self.shape.symbols),
            "the emissions are not distributions",
        )
    }
}
