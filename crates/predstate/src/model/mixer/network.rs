//! The network that weighs the votes, and its gradient.
//!
//! ```text
//! step  = relu(Σ W·input)
//! a(o)  = B·step + e(o) + Σ V·vote(o)
//! z(o)  = ln P_backoff(o) + (g + G·step)·relu(a(o)) + u(o)·step
//! ```
//!
//! A candidate's hidden layer is one vector wide, so a vote costs two vector multiplications.

use std::iter::repeat_n;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use rand::RngExt;

use super::format::{DISTINGUISHED, FLOOR, VISIBLE_LAGS, WIDTH};
use super::rows::WeightRows;
use super::{ContextSet, Votes};
use crate::kernel::lanes::{LANES, Lanes};
use crate::kernel::vectorized;
use crate::random::Random;

/// Hidden weights start within this of 0.
const FIRST_SPREAD: f32 = 0.25;
/// The first lane starts by carrying the back-off's own logit, so that a gate can soon temper it.
const BACKOFF_CARRY: f32 = 6.0;
/// Learned weights stay near 1. Up to this size, no sum can overflow.
const LARGEST_WEIGHT: f32 = 1e3;

/// The weights of each value of an input.
type InputRow = [[Lanes; WIDTH]; 3];
/// The weights of a source's 1 and two values, and of a vote's two values.
type SourceRow = [Lanes; 5];

#[derive(Clone, Debug)]
pub(crate) struct Network {
    /// `W`.
    pub(crate) inputs: Vec<InputRow>,
    /// `V`.
    pub(crate) sources: Vec<SourceRow>,
    /// `B` and `G` for each unit of the step, and last 0 and `g`.
    pub(crate) units: Vec<[Lanes; 2]>,
    /// `u(o)`, and then `e(o)`.
    pub(crate) symbols: Vec<[Lanes; WIDTH + 1]>,
}

/// What a forward pass leaves for the backward pass.
#[derive(Debug, Default)]
pub(crate) struct Activations {
    step: [Lanes; WIDTH],
    gate: Lanes,
    /// `a(o)`, which the backward pass replaces with its gradient.
    hidden: Vec<Lanes>,
    pub logits: Vec<f32>,
}

impl Network {
    /// A network that predicts as the back-off does: whatever reaches a logit starts at 0.
    pub fn new(set: &ContextSet, random: &mut Random) -> Self {
        let mut network = Self::zeros(WeightRows::of(set));
        let [inputs, sources, ..] = network.arrays_mut();
        for weight in inputs.iter_mut().chain(sources).flat_map(|lanes| &mut lanes.0) {
            *weight = random.random_range(-FIRST_SPREAD..FIRST_SPREAD);
        }
        network.sources[WeightRows::of(set).backoff()][4].0[0] = BACKOFF_CARRY;
        network
    }

    fn zeros(rows: WeightRows) -> Self {
        Self {
            inputs: vec![Default::default(); rows.inputs()],
            sources: vec![Default::default(); rows.sources()],
            units: vec![Default::default(); WIDTH * LANES + 1],
            symbols: vec![Default::default(); rows.symbols],
        }
    }

    fn arrays(&self) -> [&[Lanes]; 4] {
        let Self { inputs, sources, units, symbols } = self;
        let inputs = inputs.as_flattened().as_flattened();
        [inputs, sources.as_flattened(), units.as_flattened(), symbols.as_flattened()]
    }

    pub(super) fn arrays_mut(&mut self) -> [&mut [Lanes]; 4] {
        let Self { inputs, sources, units, symbols } = self;
        let inputs = inputs.as_flattened_mut().as_flattened_mut();
        [inputs, sources.as_flattened_mut(), units.as_flattened_mut(), symbols.as_flattened_mut()]
    }

    /// Rounds each sixteen weights to a byte apiece, which moves them about as far as one update
    /// does, and clears those that are never read. A file then takes a fifth of the room.
    pub(super) fn round(&mut self, set: &ContextSet) {
        let rows = WeightRows::of(set);
        if !set.has_cache {
            self.inputs[rows.cached(0)..rows.seen()].fill(Default::default());
            self.sources[rows.cached(0)..rows.seen()].fill(Default::default());
        }
        if set.shape.actions == 1 {
            self.inputs[rows.action(0)] = Default::default();
        }
        let end = set.shape.end().and_then(|end| set.rank(end));
        if let Some(end) = end.filter(|&rank| (rank as usize) < DISTINGUISHED) {
            self.inputs[rows.occurred(end)..=rows.recent(end, VISIBLE_LAGS - 1)]
                .fill(Default::default());
        }
        // This row has one weight far larger than the rest, and it reads every candidate.
        let backoff = self.sources[rows.backoff()];
        for lanes in self.arrays_mut().into_iter().flatten() {
            let (exponent, multiples) = lanes.quantized();
            *lanes = Lanes::from_quantized(exponent, multiples);
        }
        self.sources[rows.backoff()] = backoff;
    }

