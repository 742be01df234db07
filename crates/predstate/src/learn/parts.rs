//! Fitting data that no one machine holds: choices are made on a sample, and the model is then
//! fitted to statistics that the parts compute and that add up.

use serde::{Deserialize, Serialize};

pub use super::census::Census;
use super::hmm::{BaumWelch, Run, Trainable};
use super::spectral::Hankel;
use super::{Emit, Learner, Method, Training};
use crate::data::Sequences;
use crate::kernel::Gradient;
use crate::model::context_tree::ContextCounts;
use crate::model::{Hmm, Model, Predictor, Psr};
use crate::{Error, Progress, Result, random};

/// The most passes over all the parts, unless more are asked for. Each is a round trip.
const MOST_PASSES: usize = 100;
/// The default model's hidden states are already fitted to the sample, and need only a few.
const FINISHING_PASSES: usize = 3;

/// What each part is asked to compute.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    /// Counts in contexts of this depth.
    Contexts(usize),
    /// Hankel counts to this depth, or the usual one.
    Hankel(Option<usize>),
    /// The gradient of a model that emits from states.
    States(Hmm),
    /// The gradient of a model that emits on transitions.
    Transitions(Box<Psr>),
}

/// The answer to a [`Request`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Statistics {
    /// Context counts.
    Contexts(ContextCounts),
    /// Hankel counts.
    Hankel(Hankel),
    /// Expected counts, as a gradient.
    Gradient(Gradient),
}

impl Request {
    /// Computes a part's statistics.
    pub fn answer(&self, part: &Sequences, progress: &Progress) -> Result<Statistics> {
        Ok(match self {
            Self::Contexts(depth) => {
                Statistics::Contexts(ContextCounts::of(part, *depth, progress)?)
            }
            Self::Hankel(depth) => Statistics::Hankel(Hankel::count(part, *depth, progress)?),
            Self::States(model) => Statistics::Gradient(model.as_chain().gradient(part)),
            Self::Transitions(model) => Statistics::Gradient(model.as_chain().gradient(part)),
        })
    }
}

impl Statistics {
    /// Adds another part's answer to the same request.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::Contexts(own), Self::Contexts(other)) => own.merge(other)?,
            (Self::Hankel(own), Self::Hankel(other)) => own.merge(other)?,
            (Self::Gradient(own), Self::Gradient(other)) => *own += other,
            _ => return Err(Error::input("these statistics answer different requests")),
        }
        Ok(())
    }
}

/// A fit that is under way. Answer each [`request`](Self::request), and then [`finish`](Self::finish).
#[derive(Clone, Debug)]
pub struct Gathering {
    /// The model of the sample.
    pilot: Model,
    /// The part of it that is being fitted to everything.
    part: Predictor,
    request: Option<Request>,
    em: BaumWelch,
    passes: usize,
    log_likelihoods: Vec<f64>,
    converged: Option<bool>,
    weighted_steps: f64,
    is_stream: bool,
}

impl Learner {
    /// Starts a fit, given the census of all the parts and a sample that it has encoded.
    pub fn gather(&self, census: &Census, sample: &Sequences) -> Result<Gathering> {
        if ![Method::Auto, Method::Ctw, Method::Hmm, Method::Tpsr].contains(&self.method) {
            let error =
                Error::setting(format!("{} needs all the data on one machine", self.method));
            return Err(error.help("use auto, ctw, hmm or tpsr"));
        }
        let vocabulary = census.vocabulary(self.ends)?;
        let (counts, weighted_steps) =
            (census.symbol_counts(&vocabulary), census.weighted_steps(&vocabulary));
        let training = Training::new(census, vocabulary, sample, None, self.seed);
        let mut pilot = self.fit_training(&training)?;
        let summary = pilot.summary.as_mut().expect("a fit leaves a summary");
        (summary.sequences, summary.events) = (census.sequences(), census.events());
        let mut part = pilot.predictor().linear_part().unwrap_or(pilot.predictor()).clone();
        if (self.method, self.restarts) == (Method::Hmm, Some(1)) {
            part = self.only_start(&part, sample, counts);
        }
        let request = match self.method {
            Method::Auto if sample.weighted_steps() >= weighted_steps => None,
            Method::Tpsr => Some(Request::Hankel(self.depth)),
            _ => request_for(&part),
        };
        let usual = BaumWelch::default();
        Ok(Gathering {
            pilot,
            part,
            request,
            em: BaumWelch {
                prior: self.prior.unwrap_or(usual.prior),
                tolerance: self.tolerance.unwrap_or(usual.tolerance),
            },
            passes: if self.method == Method::Auto {
                FINISHING_PASSES
            } else {
                self.iterations.unwrap_or(MOST_PASSES)
            },
            log_likelihoods: Vec::new(),
            converged: None,
            weighted_steps,
            is_stream: sample.is_stream(),
        })
    }

