//! L-BFGS on the likelihood of signed operators, held near the model that it starts from.

use basin::{CostFunction, Executor, FirstOrderState, Gradient, Lbfgs};

use super::likelihood::likelihood;
use crate::data::{MISSING, Sequence, Sequences};
use crate::kernel::{Operator, dot};
use crate::model::{Process, Psr};
use crate::{Error, Matrix, Progress, Result};

/// The start counts for as much as this many visits to each of its states.
const PRIOR_VISITS: f64 = 30.0;
/// A move that hidden states rule out is as free to change as one with this share of its rate.
const LEEWAY: f64 = 0.01;
/// A stream is optimized in cuts of this length, which bounds the memory and feeds the threads.
const CUT: usize = 1000;

/// The models `origin + scales∘x` that keep `startᵀm = 1` and `Σₒ M(a,o)·m = m`. Parameters lie
/// in groups, one for each of those equalities: the start, then row `i` of each `M(a,·)`.
struct Objective<'a> {
    origin: &'a Psr,
    data: Sequences,
    scales: Vec<f64>,
    /// The precision of the prior on `x`.
    stiffness: f64,
    progress: &'a Progress,
}

/// Ascends from a model that has a repair. `visit` is given the model after each step and its
/// penalized log-likelihood, which only rises, and says whether to go on.
pub(super) fn ascend(
    origin: &Psr,
    data: &Sequences,
    progress: &Progress,
    mut visit: impl FnMut(Psr, f64) -> bool,
) -> Result<()> {
    let objective = Objective::new(origin, data, progress);
    let first = FirstOrderState::new(vec![0.0; objective.scales.len()]);
    let mut stepper = Executor::new(&objective, Lbfgs::new(), first).into_stepper()?;
    let mut lowest = stepper.state().current().map_or(f64::NAN, |(_, cost, _)| cost);
    loop {
        stepper.step()?;
        match stepper.state().current() {
            Some((x, cost, _)) if cost < lowest && visit(objective.model(x), -cost) => {
                lowest = cost
            }
            _ => return Ok(()),
        }
    }
}

impl<'a> Objective<'a> {
    /// Scales go as the square root of a probability, as its error does, so `x` is well conditioned.
    fn new(origin: &'a Psr, data: &Sequences, progress: &'a Progress) -> Self {
        let (size, symbols) = (origin.dimension(), origin.shape().symbols);
        let rates = &origin.repair.as_ref().expect("the model has a repair").rates;
        let (steps, is_belief) = (data.weighted_steps(), origin.has_hidden_states());
        let scale = |value: f64, rate: f64| match is_belief {
            true => ((value + LEEWAY * rate / size as f64) / steps).sqrt(),
            false => (rate / size as f64 / steps).sqrt(),
        };
        let mut scales: Vec<f64> = origin.start_vector().iter().map(|&q| scale(q, 1.0)).collect();
        for (operators, rates) in origin.operators().chunks(symbols).zip(rates.chunks(symbols)) {
            let matrices: Vec<Matrix> = operators.iter().map(Operator::to_dense).collect();
            for i in 0..size {
                for (matrix, &rate) in matrices.iter().zip(rates) {
                    scales.extend(matrix.row(i).iter().map(|&value| scale(value, rate)));
                }
            }
        }
        let data =
            if data.is_stream() { data.with(data.iter().flat_map(cuts)) } else { data.clone() };
        Self { origin, data, scales, stiffness: PRIOR_VISITS / steps, progress }
    }

    /// Takes from each group its part along `scales∘m`, which would break the group's equality.
    fn project(&self, x: &mut [f64]) {
        let (size, normalizer) = (self.origin.dimension(), self.origin.normalizer());
        let group = size * self.origin.shape().symbols;
        let (start, rows) = x.split_at_mut(size);
        let groups = rows.chunks_mut(group).zip(self.scales[size..].chunks(group));
        for (x, scales) in groups.chain([(start, &self.scales[..size])]) {
            let normal: Vec<_> =
                scales.iter().zip(normalizer.iter().cycle()).map(|(s, m)| s * m).collect();
            let along = dot(x, &normal) / dot(&normal, &normal);
            x.iter_mut().zip(&normal).for_each(|(x, normal)| *x -= along * normal);
        }
    }

    /// Where row `i` of a pair's operator lies among the parameters.
    fn place(&self, pair: usize, i: usize) -> usize {
        let (size, symbols) = (self.origin.dimension(), self.origin.shape().symbols);
        size * (1 + (pair / symbols * size + i) * symbols + pair % symbols)
    }

    fn model(&self, x: &[f64]) -> Psr {
        let (origin, mut change) = (self.origin, x.to_vec());
        self.project(&mut change);
        change.iter_mut().zip(&self.scales).for_each(|(x, scale)| *x *= scale);
        let start = origin.start_vector().iter().zip(&change).map(|(q, by)| q + by).collect();
        let operator = |(pair, operator): (usize, &Operator)| {
            let mut matrix = operator.to_dense();
            for i in 0..matrix.rows() {
                let by = &change[self.place(pair, i)..];
                matrix.row_mut(i).iter_mut().zip(by).for_each(|(value, by)| *value += by);
            }
            Operator::Dense(matrix)
        };
        let operators = origin.operators().iter().enumerate().map(operator).collect();
        let mut model = Psr::new(origin.shape(), start, operators, origin.normalizer().to_vec());
        model.repair.clone_from(&origin.repair);
        model
    }
}

impl CostFunction for &Objective<'_> {
    type Param = Vec<f64>;
    type Output = f64;
    type Error = Error;

    fn cost(&self, x: &Vec<f64>) -> Result<f64> {
        Ok(self.cost_and_gradient(x)?.0)
    }
}

impl Gradient for &Objective<'_> {
    type Gradient = Vec<f64>;

    fn gradient(&self, x: &Vec<f64>) -> Result<Vec<f64>> {
        Ok(self.cost_and_gradient(x)?.1)
    }

    fn cost_and_gradient(&self, x: &Vec<f64>) -> Result<(f64, Vec<f64>)> {
        self.progress.report("maximizing the likelihood", 0.0)?;
        let slope = likelihood(&self.model(x), &self.data);
        let mut gradient = slope.start;
        gradient.resize(x.len(), 0.0);
        for (pair, matrix) in slope.operators.iter().enumerate() {
            for i in 0..matrix.rows() {
                gradient[self.place(pair, i)..][..matrix.columns()].copy_from_slice(matrix.row(i));
            }
        }
        gradient.iter_mut().zip(&self.scales).for_each(|(by, scale)| *by *= -scale);
        self.project(&mut gradient);
        gradient.iter_mut().zip(x).for_each(|(by, x)| *by += self.stiffness * x);
        Ok((0.5 * self.stiffness * dot(x, x) - slope.log_likelihood, gradient))
    }
}

/// A stream's stretches between hidden steps, none longer than [`CUT`].
fn cuts(whole: Sequence) -> Vec<Sequence> {
    let (mut found, mut from) = (Vec::new(), 0);
    for stretch in whole.symbols.split(|&symbol| symbol == MISSING) {
        let to = from + stretch.len();
        found.extend((from..to).step_by(CUT).map(|at| whole.slice(at..to.min(at + CUT))));
        from = to + 1;
    }
    found
}
