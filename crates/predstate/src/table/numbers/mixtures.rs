//! The numbers of a row given its categories: an average of mixtures of Gaussian regressions.

use super::curve::Curve;
use super::gaussian::{Conditional, Gaussian, ScoreCells};
use super::quantity::Quantity;
use crate::error::ensure;
use crate::kernel::add_scaled;
use crate::limits::Limit;
use crate::table::mixture::softmax;
use crate::table::nbe::is_distribution;
use crate::table::rows::{CodedRows, EMPTY};
use crate::{Matrix, Result};

/// The predictors of one row may all be empty, and are then summed over one by one.
pub(crate) const COMPLETIONS: Limit = Limit { of: "combinations of predictors", most: 2048 };

/// The numeric columns of a table, each with its index among all the columns.
pub(crate) type Quantities<'a> = [(usize, &'a Quantity)];

/// `P(row) = w₀·P(categories, ranges)·P(numbers | ranges) + Σ wₘ·P(categories)·Pₘ(numbers | predictors)`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NumberModel {
    /// The columns of categories that the numbers depend on.
    pub predictors: Vec<usize>,
    /// That of the ranges, and then of each mixture.
    pub weights: Vec<f64>,
    pub mixtures: Vec<GaussianMixture>,
}

impl Default for NumberModel {
    fn default() -> Self {
        Self { predictors: Vec::new(), weights: vec![1.0], mixtures: Vec::new() }
    }
}

impl NumberModel {
    pub fn validate(&self, sizes: &[usize], numbers: usize) -> Result<()> {
        let chosen = self.predictors.iter().map(|&column| sizes.get(column).copied());
        let chosen = chosen.collect::<Option<Vec<_>>>().unwrap_or_else(|| vec![usize::MAX]);
        COMPLETIONS.check_product(&chosen)?;
        let sound = self.weights.len() == 1 + self.mixtures.len()
            && is_distribution(&self.weights)
            && self.predictors.is_sorted_by(|a, b| a < b)
            && self.mixtures.iter().all(|mixture| mixture.is_sound(chosen.iter().sum(), numbers));
        ensure(sound, "its model of numbers is unsound")
    }
}

/// Rows with every number emptied, each in all the ways to fill its empty predictors.
pub(crate) struct Completions {
    pub rows: CodedRows,
    /// The first completion of each row, and then their number.
    starts: Vec<usize>,
    /// For each completion, its predictors' values, numbered across them all.
    pub levels: Vec<Vec<usize>>,
}

impl Completions {
    pub fn new(rows: &CodedRows, quantities: &Quantities, predictors: &[usize]) -> Self {
        let (mut starts, mut levels) = (vec![0], Vec::new());
        let mut completed = CodedRows::blank(rows.sizes.clone(), 0);
        for row in rows.iter() {
            for mut way in 0..Self::count(row, &rows.sizes, predictors) {
                completed.cells.extend_from_slice(row);
                completed.weights.push(1.0);
                let (cells, mut first) = (completed.row_mut(levels.len()), 0);
                quantities.iter().for_each(|&(column, _)| cells[column] = EMPTY);
                let level = |&column: &usize| {
                    let size = rows.sizes[column];
                    if cells[column] == EMPTY {
                        (cells[column], way) = ((way % size) as u16, way / size);
                    }
                    first += size;
                    first - size + usize::from(cells[column])
                };
                levels.push(predictors.iter().map(level).collect());
            }
            starts.push(levels.len());
        }
        Self { rows: completed, starts, levels }
    }

    /// How many ways there are to fill a row's empty predictors.
    pub fn count(row: &[u16], sizes: &[usize], predictors: &[usize]) -> usize {
        predictors.iter().filter(|&&column| row[column] == EMPTY).map(|&c| sizes[c]).product()
    }

    pub fn of(&self, row: usize) -> std::ops::Range<usize> {
        self.starts[row]..self.starts[row + 1]
    }
}

/// How strongly a mixture's covariances are pulled toward plainer ones, in rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Shrinkage {
    /// Each component's, toward that which they share.
    pub pooling: f64,
    /// That one, toward its diagonal.
    pub ridge: f64,
}

/// `P(scores | levels) = Σₖ softmax(gate)ₖ·N(μₖ + Σ effects[level], Σₖ)`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GaussianMixture {
    /// For each numeric column, the scale on which it is modelled.
    pub curves: Vec<Curve>,
    pub components: Vec<Gaussian>,
    /// For each level, what it adds to each score.
    pub effects: Matrix,
    /// For each level and last for any row, what it adds to each component's log odds.
    pub gate: Matrix,
    pub shrinkage: Shrinkage,
}

impl GaussianMixture {
    /// A row on this mixture's scales.
    pub fn cells(&self, quantities: &Quantities, rows: &CodedRows, row: usize) -> ScoreCells {
        let (codes, numbers) = (rows.row(row), rows.numbers(row));
        let columns = quantities.iter().zip(&self.curves).zip(numbers);
        ScoreCells::new(columns.map(|((&(column, quantity), curve), &number)| {
            match codes[column] {
                EMPTY => None,
                code if number.is_nan() => Some(quantity.range_scores(curve, code)),
                _ => Some(quantity.number_scores(curve, number)),
            }
        }))
    }

    pub fn shift(&self, levels: &[usize]) -> Vec<f64> {
        sum_of_rows(&self.effects, levels.iter().copied())
    }

    /// `P(component | levels)`.
    pub fn shares(&self, levels: &[usize]) -> Vec<f64> {
        softmax(sum_of_rows(&self.gate, levels.iter().copied().chain([self.effects.rows()]))).1
    }

    /// Appends `ln P(component, cells | levels) + offset` for each component.
    pub fn weigh(
        &self,
        cells: &ScoreCells,
        levels: &[usize],
        offset: f64,
        work: &mut Conditional,
        out: &mut Vec<f64>,
    ) {
        let shift = self.shift(levels);
        out.extend(self.components.iter().zip(self.shares(levels)).map(|(component, share)| {
            let fit = if cells.are_empty() { 0.0 } else { work.given(component, &shift, cells) };
            offset + share.ln() + fit
        }));
    }

    fn is_sound(&self, levels: usize, numbers: usize) -> bool {
        let fits = |matrix: &Matrix, rows, columns| {
            (matrix.rows(), matrix.columns()) == (rows, columns)
                && matrix.values().iter().all(|value| value.abs() < 1e12)
        };
        let Shrinkage { pooling, ridge } = self.shrinkage;
        (numbers > 0 && !self.components.is_empty() && self.curves.len() == numbers)
            && self.curves.iter().all(Curve::is_sound)
            && self.components.iter().all(|component| component.mean.len() == numbers)
            && fits(&self.effects, levels, numbers)
            && fits(&self.gate, levels + 1, self.components.len())
            && (pooling > 0.0 && ridge > 0.0)
    }
}

fn sum_of_rows(matrix: &Matrix, rows: impl Iterator<Item = usize>) -> Vec<f64> {
    let mut sum = vec![0.0; matrix.columns()];
    rows.for_each(|row| add_scaled(&mut sum, 1.0, matrix.row(row)));
    sum
}
