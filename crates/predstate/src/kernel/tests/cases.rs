//! Random models, and data drawn from them.

use crate::Matrix;
use crate::data::{MISSING, Sequences, Shape, Step};
use crate::kernel::{Operator, Sparse, normalize};
use crate::model::{Hmm, Process};
use crate::random::{Random, draw};
use rand::RngExt;

/// Rows that are distributions, about the share `zeros` of their entries being 0.
pub fn stochastic(rows: usize, columns: usize, zeros: f64, random: &mut Random) -> Matrix {
    let mut matrix = Matrix::from_fn(rows, columns, |_, _| {
        if random.random_bool(zeros) { 0.0 } else { random.random::<f64>().powi(2) }
    });
    for i in 0..rows {
        matrix[(i, random.random_range(0..columns))] += 0.1;
        normalize(matrix.row_mut(i));
    }
    matrix
}

pub fn hmm(shape: Shape, states: usize, zeros: f64, random: &mut Random) -> Hmm {
    let start = stochastic(1, states, zeros, random).into_values();
    let mut each =
        |columns| (0..shape.actions).map(|_| stochastic(states, columns, zeros, random)).collect();
    Hmm::new(shape, start, each(states), each(shape.symbols))
}

/// Weighted sequences drawn from a model, about the share `hidden` of their events being missing.
pub fn sample(
    model: &impl Process,
    lengths: &[usize],
    hidden: f64,
    random: &mut Random,
) -> Sequences {
    let shape = model.shape();
    let (mut data, mut next) = (Sequences::new(shape), vec![0.0; shape.symbols]);
    for &length in lengths {
        let (mut state, weight) = (model.start(), random.random_range(0.5..2.0));
        let steps = (0..length).map(|_| {
            let action = random.random_range(0..shape.actions as u32);
            model.distribution(&mut state, action, &mut next);
            let step = Step { action, symbol: draw(&next, random) as u32 };
            model.advance(&mut state, step);
            let hides = Some(step.symbol) != shape.end() && random.random_bool(hidden);
            if hides { Step { symbol: MISSING, ..step } } else { step }
        });
        data.push(steps, weight);
    }
    data
}

pub fn sparse(operator: &Operator) -> Operator {
    let dense = operator.to_dense();
    let row = |i| dense.row(i).iter().copied().enumerate().filter(|&(_, value)| value != 0.0);
    Operator::Sparse(Sparse::from_rows(dense.rows(), (0..dense.rows()).map(row)))
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (i, (found, expected)) in found.iter().zip(expected).enumerate() {
        let is_close = (found - expected).abs() <= 1e-7 * (1.0 + expected.abs().min(1e12));
        assert!(found == expected || is_close, "{what}[{i}] is {found}, not {expected}");
    }
}
