//! Many vectors over one block, laid out so that beliefs meet all of them in one matrix product.
//!
//! A tile holds 32 vectors side by side, a row a state, so a sparse belief reads only its own
//! rows. The numbers are `f32`: they choose a vector, whose value is then found in `f64`.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::belief::BeliefRows;
use crate::kernel::lanes::{LANES, Lanes};
use crate::kernel::vectorized;

const WIDTH: usize = 2 * LANES;
/// Beliefs that meet a tile together: their sums fill twelve of AVX2's sixteen registers.
const GROUP: usize = 3;
/// Smaller weights cannot change an `f32` sum, and might be slow subnormals.
const FAINTEST: f32 = 1e-20;
/// The work of one belief with one row of a tile.
const WORK_OF_A_ROW: f64 = 0.5;

/// One number of each vector of a tile.
type Row = [Lanes; 2];

#[derive(Clone, Debug, Default)]
pub(super) struct Bank {
    rows: usize,
    len: usize,
    tiles: Vec<Row>,
}

/// For some beliefs, how much of each vector of a bank fits under them.
pub(super) struct Ratios {
    /// The tiles in which any fits.
    tiles: Vec<usize>,
    /// For each of those, a row for each belief.
    ratios: Vec<Row>,
    beliefs: usize,
}

impl Bank {
    pub fn new(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    /// Adds a vector, from its nonzero entries.
    pub fn push(&mut self, entries: impl Iterator<Item = (usize, f64)>) {
        if self.len.is_multiple_of(WIDTH) {
            self.tiles.resize(self.tiles.len() + self.rows, Row::default());
        }
        self.len += 1;
        self.set(self.len - 1, entries);
    }

    pub fn set(&mut self, index: usize, entries: impl Iterator<Item = (usize, f64)>) {
        let tile = &mut self.tiles[index / WIDTH * self.rows..][..self.rows];
        let (half, lane) = (index % WIDTH / LANES, index % LANES);
        entries.for_each(|(row, value)| tile[row][half].0[lane] = value as f32);
    }

    /// For each belief, the index of the vector with the largest product. There must be one.
    pub fn best(&self, beliefs: BeliefRows, work: &mut f64) -> Vec<usize> {
        let (count, states) = (beliefs.len(), beliefs.states);
        if self.len == 1 {
            return vec![0; count];
        }
        let tiles = self.len.div_ceil(WIDTH);
        *work += 50.0 + WORK_OF_A_ROW * ((tiles + 2) * count * (states.len() + 6)) as f64;
        let mut leaders = vec![[Lanes([f32::NEG_INFINITY; LANES]), Lanes::default()]; count];
        vectorized!(simd => {
            let flush = |&weight: &f64| if (weight as f32).abs() < FAINTEST { 0.0 } else { weight as f32 };
            let weights: Vec<f32> = beliefs.weights.iter().map(flush).collect();
            for (t, tile) in self.tiles.chunks_exact(self.rows).enumerate() {
                let indices = indices(simd, t);
                let (zero, never) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, f32::NEG_INFINITY));
                let start = [
                    indices[0].simd_lt(self.len as f32).select(zero, never),
                    indices[1].simd_lt(self.len as f32).select(zero, never),
                ];
                fold_all::<_, false>(simd, tile, states, &weights, start, #[inline(always)] |k, sums| {
                    let (mut most, mut at) = (leaders[k][0].load(simd), leaders[k][1].load(simd));
                    for half in 0..2 {
                        at = sums[half].simd_gt(most).select(indices[half], at);
                        most = most.max(sums[half]);
                    }
                    leaders[k] = [most.into(), at.into()];
                });
            }
            let mut best = Vec::with_capacity(count);
            for [most, at] in &leaders {
                best.push(index_of_largest(most.load(simd), at.load(simd)).min(self.len - 1));
            }
            best
        })
    }

    /// `min b(s)/v(s)` for each belief `b` and each vector `v`. `supports` has a row with the
    /// number of each vector's nonzero entries.
    pub fn ratios(&self, supports: &Self, beliefs: BeliefRows, work: &mut f64) -> Ratios {
        let (count, states) = (beliefs.len(), beliefs.states);
        let (mut tiles, mut ratios) = (Vec::new(), Vec::new());
        if self.len == 0 {
            return Ratios { tiles, ratios, beliefs: count };
        }
        let is_partial = states.len() < self.rows;
        vectorized!(simd => {
            let inverses: Vec<f32> =
                beliefs.weights.iter().map(|&weight| 1.0 / (weight as f32).max(FAINTEST)).collect();
            let (zero, one) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 1.0));
            for (t, tile) in self.tiles.chunks_exact(self.rows).enumerate() {
                let mut start = [f32x16::splat(simd, FAINTEST); 2];
                if is_partial {
                    // A vector fits only if all its entries lie on the beliefs' states.
                    let (mut inside, mut any) = ([zero; 2], false);
                    for &state in states {
                        for half in 0..2 {
                            let entry = tile[state as usize][half].load(simd);
                            inside[half] += entry.simd_gt(zero).select(one, zero);
                        }
                    }
                    for half in 0..2 {
                        let fits = inside[half].simd_ge(supports.tiles[t][half].load(simd).max(one));
                        start[half] = fits.select(start[half], f32x16::splat(simd, 1.0 / FAINTEST));
                        any |= fits.any_true();
                    }
                    if !any {
                        continue;
                    }
                }
                tiles.push(t);
                fold_all::<_, true>(simd, tile, states, &inverses, start, #[inline(always)] |_, most| {
                    ratios.push([(one / most[0]).into(), (one / most[1]).into()]);
                });
            }
        });
        let screened = usize::from(is_partial) * self.len.div_ceil(WIDTH);
        let rows = ((tiles.len() + 2) * count + screened) * (states.len() + 6);
        *work += 80.0 + 1.5 * WORK_OF_A_ROW * rows as f64;
        Ratios { tiles, ratios, beliefs: count }
    }
}

