//! The search: rounds of trials and backups, which close the bounds at the start.
//!
//! A round's trials run side by side, and the beliefs at each depth are backed up side by side
//! and taken in in order. So the policy is the same on any number of threads.

use rayon::prelude::*;

use super::belief::Belief;
use super::budget::{PlanningBudget, Stop};
use super::controller::ValueNode;
use super::dynamics::Dynamics;
use super::informed::{WORK_FOR_THREADS, informed_bound};
use super::iterate::Until;
use super::lower::LowerBound;
use super::problem::not_a_process;
use super::trials::{Explorer, TrialKind};
use super::turns::{Chore, Turns};
use super::upper::{UpperBound, largest};
use crate::wording::counted;
use crate::{Result, random};

/// The default precision, as a share of the value.
const RELATIVE_PRECISION: f64 = 1e-3;
/// The share of all the work that each of the first upper bounds may take.
const FIRST_BOUNDS: f64 = 0.12;
/// The numbers in a policy's vectors: 512 MiB of them.
const LARGEST_POLICY: usize = 1 << 26;
/// Seconds to check and write one number of a policy.
const SECONDS_A_NUMBER: f64 = 3e-8;
/// Corners that are backed up side by side.
const CORNERS_AT_ONCE: usize = 16;
const MOST_TRIALS_AT_ONCE: u64 = 32;
/// What any turn costs, however small the model.
const WORK_OF_A_TURN: f64 = 3e3;
/// How close the first bounds come to their limits, as a share of the range of returns.
const FIRST_TOLERANCE: f64 = 1e-7;
/// The same for a signed model's values, which are no bound until they have settled.
const SIGNED_TOLERANCE: f64 = 1e-9;
/// A trial seeks to leave this share of the gap.
const TARGET: f64 = 0.7;
/// The share of the gap that may be lost to gains too small to keep, and to dropped weights.
const SLIGHT_SHARE: f64 = 0.01;
/// No larger share of a belief's largest weight is dropped from it.
const NEGLIGIBLE_WEIGHT: f64 = 3e-5;
/// The share of the gap that a step of policy iteration may lose, for a much smaller policy.
const CLOSING_LOSS: f64 = 1e-3;
/// The work that such a step may take: so much, and this share of all that was done.
const CLOSING_WORK: (f64, f64) = (1e7, 0.1);

pub(super) struct Solver<'a> {
    dynamics: &'a Dynamics,
    lower: LowerBound<'a>,
    upper: Option<UpperBound<'a>>,
    budget: PlanningBudget,
    precision: Option<f64>,
    /// The range of possible returns.
    span: f64,
    bounds: (f64, Option<f64>),
    seed: u64,
    trials: u64,
    backups: usize,
    /// The work of the last backup, which tells whether threads would help.
    work_of_backup: f64,
    next_corner: (usize, usize),
    /// The number of trials when the lower bound last rose by a good part of the precision.
    last_rise: (u64, f64),
}

/// What a search ended with.
pub(super) struct Solved {
    pub nodes: Vec<ValueNode>,
    pub lower: f64,
    pub upper: Option<f64>,
    pub backups: usize,
    pub stop: Stop,
}

impl<'a> Solver<'a> {
    pub fn new(
        dynamics: &'a Dynamics,
        precision: Option<f64>,
        seed: u64,
        mut budget: PlanningBudget,
    ) -> Result<Self> {
        let (least, most) = dynamics.reward_range();
        let span = (most - least).max(1e-6 * most.abs()).max(1e-100) / (1.0 - dynamics.discount);
        let tolerance = span * if dynamics.is_signed { SIGNED_TOLERANCE } else { FIRST_TOLERANCE };
        let until = Until { tolerance, work: FIRST_BOUNDS * budget.expected() };
        let upper = (!dynamics.is_signed)
            .then(|| UpperBound::new(dynamics, informed_bound(dynamics, until, &mut budget)));
        let lower =
            LowerBound::new(dynamics, Until { work: 0.1 * until.work, ..until }, &mut budget)?;
        let mut solver = Self {
            dynamics,
            lower,
            upper,
            budget,
            precision,
            span,
            bounds: (f64::NEG_INFINITY, None),
            seed,
            trials: 0,
            backups: 0,
            work_of_backup: 0.0,
            next_corner: (0, 0),
            last_rise: (0, f64::NEG_INFINITY),
        };
        solver.review();
        Ok(solver)
    }

