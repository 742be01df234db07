//! What a case's steps say for each label, and how that is weighed.

use super::contrasts::{Contrasts, ORDERS, Recent};
use crate::data::{MISSING, Step};
use crate::kernel::{dot, normalize};
use crate::model::{Model, State};

/// The labels' own models, and then each order of n-grams.
const SOURCES: usize = 1 + ORDERS;
/// Each source's log ratio `r ≤ 0` to its likeliest label counts in three forms: `r`, which is
/// Bayes' rule; `r / √steps`; and `−ln(1 − r)`. The last two suit steps that repeat one another.
const FORMS: usize = 3;
pub(crate) const FEATURES: usize = SOURCES * FORMS;
/// The chance that a case which is given as ended is still running. Without it, a stop that no
/// label explains would be put down to the label that has the least data.
const STILL_RUNNING: f64 = 1e-3;
/// Bounds a weight from a file, so that no logit overflows.
const LARGEST_WEIGHT: f64 = 1e6;

/// What the evidence for labels comes from.
pub(crate) struct Sources<'a> {
    pub labels: usize,
    /// A model for each label, or none.
    pub models: Vec<&'a Model>,
    pub contrasts: &'a Contrasts,
}

/// The log-likelihood of a case's steps under each source and label, up to a constant a source.
#[derive(Clone, Debug)]
pub(crate) struct LabelEvidence {
    sums: Vec<f64>,
    steps: usize,
}

/// Follows a case, a step at a time.
pub(crate) struct LabelFilter<'a> {
    sources: &'a Sources<'a>,
    states: Vec<State>,
    recent: Recent,
    pub evidence: LabelEvidence,
}

impl Sources<'_> {
    /// Starts a case.
    pub fn start(&self) -> LabelFilter<'_> {
        LabelFilter {
            sources: self,
            states: self.models.iter().map(|model| model.start()).collect(),
            recent: Recent::default(),
            evidence: LabelEvidence { sums: vec![0.0; SOURCES * self.labels], steps: 0 },
        }
    }
}

impl LabelFilter<'_> {
    pub fn advance(&mut self, step: Step) {
        let Sources { labels, models, contrasts } = self.sources;
        let (of_models, of_orders) = self.evidence.sums.split_at_mut(*labels);
        for ((model, state), sum) in models.iter().zip(&mut self.states).zip(of_models) {
            let is_end = model.vocabulary().shape().end() == Some(step.symbol);
            let least = if is_end { STILL_RUNNING } else { f64::MIN_POSITIVE };
            *sum += (model.advance(state, step) + least).ln();
        }
        for (order, sums) in of_orders.chunks_mut(*labels).enumerate() {
            contrasts.add(&self.recent, order, step, sums);
        }
        self.recent.push(step);
        self.evidence.steps += usize::from(step.symbol != MISSING);
    }
}

impl LabelEvidence {
    /// Each label's features.
    pub fn features(&self) -> Vec<[f64; FEATURES]> {
        let labels = self.sums.len() / SOURCES;
        let (mut features, root) =
            (vec![[0.0; FEATURES]; labels], (self.steps.max(1) as f64).sqrt());
        for (source, sums) in self.sums.chunks(labels).enumerate() {
            let highest = sums.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            for (own, ratio) in features.iter_mut().zip(sums.iter().map(|sum| sum - highest)) {
                own[source * FORMS..][..FORMS].copy_from_slice(&[
                    ratio,
                    ratio / root,
                    -(-ratio).ln_1p(),
                ]);
            }
        }
        features
    }
}

/// A weight for each feature: `P(label) ∝ share·exp(weights·features)`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stack {
    pub(crate) weights: [f64; FEATURES],
}

impl Stack {
    /// Bayes' rule, by the labels' models if there are any, and else by the last step.
    pub fn bayes(has_models: bool) -> Self {
        let mut weights = [0.0; FEATURES];
        weights[if has_models { 0 } else { 2 * FORMS }] = 1.0;
        Self { weights }
    }

    /// The probability of each label.
    pub fn posterior(&self, shares: &[f64], features: &[[f64; FEATURES]]) -> Vec<f64> {
        let mut odds: Vec<_> = features.iter().map(|own| dot(&self.weights, own)).collect();
        let highest = odds.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        odds.iter_mut().zip(shares).for_each(|(own, share)| *own = share * (*own - highest).exp());
        normalize(&mut odds);
        odds
    }

    pub(super) fn uses_models(&self) -> bool {
        self.weights[..FORMS].iter().any(|&weight| weight != 0.0)
    }

    pub(super) fn is_sound(&self) -> bool {
        self.weights.iter().all(|weight| weight.abs() < LARGEST_WEIGHT)
    }
}
