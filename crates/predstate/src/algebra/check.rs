//! Whether a linear model is a stochastic process (thesis, theorems 3, 4 and 9).

use std::fmt;

use serde::{Deserialize, Serialize};

use super::field::largest;
use super::linear::LinearModel;
use super::matrices::DENSE_DIMENSION;
use super::minimize::shrink;
use super::negative::{NegativePrediction, search};
use super::{Beliefs, Keep};
use crate::kernel::{Operator, add_scaled, dot};
use crate::limits::Limit;
use crate::model::{Process, Psr};
use crate::{Model, Progress, Result};

/// Allows for numbers written by hand to six or seven digits.
const SUM_TOLERANCE: f64 = 1e-6;
/// A repeated eigenvalue moves by the square root of the error in its matrix.
const EIGENVALUE_TOLERANCE: f64 = 1e-5;
const DEPTH: Limit = Limit { of: "steps of search", most: 1000 };

/// How to check a model.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Checking {
    /// The longest sequence that the search for a negative prediction tries.
    pub depth: usize,
    /// Hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

impl Default for Checking {
    fn default() -> Self {
        Self { depth: 50, progress: Progress::default() }
    }
}

/// Something that every process satisfies.
#[derive(Clone, Debug, Serialize)]
pub struct Condition {
    /// What must hold.
    pub condition: &'static str,
    /// How far it is from holding, for the worst action.
    pub error: f64,
    /// Whether that is within rounding.
    pub holds: bool,
}

/// What checking a model found.
#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    /// Whether no fault was found.
    pub valid: bool,
    /// Whether it is certain that no prediction is negative, since no parameter is.
    pub proved: bool,
    /// The dimension of the minimized model, which the conditions are about.
    pub dimension: usize,
    /// The conditions that can be decided.
    pub conditions: Vec<Condition>,
    /// A sequence of negative probability, if one was found.
    pub negative: Option<NegativePrediction>,
    /// Every sequence up to this length was tried.
    pub exhaustive_depth: usize,
    /// The most suspect sequences up to this length were tried.
    pub depth: usize,
    /// Which model was used, and what was left unchecked.
    pub notes: Vec<String>,
}

impl Checking {
    /// Checks the bare model, before any repair of its predictions.
    pub fn check(&self, model: &Model) -> Result<Checked> {
        DEPTH.check(self.depth)?;
        let mut linear = LinearModel::of(model)?;
        linear.drop_rewards();
        let (given, proved) = (linear.to_psr(), linear.has_hidden_states);
        shrink(&mut linear, Keep::Observations, Beliefs::Start, &self.progress.part(0.0..0.5))?;
        let (minimal, mut notes) = (linear.to_psr(), linear.notes.clone());
        let mut conditions = sums(&minimal);
        match eigenvalues(&minimal, &self.progress.part(0.5..0.7))? {
            Some(found) => conditions.extend(found),
            None => notes.push(format!(
                "Eigenvalues are not computed past dimension {}.",
                DENSE_DIMENSION.most
            )),
        }
        let depth = if proved { 0 } else { self.depth };
        let search = search(&given, model.vocabulary(), depth, &self.progress.part(0.7..1.0))?;
        let valid = search.found.is_none() && conditions.iter().all(|condition| condition.holds);
        let (negative, exhaustive_depth) = (search.found, search.exhaustive_depth);
        let dimension = minimal.dimension();
        Ok(Checked {
            valid,
            proved,
            dimension,
            conditions,
            negative,
            exhaustive_depth,
            depth,
            notes,
        })
    }
}

fn condition(condition: &'static str, error: f64, tolerance: f64) -> Condition {
    Condition { condition, error, holds: error <= tolerance }
}

/// `M(a,*)` for each action.
fn marginals(psr: &Psr) -> impl Iterator<Item = Operator> {
    psr.operators().chunks(psr.shape().symbols).map(|terms| Operator::sum(psr.dimension(), terms))
}

fn sums(psr: &Psr) -> Vec<Condition> {
    let normalizer = psr.normalizer();
    let drift = |marginal: Operator| {
        let mut moved = vec![0.0; psr.dimension()];
        marginal.backward(normalizer, &mut moved);
        add_scaled(&mut moved, -1.0, normalizer);
        largest(&moved) / largest(normalizer)
    };
    let empty = (dot(psr.start_vector(), normalizer) - 1.0).abs();
    vec![
        condition("the empty test has probability 1", empty, SUM_TOLERANCE),
        condition(
            "every prediction sums to 1",
            marginals(psr).map(drift).fold(0.0, f64::max),
            SUM_TOLERANCE,
        ),
    ]
}

fn eigenvalues(psr: &Psr, progress: &Progress) -> Result<Option<[Condition; 2]>> {
    if psr.dimension() > DENSE_DIMENSION.most {
        return Ok(None);
    }
    let (mut from_one, mut excess) = (0.0_f64, 0.0_f64);
    for (action, marginal) in marginals(psr).enumerate() {
        progress.report("finding eigenvalues", action as f64 / psr.shape().actions as f64)?;
        let values = marginal.to_dense().eigenvalues().unwrap_or(vec![(f64::MAX, 0.0)]);
        let distances = values.iter().map(|(real, imaginary)| (real - 1.0).hypot(*imaginary));
        from_one = from_one.max(distances.fold(f64::MAX, f64::min));
        excess = excess.max(values[0].0.hypot(values[0].1) - 1.0);
    }
    Ok(Some([
        condition(
            "each action's summed operator has the eigenvalue 1",
            from_one,
            EIGENVALUE_TOLERANCE,
        ),
        condition("none has an eigenvalue of modulus above 1", excess, EIGENVALUE_TOLERANCE),
    ]))
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        writeln!(f, "Minimized, the model has dimension {}.", self.dimension)?;
        for Condition { condition, error, holds } in &self.conditions {
            match holds {
                true => writeln!(f, "  holds  {condition}")?,
                false => writeln!(f, "  FAILS  {condition} (off by {error:.1e})")?,
            }
        }
        match (&self.negative, self.proved) {
            (Some(NegativePrediction { sequence, probability }), _) => {
                writeln!(
                    f,
                    "  FAILS  no probability is negative: P({sequence}) = {probability:.3e}"
                )?;
            }
            (None, true) => {
                writeln!(f, "  holds  no probability is negative, since no parameter is")?
            }
            (None, false) => writeln!(
                f,
                "  open   no probability is negative: all sequences tried to {} steps, some to {}",
                self.exhaustive_depth, self.depth
            )?,
        }
        f.write_str(match (self.valid, self.proved) {
            (false, _) => "It is not a valid process.",
            (true, true) => "It is a valid process.",
            (true, false) => "No fault was found. Whether some longer sequence is negative is undecidable in general.",
        })
    }
}
