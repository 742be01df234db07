//! Answers for a model with hidden states, where the answer is linear in the belief: `qᵀv`.
//!
//! A step back is `v ← Σ M(a,o)·1` over what counts, plus `Σ M(a,o)·v` over what goes on.
//!
//! One step is not linear: after an unseen event, the belief is conditioned on the sequence not
//! having ended. Here each state is conditioned alone, and the effect of that is bounded.

use super::Estimate;
use super::question::{Question, Rule};
use crate::data::{MISSING, Step};
use crate::infer::plan::Plan;
use crate::kernel::{Operator, add_scaled, dot};
use crate::model::{Predictor, Process, Psr, State};
use crate::{Matrix, Model, Progress, Result};

/// With no horizon the steps are composed as dense matrices, which takes seconds at this size.
const DENSE_STATES: usize = 1024;
/// The horizon is doubled this often. A future that has not ended in 10¹² steps never does.
const DOUBLINGS: usize = 40;
/// A probability of still going that is lost in rounding.
const NEGLIGIBLE: f64 = 1e-16;
/// A chance of never ending that is only rounding.
const ROUNDING: f64 = 1e-9;

/// A question, solved for every belief.
pub(super) struct Linear {
    /// The same process as a [`Psr`], whose state is the belief.
    pub model: Model,
    /// For each plan.
    values: Vec<Values>,
}

/// From each hidden state.
#[derive(Clone)]
struct Values {
    counted: Vec<f64>,
    /// The expected number of steps that are not linear.
    inexact: Vec<f64>,
    /// The probability of counting for ever.
    endless: Vec<f64>,
}

impl Linear {
    /// `None` unless the model is known to be a valid linear one.
    pub fn solve(
        model: &Model,
        question: &Question,
        plans: &[Plan],
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let whole = Some(model.predictor()).filter(|own| !matches!(own, Predictor::Blend(_)));
        let Some(Ok(psr)) = whole.and_then(Predictor::to_psr) else { return Ok(None) };
        if !psr.is_stochastic() || (question.horizon.is_none() && psr.dimension() > DENSE_STATES) {
            return Ok(None);
        }
        let of_plan = |plan: &Plan| {
            let period =
                if question.rules.len() > 1 { question.rules.len() } else { plan.period() };
            let stage = |t| Stage::new(&psr, model.unseen(), plan.action(t), question.rule(t));
            let stages: Vec<_> = (0..period).map(stage).collect();
            match question.horizon {
                Some(horizon) => step_back(&stages, horizon, progress),
                None => to_the_end(&stages, question.is_probability, progress),
            }
        };
        let values = plans.iter().map(of_plan).collect::<Result<_>>()?;
        let bare = Model::new(model.vocabulary().clone(), psr.into_owned(), model.unseen());
        let model = Model { covariates: model.covariates.clone(), ..bare };
        Ok(Some(Self { model, values }))
    }

    /// The answer under a plan from each hidden state.
    pub fn values(&self, plan: usize) -> &[f64] {
        &self.values[plan].counted
    }

    /// The answer under a plan, from a state of [`model`](Self::model).
    pub fn estimate(&self, state: &State, plan: usize) -> Estimate {
        let State::Psr(state) = state else { unreachable!("the model is a Psr") };
        let (belief, Values { counted, inexact, endless }) = (&state.vector, &self.values[plan]);
        let is_endless = dot(belief, endless) > ROUNDING;
        let value = if is_endless { f64::INFINITY } else { dot(belief, counted) };
        let most = counted.iter().copied().fold(0.0, f64::max);
        Estimate { value, error: dot(belief, inexact) * most, method: "linear algebra" }
    }
}

/// One step of a question under one action.
struct Stage<'a> {
    /// What the step itself adds.
    gains: Values,
    /// The sum over the known events that go on, which have probability `known` in all.
    goes_on: Operator,
    known: f64,
    /// The sum over all events, with the factor on each row that makes it the move of an unseen
    /// one. A state that can only end is left in place, with the second factor.
    hidden: &'a Operator,
    unseen: Vec<(f64, f64)>,
}

