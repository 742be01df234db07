//! Planning in a learned model, which is only a guess wherever its log tried little.

use std::fmt;

use foldhash::HashMap;
use serde::Serialize;

use super::dynamics::extremes;
use super::policy::Policy;
use super::trials::draw_successor;
use crate::data::Step;
use crate::kernel::{Operator, Sparse, likeliest};
use crate::model::{LearnedRewards, Predictor, Process, Psr, Rewards};
use crate::{Matrix, Model, Result, random};

const EPISODES: usize = 100;
const LONGEST_EPISODE: usize = 100;
/// The steps before an untried action that say where it is.
const CONTEXT: usize = 2;
const STEPS_SHOWN: usize = 3;
/// A smaller share of the policy's steps is not worth a line.
const LEAST_SHARE: f64 = 1e-3;

/// The model with each reward lowered by `caution·(standard error + stake/(1 + tries)²)`, and those
/// tries. It has a copy of the states for each step after which the log avoided an action.
///
/// The stake is the most that one step can change the return. So an action that was never tried
/// in a state is worth no more than the worst reward followed by the worst state, wherever the
/// model guesses that it leads, and after ten tries under 1% of that is left.
pub(super) fn cautious_model(
    linear: &Model,
    learned: &LearnedRewards,
    caution: f64,
    discount: f64,
) -> (Model, Matrix) {
    let Predictor::Psr(psr) = linear.predictor() else {
        unreachable!("learned rewards are a PSR's")
    };
    let (least, most) = extremes(learned.expected.values().iter().copied());
    let stake = most - least + discount * spread_of_values(psr, &learned.expected, discount);
    let (shape, states) = (psr.shape(), psr.dimension());
    let size = states * (1 + learned.avoided.len());
    let first_after =
        |pair| learned.avoided.iter().position(|own| own.0 == pair).map_or(0, |k| (k + 1) * states);
    let tries = Matrix::from_fn(shape.actions, size, |action, i| {
        let (own, copy) = (learned.tries[(action, i % states)], (i / states).checked_sub(1));
        copy.filter(|_| own.is_finite()).map_or(own, |k| own.min(learned.avoided[k].1[action]))
    });
    let by_action = Matrix::from_fn(shape.actions, size, |action, i| {
        let doubt =
            learned.errors[(action, i % states)] + stake / (1.0 + tries[(action, i)]).powi(2);
        learned.expected[(action, i % states)] - caution * doubt
    });
    let operator = |(pair, operator): (usize, &Operator)| {
        let row = |i| {
            let (mut entries, first) = (Vec::new(), first_after(pair));
            operator.for_each_in_row(i % states, |j, p| entries.push((first + j, p)));
            entries
        };
        match size == states {
            true => operator.clone(),
            false => Operator::Sparse(Sparse::from_rows(size, (0..size).map(row))),
        }
    };
    let mut start = vec![0.0; size];
    start[first_after(shape.pairs())..][..states].copy_from_slice(psr.start_vector());
    let operators = psr.operators().iter().enumerate().map(operator).collect();
    let mut cautious = Psr::new(shape, start, operators, vec![1.0; size]);
    cautious.rewards = Some(Rewards { by_action, discount: Some(discount) });
    (Model::new(linear.vocabulary().clone(), cautious, 0.0), tries)
}

/// How much better the best state is than the worst, to an agent who sees them.
fn spread_of_values(psr: &Psr, rewards: &Matrix, discount: f64) -> f64 {
    /// Five horizons leave under 1% of a value out.
    const HORIZONS: f64 = 5.0;
    const MOST_SWEEPS: usize = 5000;
    let by_action = psr.operators().chunks(psr.shape().symbols);
    let moves: Vec<_> = by_action.map(|terms| Operator::sum(psr.dimension(), terms)).collect();
    let (mut values, mut later) = (vec![0.0; psr.dimension()], vec![0.0; psr.dimension()]);
    for _ in 0..((HORIZONS / (1.0 - discount)) as usize).min(MOST_SWEEPS) {
        let mut best = vec![f64::NEG_INFINITY; values.len()];
        for (action, moves) in moves.iter().enumerate() {
            moves.backward(&values, &mut later);
            for ((best, reward), later) in best.iter_mut().zip(rewards.row(action)).zip(&later) {
                *best = best.max(reward + discount * later);
            }
        }
        values = best;
    }
    let (least, most) = extremes(values.into_iter());
    most - least
}

/// Where a policy takes an action that its log tried fewer than five times in that state.
#[derive(Clone, Debug, Serialize)]
pub struct Untried {
    /// The discounted share of the policy's steps that do, on simulated episodes.
    pub share: f64,
    /// The commonest of those.
    pub steps: Vec<UntriedStep>,
}

/// One place where a policy leaves its log.
#[derive(Clone, Debug, Serialize)]
pub struct UntriedStep {
    /// The last steps before it, or nothing at the start.
    pub after: String,
    /// The action that the log seldom tried there.
    pub action: String,
    /// Its discounted share of all the policy's steps.
    pub share: f64,
}

impl Untried {
    pub(super) fn of(policy: &Policy, seed: u64) -> Result<Option<Self>> {
        if policy.tries.is_none() {
            return Ok(None);
        }
        let (engine, vocabulary) = (policy.engine()?, policy.model.vocabulary());
        let (mut random, mut total) = (random::stream(seed, u64::MAX), 0.0);
        let mut weights = HashMap::<(String, usize), f64>::default();
        for _ in 0..EPISODES {
            let (mut parts, mut history, mut weight) = (engine.start(), Vec::new(), 1.0);
            while history.len() < LONGEST_EPISODE {
                let action = likeliest(&engine.values(&policy.nodes, &parts));
                let is_few = |tries| f64::from(tries < LearnedRewards::FEW_TRIES);
                let untried = engine.mean_of_tries(&parts, action, is_few).unwrap_or(0.0);
                if untried > 0.0 {
                    let after = vocabulary.spell(&history[history.len().saturating_sub(CONTEXT)..]);
                    *weights.entry((after, action)).or_default() += weight * untried;
                }
                (total, weight) = (total + weight, weight * policy.summary.discount);
                let all = engine.dynamics.successors(&parts[0], action, &mut 0.0);
                let Some((successors, k)) = draw_successor(&all, &mut random) else { break };
                let symbol = successors.observed[k].observation;
                if Some(symbol) == vocabulary.shape().end() {
                    break;
                }
                history.push(Step { action: action as u32, symbol });
                parts = vec![successors.belief(k, 0.0)];
            }
        }
        let mut weights: Vec<_> = weights.into_iter().collect();
        weights.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let share = weights.iter().fold(0.0, |sum, own| sum + own.1) / total;
        let step = |((after, action), weight): ((String, usize), f64)| UntriedStep {
            after,
            action: policy.action_name(action as u32).to_owned(),
            share: weight / total,
        };
        let steps = weights.into_iter().take(STEPS_SHOWN).map(step);
        Ok(Some(Self { share, steps: steps.filter(|own| own.share >= LEAST_SHARE).collect() }))
    }
}

impl fmt::Display for Untried {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "These hold in the learned model, after any caution.")?;
        if self.share < LEAST_SHARE {
            return write!(f, "The policy keeps to what the log tried.");
        }
        let share = 100.0 * self.share;
        write!(f, "In {share:.1}% of its steps the policy does what the log tried under 5 times.")?;
        for UntriedStep { after, action, share } in &self.steps {
            let place =
                if after.is_empty() { "at the start".into() } else { format!("after {after}") };
            write!(f, "\n{:>13.1}%  {action}, {place}", 100.0 * share)?;
        }
        Ok(())
    }
}
