use serde::Deserialize;

use crate::{Error, Progress, Result, limits};

/// How a sequence model is learned.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    /// Hidden states and contexts, sized and blended on held-out data.
    #[default]
    Auto,
    /// Context-tree weighting.
    Ctw,
    /// A hidden Markov model, or with actions a POMDP, by Baum-Welch.
    Hmm,
    /// A linear PSR on core tests that it discovers.
    SuffixHistory,
    /// A transformed PSR, from the singular vectors of the Hankel matrix.
    Tpsr,
    /// A linear PSR by efficiency sharpening.
    Sharpen,
    /// A linear PSR that maximizes likelihood.
    Psr,
}

/// How much work a learner may spend. It is counted in arithmetic, never in time.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Effort {
    /// About a fifth of the usual work.
    Quick,
    /// Seconds.
    #[default]
    Normal,
    /// About eight times the usual work.
    Thorough,
}

impl Effort {
    /// The work allowed, as a multiple of the usual.
    pub fn scale(self) -> f64 {
        match self {
            Self::Quick => 0.2,
            Self::Normal => 1.0,
            Self::Thorough => 8.0,
        }
    }
}

/// What an event depends on in a hidden Markov model.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    serde::Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Emit {
    /// The state moved to.
    #[default]
    States,
    /// The state moved from, and the state moved to.
    Transitions,
}

/// The settings of a fit. Whatever is left out is chosen from the data.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Learner {
    /// How to learn.
    pub method: Method,
    /// The number of hidden states, or a PSR's dimension.
    pub states: Option<usize>,
    /// The longest context, or the longest test and history of a PSR learner.
    pub depth: Option<usize>,
    /// How many starts to try.
    pub restarts: Option<usize>,
    /// The most passes over the data.
    pub iterations: Option<usize>,
    /// Passes stop when one gains less than this, in nats an event.
    pub tolerance: Option<f64>,
    /// The pseudo-count added to each row of a hidden Markov model.
    pub prior: Option<f64>,
    /// What an event depends on, for [`Method::Hmm`].
    pub emit: Emit,
    /// How much work to spend.
    pub effort: Effort,
    /// Whether to predict the end of a sequence. By default: with several, and no actions.
    pub ends: Option<bool>,
    /// Whether whole weights are survey weights, and not counts of copies.
    pub survey_weights: bool,
    /// Attributes to use even though they seem to give the outcome away.
    pub trust: Vec<String>,
    /// The seed of every random choice.
    pub seed: u64,
    /// The steps that the folds in use should hold out between them, for what learns on top.
    #[doc(hidden)]
    #[serde(skip)]
    pub wanted_held_out: usize,
    /// Who hears how far the fit has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Learner {
    /// The given method, with everything else chosen from the data.
    pub fn new(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<()> {
        let counts =
            [("states", self.states), ("restarts", self.restarts), ("iterations", self.iterations)];
        if let Some((name, _)) = counts.iter().find(|(_, count)| *count == Some(0)) {
            return Err(Error::setting(crate::Hint::setting(name).then(" must be at least 1")));
        }
        for (name, value) in [("tolerance", self.tolerance), ("prior", self.prior)] {
            if value.is_some_and(|value| !(0.0..f64::INFINITY).contains(&value)) {
                return Err(Error::setting(
                    crate::Hint::setting(name).then(" must be a number, 0 or more"),
                ));
            }
        }
        let fewer = hint!("ask for fewer with {states}, or leave it out to have them chosen");
        limits::STATES.check(self.states.unwrap_or(0)).map_err(|error| error.help(&fewer))
    }
}
