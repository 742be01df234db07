//! The forms of hidden-state model, and the way between their grids and their matrices.

use serde::{Deserialize, Serialize};

use crate::Matrix;
use crate::data::{Sequences, Shape};
use crate::kernel::beam::{Grid, Grids, MOST_STATES, Route};
use crate::kernel::{Chain, Operator, normalize};
use crate::model::{Hmm, Predictor, Psr};

/// The row of starts for a sequence's beginning.
pub(super) const FROM_START: usize = 0;
/// The row of starts for a stretch that begins anywhere: the average state.
pub(super) const FROM_AVERAGE: usize = 1;
/// The most entries in a search's transitions or emissions: 4 MiB, which stay in the cache.
const MOST_ENTRIES: usize = 1 << 20;

/// How a model's operators are made of its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::learn) enum Factoring {
    /// `M(a,o) = T(a)·diag(O(o))`.
    States,
    /// `M(a,o) = T(a)·diag(O(a,o))`.
    StatesAndActions,
    /// `M(a,o)[i,j] = P(o | i, a)·P(j | i, a, o)`.
    Transitions,
}

impl Factoring {
    pub const ALL: [Self; 3] = [Self::Transitions, Self::States, Self::StatesAndActions];
}

/// The models of one form for one kind of data, with any number of states.
#[derive(Clone, Copy, Debug)]
pub(in crate::learn) struct Family {
    pub form: Factoring,
    pub shape: Shape,
    pub is_stream: bool,
}

/// A hidden-state model in `f64`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum HiddenModel {
    /// Its states emit.
    States(Box<Hmm>),
    /// It emits on transitions.
    Transitions(Box<Psr>),
}

impl Family {
    pub fn new(form: Factoring, data: &Sequences) -> Self {
        Self { form, shape: data.shape(), is_stream: data.is_stream() }
    }

    /// The number of square matrices of transitions.
    pub fn matrices(self) -> usize {
        if self.form == Factoring::Transitions { self.shape.pairs() } else { self.shape.actions }
    }

    /// The number of distributions over symbols that a state has.
    pub(super) fn emitters(self) -> usize {
        if self.form == Factoring::States { 1 } else { self.shape.actions }
    }

    /// The number of rows of emissions. On transitions there is one, of ones.
    pub(super) fn emission_rows(self) -> usize {
        if self.form == Factoring::Transitions { 1 } else { self.emitters() * self.shape.symbols }
    }

    /// The numbers that a model with this many states holds.
    pub fn size(self, states: usize) -> usize {
        (self.matrices() * states + self.emission_rows()).saturating_mul(states)
    }

    /// The most states that a search takes.
    pub(super) fn room(self) -> usize {
        let fitting = (MOST_ENTRIES / self.matrices()).isqrt();
        fitting.min(MOST_ENTRIES / self.emission_rows()).clamp(2, MOST_STATES)
    }

    pub(super) fn zeros(self, states: usize) -> Grids {
        let [starts, transitions, emissions] = [2, self.matrices() * states, self.emission_rows()]
            .map(|rows| Grid::zeros(rows, states));
        Grids { starts, transitions, emissions }
    }

    /// The rows of missing events come after those of the pairs.
    pub(super) fn routes(self) -> Vec<Route> {
        let (symbols, pairs) = (self.shape.symbols, self.shape.pairs());
        let route = |action: usize, symbol: usize| {
            let row = |action, first_missing| match symbol < symbols {
                true => (action * symbols + symbol) as u32,
                false => (first_missing + action) as u32,
            };
            match self.form {
                Factoring::Transitions => Route { transitions: row(action, pairs), emissions: 0 },
                _ => Route {
                    transitions: action as u32,
                    emissions: row(action % self.emitters(), self.emission_rows()),
                },
            }
        };
        let of_action = |action| (0..=symbols).map(move |symbol| route(action, symbol));
        (0..self.shape.actions).flat_map(of_action).collect()
    }

    /// The row of starts that a finished model takes.
    pub fn start(self) -> usize {
        if self.is_stream { FROM_AVERAGE } else { FROM_START }
    }

    /// The model with these probabilities and this row of starts, normalized again in `f64`.
    pub(super) fn model(self, probabilities: &Grids, start: usize) -> HiddenModel {
        let (Grids { starts, transitions, emissions }, shape) = (probabilities, self.shape);
        let states = starts.columns();
        let mut start: Vec<f64> = starts.row(start).iter().map(|&p| p.into()).collect();
        normalize(&mut start);
        let square = |matrix: usize| {
            let rows = (0..states).flat_map(|i| transitions.row(matrix * states + i));
            Matrix::new(states, states, rows.map(|&p| p.into()).collect())
        };
        let mut squares: Vec<Matrix> = (0..self.matrices()).map(square).collect();
        let group = self.matrices() / shape.actions;
        squares.chunks_mut(group).for_each(normalize_together);
        if self.form == Factoring::Transitions {
            let operators = squares.into_iter().map(Operator::Dense).collect();
            let model = Psr::new(shape, start, operators, vec![1.0; states]);
            return HiddenModel::Transitions(model.into());
        }
        let of_action = |action: usize| {
            let first = action % self.emitters() * shape.symbols;
            let mut own =
                Matrix::from_fn(states, shape.symbols, |j, o| emissions.row(first + o)[j].into());
            normalize_together(std::slice::from_mut(&mut own));
            own
        };
        let emissions = (0..shape.actions).map(of_action).collect();
        HiddenModel::States(Hmm::new(shape, start, squares, emissions).into())
    }
}

/// Makes each row of the matrices, side by side, a distribution.
fn normalize_together(matrices: &mut [Matrix]) {
    for i in 0..matrices[0].rows() {
        let scale = 1.0 / matrices.iter().flat_map(|matrix| matrix.row(i)).sum::<f64>();
        matrices.iter_mut().flat_map(|matrix| matrix.row_mut(i)).for_each(|p| *p *= scale);
    }
}

impl HiddenModel {
    /// A model that a trainer finished, for more training.
    pub(in crate::learn) fn of(predictor: &Predictor) -> Option<Self> {
        match predictor {
            Predictor::Hmm(model) => Some(Self::States(model.clone())),
            Predictor::Psr(model) => Some(Self::Transitions(model.clone())),
            _ => None,
        }
    }

    /// The model as the kernel takes it.
    pub fn chain(&self) -> Chain<'_> {
        match self {
            Self::States(model) => model.chain(),
            Self::Transitions(model) => model.chain(),
        }
    }

    /// The belief before the first step.
    pub fn start(&self) -> &[f64] {
        match self {
            Self::States(model) => model.start_vector(),
            Self::Transitions(model) => model.start_vector(),
        }
    }

    /// The narrowest form that it has.
    pub(in crate::learn) fn form(&self) -> Factoring {
        let Self::States(model) = self else { return Factoring::Transitions };
        let is_shared = model.emissions().iter().all(|own| *own == model.emissions()[0]);
        if is_shared { Factoring::States } else { Factoring::StatesAndActions }
    }
}

impl From<HiddenModel> for Predictor {
    fn from(model: HiddenModel) -> Self {
        match model {
            HiddenModel::States(model) => Self::Hmm(model),
            HiddenModel::Transitions(model) => Self::Psr(model),
        }
    }
}
