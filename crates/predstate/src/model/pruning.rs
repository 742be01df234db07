//! Dropping the moves of hidden states that only the prior keeps, so that a belief is mostly zeros.

use super::psr::COMPACT_STATES;
use super::{Blend, Predictor, Psr};
use crate::Matrix;
use crate::kernel::{Operator, add_scaled};

/// The prior gives all the states that a step never led to the same share, which is the least.
/// One within this factor of it is taken for such a state...
const LIKE_THE_LEAST: f64 = 1.2;
/// ...if its share is under an even one, and this part of the states are like it.
const MANY: f64 = 0.25;

impl Predictor {
    /// The same model, in which a step leads only to the states that it was seen to lead to.
    /// Each state gives each symbol the probability that it did.
    pub(crate) fn pruned(self) -> Self {
        match self {
            Self::Psr(mut psr) if psr.is_stochastic() && psr.dimension() >= COMPACT_STATES => {
                for operator in &mut psr.operators {
                    if let Operator::Dense(matrix) = operator {
                        prune(matrix);
                    }
                }
                Psr { derived: Default::default(), ..*psr }.into()
            }
            Self::Blend(blend) => {
                Blend { parts: blend.parts.into_iter().map(Self::pruned).collect(), ..*blend }
                    .into()
            }
            other => other,
        }
    }
}

fn prune(matrix: &mut Matrix) {
    let totals: Vec<f64> = (0..matrix.rows()).map(|i| matrix.row(i).iter().sum()).collect();
    // Even shares would be 1 each.
    let mut shares = vec![0.0; matrix.columns()];
    for (i, total) in totals.iter().enumerate().filter(|own| *own.1 > 0.0) {
        add_scaled(&mut shares, total.recip(), matrix.row(i));
    }
    let bound = (LIKE_THE_LEAST * shares.iter().copied().fold(f64::MAX, f64::min)).min(1.0);
    if (shares.iter().filter(|&&share| share <= bound).count() as f64) < MANY * shares.len() as f64
    {
        return;
    }
    for (i, total) in totals.into_iter().enumerate() {
        let row = matrix.row_mut(i);
        let kept: f64 =
            row.iter().zip(&shares).map(|(p, &share)| p * f64::from(share > bound)).sum();
        for (p, &share) in row.iter_mut().zip(&shares).filter(|_| kept > 0.0) {
            *p *= f64::from(share > bound) * total / kept;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_priors_moves_go_and_each_row_keeps_its_sum() {
        let rows = [[0.38, 0.01, 0.1, 0.01], [0.2, 0.002, 0.0, 0.002]];
        let mut matrix = Matrix::from_fn(4, 4, |i, j| rows[i % 2][j]);
        prune(&mut matrix);
        let expected = [0.38 / 0.96, 0.0, 0.1 / 0.96, 0.0, 0.204, 0.0, 0.0, 0.0].repeat(2);
        crate::kernel::tests::cases::assert_close(matrix.values(), &expected, "entries");
    }
}
