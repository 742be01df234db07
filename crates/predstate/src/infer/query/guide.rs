//! A control variate for drawn futures: the exact answer of a blend's hidden states.
//!
//! With `V` that answer, a draw adds `E[V(next)] − V(drawn)` at each step. That has mean 0 whatever
//! `V` is, and where `V` is nearly right it cancels nearly all of the draw's luck.

use super::linear::Linear;
use super::question::Question;
use crate::data::Step;
use crate::infer::plan::Plan;
use crate::kernel::lanes::ln;
use crate::kernel::{Compact, add_scaled, dot, normalize};
use crate::model::{Predictor, Process, Psr};
use crate::{Matrix, Model, Progress, Result};

/// With more numbers than this in the hidden states' matrices, a step costs more than it saves.
const LARGEST: usize = 1 << 20;
/// Brings the logarithm of a usual length near 1.
const LENGTH_SCALE: f64 = 1.0 / 3.0;

pub(super) struct Guide {
    psr: Psr,
    /// Under each plan, with `v` the answer from each state: `M·v` for each symbol, `M·1` for each, and `v`.
    plans: Vec<Compact>,
    /// The mean answer over the states.
    usual: f64,
    /// Features × outcomes: what is added to the answer after each outcome.
    correction: Option<Compact>,
}

/// What a guide keeps of a sequence so far.
#[derive(Clone, Default)]
pub(super) struct Trail {
    belief: Vec<f64>,
    /// How often each symbol has occurred.
    counts: Vec<f32>,
    steps: usize,
    /// The last symbol, and the one before.
    last: [u32; 2],
}

/// A guide's working memory.
#[derive(Clone, Default)]
pub(super) struct GuideScratch {
    products: Vec<f64>,
    /// Those of the last look, if it was [described](Guide::describe).
    pub features: Vec<f64>,
}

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
        let (states, symbols) = (psr.dimension(), psr.shape().symbols);
        let of_plan = |(index, plan): (usize, &Plan)| {
            let (action, values) = (plan.action(0), linear.values(index));
            let mut columns = Matrix::zeros(2 * symbols + 1, states);
            for symbol in 0..symbols {
                let operator = psr.operator(Step { action, symbol: symbol as u32 });
                operator.backward(values, columns.row_mut(symbol));
                operator.backward(psr.normalizer(), columns.row_mut(symbols + symbol));
            }
            columns.row_mut(2 * symbols).copy_from_slice(values);
            Compact::new(&columns.transposed())
        };
        Ok(Some(Self {
            plans: plans.iter().enumerate().map(of_plan).collect(),
            usual: (linear.values(0).iter().sum::<f64>() / states as f64).max(f64::MIN_POSITIVE),
            correction: None,
            psr: (**psr).clone(),
        }))
    }

    /// Where a history leads.
    pub fn trail(&self, history: impl Iterator<Item = Step>) -> Trail {
        let (belief, counts) =
            (self.psr.start_vector().to_vec(), vec![0.0; self.psr.shape().symbols]);
        let mut trail = Trail { belief, counts, steps: 0, last: [u32::MAX; 2] };
        let mut workings = GuideScratch::default();
        history.for_each(|step| self.advance(&mut trail, step, &mut workings));
        trail
    }

    /// Moves past a step. The belief stays if the hidden states rule the step out.
    pub fn advance(&self, trail: &mut Trail, step: Step, workings: &mut GuideScratch) {
        let moved = &mut workings.products;
        moved.resize(trail.belief.len(), 0.0);
        self.psr.forward(&trail.belief, step, moved);
        if normalize(moved) > f64::MIN_POSITIVE {
            trail.belief.copy_from_slice(moved);
        }
        trail.counts.get_mut(step.symbol as usize).into_iter().for_each(|count| *count += 1.0);
        (trail.steps, trail.last) = (trail.steps + 1, [step.symbol, trail.last[0]]);
    }

    /// Finds the answer under a plan after each outcome, given the model's `next` probabilities.
    pub fn look(
        &self,
        plan: usize,
        trail: &Trail,
        next: &[f64],
        later: &mut Vec<f64>,
        workings: &mut GuideScratch,
    ) {
        let (symbols, products) = (trail.counts.len(), &mut workings.products);
        products.resize(2 * symbols + 1, 0.0);
        self.plans[plan].forward(&trail.belief, products);
        let (unmoved, pairs) =
            (products[2 * symbols], products[..symbols].iter().zip(&products[symbols..]));
        later.clear();
        later.extend(pairs.map(
            |(value, &total)| if total > f64::MIN_POSITIVE { value / total } else { unmoved },
        ));
        later.resize(next.len(), unmoved);
        if let Some(correction) = &self.correction {
            self.describe(trail, next, later, workings);
            correction.forward(&workings.features, &mut workings.products[..next.len()]);
            add_scaled(later, 1.0, &workings.products);
        }
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        Self::features_of(self.psr.shape().symbols, self.psr.dimension())
    }

    pub fn features_of(symbols: usize, states: usize) -> usize {
        4 + 9 * symbols + 2 * states
    }

    /// Takes a model's correction, unless the model has gained events since.
    pub fn correct(&mut self, model: &Model) {
        let size = (self.features(), model.outcomes());
        let fitting = model.correction.iter().find(|own| (own.rows(), own.columns()) == size);
        self.correction = fitting.map(Compact::new);
    }

    /// After a look, notes what a blend's contexts see and a belief may not: how long the case is,
    /// what it has had, and how the two differ on what comes next.
    pub fn describe(
        &self,
        trail: &Trail,
        next: &[f64],
        later: &[f64],
        workings: &mut GuideScratch,
    ) {
        let (Trail { belief, counts, steps, last }, GuideScratch { products, features }) =
            (trail, workings);
        let (value, symbols) = (dot(next, later) / self.usual, counts.len());
        let length = LENGTH_SCALE * f64::from(ln(*steps as f32 + 1.0));
        let (next, guessed) = (next[..symbols].iter(), products[symbols..2 * symbols].iter());
        let logs = counts.iter().map(|count| f64::from(ln(count + 1.0)));
        features.clear();
        features.extend([1.0, value, length, value * length]);
        features.extend(next.clone().map(|p| p.sqrt()));
        features.extend(guessed.clone().map(|p| p.sqrt()));
        features.extend(next.clone().map(|p| p * length));
        features.extend(next.zip(guessed).map(|(p, guessed)| (p - guessed) * value));
        features.extend(counts.iter().map(|&count| f64::from(count.min(1.0))));
        features.extend(logs.clone());
        features.extend(logs.map(|log| log * value));
        for &last in last {
            features.extend((0..symbols as u32).map(|symbol| f64::from(symbol == last)));
        }
        features.extend_from_slice(belief);
        features.extend(belief.iter().map(|p| p * length));
    }
}
