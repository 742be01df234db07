//! Hidden states that emit: `M(a,o) = T(a)·diag(O(a,o))`.

use serde::{Deserialize, Serialize};

use super::{Process, Psr};
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::kernel::{Operator, normalize, vector_times_matrix};
use crate::{Matrix, Result, limits};

/// A hidden Markov model, or with actions a POMDP. Each step moves, and then the new state emits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hmm {
    shape: Shape,
    start: Vec<f64>,
    transitions: Vec<Matrix>,
    emissions: Vec<Matrix>,
}

/// The state of an [`Hmm`].
#[derive(Clone, Debug)]
pub struct HmmState {
    /// The probability of each hidden state after the last step.
    pub belief: Vec<f64>,
    next: Vec<f64>,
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
        Self { shape, start, transitions, emissions }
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

    /// The same process with a matrix for each step.
    pub fn to_psr(&self) -> Result<Psr> {
        let size = self.states();
        limits::PARAMETERS.check_product(&[self.shape.pairs(), size, size])?;
        let operator = |pair| {
            let Step { action, symbol } = self.shape.step(pair);
            let (moves, shows) =
                (&self.transitions[action as usize], &self.emissions[action as usize]);
            Operator::Dense(Matrix::from_fn(size, size, |i, j| {
                moves[(i, j)] * shows[(j, symbol as usize)]
            }))
        };
        let operators = (0..self.shape.pairs()).map(operator).collect();
        Ok(Psr::new(self.shape, self.start.clone(), operators, vec![1.0; size]))
    }
}

impl Process for Hmm {
    type State = HmmState;

    fn shape(&self) -> Shape {
        self.shape
    }

    fn start(&self) -> HmmState {
        HmmState { belief: self.start.clone(), next: self.start.clone() }
    }

    fn distribution(&self, state: &mut HmmState, action: u32, out: &mut [f64]) {
        vector_times_matrix(&state.belief, &self.transitions[action as usize], &mut state.next);
        vector_times_matrix(&state.next, &self.emissions[action as usize], out);
    }

    fn advance(&self, state: &mut HmmState, step: Step) -> f64 {
        let (action, hidden) = (step.action as usize, self.shape.hides(step.symbol));
        vector_times_matrix(&state.belief, &self.transitions[action], &mut state.next);
        for (j, (belief, next)) in state.belief.iter_mut().zip(&state.next).enumerate() {
            let shows = self.emissions[action].row(j);
            *belief = next
                * if hidden {
                    shows[..self.shape.events()].iter().sum()
                } else {
                    shows[step.symbol as usize]
                };
        }
        let probability = normalize(&mut state.belief);
        if probability == 0.0 {
            state.belief.clone_from(&state.next);
        }
        if hidden { 1.0 } else { probability }
    }

    fn parameters(&self) -> usize {
        self.states() * (1 + self.shape.actions * (self.states() + self.shape.symbols))
    }

    fn validate(&self) -> Result<()> {
        let is_distribution = |row: &[f64]| {
            row.iter().all(|&p| p >= 0.0) && (row.iter().sum::<f64>() - 1.0).abs() < 1e-6
        };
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
