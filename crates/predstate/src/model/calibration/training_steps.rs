//! A model is not surprised by what it trained on, however odd. So the oddest steps of the training
//! data keep the surprise that they were to a model that had not seen them.

use crate::data::{Fingerprint, MISSING};

/// Bounds a surprise from a file. An impossible step's is 708.
const LARGEST_SURPRISE: f32 = 1e4;

/// The surprise of a step, or of a case's counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HeldOutSurprise {
    pub nats: f64,
    /// Whether the step's event was new to that model.
    pub is_unseen: bool,
}

/// Held-out surprises, each by the fingerprint of its case up to and with its step.
#[derive(Clone, Debug, Default)]
pub(crate) struct TrainingSteps {
    /// Rising.
    pub(crate) fingerprints: Vec<u64>,
    pub(crate) surprises: Vec<f32>,
    pub(crate) unseen: Vec<bool>,
}

impl TrainingSteps {
    /// Keeps the highest surprise of each fingerprint.
    pub fn new(mut steps: Vec<(Fingerprint, HeldOutSurprise)>) -> Self {
        steps.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.nats.total_cmp(&a.1.nats)));
        steps.dedup_by_key(|step| step.0);
        Self {
            fingerprints: steps.iter().map(|step| step.0.0).collect(),
            surprises: steps.iter().map(|step| step.1.nats as f32).collect(),
            unseen: steps.iter().map(|step| step.1.is_unseen).collect(),
        }
    }

    /// Where the surprise of a whole case's counts is kept.
    pub fn of_counts(case: Fingerprint) -> Fingerprint {
        case.then(MISSING.into())
    }

    #[inline]
    pub fn get(&self, fingerprint: Fingerprint) -> Option<HeldOutSurprise> {
        let index = self.fingerprints.binary_search(&fingerprint.0).ok()?;
        Some(HeldOutSurprise { nats: self.surprises[index].into(), is_unseen: self.unseen[index] })
    }

    pub(super) fn is_sound(&self) -> bool {
        [self.surprises.len(), self.unseen.len()] == [self.fingerprints.len(); 2]
            && self.surprises.iter().all(|own| own.abs() < LARGEST_SURPRISE)
    }
}
