//! Small POMDPs with hidden redundancy, and their probabilities by summing over paths.

use predstate::Model;
use predstate::algebra::sequences_up_to;
use predstate::data::{Alphabet, Shape, Step, Vocabulary};
use predstate::kernel::Sparse;
use predstate::model::pomdp::PomdpTables;
use predstate::model::{Pomdp, Psr};
use predstate::random::{self, Random};
use rand::RngExt;

pub const SHAPE: Shape = Shape { symbols: 2, actions: 2, ends: false };

/// A distribution in whole eighths, so that mixtures of them are short decimals.
fn eighths(size: usize, random: &mut Random) -> Vec<f64> {
    let mut row = vec![0.0; size];
    [0.5, 0.25, 0.125, 0.125].iter().for_each(|share| row[random.random_range(0..size)] += share);
    row
}

/// Of its 3 to 5 states, the last moves as a mixture of the first two, or as the first.
pub fn pomdp(seed: u64) -> Pomdp {
    let random = &mut random::stream(seed, 0);
    let (states, share) = (random.random_range(3..=5), [0.25, 1.0][random.random_range(0..2)]);
    let sparse = |rows: Vec<Vec<f64>>| {
        let entries = |row: Vec<f64>| row.into_iter().enumerate().filter(|&(_, p)| p > 0.0);
        Sparse::from_rows(rows[0].len(), rows.into_iter().map(entries))
    };
    let start = eighths(states, random);
    let mut tables = PomdpTables { start, transitions: vec![], emissions: vec![], rewards: vec![] };
    for _ in 0..SHAPE.actions {
        let mut moves: Vec<_> = (1..states).map(|_| eighths(states, random)).collect();
        moves
            .push((0..states).map(|j| share * moves[0][j] + (1.0 - share) * moves[1][j]).collect());
        tables.transitions.push(sparse(moves));
        tables.emissions.push(sparse((0..states).map(|_| eighths(2, random)).collect()));
        tables.rewards.extend((0..states).map(|_| vec![f64::from(random.random_bool(0.2))]));
    }
    Pomdp::new(SHAPE, Alphabet::numbered(states).into_names(), tables, Some(0.9))
}

pub fn named(model: impl Into<predstate::model::Predictor>) -> Model {
    let (events, actions) = (["x", "y"].into_iter().collect(), ["a", "b"].into_iter().collect());
    Model::new(Vocabulary { events, actions, ends: false }, model, 0.0)
}

pub fn linear(model: &Model) -> Psr {
    model.predictor().to_psr().unwrap().unwrap().into_owned()
}

pub fn tests_up_to(length: usize) -> Vec<Vec<Step>> {
    sequences_up_to(SHAPE, length).unwrap()
}

/// `P(test)` from one state, or its product with the reward of an action taken afterwards.
pub fn from_state(pomdp: &Pomdp, state: usize, test: &[Step], reward: Option<usize>) -> f64 {
    let tables = pomdp.written();
    let Some((step, rest)) = test.split_first() else {
        return reward.map_or(1.0, |action| tables.rewards[action * tables.start.len() + state][0]);
    };
    let paths = tables.outcomes(step.action as usize, state);
    let paths = paths.filter(|path| path.observation == step.symbol as usize);
    paths.map(|path| path.probability * from_state(pomdp, path.next, rest, reward)).sum()
}

pub fn over_paths(pomdp: &Pomdp, test: &[Step], reward: Option<usize>) -> f64 {
    let start = pomdp.written().start.iter().enumerate();
    start.map(|(state, p)| p * from_state(pomdp, state, test, reward)).sum()
}

pub fn rank(matrix: &predstate::Matrix) -> usize {
    matrix.svd().unwrap().values.iter().filter(|&&value| value > 1e-12).count()
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
}
