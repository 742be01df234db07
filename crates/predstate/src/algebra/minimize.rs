//! The smallest linear model that predicts the same.
//!
//! The outcomes of all tests span a subspace. A model needs only as many coordinates as that has
//! dimensions, so it keeps that many of its own, which leaves it sparse and well conditioned.

use serde::Deserialize;

use super::approximate::approximate;
use super::basis::SpanBasis;
use super::check::Checking;
use super::closure::{OperatorWord, Order};
use super::dependent::dependent_states;
use super::field::{Field, Residue};
use super::linear::LinearModel;
use super::reduction::Reduction;
use super::system::System;
use crate::error::ensure;
use crate::model::Psr;
use crate::{Error, ErrorKind, Model, Progress, Result};

/// Fractions that leak less than this are the true coefficients; wrong ones leak far more.
const FRACTIONS_LEAK: f64 = 1e-13;
/// A basis that leaks more than this cannot be trusted to predict the same.
const LARGEST_LEAK: f64 = 1e-7;
/// Past this dimension a POMDP's core tests are its shortest, which the exact rank gives for free.
const STABLE_TESTS_UP_TO: usize = 256;

/// What a smaller model must still predict.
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
pub enum Keep {
    /// The observations, and the expected reward of each action.
    #[default]
    Rewards,
    /// The observations alone: a plain PSR.
    Observations,
}

/// The beliefs that a smaller model must be right for.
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
pub enum Beliefs {
    /// Every belief over the states.
    #[default]
    Any,
    /// Those that the start leads to.
    Start,
}

/// How to minimize a model.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Minimizing {
    /// What the smaller model must still predict.
    pub keep: Keep,
    /// The beliefs that it must be right for.
    pub from: Beliefs,
    /// Go below the exact dimension, while the mean error of a prediction is at most this.
    pub tolerance: Option<f64>,
    /// Hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

/// A minimized model, and how it came about.
#[derive(Clone, Debug)]
pub struct Minimized {
    /// The model: a [`Psr`] whose labels name the states that it kept.
    pub model: Model,
    /// What was removed.
    pub reduction: Reduction,
}

impl Minimizing {
    /// The smallest linear PSR that predicts as the model, or as a blend's linear part, does.
    pub fn minimize(&self, model: &Model) -> Result<Minimized> {
        if self.tolerance.is_some_and(|tolerance| !(tolerance > 0.0 && tolerance < 1.0)) {
            return Err(Error::setting("the tolerance must be above 0 and below 1"));
        }
        let mut linear = LinearModel::of(model)?;
        let (states, progress) = (linear.floats.size(), &self.progress);
        let (independent_states, dependent_states) =
            dependent_states(&linear, &progress.part(0.0..0.1))?;
        let ranks = shrink(&mut linear, self.keep, self.from, &progress.part(0.1..0.8))?;
        let exact_dimension = linear.floats.size();

        let mut tests = ranks.shortest_tests;
        let mut stable_tests = false;
        if tests.is_empty() || exact_dimension <= STABLE_TESTS_UP_TO {
            let (stable, _) = stable_tests_of(&linear.floats, &progress.part(0.8..1.0))?;
            stable_tests = stable.len() == exact_dimension;
            if stable_tests || tests.is_empty() {
                tests = stable;
            }
        }
        let (mut psr, mut approximation) = (linear.to_psr(), None);
        if let Some(tolerance) = self.tolerance {
            let anywhere = self.from == Beliefs::Any && linear.has_hidden_states;
            let checking = Checking { progress: progress.part(1.0..1.0), ..Checking::default() };
            let is_valid = |psr: &Psr| match checking.check(&linear.named(psr.clone())) {
                Err(error) if error.kind() == ErrorKind::Input => Ok(false),
                checked => checked.map(|checked| checked.valid),
            };
            let (smaller, error) = approximate(psr, (tolerance, anywhere), is_valid, progress)?;
            (psr, approximation) = (smaller, Some(error));
        }
        let reduction = Reduction {
            states,
            independent_states,
            observation_dimension: ranks.observations,
            reward_dimension: ranks.rewards,
            start_dimension: (self.from == Beliefs::Start).then_some(exact_dimension),
            dimension: psr.dimension(),
            keeps_rewards: linear.has_rewards(),
            exact_ranks: linear.exact.is_some(),
            rounding: ranks.leak,
            approximation,
            core_tests: tests.iter().map(|word| linear.spell(word)).collect(),
            stable_tests,
            dependent_states,
            notes: linear.notes.clone(),
        };
        Ok(Minimized { model: linear.named(psr), reduction })
    }
}

/// What [`shrink`] found on the way.
pub(super) struct Ranks {
    /// The dimension that the observations need, for every belief.
    observations: usize,
    /// The same with the rewards, if there are any.
    rewards: Option<usize>,
    /// Core tests of the result, if its rank is exact.
    shortest_tests: Vec<OperatorWord>,
    leak: f64,
}

