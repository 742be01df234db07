//! Which columns of categories the numbers are regressed on.

use crate::kernel::likeliest;
use crate::table::numbers::mixtures::{COMPLETIONS, Quantities};
use crate::table::rows::{CodedRows, EMPTY};

/// A predictor has at most this many categories.
const MOST_LEVELS: usize = 64;
/// The mean number of ways to fill a training row's empty predictors stays under this.
const MEAN_COMPLETIONS: f64 = 12.0;
/// With this many rows to a level a useless predictor costs 1% of the variance, which is less than
/// an imputation loses by leaving out a weak one.
const ROWS_A_LEVEL: f64 = 100.0;

/// Forward selection, by how much of the normal scores' remaining variance each column explains.
pub(super) fn choose(rows: &CodedRows, quantities: &Quantities) -> Vec<usize> {
    let score = |index: usize, row: usize| {
        let (number, quantity) = (rows.numbers(row)[index], quantities[index].1);
        if number.is_nan() { number } else { quantity.marginal.score(number) }
    };
    let column = |index| (0..rows.len()).map(|row| score(index, row)).collect();
    let mut residuals: Vec<Vec<_>> = (0..quantities.len()).map(column).collect();
    let is_usable = |&column: &usize| {
        (2..=MOST_LEVELS).contains(&rows.sizes[column]) && quantities.iter().all(|q| q.0 != column)
    };
    let (mut left, mut chosen) =
        ((0..rows.columns()).filter(is_usable).collect::<Vec<_>>(), Vec::new());
    let (mut ways, mut most_ways, mut levels) = (vec![1.0; rows.len()], 1, 0);
    loop {
        let longer = |column: usize| -> Vec<f64> {
            let factor =
                |row: &[u16]| if row[column] == EMPTY { rows.sizes[column] as f64 } else { 1.0 };
            rows.iter().zip(&ways).map(|(row, ways)| ways * factor(row)).collect()
        };
        left.retain(|&column| {
            most_ways * rows.sizes[column] <= COMPLETIONS.most
                && rows.mean(&longer(column)) <= MEAN_COMPLETIONS
        });
        let gain = |&column: &usize| residuals.iter().map(|own| explain(rows, column, own).1).sum();
        let gains: Vec<f64> = left.iter().map(gain).collect();
        let Some(&gain) = gains.get(likeliest(&gains)) else { break };
        let column = left.remove(likeliest(&gains));
        (levels, most_ways) = (levels + rows.sizes[column] - 1, most_ways * rows.sizes[column]);
        if gain <= 0.0 && ROWS_A_LEVEL * levels as f64 > rows.total_weight() {
            break;
        }
        ways = longer(column);
        chosen.push(column);
        for own in &mut residuals {
            let means = explain(rows, column, own).0;
            let mean = |row: &[u16]| means.get(usize::from(row[column])).unwrap_or(&0.0);
            own.iter_mut().zip(rows.iter()).for_each(|(residual, row)| *residual -= mean(row));
        }
    }
    chosen.sort_unstable();
    chosen
}

/// The mean residual of each of a column's categories, and the nats that those gain, less their
/// number (as by AIC).
fn explain(rows: &CodedRows, column: usize, residuals: &[f64]) -> (Vec<f64>, f64) {
    let (mut sums, mut squares) = (vec![(0.0, 0.0); rows.sizes[column]], 0.0);
    for ((row, &residual), weight) in rows.iter().zip(residuals).zip(&rows.weights) {
        if let Some(sum) = sums.get_mut(usize::from(row[column])).filter(|_| !residual.is_nan()) {
            *sum = (sum.0 + weight * residual, sum.1 + weight);
            squares += weight * residual * residual;
        }
    }
    let explained =
        |&(sum, weight): &(f64, f64)| if weight > 0.0 { sum * sum / weight } else { 0.0 };
    let all = sums.iter().fold((0.0, 0.0), |all, own| (all.0 + own.0, all.1 + own.1));
    let (before, after) =
        (squares - explained(&all), squares - sums.iter().map(explained).sum::<f64>());
    let gain = 0.5 * all.1 * ((before + 1.0) / (after + 1.0)).ln() - (sums.len() - 1) as f64;
    (sums.iter().map(|(sum, weight)| sum / weight.max(f64::MIN_POSITIVE)).collect(), gain)
}
