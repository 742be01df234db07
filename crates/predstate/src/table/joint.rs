//! The distribution of whole rows, categories and numbers together.
//!
//! It is a sum of terms: one for the ranges, and one for each Gaussian and each way to fill a row's
//! empty predictors. Every answer weighs the same terms, so the answers agree with each other.

use std::ops::Range;

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rayon::prelude::*;

use super::mixture::{TableMixture, softmax};
use super::numbers::gaussian::{Conditional, ScoreCells};
use super::numbers::mixtures::{Completions, NumberModel};
use super::numbers::normal::{SLICES, tail};
use super::numbers::quantity::Quantity;
use super::rows::{CodedRows, EMPTY};
use crate::kernel::{add_scaled, dot, normalize};
use crate::random::{Random, stream};
use crate::{Progress, Result};

/// The cells of the completions that are held at once.
const STRETCH_CELLS: usize = 1 << 22;
/// A term with a smaller share of its row changes no answer.
const NEGLIGIBLE: f64 = 1e-12;
/// In a number's mean, each mixture's likelihood counts to this power. The rows that are filled
/// are mostly training rows, whose full likelihood would favour the mixture that overfits them.
const TEMPERING: f64 = 0.25;
/// Rows between two reports of progress.
const REPORT_EVERY: usize = 64;

pub(crate) struct Joint<'a> {
    pub quantities: Vec<(usize, &'a Quantity)>,
    /// The model of categories and ranges.
    pub mixture: &'a TableMixture,
    pub numbers: &'a NumberModel,
}

/// The distributions of empty cells, in the order of [`CodedRows::gaps`].
#[derive(Default)]
pub(crate) struct Posteriors {
    /// The probability of each category or range, end to end.
    pub shares: Vec<f64>,
    /// For each cell, its mean if it is a number.
    pub means: Vec<f64>,
}

/// Some rows, with what the model of categories and ranges says of them.
struct RowRun {
    rows: CodedRows,
    /// The logarithm of each row's term for the ranges.
    ranged: Vec<f64>,
    completions: Completions,
    /// `ln P(categories)` of each completion.
    priors: Vec<f64>,
}

/// One Gaussian, under one completion.
#[derive(Clone, Copy)]
struct Term {
    mixture: usize,
    completion: usize,
    component: usize,
}

/// A row's terms, with their shares of its likelihood. That of the ranges is the last share.
struct Terms {
    log_likelihood: f64,
    terms: Vec<Term>,
    shares: Vec<f64>,
    /// The row on each mixture's scales.
    cells: Vec<ScoreCells>,
}

impl Terms {
    /// For the ranges and each mixture, the factor that turns its share of the row into one in
    /// proportion to `weight·likelihood^TEMPERING`.
    fn tempering(&self, weights: &[f64]) -> Vec<f64> {
        let mut shares = vec![f64::MIN_POSITIVE; weights.len()];
        shares[0] += self.shares[self.terms.len()];
        self.terms
            .iter()
            .zip(&self.shares)
            .for_each(|(term, share)| shares[1 + term.mixture] += share);
        let tempered = |(share, weight): (&f64, &f64)| weight * (share / weight).powf(TEMPERING);
        let mut factors: Vec<_> = shares.iter().zip(weights).map(tempered).collect();
        normalize(&mut factors);
        factors.iter().zip(shares).map(|(tempered, share)| tempered / share).collect()
    }
}

