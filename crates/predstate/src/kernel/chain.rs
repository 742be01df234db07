use serde::{Deserialize, Serialize};

use super::{Operator, add_scaled, dot};
use crate::Matrix;
use crate::data::{Sequence, Sequences};

/// A linear model, borrowed for passes over data.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a> {
    start: &'a [f64],
    form: Form<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Form<'a> {
    Factored { transitions: &'a [Matrix], emissions: &'a [Matrix], emits_first: bool },
    Operators { operators: &'a [Operator], normalizer: &'a [f64] },
}

/// The weighted sum of `ln |P(sequence)|`, and its derivatives: sums of `α⊗β`.
/// A parameter times its derivative is its expected count. Impossible sequences add no derivatives.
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

/// The likeliest hidden states.
#[derive(Clone, Debug, PartialEq)]
pub struct Paths {
    /// The state after each step, the sequences end to end.
    pub states: Vec<u32>,
    /// For each sequence, the log probability of it and its path together.
    pub log_probabilities: Vec<f64>,
}

impl<'a> Chain<'a> {
    /// A model with an operator, possibly signed, for each [`Shape::pair`](crate::data::Shape::pair).
    pub fn of_operators(
        start: &'a [f64],
        operators: &'a [Operator],
        normalizer: &'a [f64],
    ) -> Self {
        Self { start, form: Form::Operators { operators, normalizer } }
    }

    /// The model `M(a,o) = T(a)·diag(O(a,o))`. With `emits_first`, the first step omits `T`.
    pub fn factored(
        start: &'a [f64],
        transitions: &'a [Matrix],
        emissions: &'a [Matrix],
        emits_first: bool,
    ) -> Self {
        Self { start, form: Form::Factored { transitions, emissions, emits_first } }
    }

    fn normalizer(&self) -> Vec<f64> {
        match self.form {
            Form::Operators { normalizer, .. } => normalizer.to_vec(),
            Form::Factored { .. } => vec![1.0; self.start.len()],
        }
    }

    /// Calls `visit(i, j, value, symbol, place)` for each term of a step's matrix.
    fn terms(
        &self,
        data: &Sequences,
        sequence: Sequence,
        t: usize,
        mut visit: impl FnMut(usize, usize, f64, usize, usize),
    ) {
        let (shape, step, n) = (data.shape(), sequence.step(t), self.start.len());
        let (a, o) = (step.action as usize, step.symbol as usize);
        for o in if shape.hides(step.symbol) { 0..shape.events() } else { o..o + 1 } {
            let mut place = 0;
            for i in 0..n {
                match self.form {
                    Form::Operators { operators, .. } => operators[a * shape.symbols + o]
                        .for_each_in_row(i, |j, value| {
                            visit(i, j, value, o, place);
                            place += 1;
                        }),
                    Form::Factored { emissions, emits_first: true, .. } if t == 0 => {
                        visit(i, i, emissions[a][(i, o)], o, 0)
                    }
                    Form::Factored { transitions, emissions, .. } => (0..n).for_each(|j| {
                        visit(i, j, transitions[a][(i, j)] * emissions[a][(j, o)], o, i * n + j)
                    }),
                }
            }
        }
    }

    fn forward(&self, data: &Sequences, sequence: Sequence) -> (Vec<Vec<f64>>, Vec<f64>) {
        let (mut alphas, mut scales) = (vec![self.start.to_vec()], Vec::new());
        for t in 0..sequence.len() {
            let mut next = vec![0.0; self.start.len()];
            self.terms(data, sequence, t, |i, j, value, _, _| next[j] += alphas[t][i] * value);
            let scale: f64 = next.iter().map(|x| x.abs()).sum();
            next.iter_mut().for_each(|x| *x /= scale.max(f64::MIN_POSITIVE));
            alphas.push(next);
            scales.push(scale);
        }
        scales.push(dot(&alphas[sequence.len()], &self.normalizer()));
        (alphas, scales)
    }

    fn backward(&self, data: &Sequences, sequence: Sequence, scales: &[f64]) -> Vec<Vec<f64>> {
        let mut betas = vec![vec![0.0; self.start.len()]; scales.len()];
        if !scales.contains(&0.0) {
            add_scaled(
                &mut betas[sequence.len()],
                1.0 / scales[sequence.len()],
                &self.normalizer(),
            );
            for t in (0..sequence.len()).rev() {
                self.terms(data, sequence, t, |i, j, value, _, _| {
                    betas[t][i] += value * betas[t + 1][j] / scales[t]
                });
            }
        }
        betas
    }

