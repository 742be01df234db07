//! A hidden-state model in the making, held as its expected counts.

use super::corpus::{FROM_AVERAGE, FROM_START, Layout};
use super::prior::{Estimate, Grouped};
use crate::Matrix;
use crate::kernel::beam::{Grid, Grids, MOST_STATES, Route};
use crate::kernel::{Operator, normalize};
use crate::model::{Hmm, Predictor, Psr};

/// The most entries in a model's moves or emissions.
const MOST_ENTRIES: usize = 1 << 20;
/// Visits that make a state more than a rounding error.
const IN_USE: f64 = 2.0;
/// How many times narrower than its prior a typical parameter of a visible state is: e⁴.
const PRECISION: f64 = 55.0;

/// How a model's operators are made of its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// `M(a,o) = T(a)·diag(O(o))`.
    States,
    /// `M(a,o) = T(a)·diag(O(a,o))`.
    StatesAndActions,
    /// `M(a,o)[i,j] = P(o | i, a)·P(j | i, a, o)`.
    Transitions,
}

#[derive(Clone)]
pub(super) struct Tally {
    pub layout: Layout,
    pub form: Form,
    pub counts: Grids,
    /// For each state, the sum of its squared posteriors in the last pass, if that was the beam's.
    pub squares: Vec<f32>,
}

impl Form {
    pub const ALL: [Self; 3] = [Self::Transitions, Self::States, Self::StatesAndActions];

    /// The number of square matrices of moves.
    pub fn movers(self, layout: Layout) -> usize {
        if self == Self::Transitions { layout.shape.pairs() } else { layout.shape.actions }
    }

    /// The number of distributions over symbols that a state has.
    fn emitters(self, layout: Layout) -> usize {
        if self == Self::States { 1 } else { layout.shape.actions }
    }

    /// The number of rows of shows. On transitions there is one, of ones.
    pub fn shows(self, layout: Layout) -> usize {
        if self == Self::Transitions { 1 } else { self.emitters(layout) * layout.shape.symbols }
    }

    /// The most states whose moves and emissions stay in the cache.
    pub fn room(self, layout: Layout) -> usize {
        let fitting = (MOST_ENTRIES / self.movers(layout)).isqrt();
        fitting.min(MOST_ENTRIES / self.shows(layout)).clamp(2, MOST_STATES)
    }

    pub fn routes(self, layout: Layout) -> Vec<Route> {
        let route = |pair: usize| {
            let mover = if self == Self::Transitions { pair } else { pair / layout.shape.symbols };
            Route { mover: mover as u32, shown: (pair % self.shows(layout)) as u32 }
        };
        let missing = |action: usize| match self {
            Self::Transitions => Route { mover: (layout.shape.pairs() + action) as u32, shown: 0 },
            _ => Route {
                mover: action as u32,
                shown: (self.shows(layout) + action % self.emitters(layout)) as u32,
            },
        };
        (0..layout.shape.pairs()).map(route).chain((0..layout.shape.actions).map(missing)).collect()
    }
}

impl Tally {
    /// One state that has seen nothing.
    pub fn new(layout: Layout, form: Form) -> Self {
        let [starts, moves, shows] =
            [2, form.movers(layout), form.shows(layout)].map(|rows| Grid::zeros(rows, 1));
        Self { layout, form, counts: Grids { starts, moves, shows }, squares: Vec::new() }
    }

    pub fn with_counts(&self, counts: Grids) -> Self {
        Self { counts, squares: Vec::new(), ..*self }
    }

    pub fn states(&self) -> usize {
        self.counts.moves.columns()
    }

    /// Whether a row of moves follows the end, so that where it leads does not matter.
    fn is_after_end(&self, row: usize) -> bool {
        let symbol = (row / self.states() % self.layout.shape.symbols) as u32;
        self.form == Form::Transitions && Some(symbol) == self.layout.shape.end()
    }

