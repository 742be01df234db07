//! An average of parts, whose recipes and weights are chosen on held-out rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::TableLearner;
use super::fit::{HeldOutRows, LearnedTable};
use super::folds::Splits;
use super::latent_classes::ClassTrial;
use super::pilots::{CLASS_MODELS, Pilot, Pilots};
use super::recipe::{PartKind, Recipe};
use super::stacking::{NEGLIGIBLE, next_in_turn, stack};
use crate::kernel::{likeliest, normalize};
use crate::table::mixture::{PartSettings, TableMixture, TablePart};
use crate::{Progress, Result, limits};

/// The multiply-adds that a fit may spend for each cell of the table, and the least and most in all.
const WORK_A_CELL: f64 = 4e5;
const WORK: (f64, f64) = (1.5e11, 1.5e12);
/// The share of that work that may go to choosing recipes.
const SEARCH_SHARE: f64 = 0.35;
/// The fewest and the most trees of an average.
const TREES: (f64, f64) = (4.0, 32.0);
/// The class models of an average that has nothing else.
const CLASS_PARTS: f64 = 48.0;
/// The probabilities in all the parts together, and so about the bytes of the largest file.
const MOST_PARAMETERS: f64 = 1.6e7;
/// With more probabilities than this, each is kept in one byte.
const MANY_PARAMETERS: usize = 2_000_000;
/// Latent classes are tried as parts if the loss of one model is within this factor of the best
/// tree's. They gain more than trees do from being averaged, so one that is behind may still help.
const CLOSE: f64 = 1.05;

/// A recipe in the average.
struct Chosen {
    pilot: Pilot,
    weight: f64,
    parts: usize,
}

/// An average of trees, and of latent class models like `classes` if they help.
pub(super) fn learn(
    splits: &Splits,
    learner: &TableLearner,
    numeric: &[usize],
    classes: Option<&ClassTrial>,
    progress: &Progress,
) -> Result<LearnedTable> {
    let cells = splits.all.rows.cells.len() as f64;
    let budget = (WORK_A_CELL * cells).clamp(WORK.0, WORK.1) * learner.effort.scale();
    let (searching, rest) = (progress.part(0.0..SEARCH_SHARE), progress.part(SEARCH_SHARE..1.0));
    let mut pilots = Pilots::search(splits, learner, numeric, SEARCH_SHARE * budget, &searching)?;
    if let Some(trial) =
        classes.filter(|trial| trial.mean.is_none_or(|mean| mean > CLOSE * pilots.best().mean))
    {
        try_classes(&mut pilots, trial, splits, &rest)?;
    }
    let left = budget - pilots.spent();
    let weights = weights_of(&pilots.tried, splits);
    let least = NEGLIGIBLE.min(weights[likeliest(&weights)]);
    let all = pilots.tried.into_iter().zip(weights).map(|(pilot, weight)| Chosen {
        pilot,
        weight,
        parts: 0,
    });
    let mut chosen: Vec<_> = all.filter(|recipe| recipe.weight >= least).collect();
    allot(&mut chosen, learner, left);
    chosen.retain(|recipe| recipe.parts > 0);
    let mut weights: Vec<_> = chosen.iter().map(|recipe| recipe.weight).collect();
    normalize(&mut weights);
    let held_out = HeldOutRows::mixed(&weights, chosen.iter().map(|recipe| &recipe.pilot.scores));
    let line = |(Chosen { pilot, parts, .. }, weight): (&Chosen, &f64)| {
        format!("{:3.0}%  {}", 100.0 * weight, pilot.recipe.describe(*parts, learner.shape))
    };
    let choices = chosen.iter().zip(&weights).map(line).collect();
    let each = |(recipe, weight): (&Chosen, f64)| {
        let Recipe { prior, passes, .. } = recipe.pilot.recipe;
        std::iter::repeat_n(
            (weight / recipe.parts as f64, PartSettings { prior, passes }),
            recipe.parts,
        )
    };
    let (weights, smoothing) = chosen.iter().zip(weights).flat_map(each).unzip();
    let parts = make(chosen, splits, learner, &rest)?;
    Ok(LearnedTable { mixture: TableMixture { weights, parts, smoothing }, choices, held_out })
}

