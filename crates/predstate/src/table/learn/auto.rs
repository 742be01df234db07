//! An average of parts, whose recipes and weights are chosen on held-out rows.

use rayon::prelude::*;

use super::fit::Learned;
use super::folds::Task;
use super::latent_classes::Trial;
use super::recipe::{Kind, Made, Recipe, knob};
use super::{Shape, TableLearner};
use crate::kernel::normalize;
use crate::table::mixture::{Mixture, Part, mix};
use crate::table::rows::likeliest;
use crate::{Progress, Result};

/// The multiply-adds that a fit may spend for each cell of the table, and on any table at all.
const WORK_A_CELL: f64 = 2e5;
const LEAST_WORK: f64 = 4e10;
/// Past this, a large table gets only the first recipes and the fewest parts.
const MOST_WORK: f64 = 1.5e12;
/// The share of that work that may go to choosing recipes.
const SEARCH_SHARE: f64 = 0.4;
/// The fewest and the most parts of an average.
const PARTS: (f64, f64) = (4.0, 24.0);
/// The numbers in all the parts together, which keeps the model's file to tens of megabytes.
const MOST_PARAMETERS: f64 = 1.2e7;
/// Latent class models are cheap, so each of their trials and parts is an average of this many.
const CLASS_MODELS: usize = 4;
/// A recipe with less weight than this is dropped.
const NEGLIGIBLE: f64 = 0.04;

/// How a recipe did.
struct Pilot {
    recipe: Recipe,
    /// On each held-out row.
    scores: Vec<f64>,
    mean: f64,
    /// Of one part.
    work: f64,
    parameters: usize,
    /// Its parts, if they were learned from all the rows.
    parts: Vec<Part>,
}

pub(super) struct Averaging<'a> {
    pub task: &'a Task,
    pub learner: &'a TableLearner,
}

