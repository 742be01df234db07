//! The pruned forward-backward pass, in `f32`, for searching over structures.
//!
//! At each step it keeps only the states whose belief passes a threshold, so a model that is
//! nearly sure of its state costs `states` a step, not `states²`.
//!
//! A prefix that neighbouring sequences share is run once: α depends on it alone, and the counts
//! are linear in β, so their β are added where they part. Sorted sequences thus cost their trie.

mod grid;
mod merging;
mod trellis;

use std::ops::Range;

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::lanes::{LANES, Lanes};
use super::vectorized;
use crate::data::{Sequence, Sequences};
pub(crate) use grid::{Grid, Grids};
use trellis::{StateSet, Trellis, TrellisNode};

/// The most states that a pass takes.
pub(crate) const MOST_STATES: usize = 12 * LANES;

/// Where a step finds its parameters: a square matrix of transitions, then a row of emissions.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub transitions: u32,
    pub emissions: u32,
}

/// Neighbouring sequences that begin from one row of starts.
#[derive(Clone)]
pub(crate) struct Shard<'a> {
    pub data: &'a Sequences,
    pub sequences: Range<usize>,
    pub start: usize,
}

/// What a pass found beside its counts, and what it cost.
#[derive(Default)]
pub(crate) struct Totals {
    pub log_likelihood: f64,
    /// For each state, the sum over the steps of its squared posterior.
    pub squares: Vec<f32>,
    /// The steps that it ran, and the states that it kept over all of them.
    pub steps: usize,
    pub kept: usize,
}

/// A model ready to run.
#[derive(Clone, Copy)]
pub(crate) struct Beam<'a> {
    pub model: &'a Grids,
    /// For each action, a route for each symbol and then one for a missing event.
    pub routes: &'a [Route],
    /// The least belief that keeps a state.
    pub threshold: f32,
}

