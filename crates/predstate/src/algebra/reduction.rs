//! What minimizing removed, for a program and for a reader.

use std::fmt::{self, Display};

use serde::Serialize;

use super::closure::RANK_TOLERANCE;
use super::{Approximation, DependentState};

/// How many items of a list the prose shows.
const SHOWN: usize = 12;

/// The sizes that a model passes through as it is minimized.
#[derive(Clone, Debug, Serialize)]
pub struct Reduction {
    /// The states of the given model; of a PSR, its dimension.
    pub states: usize,
    /// The rank of `[T₁ … T_A]`: Izadi and Precup's bound on the observations' dimension.
    pub independent_states: usize,
    /// The dimension that predicts the observations from every belief.
    pub observation_dimension: usize,
    /// The dimension that predicts the expected rewards too, if the model has any.
    pub reward_dimension: Option<usize>,
    /// The dimension that is left for the start belief alone, if that was asked for.
    pub start_dimension: Option<usize>,
    /// The dimension of the result.
    pub dimension: usize,
    /// Whether the result predicts rewards.
    pub keeps_rewards: bool,
    /// Whether the ranks are exact for a file's decimals, and not found to a tolerance.
    pub exact_ranks: bool,
    /// About how much one step of the exact result differs from the given model's.
    pub rounding: f64,
    /// The error, if a tolerance was given.
    pub approximation: Option<Approximation>,
    /// Tests whose predictions determine all others. Each extends an earlier one at its front.
    pub core_tests: Vec<String>,
    /// Whether the core tests were chosen to be well conditioned, and not to be short.
    pub stable_tests: bool,
    /// The states that are combinations of the independent ones.
    pub dependent_states: Vec<DependentState>,
    /// Which model was used, if it was not the given one as it stood.
    pub notes: Vec<String>,
}

impl Display for Reduction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        write!(f, "{:>6}  states", self.states)?;
        write!(f, "\n{:>6}  of them move independently", self.independent_states)?;
        write_some(f, &self.dependent_states)?;
        write!(f, "\n{:>6}  dimensions predict the observations", self.observation_dimension)?;
        if let Some(dimension) = self.reward_dimension {
            let added = dimension - self.observation_dimension;
            let kept = if self.keeps_rewards { "" } else { "; rewards are not kept" };
            write!(f, "\n{dimension:>6}  predict the rewards too ({added} more{kept})")?;
        }
        if let Some(dimension) = self.start_dimension {
            write!(f, "\n{dimension:>6}  can be reached from the start")?;
        }
        f.write_str(if self.stable_tests {
            "\nCore tests, chosen for stability:"
        } else {
            "\nCore tests:"
        })?;
        write_some(f, &self.core_tests)?;
        write!(f, "\nThe result has dimension {}. ", self.dimension)?;
        match (&self.approximation, self.exact_ranks) {
            (Some(approximation), _) => approximation.fmt(f),
            (None, true) => f.write_str("The ranks are exact for the file's decimals."),
            (None, false) => write!(f, "Residuals under {RANK_TOLERANCE:e} counted as zero."),
        }
    }
}

/// The first few items, a line each.
pub(super) fn write_some(f: &mut fmt::Formatter<'_>, items: &[impl Display]) -> fmt::Result {
    items.iter().take(SHOWN).try_for_each(|item| write!(f, "\n          {item}"))?;
    match items.len().saturating_sub(SHOWN) {
        0 => Ok(()),
        more => write!(f, "\n          and {more} more, which the JSON summary lists"),
    }
}
