//! `Σ α⊗β`: the derivatives of the log-likelihood, and so EM's expected counts.

use std::borrow::Cow;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::aligned::Aligned;
use super::backward::Backward;
use super::block::{Buckets, Sums};
use super::chain::ChainForm;
use super::layout::{Layout, Matrices};
use super::log_passes::LogChain;
use super::pairs::Pairs;
use super::pass::{self, Batch, Job};
use super::semiring::Semiring;
use super::underflow::Suspects;
use super::{Chain, Operator, add_scaled};
use crate::Matrix;
use crate::data::{Sequences, Shape};

/// The weighted sum of `ln |P(sequence)|`, and its derivatives. A parameter times its derivative
/// is its expected count. An impossible sequence adds nothing to the derivatives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gradient {
    /// The sum itself.
    pub log_likelihood: f64,
    /// By the start.
    pub start: Vec<f64>,
    /// By each operator, laid out as its [`values`](Operator::values); or by each transition matrix.
    pub operators: Vec<Vec<f64>>,
    /// By the normalizer.
    pub normalizer: Vec<f64>,
    /// In the factored form, the expected counts of each action's emissions: states × symbols.
    pub emission_counts: Vec<Matrix>,
}

/// The gradients of parts of the data add up to that of the whole.
impl AddAssign<&Self> for Gradient {
    fn add_assign(&mut self, other: &Self) {
        self.log_likelihood += other.log_likelihood;
        add_scaled(&mut self.start, 1.0, &other.start);
        add_scaled(&mut self.normalizer, 1.0, &other.normalizer);
        for (sum, term) in self.operators.iter_mut().zip(&other.operators) {
            add_scaled(sum, 1.0, term);
        }
        for (sum, term) in self.emission_counts.iter_mut().zip(&other.emission_counts) {
            add_scaled(sum.values_mut(), 1.0, term.values());
        }
    }
}

impl Chain<'_> {
    /// One pass, forward and back.
    pub fn gradient(&self, data: &Sequences) -> Gradient {
        let ChainForm::Factored { transitions, emissions, .. } = self.form else {
            return self.scaled_gradient(data, data.weights(), &Suspects::default());
        };
        if let Some(pairs) = Pairs::new(*self, data, Semiring::Sum) {
            let found =
                pairs.chain().scaled_gradient(&pairs.data, data.weights(), &Suspects::default());
            return pairs.single_gradient(found);
        }
        let suspects = Suspects::new(self, data);
        let gradient = self.scaled_gradient(data, data.weights(), &suspects);
        let (lost, mut weights) = (suspects.found(), Cow::Borrowed(data.weights()));
        if lost.is_empty() {
            return gradient;
        }
        lost.iter().for_each(|&sequence| weights.to_mut()[sequence] = 0.0);
        let mut gradient = self.scaled_gradient(data, &weights, &suspects);
        let lost = data.with(lost.iter().map(|&sequence| data.get(sequence)));
        self.add_log_gradient(&lost, transitions, emissions, &mut gradient);
        gradient
    }

    /// Adds the gradient of a factored model, found on logarithms. A parameter that is 0 gets none.
    fn add_log_gradient(
        &self,
        data: &Sequences,
        transitions: &[Matrix],
        emissions: &[Matrix],
        sum: &mut Gradient,
    ) {
        let (exact, shape, states) = (LogChain::new(*self, data), data.shape(), self.start.len());
        let mut posteriors = vec![Matrix::zeros(shape.symbols + 1, states); shape.actions];
        for sequence in data.iter() {
            let (log, by_start) = exact.smooth(sequence, &mut |at| {
                let step = sequence.step(at.position);
                let row = posteriors[step.action as usize]
                    .row_mut(shape.symbols.min(step.symbol as usize));
                add_scaled(row, sequence.weight, at.posterior);
                if at.position + 1 == sequence.len() {
                    add_scaled(&mut sum.normalizer, sequence.weight, at.posterior);
                }
                let Some(matrix) = transitions.get(at.matrix) else { return };
                for (k, (by, &p)) in
                    sum.operators[at.matrix].iter_mut().zip(matrix.values()).enumerate()
                {
                    if p.is_normal() {
                        *by +=
                            sequence.weight * (at.before[k / states] + at.after[k % states]).exp();
                    }
                }
            });
            sum.log_likelihood += sequence.weight * log;
            add_scaled(&mut sum.start, sequence.weight, &by_start);
        }
        for ((counts, emissions), posteriors) in
            sum.emission_counts.iter_mut().zip(emissions).zip(posteriors)
        {
            let more =
                emission_counts(shape, emissions, |symbol, state| posteriors[(symbol, state)]);
            add_scaled(counts.values_mut(), 1.0, more.values());
        }
    }

    fn scaled_gradient(&self, data: &Sequences, weights: &[f64], suspects: &Suspects) -> Gradient {
        let layout = Layout::new(*self, data, Semiring::Sum, true);
        let job = Differentiate::new(&layout, weights, suspects);
        let (logs, mut total) = pass::run(&layout, &job, &mut []);
        let [matrices, diagonals, start, normalizer] = job.parts(&mut total.sums);
        let counted = logs.iter().zip(weights).filter(|(_, weight)| **weight != 0.0);
        let (operators, emission_counts) = match self.form {
            ChainForm::Factored { transitions, emissions, .. } => {
                let of_action = |(action, emissions)| {
                    let posteriors =
                        |symbol, state| posterior_sums(&layout, diagonals, action, symbol, state);
                    emission_counts(data.shape(), emissions, posteriors)
                };
                let by_moves = (0..transitions.len()).map(|action| job.matrix(matrices, action));
                (by_moves.collect(), emissions.iter().enumerate().map(of_action).collect())
            }
            ChainForm::Operators { operators, .. } => {
                (job.by_operator(operators, matrices), Vec::new())
            }
        };
        Gradient {
            log_likelihood: counted.map(|(log, weight)| log * weight).sum(),
            start: start[..layout.states].to_vec(),
            operators,
            normalizer: normalizer[..layout.states].to_vec(),
            emission_counts,
        }
    }
}

