//! The settings of a table's fit.

use serde::Deserialize;

use crate::{Effort, Error, Hint, Progress, Result, Spelling, limits};

/// How a table model is learned.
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
pub enum TableMethod {
    /// An average of trees and latent class models, sized on held-out rows.
    #[default]
    Auto,
    /// Latent classes, within which the columns are independent.
    Nbe,
    /// Non-negative LiDDs, with a hidden state for each column.
    Lidd,
    /// The thesis's LiDD, by least squares on core queries.
    Spectral,
}

/// How a non-negative LiDD joins the columns.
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
pub enum LiddShape {
    /// Along a tree of the pairs that tell most about each other.
    #[default]
    Tree,
    /// In their own order.
    Chain,
}

/// How the spectral learner finds core queries.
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
pub enum Cores {
    /// Single values that vary much and are little correlated, and then pairs of those.
    #[default]
    Variance,
    /// Each time, the extension of a core query that the core queries explain worst.
    Greedy,
}

/// What the state of a spectral LiDD is.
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
pub enum Characterizer {
    /// The leading principal components of the core queries.
    #[default]
    Svd,
    /// The probabilities of the core queries themselves.
    Queries,
}

/// The settings of a table's fit. Whatever is left out is chosen from the data.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TableLearner {
    /// How to learn.
    pub method: TableMethod,
    /// The number of classes, of states for each column, or of dimensions.
    pub states: Option<usize>,
    /// How many non-negative LiDDs to average.
    pub trees: Option<usize>,
    /// How those join the columns.
    pub shape: LiddShape,
    /// How the spectral learner finds core queries.
    pub cores: Cores,
    /// What it makes of them.
    pub characterizer: Characterizer,
    /// How many starts a latent class model gets.
    pub restarts: Option<usize>,
    /// The most passes over the rows.
    pub iterations: Option<usize>,
    /// A latent class model's passes stop when one gains less than this, in nats a row.
    pub tolerance: Option<f64>,
    /// The pseudo-count of each distribution that answers about rows; 0 gives maximum likelihood.
    pub prior: Option<f64>,
    /// Columns that predict a row's latent class, and are not modelled themselves.
    pub covariates: Vec<String>,
    /// How many bootstrap samples test each number of latent classes against one fewer.
    pub bootstrap: Option<usize>,
    /// How much work to spend.
    pub effort: Effort,
    /// The column that says how many rows each row stands for.
    pub weight: Option<String>,
    /// Take the weights for shares of a population even if they are whole numbers.
    pub survey_weights: bool,
    /// Read `NA` and a spreadsheet's error values as categories.
    pub keep_na: bool,
    /// Columns that name the rows. They are not modelled, and are kept in every answer by row.
    pub id: Vec<String>,
    /// Texts that mark an empty cell, such as `?`.
    pub missing: Vec<String>,
    /// Columns to leave out.
    pub ignore: Vec<String>,
    /// Columns to read as categories, however many values they have.
    pub categorical: Vec<String>,
    /// The seed of every random choice.
    pub seed: u64,
    /// How the summary's notes name a setting; by default, as a keyword.
    #[serde(skip)]
    pub spelling: Option<Spelling>,
    /// Who hears how far the fit has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl TableLearner {
    /// The given method, with everything else chosen from the data.
    pub fn new(method: TableMethod) -> Self {
        Self { method, ..Self::default() }
    }

    pub(super) fn check(&self) -> Result<()> {
        /// More of anything than this is a slip of the hand, and its list alone would fill memory.
        const MOST: usize = 1_000_000;
        let Self { states, trees, restarts, iterations, tolerance, prior, .. } = *self;
        limits::STATES
            .check(states.unwrap_or(0))
            .map_err(|e| e.help(hint!("ask for fewer with {states}")))?;
        for (name, count) in [
            ("states", states),
            ("trees", trees),
            ("restarts", restarts),
            ("iterations", iterations),
            ("bootstrap", self.bootstrap),
        ] {
            if count.is_some_and(|count| !(1..=MOST).contains(&count)) {
                return Err(Error::setting(
                    Hint::setting(name).then(format!(" must be from 1 to {MOST}")),
                ));
            }
        }
        for (name, value) in [("tolerance", tolerance), ("prior", prior)] {
            if value.is_some_and(|value| !(0.0..=MOST as f64).contains(&value)) {
                return Err(Error::setting(
                    Hint::setting(name).then(format!(" must be a number from 0 to {MOST}")),
                ));
            }
        }
        for (name, is_set) in
            [("covariates", !self.covariates.is_empty()), ("bootstrap", self.bootstrap.is_some())]
        {
            if is_set && self.method != TableMethod::Nbe {
                let error =
                    Error::setting(Hint::setting(name).then(" is for latent class analysis"));
                return Err(error.help(hint!("add {method=nbe}")));
            }
        }
        if self.survey_weights && self.weight.is_none() {
            return Err(Error::setting(hint!("{survey_weights} needs the column of weights"))
                .help(hint!("name it with {weight}")));
        }
        Ok(())
    }
}