impl Ratios {
    /// The vector whose ratio for one belief, times its entry in a row of `gains`, is largest,
    /// if that is above 0.
    pub fn best(&self, belief: usize, gains: &Bank, row: usize, work: &mut f64) -> Option<usize> {
        if self.tiles.is_empty() {
            return None;
        }
        *work += 10.0 + 2.0 * self.tiles.len() as f64;
        vectorized!(simd => {
            let (mut most, mut at) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
            for (k, &t) in self.tiles.iter().enumerate() {
                let (ratios, gains) =
                    (&self.ratios[k * self.beliefs + belief], &gains.tiles[t * gains.rows + row]);
                let indices = indices(simd, t);
                for half in 0..2 {
                    let gain = ratios[half].load(simd) * gains[half].load(simd);
                    at = gain.simd_gt(most).select(indices[half], at);
                    most = most.max(gain);
                }
            }
            if most.reduce_max() > 0.0 { Some(index_of_largest(most, at)) } else { None }
        })
    }
}

/// The index of each vector of a tile. An `f32` holds it exactly, up to 2²⁴.
#[inline(always)]
fn indices<S: Simd>(simd: S, tile: usize) -> [f32x16<S>; 2] {
    let first = Lanes(std::array::from_fn(|lane| lane as f32)).load(simd) + (tile * WIDTH) as f32;
    [first, first + LANES as f32]
}

/// The first of equals, so that the answer does not depend on which lane a vector is in.
#[inline(always)]
fn index_of_largest<S: Simd>(values: f32x16<S>, indices: f32x16<S>) -> usize {
    let is_largest = values.simd_ge(values.reduce_max());
    is_largest.select(indices, f32x16::splat(values.simd, f32::MAX)).reduce_min() as usize
}

/// Gives `done` each belief's `Σ weight·row` over a tile or, with `MAX`, its `max weight·row`.
#[inline(always)]
fn fold_all<S: Simd, const MAX: bool>(
    simd: S,
    tile: &[Row],
    states: &[u32],
    weights: &[f32],
    start: [f32x16<S>; 2],
    mut done: impl FnMut(usize, [f32x16<S>; 2]),
) {
    for (k, group) in weights.chunks(GROUP * states.len()).enumerate() {
        macro_rules! fold {
            ($count:expr) => {
                for (i, own) in
                    fold::<S, MAX, $count>(simd, tile, states, group, start).into_iter().enumerate()
                {
                    done(GROUP * k + i, own);
                }
            };
        }
        match group.len() {
            len if len == states.len() => fold!(1),
            len if len == 2 * states.len() => fold!(2),
            _ => fold!(GROUP),
        }
    }
}

#[inline(always)]
fn fold<S: Simd, const MAX: bool, const COUNT: usize>(
    simd: S,
    tile: &[Row],
    states: &[u32],
    weights: &[f32],
    start: [f32x16<S>; 2],
) -> [[f32x16<S>; 2]; COUNT] {
    let weights: [&[f32]; COUNT] =
        std::array::from_fn(|i| &weights[i * states.len()..][..states.len()]);
    let mut folded = [start; COUNT];
    for (k, &state) in states.iter().enumerate() {
        let row = &tile[state as usize];
        for i in 0..COUNT {
            let weight = f32x16::splat(simd, weights[i][k]);
            for half in 0..2 {
                let (entries, own) = (row[half].load(simd), folded[i][half]);
                folded[i][half] =
                    if MAX { own.max(entries * weight) } else { entries.mul_add(weight, own) };
            }
        }
    }
    folded
}
