//! Standard errors, from the information in the log odds and then by the delta method.
//!
//! The information is the empirical one, `Σ w·s·sᵀ` over the rows' scores `s`, as in poLCA. Where
//! that is singular it is the observed one, `H`, by Louis's formula. Survey weights give the
//! sandwich `H⁻¹·(Σ w²·s·sᵀ)·H⁻¹`.

use super::likelihood::Solution;
use super::logit;
use crate::kernel::{add_scaled, likeliest};
use crate::table::classes::{Estimates, StandardErrors};
use crate::table::rows::{CodedRows, EMPTY, SparseRows};
use crate::table::{ClassCount, Nbe};
use crate::{Hint, Matrix, Progress, Result};

/// A probability that expects fewer rows than this is on the boundary, and is taken as fixed.
const BOUNDARY: f64 = 0.01;
/// With a unit diagonal, an information matrix with an eigenvalue under this is singular.
const SINGULAR: f64 = 1e-7;
/// The most multiply-adds for the information, and the most parameters to invert it for.
const WORK: f64 = 5e10;
const MOST_PARAMETERS: usize = 1500;
/// The rows whose scores are held at once.
const BLOCK: usize = 512;

/// The classes, largest first, with their coefficients and standard errors.
pub(super) fn estimates(
    rows: &CodedRows,
    solution: &Solution,
    figures: &ClassCount,
    notes: &mut Vec<Hint>,
    progress: &Progress,
) -> Result<(Nbe, Estimates)> {
    let solution = largest_first(solution);
    let model = Parameters::new(rows, &solution);
    let (count, classes) = (model.count() as f64, solution.nbe.shares.len() as f64);
    let errors = if figures.identified == Some(false) {
        let free = figures.degrees_of_freedom.unwrap_or(0.0) + solution.nbe.parameters() as f64;
        notes.push(hint!(
            "the model is not identified, and has no standard errors: it has {} parameters, and the table {} free cells; ask for fewer {states}",
            figures.parameters, free
        ));
        None
    } else if model.count() > MOST_PARAMETERS || count * count * rows.len() as f64 * classes > WORK
    {
        notes.push(hint!(
            "a model of {} parameters is too large for standard errors",
            figures.parameters
        ));
        None
    } else {
        let errors = model.covariance(progress)?.map(|covariance| model.errors(&covariance));
        notes.extend(errors.is_none().then(|| {
            hint!("these rows do not identify the model, so it has no standard errors; ask for fewer {states} or {covariates}")
        }));
        errors
    };
    Ok((solution.nbe.clone(), Estimates { coefficients: solution.coefficients.clone(), errors }))
}

fn largest_first(solution: &Solution) -> Solution {
    let Nbe { shares, profiles } = &solution.nbe;
    let mut order: Vec<_> = (0..shares.len()).collect();
    order.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
    let profile = |p: &Matrix| Matrix::from_fn(p.rows(), order.len(), |v, k| p[(v, order[k])]);
    let relative = |c: &Matrix| {
        Matrix::from_fn(c.rows(), order.len(), |t, k| c[(t, order[k])] - c[(t, order[0])])
    };
    Solution {
        nbe: Nbe {
            shares: order.iter().map(|&k| shares[k]).collect(),
            profiles: profiles.iter().map(profile).collect(),
        },
        coefficients: solution.coefficients.as_ref().map(relative),
    }
}

/// The free log odds: the coefficients of [`logit`], and then those of values against the
/// likeliest of their column and class.
struct Parameters<'a> {
    rows: &'a CodedRows,
    solution: &'a Solution,
    memberships: Matrix,
    coefficients: usize,
    /// Each value's (column, class, value), in that order.
    values: Vec<(usize, usize, usize)>,
}

impl<'a> Parameters<'a> {
    fn new(rows: &'a CodedRows, solution: &'a Solution) -> Self {
        let (Nbe { shares, profiles }, size) = (&solution.nbe, rows.total_weight());
        let mut values = Vec::new();
        for (column, profile) in profiles.iter().enumerate() {
            for (class, share) in shares.iter().enumerate() {
                let own = profile.column(class);
                let reference = likeliest(&own);
                let is_free =
                    |&value: &usize| value != reference && size * share * own[value] > BOUNDARY;
                values.extend((0..own.len()).filter(is_free).map(|value| (column, class, value)));
            }
        }
        let memberships = solution.memberships(rows, &SparseRows::new(rows)).0;
        Self { rows, solution, memberships, coefficients: (shares.len() - 1) * rows.width, values }
    }

    fn count(&self) -> usize {
        self.coefficients + self.values.len()
    }

    fn probability(&self, (column, class, value): (usize, usize, usize)) -> f64 {
        self.solution.nbe.profiles[column][(value, class)]
    }

    /// `Σ weight·s·sᵀ`, where `s` is a row's score given its own memberships, or given one `class`.
    fn outer(
        &self,
        class: Option<usize>,
        weight: impl Fn(usize) -> f64,
        progress: &Progress,
    ) -> Result<Matrix> {
        let (rows, mut sum) = (self.rows, Matrix::zeros(self.count(), self.count()));
        let certain: Vec<_> =
            (0..self.memberships.columns()).map(|k| f64::from(Some(k) == class)).collect();
        for first in (0..rows.len()).step_by(BLOCK) {
            progress.report("standard errors", 1.0)?;
            let mut scores = Matrix::zeros(BLOCK.min(rows.len() - first), self.count());
            for row in first..first + scores.rows() {
                let memberships =
                    if class.is_some() { &certain } else { self.memberships.row(row) };
                let (score, root, terms) =
                    (scores.row_mut(row - first), weight(row).sqrt(), rows.numbers(row));
                logit::add_score(score, root, terms, memberships, &self.solution.priors(terms));
                for (score, &(column, class, value)) in
                    score[self.coefficients..].iter_mut().zip(&self.values)
                {
                    let cell = rows.row(row)[column];
                    let surprise = f64::from(usize::from(cell) == value)
                        - self.probability((column, class, value));
                    *score = if cell == EMPTY { 0.0 } else { root * memberships[class] * surprise };
                }
            }
            add_scaled(sum.values_mut(), 1.0, scores.transposed_times(&scores).values());
        }
        Ok(sum)
    }

