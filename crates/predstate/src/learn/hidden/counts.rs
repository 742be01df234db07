//! A hidden-state model in training is held as its expected counts. This is their M-step.

use rand::RngExt;
use rand_distr::Exp1;

use super::family::{FROM_AVERAGE, FROM_START, Factoring, Family, HiddenModel};
use super::prior::{Estimator, Grouped};
use crate::kernel::Gradient;
use crate::kernel::beam::{Grid, Grids};
use crate::random::Random;

/// How often each start, transition and emission is expected to be used, given data.
#[derive(Clone)]
pub(in crate::learn) struct ExpectedCounts {
    pub family: Family,
    pub(super) grids: Grids,
    /// For each state, the sum of its squared posteriors in the last pass, if that was pruned.
    pub(super) squares: Vec<f32>,
}

impl ExpectedCounts {
    /// States that have seen nothing.
    pub fn zeros(family: Family, states: usize) -> Self {
        Self { family, grids: family.zeros(states), squares: Vec::new() }
    }

    pub(super) fn with_grids(&self, grids: Grids) -> Self {
        Self { family: self.family, grids, squares: Vec::new() }
    }

    /// Counts scattered widely about the symbols' frequencies, since EM is slow to tell apart
    /// states that start alike. A state emits alike after every action, so it has one meaning.
    pub fn random(family: Family, states: usize, symbols: &[f64], random: &mut Random) -> Self {
        let mut draw = |mean: f64| (mean * random.sample::<f64, _>(Exp1).powi(2)) as f32;
        let mut counts = Self::zeros(family, states);
        let of_symbol = |row: usize| symbols[row % symbols.len()] + 1.0;
        counts.grids.transitions = Grid::from_fn(family.matrices() * states, states, |row, _| {
            draw(if family.form == Factoring::Transitions { of_symbol(row / states) } else { 1.0 })
        });
        let emissions = Grid::from_fn(symbols.len(), states, |symbol, _| draw(of_symbol(symbol)));
        counts.grids.emissions.combine_rows(&emissions, &|row| row % symbols.len(), |_, own| own);
        counts
    }

    /// Adds the E-step of a model that began from this row of starts. A parameter times its
    /// derivative is its expected count.
    pub fn add_gradient(&mut self, model: &HiddenModel, start: usize, gradient: &Gradient) {
        let add = |counts: &mut [f32], parameters: &[f64], slopes: &[f64]| {
            let terms = counts.iter_mut().zip(parameters).zip(slopes);
            terms.for_each(|((count, parameter), slope)| *count += (parameter * slope) as f32);
        };
        let (states, symbols) = (self.states(), self.family.shape.symbols);
        let Grids { starts, transitions, emissions } = &mut self.grids;
        add(starts.row_mut(start), model.start(), &gradient.start);
        let matrices: Vec<_> = match model {
            HiddenModel::States(hmm) => hmm.transitions().iter().map(|m| m.values()).collect(),
            HiddenModel::Transitions(psr) => psr.operators().iter().map(|m| m.values()).collect(),
        };
        let slopes = gradient.operators.iter().flat_map(|own| own.chunks(states));
        let rows = matrices.iter().flat_map(|own| own.chunks(states)).zip(slopes);
        rows.enumerate().for_each(|(i, (row, slopes))| add(transitions.row_mut(i), row, slopes));
        for (action, own) in gradient.emission_counts.iter().enumerate() {
            for symbol in 0..symbols {
                let row = emissions.row_mut(action % self.family.emitters() * symbols + symbol);
                row.iter_mut().enumerate().for_each(|(j, count)| *count += own[(j, symbol)] as f32);
            }
        }
    }

    pub fn states(&self) -> usize {
        self.grids.starts.columns()
    }

    /// Sends every move after the end to the busiest state. Where it leads does not matter, and
    /// there it costs the least to state.
    pub fn gather_ends(&mut self) {
        let (states, Family { form, shape, .. }) = (self.states(), self.family);
        let Some(end) = shape.end().filter(|_| form == Factoring::Transitions) else { return };
        let busiest = busiest(&self.visits());
        for matrix in (end as usize..shape.pairs()).step_by(shape.symbols) {
            for i in 0..states {
                let row = self.grids.transitions.row_mut(matrix * states + i);
                let total = row.iter().sum();
                row.fill(0.0);
                row[busiest] = total;
            }
        }
    }

