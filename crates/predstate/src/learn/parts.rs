//! Fitting data that no one machine holds: choices are made on a sample, and what was chosen is
//! then fitted to statistics that the parts compute and that add up.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use super::census::Census;
pub use super::hidden::HiddenModel;
use super::hidden::{Estimator, Family};
use super::hmm::{self, BaumWelch};
use super::spectral::{Hankel, is_blind};
use super::{Learner, Method, Training, episodes};
use crate::data::{EventLog, Sequences};
use crate::kernel::Gradient;
use crate::model::context_tree::ContextCounts;
use crate::model::{Model, Predictor};
use crate::random::stream;
use crate::{Error, Progress, Result};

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
    /// The gradient of each model.
    Gradients(Vec<HiddenModel>),
}

/// The answer to a [`Request`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Statistics {
    /// Context counts.
    Contexts(ContextCounts),
    /// Hankel counts.
    Hankel(Hankel),
    /// Each model's expected counts, as a gradient.
    Gradients(Vec<Gradient>),
}

impl Request {
    /// Computes a part's statistics.
    pub fn answer(&self, part: &Sequences, progress: &Progress) -> Result<Statistics> {
        let part = &*as_learned(part);
        Ok(match self {
            Self::Contexts(depth) => {
                Statistics::Contexts(ContextCounts::of(part, *depth, progress)?)
            }
            Self::Hankel(depth) => Statistics::Hankel(Hankel::count(part, *depth, progress)?),
            Self::Gradients(models) => {
                Statistics::Gradients(models.iter().map(|own| own.chain().gradient(part)).collect())
            }
        })
    }
}

impl Statistics {
    /// Adds another part's answer to the same request.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::Contexts(own), Self::Contexts(other)) => own.merge(other)?,
            (Self::Hankel(own), Self::Hankel(other)) => own.merge(other)?,
            (Self::Gradients(own), Self::Gradients(other)) if own.len() == other.len() => {
                own.iter_mut().zip(other).for_each(|(own, other)| *own += other);
            }
            _ => return Err(Error::input("these statistics answer different requests")),
        }
        Ok(())
    }
}

/// A fit that is under way. Answer each [`request`](Self::request), and then [`finish`](Self::finish).
#[derive(Clone, Debug)]
pub struct Gathering {
    /// The model of the sample, whose members are replaced as they are fitted to everything.
    model: Model,
    is_refitted: bool,
    request: Option<Request>,
    /// One for each member with hidden states.
    runs: Vec<BaumWelch>,
    passes: usize,
    weighted_steps: f64,
}

impl Learner {
    /// Starts a fit, given the census of all the parts and a sample of their cases, from which
    /// alone times, attributes and rewards are learned. Of one stream, the last `steps` are taken.
    pub fn gather(&self, census: &Census, sample: &EventLog, steps: usize) -> Result<Gathering> {
        if ![Method::Auto, Method::Ctw, Method::Hmm, Method::Tpsr].contains(&self.method) {
            let error =
                Error::setting(format!("{} needs all the data on one machine", self.method));
            return Err(error.help("use auto, ctw, hmm or tpsr"));
        }
        let vocabulary = census.vocabulary(self.ends)?;
        let (symbols, weighted_steps) =
            (census.symbol_counts(&vocabulary), census.weighted_steps(&vocabulary));
        let log = &*match (sample.cases.len(), sample.sequences.symbols().len()) {
            (1, all) if all > steps => {
                Cow::Owned(sample.excerpts(&[(0, (all - steps..all).collect())]))
            }
            _ => Cow::Borrowed(sample),
        };
        let sample = &census.encode(log, &vocabulary)?;
        let training = Training::new(census, vocabulary, sample, None, self.seed);
        let mut model = self.fit_prepared(log, training)?;
        let summary = model.summary.as_mut().expect("a fit leaves a summary");
        (summary.sequences, summary.events) = (census.sequences(), census.events());

        let (mut runs, mut depth, data) = (Vec::new(), 0, as_learned(sample));
        for_each_member(&mut model.predictor, &mut |member| match (self.method, &*member) {
            (_, Predictor::ContextTree(tree)) => depth = tree.depth(),
            (Method::Tpsr, _) => {}
            _ => {
                runs.extend(HiddenModel::of(member).map(|own| self.carry_on(own, &data, &symbols)))
            }
        });
        let is_fixed = self.states.is_some() && self.depth.is_some();
        let request = match self.method {
            Method::Auto if sample.weighted_steps() >= weighted_steps => None,
            Method::Ctw => Some(Request::Contexts(depth)),
            // Counts under a policy that looked at the past would bring its bias back.
            Method::Tpsr if !is_fixed && !is_blind(&data, &self.progress)? => {
                let why = "all that on a sample, since the log's actions depend on the past";
                model.summary.iter_mut().for_each(|summary| summary.choices.push(why.to_owned()));
                None
            }
            Method::Tpsr => Some(Request::Hankel(self.depth)),
            _ => Some(gradients(&runs)),
        };
        let asked = self.iterations.unwrap_or(MOST_PASSES);
        let passes = if self.method == Method::Auto { FINISHING_PASSES } else { asked };
        let is_refitted = request.is_some();
        Ok(Gathering { model, is_refitted, request, runs, passes, weighted_steps })
    }

