//! A problem cut into its blocks: the step from a belief forward, and from values backward.

use foldhash::HashMap;

use super::belief::{Belief, Observed, Successors, expectation};
use super::partition::{Partition, UNREACHED};
use super::problem::{Operators, Problem};
use crate::error::ensure;
use crate::kernel::{Sparse, vectorized};
use crate::{Matrix, Result};

/// In a signed model a probability under this may be a rounded 0, and is not divided by.
const LEAST_SIGNED_PROBABILITY: f64 = 1e-10;

/// The part of an action that leads into one block: `M(a,o) = transitions·diag(emissions[o])`.
#[derive(Debug)]
pub(super) struct Landing {
    pub block: usize,
    pub transitions: Sparse,
    /// Whether each row's columns lie past those of the row before, as in a shift or the identity.
    is_ordered: bool,
    /// Each observation, with its place among the [`Dynamics::emissions`].
    pub branches: Vec<(u32, usize)>,
}

impl Landing {
    fn new(block: usize, transitions: Sparse, branches: Vec<(u32, usize)>) -> Self {
        let is_ordered = transitions.columns.is_sorted_by(|a, b| a < b);
        Self { block, transitions, is_ordered, branches }
    }
}

/// What an action does in one block.
#[derive(Debug)]
pub(super) struct BlockAction {
    pub rewards: Vec<f64>,
    /// In the order of their blocks, and then of their observations, as a node's links are.
    pub landings: Vec<Landing>,
}

#[derive(Debug)]
pub(super) struct Dynamics {
    pub actions: usize,
    pub discount: f64,
    pub is_signed: bool,
    pub start: Belief,
    /// The number of states before each block, and in all.
    offsets: Vec<usize>,
    normalizers: Vec<Vec<f64>>,
    /// For each block, and then each action.
    moves: Vec<BlockAction>,
    /// Each is an observation's probability in the states of a block.
    pub emissions: Vec<Vec<f64>>,
}

impl Dynamics {
    /// Fails if the partition is not the problem's, as that of a damaged file may not be.
    pub fn new(problem: &Problem, partition: &Partition, discount: f64) -> Result<Self> {
        const MISFIT: &str = "the policy's blocks do not fit its model";
        let Partition { merged_into, blocks } = partition;
        ensure(partition.fits(problem.states()), MISFIT)?;
        let mut places = vec![None; problem.states()];
        for (block, states) in blocks.iter().enumerate().rev() {
            (0..).zip(states).for_each(|(k, &state)| places[state as usize] = Some((block, k)));
        }
        let place = |&into: &u32| places.get(into as usize).copied().flatten();
        let is_merged = (0..).zip(merged_into).any(|(s, &into)| into != s && into != UNREACHED);
        let mut builder = Builder {
            problem,
            blocks,
            places: merged_into.iter().map(place).collect(),
            emissions: Vec::new(),
            known: HashMap::default(),
        };
        let mut moves = Vec::with_capacity(blocks.len() * problem.actions());
        for states in blocks {
            for action in 0..problem.actions() {
                let landings = match problem.operators {
                    Operators::Factored { transitions, emissions } if !is_merged => {
                        builder.factored(states, action, &transitions[action], &emissions[action])
                    }
                    _ => builder.joint(states, action),
                };
                ensure(landings.is_some(), MISFIT)?;
                let rewards = select(problem.rewards.row(action), states);
                moves.push(BlockAction { rewards, landings: landings.unwrap_or_default() });
            }
        }
        let (last, mut start) = (blocks.len() - 1, vec![0.0; blocks[blocks.len() - 1].len()]);
        for (into, weight) in merged_into.iter().zip(&problem.start).filter(|own| *own.1 != 0.0) {
            let place = blocks[last].binary_search(into);
            ensure(place.is_ok(), MISFIT)?;
            start[place.unwrap_or(0)] += weight;
        }
        let start = Belief::of_dense(last, &start);
        ensure(!start.states.is_empty(), MISFIT)?;
        let mut offsets = vec![0];
        blocks.iter().for_each(|states| offsets.push(offsets[offsets.len() - 1] + states.len()));
        Ok(Self {
            actions: problem.actions(),
            discount,
            is_signed: problem.is_signed,
            start,
            offsets,
            normalizers: blocks.iter().map(|states| select(&problem.normalizer, states)).collect(),
            moves,
            emissions: builder.emissions,
        })
    }

