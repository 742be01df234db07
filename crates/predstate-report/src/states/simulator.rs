//! The two ways to run a model through states that can be drawn.

use std::collections::BTreeMap;

use predstate::data::Step;
use predstate::model::{Predictor, Process, Psr, State};
use predstate::random::{Random, draw};

/// A move this unlikely is a learner's smoothing. There may be millions of them.
const NEGLIGIBLE: f64 = 1e-7;

/// A symbol, and the state that it leaves the model in.
pub type Successor = (u32, usize);

/// Successors with their weights.
#[derive(Clone, Default)]
pub struct WeightedMoves {
    pub outcomes: Vec<Successor>,
    pub weights: Vec<f64>,
}

impl FromIterator<(Successor, f64)> for WeightedMoves {
    fn from_iter<I: IntoIterator<Item = (Successor, f64)>>(weighted: I) -> Self {
        let (outcomes, weights) = weighted.into_iter().unzip();
        Self { outcomes, weights }
    }
}

/// A model that is in one of finitely many states at each step.
pub trait Simulator {
    /// Begins a run, and returns its first state.
    fn start(&mut self, random: &mut Random) -> usize;

    /// Draws what follows an action in the run's current state, if anything can.
    fn step(&mut self, from: usize, action: u32, random: &mut Random) -> Option<Successor>;

    /// What can follow an action in a state, each in proportion to its probability.
    fn outcomes(&self, from: usize, action: u32) -> WeightedMoves;
}

/// Runs a model through its own hidden states. Its outcomes are exact.
pub struct Hidden<'a> {
    psr: &'a Psr,
    rows: BTreeMap<(usize, u32), WeightedMoves>,
}

impl<'a> Hidden<'a> {
    pub fn new(psr: &'a Psr) -> Self {
        Self { psr, rows: BTreeMap::new() }
    }
}

impl Simulator for Hidden<'_> {
    fn start(&mut self, random: &mut Random) -> usize {
        draw(self.psr.start_vector(), random)
    }

    fn step(&mut self, from: usize, action: u32, random: &mut Random) -> Option<Successor> {
        if !self.rows.contains_key(&(from, action)) {
            self.rows.insert((from, action), self.outcomes(from, action));
        }
        let row = &self.rows[&(from, action)];
        row.outcomes.get(draw(&row.weights, random)).copied()
    }

    fn outcomes(&self, from: usize, action: u32) -> WeightedMoves {
        let mut row = Vec::new();
        for symbol in 0..self.psr.shape().symbols as u32 {
            self.psr.operator(Step { action, symbol }).for_each_in_row(from, |to, probability| {
                if probability > NEGLIGIBLE {
                    row.push(((symbol, to), probability));
                }
            });
        }
        row.into_iter().collect()
    }
}

/// Runs any model, and takes its last symbol for its state. Its outcomes are counts from the runs.
pub struct LastEvent<'a> {
    model: &'a Predictor,
    state: State,
    distribution: Vec<f64>,
    counts: BTreeMap<(usize, u32), BTreeMap<u32, f64>>,
}

impl<'a> LastEvent<'a> {
    pub fn new(model: &'a Predictor) -> Self {
        let distribution = vec![0.0; model.shape().symbols];
        Self { model, state: model.start(), distribution, counts: BTreeMap::new() }
    }
}

impl Simulator for LastEvent<'_> {
    fn start(&mut self, _: &mut Random) -> usize {
        self.state = self.model.start();
        self.distribution.len()
    }

    fn step(&mut self, from: usize, action: u32, random: &mut Random) -> Option<Successor> {
        self.model.distribution(&mut self.state, action, &mut self.distribution);
        let symbol = draw(&self.distribution, random) as u32;
        self.model.advance(&mut self.state, Step { action, symbol });
        *self.counts.entry((from, action)).or_default().entry(symbol).or_default() += 1.0;
        Some((symbol, symbol as usize))
    }

    fn outcomes(&self, from: usize, action: u32) -> WeightedMoves {
        let counts = self.counts.get(&(from, action)).into_iter().flatten();
        counts.map(|(&symbol, &count)| ((symbol, symbol as usize), count)).collect()
    }
}