    /// Sends every move after the end to the busiest state, where it costs the least to state.
    pub fn gather_ends(&mut self) {
        let visits = self.visits();
        let busiest =
            (0..visits.len()).max_by(|&i, &j| visits[i].total_cmp(&visits[j])).unwrap_or(0);
        for row in 0..self.counts.moves.rows() {
            if self.is_after_end(row) {
                let total = self.counts.moves.total(row);
                self.counts.moves.row_mut(row).fill(0.0);
                self.counts.moves.row_mut(row)[busiest] = total;
            }
        }
    }

    /// How often each state is used.
    pub fn visits(&self) -> Vec<f32> {
        let (states, Grids { moves, shows, .. }) = (self.states(), &self.counts);
        let visits = |i: usize| {
            let left: f32 = (i..moves.rows()).step_by(states).map(|row| moves.total(row)).sum();
            let entered = || (0..shows.rows()).map(|row| shows.row(row)[i]).sum();
            if self.form == Form::Transitions { left } else { left.max(entered()) }
        };
        (0..states).map(visits).collect()
    }

    /// The counts of symbols: row `emitter × states + i` is state `i`'s.
    fn emissions(&self) -> Grid {
        let (states, symbols) = (self.states(), self.layout.shape.symbols);
        let mut found = Grid::zeros(self.form.emitters(self.layout) * states, symbols);
        for row in 0..found.rows() {
            let (first, i) = (row / states * symbols, row % states);
            for (pair, count) in (first..).zip(found.row_mut(row)) {
                *count = match self.form {
                    Form::Transitions => self.counts.moves.total(pair * states + i),
                    _ => self.counts.shows.row(pair)[i],
                };
            }
        }
        found
    }

    /// Applies `job` to the starts, the moves and the emissions, each grouped as its prior has it:
    /// a state behaves alike under its actions, and a symbol leads to few states.
    fn for_each_table<T>(&self, job: impl Fn(Grouped) -> T) -> [T; 3] {
        let (states, symbols) = (self.states(), self.layout.shape.symbols);
        let (by_state, by_symbol) = (|row| row % states, |row| row / states % symbols);
        let (Grids { starts, moves, .. }, emissions) = (&self.counts, &self.emissions());
        let starts = Grid::from_fn(1, states, |_, j| starts.row(FROM_START)[j]);
        let moves = match self.form {
            Form::Transitions => Grouped { counts: moves, groups: symbols, group_of: &by_symbol },
            _ => Grouped { counts: moves, groups: states, group_of: &by_state },
        };
        let emissions = match self.form.emitters(self.layout) {
            1 => Grouped { counts: emissions, groups: 1, group_of: &|_| 0 },
            _ => Grouped { counts: emissions, groups: states, group_of: &by_state },
        };
        let starts = Grouped { counts: &starts, groups: 1, group_of: &|_| 0 };
        [starts, moves, emissions].map(job)
    }

    /// The nats that it costs to state each state's parameters. Counts that are mostly guessed pin
    /// their parameters down less than counts that are seen, so they cost less.
    pub fn costs(&self) -> Vec<f64> {
        let [starts, moves, emissions] = self.for_each_table(|table| table.costs());
        let states = self.states();
        let mut costs = vec![starts[0] / states as f64; states];
        for rows in [moves, emissions] {
            rows.iter().enumerate().for_each(|(row, cost)| costs[row % states] += cost);
        }
        costs
            .iter()
            .zip(self.certainties())
            .map(|(cost, certainty)| cost * (certainty * PRECISION).ln_1p() / PRECISION.ln_1p())
            .collect()
    }

    /// The mean posterior of the true state: 1 if the data show it.
    pub fn certainty(&self) -> f64 {
        let (squares, visits): (f32, f32) = (self.squares.iter().sum(), self.visits().iter().sum());
        if squares > 0.0 { f64::from(squares / visits).min(1.0) } else { 1.0 }
    }