    pub fn blocks(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Where a block's states lie among those of all blocks.
    pub fn span(&self, block: usize) -> std::ops::Range<usize> {
        self.offsets[block]..self.offsets[block + 1]
    }

    pub fn size(&self, block: usize) -> usize {
        self.span(block).len()
    }

    /// The states of all blocks.
    pub fn states(&self) -> usize {
        self.offsets[self.blocks()]
    }

    /// The block of one of those.
    pub fn block_of(&self, place: usize) -> usize {
        self.offsets.partition_point(|&first| first <= place) - 1
    }

    /// A probability must be above this to be divided by.
    pub fn least_probability(&self) -> f64 {
        if self.is_signed { LEAST_SIGNED_PROBABILITY } else { f64::MIN_POSITIVE }
    }

    /// The weight that a belief has in all.
    pub fn mass(&self, belief: &Belief) -> f64 {
        belief.dot(&self.normalizers[belief.block])
    }

    #[inline]
    pub fn of(&self, block: usize, action: usize) -> &BlockAction {
        &self.moves[block * self.actions + action]
    }

    /// The least and the largest reward.
    pub fn reward_range(&self) -> (f64, f64) {
        extremes(self.moves.iter().flat_map(|own| own.rewards.iter().copied()))
    }

    /// `bᵀ·transitions`, as a weight for every state of the block if most have one.
    pub fn predict(&self, belief: &Belief, landing: &Landing) -> (Vec<u32>, Vec<f64>) {
        if landing.is_ordered || belief.states.len() == 1 {
            let room = belief.states.len();
            let (mut states, mut weights) = (Vec::with_capacity(room), Vec::with_capacity(room));
            for (state, weight) in belief.entries() {
                for (next, p) in landing.transitions.row(state) {
                    states.push(next as u32);
                    weights.push(weight * p);
                }
            }
            return (states, weights);
        }
        let mut dense = vec![0.0; self.size(landing.block)];
        for (state, weight) in belief.entries() {
            landing.transitions.row(state).for_each(|(next, p)| dense[next] += weight * p);
        }
        if 4 * dense.iter().filter(|&&weight| weight != 0.0).count() > 3 * dense.len() {
            return ((0..dense.len() as u32).collect(), dense);
        }
        let Belief { states, weights, .. } = Belief::of_dense(landing.block, &dense);
        (states, weights)
    }

    /// Every belief that can follow an action, by block.
    pub fn successors(&self, belief: &Belief, action: usize, work: &mut f64) -> Vec<Successors> {
        let least = self.least_probability();
        let (mut all, mut links) = (Vec::new(), 0..);
        for landing in &self.of(belief.block, action).landings {
            let (states, predicted) = self.predict(belief, landing);
            let (block, branches) = (landing.block, landing.branches.len());
            let mut weights = Vec::with_capacity(branches * states.len());
            let mut observed = Vec::with_capacity(branches);
            for (&(observation, emission), link) in landing.branches.iter().zip(&mut links) {
                let shows = &self.emissions[emission];
                let probability = match self.is_signed {
                    true => expectation(&states, &predicted, &self.normalizers[block]),
                    false => expectation(&states, &predicted, shows),
                };
                if probability > least {
                    let scale = 1.0 / probability;
                    if states.len() == shows.len() {
                        weights.extend(predicted.iter().zip(shows).map(|(p, q)| p * q * scale));
                    } else {
                        let entries = predicted.iter().zip(&states);
                        weights.extend(entries.map(|(p, &j)| p * shows[j as usize] * scale));
                    }
                    observed.push(Observed { observation, link, probability });
                }
            }
            let entries =
                belief.states.len() * landing.transitions.values.len() / landing.transitions.rows();
            *work += 60.0 + (2 * (belief.states.len() + entries) + weights.len()) as f64;
            if !observed.is_empty() {
                all.push(Successors { block, states, observed, weights });
            }
        }
        all
    }

    /// `out = r(a) + γ·Σₒ M(a,o)·αₒ`, where `next` gives the vector of each link.
    pub fn back_up<'a>(
        &self,
        (block, action): (usize, usize),
        next: impl Fn(usize) -> &'a [f64],
        scratch: &mut Vec<f64>,
        out: &mut [f64],
    ) {
        let (own, mut link) = (self.of(block, action), 0);
        out.copy_from_slice(&own.rewards);
        for landing in &own.landings {
            scratch.clear();
            scratch.resize(self.size(landing.block), 0.0);
            vectorized!(_simd => {
                for &(_, emission) in &landing.branches {
                    let terms = self.emissions[emission].iter().zip(next(link));
                    scratch.iter_mut().zip(terms).for_each(|(sum, (p, value))| *sum += p * value);
                    link += 1;
                }
            });
            for (state, out) in out.iter_mut().enumerate() {
                let row = landing.transitions.row(state);
                *out += self.discount * row.map(|(j, p)| p * scratch[j]).sum::<f64>();
            }
        }
    }

    /// The work of [`back_up`](Self::back_up).
    pub fn work_of_backup(&self, block: usize, action: usize) -> f64 {
        let of_landing = |landing: &Landing| {
            let Landing { block, transitions, branches, .. } = landing;
            let emitting = branches.len() * (16 + self.size(*block)) / 4;
            (10 + emitting + transitions.rows() + transitions.values.len()) as f64
        };
        self.of(block, action).landings.iter().map(of_landing).sum()
    }