    /// The random start that one machine would take, which depends only on the symbols' counts.
    fn only_start(&self, sized: &Predictor, sample: &Sequences, counts: Vec<f64>) -> Predictor {
        let mut tally = Sequences::new(sample.shape());
        counts
            .into_iter()
            .zip(0..)
            .for_each(|(count, symbol): (f64, u32)| tally.push([symbol], count));
        let random = &mut random::stream(self.seed, 0);
        match (self.emit, sized) {
            (Emit::States, Predictor::Hmm(sized)) => {
                Hmm::random(&tally, sized.states(), random).into()
            }
            (Emit::Transitions, Predictor::Psr(sized)) => {
                Psr::random(&tally, sized.dimension(), random).into()
            }
            _ => sized.clone(),
        }
    }
}

fn request_for(part: &Predictor) -> Option<Request> {
    match part {
        Predictor::ContextTree(tree) => Some(Request::Contexts(tree.depth())),
        Predictor::Hmm(model) => Some(Request::States(*model.clone())),
        Predictor::Psr(model) => Some(Request::Transitions(model.clone())),
        _ => None,
    }
}

impl Gathering {
    /// What every part must compute next; nothing once the fit is done.
    pub fn request(&self) -> Option<&Request> {
        self.request.as_ref()
    }

    /// Takes the sum of the parts' answers.
    pub fn accept(&mut self, statistics: Statistics, progress: &Progress) -> Result<()> {
        self.part = match (self.request.take(), statistics, &self.part) {
            (_, Statistics::Contexts(counts), Predictor::ContextTree(tree)) => {
                counts.to_tree(tree.smoothing()).into()
            }
            (_, Statistics::Hankel(counts), Predictor::Psr(psr)) => {
                counts.tpsr(psr.dimension(), progress)?.into()
            }
            (Some(Request::States(model)), Statistics::Gradient(gradient), _) => {
                self.pass(model, gradient)
            }
            (Some(Request::Transitions(model)), Statistics::Gradient(gradient), _) => {
                self.pass(*model, gradient)
            }
            _ => return Err(Error::input("these statistics do not answer the request")),
        };
        if self.converged == Some(false) && self.log_likelihoods.len() < self.passes {
            self.request = request_for(&self.part);
        }
        Ok(())
    }

    /// The model. Its held-out loss and its anomaly thresholds are those of the sample.
    pub fn finish(self) -> Model {
        let Self { pilot, part, log_likelihoods, converged, .. } = self;
        let is_blend = matches!(pilot.predictor(), Predictor::Blend(_));
        let predictor = match pilot.predictor() {
            Predictor::Blend(_) if log_likelihoods.is_empty() => return pilot,
            Predictor::Blend(blend) => blend.with_hidden_states(part).into(),
            _ => part,
        };
        let mut model = Model::new(pilot.vocabulary().clone(), predictor, pilot.unseen());
        (model.summary, model.calibration) = (pilot.summary, pilot.calibration);
        if let Some(summary) = &mut model.summary {
            let what = if is_blend { "the hidden states were" } else { "it was" };
            summary.choices.push(format!(
                "all that on a sample; {what} then fitted to every part of the data"
            ));
            (summary.log_likelihoods, summary.converged) =
                (log_likelihoods, converged.filter(|_| !is_blend));
        }
        model
    }

    fn pass<M: Trainable>(&mut self, model: M, gradient: Gradient) -> Predictor {
        let mut run = Run {
            model,
            log_likelihoods: std::mem::take(&mut self.log_likelihoods),
            converged: false,
        };
        self.em.absorb(&mut run, gradient, self.weighted_steps, self.is_stream);
        (self.log_likelihoods, self.converged) = (run.log_likelihoods, Some(run.converged));
        run.model.into()
    }
}
