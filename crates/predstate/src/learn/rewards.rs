//! Learning rewards: hidden states of events and rewards together, and each state's mean rewards.
//!
//! Likelihood is taken given the actions, so any logging policy that depends only on what was
//! logged leaves it unbiased.

mod levels;

use std::collections::BTreeMap;

use indexmap::IndexSet;

use levels::Levels;

use super::{Learner, Method, Task, Training, episodes, hidden};
use crate::data::{Alphabet, EventLog, MISSING, Sequence, Sequences, Shape, Step, Vocabulary};
use crate::kernel::{Operator, normalize};
use crate::model::{LearnedRewards, Process, Psr};
use crate::wording::counted;
use crate::{Error, Matrix, Model, Result};

/// A long episode is smoothed in windows of this many steps, which bounds the memory.
const WINDOW: usize = 4096;
/// An action's overall mean counts as this many tries in each state.
const PRIOR_TRIES: f64 = 1e-3;
/// The search gets this times the usual work, since no contexts make up for what it misses.
const SEARCH_WORK: f64 = 4.0 / 3.0;

impl Learner {
    /// Gives a fitted model the rewards of its log, if that has any but 0.
    pub(super) fn learn_rewards(&self, log: &EventLog, model: &mut Model) -> Result<()> {
        let Some(rewards) = log.rewards_as_meant() else { return Ok(()) };
        if !rewards.iter().any(|reward| reward.abs() > 0.0) {
            return Ok(());
        }
        if rewards.iter().any(|reward| reward.abs() > 1e100) {
            return Err(Error::input("a reward is infinite, or past 1e100").at(&log.source));
        }

        let vocabulary = model.vocabulary();
        let data = vocabulary.encode(log)?;
        let mut by_action = vec![Vec::new(); data.shape().actions];
        for (case, sequence) in data.iter().enumerate().filter(|(_, own)| own.weight > 0.0) {
            let steps = sequence.steps().zip(&rewards[log.steps_of(case)]);
            steps.filter(|own| !own.1.is_nan()).for_each(|(step, &reward)| {
                by_action[step.action as usize].push(reward);
            });
        }
        let levels = Levels::new(by_action);
        let (paired, pairs) = paired_log(log, &data, vocabulary, &rewards, &levels);
        let joint = self.hidden_states_of(&paired, vocabulary.ends)?;
        let order = Vocabulary { events: paired.events.clone(), ..vocabulary.clone() };
        let mut sums = RewardSums::new(&joint);
        for (case, sequence) in order.encode(&paired)?.iter().enumerate() {
            sums.add(sequence, &rewards[paired.steps_of(case).start..], log.steps_of(case).len());
        }
        let [expected, errors, tries] = sums.finish();
        if let Some(summary) = &mut model.summary {
            let states = counted(joint.dimension(), "hidden state");
            let is_filled = matches!(rewards, std::borrow::Cow::Owned(_));
            let zeros = if is_filled { ", with each empty one as 0" } else { "" };
            summary.choices.push(format!("rewards, from {states} of their own{zeros}"));
        }
        let (quantiles, avoided) = (levels.quantiles, avoided(&data));
        model.rewards =
            Some(LearnedRewards { joint, pairs, quantiles, expected, errors, tries, avoided });
        Ok(())
    }

    /// The best hidden states for a log, with its own numbers for symbols and actions.
    fn hidden_states_of(&self, log: &EventLog, ends: bool) -> Result<Psr> {
        let learner = Self {
            states: self.states.filter(|_| matches!(self.method, Method::Auto | Method::Hmm)),
            effort: self.effort,
            ends: Some(ends),
            survey_weights: self.survey_weights,
            seed: self.seed,
            ..Self::default()
        };
        let Training { vocabulary: own, data, folds, .. } = &learner.prepare(log, None)?;
        let progress = self.progress.clone();
        let task = Task { settings: &learner, vocabulary: own, data, folds, progress };
        let search = |task: &Task| {
            hidden::best_single(&Task { folds: task.enough_folds(), ..task.clone() }, SEARCH_WORK)
        };
        let predictor = episodes::learn(&task, search)?.predictor;
        let none = || Error::input("no hidden states were found for the rewards");
        let found = predictor.to_psr().ok_or_else(none)??;
        let shape = Shape { symbols: log.events.len() + usize::from(ends), ends, ..found.shape() };
        let operator = |pair| {
            let Step { action, symbol } = shape.step(pair);
            let action =
                log.actions.names().nth(action as usize).map_or(Some(0), |n| own.actions.id(n));
            let symbol = match Some(symbol) == shape.end() {
                true => own.shape().end(),
                false => own.events.id(log.events.name(symbol)),
            };
            let step = action.zip(symbol).map(|(action, symbol)| Step { action, symbol });
            step.map(|step| found.operator(step).clone()).ok_or_else(none)
        };
        let operators = (0..shape.pairs()).map(operator).collect::<Result<Vec<Operator>>>()?;
        Ok(Psr::new(shape, found.start_vector().to_vec(), operators, found.normalizer().to_vec()))
    }
}

