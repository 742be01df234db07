//! Operators as the model stores them, sparse or too large to copy. Zeros of α are skipped.

use std::borrow::Cow;

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use super::{Block, Direction, Sums};
use crate::kernel::semiring::Semiring;
use crate::kernel::{Operator, add_scaled, vectorized};

/// Calls `visit(i)` where `state[i]` is not `zero`, with no branch for each of the others.
#[inline(always)]
fn for_each_nonzero<S: Simd>(simd: S, state: &[f64], zero: f64, mut visit: impl FnMut(usize)) {
    for (word, vectors) in state.as_chunks::<8>().0.chunks(8).enumerate() {
        let mut bits = 0;
        for (k, vector) in vectors.iter().enumerate() {
            bits |= f64x8::from_slice(simd, vector).simd_ne(zero).to_bitmask() << (8 * k);
        }
        while bits != 0 {
            visit(64 * word + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
}

pub fn sweep(
    block: &Block,
    operators: &[Cow<Operator>],
    direction: Direction,
    slots: &mut [f64],
    alphas: Option<&[f64]>,
) {
    let (layout, width, moves) = (block.layout, block.layout.width, block.moves());
    vectorized!(layout.chain.instructions, simd => for turn in 0..moves {
        let step = if direction == Direction::Forward { turn } else { moves - 1 - turn };
        let (earlier, later) = slots[step * width..].split_at_mut(block.rows * width);
        let (earlier, later) = (&mut earlier[..width], &mut later[..width]);
        let operator = &operators[block.matrix(step)];
        if direction == Direction::Forward {
            forward(simd, layout.semiring, operator, earlier, later);
        } else {
            let alpha = alphas.map(|alphas| &alphas[step * width..][..width]);
            backward(simd, layout.semiring, operator, later, alpha, earlier);
        }
    });
}

#[inline(always)]
fn forward<S: Simd>(
    simd: S,
    semiring: Semiring,
    operator: &Operator,
    from: &[f64],
    to: &mut [f64],
) {
    to.fill(semiring.zero());
    match (semiring, operator) {
        (Semiring::Sum, Operator::Sparse(matrix)) => for_each_nonzero(simd, from, 0.0, |i| {
            let factor = from[i];
            matrix.row(i).for_each(|(j, value)| to[j] += factor * value);
        }),
        (Semiring::Sum, Operator::Dense(matrix)) => {
            for_each_nonzero(simd, from, 0.0, |i| add_scaled(to, from[i], matrix.row(i)));
        }
        (Semiring::Max, _) => for_each_nonzero(simd, from, f64::NEG_INFINITY, |i| {
            operator.for_each_in_row(i, |j, value| to[j] = to[j].max(from[i] + value));
        }),
    }
}

#[inline(always)]
fn backward<S: Simd>(
    simd: S,
    semiring: Semiring,
    operator: &Operator,
    from: &[f64],
    alpha: Option<&[f64]>,
    to: &mut [f64],
) {
    to.fill(semiring.zero());
    match (semiring, operator, alpha) {
        (Semiring::Sum, Operator::Sparse(matrix), Some(alpha)) => {
            for_each_nonzero(simd, alpha, 0.0, |i| {
                to[i] = matrix.row(i).map(|(j, value)| value * from[j]).sum();
            })
        }
        (Semiring::Sum, ..) => operator.backward(from, &mut to[..operator.size()]),
        (Semiring::Max, ..) => {
            for (i, most) in to[..operator.size()].iter_mut().enumerate() {
                operator.for_each_in_row(i, |j, value| *most = most.max(value + from[j]));
            }
        }
    }
}

pub fn add_derivatives(
    block: &Block,
    operators: &[Cow<Operator>],
    alphas: &[f64],
    betas: &[f64],
    sums: &mut Sums,
) {
    let (states, width) = (block.layout.states, block.layout.width);
    vectorized!(block.layout.chain.instructions, simd => for step in 0..block.moves() {
        let alpha = &alphas[step * width..][..width];
        let beta = &betas[(step + block.rows) * width..][..states];
        let sum = &mut sums.matrices[sums.offsets[block.matrix(step)]..];
        match &*operators[block.matrix(step)] {
            Operator::Sparse(matrix) => for_each_nonzero(simd, alpha, 0.0, |i| {
                let (factor, entries) = (alpha[i], sum[matrix.span(i)].iter_mut());
                entries.zip(matrix.row(i)).for_each(|(sum, (j, _))| *sum += factor * beta[j]);
            }),
            Operator::Dense(_) => for_each_nonzero(simd, alpha, 0.0, |i| {
                add_scaled(&mut sum[i * states..][..states], alpha[i], beta);
            }),
        }
    });
}

/// The state from which `state` is best reached, the last of equals.
pub fn best_before(operator: &Operator, scores: &[f64], state: usize) -> usize {
    let (mut most, mut best) = (f64::NEG_INFINITY, state);
    for (i, score) in scores.iter().enumerate().filter(|(_, score)| score.is_finite()) {
        operator.for_each_in_row(i, |j, value| {
            if j == state && score + value >= most {
                (most, best) = (score + value, i);
            }
        });
    }
    best
}
