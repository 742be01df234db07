//! The trainer of hidden states, and the search that takes their form, number and sparse structure
//! from the data.
//!
//! A model in training is its [`ExpectedCounts`]. They have one M-step, and come from the `exact`
//! or the `pruned` E-step. Each fold runs its own searches, which also serve as restarts. The best
//! of them then carry on over all the data.

mod complexity;
mod corpus;
mod counts;
mod draws;
mod em;
mod exact;
mod family;
mod prior;
mod pruned;
mod race;
mod reshape;
mod search;
#[cfg(test)]
mod tests;

use rayon::prelude::*;

use corpus::Corpus;
pub(super) use counts::ExpectedCounts;
pub(super) use draws::Draws;
pub(super) use exact::work as exact_work;
pub use family::HiddenModel;
pub(super) use family::{Factoring, Family};
pub(super) use prior::Estimator;
use race::Race;
pub(super) use race::{TRACKING, TURNS_TO_CATCH_UP};
use search::{Bounds, SplitMerge};

use super::budget::{Budget, SECOND, Work};
use super::{Fold, Learned, Task};
use crate::kernel::beam::MOST_STATES;
use crate::model::Predictor;
use crate::{Progress, Result, random};

const STAGE: &str = "searching for hidden states";
/// The usual work, from this many steps on. Less data has cheaper passes and supports fewer states,
/// so its work falls as the steps to the power 1.5.
const WORK: Work = 4.5 * SECOND;
const FULL_STEPS: f64 = 4_000.0;
/// The usual work is cut into this many turns, between which searches are compared.
const TURNS: f64 = 12.0;
/// The share of the work for several folds, which only compare starts. One fold is nearly all the
/// data, so it takes nearly all the work.
const ON_MANY_FOLDS: f64 = 1.0 / 3.0;
const ON_ONE_FOLD: f64 = 5.0 / 6.0;
/// A search stalls after this many rounds without a gain, at the usual effort...
const PATIENCE: f64 = 30.0;
/// ...or after this many on a fold, or once another search has come to the same model.
const SHORT_PATIENCE: f64 = 5.0;
/// With this mean posterior of the true state, the data show the states. What is missing then shows
/// too, so a search that fails in this many rounds on every fold has found all that it will.
const SURE: f64 = 0.98;
const SETTLED_ROUNDS: usize = 2;
/// Structure is sought on a sample of at most this many steps, at the usual effort.
const SAMPLE: f64 = 300_000.0;
/// A form with room for fewer states than this is not searched.
const LEAST_ROOM: usize = 32;
/// Some structures only show when many states are tried at once, so some searches open with these.
const WIDE_OPENING: usize = 16;

/// The best single hidden-state model that `scale` times the usual work finds, with its trials.
pub fn best_single(task: &Task, scale: f64) -> Result<Learned> {
    let mut search = HiddenSearch::new(task, &Factoring::ALL, scale)?;
    while search.take_turn()? {}
    let trials = search.trials(1);
    let found = search.finish(usize::MAX)?;
    Ok(Learned::new(found.average(1), trials, vec![found.describe(1)]))
}

/// A search for hidden states that is under way on the folds.
pub(super) struct HiddenSearch<'a> {
    task: &'a Task<'a>,
    forms: &'a [Factoring],
    /// One for each fold.
    races: Vec<Race>,
    /// The work of one turn. More effort takes more turns, and begins just as the usual does.
    turn: Work,
    on_folds: Budget,
    on_all: Budget,
}

impl<'a> HiddenSearch<'a> {
    pub fn new(task: &'a Task<'a>, forms: &'a [Factoring], scale: f64) -> Result<Self> {
        let none = Budget::default();
        let mut search =
            Self { task, forms, races: Vec::new(), turn: 0.0, on_folds: none, on_all: none };
        let start = |(index, fold): (usize, &Fold)| {
            Race::new(Corpus::new(&fold.train, search.sample()), search.fresh_searches(index))
        };
        search.races = task.folds.par_iter().enumerate().map(start).collect::<Result<_>>()?;
        let steps =
            search.races.first().map_or(task.data.symbols().len(), |race| race.corpus.trie_steps);
        let usual = scale * WORK * (steps as f64 / FULL_STEPS).powf(1.5).min(1.0);
        let budget = Budget::at(task.settings.effort, usual);
        let share = [0.0, ON_ONE_FOLD].get(task.folds.len()).map_or(ON_MANY_FOLDS, |&share| share);
        search.turn = usual.min(budget.left()) / TURNS;
        (search.on_folds, search.on_all) = (budget.share(share), budget.share(1.0 - share));
        Ok(search)
    }

