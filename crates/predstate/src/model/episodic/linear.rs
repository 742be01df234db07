//! A linear model of flagged events, with one more state for an episode that is over.
//! That state is the last. It is absorbing, and it alone gives the end, under every action.

use crate::Matrix;
use crate::data::{END_NAME, Shape};
use crate::kernel::{Operator, Sparse};
use crate::model::{Hmm, Psr};

/// `M(a,o) = [M(a,o,going), M(a,o,done)·m; 0, 0]`, and `M(a,end) = [0, 0; 0, 1]`.
pub(super) fn psr(flagged: &Psr, shape: Shape) -> Psr {
    let (size, events) = (flagged.dimension(), shape.events());
    let is_dense = flagged.operators().iter().all(|own| matches!(own, Operator::Dense(_)));
    let operator = |pair| {
        let step = shape.step(pair);
        let (action, symbol) = (step.action as usize, step.symbol as usize);
        let row = |i: usize| {
            let mut row = Vec::new();
            if i < size && symbol < events {
                let going = &flagged.operators()[2 * events * action + symbol];
                going.for_each_in_row(i, |j, value| row.push((j, value)));
                let done = flagged.predictors(step.action)[(i, events + symbol)];
                row.extend((done != 0.0).then_some((size, done)));
            } else if i == size && symbol == events {
                row.push((size, 1.0));
            }
            row
        };
        let sparse = Operator::Sparse(Sparse::from_rows(size + 1, (0..=size).map(row)));
        if is_dense { Operator::Dense(sparse.to_dense()) } else { sparse }
    };
    let operators = (0..shape.pairs()).map(operator).collect();
    let start = [flagged.start_vector(), &[0.0]].concat();
    let mut psr = Psr::new(shape, start, operators, [flagged.normalizer(), &[1.0]].concat());
    if !flagged.labels.is_empty() {
        psr.labels = [&flagged.labels[..], &[END_NAME.to_owned()]].concat();
    }
    psr
}

/// A state emits after the move, so each of the `n` gains a twin, `n` places on, for a last step.
pub(super) fn hmm(flagged: &Hmm, shape: Shape) -> Hmm {
    let (states, events) = (flagged.states(), shape.events());
    let (over, size) = (2 * states, 2 * states + 1);
    let of_action = |(transitions, emissions): (&Matrix, &Matrix)| {
        let emitted = |j: usize| &emissions.row(j % states)[j / states * events..][..events];
        let shares: Vec<f64> = (0..over).map(|j| emitted(j).iter().sum()).collect();
        let transitions = Matrix::from_fn(size, size, |i, j| match (i < states, j < over) {
            (true, true) => transitions[(i, j % states)] * shares[j],
            (goes_on, _) => f64::from(!goes_on && j == over),
        });
        let emissions = Matrix::from_fn(size, shape.symbols, |j, o| match (j < over, o < events) {
            (true, true) if shares[j] > 0.0 => emitted(j)[o] / shares[j],
            (true, true) => 1.0 / events as f64,
            _ => f64::from(j == over && o == events),
        });
        (transitions, emissions)
    };
    let (transitions, emissions) =
        flagged.transitions().iter().zip(flagged.emissions()).map(of_action).unzip();
    let mut start = flagged.start_vector().to_vec();
    start.resize(size, 0.0);
    Hmm::new(shape, start, transitions, emissions)
}