impl Joint<'_> {
    /// `ln P(the filled cells)` of each row.
    pub fn log_likelihoods(&self, rows: &CodedRows, progress: &Progress) -> Result<Vec<f64>> {
        if self.quantities.is_empty() {
            return self.mixture.log_likelihoods(rows, progress);
        }
        let mut scores = Vec::new();
        self.in_stretches(rows, progress, |_, stretch, progress| {
            let score =
                |work: &mut _, row| Ok(self.terms(stretch, row, work, progress)?.log_likelihood);
            let each = (0..stretch.rows.len()).into_par_iter();
            scores.append(&mut each.map_init(Conditional::default, score).collect::<Result<_>>()?);
            Ok(())
        })?;
        Ok(scores)
    }

    /// The distribution of each empty cell given its row.
    pub fn posteriors(&self, rows: &CodedRows, progress: &Progress) -> Result<Posteriors> {
        if self.quantities.is_empty() {
            let shares = self.mixture.posteriors(rows, progress)?;
            return Ok(Posteriors { shares, means: vec![0.0; rows.gaps().count()] });
        }
        let mut means = vec![Vec::new(); rows.columns()];
        self.quantities.iter().for_each(|&(column, quantity)| means[column] = quantity.means());
        let mut all = Posteriors::default();
        self.in_stretches(rows, progress, |_, stretch, progress| {
            let (coded, completed) = (stretch.rows.coded(), &stretch.completions.rows);
            let (ranged, categories) = (
                self.mixture.posteriors(&coded, progress)?,
                self.mixture.posteriors(completed, progress)?,
            );
            let (ranged, categories) = (by_row(&coded, &ranged), by_row(completed, &categories));
            let posterior = |work: &mut _, row: usize| {
                let terms = self.terms(stretch, row, work, progress)?;
                let (share, factors) =
                    (terms.shares[terms.terms.len()], terms.tempering(&self.numbers.weights));
                let mean = |(column, values): (usize, Range<usize>)| {
                    factors[0]
                        * share
                        * dot(&ranged[row][values][..means[column].len()], &means[column])
                };
                let mut own = Posteriors {
                    shares: ranged[row].iter().map(|probability| share * probability).collect(),
                    means: gaps(&coded, row).map(mean).collect(),
                };
                self.add_gaussians(stretch, row, (&terms, &factors), &categories, work, &mut own);
                Ok(own)
            };
            let each = (0..coded.len()).into_par_iter().map_init(Conditional::default, posterior);
            for mut own in each.collect::<Result<Vec<_>>>()? {
                all.shares.append(&mut own.shares);
                all.means.append(&mut own.means);
            }
            Ok(())
        })?;
        Ok(all)
    }

    /// Adds the Gaussians' terms to a row's posteriors, given those of each completion's `categories`.
    fn add_gaussians(
        &self,
        stretch: &RowRun,
        row: usize,
        (terms, factors): (&Terms, &[f64]),
        categories: &[&[f64]],
        work: &mut Conditional,
        out: &mut Posteriors,
    ) {
        let (completions, empty) =
            (&stretch.completions, gaps(&stretch.rows, row).collect::<Vec<_>>());
        let place = |column| empty.binary_search_by_key(&column, |(column, _)| *column).ok();
        let is_number = |column| self.quantities.binary_search_by_key(&column, |q| q.0).is_ok();
        let mut by_completion = vec![0.0; completions.of(row).len()];
        let lacks_number = empty.iter().any(|(column, _)| is_number(*column));
        for (term, &share) in terms.terms.iter().zip(&terms.shares) {
            by_completion[term.completion - completions.of(row).start] += share;
            let tempered = share * factors[1 + term.mixture];
            if share.max(tempered) < NEGLIGIBLE || !lacks_number {
                continue;
            }
            let (mixture, cells) =
                (&self.numbers.mixtures[term.mixture], &terms.cells[term.mixture]);
            let shift = mixture.shift(&completions.levels[term.completion]);
            work.given(&mixture.components[term.component], &shift, cells);
            for (at, &index) in cells.unknown.iter().enumerate() {
                let ((column, quantity), curve) = (self.quantities[index], &mixture.curves[index]);
                let (Some(gap), (mean, deviation)) = (place(column), work.moments(at)) else {
                    continue;
                };
                let numbers =
                    SLICES.iter().map(|z| quantity.bounded(curve.number(mean + deviation * z)));
                out.means[gap] += tempered * numbers.sum::<f64>() / SLICES.len() as f64;
                let mut above = 1.0;
                for (code, sum) in out.shares[empty[gap].1.clone()].iter_mut().enumerate() {
                    let next =
                        tail((quantity.range_scores(curve, code as u16).1 - mean) / deviation);
                    *sum += share * (std::mem::replace(&mut above, next) - next);
                }
            }
        }
        for (completion, share) in completions.of(row).zip(by_completion) {
            for (column, values) in gaps(&completions.rows, completion) {
                if let Some(gap) = place(column).filter(|_| !is_number(column)) {
                    add_scaled(
                        &mut out.shares[empty[gap].1.clone()],
                        share,
                        &categories[completion][values],
                    );
                }
            }
            for &column in &self.numbers.predictors {
                let value = usize::from(completions.rows.row(completion)[column]);
                place(column)
                    .into_iter()
                    .for_each(|gap| out.shares[empty[gap].1.start + value] += share);
            }
        }
    }

    /// The rows with all that they lack drawn: first a term, then its numbers, then the categories.
    pub fn complete(&self, rows: &CodedRows, seed: u64, progress: &Progress) -> Result<CodedRows> {
        if self.quantities.is_empty() {
            return self.mixture.complete(rows, seed, progress);
        }
        let (distinct, places) = rows.distinct();
        let mut copies = vec![Vec::new(); distinct.len()];
        places.iter().enumerate().for_each(|(row, &place)| copies[place].push(row));
        let mut drawn = rows.clone();
        self.in_stretches(&distinct, &progress.part(0.0..0.5), |first, stretch, progress| {
            let draw = |work: &mut _, row: usize| {
                let mut random = stream(seed, (1 << 62) + (first + row) as u64);
                let terms = self.terms(stretch, row, work, progress)?;
                Ok(self.draw(stretch, row, &terms, copies[first + row].len(), work, &mut random))
            };
            let each = (0..stretch.rows.len()).into_par_iter().map_init(Conditional::default, draw);
            for (own, copies) in each.collect::<Result<Vec<_>>>()?.iter().zip(&copies[first..]) {
                copies.iter().enumerate().for_each(|(copy, &row)| drawn.set_row(row, own, copy));
            }
            Ok(())
        })?;
        drawn.cells = self.mixture.complete(&drawn.coded(), seed, &progress.part(0.5..1.0))?.cells;
        let mut random = stream(seed, u64::MAX);
        for row in 0..rows.len() {
            for (index, &(column, quantity)) in self.quantities.iter().enumerate() {
                let mut number = drawn.numbers(row)[index];
                if number.is_nan() {
                    number = quantity.within(drawn.row(row)[column], random.random());
                }
                drawn.numbers_mut(row)[index] = number;
                drawn.row_mut(row)[column] = quantity.code(number);
            }
        }
        Ok(drawn)
    }

    /// Copies of a row. One that draws a Gaussian gets its predictors and numbers, and no ranges.
    fn draw(
        &self,
        stretch: &RowRun,
        row: usize,
        terms: &Terms,
        count: usize,
        work: &mut Conditional,
        random: &mut Random,
    ) -> CodedRows {
        let mut copies = stretch.rows.select(std::iter::repeat_n(row, count));
        let Ok(shares) = WeightedIndex::new(&terms.shares) else { return copies };
        let mut picks: Vec<_> = (0..count).map(|copy| (random.sample(&shares), copy)).collect();
        picks.sort_unstable();
        for same in picks.chunk_by(|a, b| a.0 == b.0) {
            let Some(term) = terms.terms.get(same[0].0) else { continue };
            let (mixture, cells) =
                (&self.numbers.mixtures[term.mixture], &terms.cells[term.mixture]);
            let shift = mixture.shift(&stretch.completions.levels[term.completion]);
            work.given_points(&mixture.components[term.component], &shift, cells);
            for (&(_, copy), scores) in same.iter().zip(work.draw(cells, same.len(), random)) {
                copies.row_mut(copy).copy_from_slice(stretch.completions.rows.row(term.completion));
                for (&index, score) in cells.unknown.iter().zip(scores) {
                    let (column, quantity) = self.quantities[index];
                    let (own, number) =
                        (&mut copies.numbers_mut(copy)[index], mixture.curves[index].number(score));
                    *own = match stretch.rows.row(row)[column] {
                        EMPTY => quantity.round(number),
                        code if own.is_nan() => quantity.kept_in(code, number),
                        _ => *own,
                    };
                }
            }
        }
        copies
    }

    /// Calls `job` on stretches of the rows in turn, with the index of the first.
    fn in_stretches(
        &self,
        rows: &CodedRows,
        progress: &Progress,
        mut job: impl FnMut(usize, &RowRun, &Progress) -> Result<()>,
    ) -> Result<()> {
        let (predictors, mut first) = (&self.numbers.predictors, 0);
        while first < rows.len() {
            let (mut end, mut cells) = (first, 0);
            while end < rows.len() && cells < STRETCH_CELLS {
                cells +=
                    Completions::count(rows.row(end), &rows.sizes, predictors) * rows.columns();
                end += 1;
            }
            let done = first as f64 / rows.len() as f64;
            let (own, progress) = (rows.select(first..end), progress.part(done..done));
            let mut ranged = self.mixture.log_likelihoods(&own.coded(), &progress)?;
            for (row, score) in ranged.iter_mut().enumerate() {
                *score +=
                    self.numbers.weights[0].ln() + ln_within(&self.quantities, own.numbers(row));
            }
            let completions = Completions::new(&own, &self.quantities, predictors);
            let priors = match self.numbers.mixtures.is_empty() {
                true => Vec::new(),
                false => self.mixture.log_likelihoods(&completions.rows, &progress)?,
            };
            job(first, &RowRun { rows: own, ranged, completions, priors }, &progress)?;
            first = end;
        }
        Ok(())
    }

    fn terms(
        &self,
        stretch: &RowRun,
        row: usize,
        work: &mut Conditional,
        progress: &Progress,
    ) -> Result<Terms> {
        if row.is_multiple_of(REPORT_EVERY) {
            progress.report("answering", 0.0)?;
        }
        let (mut terms, mut scores, mut cells) = (Vec::new(), Vec::new(), Vec::new());
        for (index, mixture) in self.numbers.mixtures.iter().enumerate() {
            cells.push(mixture.cells(&self.quantities, &stretch.rows, row));
            for completion in stretch.completions.of(row) {
                let offset = self.numbers.weights[1 + index].ln() + stretch.priors[completion];
                let levels = &stretch.completions.levels[completion];
                mixture.weigh(&cells[index], levels, offset, work, &mut scores);
                let term = |component| Term { mixture: index, completion, component };
                terms.extend((0..mixture.components.len()).map(term));
            }
        }
        scores.push(stretch.ranged[row]);
        let (log_likelihood, shares) = softmax(scores);
        Ok(Terms { log_likelihood, terms, shares, cells })
    }
}

/// `ln P(numbers | their ranges)`.
pub(crate) fn ln_within(quantities: &[(usize, &Quantity)], numbers: &[f64]) -> f64 {
    quantities.iter().zip(numbers).map(|((_, quantity), &number)| quantity.ln_within(number)).sum()
}

/// A row's empty cells, each with the place of its values among those of them all.
fn gaps(rows: &CodedRows, row: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    let empty = (0..rows.columns()).filter(move |&column| rows.row(row)[column] == EMPTY);
    empty.scan(0, |end, column| {
        *end += rows.sizes[column];
        Some((column, *end - rows.sizes[column]..*end))
    })
}

/// Each row's part of the posteriors of all.
fn by_row<'a>(rows: &CodedRows, mut posteriors: &'a [f64]) -> Vec<&'a [f64]> {
    let own = |row| {
        let length = gaps(rows, row).last().map_or(0, |(_, values)| values.end);
        let own;
        (own, posteriors) = posteriors.split_at(length);
        own
    };
    (0..rows.len()).map(own).collect()
}