    /// Allows more work on the folds.
    pub fn extend(&mut self, work: Work) {
        self.on_folds.extend(work);
    }

    /// Searches on each fold for a while. False if the work is spent, or no longer gains.
    pub fn take_turn(&mut self) -> Result<bool> {
        if self.on_folds.affords(0.5 * self.turn) == 0 {
            return Ok(false);
        }
        let (share, progress) = (self.turn / self.races.len() as f64, self.progress());
        let patience = self.patience(SHORT_PATIENCE);
        let turn = |race: &mut Race| race.run(share, patience, &progress);
        let ran: Vec<bool> = self.races.par_iter_mut().map(turn).collect::<Result<_>>()?;
        self.on_folds.spend(self.turn);
        Ok(ran.contains(&true))
    }

    /// Each fold's best model so far.
    pub fn leaders(&self) -> Vec<&ExpectedCounts> {
        self.races.iter().map(Race::leader).collect()
    }

    /// The mean posterior of the true state, under the median leader.
    pub fn certainty(&self) -> f64 {
        let mut each: Vec<f64> =
            self.leaders().into_iter().map(ExpectedCounts::certainty).collect();
        each.sort_by(f64::total_cmp);
        each.get(each.len() / 2).copied().unwrap_or(1.0)
    }

    /// Whether the data show the states, and the search is small enough to have found them. The
    /// posterior is then Dirichlet, and one model at its mean is all of it.
    pub fn is_sure(&self) -> bool {
        self.races.len() > 1 && self.certainty() >= SURE
    }

    /// Whether it is sure, and every fold's leader has tried in vain to do better.
    pub fn has_settled(&self) -> bool {
        self.is_sure() && self.races.iter().all(|race| race.failures() >= SETTLED_ROUNDS)
    }

    /// Each fold's average of up to this many models.
    pub fn trials(&self, members: usize) -> Vec<Predictor> {
        self.races.par_iter().map(|race| race.average(members)).collect()
    }

    /// Fits the best models to all the data, and searches on from them for up to `turns`.
    pub fn finish(mut self, mut turns: usize) -> Result<Race> {
        let has_stalled = self.races.len() == 1 && self.on_folds.affords(self.turn) > 0;
        let finalists = match self.races.is_empty() {
            true => self.fresh_searches(0),
            false => self.races.drain(..).flat_map(Race::into_finalists).collect(),
        };
        let mut race = Race::new(Corpus::new(self.task.data, self.sample()), finalists)?;
        while turns > 0 && !has_stalled && self.on_all.affords(0.5 * self.turn) > 0 {
            let patience = self.patience(if race.has_agreed() { SHORT_PATIENCE } else { PATIENCE });
            if !race.run(self.turn, patience, &self.progress())? {
                break;
            }
            self.on_all.spend(self.turn);
            turns -= 1;
        }
        if self.task.data.symbols().len() > self.sample() {
            race.refit(Corpus::new(self.task.data, usize::MAX))?;
        }
        Ok(race)
    }

    fn sample(&self) -> usize {
        (SAMPLE * self.task.settings.effort.scale().max(0.5)) as usize
    }

    fn patience(&self, usual: f64) -> usize {
        (usual * self.task.settings.effort.scale().sqrt()).ceil() as usize
    }

    /// The progress so far, for passes to report while they run.
    fn progress(&self) -> Progress {
        let done =
            if self.races.is_empty() { 1.0 + self.on_all.done() } else { self.on_folds.done() };
        self.task.progress.part(done / 2.0..done / 2.0)
    }

    /// A search in each form that the data has room for.
    fn fresh_searches(&self, fold: usize) -> Vec<SplitMerge> {
        let Task { data, settings, folds, progress, .. } = self.task;
        let is_worthwhile = |family: &Family| match family.form {
            Factoring::States => true,
            Factoring::StatesAndActions if family.shape.actions == 1 => false,
            _ => family.room() >= LEAST_ROOM || self.forms.len() == 1,
        };
        let search = |family: Family| {
            let bounds = Bounds {
                room: family.room(),
                states: settings.states.unwrap_or(MOST_STATES),
                opening: if fold % 2 == 1 || folds.len() == 1 { WIDE_OPENING } else { 2 },
            };
            let stream = Factoring::ALL.len() * fold + family.form as usize;
            let (one_state, random) =
                (ExpectedCounts::zeros(family, 1), random::stream(settings.seed, stream as u64));
            SplitMerge::new(one_state, bounds, random, progress.part(0.0..0.0))
        };
        let families = self.forms.iter().map(|&form| Family::new(form, data));
        families.filter(is_worthwhile).map(search).collect()
    }
}
