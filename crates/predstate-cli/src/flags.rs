//! The flags that set a learner, shared by `fit` and `compare`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use predstate::learn::Emit;
use predstate::{Effort, Learner, Method, Progress};

/// Parses one of an enum's names, and lists them in the help.
pub fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: strum::VariantNames
        + std::str::FromStr<Err: std::error::Error + Send + Sync>
        + Clone
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(T::VARIANTS).try_map(|name| name.parse::<T>())
}

#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct LearnFlags {
    /// How much work to spend
    #[arg(long, default_value = "normal", value_parser = one_of::<Effort>())]
    effort: Effort,
    /// The number of hidden states, or a PSR's dimension [default: chosen]
    #[arg(long, value_name = "N")]
    states: Option<usize>,
    /// The longest context, or a PSR learner's longest test [default: chosen]
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    /// How many starts to try
    #[arg(long, value_name = "N")]
    restarts: Option<usize>,
    /// The most passes over the data
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
    /// Stop when a pass gains less than this, in nats an event
    #[arg(long, value_name = "NATS")]
    tolerance: Option<f64>,
    /// The pseudo-count added to each row of a hidden Markov model
    #[arg(long, value_name = "COUNT")]
    prior: Option<f64>,
    /// What a hidden Markov model's events depend on
    #[arg(long, default_value = "states", value_parser = one_of::<Emit>())]
    emit: Emit,
    /// Predict the end of a sequence [default: with several sequences and no actions]
    #[arg(long, overrides_with = "no_ends")]
    ends: bool,
    /// Do not predict the end of a sequence
    #[arg(long)]
    no_ends: bool,
    /// Take whole weights as survey weights, and not as counts of copies
    #[arg(long)]
    survey_weights: bool,
    /// Use these attributes even though they seem to give the outcome away
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    trust: Vec<String>,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
}

impl LearnFlags {
    pub fn learner(self, method: Method, progress: Progress) -> Learner {
        let Self {
            effort, states, depth, restarts, iterations, tolerance, prior, emit, seed, ..
        } = self;
        let ends = (self.ends || self.no_ends).then_some(self.ends);
        Learner {
            method,
            states,
            depth,
            restarts,
            iterations,
            tolerance,
            prior,
            emit,
            effort,
            ends,
            survey_weights: self.survey_weights,
            trust: self.trust,
            seed,
            progress,
            ..Learner::default()
        }
    }
}