    /// Adds rows of zeros for more symbols, before that of the rest.
    pub(super) fn grow(&mut self, old: WeightRows, new: WeightRows) {
        let (rest, inputs) = (old.symbol(u32::MAX), old.occurred(u32::MAX));
        self.symbols.splice(rest..rest, repeat_n(Default::default(), new.symbols - old.symbols));
        self.inputs
            .splice(inputs..inputs, repeat_n(Default::default(), new.inputs() - old.inputs()));
    }

    /// The number of weights.
    pub fn size(&self) -> usize {
        self.arrays().iter().map(|array| LANES * array.len()).sum()
    }

    /// Whether it is sound for these contexts, as one from a file may not be.
    pub fn fits(&self, set: &ContextSet) -> bool {
        let sizes = |network: &Self| network.arrays().map(<[Lanes]>::len);
        sizes(self) == sizes(&Self::zeros(WeightRows::of(set)))
            && self
                .arrays()
                .into_iter()
                .flatten()
                .flat_map(|lanes| lanes.0)
                .all(|weight| weight.abs() <= LARGEST_WEIGHT)
    }

    /// Finds each candidate's logit.
    pub fn forward(&self, votes: &Votes, out: &mut Activations) {
        vectorized!(simd => self.forward_with(simd, votes, out));
    }