/// Calls a method with the instruction set and the number of blocks in a row as constants.
macro_rules! specialized {
    ($beam:ident.$method:ident($($argument:expr),*)) => {
        vectorized!(simd => match $beam.model.transitions.blocks_in_row() {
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

/// A sequence, with the steps at its start that it shares with the one before and the one after.
#[derive(Clone, Copy)]
struct TrieBranch<'a> {
    sequence: Sequence<'a>,
    symbols: u32,
    start: usize,
    after_previous: usize,
    before_next: usize,
}

impl<'a> Shard<'a> {
    /// The steps that a pass runs.
    pub fn trie_steps(&self) -> usize {
        self.branches().map(|branch| branch.sequence.len() - branch.after_previous).sum()
    }

    fn branches(&self) -> impl Iterator<Item = TrieBranch<'a>> {
        let (data, start, end, mut shared) = (self.data, self.start, self.sequences.end, 0);
        self.sequences.clone().map(move |index| {
            let (sequence, after_previous) = (data.get(index), shared);
            shared = if index + 1 < end { shared_steps(sequence, data.get(index + 1)) } else { 0 };
            let symbols = data.shape().symbols as u32;
            TrieBranch { sequence, symbols, start, after_previous, before_next: shared }
        })
    }
}

fn shared_steps(first: Sequence, second: Sequence) -> usize {
    let shared = |a: &[u32], b: &[u32]| a.iter().zip(b).take_while(|(a, b)| a == b).count();
    match shared(first.symbols, second.symbols) {
        steps if first.actions.is_empty() => steps,
        steps => shared(&first.actions[..steps], second.actions),
    }
}

impl TrieBranch<'_> {
    /// The index of a step's route.
    #[inline(always)]
    fn route(&self, time: usize) -> usize {
        let step = self.sequence.step(time);
        (step.action * (self.symbols + 1) + step.symbol.min(self.symbols)) as usize
    }
}

impl Beam<'_> {
    /// The expected counts of a shard.
    pub fn counts(self, shard: &Shard) -> (Grids, Totals) {
        let (mut counts, mut totals) = (self.model.zeros_like(), Totals::default());
        let mut squares = Grid::zeros(1, counts.transitions.columns());
        Trellis::with(|trellis| {
            for branch in shard.branches() {
                specialized!(self.forward(&branch, trellis, &mut totals));
                specialized!(self.backward(&branch, trellis, &mut counts, &mut squares));
            }
        });
        let probabilities = &self.model.transitions;
        counts.transitions.combine(probabilities, |gradient, probability| gradient * probability);
        (counts, Totals { squares: squares.row(0).to_vec(), ..totals })
    }

    /// Fills the trellis past the prefix that it already holds.
    #[inline(always)]
    fn forward<S: Simd, const V: usize>(
        self,
        simd: S,
        branch: &TrieBranch,
        trellis: &mut Trellis,
        totals: &mut Totals,
    ) {
        let Grids { starts, transitions, emissions } = self.model;
        let (states, steps) = (transitions.columns(), branch.sequence.len());
        let (transitions, emissions) = (transitions.as_rows::<V>(), emissions.as_rows::<V>());
        let (nodes, beliefs, _) = trellis.up_to::<V>(steps);
        if branch.after_previous == 0 {
            beliefs[0] = starts.as_rows::<V>()[branch.start];
            nodes[0] = TrellisNode::ROOT.child(load(simd, &beliefs[0]), self.threshold);
        }
        let (mut node, mut kept) = (nodes[branch.after_previous], 0);
        for time in branch.after_previous..steps {
            let route = self.routes[branch.route(time)];
            let transitions = &transitions[route.transitions as usize * states..][..states];
            let mut belief = [f32x16::splat(simd, 0.0); V];
            for word in 0..StateSet::words(V) {
                for state in node.kept.in_word(word) {
                    let weight = entry(&beliefs[time], state) * node.scale;
                    let row = load(simd, &transitions[state]);
                    for block in 0..V {
                        belief[block] = row[block].mul_add(weight, belief[block]);
                    }
                    kept += 1;
                }
            }
            let emission = load(simd, &emissions[route.emissions as usize]);
            for block in 0..V {
                belief[block] *= emission[block];
                beliefs[time + 1][block] = belief[block].into();
            }
            node = node.child(belief, self.threshold);
            nodes[time + 1] = node;
        }
        totals.log_likelihood += branch.sequence.weight * node.log_likelihood();
        totals.steps += steps - branch.after_previous;
        totals.kept += kept;
    }

    /// Adds `α⊗β` to the transitions, and `α∘β` to the emissions and the starts. It stops where the
    /// next sequence parts from this one, and leaves its β there for that one to take up.
    #[inline(always)]
    fn backward<S: Simd, const V: usize>(
        self,
        simd: S,
        branch: &TrieBranch,
        trellis: &mut Trellis,
        counts: &mut Grids,
        squares: &mut Grid,
    ) {
        let Grids { transitions, emissions, .. } = self.model;
        let (states, steps) = (transitions.columns(), branch.sequence.len());
        let (transitions, emissions) = (transitions.as_rows::<V>(), emissions.as_rows::<V>());
        let gradients = counts.transitions.as_rows_mut::<V>();
        let (visits, squares) = (counts.emissions.as_rows_mut::<V>(), squares.as_rows_mut::<V>());
        let (nodes, beliefs, futures) = trellis.up_to::<V>(steps);
        let mut weight = branch.sequence.weight as f32;
        let mut future = [Lanes([weight; LANES]); V];
        for time in (branch.before_next..=steps).rev() {
            let node = &mut nodes[time];
            if node.waiting > 0.0 {
                weight += node.waiting;
                for block in 0..V {
                    future[block].add(futures[time][block].load(simd));
                }
            }
            if time == branch.before_next {
                (node.waiting, futures[time]) = (weight, future);
                break;
            }
            let route = self.routes[branch.route(time - 1)];
            let (mut ahead, per_copy) = (load(simd, &future), 1.0 / weight.max(f32::MIN_POSITIVE));
            for block in 0..V {
                ahead[block] *= node.scale;
                let posterior = ahead[block] * beliefs[time][block].load(simd);
                visits[route.emissions as usize][block].add(posterior);
                squares[0][block].add(posterior * per_copy * posterior);
                ahead[block] *= emissions[route.emissions as usize][block].load(simd);
            }
            future = [Lanes::default(); V];
            let (TrellisNode { kept, scale, .. }, first) =
                (nodes[time - 1], route.transitions as usize * states);
            let (transitions, gradients) =
                (&transitions[first..][..states], &mut gradients[first..][..states]);
            for word in 0..StateSet::words(V) {
                for state in kept.in_word(word) {
                    let belief = entry(&beliefs[time - 1], state) * scale;
                    let (row, gradient) = (load(simd, &transitions[state]), &mut gradients[state]);
                    let mut total = f32x16::splat(simd, 0.0);
                    for block in 0..V {
                        total = row[block].mul_add(ahead[block], total);
                        gradient[block] =
                            ahead[block].mul_add(belief, gradient[block].load(simd)).into();
                    }
                    future[state / LANES].0[state % LANES] = total.reduce_sum();
                }
            }
        }
        if branch.before_next == 0 {
            let starts = &mut counts.starts.as_rows_mut::<V>()[branch.start];
            for block in 0..V {
                let belief = beliefs[0][block].load(simd) * nodes[0].scale;
                starts[block].add(belief * future[block].load(simd));
            }
        }
    }
}

#[inline(always)]
fn entry<const V: usize>(row: &[Lanes; V], state: usize) -> f32 {
    bytemuck::cast_slice(row)[state]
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
