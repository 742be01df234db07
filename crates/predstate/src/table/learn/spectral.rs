//! The thesis's LiDD learner: with `Q = T·V`, `M(x,o) = Q⁺·D(x,o)·Q`, `m = Q⁺·1`, `q(ε) = mean of Q`.
//!
//! Since `Q⁺ = (VᵀŜV)⁻¹·Vᵀ·Tᵀ / t`, all of it follows from the Hankel estimates of the core queries.

use rayon::prelude::*;

use super::cores::TrainingMatrix;
use super::fit::{HeldOutRows, LearnedTable};
use super::folds::{RowFold, Splits, TrainingRows};
use super::{Characterizer, TableLearner};
use crate::kernel::likeliest;
use crate::table::Lidd;
use crate::table::mixture::{TableMixture, TablePart};
use crate::table::repaired::Repaired;
use crate::wording::counted;
use crate::{Error, Matrix, Progress, Result, limits};

/// The dimensions tried. The thesis uses 80.
const DIMENSIONS: &[usize] = &[1, 2, 3, 5, 8, 12, 20, 32, 50, 80];
/// A principal component with less variance than this is rounding.
const WEAKEST: f64 = 1e-12;

/// Learns a LiDD, of the dimension that does best on the held-out rows unless one is given.
pub(super) fn learn(
    splits: &Splits,
    learner: &TableLearner,
    progress: &Progress,
) -> Result<LearnedTable> {
    let items = splits.all.sparse.items();
    let fits = |&dimension: &usize| check_size(items, cores(dimension, learner)).is_ok();
    let dimensions = learner
        .states
        .map_or_else(|| DIMENSIONS.iter().copied().filter(fits).collect(), |d| vec![d]);
    let (mut means, mut tried) = (Vec::new(), Vec::new());
    for (index, &dimension) in dimensions.iter().enumerate() {
        let progress = progress.part(index as f64 / dimensions.len() as f64..1.0).part(0.0..0.0);
        let score = |fold: &RowFold| {
            TablePart::Spectral(fit(&fold.train, dimension, learner, &progress)?)
                .log_likelihoods(&fold.held_out, &progress)
        };
        let scores: Vec<_> = splits.folds.par_iter().map(score).collect::<Result<_>>()?;
        tried.push(scores.concat());
        means.extend(splits.mean(&tried[index]));
        if index >= likeliest(&means) + 3 {
            break;
        }
    }
    let best = likeliest(&means);
    let model = fit(&splits.all, dimensions[best], learner, &progress.part(1.0..1.0))?;
    let (lidd, way, state) = (&model.lidd, learner.cores, learner.characterizer);
    let choices = vec![
        format!("{}, by the {state} characterizer", counted(lidd.dimension(), "dimension")),
        format!("core queries: {}, found the {way} way", lidd.core_queries().len()),
        format!(
            "the fixed order of columns; the operators' commutator is {:.1e}",
            lidd.commutator()
        ),
    ];
    Ok(LearnedTable {
        mixture: TableMixture::of(TablePart::Spectral(model)),
        choices,
        held_out: HeldOutRows { codes: tried.swap_remove(best), categories: Vec::new() },
    })
}

/// The core queries behind a dimension: the thesis reduces 141 of them to 80 components.
fn cores(dimension: usize, learner: &TableLearner) -> usize {
    match learner.characterizer {
        Characterizer::Svd => 1 + dimension * 7 / 4,
        Characterizer::Queries => dimension,
    }
}

fn check_size(items: usize, cores: usize) -> Result<()> {
    limits::PARAMETERS
        .check_product(&[items, cores, cores, 2])
        .map_err(|e| e.help(hint!("ask for fewer with {states}")))
}

pub(super) fn fit(
    sample: &TrainingRows,
    dimension: usize,
    learner: &TableLearner,
    progress: &Progress,
) -> Result<Repaired> {
    let rows = &sample.sparse;
    check_size(rows.items(), cores(dimension, learner))?;
    let training =
        TrainingMatrix::discover(sample, learner.cores, cores(dimension, learner), progress)?;
    let count = training.queries.len();
    let hankel = Matrix::from_fn(count, count, |j, k| training.hankel(j, k));
    let singular = || {
        Error::input("the core queries are not independent")
            .help(hint!("ask for fewer with {states}"))
    };
    let characterizer = match learner.characterizer {
        Characterizer::Queries => Matrix::identity(count),
        Characterizer::Svd => principal_components(&hankel, dimension).ok_or_else(singular)?,
    };
    let gram = characterizer.transposed_times(&hankel.times(&characterizer));
    let inverse = gram.solve(&characterizer.transposed()).ok_or_else(singular)?;
    let operators = |column: usize| {
        progress.report("operators", 1.0)?;
        let items = rows.values(column);
        // An empty cell counts toward each value by its marginal, so a column's operators sum to I.
        let operator = |(item, share): (usize, &f64)| {
            let entry =
                |j, k| training.extended(j, k)[item] + share * training.extended(j, k)[items.end];
            inverse.times(&Matrix::from_fn(count, count, entry)).times(&characterizer)
        };
        Ok(items.clone().zip(&rows.marginals[column]).map(operator).collect())
    };
    let operators = (0..rows.columns()).into_par_iter().map(operators).collect::<Result<_>>()?;
    let means = Matrix::new(count, 1, hankel.column(0));
    let (start, normalizer) = (characterizer.transposed_times(&means), inverse.times(&means));
    let lidd =
        Lidd::new(start.into_values(), operators, normalizer.into_values(), training.queries)?;
    Ok(Repaired { lidd, marginals: rows.marginals.clone() })
}

/// The null query, which keeps `Q·m = 1` exact, and the leading right singular vectors of the
/// centred training matrix.
fn principal_components(hankel: &Matrix, dimension: usize) -> Option<Matrix> {
    let count = hankel.rows();
    let covariance =
        Matrix::from_fn(count, count, |j, k| hankel[(j, k)] - hankel[(j, 0)] * hankel[(0, k)]);
    let eigen = covariance.symmetric_eigen()?;
    let kept = eigen
        .values
        .iter()
        .take(dimension.min(count) - 1)
        .filter(|&&value| value > WEAKEST)
        .count();
    let entry = |j, k: usize| k.checked_sub(1).map_or(f64::from(j == 0), |k| eigen.vectors[(j, k)]);
    Some(Matrix::from_fn(count, 1 + kept, entry))
}