    /// How often each state is entered.
    pub(super) fn entries(&self) -> Vec<f32> {
        let mut sums = Grid::zeros(1, self.states());
        self.grids.transitions.fold_rows(&mut sums, &|_| 0, |sum, count| sum + count);
        sums.row(0).to_vec()
    }

    /// How often each state is used: left or, if states emit, entered.
    pub(super) fn visits(&self) -> Vec<f32> {
        let (states, left) = (self.states(), self.grids.transitions.totals());
        let left = (0..states).map(|i| left[i..].iter().step_by(states).sum::<f32>());
        match self.family.form {
            Factoring::Transitions => left.collect(),
            _ => left.zip(self.entries()).map(|(left, entered)| left.max(entered)).collect(),
        }
    }

    /// The counts of symbols: row `emitter × states + i` is state `i`'s.
    fn emissions(&self) -> Grid {
        let (states, symbols) = (self.states(), self.family.shape.symbols);
        let on_transitions = self.family.form == Factoring::Transitions;
        let left = if on_transitions { self.grids.transitions.totals() } else { Vec::new() };
        let mut found = Grid::zeros(self.family.emitters() * states, symbols);
        for row in 0..found.rows() {
            let (first, i) = (row / states * symbols, row % states);
            for (pair, count) in (first..).zip(found.row_mut(row)) {
                *count = match on_transitions {
                    true => left[pair * states + i],
                    false => self.grids.emissions.row(pair)[i],
                };
            }
        }
        found
    }

    /// Applies `job` to the starts, the transitions and the emissions, each grouped as its prior
    /// has it: a state behaves alike under its actions, and a symbol leads to few states.
    pub(super) fn for_each_distribution<T>(&self, job: impl Fn(Grouped) -> T) -> [T; 3] {
        let (states, symbols) = (self.states(), self.family.shape.symbols);
        let (by_state, by_symbol) = (|row| row % states, |row| row / states % symbols);
        let (Grids { starts, transitions, .. }, emissions) = (&self.grids, &self.emissions());
        let starts = Grid::from_fn(1, states, |_, j| starts.row(FROM_START)[j]);
        let transitions = match self.family.form {
            Factoring::Transitions => {
                Grouped { counts: transitions, groups: symbols, group_of: &by_symbol }
            }
            _ => Grouped { counts: transitions, groups: states, group_of: &by_state },
        };
        let emissions = match self.family.emitters() {
            1 => Grouped { counts: emissions, groups: 1, group_of: &|_| 0 },
            _ => Grouped { counts: emissions, groups: states, group_of: &by_state },
        };
        let starts = Grouped { counts: &starts, groups: 1, group_of: &|_| 0 };
        [starts, transitions, emissions].map(job)
    }

    /// The M-step.
    pub(super) fn probabilities(&self, estimator: Estimator) -> Grids {
        let (states, symbols) = (self.states(), self.family.shape.symbols);
        let [start, mut transitions, by_state] =
            self.for_each_distribution(|rows| rows.probabilities(estimator));
        let mut by_pair = Grid::zeros(self.family.emitters() * symbols, states);
        for row in 0..by_state.rows() {
            let (first, i) = (row / states * symbols, row % states);
            (first..).zip(by_state.row(row)).for_each(|(pair, &p)| by_pair.row_mut(pair)[i] = p);
        }
        let emissions = if self.family.form == Factoring::Transitions {
            transitions.scale_rows(&by_pair.entries_mut().map(|p| *p).collect::<Vec<_>>(), 0.0);
            Grid::from_fn(1, states, |_, _| 1.0)
        } else {
            by_pair
        };
        let entries = self.entries();
        let total = entries.iter().sum::<f32>() + states as f32;
        let starts = Grid::from_fn(2, states, |row, j| match row {
            FROM_AVERAGE => (entries[j] + 1.0) / total,
            _ => start.row(0)[j],
        });
        Grids { starts, transitions, emissions }
    }

    /// The M-step, as a finished model.
    pub fn model(&self, estimator: Estimator) -> HiddenModel {
        self.family.model(&self.probabilities(estimator), self.family.start())
    }
}

/// The state with the most visits.
pub(super) fn busiest(visits: &[f32]) -> usize {
    (0..visits.len()).max_by(|&i, &j| visits[i].total_cmp(&visits[j])).unwrap_or(0)
}
