//! Distributions from a LiDD whose raw answers may leave [0, 1].

use super::density::Density;
use super::lidd::Lidd;
use super::nbe::is_distribution;
use super::rows::{CodedRows, EMPTY};
use crate::error::ensure;
use crate::kernel::{add_scaled, dot, matrix_times_vector, normalize, vector_times_matrix};
use crate::random::{Random, draw};
use crate::{Matrix, Result};

/// The share of a repaired distribution that goes to the column's marginal, so that none is 0.
const RESERVE: f64 = 0.01;

/// A LiDD whose answers are made into distributions, one column at a time in the fixed order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Repaired {
    pub lidd: Lidd,
    pub marginals: Vec<Vec<f64>>,
}

impl Repaired {
    pub fn validate(&self, sizes: &[usize]) -> Result<()> {
        self.lidd.validate(sizes)?;
        let fits = self.marginals.iter().map(Vec::len).eq(sizes.iter().copied());
        ensure(fits && self.marginals.iter().all(|m| is_distribution(m)), "a marginal is unsound")
    }

    /// The model in the form that answers.
    pub fn walker(&self) -> Walker<'_> {
        let predictor = |operators: &Vec<Matrix>| {
            let mut predictor = Matrix::zeros(operators.len(), self.lidd.dimension());
            for (value, operator) in operators.iter().enumerate() {
                matrix_times_vector(operator, &self.lidd.normalizer, predictor.row_mut(value));
            }
            predictor
        };
        Walker { model: self, predictors: self.lidd.operators.iter().map(predictor).collect() }
    }
}

/// A [`Repaired`] LiDD, with each column's `M(x,o)·m` at hand.
pub(crate) struct Walker<'a> {
    model: &'a Repaired,
    predictors: Vec<Matrix>,
}

impl Walker<'_> {
    /// A column's distribution: the raw numbers cut to [0, 1], normalized, and mixed with its marginal.
    fn distribution(&self, state: &[f64], column: usize) -> Vec<f64> {
        let mut shares = vec![0.0; self.predictors[column].rows()];
        matrix_times_vector(&self.predictors[column], state, &mut shares);
        shares
            .iter_mut()
            .for_each(|share| *share = if *share > 0.0 { share.min(1.0) } else { 0.0 });
        normalize(&mut shares);
        add_scaled(&mut shares, RESERVE / (1.0 - RESERVE), &self.model.marginals[column]);
        normalize(&mut shares);
        shares
    }

    /// Moves past a value, unless the model finds it so unlikely that dividing would wreck the state.
    fn advance(&self, state: &mut Vec<f64>, column: usize, value: u16) {
        let value = usize::from(value);
        let probability = dot(state, self.predictors[column].row(value));
        if probability > RESERVE * self.model.marginals[column][value] {
            let mut next = vec![0.0; state.len()];
            vector_times_matrix(state, &self.model.lidd.operators[column][value], &mut next);
            next.iter_mut().for_each(|entry| *entry /= probability);
            *state = next;
        }
    }

    /// The state after a row's filled cells, and their log-likelihood.
    fn walk(&self, row: &[u16]) -> (Vec<f64>, f64) {
        let (mut state, mut total) = (self.model.lidd.start.clone(), 0.0);
        for (column, &cell) in row.iter().enumerate().filter(|&(_, &cell)| cell != EMPTY) {
            total +=
                self.distribution(&state, column)[usize::from(cell)].max(f64::MIN_POSITIVE).ln();
            self.advance(&mut state, column, cell);
        }
        (state, total)
    }
}

impl Density for Walker<'_> {
    fn log_likelihoods(&self, rows: &CodedRows) -> Vec<f64> {
        rows.iter().map(|row| self.walk(row).1).collect()
    }

    fn posteriors(&self, rows: &CodedRows) -> Vec<f64> {
        let mut posteriors = Vec::new();
        for row in rows.iter() {
            let (state, empty) = (self.walk(row).0, (0..row.len()).filter(|&c| row[c] == EMPTY));
            posteriors.extend(empty.flat_map(|column| self.distribution(&state, column)));
        }
        posteriors
    }

    fn complete(&self, rows: &mut CodedRows, random: &mut Random) {
        for row in 0..rows.len() {
            let mut state = self.walk(rows.row(row)).0;
            for (column, cell) in rows.row_mut(row).iter_mut().enumerate() {
                if *cell == EMPTY {
                    *cell = draw(&self.distribution(&state, column), random) as u16;
                    self.advance(&mut state, column, *cell);
                }
            }
        }
    }
}
