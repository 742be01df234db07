//! The mixtures of Gaussians for a table's numbers, chosen and weighed on held-out rows.

mod em;
mod predictors;
mod scales;

use rand::seq::index;
use rayon::prelude::*;
use strum::VariantArray;

use super::TableLearner;
use super::folds::Splits;
use super::stacking::{NEGLIGIBLE, mixed, next_in_turn, stack};
use crate::kernel::{likeliest, normalize};
use crate::random::{Random, stream};
use crate::table::mixture::TablePart;
use crate::table::numbers::histogram::Histogram;
use crate::table::numbers::mixtures::{
    Completions, GaussianMixture, NumberModel, Quantities, Shrinkage,
};
use crate::table::numbers::quantity::Quantity;
use crate::table::rows::{CodedRows, EMPTY};
use crate::wording::counted;
use crate::{Progress, Result};
use em::Observations;
use scales::Scale;

/// The multiply-adds of one component's pass over one mixture's rows; and the fewest and most rows.
const WORK_A_PASS: f64 = 2e7;
const ROWS: (f64, f64) = (1000.0, 20_000.0);
/// If a pass over the fewest rows takes more than this, numbers are modelled by their ranges alone.
const MOST_WORK_A_PASS: f64 = 2e9;
/// The same, summed over every component of every mixture in the search, and in the average.
const SEARCH_WORK: f64 = 1e9;
const AVERAGE_WORK: f64 = 1e9;
const PASSES: usize = 20;
/// The most mixtures in an average, and the most components in one.
const MIXTURES: f64 = 16.0;
const MOST_COMPONENTS: usize = 32;
/// A blueprint is followed further only if it gains this many nats in all, and this many a row.
const WORTHWHILE: (f64, f64) = (2.0, 2e-3);
/// The strongest ridge for each number in a model behind multiple imputation. A stronger one
/// predicts about as well, but would pull every slope in the copies toward 0.
const GENTLE_RIDGE: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
struct Blueprint {
    scale: Scale,
    components: usize,
    shrinkage: Shrinkage,
}

/// Blueprints, and how they did on the held-out rows.
pub(super) struct NumberSearch<'a> {
    splits: &'a Splits,
    learner: &'a TableLearner,
    quantities: &'a Quantities<'a>,
    /// A model of the categories, for rows whose predictors are empty.
    categories: &'a TablePart,
    predictors: Vec<usize>,
    /// The most rows that one mixture learns from, and the work of one component's pass over them.
    most_rows: usize,
    work: f64,
    /// Each with `ln P(numbers | categories)` of each held-out row.
    tried: Vec<(Blueprint, Vec<f64>)>,
}

impl<'a> NumberSearch<'a> {
    /// Tries each scale with one Gaussian, and then more components on the two best, and other
    /// shrinkage. `None` if there are no numbers, or too many.
    pub fn run(
        splits: &'a Splits,
        learner: &'a TableLearner,
        quantities: &'a Quantities<'a>,
        categories: &'a TablePart,
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let (all, effort) = (splits.all.whole(), learner.effort.scale());
        if quantities.is_empty() || splits.folds.is_empty() {
            return Ok(None);
        }
        let some = at_most(all, ROWS.1 as usize, &mut stream(learner.seed, 1 << 35));
        let predictors = predictors::choose(&some, quantities);
        let each = work_a_row(&some, quantities, &predictors);
        let most_rows = all.len().min(most_rows(each, effort));
        let work = each * most_rows as f64;
        if work > MOST_WORK_A_PASS * effort.max(1.0) {
            return Ok(None);
        }
        let mut search = Self {
            splits,
            learner,
            quantities,
            categories,
            predictors,
            most_rows,
            work,
            tried: Vec::new(),
        };
        let mut random = stream(learner.seed, 1 + (1 << 35));
        let folds = splits.folds.iter().map(|fold| {
            Ok((
                search.observe(at_most(fold.train.whole(), most_rows, &mut random), progress)?,
                search.observe(fold.held_out.clone(), progress)?,
            ))
        });
        let folds: Vec<_> = folds.collect::<Result<_>>()?;
        let pooling = quantities.len() as f64 + 2.0;
        let single = |scale| Blueprint {
            scale,
            components: 1,
            shrinkage: Shrinkage { pooling, ridge: 0.5 },
        };
        let means =
            Scale::VARIANTS.iter().map(|&scale| search.score(single(scale), &folds, progress));
        let mut scales: Vec<_> =
            means.collect::<Result<Vec<_>>>()?.into_iter().zip(Scale::VARIANTS).collect();
        scales.sort_by(|a, b| b.0.total_cmp(&a.0));
        let ridge = |from: Blueprint, by: f64| {
            let ridge = from.shrinkage.ridge * by;
            (1e-3..1e4)
                .contains(&ridge)
                .then_some(Blueprint { shrinkage: Shrinkage { ridge, ..from.shrinkage }, ..from })
        };
        let pooling = |from: Blueprint, by: f64| {
            let pooling = from.shrinkage.pooling * by;
            (from.components > 1 && (1.0..1e4).contains(&pooling))
                .then_some(Blueprint { shrinkage: Shrinkage { pooling, ..from.shrinkage }, ..from })
        };
        let components = |from: Blueprint, by: f64| {
            let components = 2 * from.components;
            (by > 1.0 && components <= MOST_COMPONENTS.min(most_rows / 10))
                .then_some(Blueprint { components, ..from })
        };
        let mut best = search.climb(single(*scales[0].1), ridge, &folds, progress)?;
        for &(_, &scale) in &scales[..2] {
            best = Blueprint { scale, components: 2, ..best };
            best = search.climb(best, pooling, &folds, progress)?;
            best = search.climb(best, components, &folds, progress)?;
            if best.components > 2 {
                best = search.climb(best, pooling, &folds, progress)?;
                best = search.climb(best, ridge, &folds, progress)?;
            }
        }
        Ok(Some(search))
    }

