//! A POMDP as its file gave it: sparse, with named states and rewards.

mod split;
mod tables;

use std::borrow::Cow;
use std::sync::OnceLock;

pub use tables::{Outcome, PomdpTables};

use super::{Hmm, Predictor, Process, Psr, Rewards};
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::kernel::{self, Operator, Sparse, dot, normalize};
use crate::limits::Limit;
use crate::{Error, Matrix, Result};

/// The probabilities that a POMDP stores, and the entries of its operators: half a GiB of them.
pub const ENTRIES: Limit = Limit { of: "entries in a POMDP", most: 1 << 25 };
/// States × actions, and states × actions × observations over 16: each takes room even if empty.
pub const ROWS: Limit = Limit { of: "rows in a POMDP", most: 1 << 22 };
/// How far from 1 a row may sum: files round to three decimals, and the sum itself is rounded.
pub const ROW_SUM_TOLERANCE: f64 = 1e-3 + 1e-12;

/// A partially observable Markov decision process: `M(a,o) = T(a)·diag(O(a,o))`.
///
/// It keeps its numbers as they were written, so that ranks can be exact for those decimals.
#[derive(Clone, Debug)]
pub struct Pomdp {
    shape: Shape,
    states: Vec<String>,
    written: PomdpTables,
    discount: Option<f64>,
    normalized: OnceLock<PomdpTables>,
}

/// The state of a [`Pomdp`].
#[derive(Clone, Debug)]
pub struct PomdpState {
    /// The probability of each hidden state after the last step.
    pub belief: Vec<f64>,
    next: Vec<f64>,
}

impl Pomdp {
    /// A model from the names of its states and its numbers.
    pub fn new(
        shape: Shape,
        states: Vec<String>,
        written: PomdpTables,
        discount: Option<f64>,
    ) -> Self {
        Self { shape, states, written, discount, normalized: OnceLock::new() }
    }

    /// Fails if a model of this size is past the limit of [`ROWS`].
    pub fn check_size(states: usize, actions: usize, observations: usize) -> Result<()> {
        ROWS.check_product(&[states, actions, observations.div_ceil(16)])
    }

    /// The names of the hidden states.
    pub fn states(&self) -> &[String] {
        &self.states
    }

    /// The factor on each later step's reward, if one was given.
    pub fn discount(&self) -> Option<f64> {
        self.discount
    }

    /// The numbers as they were written.
    pub fn written(&self) -> &PomdpTables {
        &self.written
    }

    /// The numbers with each row divided by its sum, and each reward an expectation.
    pub fn tables(&self) -> &PomdpTables {
        self.normalized.get_or_init(|| self.written.normalized(self.shape))
    }

    /// The expected reward of each action in each state, if it has rewards.
    pub fn rewards(&self) -> Option<Rewards> {
        let expected = self.tables().rewards.concat();
        (!expected.is_empty()).then(|| Rewards {
            by_action: Matrix::new(self.shape.actions, self.states.len(), expected),
            discount: self.discount,
        })
    }

    /// The same process with a sparse matrix for each step, labelled by the states' names.
    pub fn to_psr(&self) -> Result<Psr> {
        let (tables, states) = (self.tables(), self.states.len());
        let mut operators = Vec::with_capacity(self.shape.pairs());
        for action in 0..self.shape.actions {
            let mut entries = vec![Vec::new(); self.shape.symbols];
            for state in 0..states {
                for Outcome { next, observation, probability } in tables.outcomes(action, state) {
                    entries[observation].push((state, next, probability));
                }
            }
            operators.extend(entries.iter().map(|entries| {
                let mut rest = &entries[..];
                let rows = (0..states).map(|state| {
                    let row;
                    (row, rest) = rest.split_at(rest.iter().take_while(|e| e.0 == state).count());
                    row.iter().map(|&(_, next, probability)| (next, probability))
                });
                Operator::Sparse(Sparse::from_rows(states, rows))
            }));
        }
        let mut psr = Psr::new(self.shape, tables.start.clone(), operators, vec![1.0; states]);
        psr.labels.clone_from(&self.states);
        psr.rewards = self.rewards();
        Ok(psr)
    }

    /// `next = beliefᵀ·T(action)`.
    fn predict(&self, state: &mut PomdpState, action: u32) {
        spread(&state.belief, &self.tables().transitions[action as usize], &mut state.next);
    }