    /// The observation and the next block of each link of a node.
    pub fn links(&self, block: usize, action: usize) -> impl Iterator<Item = (u32, usize)> + '_ {
        let landings = self.of(block, action).landings.iter();
        landings.flat_map(|to| to.branches.iter().map(|&(observation, _)| (observation, to.block)))
    }

    /// A table with a column for each state of the problem, as one for each block.
    pub fn by_block(table: &Matrix, partition: &Partition) -> Vec<Matrix> {
        let cell = |i, state: u32| table.row(i).get(state as usize).copied();
        let of_block = |states: &Vec<u32>| {
            Matrix::from_fn(table.rows(), states.len(), |i, k| {
                cell(i, states[k]).unwrap_or(f64::INFINITY)
            })
        };
        partition.blocks.iter().map(of_block).collect()
    }
}

/// The least and the largest.
pub(super) fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let none = (f64::INFINITY, f64::NEG_INFINITY);
    values.fold(none, |(least, most), value| (least.min(value), most.max(value)))
}

fn select(values: &[f64], states: &[u32]) -> Vec<f64> {
    states.iter().map(|&state| values[state as usize]).collect()
}

struct Builder<'a> {
    problem: &'a Problem<'a>,
    blocks: &'a [Vec<u32>],
    /// Each state's block, and its place there.
    places: Vec<Option<(usize, usize)>>,
    emissions: Vec<Vec<f64>>,
    /// The place among `emissions` of each block's, by action and observation; of ones, by neither.
    known: HashMap<(usize, Option<(usize, usize)>), usize>,
}

impl Builder<'_> {
    /// A landing for each next block, which its observations share.
    fn factored(
        &mut self,
        states: &[u32],
        action: usize,
        transitions: &Sparse,
        emissions: &Sparse,
    ) -> Option<Vec<Landing>> {
        let mut entries = Vec::new();
        for (row, &state) in states.iter().enumerate() {
            for (next, p) in transitions.row(state as usize) {
                let (block, column) = self.places[next]?;
                entries.push((block, row, column, p));
            }
        }
        order(&mut entries);
        let landing = |entries: &[(usize, usize, usize, f64)]| {
            let (block, blocks) = (entries[0].0, self.blocks);
            let members = &blocks[block];
            let mut reached: Vec<_> = entries.iter().map(|entry| members[entry.2]).collect();
            reached.sort_unstable();
            reached.dedup();
            let shown = reached.iter().flat_map(|&next| emissions.row(next as usize));
            let mut observations: Vec<_> = shown.map(|(o, _)| o).collect();
            observations.sort_unstable();
            observations.dedup();
            let branch = |o: usize| {
                let shows = |&state: &u32| {
                    emissions.row(state as usize).find(|own| own.0 == o).map_or(0.0, |own| own.1)
                };
                let row = || members.iter().map(shows).collect();
                (o as u32, self.emission((block, Some((action, o))), row))
            };
            let branches = observations.into_iter().map(branch).collect();
            Landing::new(block, matrix(states.len(), members.len(), entries), branches)
        };
        Some(entries.chunk_by(|a, b| a.0 == b.0).map(landing).collect())
    }

    /// A landing for each observation.
    fn joint(&mut self, states: &[u32], action: usize) -> Option<Vec<Landing>> {
        let (mut entries, mut fits) = (Vec::new(), true);
        for (row, &state) in states.iter().enumerate() {
            self.problem.for_each_outcome(action, state as usize, |o, next, p| {
                match self.places[next] {
                    Some((block, column)) => entries.push(((block, o), row, column, p)),
                    None => fits = false,
                }
            });
        }
        order(&mut entries);
        let landing = |entries: &[((usize, usize), usize, usize, f64)]| {
            let (block, observation) = entries[0].0;
            let size = self.blocks[block].len();
            let ones = self.emission((block, None), || vec![1.0; size]);
            let transitions = matrix(states.len(), size, entries);
            Landing::new(block, transitions, vec![(observation as u32, ones)])
        };
        fits.then(|| entries.chunk_by(|a, b| a.0 == b.0).map(landing).collect())
    }

    fn emission(
        &mut self,
        key: (usize, Option<(usize, usize)>),
        row: impl FnOnce() -> Vec<f64>,
    ) -> usize {
        *self.known.entry(key).or_insert_with(|| {
            self.emissions.push(row());
            self.emissions.len() - 1
        })
    }
}

/// A matrix from `(_, row, column, value)` entries in the order of their rows.
fn matrix<Key>(rows: usize, columns: usize, mut entries: &[(Key, usize, usize, f64)]) -> Sparse {
    let row = |i| {
        let own;
        (own, entries) = entries.split_at(entries.iter().take_while(|entry| entry.1 == i).count());
        own.iter().map(|entry| (entry.2, entry.3))
    };
    Sparse::from_rows(columns, (0..rows).map(row))
}

/// Sorts `(key, row, column, value)` entries, and adds up those in one place.
fn order<Key: Copy + Ord>(entries: &mut Vec<(Key, usize, usize, f64)>) {
    entries.sort_by_key(|entry| (entry.0, entry.1, entry.2));
    entries.dedup_by(|later, first| {
        let is_same = (later.0, later.1, later.2) == (first.0, first.1, first.2);
        first.3 += if is_same { later.3 } else { 0.0 };
        is_same
    });
}
