//! Smaller problems inside the given one: states that act alike, and blocks that never mix.
//!
//! Where a history always tells something for sure, such as a robot's cell, each belief lies in
//! one block of states, and a value vector needs only that block's entries. This finds the mixed
//! observability of Ong et al. (2010) with no declaration.

use rand::RngExt;

use super::problem::Problem;
use crate::kernel::dot;
use crate::random;

/// Marks a state that the start does not lead to.
pub(super) const UNREACHED: u32 = u32::MAX;
/// Merging gives up the factoring into transitions and emissions, so it must leave at most this
/// share of the states.
const WORTH_MERGING: f64 = 0.75;
/// A long chain loses one state a round, and would take too many.
const MERGING_ROUNDS: usize = 100;
/// Random sums closer than this, relative to their size, differ by rounding alone.
const SAME_SUM: f64 = 1e-13;

/// How the states of a [`Problem`] are grouped.
#[derive(Clone, Debug)]
pub(crate) struct Partition {
    /// For each state, the one that stands for it, or [`UNREACHED`].
    pub merged_into: Vec<u32>,
    /// The states of each block, in order. The last is the start's, and if the start spreads over
    /// several of the others, it repeats their states.
    pub blocks: Vec<Vec<u32>>,
}

impl Partition {
    pub(super) fn of(problem: &Problem, merge: bool) -> Self {
        let reachable = problem.reachable();
        let mut merged_into = vec![UNREACHED; problem.states()];
        reachable.iter().for_each(|&state| merged_into[state] = state as u32);
        if problem.is_signed {
            let blocks = vec![reachable.iter().map(|&state| state as u32).collect()];
            return Self { merged_into, blocks };
        }
        for class in merge.then(|| alike(problem, &reachable)).flatten().unwrap_or_default() {
            let first = class.iter().min().copied().unwrap_or(0);
            class.iter().for_each(|&state| merged_into[state] = first as u32);
        }
        let blocks = blocks(problem, &merged_into);
        Self { merged_into, blocks }
    }

    /// The number of states that are planned over.
    pub fn states(&self) -> usize {
        (0..).zip(&self.merged_into).filter(|&(state, &into)| state == into).count()
    }

    pub(super) fn fits(&self, states: usize) -> bool {
        let is_kept = |&state: &u32| self.merged_into.get(state as usize) == Some(&state);
        self.merged_into.len() == states
            && self.merged_into.iter().all(|into| *into == UNREACHED || is_kept(into))
            && !self.blocks.is_empty()
            && self.blocks.iter().all(|block| {
                !block.is_empty() && block.is_sorted_by(|a, b| a < b) && block.iter().all(is_kept)
            })
    }
}

/// The classes of states with the same rewards and the same chance of each observation with each
/// next class, if they are few enough to pay. Rows are compared by a random sum of their entries.
fn alike(problem: &Problem, reachable: &[usize]) -> Option<Vec<Vec<usize>>> {
    let mut random = random::stream(0, 0);
    let mut draw = |count| (0..count).map(|_| random.random::<f64>()).collect::<Vec<_>>();
    let split = |classes: Vec<Vec<usize>>, size: f64, sum: &dyn Fn(usize) -> f64| {
        let mut finer = Vec::new();
        for class in classes {
            let mut sums: Vec<_> = class.into_iter().map(|state| (sum(state), state)).collect();
            sums.sort_by(|a, b| a.0.total_cmp(&b.0));
            let runs = sums.chunk_by(|a, b| b.0 - a.0 <= SAME_SUM * size);
            finer.extend(runs.map(|run| run.iter().map(|own| own.1).collect::<Vec<_>>()));
        }
        finer
    };
    let (actions, rewards) = (problem.actions(), problem.rewards.transposed());
    let largest = rewards.values().iter().fold(0.0, |most: f64, reward| most.max(reward.abs()));
    let by_action = draw(actions);
    let mut classes =
        split(vec![reachable.to_vec()], largest, &|state| dot(rewards.row(state), &by_action));
    for _ in 0..MERGING_ROUNDS {
        if classes.len() as f64 > WORTH_MERGING * reachable.len() as f64 {
            break;
        }
        let (by_pair, mut by_state) =
            (draw(actions * problem.observations), vec![0.0; problem.states()]);
        for (class, weight) in classes.iter().zip(draw(classes.len())) {
            class.iter().for_each(|&state| by_state[state] = weight);
        }
        let before = classes.len();
        classes = split(classes, actions as f64, &|state| {
            let mut sum = 0.0;
            for (action, by_symbol) in by_pair.chunks(problem.observations).enumerate() {
                problem.for_each_outcome(action, state, |o, next, p| {
                    sum += p * by_symbol[o] * by_state[next];
                });
            }
            sum
        });
        if classes.len() == before {
            return Some(classes);
        }
    }
    None
}