    /// A model's hidden states as a POMDP. Unless they emit after they move, and stay put after an
    /// end, each is split by the observations that it is entered with.
    pub fn of(predictor: &Predictor) -> Result<Cow<'_, Self>> {
        let is_over_for_good = |hmm: &Hmm| match hmm.shape().end() {
            None => true,
            Some(end) => (0..hmm.states()).all(|i| {
                let ends = hmm.emissions().iter().map(|shows| shows[(i, end as usize)]);
                let stays = hmm.transitions().iter().map(|moves| moves[(i, i)]);
                ends.clone().all(|p| p == 0.0) || ends.chain(stays).all(|p| p == 1.0)
            }),
        };
        match predictor.linear_part() {
            Some(Predictor::Pomdp(pomdp)) => return Ok(Cow::Borrowed(pomdp)),
            Some(Predictor::Hmm(hmm)) if !hmm.emits_first() && is_over_for_good(hmm) => {
                return Ok(Cow::Owned(Self::of_hmm(hmm)));
            }
            _ => {}
        }
        match predictor.to_psr().transpose()? {
            Some(psr) if psr.has_hidden_states() => Self::of_hidden_states(&psr).map(Cow::Owned),
            _ => Err(Error::input("the model has no hidden states that emit, as a POMDP needs")
                .help(hint!("write a .psr or .json file, or fit with {method=hmm}"))),
        }
    }

    fn of_hmm(hmm: &Hmm) -> Self {
        let sparse = |dense: &Matrix| {
            let row = |i| dense.row(i).iter().copied().enumerate().filter(|&(_, p)| p != 0.0);
            Sparse::from_rows(dense.columns(), (0..dense.rows()).map(row))
        };
        let tables = PomdpTables {
            start: hmm.start_vector().to_vec(),
            transitions: hmm.transitions().iter().map(sparse).collect(),
            emissions: hmm.emissions().iter().map(sparse).collect(),
            rewards: Vec::new(),
        };
        Self::new(hmm.shape(), (0..hmm.states()).map(|i| i.to_string()).collect(), tables, None)
    }
}

/// `out = weightsᵀ·table`.
fn spread(weights: &[f64], table: &Sparse, out: &mut [f64]) {
    out.fill(0.0);
    for (i, &weight) in weights.iter().enumerate().filter(|(_, weight)| **weight != 0.0) {
        table.row(i).for_each(|(j, value)| out[j] += weight * value);
    }
}

impl Process for Pomdp {
    type State = PomdpState;

    fn shape(&self) -> Shape {
        self.shape
    }

    fn start(&self) -> PomdpState {
        let belief = self.tables().start.clone();
        PomdpState { next: belief.clone(), belief }
    }

    fn distribution(&self, state: &mut PomdpState, action: u32, out: &mut [f64]) {
        self.predict(state, action);
        spread(&state.next, &self.tables().emissions[action as usize], out);
    }

    fn advance(&self, state: &mut PomdpState, step: Step) -> f64 {
        self.predict(state, step.action);
        let emissions = &self.tables().emissions[step.action as usize];
        let hidden = self.shape.is_missing(step.symbol);
        let fits =
            |o: usize| if hidden { o < self.shape.events() } else { o == step.symbol as usize };
        for (j, (belief, &next)) in state.belief.iter_mut().zip(&state.next).enumerate() {
            let shows = emissions.row(j).filter(|&(o, _)| fits(o));
            *belief = if next == 0.0 { 0.0 } else { shows.fold(0.0, |sum, (_, p)| sum + next * p) };
        }
        let probability = normalize(&mut state.belief);
        if probability == 0.0 {
            state.belief.clone_from(&state.next);
        }
        if hidden { 1.0 } else { probability }
    }

    fn expected_reward(&self, state: &PomdpState, action: u32) -> Option<f64> {
        let rewards = self.tables().rewards.chunks(self.states.len()).nth(action as usize)?;
        Some(dot(&rewards.concat(), &state.belief))
    }

    fn parameters(&self) -> usize {
        let PomdpTables { start, transitions, emissions, rewards } = &self.written;
        let entries = |table: &Sparse| (0..table.rows()).map(|i| table.row(i).len()).sum::<usize>();
        start.len()
            + transitions.iter().chain(emissions).map(entries).sum::<usize>()
            + rewards.iter().map(Vec::len).sum::<usize>()
    }

    fn validate(&self) -> Result<()> {
        let (tables, states, shape) = (&self.written, self.states.len(), self.shape);
        Self::check_size(states, shape.actions, shape.symbols)?;
        let is_distribution =
            |row: &mut dyn Iterator<Item = f64>| kernel::is_distribution(row, ROW_SUM_TOLERANCE);
        let are_stochastic = |tables: &[Sparse], width| {
            tables.len() == shape.actions
                && tables.iter().all(|table| {
                    table.has_size(states, width)
                        && (0..states).all(|i| is_distribution(&mut table.row(i).map(|(_, p)| p)))
                })
        };
        let starts =
            tables.start.len() == states && is_distribution(&mut tables.start.iter().copied());
        ensure(starts, "the start is not a distribution")?;
        let moves = shape.actions > 0 && are_stochastic(&tables.transitions, states);
        ensure(moves, "the transitions are not distributions")?;
        let shows = are_stochastic(&tables.emissions, shape.symbols);
        ensure(shows, "the observations are not distributions")?;
        ENTRIES.check(tables.outcome_count())?;
        let fit = |(row, rewards): (usize, &Vec<f64>)| {
            let outcomes = tables.outcomes(row / states, row % states);
            (rewards.len() == 1 || rewards.len() == outcomes.count())
                && rewards.iter().all(|reward| reward.is_finite())
        };
        let rewards = [0, shape.actions * states].contains(&tables.rewards.len())
            && tables.rewards.iter().enumerate().all(fit);
        ensure(rewards, "the rewards do not fit the model")?;
        let discounts = self.discount.is_none_or(|discount| (0.0..=1.0).contains(&discount));
        ensure(discounts, "the discount is not between 0 and 1")
    }
}
