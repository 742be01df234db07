//! One hidden Markov model, or POMDP, by Baum-Welch: from the best model of a short search, or from
//! random starts if those are asked for.

mod baum_welch;

pub(super) use baum_welch::BaumWelch;
use rayon::prelude::*;

use super::budget::{Budget, SECOND, Work};
use super::hidden::{
    Estimator, ExpectedCounts, Factoring, Family, HiddenModel, HiddenSearch, exact_work,
};
use super::{Emit, Fold, Learned, Learner, Task};
use crate::data::Sequences;
use crate::random::{self, Random};
use crate::wording::counted;
use crate::{Progress, Result, limits};

/// The share of the default learner's work that the search gets. It has fewer forms to try.
const SEARCH_SCALE: f64 = 0.4;
/// The most work for Baum-Welch on all the data at the usual effort. The folds share half as much.
const WORK: Work = 4.0 * SECOND;
/// Starts are compared, and folds trained, on at most this many steps at the usual effort.
const SAMPLE_STEPS: f64 = 200_000.0;
/// The passes of a run, whatever its budget. With fewer, a start says little of where it will end.
const PASSES: [usize; 2] = [40, 1000];
/// A model that a sample or a search has trained gets at least this many passes over all the data.
const FINISHING_PASSES: usize = 5;
/// The most times that a random start is drawn again. About half leave a plateau.
const REDRAWS: usize = 5;

/// Learns the form of model that the settings ask for.
pub fn learn(task: &Task) -> Result<Learned> {
    let (settings, family) = (task.settings, family(task.settings, task.data));
    let fewer = hint!("ask for fewer states with {states}, or use {method=ctw}");
    let size = family.size(settings.states.unwrap_or(1));
    limits::PARAMETERS.check(size).map_err(|error| error.help(&fewer))?;

    let Learner { states, iterations, tolerance, restarts, .. } = *settings;
    let is_spelled_out =
        states.and(iterations).is_some() && (tolerance, restarts) == (Some(0.0), Some(1));
    let folds = if is_spelled_out { &[] } else { task.enough_folds() };
    let (found, progress) = match (states, restarts) {
        (Some(_), Some(_)) => (Vec::new(), task.progress.clone()),
        _ => (search(&Task { folds, ..task.part(0.0..0.7) })?, task.progress.part(0.7..1.0)),
    };
    let states = states.unwrap_or_else(|| found[0].states());
    let fit = |job: usize, data: &Sequences, share: f64, progress: Progress| {
        let budget = Budget::at(settings.effort, share * WORK);
        let runs = &Runs { settings, family, states, budget, progress };
        let Some(starts) = restarts else {
            let random = &mut random::stream(settings.seed, 0);
            let start = found[job].clone().split_to(settings.states.unwrap_or(0), random);
            return runs.train(start.model(Estimator::EXPLORING), data, 1.0, FINISHING_PASSES);
        };
        runs.best_of_random_starts(data, starts)
    };
    let on_fold = |(index, fold): (usize, &Fold)| {
        let train = sample(settings, &fold.train);
        Ok(fit(1 + index, &train, 0.5 / folds.len() as f64, progress.part(0.0..0.0))?.model.into())
    };
    let trials = folds.par_iter().enumerate().map(on_fold).collect::<Result<_>>()?;
    let run = fit(0, task.data, 1.0, progress)?;
    let choices = describe(task, states, &run);
    Ok(Learned {
        log_likelihoods: run.log_likelihoods,
        converged: Some(run.converged),
        ..Learned::new(run.model, trials, choices)
    })
}

/// The family that the settings ask for.
pub(super) fn family(settings: &Learner, data: &Sequences) -> Family {
    match settings.emit {
        Emit::States => Family::new(Factoring::StatesAndActions, data),
        Emit::Transitions => Family::new(Factoring::Transitions, data),
    }
}

/// A random start. It depends on the data only by the counts of its symbols.
pub(super) fn random_start(
    family: Family,
    states: usize,
    symbols: &[f64],
    random: &mut Random,
) -> HiddenModel {
    ExpectedCounts::random(family, states, symbols, random).model(Estimator::PLAIN)
}