impl Averaging<'_> {
    /// An average of trees, and of latent class models like `classes` if they help.
    pub fn learn(&self, classes: Option<&Trial>, progress: &Progress) -> Result<Learned> {
        let rows = &self.task.all.rows;
        let cells = rows.total_weight().min(8.0 * rows.len() as f64).max(rows.len() as f64)
            * rows.columns() as f64;
        let budget = (WORK_A_CELL * cells).clamp(LEAST_WORK, MOST_WORK)
            * self.learner.effort.scale()
            * knob("BUDGET", 1.);
        let mut pilots = self.search(SEARCH_SHARE * budget, &progress.part(0.0..SEARCH_SHARE))?;
        let spent: f64 = pilots.iter().map(|pilot| pilot.work * self.task.folds.len() as f64).sum();
        // A tree starts as latent classes, so only with few rows can those alone be better.
        if let Some(trial) =
            classes.filter(|trial| trial.mean.is_none_or(|mean| mean > 1.02 * best(&pilots).mean))
        {
            let recipe =
                |states| Recipe { kind: Kind::Classes, states, prior: trial.prior, passes: 50 };
            let recipes = [recipe(trial.classes), recipe(2 * trial.classes)];
            pilots.extend(self.try_out(&recipes, &progress.part(SEARCH_SHARE..1.0))?);
        }
        let mut weights = self.stack(&pilots);
        let most = weights[likeliest(&weights)];
        weights
            .iter_mut()
            .filter(|weight| **weight < NEGLIGIBLE.min(most))
            .for_each(|weight| *weight = 0.0);
        normalize(&mut weights);
        if knob("LOG", 0.) > 0. {
            for (p, w) in pilots.iter().zip(&weights) {
                eprintln!("{:?} {:.4} work {:.1e} w {w:.2}", p.recipe, p.mean, p.work);
            }
        }
        let (weights, pilots): (Vec<_>, Vec<_>) =
            weights.into_iter().zip(pilots).filter(|(w, _)| *w > 0.0).unzip();
        let held_out = self
            .task
            .mean(&mixed(&weights, &pilots.iter().map(|p| &p.scores[..]).collect::<Vec<_>>()));
        let counts = self.allot(&weights, &pilots, budget - spent);
        let (mixture, choices) =
            self.assemble(&weights, pilots, &counts, &progress.part(SEARCH_SHARE..1.0))?;
        Ok(Learned { mixture, choices, held_out })
    }

    /// Climbs from a first guess, one setting at a time, while that gains and work is left.
    fn search(&self, budget: f64, progress: &Progress) -> Result<Vec<Pilot>> {
        let (learner, first) = (self.learner, self.first_guess());
        let within = Recipe { kind: Kind::TreeWithinClasses, ..first };
        let kinds = if learner.shape == Shape::Tree { &[first, within][..] } else { &[first] };
        let mut pilots = self.try_out(kinds, progress)?;
        let spent = |pilots: &[Pilot]| {
            pilots.iter().map(|p| p.work).sum::<f64>() * self.task.folds.len() as f64
        };
        let (mut setting, mut stale) = (0, 0);
        while stale < 3 && !self.task.folds.is_empty() {
            let (from, before) = (best(&pilots).recipe, best(&pilots).mean);
            let mut next = match setting % 3 {
                0 if learner.prior.is_none() => {
                    [0.25, 4.0].map(|by| Recipe { prior: from.prior * by, ..from })
                }
                1 if learner.iterations.is_none() => [from.passes.div_ceil(2), 2 * from.passes]
                    .map(|passes| Recipe { passes, ..from }),
                2 if learner.states.is_none() => [from.states.div_ceil(2), 2 * from.states]
                    .map(|states| Recipe { states, ..from }),
                _ => [from; 2],
            }
            .to_vec();
            next.retain(|recipe| {
                self.is_sensible(recipe) && pilots.iter().all(|pilot| pilot.recipe != *recipe)
            });
            let cost = best(&pilots).work * (next.len() * self.task.folds.len()) as f64;
            if spent(&pilots) + cost > budget {
                break;
            }
            pilots.extend(self.try_out(&next, &progress.part(spent(&pilots) / budget..1.0))?);
            (setting, stale) =
                (setting + 1, if best(&pilots).mean > before { 0 } else { stale + 1 });
        }
        Ok(pilots)
    }

    fn first_guess(&self) -> Recipe {
        let (learner, rows) = (self.learner, &self.task.all.rows);
        let guess = |states| Recipe {
            kind: Kind::Tree,
            states,
            prior: learner.prior.unwrap_or(1.0),
            passes: learner.iterations.unwrap_or((1_000_000 / rows.len()).clamp(2, 20)),
        };
        // About 32 rows for each state.
        let fits = |&states: &usize| {
            32.0 * states as f64 <= rows.total_weight() && self.is_sensible(&guess(states))
        };
        guess(learner.states.or([32, 16, 8, 4].into_iter().find(fits)).unwrap_or(2))
    }

    /// Whether a recipe is within the range that is searched, and the fewest parts of it fit in a file.
    fn is_sensible(&self, recipe: &Recipe) -> bool {
        let parameters =
            (self.task.all.rows.sizes.iter().sum::<usize>() * recipe.states * recipe.states) as f64;
        let given = self.learner.states == Some(recipe.states);
        (given
            || (2..=64).contains(&recipe.states) && PARTS.0 * parameters <= 2.0 * MOST_PARAMETERS)
            && (self.learner.prior.is_some() || (0.01..=64.0).contains(&recipe.prior))
            && (self.learner.iterations.is_some() || (2..=160).contains(&recipe.passes))
    }

    /// Makes and scores each recipe on each fold.
    fn try_out(&self, recipes: &[Recipe], progress: &Progress) -> Result<Vec<Pilot>> {
        let pilot = |&recipe: &Recipe| {
            let copies = if recipe.kind == Kind::Classes { CLASS_MODELS } else { 1 };
            let mut pilot = Pilot {
                recipe,
                scores: Vec::new(),
                mean: 0.0,
                work: 1.0,
                parameters: 1,
                parts: Vec::new(),
            };
            let run = |job: usize| -> Result<(Made, Vec<f64>)> {
                let fold = &self.task.folds[job / copies];
                let index = job as u64 + 64 * recipe.kind as u64;
                let made = recipe.make(&fold.train, self.learner, index, progress)?;
                let scores =
                    made.part.log_likelihoods(&fold.held_out.rows, &Progress::default())?;
                Ok((made, scores))
            };
            let runs: Vec<_> = (0..copies * self.task.folds.len())
                .into_par_iter()
                .map(run)
                .collect::<Result<_>>()?;
            for runs in runs.chunks(copies) {
                let scores: Vec<_> = runs.iter().map(|(_, scores)| &scores[..]).collect();
                pilot.scores.extend(mixed(&vec![1.0 / copies as f64; copies], &scores));
                (pilot.work, pilot.parameters) = (runs[0].0.work, runs[0].0.part.parameters());
            }
            pilot.mean = self.task.mean(&pilot.scores).unwrap_or(0.0);
            pilot.parts.extend(
                runs.into_iter().filter(|_| self.task.validated).map(|(made, _)| made.part),
            );
            Ok(pilot)
        };
        recipes.par_iter().map(pilot).collect()
    }

    /// The weights under which the pilots' average best predicts the held-out rows, by EM.
    fn stack(&self, pilots: &[Pilot]) -> Vec<f64> {
        const ROUNDS: usize = 50;
        let (rows, mut weights) =
            (self.task.held_out_weights(), vec![1.0 / pilots.len() as f64; pilots.len()]);
        let relative = |row: usize| mix(&weights, pilots.iter().map(|pilot| pilot.scores[row])).1;
        let likelihoods: Vec<_> = (0..rows.len()).map(relative).collect();
        for _ in 0..ROUNDS {
            // Half a row for each pilot keeps a few held-out rows from deciding everything.
            let mut counts = vec![0.5; pilots.len()];
            for (likelihoods, row) in likelihoods.iter().zip(&rows) {
                let scale = row / crate::kernel::dot(likelihoods, &weights);
                let terms = likelihoods.iter().zip(&weights);
                counts
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(count, (p, weight))| *count += scale * p * weight);
            }
            normalize(&mut counts);
            weights = counts;
        }
        weights
    }

    /// How many parts each recipe gets: in proportion to its weight, as many as work and size allow.
    fn allot(&self, weights: &[f64], pilots: &[Pilot], budget: f64) -> Vec<usize> {
        let mean = |of: fn(&Pilot) -> f64| {
            weights.iter().zip(pilots).map(|(w, pilot)| w * of(pilot)).sum::<f64>()
        };
        let scale = self.learner.effort.scale();
        let ready = pilots.iter().filter(|pilot| !pilot.parts.is_empty()).count() as f64;
        let affordable = (ready + budget / mean(|p| p.work))
            .min(MOST_PARAMETERS * scale.sqrt() / mean(|p| p.parameters as f64));
        let total = self
            .learner
            .trees
            .unwrap_or(affordable.clamp(PARTS.0, PARTS.1 * scale.sqrt()) as usize);
        let mut counts: Vec<_> = pilots
            .iter()
            .map(|p| if p.recipe.kind == Kind::Classes { 2 * CLASS_MODELS } else { 0 })
            .collect();
        let trees: Vec<_> = (0..pilots.len()).filter(|&index| counts[index] == 0).collect();
        for _ in 0..if trees.is_empty() { 0 } else { total } {
            let claims: Vec<_> =
                trees.iter().map(|&index| weights[index] / (counts[index] as f64 + 0.5)).collect();
            counts[trees[likeliest(&claims)]] += 1;
        }
        counts
    }

    /// Learns the parts from all the rows, and says what they are.
    fn assemble(
        &self,
        weights: &[f64],
        pilots: Vec<Pilot>,
        counts: &[usize],
        progress: &Progress,
    ) -> Result<(Mixture, Vec<String>)> {
        let parameters =
            pilots.iter().zip(counts).map(|(pilot, count)| pilot.parameters * count).sum();
        crate::limits::PARAMETERS
            .check(parameters)
            .map_err(|e| e.help("ask for fewer --trees or --states"))?;
        let whole: f64 =
            weights.iter().zip(counts).filter(|(_, count)| **count > 0).map(|(w, _)| w).sum();
        let (mut jobs, mut shares, mut choices) = (Vec::new(), Vec::new(), Vec::new());
        for ((mut pilot, &count), weight) in
            pilots.into_iter().zip(counts).zip(weights).filter(|((_, n), _)| **n > 0)
        {
            jobs.extend((0..count).map(|_| (pilot.recipe, pilot.parts.pop())));
            shares.extend(std::iter::repeat_n(weight / whole / count as f64, count));
            let words = pilot.recipe.describe(count, self.learner.shape);
            choices.push(format!("{:3.0}%  {words}", 100.0 * weight / whole));
        }
        let (done, total) = (std::sync::atomic::AtomicUsize::new(0), jobs.len() as f64);
        let make = |(index, (recipe, ready)): (usize, (Recipe, Option<Part>))| {
            let progress = progress
                .part(done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) as f64 / total..1.0);
            let made = || {
                Ok(recipe.make(&self.task.all, self.learner, 1024 + index as u64, &progress)?.part)
            };
            ready.map_or_else(made, Ok)
        };
        let parts =
            jobs.into_par_iter().with_max_len(1).enumerate().map(make).collect::<Result<_>>()?;
        Ok((Mixture { weights: shares, parts }, choices))
    }
}

fn best(pilots: &[Pilot]) -> &Pilot {
    &pilots[likeliest(&pilots.iter().map(|pilot| pilot.mean).collect::<Vec<_>>())]
}

/// The scores of an average, from those of its parts.
fn mixed(weights: &[f64], scores: &[&[f64]]) -> Vec<f64> {
    (0..scores[0].len())
        .map(|row| mix(weights, scores.iter().map(|scores| scores[row])).0)
        .collect()
}