/// The log with each pair of an event and a level of reward as one event, and those pairs.
fn paired_log(
    log: &EventLog,
    data: &Sequences,
    vocabulary: &Vocabulary,
    rewards: &[f64],
    levels: &Levels,
) -> (EventLog, Vec<(u32, u32)>) {
    let (mut pairs, mut symbols, mut actions) = (IndexSet::new(), Vec::new(), Vec::new());
    for (case, sequence) in data.iter().enumerate() {
        for (position, &reward) in rewards[log.steps_of(case)].iter().enumerate() {
            let step = (sequence.weight > 0.0).then(|| sequence.step(position));
            let Step { action, symbol } = step.unwrap_or(Step { action: 0, symbol: MISSING });
            actions.push(action);
            symbols.push(match data.shape().is_missing(symbol) {
                true => MISSING,
                false => pairs.insert_full((symbol, levels.of(action, reward))).0 as u32,
            });
        }
    }
    let shape = Shape { symbols: pairs.len(), ends: false, ..data.shape() };
    let (offsets, weights) = (log.sequences.offsets().to_vec(), data.weights().to_vec());
    let sequences = Sequences::from_parts(shape, symbols, actions, offsets, weights);
    let events = Alphabet::numbered(pairs.len());
    let mut paired = EventLog::new(events, vocabulary.actions.clone(), sequences);
    paired.source.clone_from(&log.source);
    paired.running.clone_from(&log.running);
    (paired, pairs.into_iter().collect())
}

/// The steps after which the log avoided an action, commonest first, with each action's tries.
///
/// Situations in which a logger always chose differently can share a hidden state at no cost in
/// likelihood, and that state's tries then hide the gap.
fn avoided(data: &Sequences) -> Vec<(usize, Vec<f64>)> {
    /// Chance leaves an action that was due this often under five tries once in 60,000 times.
    const DUE: f64 = 20.0;
    let shape = data.shape();
    let (mut after, mut totals) = (BTreeMap::new(), vec![0.0; shape.actions]);
    for sequence in data.iter() {
        let mut last = Some(shape.pairs());
        for step in sequence.steps().filter(|step| Some(step.symbol) != shape.end()) {
            if let Some(last) = std::mem::replace(&mut last, shape.pair(step)) {
                let tries = after.entry(last).or_insert_with(|| vec![0.0; shape.actions]);
                tries[step.action as usize] += sequence.weight;
            }
            totals[step.action as usize] += sequence.weight;
        }
    }
    normalize(&mut totals);
    let visits = |tries: &[f64]| tries.iter().sum::<f64>();
    let avoids = |tries: &[f64]| {
        let mut actions = tries.iter().zip(&totals);
        actions.any(|(&own, share)| own < LearnedRewards::FEW_TRIES && share * visits(tries) >= DUE)
    };
    let mut found: Vec<_> = after.into_iter().filter(|own| avoids(&own.1)).collect();
    found.sort_by(|a, b| visits(&b.1).total_cmp(&visits(&a.1)));
    found.truncate(LearnedRewards::MOST_AVOIDED);
    found
}

/// Sums over the steps of a log, each shared among the states by the posterior before it.
struct RewardSums<'a> {
    joint: &'a Psr,
    /// For each action and state: the tries, those with a reward, `Σ r`, and `Σ r²`.
    sums: Vec<[f64; 4]>,
}

impl<'a> RewardSums<'a> {
    fn new(joint: &'a Psr) -> Self {
        Self { joint, sums: vec![[0.0; 4]; joint.shape().actions * joint.dimension()] }
    }

    /// Takes in a sequence whose first `count` steps have rewards. Any other is its end.
    fn add(&mut self, sequence: Sequence, rewards: &[f64], count: usize) {
        let (joint, states) = (self.joint, self.joint.dimension());
        let mut state = joint.start();
        for from in (0..sequence.len()).step_by(WINDOW) {
            let window = from..sequence.len().min(from + WINDOW);
            let mut beliefs = Vec::with_capacity(window.len() * states);
            for position in window.clone() {
                beliefs.extend_from_slice(&state.vector);
                joint.advance(&mut state, sequence.step(position));
            }
            let (mut future, mut earlier) = (vec![1.0; states], vec![0.0; states]);
            for (position, belief) in window.zip(beliefs.chunks_mut(states)).rev() {
                let step = sequence.step(position);
                joint.operator(step).backward(&future, &mut earlier);
                std::mem::swap(&mut future, &mut earlier);
                if normalize(&mut future) == 0.0 {
                    future.fill(1.0);
                }
                if position >= count {
                    continue;
                }
                belief.iter_mut().zip(&future).for_each(|(p, likelihood)| *p *= likelihood);
                normalize(belief);
                let terms = match rewards[position] {
                    reward if reward.is_nan() => [1.0, 0.0, 0.0, 0.0],
                    reward => [1.0, 1.0, reward, reward * reward],
                };
                for (sums, p) in self.sums[step.action as usize * states..].iter_mut().zip(&*belief)
                {
                    (0..4).for_each(|k| sums[k] += sequence.weight * p * terms[k]);
                }
            }
        }
    }

    /// The mean rewards, their standard errors, and the tries.
    fn finish(self) -> [Matrix; 3] {
        let (shape, states) = (self.joint.shape(), self.joint.dimension());
        let mut tables = std::array::from_fn(|_| Matrix::zeros(shape.actions, states));
        for (action, sums) in self.sums.chunks(states).enumerate() {
            let total = |k: usize| sums.iter().map(|own| own[k]).sum::<f64>();
            let usual = total(2) / total(1).max(f64::MIN_POSITIVE);
            for (state, &[tries, count, sum, squares]) in sums.iter().enumerate() {
                let mean = (sum + PRIOR_TRIES * usual) / (count + PRIOR_TRIES);
                let scatter = (squares - 2.0 * mean * sum + count * mean * mean).max(0.0);
                let ends = |end: u32| self.joint.predictors(action as u32)[(state, end as usize)];
                let own = match shape.end().map_or(0.0, ends) {
                    over if over > 1.0 - 1e-9 => [0.0, 0.0, f64::INFINITY],
                    over => [(1.0 - over) * mean, scatter.sqrt() / count.max(1.0), tries],
                };
                tables.iter_mut().zip(own).for_each(|(table, value): (&mut Matrix, _)| {
                    table[(action, state)] = value;
                });
            }
        }
        tables
    }
}
