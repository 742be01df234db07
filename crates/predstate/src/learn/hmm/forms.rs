//! The two forms of hidden-state model: a random start and an M-step for each.

use rand::RngExt;
use rand_distr::Exp1;

use crate::Matrix;
use crate::data::{Sequences, Shape};
use crate::kernel::{Chain, Gradient, Operator, add_scaled, normalize};
use crate::model::ExpectedCounts;
use crate::model::{Hmm, Predictor, Process, Psr};
use crate::random::Random;

/// With no prior, EM takes unused entries toward 0 for ever. They stop here, far from the
/// subnormal numbers on which arithmetic is slow, and far below any effect on a likelihood.
const SMALLEST_PROBABILITY: f64 = 1e-30;

/// A model that Baum-Welch can train: an [`Hmm`], or a [`Psr`] that emits on transitions.
pub trait Trainable: Process + Clone + Send + Into<Predictor> {
    /// How many numbers such a model holds.
    fn size(shape: Shape, states: usize) -> usize;

    /// A random start, whose symbols are about as frequent as the data's.
    fn random(data: &Sequences, states: usize, random: &mut Random) -> Self;

    /// The model as the kernel takes it.
    fn as_chain(&self) -> Chain<'_>;

    /// The M-step, from this model's gradient. See [`maximize`].
    #[must_use]
    fn improved(&self, gradient: Gradient, prior: f64, is_stream: bool) -> Self;
}

/// The M-step: each row is its expected counts plus `prior`, over their sum. The prior is spread
/// evenly over states, and over symbols by their frequency. A stream starts from its average state.
fn maximize(shape: Shape, counts: ExpectedCounts, prior: f64, is_stream: bool) -> Hmm {
    let ExpectedCounts { mut start, mut transitions, mut emissions, .. } = counts;
    let (states, mut symbols) = (start.len(), vec![0.0; shape.symbols]);
    let (even, mut visits) = (vec![1.0 / states as f64; states], vec![0.0; states]);
    for shows in &emissions {
        for (j, visits) in visits.iter_mut().enumerate() {
            add_scaled(&mut symbols, 1.0, shows.row(j));
            *visits += shows.row(j).iter().sum::<f64>();
        }
    }
    if is_stream {
        start = visits;
    }
    estimate(&mut start, prior, &even);
    let frequencies = frequencies(symbols);
    for (moves, shows) in transitions.iter_mut().zip(&mut emissions) {
        for i in 0..states {
            estimate(moves.row_mut(i), prior, &even);
            estimate(shows.row_mut(i), prior, &frequencies);
        }
    }
    Hmm::new(shape, start, transitions, emissions)
}

impl Trainable for Hmm {
    fn size(shape: Shape, states: usize) -> usize {
        states * shape.actions * (states + shape.symbols)
    }

    /// At first a state emits alike after every action, which gives it one meaning for all.
    fn random(data: &Sequences, states: usize, random: &mut Random) -> Self {
        let (shape, even) = (data.shape(), vec![1.0 / states as f64; states]);
        let transitions = (0..shape.actions).map(|_| random_rows(states, &even, random)).collect();
        let shows = random_rows(states, &frequencies(data.symbol_counts()), random);
        Self::new(shape, even, transitions, vec![shows; shape.actions])
    }

    fn as_chain(&self) -> Chain<'_> {
        self.chain()
    }

    fn improved(&self, gradient: Gradient, prior: f64, is_stream: bool) -> Self {
        maximize(self.shape(), self.counts(gradient), prior, is_stream)
            .emitting_first(self.emits_first())
    }
}

/// An action's operators, side by side, make one stochastic matrix: states × (symbols · states).
impl Trainable for Psr {
    fn size(shape: Shape, states: usize) -> usize {
        shape.pairs().saturating_mul(states * states)
    }

    fn random(data: &Sequences, states: usize, random: &mut Random) -> Self {
        let spread = over_states(&frequencies(data.symbol_counts()), states);
        let joined = (0..data.shape().actions).map(|_| random_rows(states, &spread, random));
        from_joined(data.shape(), vec![1.0 / states as f64; states], joined)
    }

    fn as_chain(&self) -> Chain<'_> {
        self.chain()
    }

    fn improved(&self, gradient: Gradient, prior: f64, is_stream: bool) -> Self {
        let (shape, states) = (self.shape(), self.dimension());
        let mut joined = vec![Matrix::zeros(states, shape.symbols * states); shape.actions];
        let (mut symbols, mut visits) = (vec![0.0; shape.symbols], vec![0.0; states]);
        for (pair, (operator, by)) in self.operators().iter().zip(gradient.operators).enumerate() {
            let (action, symbol, mut by) =
                (pair / shape.symbols, pair % shape.symbols, by.into_iter());
            for i in 0..states {
                let counts = &mut joined[action].row_mut(i)[symbol * states..][..states];
                operator.for_each_in_row(i, |j, p| counts[j] = p * by.next().unwrap_or(0.0));
                symbols[symbol] += counts.iter().sum::<f64>();
                add_scaled(&mut visits, 1.0, counts);
            }
        }
        let starts = gradient.start.iter().zip(self.start_vector()).map(|(by, p)| by * p);
        let mut start = if is_stream { visits } else { starts.collect() };
        estimate(&mut start, prior, &vec![1.0 / states as f64; states]);
        let spread = over_states(&frequencies(symbols), states);
        for counts in &mut joined {
            (0..states).for_each(|i| estimate(counts.row_mut(i), prior, &spread));
        }
        from_joined(shape, start, joined)
    }
}

fn from_joined(shape: Shape, start: Vec<f64>, joined: impl IntoIterator<Item = Matrix>) -> Psr {
    let states = start.len();
    let split = |joined: Matrix| {
        (0..shape.symbols).map(move |o| {
            Operator::Dense(Matrix::from_fn(states, states, |i, j| joined[(i, o * states + j)]))
        })
    };
    Psr::new(shape, start, joined.into_iter().flat_map(split).collect(), vec![1.0; states])
}

/// Each symbol's frequency, shared evenly among the states that it may lead to.
fn over_states(frequencies: &[f64], states: usize) -> Vec<f64> {
    frequencies.iter().flat_map(|p| std::iter::repeat_n(p / states as f64, states)).collect()
}

/// Laplace's estimate, so that even a symbol that never occurs has some probability.
fn frequencies(mut counts: Vec<f64>) -> Vec<f64> {
    counts.iter_mut().for_each(|count| *count += 1.0);
    normalize(&mut counts);
    counts
}

/// Turns counts into a distribution. With no counts and no prior, it is `spread`.
fn estimate(counts: &mut [f64], prior: f64, spread: &[f64]) {
    add_scaled(counts, prior, spread);
    if normalize(counts) == 0.0 {
        counts.copy_from_slice(spread);
    }
    counts.iter_mut().for_each(|p| *p = p.max(SMALLEST_PROBABILITY));
}

/// Distributions scattered widely about `mean`: EM is slow to tell apart states that start alike.
fn random_rows(rows: usize, mean: &[f64], random: &mut Random) -> Matrix {
    let mut matrix =
        Matrix::from_fn(rows, mean.len(), |_, j| mean[j] * random.sample::<f64, _>(Exp1).powi(2));
    (0..rows).for_each(|i| estimate(matrix.row_mut(i), 0.0, mean));
    matrix
}