    /// Steps up, or else down, while that gains.
    fn climb(
        &mut self,
        mut best: Blueprint,
        step: impl Fn(Blueprint, f64) -> Option<Blueprint>,
        folds: &[(Observations, Observations)],
        progress: &Progress,
    ) -> Result<Blueprint> {
        let (first, mut mean) = (best, self.score(best, folds, progress)?);
        let rows: f64 = self.splits.held_out_weights().iter().sum();
        let least_gain = (WORTHWHILE.0 / rows).max(WORTHWHILE.1);
        for by in [4.0, 0.25] {
            while let Some(next) = step(best, by) {
                let score = self.score(next, folds, progress)?;
                if score < mean + least_gain {
                    break;
                }
                (best, mean) = (next, score);
            }
            if best != first {
                break;
            }
        }
        Ok(best)
    }

    /// A blueprint's mean on the held-out rows, or the least number if there is no work left for it.
    fn score(
        &mut self,
        blueprint: Blueprint,
        folds: &[(Observations, Observations)],
        progress: &Progress,
    ) -> Result<f64> {
        let known = self.tried.iter().position(|(other, _)| *other == blueprint);
        if known.is_none() {
            let components: usize = self.tried.iter().map(|(other, _)| other.components).sum();
            let work = ((components + blueprint.components) * folds.len()) as f64 * self.work;
            let done = work / (SEARCH_WORK * self.learner.effort.scale());
            if done > 1.0 && !self.tried.is_empty() {
                return Ok(f64::MIN);
            }
            let run = |(index, (train, held_out)): (usize, &(Observations, Observations))| {
                let random = &mut stream(self.learner.seed, (1 << 36) + index as u64);
                let mixture =
                    self.make(blueprint, train, random, &progress.part(done.min(1.0)..1.0))?;
                Ok(held_out.log_likelihoods(&mixture, self.quantities))
            };
            let scores: Vec<_> = folds.par_iter().enumerate().map(run).collect::<Result<_>>()?;
            self.tried.push((blueprint, scores.concat()));
        }
        Ok(self
            .splits
            .mean(&self.tried[known.unwrap_or(self.tried.len() - 1)].1)
            .unwrap_or(f64::MIN))
    }

    fn observe(&self, rows: CodedRows, progress: &Progress) -> Result<Observations> {
        Observations::new(
            rows,
            self.quantities,
            &self.predictors,
            self.categories,
            &progress.part(0.0..0.0),
        )
    }

    fn make(
        &self,
        blueprint: Blueprint,
        train: &Observations,
        random: &mut Random,
        progress: &Progress,
    ) -> Result<GaussianMixture> {
        let rows = &train.rows;
        let curve = |(index, (_, quantity)): (usize, &(usize, &Quantity))| {
            let histogram = Histogram::new(
                (0..rows.len()).map(|row| (rows.numbers(row)[index], rows.weights[row])),
            );
            let varied = histogram.filter(|histogram| histogram.numbers.len() > 2);
            varied.map_or_else(
                || quantity.marginal.clone(),
                |own| blueprint.scale.curve(&own, quantity),
            )
        };
        let curves = self.quantities.iter().enumerate().map(curve).collect();
        train.fit(
            self.quantities,
            (curves, blueprint.components, blueprint.shrinkage),
            PASSES,
            random,
            progress,
        )
    }

    /// The weight of the ranges and of each blueprint, with each one's scores of whole rows.
    ///
    /// `ranged` are the held-out scores by ranges, and `categories` those of the categories alone.
    pub fn weigh(&self, ranged: &[f64], categories: &[f64]) -> (Vec<f64>, Vec<Vec<f64>>) {
        let whole = |(_, scores): &(_, Vec<f64>)| {
            scores.iter().zip(categories).map(|(a, b)| a + b).collect()
        };
        let scores: Vec<Vec<_>> =
            [ranged.to_vec()].into_iter().chain(self.tried.iter().map(whole)).collect();
        (
            stack(
                &scores.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                &self.splits.held_out_weights(),
            ),
            scores,
        )
    }