    /// The run that takes a model of the sample on to all the parts, under the prior that it had.
    /// A single random start is made again, so that the fit is the one that one machine would make.
    fn carry_on(&self, mut model: HiddenModel, sample: &Sequences, symbols: &[f64]) -> BaumWelch {
        if self.method == Method::Auto {
            let mut run = BaumWelch::new(Family::new(model.form(), sample), model, self);
            run.estimator = Estimator::Posterior;
            return run;
        }
        let family = hmm::family(self, sample);
        if self.restarts == Some(1) && symbols.len() == family.shape.symbols {
            model =
                hmm::random_start(family, model.start().len(), symbols, &mut stream(self.seed, 0));
        }
        BaumWelch::new(family, model, self)
    }
}

impl Gathering {
    /// What every part must compute next; nothing once the fit is done.
    pub fn request(&self) -> Option<&Request> {
        self.request.as_ref()
    }

    /// Takes the sum of the parts' answers.
    pub fn accept(&mut self, statistics: Statistics, progress: &Progress) -> Result<()> {
        let mut outcome = Ok(());
        match (self.request.take(), statistics) {
            (Some(Request::Contexts(_)), Statistics::Contexts(counts)) => {
                for_each_member(&mut self.model.predictor, &mut |member| {
                    if let Predictor::ContextTree(tree) = member {
                        *member = counts.clone().to_tree(tree.smoothing()).into();
                    }
                });
            }
            (Some(Request::Hankel(_)), Statistics::Hankel(counts)) => {
                for_each_member(&mut self.model.predictor, &mut |member| {
                    if let Predictor::Psr(psr) = member {
                        outcome =
                            counts.tpsr(psr.dimension(), progress).map(|psr| *member = psr.into());
                    }
                });
            }
            (Some(Request::Gradients(_)), Statistics::Gradients(sums))
                if sums.len() == self.runs.len() =>
            {
                self.pass(&sums);
            }
            _ => return Err(Error::input("these statistics do not answer the request")),
        }
        outcome
    }

    fn pass(&mut self, sums: &[Gradient]) {
        self.runs.iter_mut().zip(sums).for_each(|(run, sum)| run.absorb(sum, self.weighted_steps));
        let mut runs = self.runs.iter();
        for_each_member(&mut self.model.predictor, &mut |member| {
            if let Predictor::Hmm(_) | Predictor::Psr(_) = member {
                *member = runs.next().expect("a run for each").model.clone().into();
            }
        });
        if self.runs.iter().any(|run| !run.converged && run.log_likelihoods.len() < self.passes) {
            self.request = Some(gradients(&self.runs));
        }
    }

    /// The model, with the members and the weights that were chosen on the sample. Its held-out
    /// loss and its anomaly thresholds are those of that same choice, trained on the sample's folds.
    pub fn finish(self) -> Model {
        let (mut model, run) = (self.model, self.runs.into_iter().next());
        let is_blend = matches!(model.predictor, Predictor::Blend(_));
        let summary = model.summary.as_mut().expect("a fit leaves a summary");
        let what = match run {
            _ if !self.is_refitted => return model,
            Some(_) if is_blend => "each model of hidden states",
            Some(run) => {
                (summary.log_likelihoods, summary.converged) =
                    (run.log_likelihoods, Some(run.converged));
                "it"
            }
            None => "it",
        };
        summary.choices.push(format!(
            "all that on a sample; {what} was then fitted to every part of the data"
        ));
        model
    }
}

/// The data as learners take it.
fn as_learned(data: &Sequences) -> Cow<'_, Sequences> {
    match episodes::need_flags(data.shape()) {
        true => Cow::Owned(episodes::flagged(data)),
        false => Cow::Borrowed(data),
    }
}

fn gradients(runs: &[BaumWelch]) -> Request {
    Request::Gradients(runs.iter().map(|run| run.model.clone()).collect())
}

/// Visits each model that a learner made, inside whatever blends them or gives them ends.
fn for_each_member(predictor: &mut Predictor, visit: &mut dyn FnMut(&mut Predictor)) {
    match predictor {
        Predictor::Blend(blend) => {
            blend.parts.iter_mut().for_each(|part| for_each_member(part, visit))
        }
        Predictor::Episodic(episodic) => {
            let mut flagged = episodic.flagged().clone();
            for_each_member(&mut flagged, visit);
            *predictor = flagged.with_ends();
        }
        member => visit(member),
    }
}