    pub fn solve(mut self) -> Result<Solved> {
        let mut turns = Turns::new(self.bounds);
        while self.budget.stop.is_none() {
            let (chore, before) = (turns.next(), self.budget.spent);
            let shrink = match chore {
                Chore::Trials(kind) => {
                    self.run_trials(kind);
                    None
                }
                // A turn covers few of the corners, so it says little about the rest.
                Chore::Corners => (!self.back_up_corners()).then_some(0.95),
                Chore::Closing => (!self.close()).then_some(0.5),
            };
            self.review();
            turns.charge(chore, self.budget.spent - before, shrink);
            turns.review(self.budget.spent, self.bounds);
        }
        let stop = self.budget.stop.unwrap_or(Stop::Effort);
        if matches!(stop, Stop::Precision | Stop::Converged) {
            self.budget.stop = None;
            self.close();
            self.review();
        }
        let (lower, upper) = self.bounds;
        // A signed model that gives some sequence a negative probability can seem to earn any return.
        let nodes = self.lower.into_nodes();
        let (least, most) = self.dynamics.reward_range();
        let absurd = 1e6 * most.max(-least) / (1.0 - self.dynamics.discount);
        if !nodes.iter().flat_map(|node| &node.values).all(|value| value.abs() <= absurd) {
            return Err(not_a_process("its returns grow without limit"));
        }
        Ok(Solved { nodes, lower, upper, backups: self.backups, stop })
    }

    fn precision(&self) -> f64 {
        let (lower, upper) = self.bounds;
        let size = lower
            .abs()
            .max(upper.unwrap_or(0.0).abs())
            .max(RELATIVE_PRECISION * self.span * (1.0 - self.dynamics.discount));
        self.precision.unwrap_or(RELATIVE_PRECISION * size)
    }

    /// What may still be gained, as far as is known.
    fn gap(&self) -> f64 {
        self.bounds.1.map_or(0.0, |upper| upper - self.bounds.0).max(self.precision())
    }

    /// A gain at one belief too small to matter, even if it were missed at every step.
    fn slight_gain(&self) -> f64 {
        (SLIGHT_SHARE * self.gap() * (1.0 - self.dynamics.discount)).max(1e-14 * self.span)
    }

    /// Reads the bounds at the start, and decides whether to stop.
    fn review(&mut self) {
        /// With no upper bound, the search ends once this many trials, and half of all, gained little.
        const PATIENCE: u64 = 200;
        let (start, mut work) = (&self.dynamics.start, 0.0);
        let lower = self.lower.best_at(start, &mut work).1;
        let found = self.upper.as_ref().map(|upper| upper.value(start, &mut work));
        let upper = found.map(|found| found.min(self.bounds.1.unwrap_or(found)).max(lower));
        self.bounds = (lower, upper);
        if lower > self.last_rise.1 + 0.1 * self.precision() {
            self.last_rise = (self.trials, lower);
        }
        let vectors = counted(self.lower.nodes.len(), "vector");
        self.budget.stage = match upper {
            Some(upper) => format!("{lower:.4} to {upper:.4}, {vectors}"),
            None => format!("at least {lower:.4}, {vectors}"),
        };
        self.budget.reserve = SECONDS_A_NUMBER * self.lower.size as f64;
        self.budget.spend(work + WORK_OF_A_TURN);
        if upper.is_some_and(|upper| upper - lower <= self.precision()) {
            self.budget.stop = Some(Stop::Precision);
        } else if upper.is_none() && self.trials > PATIENCE + 2 * self.last_rise.0 {
            self.budget.stop = Some(Stop::Converged);
        } else if self.lower.size > LARGEST_POLICY {
            self.budget.stop = Some(Stop::Size);
        }
    }

    /// Items that one thread should take at least, so that small jobs wake no other.
    fn grain(&self, backups: usize) -> usize {
        (WORK_FOR_THREADS / (backups as f64 * self.work_of_backup + 1.0)) as usize + 1
    }

