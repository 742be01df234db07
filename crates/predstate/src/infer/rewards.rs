//! The rewards that a model expects along a log, and how far off they are.

use rayon::prelude::*;
use serde::Serialize;

use crate::data::{EventLog, Sequence, Sequences};
use crate::model::Process;
use crate::{Model, Result};

/// How well a model predicts each reward from the actions and events before it, as a policy must.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct RewardScore {
    /// The root mean square of a reward less its prediction.
    pub reward_error: f64,
    /// The same for predicting each action's mean in this log.
    pub reward_baseline: f64,
}

impl Model {
    /// For each sequence, the expected reward of each step, given that the step was taken.
    pub(super) fn expected_rewards(&self, data: &Sequences) -> Option<Vec<Vec<f64>>> {
        let model = self.with_rewards();
        let (linear, shape) = (model.predictor(), model.vocabulary().shape());
        linear.expected_reward(&linear.start(), 0)?;
        // A learned model's reward is 0 once the episode is over, and a logged step says it was not.
        let end = shape.end().filter(|_| self.rewards.is_some());
        let of_sequence = |sequence: Sequence| {
            let (mut state, mut next) = (linear.start(), vec![0.0; shape.symbols]);
            let of_step = |step: crate::data::Step| {
                let mut reward = linear.expected_reward(&state, step.action).unwrap_or(0.0);
                if let Some(end) = end {
                    linear.distribution(&mut state, step.action, &mut next);
                    let goes_on = 1.0 - next[end as usize];
                    reward =
                        if step.symbol != end && goes_on > 0.0 { reward / goes_on } else { 0.0 };
                }
                linear.advance(&mut state, step);
                reward
            };
            sequence.steps().map(of_step).collect()
        };
        Some((0..data.len()).into_par_iter().map(|case| of_sequence(data.get(case))).collect())
    }

    /// Nothing unless both the model and the log have rewards.
    pub(super) fn score_rewards(&self, log: &EventLog) -> Result<Option<RewardScore>> {
        let Some(rewards) = log.rewards_as_meant() else { return Ok(None) };
        let data = self.vocabulary().encode(log)?;
        let Some(expected) = self.expected_rewards(&data) else { return Ok(None) };
        // For each action: the weight, the mean, and the squares about it (Welford).
        let (mut moments, mut squares) = (vec![[0.0; 3]; data.shape().actions], 0.0);
        for (case, (sequence, expected)) in data.iter().zip(expected).enumerate() {
            let steps = sequence.steps().zip(&rewards[log.steps_of(case)]).zip(expected);
            for ((step, reward), expected) in steps.filter(|own| !own.0.1.is_nan()) {
                let [weight, mean, scatter] = &mut moments[step.action as usize];
                let gap = reward - *mean;
                *weight += sequence.weight;
                *mean += gap * sequence.weight / weight.max(f64::MIN_POSITIVE);
                *scatter += sequence.weight * gap * (reward - *mean);
                squares += sequence.weight * (reward - expected).powi(2);
            }
        }
        let total = |k: usize| moments.iter().map(|own| own[k]).sum::<f64>();
        Ok((total(0) > 0.0).then(|| RewardScore {
            reward_error: (squares / total(0)).sqrt(),
            reward_baseline: (total(2) / total(0)).sqrt(),
        }))
    }
}
