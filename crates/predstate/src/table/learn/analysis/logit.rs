//! The multinomial logit of class on covariates. The first class is the reference, so the free
//! coefficients are numbered `(class − 1)·terms + term`.

use crate::Matrix;
use crate::kernel::add_scaled;
use crate::table::covariates::class_priors;
use crate::table::rows::CodedRows;

/// Each diagonal entry of the information grows by this share, in case terms are collinear.
const DAMPING: f64 = 1e-9;
/// No step moves a row's log odds by more. The quadratic model holds within that, so EM never loses.
const LONGEST_STEP: f64 = 1.5;

/// One step of Newton's method toward the coefficients that best predict the `memberships`.
pub(super) fn improve(coefficients: &mut Matrix, rows: &CodedRows, memberships: &Matrix) {
    let (terms, others) = (rows.width, coefficients.columns() - 1);
    let (mut slope, mut curvature) =
        (vec![0.0; others * terms], Matrix::zeros(others * terms, others * terms));
    for (row, &weight) in rows.weights.iter().enumerate() {
        let priors = class_priors(coefficients, rows.numbers(row));
        add_score(&mut slope, weight, rows.numbers(row), memberships.row(row), &priors);
        add_information(&mut curvature, weight, rows.numbers(row), &priors);
    }
    (0..slope.len()).for_each(|at| curvature[(at, at)] += DAMPING * curvature[(at, at)] + 1e-12);
    if others == 0 {
        return;
    }
    let Some(step) = curvature.solve(&Matrix::new(slope.len(), 1, slope)) else { return };
    let moves = |row| {
        step.values().chunks(terms).map(move |own| crate::kernel::dot(own, rows.numbers(row)).abs())
    };
    let scale = LONGEST_STEP / (0..rows.len()).flat_map(moves).fold(LONGEST_STEP, f64::max);
    for (at, change) in step.values().iter().enumerate() {
        coefficients[(at % terms, 1 + at / terms)] += scale * change;
    }
}

/// Adds `weight·(memberships − priors) ⊗ terms`.
pub(super) fn add_score(
    sum: &mut [f64],
    weight: f64,
    terms: &[f64],
    memberships: &[f64],
    priors: &[f64],
) {
    for (class, sum) in (1..priors.len()).zip(sum.chunks_mut(terms.len())) {
        add_scaled(sum, weight * (memberships[class] - priors[class]), terms);
    }
}

/// Adds `weight·(diag(priors) − priors·priorsᵀ) ⊗ terms·termsᵀ` to the top left of `sum`.
pub(super) fn add_information(sum: &mut Matrix, weight: f64, terms: &[f64], priors: &[f64]) {
    for class in 1..priors.len() {
        for (term, x) in terms.iter().enumerate() {
            let row = sum.row_mut((class - 1) * terms.len() + term);
            for (other, sum) in (1..priors.len()).zip(row.chunks_mut(terms.len())) {
                let spread = priors[class] * (f64::from(class == other) - priors[other]);
                add_scaled(sum, weight * x * spread, terms);
            }
        }
    }
}
