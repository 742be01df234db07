//! `Σ α⊗β`: the derivatives of the log-likelihood, and so EM's expected counts.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::aligned::Aligned;
use super::backward::Backward;
use super::block::{Buckets, Sums};
use super::chain::Form;
use super::layout::{Layout, Matrices};
use super::pass::{self, Batch, Job};
use super::semiring::Semiring;
use super::{Chain, Operator, add_scaled};
use crate::Matrix;
use crate::data::Sequences;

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
        let layout = Layout::new(*self, data, Semiring::Sum, true);
        let job = Tally::new(&layout);
        let (logs, mut total) = pass::run(&layout, &job, &mut []);
        let [matrices, diagonals, start, normalizer] = job.parts(&mut total.sums);
        let counted = logs.iter().zip(data.weights()).filter(|(_, weight)| **weight != 0.0);
        let (operators, emission_counts) = match self.form {
            Form::Factored { emissions, .. } => (
                (0..emissions.len()).map(|action| job.matrix(matrices, action)).collect(),
                emission_counts(&layout, emissions, diagonals),
            ),
            Form::Operators { operators, .. } => (job.by_operator(operators, matrices), Vec::new()),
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

struct Tally<'a> {
    layout: &'a Layout<'a>,
    /// Where each matrix's sums begin, and then where the last one's end.
    offsets: Vec<usize>,
}

#[derive(Default)]
struct Total {
    /// See [`Tally::parts`].
    sums: Aligned,
    backward: Backward,
    buckets: Buckets,
}

impl<'a> Tally<'a> {
    fn new(layout: &'a Layout<'a>) -> Self {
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
        Self { layout, offsets }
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

    /// A hidden step's operator is the sum of the events', so its derivative is added to each's.
    fn by_operator(&self, operators: &[Operator], sums: &[f64]) -> Vec<Vec<f64>> {
        let (shape, states) = (self.layout.data.shape(), self.layout.states);
        let mut found = Vec::with_capacity(operators.len());
        for (action, operators) in operators.chunks(shape.symbols).enumerate() {
            let code = |symbol| Layout::code(shape, action as u32, symbol as u32) as usize;
            let mut own: Vec<_> = (0..shape.symbols).map(|o| self.matrix(sums, code(o))).collect();
            let by_hidden = self.matrix(sums, code(shape.symbols));
            if by_hidden.iter().any(|&sum| sum != 0.0) {
                let mut hidden = Operator::sum(states, &operators[..shape.events()]);
                hidden.values_mut().copy_from_slice(&by_hidden);
                let (mut row, mut own) = (
                    vec![0.0; states],
                    own.iter_mut().map(|own| own.iter_mut()).collect::<Vec<_>>(),
                );
                for i in 0..states {
                    hidden.for_each_in_row(i, |j, sum| row[j] = sum);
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

impl Job for Tally<'_> {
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
        let weight = |sequence| self.layout.data.weights()[sequence];
        backward.run(batch, weight, &mut |at, betas| at.block.tally(at.alphas, betas, &mut sums));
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

/// Both α and `β∘D` hold a step's emission, so their product is divided by it once. A hidden
/// step's count is shared among the events by their probabilities.
fn emission_counts(layout: &Layout, emissions: &[Matrix], sums: &[f64]) -> Vec<Matrix> {
    let shape = layout.data.shape();
    let over = |sum: f64, p: f64| if p > 0.0 { sum / p } else { 0.0 };
    let of_action = |(action, shows): (usize, &Matrix)| {
        let at =
            |j, o| (Layout::code(shape, action as u32, o as u32) as usize + 1) * layout.width + j;
        let mut counts = Matrix::zeros(layout.states, shape.symbols);
        for j in 0..layout.states {
            let any_event = layout.diagonals[at(j, shape.symbols)];
            let hidden = over(over(sums[at(j, shape.symbols)], any_event), any_event);
            for (o, (count, &p)) in counts.row_mut(j).iter_mut().zip(shows.row(j)).enumerate() {
                *count =
                    over(sums[at(j, o)], p) + if o < shape.events() { hidden * p } else { 0.0 };
            }
        }
        counts
    };
    emissions.iter().enumerate().map(of_action).collect()
}
