//! The log-likelihood of a signed model's repaired predictions, and its derivatives.

use rayon::prelude::*;

use crate::Matrix;
use crate::data::{Sequence, Sequences};
use crate::kernel::{add_scaled, dot, matrix_times_vector, vector_times_matrix};
use crate::model::psr::Repair;
use crate::model::psr::repair::{DOUBTFUL_MASS, Masses};
use crate::model::{Process, Psr};

/// The data is dealt into this many parts, whatever the number of threads.
const PARTS: usize = 4;

/// A weighted log-likelihood and its derivatives.
#[derive(Clone, Debug)]
pub struct Slope {
    /// The sum of the logarithms of the probabilities that `score` charges.
    pub log_likelihood: f64,
    /// By the start.
    pub start: Vec<f64>,
    /// By each operator.
    pub operators: Vec<Matrix>,
}

/// One pass forward and back, with the normalizer and the repair held fixed. A sequence counts up
/// to its first missing event.
///
/// # Panics
/// If the model has no [`Repair`].
pub fn likelihood(model: &Psr, data: &Sequences) -> Slope {
    let run = |part| {
        let mut pass = Tape::new(model);
        data.iter().skip(part).step_by(PARTS).for_each(|sequence| pass.add(sequence));
        pass.finish()
    };
    let parts: Vec<Slope> = (0..PARTS).into_par_iter().map(run).collect();
    let add = |mut sum: Slope, part: Slope| {
        sum.log_likelihood += part.log_likelihood;
        add_scaled(&mut sum.start, 1.0, &part.start);
        for (sum, part) in sum.operators.iter_mut().zip(&part.operators) {
            add_scaled(sum.values_mut(), 1.0, part.values());
        }
        sum
    };
    parts.into_iter().reduce(add).expect("there are parts")
}

struct Tape<'a> {
    model: &'a Psr,
    repair: &'a Repair,
    slope: Slope,
    /// By each action's one-step predictors.
    by_predictors: Vec<Matrix>,
    /// The state before each step of a sequence, and `qᵀM`.
    states: Vec<f64>,
    moved: Vec<f64>,
    raw: Vec<f64>,
    lifted: Vec<f64>,
}

impl<'a> Tape<'a> {
    fn new(model: &'a Psr) -> Self {
        let (size, shape) = (model.dimension(), model.shape());
        let operators = vec![Matrix::zeros(size, size); shape.pairs()];
        Self {
            model,
            repair: model.repair.as_ref().expect("the model has a repair"),
            slope: Slope { log_likelihood: 0.0, start: vec![0.0; size], operators },
            by_predictors: vec![Matrix::zeros(size, shape.symbols); shape.actions],
            states: Vec::new(),
            moved: Vec::new(),
            raw: vec![0.0; shape.symbols],
            lifted: vec![0.0; shape.symbols],
        }
    }

    fn add(&mut self, sequence: Sequence) {
        let pairs: Vec<_> = sequence.steps().map_while(|s| self.model.shape().pair(s)).collect();
        self.forward(&pairs, sequence.weight);
        self.backward(&pairs, sequence.weight);
    }

    /// Fills `raw` and `lifted` for the step at a position.
    fn predict(&mut self, position: usize, action: u32) -> Masses {
        let size = self.model.dimension();
        let state = &self.states[position * size..][..size];
        vector_times_matrix(state, self.model.predictors(action), &mut self.raw);
        self.repair.lift(action, &self.raw, &mut self.lifted)
    }

    fn forward(&mut self, pairs: &[usize], weight: f64) {
        let size = self.model.dimension();
        self.states.resize((pairs.len() + 1) * size, 0.0);
        self.moved.resize(pairs.len() * size, 0.0);
        self.states[..size].copy_from_slice(self.model.start_vector());
        for (position, &pair) in pairs.iter().enumerate() {
            let step = self.model.shape().step(pair);
            let masses = self.predict(position, step.action);
            let (raw, lifted) = (self.raw[step.symbol as usize], self.lifted[step.symbol as usize]);
            self.slope.log_likelihood += weight * (lifted / masses.total).ln();
            let (state, next) = self.states[position * size..][..2 * size].split_at_mut(size);
            let moved = &mut self.moved[position * size..][..size];
            self.model.operators()[pair].forward(state, moved);
            self.repair.move_state(pair, Repair::gain(raw, lifted, masses), raw, moved, next);
        }
    }

    /// Carries `β`, the derivative by the state, back through `q′ = c·qᵀM + (1 − c·p)·anchor`.
    fn backward(&mut self, pairs: &[usize], weight: f64) {
        let size = self.model.dimension();
        let [mut beta, mut through_move, mut through_raw] = [(); 3].map(|()| vec![0.0; size]);
        let mut by_raw = vec![0.0; self.raw.len()];
        for (position, &pair) in pairs.iter().enumerate().rev() {
            let step = self.model.shape().step(pair);
            let (masses, symbol) = (self.predict(position, step.action), step.symbol as usize);
            let (p, square) = (self.raw[symbol], self.lifted[symbol].powi(2));
            let gain = Repair::gain(p, self.lifted[symbol], masses);
            let by_anchor = dot(&beta, self.repair.anchors.row(pair));
            let by_gain = dot(&beta, &self.moved[position * size..][..size]) - p * by_anchor;
            let by_negative =
                -2.0 * by_gain * gain * masses.trust() * masses.negative / DOUBTFUL_MASS.powi(2);
            for ((by_raw, &raw), lifted) in by_raw.iter_mut().zip(&self.raw).zip(&self.lifted) {
                *by_raw = -weight * raw / (lifted * masses.total)
                    - if raw < 0.0 { by_negative } else { 0.0 };
            }
            by_raw[symbol] += weight * p / square - gain * by_anchor;
            if p > 0.0 {
                by_raw[symbol] +=
                    by_gain * masses.trust() * (square - 2.0 * p * p) / square.powi(2);
            }
            let by_predictors = &mut self.by_predictors[step.action as usize];
            for (i, &q) in self.states[position * size..][..size].iter().enumerate() {
                add_scaled(self.slope.operators[pair].row_mut(i), gain * q, &beta);
                add_scaled(by_predictors.row_mut(i), q, &by_raw);
            }
            self.model.operators()[pair].backward(&beta, &mut through_move);
            matrix_times_vector(self.model.predictors(step.action), &by_raw, &mut through_raw);
            add_scaled(&mut through_raw, gain, &through_move);
            std::mem::swap(&mut beta, &mut through_raw);
        }
        add_scaled(&mut self.slope.start, 1.0, &beta);
    }

    /// A predictor is `M·m`, so its derivative is spread over the operator's row by `m`.
    fn finish(mut self) -> Slope {
        for (pair, by_operator) in self.slope.operators.iter_mut().enumerate() {
            let step = self.model.shape().step(pair);
            for i in 0..by_operator.rows() {
                let by_predictor =
                    self.by_predictors[step.action as usize][(i, step.symbol as usize)];
                add_scaled(by_operator.row_mut(i), by_predictor, self.model.normalizer());
            }
        }
        self.slope
    }
}