    /// For each state, the share of the variance in being there that the data explain.
    fn certainties(&self) -> Vec<f64> {
        let shows = &self.counts.shows;
        let entries = |i| (0..shows.rows()).map(|row| f64::from(shows.row(row)[i])).sum();
        let entries: Vec<f64> = (0..self.states()).map(entries).collect();
        let total: f64 = entries.iter().sum();
        let certainty = |(&square, entries): (&f32, f64)| {
            let (when_there, usually) = (f64::from(square) / entries, entries / total);
            if entries > IN_USE && usually < 0.999 {
                ((when_there - usually) / (1.0 - usually)).clamp(0.0, 1.0)
            } else {
                1.0
            }
        };
        self.squares.iter().zip(entries).map(certainty).collect()
    }

    /// The nats that it costs to state the model: its parameters and a nat a state, less the
    /// `ln k!` of naming the `k` states in use in any order.
    pub fn cost(&self) -> f64 {
        let in_use = self.visits().iter().filter(|&&visits| f64::from(visits) > IN_USE).count();
        self.costs().iter().map(|cost| cost + 1.0).sum::<f64>() - libm::lgamma(in_use as f64 + 1.0)
    }

    /// The M-step.
    pub fn probabilities(&self, estimate: Estimate) -> Grids {
        let (states, symbols) = (self.states(), self.layout.shape.symbols);
        let [start, mut moves, emissions] =
            self.for_each_table(|table| table.probabilities(estimate));
        let emission = |pair: usize, i| emissions.row(pair / symbols * states + i)[pair % symbols];
        let shows = if self.form == Form::Transitions {
            for row in 0..moves.rows() {
                let emission = emission(row / states, row % states);
                moves.row_mut(row).iter_mut().for_each(|p| *p *= emission);
            }
            Grid::from_fn(1, states, |_, _| 1.0)
        } else {
            Grid::from_fn(self.form.shows(self.layout), states, emission)
        };
        let visits = self.visits();
        let total = visits.iter().sum::<f32>() + states as f32;
        let starts = |row, j: usize| {
            if row == FROM_AVERAGE { (visits[j] + 1.0) / total } else { start.row(0)[j] }
        };
        Grids { starts: Grid::from_fn(2, states, starts), moves, shows }
    }

    /// The finished model, normalized again in `f64`.
    pub fn to_predictor(&self) -> Predictor {
        let Grids { starts, moves, shows } = self.probabilities(Estimate::Posterior);
        let (states, Layout { shape, is_stream, .. }) = (self.states(), self.layout);
        let stochastic = |rows: usize, columns: usize, entry: &dyn Fn(usize, usize) -> f32| {
            let mut matrix = Matrix::from_fn(rows, columns, |i, j| entry(i, j).into());
            (0..rows).for_each(|i| _ = normalize(matrix.row_mut(i)));
            matrix
        };
        let start = starts.row(if is_stream { FROM_AVERAGE } else { FROM_START });
        let start = stochastic(1, states, &|_, j| start[j]).into_values();
        let square =
            |mover: usize| stochastic(states, states, &|i, j| moves.row(mover * states + i)[j]);
        let emission = |pair: usize, i| match self.form {
            Form::Transitions => moves.total(pair * states + i),
            _ => shows.row(pair % shows.rows())[i],
        };
        let emissions = |action| {
            stochastic(states, shape.symbols, &|i, symbol| {
                emission(action * shape.symbols + symbol, i)
            })
        };
        let emissions: Vec<Matrix> = (0..shape.actions).map(emissions).collect();
        if self.form != Form::Transitions {
            return Hmm::new(shape, start, (0..shape.actions).map(square).collect(), emissions)
                .into();
        }
        let operator = |pair: usize| {
            let (emissions, next) = (&emissions[pair / shape.symbols], square(pair));
            Operator::Dense(Matrix::from_fn(states, states, |i, j| {
                emissions[(i, pair % shape.symbols)] * next[(i, j)]
            }))
        };
        Psr::new(shape, start, (0..shape.pairs()).map(operator).collect(), vec![1.0; states]).into()
    }
}
