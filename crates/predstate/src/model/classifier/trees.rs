//! Boosted trees that correct the odds of labels, by a case's counts, times and attributes.

use crate::Result;
use crate::boost::{Design, Ensemble, MOST_OUTPUTS, Raw, Sink};
use crate::data::Shape;
use crate::error::ensure;
use crate::kernel::normalize;
use crate::model::Track;
use crate::model::covariates::{Inputs, input};

/// No correction is larger than this, in nats, so that no label is ruled out by it.
const LARGEST_SCORE: f32 = 20.0;

#[derive(Clone, Debug)]
pub(crate) struct LabelTrees {
    pub(crate) inputs: Inputs,
    pub(crate) design: Design,
    pub(crate) ensemble: Ensemble,
    /// Each label's output. Past the commonest labels, all share the last.
    pub(crate) outputs: Vec<u8>,
    /// The share of the correction that held-out cases bore out: when running, and when ended.
    pub(crate) strengths: [f64; 2],
}

impl LabelTrees {
    /// Describes a case to trees. Labels have no prediction of the next event to tell them.
    pub fn describe(inputs: &Inputs, track: &Track, has_ended: bool, sink: &mut impl Sink) {
        let no_prediction =
            vec![0.0; inputs.common.iter().max().map_or(0, |&last| last as usize + 1)];
        inputs.describe(track, &no_prediction, None, None, sink);
        sink.number(input::EVENTS, Some(has_ended.into()));
    }

    /// Multiplies each label's odds by `exp(strength·score)` of its output.
    pub fn tilt(posterior: &mut [f64], outputs: &[u8], scores: &[f32], strength: f64) {
        for (p, &output) in posterior.iter_mut().zip(outputs) {
            let score = scores[usize::from(output)].clamp(-LARGEST_SCORE, LARGEST_SCORE);
            *p *= (strength * f64::from(score)).exp();
        }
        normalize(posterior);
    }

    /// Corrects a case's posterior, unless it has none of the times and attributes that are used.
    pub fn correct(&self, posterior: &mut [f64], track: &Track, has_ended: bool) {
        let mut used = self.used().peekable();
        if used.peek().is_none() || used.any(|input| self.inputs.is_known(input, track)) {
            let row =
                self.design.encode(|sink| Self::describe(&self.inputs, track, has_ended, sink));
            let strength = self.strengths[usize::from(has_ended)];
            Self::tilt(posterior, &self.outputs, &self.ensemble.scores(&row), strength);
        }
    }

    /// The times and attributes that it uses, as inputs.
    pub fn used(&self) -> impl Iterator<Item = usize> {
        (input::WAITS..self.inputs.len()).filter(|&input| self.ensemble.uses(input))
    }

    pub(super) fn validate(&self, shape: Shape, labels: usize) -> Result<()> {
        self.inputs.validate(shape)?;
        let mut raw = Raw::default();
        Self::describe(&self.inputs, &self.inputs.start(), false, &mut raw);
        let fits = self.design.fits(&raw)
            && self.outputs.len() == labels
            && self.outputs.iter().all(|&output| usize::from(output) < MOST_OUTPUTS)
            && self.strengths.iter().all(|own| (0.0..=1.0).contains(own));
        ensure(fits, "the boosted trees are for other labels")?;
        self.ensemble.validate(labels.min(MOST_OUTPUTS))
    }
}
