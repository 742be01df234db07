//! An average of parts, whose recipes and weights are chosen on held-out rows.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::TableLearner;
use super::fit::Learned;
use super::folds::Task;
use super::latent_classes::Trial;
use super::pilots::{CLASS_MODELS, Pilot, Pilots, mixed};
use super::recipe::{Kind, Recipe};
use crate::kernel::likeliest;
use crate::kernel::{dot, normalize};
use crate::table::mixture::{Mixture, Part, mix};
use crate::{Progress, Result, limits};

/// The multiply-adds that a fit may spend for each cell of the table, and the least and most in all.
const WORK_A_CELL: f64 = 4e5;
const WORK: (f64, f64) = (1.5e11, 1.5e12);
/// The share of that work that may go to choosing recipes.
const SEARCH_SHARE: f64 = 0.35;
/// The fewest and the most trees of an average.
const TREES: (f64, f64) = (4.0, 32.0);
/// The numbers in all the trees together, which keeps the model's file under about 50 MB.
const MOST_PARAMETERS: f64 = 1.6e7;
/// Latent classes are tried as parts if their loss is within this factor of the best tree's.
const CLOSE: f64 = 1.02;
/// A recipe with less weight than this is dropped.
const NEGLIGIBLE: f64 = 0.04;

/// A recipe in the average.
struct Chosen {
    pilot: Pilot,
    weight: f64,
    parts: usize,
}

/// An average of trees, and of latent class models like `classes` if they help.
pub(super) fn learn(
    task: &Task,
    learner: &TableLearner,
    classes: Option<&Trial>,
    progress: &Progress,
) -> Result<Learned> {
    let cells = task.all.rows.cells.len() as f64;
    let budget = (WORK_A_CELL * cells).clamp(WORK.0, WORK.1) * learner.effort.scale();
    let (searching, rest) = (progress.part(0.0..SEARCH_SHARE), progress.part(SEARCH_SHARE..1.0));
    let mut pilots = Pilots::search(task, learner, SEARCH_SHARE * budget, &searching)?;
    if let Some(trial) =
        classes.filter(|trial| trial.mean.is_none_or(|mean| mean > CLOSE * pilots.best().mean))
    {
        let recipe =
            |states| Recipe { kind: Kind::Classes, states, prior: trial.prior, passes: 50 };
        pilots.try_out(&[recipe(trial.classes), recipe(2 * trial.classes)], &rest)?;
    }
    let left = budget - pilots.spent();
    let mut chosen = stack(pilots.tried, &task.held_out_weights());
    allot(&mut chosen, learner, left);
    chosen.retain(|recipe| recipe.parts > 0);
    let mut weights: Vec<_> = chosen.iter().map(|recipe| recipe.weight).collect();
    normalize(&mut weights);
    let scores: Vec<_> = chosen.iter().map(|recipe| &recipe.pilot.scores[..]).collect();
    let held_out = task.mean(&mixed(&weights, &scores));
    let line = |(Chosen { pilot, parts, .. }, weight): (&Chosen, &f64)| {
        format!("{:3.0}%  {}", 100.0 * weight, pilot.recipe.describe(*parts, learner.shape))
    };
    let choices = chosen.iter().zip(&weights).map(line).collect();
    let shares = |(recipe, weight): (&Chosen, f64)| {
        std::iter::repeat_n(weight / recipe.parts as f64, recipe.parts)
    };
    let weights = chosen.iter().zip(weights).flat_map(shares).collect();
    Ok(Learned {
        mixture: Mixture { weights, parts: make(chosen, task, learner, &rest)? },
        choices,
        held_out,
    })
}

/// The pilots worth keeping, with the weights under which their average best predicts the held-out rows.
fn stack(pilots: Vec<Pilot>, rows: &[f64]) -> Vec<Chosen> {
    const ROUNDS: usize = 100;
    let mut weights = vec![1.0 / pilots.len() as f64; pilots.len()];
    let relative = |row: usize| mix(&weights, pilots.iter().map(|pilot| pilot.scores[row])).1;
    let likelihoods: Vec<_> = (0..rows.len()).map(relative).collect();
    for _ in 0..ROUNDS {
        // EM, from a tenth of a row each, so that it also works with no rows.
        let mut counts = vec![0.1; pilots.len()];
        for (likelihoods, row) in likelihoods.iter().zip(rows) {
            let (scale, terms) =
                (row / dot(likelihoods, &weights), likelihoods.iter().zip(&weights));
            counts
                .iter_mut()
                .zip(terms)
                .for_each(|(count, (p, weight))| *count += scale * p * weight);
        }
        normalize(&mut counts);
        weights = counts;
    }
    let least = NEGLIGIBLE.min(weights[likeliest(&weights)]);
    let all =
        pilots.into_iter().zip(weights).map(|(pilot, weight)| Chosen { pilot, weight, parts: 0 });
    all.filter(|recipe| recipe.weight >= least).collect()
}

/// Shares out as many trees as work and size allow, in proportion to the weights.
fn allot(chosen: &mut [Chosen], learner: &TableLearner, budget: f64) {
    let (classes, mut trees): (Vec<_>, Vec<_>) =
        chosen.iter_mut().partition(|c| c.pilot.recipe.kind == Kind::Classes);
    classes.into_iter().for_each(|recipe| recipe.parts = 2 * CLASS_MODELS);
    let (scale, mut work, mut parameters) = (learner.effort.scale().sqrt(), 0.0, 0.0);
    for count in 0..learner.trees.unwrap_or((TREES.1 * scale) as usize) {
        let claims: Vec<_> =
            trees.iter().map(|recipe| recipe.weight / (recipe.parts as f64 + 0.5)).collect();
        let Some(next) = trees.get_mut(likeliest(&claims)) else { return };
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
    task: &Task,
    learner: &TableLearner,
    progress: &Progress,
) -> Result<Vec<Part>> {
    let parameters = chosen.iter().map(|recipe| recipe.pilot.parameters * recipe.parts).sum();
    limits::PARAMETERS
        .check(parameters)
        .map_err(|error| error.help(hint!("ask for fewer {trees} or {states}")))?;
    let jobs = |Chosen { mut pilot, parts, .. }| {
        (0..parts).map(move |_| (pilot.recipe, pilot.parts.pop()))
    };
    let jobs: Vec<_> = chosen.into_iter().flat_map(jobs).collect();
    let (begun, total) = (AtomicUsize::new(0), jobs.len() as f64);
    let make = |(index, (recipe, ready)): (usize, (Recipe, Option<Part>))| {
        let progress = progress.part(begun.fetch_add(1, Ordering::Relaxed) as f64 / total..1.0);
        ready.map_or_else(
            || Ok(recipe.make(&task.all, learner, 1024 + index as u64, &progress)?.part),
            Ok,
        )
    };
    jobs.into_par_iter().with_max_len(1).enumerate().map(make).collect()
}
