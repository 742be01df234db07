//! Two steps as one. With few symbols, `T·D(o)·T` can be worked out for each, which halves a pass.
//!
//! The result is a chain like any other: a pair's first symbol is its action, and picks the matrix.

use super::chain::{Chain, ChainForm};
use super::logs::LEAST_SUM;
use super::pass::SCORE_GRID;
use super::semiring::Semiring;
use super::underflow::SAFE_TRANSITION;
use super::{Gradient, add_scaled, dot, vectorized};
use crate::Matrix;
use crate::data::{Sequences, Shape};

/// With fewer states, a step's product is the lesser part of its cost.
const FEWEST_STATES: usize = 5;
const MOST_SYMBOLS: usize = 32;
/// The most numbers in the pairs' matrices: 512 KiB, which stay in the second cache.
const MOST_NUMBERS: usize = 1 << 16;
/// The data must have this many steps for each row of those matrices, to repay making them: as
/// sums, and as maxima.
const STEPS_A_ROW: [usize; 2] = [64, 512];
/// In shorter sequences, Viterbi's ties hang on the order of the additions.
const SHORTEST_PATHS: usize = 10_000;

/// A factored chain without actions and its data, two steps at a time.
pub(super) struct Pairs<'a> {
    single: Chain<'a>,
    /// What comes before a pair's first emission: `T`, and then any other matrix of a first step.
    leads: Vec<Matrix>,
    /// `L·D(o)·T` for each lead and symbol, and then the last lead, for a first step alone.
    matrices: Vec<Matrix>,
    emissions: [Matrix; 1],
    /// For Viterbi, the best state between each state and the one before, for each of the matrices.
    pub middles: Vec<u8>,
    pub data: Sequences,
}

impl<'a> Pairs<'a> {
    /// Nothing if it would not pay, an event is missing, or a state could be lost to underflow.
    pub fn new(single: Chain<'a>, data: &Sequences, semiring: Semiring) -> Option<Self> {
        let ChainForm::Factored { transitions: [moves], emissions: [emissions], emits_first } =
            single.form
        else {
            return None;
        };
        let (states, symbols, steps) = (moves.rows(), data.shape().symbols, data.symbols().len());
        let is_max = semiring == Semiring::Max;
        let pays = (FEWEST_STATES..=usize::from(u8::MAX)).contains(&states)
            && symbols <= MOST_SYMBOLS
            && symbols * states * states <= MOST_NUMBERS
            && steps >= STEPS_A_ROW[usize::from(is_max)] * symbols * states
            && !(is_max && steps < SHORTEST_PATHS * data.len());
        let last = || vectorized!(_simd => data.symbols().iter().fold(0, |a, &b| b.max(a)));
        if !pays || data.shape().is_missing(last()) {
            return None;
        }
        let identity = emits_first.then(|| Matrix::identity(states));
        let leads: Vec<_> = [moves.clone()].into_iter().chain(identity).collect();
        let (mut matrices, mut middles, mut emissions) =
            (Vec::new(), Vec::new(), emissions.clone());
        if is_max {
            let (moves, logs) = (each(moves, score), each(&emissions, score));
            for lead in leads.iter().map(|lead| each(lead, score)) {
                matrices.extend(
                    (0..symbols).map(|o| best_pair(&lead, (&logs, o), &moves, &mut middles)),
                );
            }
            middles.resize(middles.len() + states * states, 0);
            emissions = each(&logs, f64::exp);
        } else {
            for lead in &leads {
                matrices.extend((0..symbols).map(|o| emitting(lead, &emissions, o).times(moves)));
            }
        }
        let is_safe = |matrix: &Matrix| matrix.values().iter().all(|&p| p >= SAFE_TRANSITION);
        // A first step has no such floor, so what it leaves of the start is looked at.
        let opens_safely = |matrix: &Matrix| {
            (0..states).all(|j| dot(single.start, &matrix.column(j)) >= LEAST_SUM)
        };
        let (usual, opening) = matrices.split_at(symbols);
        let mut opening = opening.iter().chain(Some(moves).filter(|_| !emits_first));
        if !(usual.iter().all(is_safe) && opening.all(opens_safely)) {
            return None;
        }
        matrices.extend(leads.last().cloned());
        let data = in_pairs(data, leads.len());
        Some(Self { single, leads, matrices, emissions: [emissions], middles, data })
    }

