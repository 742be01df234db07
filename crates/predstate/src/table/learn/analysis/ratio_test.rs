//! The bootstrap likelihood-ratio test of a number of classes against one fewer.

use rayon::prelude::*;

use super::likelihood::{Maximum, Responses, Solution};
use crate::learn::folds::copies;
use crate::limits::Limit;
use crate::random::{Random, draw, stream};
use crate::table::learn::TableLearner;
use crate::table::rows::{CodedRows, EMPTY};
use crate::{Matrix, Progress, Result};

const DRAWN_CELLS: Limit = Limit { of: "cells in a bootstrap sample", most: 1 << 27 };
/// The starts of the larger model in each sample; the smaller starts from the truth.
const STARTS: usize = 6;
/// A ratio is needed only to a tenth, so its fits stop sooner.
const STOP: (usize, f64) = (600, 1e-6);

/// How often rows drawn from the best model with one class fewer gain as much from another class.
pub(super) fn p_value(
    rows: &CodedRows,
    responses: &Responses,
    larger: &Maximum,
    samples: usize,
    learner: &TableLearner,
    progress: &Progress,
) -> Result<Option<f64>> {
    let classes = larger.best.nbe.shares.len();
    if classes == 1 {
        return Ok(None);
    }
    let copies = copies(&rows.weights);
    DRAWN_CELLS
        .check_product(&[copies.iter().sum::<f64>() as usize, rows.columns() + 4 * rows.width])
        .map_err(|error| {
            error.help(hint!("if the weights are not counts, add {survey_weights}"))
        })?;
    let smaller = responses.maximize(classes - 1, learner, &progress.part(0.0..0.0))?;
    let gains_as_much = |sample: usize| {
        let mut random = stream(learner.seed, (1 << 34) + ((classes as u64) << 40) + sample as u64);
        let drawn = Responses::new(&simulate(rows, &copies, &smaller.best, &mut random));
        let progress = progress.part(sample as f64 / samples as f64..1.0);
        let null = drawn.run_em(smaller.best.clone(), STOP, &progress)?.1;
        for index in 0..STARTS {
            let score = drawn.run_em(drawn.start(classes, index, &mut random), STOP, &progress)?.1;
            if score.max(null) - null >= larger.log_likelihood - smaller.log_likelihood {
                return Ok(1);
            }
        }
        Ok(0)
    };
    let count: usize = (0..samples).into_par_iter().map(gains_as_much).sum::<Result<_>>()?;
    Ok(Some((1 + count) as f64 / (1 + samples) as f64))
}

/// Rows with the same weights, covariates and empty cells, and values drawn from a model.
fn simulate(rows: &CodedRows, copies: &[f64], model: &Solution, random: &mut Random) -> CodedRows {
    let each = |row: usize| {
        std::iter::repeat_n((row, rows.weights[row] / copies[row]), copies[row] as usize)
    };
    let mut drawn = rows.reweighted((0..rows.len()).flat_map(each));
    let by_class: Vec<_> = model.nbe.profiles.iter().map(Matrix::transposed).collect();
    for row in 0..drawn.len() {
        let class = draw(&model.priors(drawn.numbers(row)), random);
        for (cell, profile) in drawn.row_mut(row).iter_mut().zip(&by_class) {
            if *cell != EMPTY {
                *cell = draw(profile.row(class), random) as u16;
            }
        }
    }
    drawn
}
