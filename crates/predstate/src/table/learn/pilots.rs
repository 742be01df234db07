//! Recipes tried on held-out rows, and the search among them.

use rayon::prelude::*;

use super::fit::HeldOutRows;
use super::folds::Splits;
use super::recipe::{Made, PartKind, Recipe};
use super::{LiddShape, TableLearner};
use crate::kernel::likeliest;
use crate::table::mixture::TablePart;
use crate::{Progress, Result};

/// Latent class models are cheap, so their pilot is an average of this many.
pub(super) const CLASS_MODELS: usize = 4;
/// The most numbers in a tree whose size is chosen, so that several fit in a file.
const LARGEST_TREE: usize = 6_000_000;
/// A first guess has about this many rows for each state, and sees this many rows in all its passes.
const ROWS_A_STATE: f64 = 64.0;
const ROWS_SEEN: usize = 1_000_000;

/// How a recipe did.
pub(super) struct Pilot {
    pub recipe: Recipe,
    pub scores: HeldOutRows,
    pub mean: f64,
    /// Of one part.
    pub work: f64,
    pub parameters: usize,
    /// Its parts, if they were learned from all the rows.
    pub parts: Vec<TablePart>,
}

/// The pilots of one fit.
pub(super) struct Pilots<'a> {
    splits: &'a Splits,
    learner: &'a TableLearner,
    /// The columns that hold numbers.
    numeric: &'a [usize],
    pub tried: Vec<Pilot>,
}

impl<'a> Pilots<'a> {
    /// Climbs from a first guess, a setting at a time, while that gains and the budget lasts.
    pub fn search(
        splits: &'a Splits,
        learner: &'a TableLearner,
        numeric: &'a [usize],
        budget: f64,
        progress: &Progress,
    ) -> Result<Self> {
        let mut pilots = Self { splits, learner, numeric, tried: Vec::new() };
        let first = pilots.first_guess();
        let kinds = [first, Recipe { kind: PartKind::TreeWithinClasses, ..first }];
        pilots.try_out(&kinds[..if learner.shape == LiddShape::Tree { 2 } else { 1 }], progress)?;
        while !splits.folds.is_empty() {
            let before = pilots.best().mean;
            for setting in [Setting::States, Setting::Prior, Setting::Passes] {
                let best = pilots.best();
                let mut next = setting.neighbours(best.recipe, learner);
                next.retain(|recipe| {
                    pilots.fits(recipe) && pilots.tried.iter().all(|p| p.recipe != *recipe)
                });
                if pilots.spent() + best.work * (next.len() * splits.folds.len()) as f64 <= budget {
                    pilots.try_out(&next, &progress.part(pilots.spent() / budget..1.0))?;
                }
            }
            if pilots.best().mean <= before {
                break;
            }
        }
        Ok(pilots)
    }

    pub fn best(&self) -> &Pilot {
        &self.tried[likeliest(&self.tried.iter().map(|pilot| pilot.mean).collect::<Vec<_>>())]
    }

    pub fn spent(&self) -> f64 {
        self.tried.iter().map(|pilot| pilot.work).sum::<f64>() * self.splits.folds.len() as f64
    }

    fn first_guess(&self) -> Recipe {
        let (learner, rows) = (self.learner, &self.splits.all.rows);
        let guess = |states| Recipe {
            kind: PartKind::Tree,
            states,
            prior: learner.prior.unwrap_or(1.0),
            passes: learner.iterations.unwrap_or((ROWS_SEEN / rows.len()).clamp(2, 20)),
        };
        let enough = |&states: &usize| {
            ROWS_A_STATE * states as f64 <= rows.total_weight() && self.fits(&guess(states))
        };
        guess(learner.states.or([32, 16, 8, 4].into_iter().find(enough)).unwrap_or(2))
    }

    fn fits(&self, recipe: &Recipe) -> bool {
        let values: usize = self.splits.all.rows.sizes.iter().sum();
        self.learner.states.is_some() || values * recipe.states * recipe.states <= LARGEST_TREE
    }

    /// Makes and scores each recipe on each fold.
    pub fn try_out(&mut self, recipes: &[Recipe], progress: &Progress) -> Result<()> {
        let pilots: Vec<_> = recipes
            .par_iter()
            .map(|&recipe| self.pilot(recipe, progress))
            .collect::<Result<_>>()?;
        self.tried.extend(pilots);
        Ok(())
    }

    fn pilot(&self, recipe: Recipe, progress: &Progress) -> Result<Pilot> {
        let (folds, copies) =
            (&self.splits.folds, if recipe.kind == PartKind::Classes { CLASS_MODELS } else { 1 });
        // Recipes of one kind share their random choices, so that luck does not rank them.
        let run = |job: usize| -> Result<(Made, HeldOutRows)> {
            let (fold, index) = (&folds[job / copies], job as u64 + 64 * recipe.kind as u64);
            let made = recipe.make(&fold.train, self.learner, index, progress)?;
            let scores = HeldOutRows::of(&made.part, &fold.held_out, self.numeric, progress)?;
            Ok((made, scores))
        };
        let runs: Vec<_> =
            (0..copies * folds.len()).into_par_iter().map(run).collect::<Result<_>>()?;
        let even = vec![1.0 / copies as f64; copies];
        let average =
            |runs: &[(Made, HeldOutRows)]| HeldOutRows::mixed(&even, runs.iter().map(|run| &run.1));
        let scores = HeldOutRows::joined(runs.chunks(copies).map(average));
        let (work, parameters) =
            runs.first().map_or((1.0, 1), |(made, _)| (made.work, made.part.parameters()));
        let parts =
            runs.into_iter().filter(|_| self.splits.validated).map(|(made, _)| made.part).collect();
        Ok(Pilot {
            recipe,
            mean: self.splits.mean(&scores.codes).unwrap_or(0.0),
            scores,
            work,
            parameters,
            parts,
        })
    }
}

#[derive(Clone, Copy)]
enum Setting {
    States,
    Prior,
    Passes,
}

impl Setting {
    /// The recipes a step down and a step up, within the range searched, unless the user has set it.
    fn neighbours(self, from: Recipe, learner: &TableLearner) -> Vec<Recipe> {
        let step = |by: f64| {
            let scaled = |count: usize| (count as f64 * by).ceil() as usize;
            let (states, prior, passes) =
                (scaled(from.states), from.prior * by, scaled(from.passes));
            match self {
                Self::States => (learner.states.is_none() && (2..=128).contains(&states))
                    .then_some(Recipe { states, ..from }),
                Self::Prior => (learner.prior.is_none() && (0.03..=32.0).contains(&prior))
                    .then_some(Recipe { prior, ..from }),
                Self::Passes => (learner.iterations.is_none() && (2..=80).contains(&passes))
                    .then_some(Recipe { passes, ..from }),
            }
        };
        [0.5, 2.0].into_iter().filter_map(step).collect()
    }
}
