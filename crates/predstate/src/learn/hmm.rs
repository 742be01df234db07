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
use crate::wording::counted;
use crate::{Progress, Result, limits, random};

/// The share of the default learner's work that the search gets. It has fewer forms to try.
const SEARCH_SCALE: f64 = 0.4;
/// The most work for Baum-Welch on all the data at the usual effort. The folds share half as much.
const WORK: Work = 4.0 * SECOND;
/// Random starts are compared, and folds trained, on at most this many steps at the usual effort.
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

    let is_spelled_out = settings.iterations.is_some()
        && (settings.states.is_some(), settings.tolerance, settings.restarts)
            == (true, Some(0.0), Some(1));
    let folds = if is_spelled_out { &[] } else { task.enough_folds() };
    let (found, progress) = match (settings.states, settings.restarts) {
        (Some(_), Some(_)) => (Vec::new(), task.progress.clone()),
        _ => (search(&Task { folds, ..task.part(0.0..0.7) })?, task.progress.part(0.7..1.0)),
    };
    let states = settings.states.unwrap_or_else(|| found[0].states());
    let budget = Budget::at(settings.effort, WORK);
    let fit = |job: usize, data: &Sequences, budget, progress: &Progress| match settings.restarts {
        Some(restarts) => best_of_random_starts(settings, data, states, restarts, budget, progress),
        None => {
            let random = &mut random::stream(settings.seed, 0);
            let start = found[job].clone().split_to(settings.states.unwrap_or(0), random);
            let passes = passes(settings, data, start.states(), budget, FINISHING_PASSES);
            BaumWelch::new(family, start.model(Estimator::EXPLORING), settings)
                .train(data, passes, progress)
        }
    };
    let on_fold = |(index, fold): (usize, &Fold)| {
        let (train, budget) =
            (sample(settings, &fold.train), budget.share(0.5 / folds.len() as f64));
        Ok(fit(1 + index, &train, budget, &progress.part(0.0..0.0))?.model.into())
    };
    let trials = folds.par_iter().enumerate().map(on_fold).collect::<Result<_>>()?;
    let run = fit(0, task.data, budget, &progress)?;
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

/// One of the seed's random starts. It depends on the data only by the counts of its symbols.
pub(super) fn random_start(
    family: Family,
    states: usize,
    symbols: &[f64],
    seed: u64,
    index: usize,
) -> HiddenModel {
    let random = &mut random::stream(seed, index as u64);
    ExpectedCounts::random(family, states, symbols, random).model(Estimator::Plain)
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
    found.insert(0, search.finish(true)?.best().clone());
    Ok(found)
}

/// Races the starts on a sample with half the work, and finishes the best on all the data.
fn best_of_random_starts(
    settings: &Learner,
    data: &Sequences,
    states: usize,
    starts: usize,
    budget: Budget,
    progress: &Progress,
) -> Result<BaumWelch> {
    let (family, symbols) = (family(settings, data), data.symbol_counts());
    let start = |states, index| {
        BaumWelch::new(
            family,
            random_start(family, states, &symbols, settings.seed, index),
            settings,
        )
    };
    // States that explain no more than one does, but for a nat a parameter, have stayed alike. EM
    // can rest on that plateau for any number of passes, so such a start is drawn again.
    let run = |index, data: &Sequences, passes, progress: &Progress| {
        let mut run = start(states, index).train(data, passes, progress)?;
        if run.converged && states > 1 {
            let plain = start(1, 0).train(data, 2, progress)?.log_likelihood();
            let is_stuck =
                |run: &BaumWelch| run.log_likelihood() < plain + family.size(states) as f64;
            for again in 1..=REDRAWS {
                if is_stuck(&run) {
                    run = start(states, index + again * starts).train(data, passes, progress)?;
                }
            }
        }
        Ok(run)
    };
    if starts == 1 {
        return run(0, data, passes(settings, data, states, budget, PASSES[0]), progress);
    }
    let sample = sample(settings, data);
    let each = passes(settings, &sample, states, budget.share(0.5 / starts as f64), PASSES[0]);
    let race = |index| run(index, &sample, each, &progress.part(0.0..0.5));
    let better = |a: BaumWelch, b: BaumWelch| {
        Ok(if b.log_likelihood() > a.log_likelihood() { b } else { a })
    };
    let mut best = (0..starts)
        .into_par_iter()
        .map(race)
        .try_reduce_with(better)
        .expect("one start or more")?;
    if sample.symbols().len() < data.symbols().len() {
        best = BaumWelch::new(family, best.model, settings);
    }
    best.train(
        data,
        passes(settings, data, states, budget, FINISHING_PASSES),
        &progress.part(0.5..1.0),
    )
}

/// The passes that were asked for, or else those that the budget affords.
fn passes(
    settings: &Learner,
    data: &Sequences,
    states: usize,
    budget: Budget,
    least: usize,
) -> usize {
    let pass = exact_work(family(settings, data), states, data.symbols().len(), data.len());
    settings.iterations.unwrap_or(budget.affords(pass).clamp(least, PASSES[1]))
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