/// The best model that a search finds for all the data, and then for each fold.
fn search(task: &Task) -> Result<Vec<ExpectedCounts>> {
    let forms: &[Factoring] = match task.settings.emit {
        Emit::States => &[Factoring::States, Factoring::StatesAndActions],
        Emit::Transitions => &[Factoring::Transitions],
    };
    let mut search = HiddenSearch::new(task, forms, SEARCH_SCALE)?;
    while search.take_turn()? {}
    let mut found: Vec<_> = search.leaders().into_iter().cloned().collect();
    found.insert(0, search.finish(usize::MAX)?.leader().clone());
    Ok(found)
}

/// Runs of one size, within one budget.
struct Runs<'a> {
    settings: &'a Learner,
    family: Family,
    states: usize,
    budget: Budget,
    progress: Progress,
}

impl Runs<'_> {
    /// The passes that were asked for, or else those that a share of the budget affords.
    fn train(
        &self,
        start: HiddenModel,
        data: &Sequences,
        share: f64,
        least: usize,
    ) -> Result<BaumWelch> {
        let pass = exact_work(self.family, self.states, data);
        let passes = self.budget.share(share).affords(pass).clamp(least, PASSES[1]);
        let run = BaumWelch::new(self.family, start, self.settings);
        run.train(data, self.settings.iterations.unwrap_or(passes), &self.progress)
    }

    /// Races the starts on a sample, and finishes the best on all the data.
    fn best_of_random_starts(&self, data: &Sequences, starts: usize) -> Result<BaumWelch> {
        if starts == 1 {
            return self.train_random_start(data, 0, 1.0);
        }
        let sample = sample(self.settings, data);
        let race = |index| self.train_random_start(&sample, index, 1.0 / starts as f64);
        let better = |a: BaumWelch, b: BaumWelch| {
            Ok(if b.log_likelihood() > a.log_likelihood() { b } else { a })
        };
        let best =
            (0..starts).into_par_iter().map(race).try_reduce_with(better).expect("a start")?;
        let is_whole = sample.symbols().len() == data.symbols().len();
        if is_whole { Ok(best) } else { self.train(best.model, data, 1.0, FINISHING_PASSES) }
    }

    /// States that explain no more than one does, but for a nat a parameter, have stayed alike. EM
    /// can rest on that plateau for any number of passes, so such a start is drawn again.
    fn train_random_start(&self, data: &Sequences, index: usize, share: f64) -> Result<BaumWelch> {
        let (family, symbols) = (self.family, data.symbol_counts());
        let random = &mut random::stream(self.settings.seed, index as u64);
        let mut run = |states| {
            self.train(random_start(family, states, &symbols, random), data, share, PASSES[0])
        };
        let mut found = run(self.states)?;
        if found.converged && self.states > 1 {
            let plateau = run(1)?.log_likelihood() + family.size(self.states) as f64;
            for _ in 0..REDRAWS {
                found = if found.log_likelihood() < plateau { run(self.states)? } else { found };
            }
        }
        Ok(found)
    }
}

/// The first steps of data that is already shuffled.
fn sample(settings: &Learner, data: &Sequences) -> Sequences {
    data.first_steps((SAMPLE_STEPS * settings.effort.scale()) as usize)
}

fn describe(Task { settings, data, .. }: &Task, states: usize, run: &BaumWelch) -> Vec<String> {
    let kind = if data.shape().actions > 1 { "a POMDP" } else { "a hidden Markov model" };
    let form = if settings.emit == Emit::Transitions { " that emits on transitions" } else { "" };
    let why = if settings.states.is_some() { "as asked" } else { "which had the most evidence" };
    let origin = match settings.restarts {
        None => "a search that split and merged states".to_owned(),
        Some(1) => "one random start".to_owned(),
        Some(starts) => format!("the best of {starts} random starts"),
    };
    let outcome = if run.converged { "converged at" } else { "had not converged by" };
    let passes = run.log_likelihoods.len();
    vec![
        format!("{kind}{form} with {}, {why}", counted(states, "state")),
        format!("{origin}, and then Baum-Welch, which {outcome} pass {passes}"),
    ]
}