    /// Adds `Σ errors[o]·∇z(o)` to the gradient.
    pub fn backward(
        &self,
        votes: &Votes,
        activations: &mut Activations,
        errors: &[f32],
        gradient: &mut Self,
    ) {
        vectorized!(simd => self.backward_with(simd, votes, activations, errors, gradient));
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn forward_with<S: Simd>(&self, simd: S, votes: &Votes, out: &mut Activations) {
        let zero = f32x16::splat(simd, 0.0);
        let mut sums = [[zero; WIDTH]; 3];
        for input in &votes.inputs {
            let row = &self.inputs[input.row];
            for i in 0..3 {
                for j in 0..WIDTH {
                    sums[i][j] = row[i][j].load(simd).mul_add(input.values[i], sums[i][j]);
                }
            }
        }
        for rows in &votes.indicators {
            for i in 0..3 {
                for j in 0..WIDTH {
                    sums[i][j] += self.inputs[rows[i]][i][j].load(simd);
                }
            }
        }
        let mut step = [zero; WIDTH];
        for j in 0..WIDTH {
            step[j] = (sums[0][j] + sums[1][j] + sums[2][j]).max(zero);
            out.step[j] = step[j].into();
        }
        let (mut shift, mut gate) = (zero, self.units[WIDTH * LANES][1].load(simd));
        for i in active_units(simd, &out.step) {
            let (unit, value) = (&self.units[i], out.step[i / LANES].0[i % LANES]);
            shift = unit[0].load(simd).mul_add(value, shift);
            gate = unit[1].load(simd).mul_add(value, gate);
        }
        out.gate = gate.into();
        let ranks = &votes.candidates.ranks;
        out.hidden.resize(ranks.len(), Lanes::default());
        for (hidden, &rank) in out.hidden.iter_mut().zip(ranks) {
            *hidden = (shift + self.symbols[votes.rows.symbol(rank)][WIDTH].load(simd)).into();
        }
        let hidden = &mut out.hidden[..];
        for (source, values, subjects) in votes.by_source() {
            let [one, a, b, x, y] = &self.sources[source.row];
            let common = a.load(simd).mul_add(source.values[0], one.load(simd));
            let common = b.load(simd).mul_add(source.values[1], common);
            let (x, y) = (x.load(simd), y.load(simd));
            for (vote, &subject) in values.iter().zip(subjects) {
                let term = x.mul_add(vote[0], y.mul_add(vote[1], common));
                hidden[subject as usize].add(term);
            }
        }
        out.logits.clear();
        out.logits.extend(votes.priors());
        for ((logit, hidden), &rank) in out.logits.iter_mut().zip(hidden).zip(ranks) {
            let mut terms = gate * hidden.load(simd).max(FLOOR.load(simd));
            for (step, direct) in step.iter().zip(&self.symbols[votes.rows.symbol(rank)]) {
                terms = step.mul_add(direct.load(simd), terms);
            }
            *logit += terms.reduce_sum();
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn backward_with<S: Simd>(
        &self,
        simd: S,
        votes: &Votes,
        Activations { step, gate, hidden, .. }: &mut Activations,
        errors: &[f32],
        gradient: &mut Self,
    ) {
        let (zero, floor, gate) = (f32x16::splat(simd, 0.0), FLOOR.load(simd), gate.load(simd));
        let hidden = &mut hidden[..];
        let (mut by_step, mut by_gate, mut by_shift) = ([zero; WIDTH], zero, zero);
        for ((&rank, hidden), &error) in votes.candidates.ranks.iter().zip(&mut *hidden).zip(errors)
        {
            let row = votes.rows.symbol(rank);
            for j in 0..WIDTH {
                by_step[j] = self.symbols[row][j].load(simd).mul_add(error, by_step[j]);
                gradient.symbols[row][j].add(step[j].load(simd) * error);
            }
            by_gate = hidden.load(simd).max(floor).mul_add(error, by_gate);
            let by_hidden = hidden.load(simd).simd_gt(floor).select(gate * error, zero);
            gradient.symbols[row][WIDTH].add(by_hidden);
            by_shift += by_hidden;
            *hidden = by_hidden.into();
        }
        for (source, values, subjects) in votes.by_source() {
            let (mut by_common, mut by_x, mut by_y) = (zero, zero, zero);
            for (vote, &subject) in values.iter().zip(subjects) {
                let by_hidden = hidden[subject as usize].load(simd);
                by_common += by_hidden;
                by_x = by_hidden.mul_add(vote[0], by_x);
                by_y = by_hidden.mul_add(vote[1], by_y);
            }
            let [a, b] = source.values;
            let terms = [by_common, by_common * a, by_common * b, by_x, by_y];
            for (sum, &term) in gradient.sources[source.row].iter_mut().zip(&terms) {
                sum.add(term);
            }
        }
        gradient.units[WIDTH * LANES][1].add(by_gate);
        let mut through_units = [Lanes::default(); WIDTH];
        for unit in active_units(simd, step) {
            let value = step[unit / LANES].0[unit % LANES];
            let [shift, gate] = &self.units[unit];
            let terms = shift.load(simd).mul_add(by_shift, gate.load(simd) * by_gate);
            through_units[unit / LANES].0[unit % LANES] = terms.reduce_sum();
            gradient.units[unit][0].add(by_shift * value);
            gradient.units[unit][1].add(by_gate * value);
        }
        for j in 0..WIDTH {
            let sum = by_step[j] + through_units[j].load(simd);
            by_step[j] = step[j].load(simd).simd_gt(zero).select(sum, zero);
        }
        for input in &votes.inputs {
            let row = &mut gradient.inputs[input.row];
            for i in 0..3 {
                for j in 0..WIDTH {
                    row[i][j].add(by_step[j] * input.values[i]);
                }
            }
        }
        for rows in &votes.indicators {
            for i in 0..3 {
                for j in 0..WIDTH {
                    gradient.inputs[rows[i]][i][j].add(by_step[j]);
                }
            }
        }
    }
}

/// The units of the step that the rectifier let through, in order.
#[inline(always)]
fn active_units<S: Simd>(simd: S, step: &[Lanes; WIDTH]) -> impl Iterator<Item = usize> + use<S> {
    let mut bits = 0;
    for (j, lanes) in step.iter().enumerate() {
        bits |= lanes.load(simd).simd_gt(0.0).to_bitmask() << (j * LANES);
    }
    std::iter::from_fn(move || {
        let unit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(unit)
    })
}

#[cfg(test)]
mod tests {
    use super::super::{Context, CountTable, Digest, History};
    use super::*;
    use crate::data::{Sequences, Shape};

    #[test]
    fn the_gradient_matches_finite_differences() {
        let (mut data, mut random) = (
            Sequences::new(Shape { symbols: 4, actions: 1, ends: false }),
            crate::random::stream(0, 0),
        );
        data.push([0, 1, 2, 3], 1.0);
        let contexts = [(Digest::Nothing, 1), (Digest::Nothing, 2), (Digest::Seen, 0)];
        let contexts = contexts.map(|(summary, order)| Context::recent(summary, order));
        let set = ContextSet::new(&data, contexts.into(), 2, true);
        let (mut table, mut history, mut keys) =
            (CountTable::new(&set, &data), History::new(&set), vec![]);
        let mut votes = Votes::default();
        for _ in 0..200 {
            history.keys(&set, 0, &mut keys);
            votes.gather(&set, &table, &history, 0, &keys);
            let rank = random.random_range(0..4);
            table.add(&set, &keys, rank, 1);
            history.cache(&set, &keys, rank);
            history.push(0, rank);
        }
        let (mut network, mut gradient) =
            [(); 2].map(|()| Network::zeros(WeightRows::of(&set))).into();
        for lanes in network.arrays_mut().into_iter().flatten() {
            lanes.0.fill_with(|| random.random_range(-0.2..0.2));
        }
        let (errors, mut activations) = ([0.5, -1.0, 0.2, 0.3], Activations::default());
        network.forward(&votes, &mut activations);
        network.backward(&votes, &mut activations, &errors, &mut gradient);

        let (mut apart, mut size) = (0.0, 0.0);
        for (array, slopes) in gradient.arrays().into_iter().enumerate() {
            for (index, slope) in slopes.iter().flat_map(|lanes| lanes.0).enumerate() {
                let [above, below, _] = [1e-3, -2e-3, 1e-3].map(|by| {
                    network.arrays_mut()[array][index / LANES].0[index % LANES] += by;
                    network.forward(&votes, &mut activations);
                    activations.logits.iter().zip(errors).map(|(z, error)| z * error).sum::<f32>()
                });
                apart += ((above - below) / 2e-3 - slope).powi(2);
                size += slope.powi(2);
            }
        }
        assert!(apart < 1e-4 * size, "{apart} of {size}");
    }
}