    pub fn chain(&self) -> Chain<'_> {
        let (transitions, emissions) = (&self.matrices, &self.emissions);
        self.single.with_form(ChainForm::Factored { transitions, emissions, emits_first: false })
    }

    /// The gradient of the single steps' chain from that of this one, by the chain rule.
    pub fn single_gradient(&self, mut gradient: Gradient) -> Gradient {
        let (moves, [emissions]) = (&self.leads[0], &self.emissions);
        let states = moves.rows();
        let mut by_transition = vec![0.0; states * states];
        for (index, by_pair) in gradient.operators.drain(..).enumerate() {
            let (lead, symbol) = (index / emissions.columns(), index % emissions.columns());
            let Some(own) = self.leads.get(lead) else {
                add_scaled(&mut by_transition, f64::from(self.leads.len() == 1), &by_pair);
                break;
            };
            let (by_pair, first) =
                (Matrix::new(states, states, by_pair), emitting(own, emissions, symbol));
            let by_second = first.transposed().times(&by_pair);
            add_scaled(&mut by_transition, 1.0, by_second.values());
            for k in 0..states {
                gradient.emission_counts[0][(k, symbol)] += dot(by_second.row(k), moves.row(k));
            }
            if lead == 0 {
                let by_first = emitting(&by_pair.times_transposed(moves), emissions, symbol);
                add_scaled(&mut by_transition, 1.0, by_first.values());
            }
        }
        Gradient { operators: vec![by_transition], ..gradient }
    }
}

/// `matrix·D(symbol)`.
fn emitting(matrix: &Matrix, emissions: &Matrix, symbol: usize) -> Matrix {
    Matrix::from_fn(matrix.rows(), matrix.columns(), |i, j| matrix[(i, j)] * emissions[(j, symbol)])
}

fn each(matrix: &Matrix, map: fn(f64) -> f64) -> Matrix {
    Matrix::new(matrix.rows(), matrix.columns(), matrix.values().iter().copied().map(map).collect())
}

/// A logarithm, rounded as a pass would round it, so that equal paths tie in any order of adding.
fn score(probability: f64) -> f64 {
    (probability.ln() / SCORE_GRID).round_ties_even() * SCORE_GRID
}

/// `L·D(o)·T` in `(max, ×)`, from their scores. It notes each best middle state, the last of equals.
fn best_pair(
    lead: &Matrix,
    (emissions, o): (&Matrix, usize),
    moves: &Matrix,
    middles: &mut Vec<u8>,
) -> Matrix {
    let (states, first) = (moves.rows(), middles.len());
    let mut best = Matrix::from_fn(states, states, |_, _| f64::NEG_INFINITY);
    middles.resize(first + states * states, 0);
    let mut own = vec![0; states];
    for i in 0..states {
        for k in (0..states).filter(|&k| lead[(i, k)].is_finite()) {
            let so_far = lead[(i, k)] + emissions[(k, o)];
            for ((best, middle), last) in best.row_mut(i).iter_mut().zip(&mut own).zip(moves.row(k))
            {
                *middle = if so_far + last >= *best { k } else { *middle };
                *best = if so_far + last >= *best { so_far + last } else { *best };
            }
        }
        own.iter().enumerate().for_each(|(j, &k)| middles[first + j * states + i] = k as u8);
    }
    each(&best, f64::exp)
}

/// A sequence of odd length has its first step alone.
fn in_pairs(data: &Sequences, leads: usize) -> Sequences {
    let (shape, most) = (data.shape(), data.symbols().len() / 2 + data.len());
    let (mut firsts, mut seconds) = (Vec::with_capacity(most), Vec::with_capacity(most));
    let (opening, mut offsets) = (((leads - 1) * shape.symbols) as u32, vec![0]);
    for sequence in data.iter() {
        let (alone, pairs) = sequence.symbols.as_rchunks::<2>();
        firsts.extend(alone.iter().map(|_| shape.symbols as u32));
        firsts.extend(pairs.iter().map(|pair| pair[0]));
        seconds.extend(alone);
        seconds.extend(pairs.iter().map(|pair| pair[1]));
        if let Some(first) = firsts.get_mut(offsets[offsets.len() - 1]) {
            *first += opening;
        }
        offsets.push(seconds.len());
    }
    let shape = Shape { actions: leads * shape.symbols + 1, ..shape };
    Sequences::from_parts(shape, seconds, firsts, offsets, data.weights().to_vec())
}