impl<'a> Stage<'a> {
    fn new(psr: &'a Psr, unseen: f64, action: u32, rule: &Rule) -> Self {
        let (shape, size, known) = (psr.shape(), psr.dimension(), 1.0 - unseen);
        let of_unseen = |set: &[bool]| unseen * f64::from(set.last() == Some(&true));
        let counts = &rule.counted[..shape.symbols];
        let rows = psr.predictors(action).values().chunks(shape.symbols);
        let counted = rows.clone().map(|row| known * dot(row, counts) + of_unseen(&rule.counts));
        let moves = of_unseen(&rule.goes_on);
        let factors = |row: &[f64]| match row[..shape.events()].iter().sum::<f64>() {
            going if going > NEGLIGIBLE => (moves / going, 0.0),
            _ => (0.0, moves),
        };
        let symbols = (0..shape.symbols as u32).filter(|&symbol| rule.goes_on[symbol as usize]);
        let terms: Vec<_> =
            symbols.map(|symbol| psr.operator(Step { action, symbol }).clone()).collect();
        let inexact = vec![moves * f64::from(shape.ends); size];
        Self {
            gains: Values { counted: counted.collect(), inexact, endless: vec![0.0; size] },
            goes_on: Operator::sum(size, &terms),
            known,
            hidden: psr.operator(Step { action, symbol: MISSING }),
            unseen: rows.map(factors).collect(),
        }
    }

    /// From each state, the expectation of `later` over the futures that go on.
    fn expect(&self, later: &[f64]) -> Vec<f64> {
        let (mut found, mut hidden) = (later.to_vec(), later.to_vec());
        self.goes_on.backward(later, &mut found);
        self.hidden.backward(later, &mut hidden);
        for (i, (moves, stays)) in self.unseen.iter().enumerate() {
            found[i] = self.known * found[i] + moves * hidden[i] + stays * later[i];
        }
        found
    }
}

fn step_back(stages: &[Stage], horizon: usize, progress: &Progress) -> Result<Values> {
    let mut values = stages[(horizon - 1) % stages.len()].gains.clone();
    for depth in (0..horizon - 1).rev() {
        progress.report("solving", 1.0 - depth as f64 / horizon as f64)?;
        let stage = &stages[depth % stages.len()];
        values.counted = stage.expect(&values.counted);
        values.inexact = stage.expect(&values.inexact);
        add_scaled(&mut values.counted, 1.0, &stage.gains.counted);
        add_scaled(&mut values.inexact, 1.0, &stage.gains.inexact);
    }
    Ok(values)
}

/// `v = (I + A + A² + …)·b` by doubling, which unlike `(I − A)⁻¹` allows states that never leave.
fn to_the_end(stages: &[Stage], is_probability: bool, progress: &Progress) -> Result<Values> {
    let mut values = step_back(stages, stages.len(), progress)?;
    let size = values.counted.len();
    let column = |j| {
        let unit = (0..size).map(|i| f64::from(i == j)).collect();
        stages.iter().rev().fold(unit, |later: Vec<f64>, stage| stage.expect(&later))
    };
    let mut moves = Matrix::new(size, size, (0..size).flat_map(column).collect()).transposed();
    let mut going = Vec::new();
    for doubling in 0..DOUBLINGS {
        progress.report("solving", doubling as f64 / DOUBLINGS as f64)?;
        for sum in [&mut values.counted, &mut values.inexact] {
            *sum = (0..size).map(|i| sum[i] + dot(moves.row(i), sum)).collect();
        }
        going = (0..size).map(|i| moves.row(i).iter().sum()).collect();
        if going.iter().all(|&p: &f64| p < NEGLIGIBLE) {
            break;
        }
        moves = moves.times(&moves);
    }
    if !is_probability {
        values.endless = going;
    }
    Ok(values)
}
