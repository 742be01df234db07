//! A linear model, step by step: exact for hidden states, and repaired where it is signed.

use super::repair::{self, Masses, ROUNDING};
use super::{Psr, Repair};
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::kernel::{LogBelief, Operator, dot, normalize};
use crate::model::Process;
use crate::model::scratch::{heap_bytes, with_scratch};
use crate::{Matrix, Result};

/// In a signed model a probability under this may be a rounded 0, and is not divided by.
const LEAST_DIVISOR: f64 = 1e-13;

/// The state of a [`Psr`].
#[derive(Clone, Debug)]
pub struct PsrState {
    /// The predictive state `q`, with `qᵀ·normalizer = 1`.
    pub vector: Vec<f64>,
    pub(in crate::model) logs: LogBelief,
    repairs: u64,
}

impl PsrState {
    pub(in crate::model) fn bytes(&self) -> usize {
        heap_bytes(&self.vector) + self.logs.bytes()
    }
}

impl Psr {
    /// Writes the raw prediction and its lift. Gives nothing if the state has overflowed.
    fn lift(
        &self,
        repair: &Repair,
        state: &PsrState,
        action: u32,
        raw: &mut [f64],
        lifted: &mut [f64],
    ) -> Option<Masses> {
        self.predict(&state.vector, action, raw);
        Some(repair.lift(action, raw, lifted)).filter(|masses| masses.total.is_finite())
    }

    /// `q ← qᵀM / P(step)`, or the start if the step is impossible. Returns `P(step)`.
    #[inline]
    fn condition(&self, state: &mut PsrState, step: Step) -> f64 {
        let (operator, PsrState { vector, logs, repairs }) = (self.operator(step), state);
        let (least, faint_bound) = match self.is_stochastic() {
            true => (0.0, *self.derived.faint_bound.get_or_init(|| self.chain().faint_bound())),
            false => (LEAST_DIVISOR, 0.0),
        };
        let probability = with_scratch(vector.len(), |moved| {
            self.forward(vector, step, moved);
            if self.repair.is_none() && logs.is_needed(vector, faint_bound) {
                let is_charged = !self.shape.is_missing(step.symbol);
                let entries = |visit: &mut dyn FnMut(usize, usize, f64)| operator.for_each(visit);
                return logs.condition(vector, moved, &entries, &|_| 1.0, faint_bound, is_charged);
            }
            if self.is_stochastic() {
                vector.copy_from_slice(moved);
                return normalize(vector);
            }
            let probability = dot(moved, &self.normalizer);
            vector.iter_mut().zip(moved).for_each(|(q, moved)| *q = *moved / probability);
            probability
        });
        if !(probability > least && probability.is_finite()) {
            vector.clone_from(&self.start);
            *repairs += 1;
        }
        probability
    }

    fn advance_clamped(&self, state: &mut PsrState, step: Step) -> f64 {
        let (was_invalid, probability) = with_scratch(self.shape.symbols, |next| {
            self.predict(&state.vector, step.action, next);
            (repair::clamp(next), next[step.symbol as usize])
        });
        let before = state.repairs;
        self.condition(state, step);
        state.repairs = state.repairs.max(before + u64::from(was_invalid));
        probability
    }

    fn advance_repaired(&self, repair: &Repair, state: &mut PsrState, pair: usize) -> f64 {
        let (Step { action, symbol }, symbols) = (self.shape.step(pair), self.shape.symbols);
        with_scratch(2 * symbols + self.dimension(), |scratch| {
            let (raw, scratch) = scratch.split_at_mut(symbols);
            let (lifted, moved) = scratch.split_at_mut(symbols);
            let Some(masses) = self.lift(repair, state, action, raw, lifted) else {
                state.vector.copy_from_slice(repair.anchors.row(pair));
                state.repairs += 1;
                return 1.0 / symbols as f64;
            };
            let (raw, lifted) = (raw[symbol as usize], lifted[symbol as usize]);
            state.repairs += u64::from(masses.negative > ROUNDING || raw < repair.floor(pair));
            self.operators[pair].forward(&state.vector, moved);
            repair.move_state(
                pair,
                Repair::gain(raw, lifted, masses),
                raw,
                moved,
                &mut state.vector,
            );
            lifted / masses.total
        })
    }
}

impl Process for Psr {
    type State = PsrState;

    fn shape(&self) -> Shape {
        self.shape
    }

    fn start(&self) -> PsrState {
        PsrState { vector: self.start.clone(), logs: LogBelief::default(), repairs: 0 }
    }

    fn distribution(&self, state: &mut PsrState, action: u32, out: &mut [f64]) {
        let out = &mut out[..self.shape.symbols];
        let Some(repair) = &self.repair else {
            self.predict(&state.vector, action, out);
            if !self.is_stochastic() {
                repair::clamp(out);
            }
            return;
        };
        match with_scratch(out.len(), |raw| self.lift(repair, state, action, raw, out)) {
            Some(Masses { total, .. }) => out.iter_mut().for_each(|p| *p /= total),
            None => out.fill(1.0 / self.shape.symbols as f64),
        }
    }

    fn advance(&self, state: &mut PsrState, step: Step) -> f64 {
        match (self.shape.pair(step), &self.repair) {
            (None, _) => {
                self.condition(state, step);
                1.0
            }
            (Some(pair), Some(repair)) => self.advance_repaired(repair, state, pair),
            (Some(_), None) if self.is_stochastic() => self.condition(state, step),
            (Some(_), None) => self.advance_clamped(state, step),
        }
    }

    fn repairs(&self, state: &PsrState) -> u64 {
        state.repairs
    }

    fn expected_reward(&self, state: &PsrState, action: u32) -> Option<f64> {
        Some(dot(self.rewards.as_ref()?.by_action.row(action as usize), &state.vector))
    }

    fn parameters(&self) -> usize {
        2 * self.dimension() + self.operators.iter().map(|m| m.values().len()).sum::<usize>()
    }

    fn validate(&self) -> Result<()> {
        let (size, shape) = (self.dimension(), self.shape);
        let rewards = self.rewards.as_ref().map(|rewards| &rewards.by_action);
        let fits = size > 0
            && self.normalizer.len() == size
            && [0, size].contains(&self.labels.len())
            && shape.actions.checked_mul(shape.symbols) == Some(self.operators.len())
            && self.operators.iter().all(|operator| operator.has_size(size))
            && rewards
                .is_none_or(|rewards| (rewards.rows(), rewards.columns()) == (shape.actions, size));
        ensure(fits, "the sizes of a linear model's parts disagree")?;
        ensure(
            self.repair.as_ref().is_none_or(|repair| repair.is_valid(shape.pairs(), size)),
            "a linear model's repair does not fit it",
        )?;
        let values = self.operators.iter().map(Operator::values).chain(rewards.map(Matrix::values));
        let mut values = values.flatten().chain(&self.start).chain(&self.normalizer);
        ensure(
            values.all(|value| value.is_finite()),
            "a linear model holds a number that is not finite",
        )
    }
}
