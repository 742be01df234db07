//! An approximate forward-backward pass in `f32`, for searching over structures.
//!
//! At each step it keeps only the states whose belief passes a threshold, so a model that is
//! nearly sure of its state costs `states` a step, not `states²`.

mod grid;
mod merging;

use std::cell::Cell;

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, u32x16};

use super::lanes::{LANES, Lanes};
use super::vectorized;
pub(crate) use grid::Grid;

/// The most states that a pass takes.
pub(crate) const MOST_STATES: usize = 12 * LANES;

/// Where a step finds its parameters: it moves by `moves[mover]`, then `shows[shown]` weighs it.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub mover: u32,
    pub shown: u32,
}

/// A weighted stretch of steps, each an index into the routes.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    pub steps: &'a [u32],
    pub weight: f32,
    /// Its row of `starts`.
    pub start: usize,
}

/// A model's probabilities, or its expected counts. Every grid has a column a state.
#[derive(Clone)]
pub(crate) struct Grids {
    pub starts: Grid,
    /// Row `mover × states + i` is the move from state `i`.
    pub moves: Grid,
    pub shows: Grid,
}

impl Grids {
    pub fn zeros_like(&self) -> Self {
        let zeros = |grid: &Grid| Grid::zeros(grid.rows(), grid.columns());
        Self { starts: zeros(&self.starts), moves: zeros(&self.moves), shows: zeros(&self.shows) }
    }

    /// Every entry of every grid, without the padding.
    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        [&mut self.starts, &mut self.moves, &mut self.shows].into_iter().flat_map(Grid::entries_mut)
    }

    /// [`Grid::combine`] on each grid.
    pub fn combine(&mut self, other: &Self, merge: impl Fn(f32, f32) -> f32) {
        let pairs = [
            (&mut self.starts, &other.starts),
            (&mut self.moves, &other.moves),
            (&mut self.shows, &other.shows),
        ];
        for (own, other) in pairs {
            own.combine(other, &merge);
        }
    }
}

/// What a pass found, and what it cost.
#[derive(Default)]
pub(crate) struct Pass {
    /// For each state, the sum over the steps of its squared posterior.
    pub squares: Vec<f32>,
    pub log_likelihood: f64,
    pub steps: usize,
    /// The number of rows of `moves` that it read going forward.
    pub rows: usize,
}

/// A model ready to run.
#[derive(Clone, Copy)]
pub(crate) struct Beam<'a> {
    pub model: &'a Grids,
    pub routes: &'a [Route],
    /// The least belief that keeps a state.
    pub threshold: f32,
}

/// The states kept at each time of one piece, end to end.
#[derive(Default)]
struct Trail {
    states: Vec<u32>,
    beliefs: Vec<f32>,
    offsets: Vec<usize>,
    /// `1 / P(step)` for the step that led to each time.
    scales: Vec<f32>,
}

thread_local! {
    /// Kept between passes, since fresh pages would cost a short pass a third of its time.
    static TRAIL: Cell<Trail> = Cell::default();
}

/// Calls a method with the instruction set and the number of blocks in a row as constants.
macro_rules! specialized {
    ($beam:ident.$method:ident($($argument:expr),*)) => {
        vectorized!(simd => match $beam.model.moves.blocks_in_row() {
            1 => $beam.$method::<_, 1>(simd, $($argument),*),
            2 => $beam.$method::<_, 2>(simd, $($argument),*),
            3 => $beam.$method::<_, 3>(simd, $($argument),*),
            4 => $beam.$method::<_, 4>(simd, $($argument),*),
            6 => $beam.$method::<_, 6>(simd, $($argument),*),
            8 => $beam.$method::<_, 8>(simd, $($argument),*),
            _ => $beam.$method::<_, 12>(simd, $($argument),*),
        })
    };
}
use specialized;