/// Minimizes in place: first to what tests can tell apart, and then to what histories can reach.
pub(super) fn shrink(
    linear: &mut LinearModel,
    keep: Keep,
    from: Beliefs,
    progress: &Progress,
) -> Result<Ranks> {
    let (testing, reaching) = (progress.part(0.0..0.6), progress.part(0.6..1.0));
    let (mut ranks, basis) = match &linear.exact {
        Some(exact) => {
            let (ranks, exact_basis) = outcomes(exact, keep, Order::Shortest, &testing)?;
            if keep == Keep::Observations {
                linear.drop_rewards();
            }
            let basis = in_floats(&exact_basis, &linear.floats, &testing)?;
            linear.exact =
                linear.exact.as_ref().map(|exact| exact.project(&exact_basis)).transpose()?;
            (ranks, basis)
        }
        None => {
            let (ranks, basis) = outcomes(&linear.floats, keep, Order::Residuals, &testing)?;
            if keep == Keep::Observations {
                linear.drop_rewards();
            }
            (Ranks { shortest_tests: Vec::new(), ..ranks }, basis)
        }
    };
    linear.floats = keep_only(&basis, &linear.floats, &mut linear.labels, &mut ranks.leak)?;
    if from == Beliefs::Any {
        return Ok(ranks);
    }

    let histories = linear.floats.transposed();
    let basis = match linear.exact.as_ref().map(System::transposed) {
        Some(exact) => {
            let (_, exact_basis) = outcomes(&exact, keep, Order::Shortest, &reaching)?;
            if exact_basis.rank() < exact.size() {
                let reached = exact.project(&exact_basis)?.transposed();
                ranks.shortest_tests =
                    outcomes(&reached, keep, Order::Shortest, &reaching)?.0.shortest_tests;
                linear.exact = Some(reached);
            }
            in_floats(&exact_basis, &histories, &reaching)?
        }
        None => outcomes(&histories, keep, Order::Residuals, &reaching)?.1,
    };
    linear.floats =
        keep_only(&basis, &histories, &mut linear.labels, &mut ranks.leak)?.transposed();
    Ok(ranks)
}

/// The span of the outcomes of all tests, and of the rewards after them if those are kept.
fn outcomes<F: Field>(
    system: &System<F>,
    keep: Keep,
    order: Order,
    progress: &Progress,
) -> Result<(Ranks, SpanBasis<F>)> {
    let (normalizer, rewards) = system.right.split_at(1);
    let mut closure = system.closure(order, progress);
    let observations = closure.close(normalizer)?;
    let plain = (keep == Keep::Observations).then(|| closure.span.basis());
    let rewards = (!rewards.is_empty()).then(|| closure.close(rewards)).transpose()?;
    let basis = plain.unwrap_or_else(|| closure.span.basis());
    closure.words.truncate(basis.rank());
    Ok((Ranks { observations, rewards, shortest_tests: closure.words, leak: 0.0 }, basis))
}

/// An exact closure in floats: its coefficients as fractions if they are simple, as in nearly all
/// files, and otherwise the closure again in floats, up to the known rank.
fn in_floats(
    exact: &SpanBasis<Residue>,
    floats: &System<f64>,
    progress: &Progress,
) -> Result<SpanBasis<f64>> {
    let fractions = exact.fractions();
    if floats.leak(&fractions) <= FRACTIONS_LEAK {
        return Ok(fractions.balanced());
    }
    let closed = |stages: &[&[Vec<f64>]]| -> Result<_> {
        let mut closure = floats.closure(Order::Residuals, progress);
        for (stage, seeds) in stages.iter().enumerate() {
            if stage + 1 == stages.len() {
                closure.up_to(exact.rank());
            }
            closure.close(seeds)?;
        }
        Ok(closure.span.basis())
    };
    // A small residual magnifies rounding, and which ones come up depends on the order of seeds.
    let (normalizer, rewards) = floats.right.split_at(1);
    let mut found = vec![closed(&[&floats.right])?];
    if !rewards.is_empty() {
        found.push(closed(&[normalizer, rewards])?);
    }
    let scored = found
        .into_iter()
        .map(|basis| (basis.rank().abs_diff(exact.rank()), floats.leak(&basis), basis));
    let best = scored.min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    Ok(best.expect("one closure was made").2)
}

fn keep_only(
    basis: &SpanBasis<f64>,
    system: &System<f64>,
    labels: &mut Vec<String>,
    leak: &mut f64,
) -> Result<System<f64>> {
    ensure(basis.rank() > 0, "the model gives every sequence the value 0")?;
    *leak = leak.max(system.leak(basis));
    ensure(*leak <= LARGEST_LEAK, "the model is too ill conditioned to minimize in 64-bit floats")?;
    *labels = basis.kept.iter().map(|&i| labels[i].clone()).collect();
    system.project(basis)
}

/// Core tests of a minimal system, each the extension that adds the most, and their span. There
/// are too few if floats cannot tell the outcomes of any more apart.
pub(super) fn stable_tests_of(
    system: &System<f64>,
    progress: &Progress,
) -> Result<(Vec<OperatorWord>, SpanBasis<f64>)> {
    let (normalizer, rewards) = system.right.split_at(1);
    let mut closure = system.closure(Order::Stable, progress);
    closure.close(normalizer)?;
    closure.close(rewards)?;
    let basis = closure.span.basis();
    Ok((closure.words, basis))
}