    /// The information if the classes were known, less the variance of the score given the row.
    fn observed(&self, mut sum: Matrix, progress: &Progress) -> Result<Matrix> {
        let (rows, classes) = (self.rows, self.memberships.columns());
        let mut answered = Matrix::zeros(rows.columns(), classes);
        for (row, &weight) in rows.weights.iter().enumerate() {
            let terms = rows.numbers(row);
            logit::add_information(&mut sum, weight, terms, &self.solution.priors(terms));
            for column in (0..rows.columns()).filter(|&column| rows.row(row)[column] != EMPTY) {
                add_scaled(answered.row_mut(column), weight, self.memberships.row(row));
            }
        }
        for (i, &a) in self.values.iter().enumerate() {
            for (j, &b) in self.values.iter().enumerate().filter(|(_, b)| (b.0, b.1) == (a.0, a.1))
            {
                let spread = self.probability(a) * (f64::from(i == j) - self.probability(b));
                sum[(self.coefficients + i, self.coefficients + j)] +=
                    answered[(a.0, a.1)] * spread;
            }
        }
        for class in 0..classes {
            let weight = |row: usize| rows.weights[row] * self.memberships[(row, class)];
            add_scaled(sum.values_mut(), -1.0, self.outer(Some(class), weight, progress)?.values());
        }
        Ok(sum)
    }

    fn covariance(&self, progress: &Progress) -> Result<Option<Matrix>> {
        let weights = &self.rows.weights;
        let empirical = self.outer(None, |row| weights[row], progress)?;
        let are_counts = weights.iter().all(|weight| weight.fract() == 0.0);
        if are_counts && let Some(covariance) = inverse(&empirical) {
            return Ok(Some(covariance));
        }
        let Some(bread) = inverse(&self.observed(empirical, progress)?) else { return Ok(None) };
        Ok(Some(match are_counts {
            true => bread,
            false => {
                bread.times(&self.outer(None, |row| weights[row].powi(2), progress)?).times(&bread)
            }
        }))
    }

    fn errors(&self, covariance: &Matrix) -> StandardErrors {
        let error = |first: usize, slopes: &[f64]| {
            let row = |(at, slope): (usize, &f64)| {
                slope
                    * crate::kernel::dot(
                        &covariance.row(first + at)[first..][..slopes.len()],
                        slopes,
                    )
            };
            slopes.iter().enumerate().map(row).sum::<f64>().max(0.0).sqrt()
        };
        let (rows, classes) = (self.rows, self.memberships.columns());
        let share = |class: usize| {
            let (certain, mut slopes): (Vec<_>, _) = (
                (0..classes).map(|k| f64::from(k == class)).collect(),
                vec![0.0; self.coefficients],
            );
            for (row, weight) in rows.weights.iter().enumerate() {
                let priors = self.solution.priors(rows.numbers(row));
                logit::add_score(
                    &mut slopes,
                    weight * priors[class],
                    rows.numbers(row),
                    &certain,
                    &priors,
                );
            }
            error(0, &slopes) / rows.total_weight()
        };
        let value = |column: usize, class: usize, value: usize| {
            let first = self.values.partition_point(|free| (free.0, free.1) < (column, class));
            let own =
                self.values[first..].iter().take_while(|free| (free.0, free.1) == (column, class));
            let p = self.probability((column, class, value));
            let slopes: Vec<_> = own
                .map(|&free| p * (f64::from(free.2 == value) - self.probability(free)))
                .collect();
            error(self.coefficients + first, &slopes)
        };
        let profile = |(column, &size): (usize, &usize)| {
            Matrix::from_fn(size, classes, |v, k| value(column, k, v))
        };
        let coefficient = |term, class: usize| {
            class.checked_sub(1).map_or(0.0, |k| error(k * rows.width + term, &[1.0]))
        };
        StandardErrors {
            shares: (0..classes).map(share).collect(),
            profiles: rows.sizes.iter().enumerate().map(profile).collect(),
            coefficients: Matrix::from_fn(rows.width, classes, coefficient),
        }
    }
}

/// The inverse of an information matrix, unless it is singular.
fn inverse(information: &Matrix) -> Option<Matrix> {
    let size = information.rows();
    let scales: Vec<_> = (0..size).map(|at| information[(at, at)].sqrt().recip()).collect();
    if size == 0 || !scales.iter().all(|scale| scale.is_finite()) {
        return (size == 0).then(Matrix::default);
    }
    let eigen = Matrix::from_fn(size, size, |i, j| scales[i] * information[(i, j)] * scales[j])
        .symmetric_eigen()?;
    let root = Matrix::from_fn(size, size, |i, k| {
        scales[i] * eigen.vectors[(i, k)] / eigen.values[k].sqrt()
    });
    (eigen.values[size - 1] > SINGULAR).then(|| root.times_transposed(&root))
}
