//! The upper bound: values at the corners of the simplex and at points inside it.
//!
//! Each action's value is convex, so the sawtooth rule bounds it by itself:
//! `Q(b,a) ≤ b·Qₐ − λᵢ·(bᵢ·Qₐ − Q(bᵢ,a))`, where `Qₐ` holds the corners and `λᵢ = min b(s)/bᵢ(s)`.
//! That is tighter than both the informed bound and a sawtooth of `V`, at about the price of one.

use foldhash::HashMap;
use rayon::prelude::*;

use super::bank::Bank;
use super::belief::{Belief, BeliefRows, Successors};
use super::dynamics::{Dynamics, extremes};
use crate::Matrix;

/// A block is pruned when it has grown by this factor, and by a tile's worth.
const GROWTH_BEFORE_PRUNING: f64 = 1.6;
const LEAST_GROWTH: usize = 32;

struct Point {
    belief: Belief,
    /// A bound for each action.
    values: Vec<f64>,
}

struct UpperBlock {
    /// Actions × states.
    corners: Matrix,
    points: Vec<Point>,
    by_key: HashMap<u64, usize>,
    beliefs: Bank,
    supports: Bank,
    /// How far each point lay under the corners, for each action, when it was last set.
    gains: Bank,
    /// The backups taken in since a corner fell and left the `gains` too large.
    stale_for: Option<usize>,
    prune_at: usize,
}

pub(super) struct UpperBound<'a> {
    dynamics: &'a Dynamics,
    blocks: Vec<UpperBlock>,
}

/// The result of a backup.
pub(super) struct Lookahead {
    /// A bound for each action.
    pub values: Vec<f64>,
    /// What follows the action with the largest, and the bound at each such belief.
    pub successors: Vec<(Successors, Vec<f64>)>,
}

impl UpperBlock {
    fn new(corners: Matrix) -> Self {
        let (beliefs, gains) = (Bank::new(corners.columns()), Bank::new(corners.rows()));
        let (points, by_key, stale_for) = Default::default();
        Self {
            corners,
            points,
            by_key,
            beliefs,
            supports: Bank::new(1),
            gains,
            stale_for,
            prune_at: LEAST_GROWTH,
        }
    }

    fn gain(&self, point: &Point, action: usize) -> f64 {
        point.belief.dot(self.corners.row(action)) - point.values[action]
    }

    fn push(&mut self, point: Point) {
        self.by_key.insert(point.belief.key(), self.points.len());
        self.beliefs.push(point.belief.entries());
        self.supports.push([(0, point.belief.states.len() as f64)].into_iter());
        self.gains.push(std::iter::empty());
        self.points.push(point);
        self.refresh(self.points.len() - 1);
    }

    fn refresh(&mut self, index: usize) {
        let gains: Vec<_> =
            (0..self.corners.rows()).map(|action| self.gain(&self.points[index], action)).collect();
        self.gains.set(index, gains.into_iter().enumerate());
    }

    /// Each belief's bound for each action. Unless `each` is wanted, only the largest is tight.
    fn bounds(&self, beliefs: BeliefRows, each: bool, work: &mut f64) -> Vec<f64> {
        let (actions, size) = (self.corners.rows(), beliefs.states.len());
        let ratios = self.beliefs.ratios(&self.supports, beliefs, work);
        let mut values = Vec::with_capacity(actions * beliefs.len());
        let mut order: Vec<usize> = (0..actions).collect();
        for k in 0..beliefs.len() {
            values.extend((0..actions).map(|action| beliefs.dot(k, self.corners.row(action))));
            *work += (actions * (8 + size / 3)) as f64;
            if self.points.is_empty() {
                continue;
            }
            let values = &mut values[k * actions..];
            order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
            let (mut largest, mut last) = (f64::NEG_INFINITY, (usize::MAX, 0.0));
            for &action in &order {
                if !each && values[action] <= largest {
                    break;
                }
                if let Some(index) = ratios.best(k, &self.gains, action, work) {
                    let point = &self.points[index];
                    if last.0 != index {
                        last = (index, ratio(beliefs.states, beliefs.row(k), &point.belief));
                        *work += size as f64;
                    }
                    values[action] -= last.1 * self.gain(point, action).max(0.0);
                    *work += (20 + size / 2) as f64;
                }
                largest = largest.max(values[action]);
            }
        }
        values
    }

    /// Drops each point at which the others give as low a value.
    fn prune(&mut self, tolerance: f64, work: &mut f64) {
        let actions = self.corners.rows();
        (0..self.points.len()).for_each(|index| self.refresh(index));
        let mut is_kept = vec![true; self.points.len()];
        for (index, is_kept) in is_kept.iter_mut().enumerate() {
            self.gains.set(index, (0..actions).map(|action| (action, 0.0)));
            let Point { belief, values } = &self.points[index];
            let others = self.bounds(belief.view(), false, work);
            *is_kept = largest(values) + tolerance < largest(&others);
            *work += (2 * actions * belief.states.len()) as f64;
            if *is_kept {
                self.refresh(index);
            }
        }
        let points = std::mem::take(&mut self.points);
        *self = Self::new(std::mem::take(&mut self.corners));
        points.into_iter().zip(is_kept).filter(|own| own.1).for_each(|(point, _)| self.push(point));
        self.prune_at = (GROWTH_BEFORE_PRUNING * self.points.len() as f64) as usize + LEAST_GROWTH;
    }
}