    fn run_trials(&mut self, kind: TrialKind) {
        // Later trials gain less from each other, so more of them can run at once.
        let count = (self.trials / 100).clamp(2, MOST_TRIALS_AT_ONCE) as usize;
        let least = self.slight_gain();
        let explorer = Explorer {
            dynamics: self.dynamics,
            lower: &self.lower,
            upper: self.upper.as_ref(),
            target: (TARGET * self.gap()).max(0.9 * self.precision()),
            negligible: match self.upper {
                Some(_) => (SLIGHT_SHARE * self.gap() / self.span).min(NEGLIGIBLE_WEIGHT),
                None => 0.0,
            },
        };
        let trial = |index: usize| {
            let (mut random, mut work) =
                (random::stream(self.seed, self.trials + index as u64), 0.0);
            (explorer.trial(kind, &mut random, &mut work), work)
        };
        let (mut paths, works): (Vec<_>, Vec<_>) =
            (0..count).into_par_iter().with_min_len(self.grain(10)).map(trial).unzip();
        self.trials += count as u64;
        let mut goes_on = self.budget.spend(works.iter().sum());
        let mut depth = paths.iter().map(Vec::len).max().unwrap_or(0);
        while goes_on && depth > 0 {
            let deepest = paths.iter_mut().filter(|path| path.len() == depth);
            let mut beliefs: Vec<_> = deepest.filter_map(Vec::pop).map(|b| (b.key(), b)).collect();
            beliefs.sort_by_key(|own| own.0);
            beliefs.dedup_by_key(|own| own.0);
            let beliefs = beliefs.into_iter().map(|own| own.1).collect();
            goes_on = self.back_up(beliefs, kind == TrialKind::Gap, Some(least));
            depth -= 1;
        }
        if goes_on {
            let mut work = 0.0;
            self.lower.prune(false, &mut work);
            self.upper.iter_mut().for_each(|upper| upper.prune(0.1 * least, &mut work));
            self.budget.spend(work);
        }
    }

    /// Backs up the upper bound if asked, and the lower one if a `least` gain is given.
    fn back_up(&mut self, beliefs: Vec<Belief>, with_upper: bool, least: Option<f64>) -> bool {
        let one = |belief: &Belief| {
            let mut work = 300.0;
            let ceilings = match &self.upper {
                Some(upper) if with_upper => upper.back_up(belief, &mut work).values,
                Some(upper) => upper.rough(belief, &mut work),
                None => vec![f64::INFINITY; self.dynamics.actions],
            };
            let node =
                least.and_then(|least| self.lower.back_up(belief, &ceilings, least, &mut work));
            (ceilings, node, work)
        };
        let found: Vec<_> = beliefs.par_iter().with_min_len(self.grain(1)).map(one).collect();
        let mut work = 0.0;
        self.backups += beliefs.len();
        for (belief, (ceilings, node, own)) in beliefs.into_iter().zip(found) {
            (work, self.work_of_backup) = (work + own, own);
            if let Some(upper) = self.upper.as_mut().filter(|_| with_upper) {
                upper.insert(&belief, &ceilings, &mut work);
            }
            node.into_iter().for_each(|node| self.lower.insert(belief.clone(), node));
        }
        self.budget.spend(work)
    }

    /// Says whether any corner's value fell.
    fn back_up_corners(&mut self) -> bool {
        let next = |_| {
            let (block, state) = self.next_corner;
            self.next_corner = match state + 1 < self.dynamics.size(block) {
                true => (block, state + 1),
                false => ((block + 1) % self.dynamics.blocks(), 0),
            };
            Belief::corner(block, state)
        };
        let corners: Vec<_> = (0..CORNERS_AT_ONCE.min(self.dynamics.states())).map(next).collect();
        let total = |upper: &Option<UpperBound>| -> f64 {
            let value = |corner| {
                upper.as_ref().map_or(0.0, |upper| largest(&upper.rough(corner, &mut 0.0)))
            };
            corners.iter().map(value).sum()
        };
        let before = total(&self.upper);
        self.back_up(corners.clone(), true, None);
        before - total(&self.upper) > self.slight_gain()
    }

    /// Tries a step of policy iteration, and says whether it was kept. It may lose a little at the
    /// start, but not so much that bounds which have met part again.
    fn close(&mut self) -> bool {
        let mut work = 0.0;
        self.lower.prune(true, &mut work);
        let (lower, upper) = self.bounds;
        let loss = CLOSING_LOSS * self.gap();
        let meets = upper.map(|upper| upper - self.precision()).filter(|&meets| meets <= lower);
        let least = (lower - loss).max(meets.unwrap_or(f64::MIN));
        let tolerance = if self.dynamics.is_signed { SIGNED_TOLERANCE * self.span } else { loss };
        let until = Until { tolerance, work: CLOSING_WORK.0 + CLOSING_WORK.1 * self.budget.spent };
        let closed = self.lower.closed(until, &mut self.budget);
        let kept =
            closed.filter(|closed| closed.best_at(&self.dynamics.start, &mut work).1 >= least);
        self.budget.spend(work);
        kept.map(|closed| self.lower = closed).is_some()
    }
}