    /// Learns the mixtures of the average from all the rows. Returns it with what was chosen, and
    /// with its scores of the held-out rows.
    pub fn finish(
        self,
        ranged: &[f64],
        categories: &[f64],
        progress: &Progress,
    ) -> Result<(NumberModel, Vec<String>, Vec<f64>)> {
        let (mut weights, scores) = self.weigh(ranged, categories);
        let (effort, mut parts) = (self.learner.effort.scale(), vec![0; self.tried.len()]);
        let worth = weights[1..].iter().sum::<f64>() >= NEGLIGIBLE;
        let least = NEGLIGIBLE.min(weights[1 + likeliest(&weights[1..])]);
        let mut work = 0.0;
        for _ in (0..(MIXTURES * effort.sqrt()) as usize).take_while(|_| worth) {
            // One Gaussian of all the rows has no chance in it, so a second would be the same.
            let is_open = |at: usize| {
                weights[1 + at] >= least
                    && (parts[at] == 0
                        || self.tried[at].0.components > 1
                        || self.most_rows < self.splits.all.whole().len())
            };
            let turn = next_in_turn(
                (0..parts.len())
                    .map(|at| (if is_open(at) { weights[1 + at] } else { 0.0 }, parts[at])),
            );
            if !is_open(turn) || work > AVERAGE_WORK * effort {
                break;
            }
            work += self.work * self.tried[turn].0.components as f64;
            parts[turn] += 1;
        }
        weights[1..]
            .iter_mut()
            .zip(&parts)
            .for_each(|(weight, &parts)| *weight *= f64::from(parts > 0));
        normalize(&mut weights);
        let held_out = mixed(&weights, &scores.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let chosen = || (0..parts.len()).filter(|&at| parts[at] > 0);
        let line = |at: usize| {
            let Blueprint { scale, components, .. } = self.tried[at].0;
            let (mixtures, gaussians) =
                (counted(parts[at], "mixture"), counted(components, "Gaussian"));
            format!(
                "{:3.0}%  for numbers, {mixtures} of {gaussians}, on {}",
                100.0 * weights[1 + at],
                scale.describe()
            )
        };
        let mut choices: Vec<_> = chosen().map(line).collect();
        choices.push(format!("{:3.0}%  for numbers, their ranges", 100.0 * weights[0]));
        let jobs: Vec<_> = chosen().flat_map(|at| std::iter::repeat_n(at, parts[at])).collect();
        let make = |(index, &at): (usize, &usize)| {
            let random = &mut stream(self.learner.seed, (1 << 37) + index as u64);
            let train =
                self.observe(at_most(self.splits.all.whole(), self.most_rows, random), progress)?;
            self.make(self.tried[at].0, &train, random, progress)
        };
        let model = NumberModel {
            predictors: if jobs.is_empty() { Vec::new() } else { self.predictors.clone() },
            weights: [weights[0]]
                .into_iter()
                .chain(jobs.iter().map(|&at| weights[1 + at] / parts[at] as f64))
                .collect(),
            mixtures: jobs
                .par_iter()
                .with_max_len(1)
                .enumerate()
                .map(make)
                .collect::<Result<_>>()?,
        };
        Ok((model, choices, held_out))
    }
}

/// A mixture, moved by EM to fit other rows.
pub(super) fn refit(
    mut mixture: GaussianMixture,
    rows: &CodedRows,
    (quantities, predictors, categories): (&Quantities, &[usize], &TablePart),
    random: &mut Random,
    progress: &Progress,
) -> Result<GaussianMixture> {
    let rows = at_most(rows, most_rows(work_a_row(rows, quantities, predictors), 1.0), random);
    let train = Observations::new(rows, quantities, predictors, categories, progress)?;
    mixture.shrinkage.ridge = mixture.shrinkage.ridge.min(GENTLE_RIDGE * quantities.len() as f64);
    train.run_em(&mut mixture, quantities, 2 * PASSES, progress).map(|()| mixture)
}

/// The multiply-adds of one component for a mean row: a product, a scatter, and an inverse for the
/// cells that are empty or on a bound.
fn work_a_row(rows: &CodedRows, quantities: &Quantities, predictors: &[usize]) -> f64 {
    /// What the logarithms and the rest of a term cost.
    const OVERHEAD: f64 = 300.0;
    let work = |row: usize| {
        let is_unknown = |&(&(column, quantity), number): &(&(usize, &Quantity), &f64)| {
            rows.row(row)[column] == EMPTY
                || [quantity.bounds.0, quantity.bounds.1].contains(number)
        };
        let unknown = quantities.iter().zip(rows.numbers(row)).filter(is_unknown).count() as f64;
        let ways = Completions::count(rows.row(row), &rows.sizes, predictors).min(16) as f64;
        ways * (OVERHEAD + 2.0 * (rows.width as f64).powi(2) + 2.0 * unknown.powi(3))
    };
    (0..rows.len()).map(work).sum::<f64>() / rows.len() as f64
}

fn most_rows(work_a_row: f64, effort: f64) -> usize {
    (WORK_A_PASS * effort / work_a_row).clamp(ROWS.0, ROWS.1 * effort.max(1.0)) as usize
}

fn at_most(rows: &CodedRows, count: usize, random: &mut Random) -> CodedRows {
    match rows.len() > count {
        true => rows.select(index::sample(random, rows.len(), count)),
        false => rows.clone(),
    }
}