impl<'a> UpperBound<'a> {
    pub fn new(dynamics: &'a Dynamics, corners: Vec<Matrix>) -> Self {
        Self { dynamics, blocks: corners.into_iter().map(UpperBlock::new).collect() }
    }

    /// A bound for each action from the corners alone.
    pub fn rough(&self, belief: &Belief, work: &mut f64) -> Vec<f64> {
        let corners = &self.blocks[belief.block].corners;
        *work += (corners.rows() * (8 + belief.states.len() / 2)) as f64;
        (0..corners.rows()).map(|action| belief.dot(corners.row(action))).collect()
    }

    pub fn value(&self, belief: &Belief, work: &mut f64) -> f64 {
        largest(&self.blocks[belief.block].bounds(belief.view(), false, work))
    }

    /// `Q(b,a) ← r + γ·Σₒ P(o)·V(bₐₒ)` for the action with the largest bound, until that is one
    /// that has been backed up.
    pub fn back_up(&self, belief: &Belief, work: &mut f64) -> Lookahead {
        let (dynamics, actions) = (self.dynamics, self.dynamics.actions);
        let mut values = self.blocks[belief.block].bounds(belief.view(), true, work);
        let mut tried: Vec<Option<Vec<_>>> = (0..actions).map(|_| None).collect();
        loop {
            let action = crate::kernel::likeliest(&values);
            if let Some(successors) = tried[action].take() {
                return Lookahead { values, successors };
            }
            let mut value = belief.dot(&dynamics.of(belief.block, action).rewards);
            let mut all = Vec::new();
            for successors in dynamics.successors(belief, action, work) {
                let bounds = self.blocks[successors.block].bounds(successors.view(), false, work);
                let later: Vec<_> = bounds.chunks(actions).map(largest).collect();
                for (observed, later) in successors.observed.iter().zip(&later) {
                    value += dynamics.discount * observed.probability * later;
                }
                all.push((successors, later));
            }
            (values[action], tried[action]) = (values[action].min(value), Some(all));
        }
    }

    /// Takes in the bounds of a backup.
    pub fn insert(&mut self, belief: &Belief, values: &[f64], work: &mut f64) {
        let block = &mut self.blocks[belief.block];
        *work += (100 + (4 + values.len()) * belief.states.len()) as f64;
        if let [state] = belief.states[..] {
            for (action, value) in values.iter().enumerate() {
                let corner = &mut block.corners[(action, state as usize)];
                if value < corner {
                    (*corner, block.stale_for) = (*value, block.stale_for.or(Some(0)));
                }
            }
            return;
        }
        block.stale_for = block.stale_for.map(|backups| backups + 1);
        if block.stale_for.is_some_and(|backups| backups > block.points.len()) {
            (0..block.points.len()).for_each(|index| block.refresh(index));
            *work += (block.points.len() * values.len() * belief.states.len()) as f64;
            block.stale_for = None;
        }
        match block.by_key.get(&belief.key()) {
            Some(&index) if block.points[index].belief.states == belief.states => {
                block.points[index] = Point { belief: belief.clone(), values: values.to_vec() };
                block.refresh(index);
            }
            _ => block.push(Point { belief: belief.clone(), values: values.to_vec() }),
        }
    }

    /// Prunes the blocks that have grown. A point stays if it gains more than `tolerance`.
    pub fn prune(&mut self, tolerance: f64, work: &mut f64) {
        let grown = self.blocks.iter_mut().filter(|block| block.points.len() >= block.prune_at);
        let prune = |block: &mut UpperBlock| {
            let mut work = 0.0;
            block.prune(tolerance, &mut work);
            work
        };
        let works: Vec<f64> = grown.collect::<Vec<_>>().into_par_iter().map(prune).collect();
        *work += works.iter().sum::<f64>();
    }
}

pub(super) fn largest(values: &[f64]) -> f64 {
    extremes(values.iter().copied()).1
}

/// `min b(s)/point(s)` over the point's states.
fn ratio(states: &[u32], weights: &[f64], point: &Belief) -> f64 {
    let least = |least: f64, ratio: f64| if ratio < least { ratio } else { least };
    if states == point.states {
        return weights.iter().zip(&point.weights).map(|(b, p)| b / p).fold(1.0, least);
    }
    let mut own = states.iter().zip(weights);
    let ratio = |(state, p): (&u32, &f64)| match own.find(|own| own.0 >= state) {
        Some((found, weight)) if found == state => weight / p,
        _ => 0.0,
    };
    point.states.iter().zip(&point.weights).map(ratio).fold(1.0, least)
}
