//! The numbers of a POMDP, as sparse tables.

use crate::data::Shape;
use crate::kernel::{Sparse, normalize};

/// The numbers of a POMDP. Each distribution counts as divided by its sum.
#[derive(Clone, Debug)]
pub struct PomdpTables {
    /// The belief before the first action.
    pub start: Vec<f64>,
    /// For each action, `P(next state | state)`, a row a state.
    pub transitions: Vec<Sparse>,
    /// For each action, `P(observation | the state moved to)`, a row a state.
    pub emissions: Vec<Sparse>,
    /// For each action and then each state, either one reward, or one for each of the
    /// [`outcomes`](Self::outcomes). Empty if there are no rewards.
    pub rewards: Vec<Vec<f64>>,
}

/// What can follow an action in a state.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The state moved to.
    pub next: usize,
    /// The observation shown there.
    pub observation: usize,
    /// The product of the two tables' entries.
    pub probability: f64,
}

impl PomdpTables {
    /// Everything that can follow an action in a state, in the order of the tables' entries.
    pub fn outcomes(&self, action: usize, state: usize) -> impl Iterator<Item = Outcome> {
        self.transitions[action].row(state).flat_map(move |(next, moves)| {
            let outcome = move |(observation, shows): (usize, f64)| Outcome {
                next,
                observation,
                probability: moves * shows,
            };
            self.emissions[action].row(next).map(outcome)
        })
    }

    /// The number of [`outcomes`](Self::outcomes) of all actions in all states.
    pub fn outcome_count(&self) -> usize {
        let of_action = |(moves, shows): (&Sparse, &Sparse)| -> usize {
            let entries = (0..moves.rows()).flat_map(|state| moves.row(state));
            entries.map(|(next, _)| shows.row(next).len()).sum()
        };
        self.transitions.iter().zip(&self.emissions).map(of_action).sum()
    }

    /// Rows that sum to 1, and one expected reward for each action and state.
    pub(super) fn normalized(&self, shape: Shape) -> Self {
        let states = self.start.len();
        let divide = |tables: &[Sparse], width| {
            let divided = |table: &Sparse| {
                let row = |i| {
                    let total: f64 = table.row(i).map(|(_, weight)| weight).sum();
                    table.row(i).map(move |(j, weight)| (j, weight / total))
                };
                Sparse::from_rows(width, (0..states).map(row))
            };
            tables.iter().map(divided).collect()
        };
        let mut tables = Self {
            start: self.start.clone(),
            transitions: divide(&self.transitions, states),
            emissions: divide(&self.emissions, shape.symbols),
            rewards: Vec::new(),
        };
        normalize(&mut tables.start);
        let expected = |(row, rewards): (usize, &Vec<f64>)| match rewards[..] {
            [reward] => vec![reward],
            _ => {
                let outcomes = tables.outcomes(row / states, row % states).zip(rewards);
                vec![outcomes.map(|(outcome, reward)| outcome.probability * reward).sum()]
            }
        };
        tables.rewards = self.rewards.iter().enumerate().map(expected).collect();
        tables
    }
}