struct Differentiate<'a> {
    layout: &'a Layout<'a>,
    weights: &'a [f64],
    suspects: &'a Suspects,
    /// Where each matrix's sums begin, and then where the last one's end.
    offsets: Vec<usize>,
}

#[derive(Default)]
struct Total {
    /// See [`Differentiate::parts`].
    sums: Aligned,
    backward: Backward,
    buckets: Buckets,
}

impl<'a> Differentiate<'a> {
    fn new(layout: &'a Layout<'a>, weights: &'a [f64], suspects: &'a Suspects) -> Self {
        let mut offsets = vec![0];
        match &layout.matrices {
            Matrices::Packed { forward, .. } => {
                offsets.extend((0..=forward.len()).step_by(layout.height * layout.width).skip(1));
            }
            Matrices::Stored { operators, .. } => {
                for (index, operator) in operators.iter().enumerate() {
                    offsets.push(offsets[index] + operator.values().len());
                }
            }
        }
        Self { layout, weights, suspects, offsets }
    }

    /// The sums of the matrices, the diagonals, the start and the normalizer; zeros at first.
    fn parts<'s>(&self, sums: &'s mut Aligned) -> [&'s mut [f64]; 4] {
        let (matrices, rest) =
            sums.scratch(self.size()).split_at_mut(self.offsets[self.offsets.len() - 1]);
        let (diagonals, rest) = rest.split_at_mut(self.layout.diagonals.len());
        let (start, normalizer) = rest.split_at_mut(self.layout.width);
        [matrices, diagonals, start, normalizer]
    }

    /// One matrix's sums, without padding.
    fn matrix(&self, sums: &[f64], index: usize) -> Vec<f64> {
        let (sums, Layout { states, width, .. }) =
            (&sums[self.offsets[index]..self.offsets[index + 1]], self.layout);
        match self.layout.matrices {
            Matrices::Stored { .. } => sums.to_vec(),
            Matrices::Packed { .. } => sums
                .chunks(*width)
                .take(*states)
                .map(|row| &row[..*states])
                .collect::<Vec<_>>()
                .concat(),
        }
    }

    /// A missing event's operator is the sum of the events', so its derivative is added to each's.
    fn by_operator(&self, operators: &[Operator], sums: &[f64]) -> Vec<Vec<f64>> {
        let (shape, states) = (self.layout.data.shape(), self.layout.states);
        let mut found = Vec::with_capacity(operators.len());
        for (action, operators) in operators.chunks(shape.symbols).enumerate() {
            let code = |symbol| Layout::code(shape, action as u32, symbol as u32) as usize;
            let mut own: Vec<_> = (0..shape.symbols).map(|o| self.matrix(sums, code(o))).collect();
            let by_missing = self.matrix(sums, code(shape.symbols));
            if by_missing.iter().any(|&sum| sum != 0.0) {
                let mut missing = Operator::sum(states, &operators[..shape.events()]);
                missing.values_mut().copy_from_slice(&by_missing);
                let (mut row, mut own) = (
                    vec![0.0; states],
                    own.iter_mut().map(|own| own.iter_mut()).collect::<Vec<_>>(),
                );
                for i in 0..states {
                    missing.for_each_in_row(i, |j, sum| row[j] = sum);
                    for (operator, own) in operators[..shape.events()].iter().zip(&mut own) {
                        operator.for_each_in_row(i, |j, _| {
                            own.next().into_iter().for_each(|sum| *sum += row[j])
                        });
                    }
                }
            }
            found.append(&mut own);
        }
        found
    }
}