    /// `ln |P|` of each sequence, unweighted. A hidden step stands for any event, but not the end.
    pub fn log_likelihoods(&self, data: &Sequences) -> Vec<f64> {
        data.iter()
            .map(|sequence| self.forward(data, sequence).1.iter().map(|c| c.abs().ln()).sum())
            .collect()
    }

    /// One forward and backward pass.
    pub fn gradient(&self, data: &Sequences) -> Gradient {
        let (n, shape) = (self.start.len(), data.shape());
        let (operators, emission_counts) = match self.form {
            Form::Operators { operators, .. } => {
                (operators.iter().map(|m| vec![0.0; m.values().len()]).collect(), vec![])
            }
            Form::Factored { .. } => (
                vec![vec![0.0; n * n]; shape.actions],
                vec![Matrix::zeros(n, shape.symbols); shape.actions],
            ),
        };
        let mut sum = Gradient {
            log_likelihood: 0.0,
            start: vec![0.0; n],
            operators,
            normalizer: vec![0.0; n],
            emission_counts,
        };
        for sequence in data.iter().filter(|sequence| sequence.weight > 0.0 && !sequence.is_empty())
        {
            let (alphas, scales) = self.forward(data, sequence);
            sum.log_likelihood +=
                sequence.weight * scales.iter().map(|c| c.abs().ln()).sum::<f64>();
            if scales.contains(&0.0) {
                continue;
            }
            let betas = self.backward(data, sequence, &scales);
            add_scaled(&mut sum.start, sequence.weight, &betas[0]);
            add_scaled(
                &mut sum.normalizer,
                sequence.weight / scales[sequence.len()],
                &alphas[sequence.len()],
            );
            for t in 0..sequence.len() {
                let a = sequence.step(t).action as usize;
                self.terms(data, sequence, t, |i, j, value, o, place| {
                    let term = sequence.weight * alphas[t][i] * betas[t + 1][j] / scales[t];
                    match self.form {
                        Form::Operators { .. } => {
                            sum.operators[a * shape.symbols + o][place] += term
                        }
                        Form::Factored { emissions, emits_first, .. } => {
                            sum.emission_counts[a][(j, o)] += term * value;
                            if t > 0 || !emits_first {
                                sum.operators[a][place] += term * emissions[a][(j, o)];
                            }
                        }
                    }
                });
            }
        }
        sum
    }

    /// `P(state after the step | the steps so far)`, a row a step; zeros once they are impossible.
    pub fn filtered(&self, data: &Sequences) -> Matrix {
        let rows = data.iter().flat_map(|sequence| self.forward(data, sequence).0.split_off(1));
        Matrix::new(data.symbols().len(), self.start.len(), rows.flatten().collect())
    }

    /// `P(state after the step | the whole sequence)`, a row a step; zeros if it is impossible.
    pub fn smoothed(&self, data: &Sequences) -> Matrix {
        let mut values = Vec::new();
        for sequence in data.iter() {
            let (alphas, scales) = self.forward(data, sequence);
            let betas = self.backward(data, sequence, &scales);
            values.extend(
                alphas[1..].iter().flatten().zip(betas[1..].iter().flatten()).map(|(a, b)| a * b),
            );
        }
        Matrix::new(data.symbols().len(), self.start.len(), values)
    }

    /// Viterbi's paths, for a model with no negative entry.
    pub fn viterbi(&self, data: &Sequences) -> Paths {
        let mut paths = Paths { states: Vec::new(), log_probabilities: Vec::new() };
        let n = self.start.len();
        for sequence in data.iter() {
            let mut best = vec![self.start.iter().map(|p| (p.ln(), 0)).collect::<Vec<_>>()];
            for t in 0..sequence.len() {
                let mut next = vec![(f64::NEG_INFINITY, 0); n];
                self.terms(data, sequence, t, |i, j, value, _, _| {
                    let score = best[t][i].0 + value.ln();
                    if score >= next[j].0 {
                        next[j] = (score, i);
                    }
                });
                best.push(next);
            }
            let last = &best[sequence.len()];
            let mut state = (0..n).max_by(|&i, &j| last[i].0.total_cmp(&last[j].0)).unwrap_or(0);
            paths.log_probabilities.push(last[state].0);
            let from = paths.states.len();
            for row in best[1..].iter().rev() {
                paths.states.push(state as u32);
                state = row[state].1;
            }
            paths.states[from..].reverse();
        }
        paths
    }
}
