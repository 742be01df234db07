//! A control variate for drawn futures: the exact answer of a blend's hidden states.
//!
//! With `V` that answer, a draw adds `E[V(next)] − V(drawn)` at each step. That has mean 0 whatever
//! `V` is, and where `V` is nearly right it cancels nearly all of the draw's luck.

use super::linear::Linear;
use super::question::Question;
use crate::data::Step;
use crate::infer::plan::Plan;
use crate::kernel::dot;
use crate::model::{Predictor, Process, Psr};
use crate::{Model, Progress, Result};

/// With more numbers than this in the hidden states' matrices, a step costs more than it saves.
const LARGEST: usize = 1 << 20;

pub(super) struct Guide {
    psr: Psr,
    plans: Vec<Solution>,
}

/// Under one plan: the answer `v` from each state, and `M·v` and `M·1` for each symbol.
type Solution = (Vec<f64>, Vec<[Vec<f64>; 2]>);

impl Guide {
    /// None unless the question is the same at every step, and the model has hidden states.
    pub fn new(
        model: &Model,
        question: &Question,
        plans: &[Plan],
        progress: &Progress,
    ) -> Result<Option<Self>> {
        let is_steady = question.horizon.is_none() && plans.iter().all(|plan| plan.period() == 1);
        let part = model
            .predictor()
            .linear_part()
            .filter(|part| is_steady && part.parameters() <= LARGEST);
        let fits = |part: &&Predictor| match part {
            Predictor::Hmm(_) => part.parameters().pow(2) / part.shape().symbols <= LARGEST,
            _ => true,
        };
        let Some(part) = part.filter(fits) else { return Ok(None) };
        let alone = Model::new(model.vocabulary().clone(), part.clone(), model.unseen());
        let Some(linear) = Linear::solve(&alone, question, plans, progress)? else {
            return Ok(None);
        };
        let Predictor::Psr(psr) = linear.model.predictor() else { return Ok(None) };
        let of_plan = |(index, plan): (usize, &Plan)| {
            let (action, values) = (plan.action(0), linear.values(index));
            let of_symbol = |symbol| {
                [values, &vec![1.0; values.len()]].map(|later| {
                    let mut found = later.to_vec();
                    psr.operator(Step { action, symbol }).backward(later, &mut found);
                    found
                })
            };
            (values.to_vec(), (0..psr.shape().symbols as u32).map(of_symbol).collect())
        };
        Ok(Some(Self {
            plans: plans.iter().enumerate().map(of_plan).collect(),
            psr: (**psr).clone(),
        }))
    }

    /// The belief after a history.
    pub fn belief(&self, history: impl Iterator<Item = Step>) -> Vec<f64> {
        let (mut belief, mut spare) = (self.psr.start_vector().to_vec(), Vec::new());
        history.for_each(|step| self.advance(&mut belief, step, &mut spare));
        belief
    }

    /// Moves a belief past a step, unless the hidden states rule the step out.
    pub fn advance(&self, belief: &mut [f64], step: Step, spare: &mut Vec<f64>) {
        spare.resize(belief.len(), 0.0);
        self.psr.operator(step).forward(belief, spare);
        let total: f64 = spare.iter().sum();
        if total > f64::MIN_POSITIVE {
            belief.iter_mut().zip(spare).for_each(|(p, after)| *p = *after / total);
        }
    }

    /// The answer under a plan, once `symbol` has followed a belief.
    pub fn value_after(&self, plan: usize, belief: &[f64], symbol: usize) -> f64 {
        let (values, symbols) = &self.plans[plan];
        match symbols.get(symbol).map(|own| own.each_ref().map(|own| dot(belief, own))) {
            Some([value, total]) if total > f64::MIN_POSITIVE => value / total,
            _ => dot(belief, values),
        }
    }
}