/// The finest partition in which a block, an action and an observation give the next block.
fn blocks(problem: &Problem, merged_into: &[u32]) -> Vec<Vec<u32>> {
    let states = problem.states();
    let kept = || (0..states).filter(|&state| merged_into[state] == state as u32);
    let mut starts: Vec<_> =
        (0..states).filter(|&state| problem.start[state] != 0.0).map(|s| merged_into[s]).collect();
    starts.sort_unstable();
    starts.dedup();

    let mut closure = Congruence::new(states + 1);
    let mut latest = vec![(usize::MAX, 0); problem.actions() * problem.observations];
    // The start is one more state, which moves as all of its states do.
    let sources = kept().map(|s| (s, s)).chain(starts.iter().map(|&s| (states, s as usize)));
    for (source, state) in sources {
        for action in 0..problem.actions() {
            problem.for_each_outcome(action, state, |o, next, _| {
                let (pair, next) = (action * problem.observations + o, merged_into[next]);
                match std::mem::replace(&mut latest[pair], (source, next)) {
                    (same, other) if same == source => closure.pending.push((other, next)),
                    _ => closure.successors[source].push((pair, next)),
                }
            });
        }
    }
    closure.close();

    let mut blocks = vec![Vec::new(); states];
    kept().for_each(|state| blocks[closure.find(state as u32)].push(state as u32));
    let home = closure.find(starts[0]);
    let at_home = starts.iter().all(|&state| closure.find(state) == home);
    let of_start = if at_home { std::mem::take(&mut blocks[home]) } else { starts };
    blocks.retain(|block| !block.is_empty());
    blocks.push(of_start);
    blocks
}

/// Union-find in which joining two sets joins their successors under each label.
struct Congruence {
    parents: Vec<u32>,
    /// For each root, a successor under each of its labels.
    successors: Vec<Vec<(usize, u32)>>,
    pending: Vec<(u32, u32)>,
}

impl Congruence {
    fn new(size: usize) -> Self {
        let (parents, successors) = ((0..size as u32).collect(), vec![Vec::new(); size]);
        Self { parents, successors, pending: Vec::new() }
    }

    fn find(&mut self, item: u32) -> usize {
        let mut item = item as usize;
        while self.parents[item] as usize != item {
            self.parents[item] = self.parents[self.parents[item] as usize];
            item = self.parents[item] as usize;
        }
        item
    }

    fn close(&mut self) {
        self.successors.iter_mut().for_each(|own| own.sort_unstable());
        while let Some((a, b)) = self.pending.pop() {
            let (mut small, mut large) = (self.find(a), self.find(b));
            if small == large {
                continue;
            }
            if self.successors[small].len() > self.successors[large].len() {
                std::mem::swap(&mut small, &mut large);
            }
            self.parents[small] = large as u32;
            for (label, next) in std::mem::take(&mut self.successors[small]) {
                let own = &mut self.successors[large];
                match own.binary_search_by_key(&label, |&(label, _)| label) {
                    Ok(at) => self.pending.push((own[at].1, next)),
                    Err(at) => own.insert(at, (label, next)),
                }
            }
        }
    }
}