impl Beam<'_> {
    /// The expected counts of the pieces.
    pub fn counts(self, pieces: &[Piece]) -> (Grids, Pass) {
        let mut counts = self.model.zeros_like();
        let mut pass = Pass { squares: vec![0.0; counts.moves.columns()], ..Pass::default() };
        let mut trail = TRAIL.take();
        for piece in pieces {
            specialized!(self.forward(piece, &mut trail, &mut pass));
            specialized!(self.backward(piece, &trail, &mut counts, &mut pass.squares));
        }
        TRAIL.set(trail);
        counts.moves.combine(&self.model.moves, |gradient, probability| gradient * probability);
        (counts, pass)
    }

    #[inline(always)]
    fn forward<S: Simd, const V: usize>(
        self,
        simd: S,
        piece: &Piece,
        trail: &mut Trail,
        pass: &mut Pass,
    ) {
        let (moves, shows) = (self.model.moves.as_rows::<V>(), self.model.shows.as_rows::<V>());
        let states = self.model.moves.columns();
        trail.offsets.clear();
        trail.offsets.push(0);
        trail.scales.clear();
        let (mut from, mut to) = (0, 0);
        let (mut product, mut log_likelihood) = (1.0, 0.0);
        let mut belief = load(simd, &self.model.starts.as_rows::<V>()[piece.start]);
        for time in 0..=piece.steps.len() {
            if trail.states.len() < to + V * LANES {
                trail.states.resize(2 * (to + V * LANES), 0);
                trail.beliefs.resize(2 * (to + V * LANES), 0.0);
            }
            let total = sum(belief);
            let (scale, least) = (1.0 / total, total * self.threshold);
            for (block, belief) in belief.into_iter().enumerate() {
                let kept = belief.simd_gt(least);
                let numbers = u32x16::from_fn(simd, |lane| (block * LANES + lane) as u32);
                numbers.compress(kept).store_slice(&mut trail.states[to..to + LANES]);
                (belief.compress(kept) * scale).store_slice(&mut trail.beliefs[to..to + LANES]);
                to += kept.to_bitmask().count_ones() as usize;
            }
            trail.offsets.push(to);
            trail.scales.push(scale);
            product *= f64::from(total);
            if product < 1e-200 {
                log_likelihood += std::mem::replace(&mut product, 1.0).ln();
            }
            let Some(&step) = piece.steps.get(time) else { break };
            let Route { mover, shown } = self.routes[step as usize];
            let moves = &moves[mover as usize * states..][..states];
            belief = [f32x16::splat(simd, 0.0); V];
            for (&state, &weight) in trail.states[from..to].iter().zip(&trail.beliefs[from..to]) {
                let row = load(simd, &moves[state as usize]);
                for block in 0..V {
                    belief[block] = row[block].mul_add(weight, belief[block]);
                }
            }
            let show = load(simd, &shows[shown as usize]);
            for block in 0..V {
                belief[block] *= show[block];
            }
            from = to;
        }
        pass.log_likelihood += f64::from(piece.weight) * (log_likelihood + product.ln());
        pass.steps += piece.steps.len();
        pass.rows += to;
    }

    /// Adds `α⊗β` to the moves, and `α∘β` to the shows and the starts.
    #[inline(always)]
    fn backward<S: Simd, const V: usize>(
        self,
        simd: S,
        piece: &Piece,
        trail: &Trail,
        counts: &mut Grids,
        squares: &mut [f32],
    ) {
        let (moves, shows) = (self.model.moves.as_rows::<V>(), self.model.shows.as_rows::<V>());
        let states = self.model.moves.columns();
        let gradients = counts.moves.as_rows_mut::<V>();
        let per_copy = 1.0 / piece.weight;
        let mut future = [Lanes::default(); V];
        for (state, _) in trail.at(piece.steps.len()) {
            future[state / LANES].0[state % LANES] = piece.weight;
        }
        for (time, &step) in piece.steps.iter().enumerate().rev() {
            let Route { mover, shown } = self.routes[step as usize];
            let visits = counts.shows.row_mut(shown as usize);
            for (state, belief) in trail.at(time + 1) {
                let posterior = belief * future[state / LANES].0[state % LANES];
                visits[state] += posterior;
                squares[state] += posterior * posterior * per_copy;
            }
            let (mut ahead, show) = (load(simd, &future), load(simd, &shows[shown as usize]));
            for block in 0..V {
                ahead[block] *= show[block] * trail.scales[time + 1];
            }
            future = [Lanes::default(); V];
            let moves = &moves[mover as usize * states..][..states];
            let gradients = &mut gradients[mover as usize * states..][..states];
            for (state, belief) in trail.at(time) {
                let (row, gradient) = (load(simd, &moves[state]), load(simd, &gradients[state]));
                let mut total = f32x16::splat(simd, 0.0);
                for block in 0..V {
                    total = row[block].mul_add(ahead[block], total);
                    ahead[block]
                        .mul_add(belief, gradient[block])
                        .store_array(&mut gradients[state][block].0);
                }
                future[state / LANES].0[state % LANES] = total.reduce_sum();
            }
        }
        for (state, belief) in trail.at(0) {
            counts.starts.row_mut(piece.start)[state] +=
                belief * future[state / LANES].0[state % LANES];
        }
    }
}

impl Trail {
    /// The states kept at a time, each with its belief.
    #[inline(always)]
    fn at(&self, time: usize) -> impl Iterator<Item = (usize, f32)> {
        let range = self.offsets[time]..self.offsets[time + 1];
        self.states[range.clone()]
            .iter()
            .zip(&self.beliefs[range])
            .map(|(&state, &belief)| (state as usize, belief))
    }
}

#[inline(always)]
fn load<S: Simd, const V: usize>(simd: S, row: &[Lanes; V]) -> [f32x16<S>; V] {
    let mut vectors = [f32x16::splat(simd, 0.0); V];
    for block in 0..V {
        vectors[block] = row[block].load(simd);
    }
    vectors
}

#[inline(always)]
fn sum<S: Simd, const V: usize>(vectors: [f32x16<S>; V]) -> f32 {
    let mut total = vectors[0];
    for &vector in &vectors[1..] {
        total += vector;
    }
    total.reduce_sum()
}
