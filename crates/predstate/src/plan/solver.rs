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
use super::knob;
use super::lower::LowerBound;
use super::problem::not_a_process;
use super::trials::{Explorer, TrialKind};
use super::upper::UpperBound;
use crate::wording::counted;
use crate::{Result, random};

/// The default precision, as a share of the value.
const RELATIVE_PRECISION: f64 = 1e-3;
/// The share of all the work that each of the first bounds may take.
const FIRST_BOUNDS: f64 = 0.12;
/// The numbers in a policy's vectors: 512 MiB of them.
const LARGEST_POLICY: usize = 1 << 26;
/// Seconds to check and write one number of a policy.
const SECONDS_A_NUMBER: f64 = 1.5e-8;
/// Corners that are backed up side by side.
const CORNERS_AT_ONCE: usize = 16;

/// A kind of work, which takes turns with the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Chore {
    Trials(TrialKind),
    /// Backups at the corners, through which the points' gains reach all other beliefs.
    Corners,
    /// A step of policy iteration.
    Closing,
}

struct Turn {
    chore: Chore,
    share: f64,
    /// The work that it has done, over its share.
    due: f64,
}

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
        let tolerance = if dynamics.is_signed { 1e-9 * span } else { 1e-7 * span };
        let until = Until { tolerance, work: knob("FIRST", FIRST_BOUNDS) * budget.expected() };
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
        let shares = [
            (Chore::Trials(TrialKind::State), knob("STATE", 0.1)),
            (Chore::Trials(TrialKind::Policy), knob("POLICY", 0.25)),
            (Chore::Trials(TrialKind::Gap), knob("GAP", 0.5)),
            (Chore::Corners, knob("CORNERS", 0.05)),
            (Chore::Closing, knob("CLOSING", 0.1)),
        ];
        let needs_no_upper =
            |chore| matches!(chore, Chore::Trials(TrialKind::Policy) | Chore::Closing);
        let mut turns: Vec<_> = shares
            .into_iter()
            .filter(|&(chore, share)| {
                share > 0.0 && (self.upper.is_some() || needs_no_upper(chore))
            })
            .map(|(chore, share)| Turn { chore, share, due: 0.0 })
            .collect();
        let clock = std::time::Instant::now();
        let mut shown = self.budget.spent;
        let mut times = [0.0; 5];
        if knob("TRACE", 0.0) > 0.0 {
            eprintln!("first {:.3} {:?}", shown / 1e9, self.bounds);
        }
        while self.budget.stop.is_none() {
            let (index, turn) = turns
                .iter_mut()
                .enumerate()
                .min_by(|a, b| a.1.due.total_cmp(&b.1.due))
                .expect("has jobs");
            let before = self.budget.spent;
            let t = std::time::Instant::now();
            match turn.chore {
                Chore::Trials(kind) => self.run_trials(kind),
                Chore::Corners => self.back_up_corners(),
                Chore::Closing => {
                    turn.share = if self.close() { knob("CLOSING", 0.1) } else { 0.5 * turn.share };
                }
            }
            times[index] += t.elapsed().as_secs_f64();
            turn.due += (self.budget.spent - before + 1e3) / turn.share;
            self.review();
            if knob("TRACE", 0.0) > 0.0
                && (self.budget.spent > 2.0 * shown + 2e7 || self.budget.stop.is_some())
            {
                shown = self.budget.spent;
                eprintln!(
                    "{:.2}s work {:.2} {:.5?} vec {} nodes {} pts {} backups {} trials {} {:.2?}",
                    clock.elapsed().as_secs_f64(),
                    shown / 1e9,
                    self.bounds,
                    self.lower.searched(),
                    self.lower.nodes.len(),
                    self.upper.as_ref().map_or(0, |u| u.points()),
                    self.backups,
                    self.trials,
                    times
                );
            }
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
        let share = if self.upper.is_some() { knob("SLIGHT", 0.01) } else { 0.1 };
        (share * self.gap() * (1.0 - self.dynamics.discount)).max(1e-14 * self.span)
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
        self.budget.spend(work);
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
        let count = (self.trials / knob("BATCH", 100.0) as u64).clamp(2, 32) as usize;
        let (least, discount) = (self.slight_gain(), self.dynamics.discount);
        let explorer = Explorer {
            dynamics: self.dynamics,
            lower: &self.lower,
            upper: self.upper.as_ref(),
            target: (knob("TARGET", 0.5) * self.gap()).max(0.9 * self.precision()),
            negligible: match self.upper {
                Some(_) => (knob("NEGLIGIBLE", 0.01) * self.gap() / self.span)
                    .min(1e-4 * (1.0 - discount).max(0.1)),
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
            self.upper
                .iter_mut()
                .for_each(|upper| upper.prune(knob("UPRUNE", 0.1) * least, &mut work));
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

    fn back_up_corners(&mut self) {
        let next = |_| {
            let (block, state) = self.next_corner;
            self.next_corner = match state + 1 < self.dynamics.size(block) {
                true => (block, state + 1),
                false => ((block + 1) % self.dynamics.blocks(), 0),
            };
            Belief::corner(block, state)
        };
        let corners = (0..CORNERS_AT_ONCE.min(self.dynamics.states())).map(next).collect();
        self.back_up(corners, true, None);
    }

    /// Tries a step of policy iteration, and keeps it unless it loses at the start.
    fn close(&mut self) -> bool {
        let mut is_kept = false;
        let mut work = 0.0;
        self.lower.prune(true, &mut work);
        let tolerance = if self.dynamics.is_signed { 1e-9 * self.span } else { 1e-3 * self.gap() };
        let until = Until { tolerance, work: knob("CLOSE_WORK", 0.1) * self.budget.spent + 1e7 };
        if let Some(closed) = self.lower.closed(until, &mut self.budget) {
            let value = closed.best_at(&self.dynamics.start, &mut work).1;
            if knob("TRACE", 0.0) > 1.0 {
                eprintln!(
                    "  close at {:.3}: {} -> {} nodes {} -> {}",
                    self.budget.spent / 1e9,
                    self.bounds.0,
                    value,
                    self.lower.nodes.len(),
                    closed.nodes.len()
                );
            }
            if value >= self.bounds.0 - knob("LOSS", 1.0) * tolerance {
                (self.lower, is_kept) = (closed, true);
            }
        }
        // Each try costs as much as many rounds, however small the policy.
        self.budget.spend(work + 1e4);
        is_kept
    }
}