/// Tries averages of class models, doubling their classes while the largest earn much weight.
fn try_classes(
    pilots: &mut Pilots,
    trial: &ClassTrial,
    splits: &Splits,
    progress: &Progress,
) -> Result<()> {
    const MUCH: f64 = 0.2;
    let recipe =
        |states| Recipe { kind: PartKind::Classes, states, prior: trial.prior, passes: 50 };
    let mut states = 2 * trial.classes;
    pilots.try_out(&[recipe(trial.classes), recipe(states)], progress)?;
    // Two rows to a class is as far as it makes sense to go.
    while 4 * states <= splits.all.rows.len()
        && let [.., smaller, larger] = weights_of(&pilots.tried, splits)[..]
        && larger > MUCH.max(smaller)
        && 2 * pilots.tried[pilots.tried.len() - 1].parameters * CLASS_MODELS
            < MOST_PARAMETERS as usize / 4
    {
        states *= 2;
        pilots.try_out(&[recipe(states)], progress)?;
    }
    Ok(())
}

fn weights_of(pilots: &[Pilot], splits: &Splits) -> Vec<f64> {
    let scores: Vec<_> = pilots.iter().map(|pilot| &pilot.scores.codes[..]).collect();
    stack(&scores, &splits.held_out_weights())
}

/// Shares out as many trees as work and size allow, in proportion to the weights.
fn allot(chosen: &mut [Chosen], learner: &TableLearner, budget: f64) {
    let (classes, mut trees): (Vec<_>, Vec<_>) =
        chosen.iter_mut().partition(|c| c.pilot.recipe.kind == PartKind::Classes);
    let (scale, mut work, mut parameters) = (learner.effort.scale().sqrt(), 0.0, 0.0);
    for recipe in classes {
        recipe.parts = CLASS_MODELS.max((CLASS_PARTS * scale * recipe.weight) as usize);
        parameters += (recipe.parts * recipe.pilot.parameters) as f64;
    }
    let share: f64 = trees.iter().map(|recipe| recipe.weight).sum();
    for count in 0..learner.trees.unwrap_or((TREES.1 * scale * share.sqrt()) as usize) {
        let turn = next_in_turn(trees.iter().map(|recipe| (recipe.weight, recipe.parts)));
        let Some(next) = trees.get_mut(turn) else { return };
        work += if next.parts < next.pilot.parts.len() { 0.0 } else { next.pilot.work };
        parameters += next.pilot.parameters as f64;
        if learner.trees.is_none()
            && count as f64 >= TREES.0
            && (work > budget || parameters > MOST_PARAMETERS * scale)
        {
            return;
        }
        next.parts += 1;
    }
}

/// Learns from all the rows whatever parts the pilots have not.
fn make(
    chosen: Vec<Chosen>,
    splits: &Splits,
    learner: &TableLearner,
    progress: &Progress,
) -> Result<Vec<TablePart>> {
    let parameters: usize =
        chosen.iter().map(|recipe| recipe.pilot.parameters * recipe.parts).sum();
    limits::PARAMETERS
        .check(parameters)
        .map_err(|error| error.help(hint!("ask for fewer {trees} or {states}")))?;
    let jobs = |Chosen { mut pilot, parts, .. }| {
        (0..parts).map(move |_| (pilot.recipe, pilot.parts.pop()))
    };
    let jobs: Vec<_> = chosen.into_iter().flat_map(jobs).collect();
    let (begun, total) = (AtomicUsize::new(0), jobs.len() as f64);
    let make = |(index, (recipe, ready)): (usize, (Recipe, Option<TablePart>))| {
        let progress = progress.part(begun.fetch_add(1, Ordering::Relaxed) as f64 / total..1.0);
        let mut part = match ready {
            Some(part) => part,
            None => recipe.make(&splits.all, learner, 1024 + index as u64, &progress)?.part,
        };
        if parameters > MANY_PARAMETERS {
            part.coarsen();
        }
        Ok(part)
    };
    jobs.into_par_iter().with_max_len(1).enumerate().map(make).collect()
}
