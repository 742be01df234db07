//! Questions about the future (thesis, 3.1, 4.3.1 and 6.4). For a-tests see [`Policy`](super::Policy).

use super::matrices::after;
use crate::data::{MISSING, Shape, Step};
use crate::kernel::{add_scaled, dot};
use crate::model::Psr;

/// A test whose probability is linear in a model's state.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// An s-test: these observations follow these actions.
    Sequence(Vec<Step>),
    /// An e-test: whatever the earlier actions show, the last shows this symbol.
    End {
        /// The actions before the last step.
        earlier: Vec<u32>,
        /// The last action, and its symbol.
        last: Step,
    },
    /// A generalized core test: a weighted sum of tests.
    Weighted(Vec<(f64, Test)>),
}

impl Test {
    /// The vector `m` with `P(test | h) = q(h)ᵀ·m`.
    pub fn predictor(&self, psr: &Psr) -> Vec<f64> {
        match self {
            Self::Sequence(steps) => outcome(psr, steps),
            Self::End { earlier, last } => {
                let hidden = earlier.iter().map(|&action| Step { action, symbol: MISSING });
                outcome(psr, &hidden.chain([*last]).collect::<Vec<_>>())
            }
            Self::Weighted(terms) => {
                let mut sum = vec![0.0; psr.dimension()];
                terms
                    .iter()
                    .for_each(|(weight, test)| add_scaled(&mut sum, *weight, &test.predictor(psr)));
                sum
            }
        }
    }

    /// Its probability after a history, or 0 if the history cannot happen.
    pub fn probability(&self, psr: &Psr, history: &[Step]) -> f64 {
        dot(&after(psr, psr.start_vector(), history, true), &self.predictor(psr))
    }
}

/// `M(steps)·normalizer`.
pub(super) fn outcome(psr: &Psr, steps: &[Step]) -> Vec<f64> {
    let (mut outcome, mut earlier) = (psr.normalizer().to_vec(), vec![0.0; psr.dimension()]);
    for &step in steps.iter().rev() {
        psr.operator(step).backward(&outcome, &mut earlier);
        std::mem::swap(&mut outcome, &mut earlier);
    }
    outcome
}

/// Whether one set of futures happens, given that a larger one does.
#[derive(Clone, Debug, PartialEq)]
pub struct GeneralizedTest {
    /// The sequences that count as success, all of one length.
    pub conditioned: Vec<Vec<Step>>,
    /// The sequences that are assumed, which include the conditioned ones.
    pub conditioning: Vec<Vec<Step>>,
}

impl GeneralizedTest {
    /// Its probability after a history (equation 4.1), in a `joint` process from
    /// [`Policy::couple`](super::Policy::couple). `shape` is that of the controlled process.
    ///
    /// Each step is conditioned in turn on staying within the assumed sequences.
    pub fn probability(&self, joint: &Psr, shape: Shape, history: &[Step]) -> f64 {
        let symbol =
            |step: &Step| Step::from(shape.pair(*step).map_or(MISSING, |pair| pair as u32));
        let step_of = |sequence: &[Step], i: usize| {
            let past: Vec<Step> = history.iter().chain(&sequence[..i]).map(symbol).collect();
            let chance = |step: &Step| Test::Sequence(vec![symbol(step)]).probability(joint, &past);
            let staying =
                self.conditioning.iter().filter(|other| other.starts_with(&sequence[..i]));
            let mut allowed: Vec<Step> =
                staying.filter_map(|other| other.get(i).copied()).collect();
            allowed.sort_unstable();
            allowed.dedup();
            let total: f64 = allowed.iter().map(chance).sum();
            if total > 0.0 { chance(&sequence[i]) / total } else { 0.0 }
        };
        let whole = |sequence: &Vec<Step>| {
            (0..sequence.len()).map(|i| step_of(sequence, i)).product::<f64>()
        };
        self.conditioned.iter().map(whole).sum()
    }
}