impl Job for Differentiate<'_> {
    type Output = ();
    type Total = Total;
    const GOES_BACK: bool = true;

    fn size(&self) -> usize {
        self.offsets[self.offsets.len() - 1] + self.layout.diagonals.len() + 2 * self.layout.width
    }

    fn run(&self, batch: &mut Batch, total: &mut Total, _: &mut [()]) {
        let (Total { sums, backward, buckets }, width) = (total, self.layout.width);
        let [matrices, diagonals, start, normalizer] = self.parts(sums);
        let mut sums = Sums { matrices, offsets: &self.offsets, diagonals, buckets };
        let weight = |sequence| self.weights[sequence];
        backward.run(batch, weight, self.suspects, &mut |at, betas| {
            at.block.add_derivatives(at.alphas, betas, &mut sums)
        });
        for (row, piece) in batch.pieces.iter().enumerate() {
            if piece.before.is_none() {
                add_scaled(start, 1.0, &backward.betas[row * width..][..width]);
            }
            if piece.after.is_none() {
                add_scaled(normalizer, backward.factors[row], batch.last_alpha(row));
            }
        }
    }

    fn merge(&self, mut earlier: Total, later: Total) -> Total {
        add_scaled(&mut earlier.sums, 1.0, &later.sums);
        earlier
    }
}

/// Both α and `β∘D` hold a step's emission, so their product is divided by it once.
fn posterior_sums(
    layout: &Layout,
    sums: &[f64],
    action: usize,
    symbol: usize,
    state: usize,
) -> f64 {
    let code = Layout::code(layout.data.shape(), action as u32, symbol as u32) as usize;
    let at = (code + 1) * layout.width + state;
    if layout.diagonals[at] > 0.0 { sums[at] / layout.diagonals[at] } else { 0.0 }
}

/// An action's counts, from `posteriors(symbol, state)`: their sum over the steps with that symbol.
/// That of a missing event, the symbol after the last, is shared among the events by probability.
pub(super) fn emission_counts(
    shape: Shape,
    emissions: &Matrix,
    posteriors: impl Fn(usize, usize) -> f64,
) -> Matrix {
    let mut counts = Matrix::from_fn(emissions.rows(), shape.symbols, |j, o| posteriors(o, j));
    for j in 0..emissions.rows() {
        let (missing, events) = (posteriors(shape.symbols, j), &emissions.row(j)[..shape.events()]);
        if missing > 0.0 {
            add_scaled(counts.row_mut(j), missing / events.iter().sum::<f64>(), events);
        }
    }
    counts
}
