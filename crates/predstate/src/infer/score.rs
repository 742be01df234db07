//! How well a model predicts data.

use rayon::prelude::*;
use serde::Serialize;

use crate::data::{EventLog, MISSING, Sequences, serialize_count};
use crate::model::Process;
use crate::{Model, Result};

/// Losses over the events charged, each counted by its sequence's weight.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Score {
    /// The number of sequences.
    #[serde(serialize_with = "serialize_count")]
    pub sequences: f64,
    /// The number of events charged, ends included.
    #[serde(serialize_with = "serialize_count")]
    pub events: f64,
    /// `−Σ ln P(what happened)`, in nats.
    pub total_log_loss: f64,
    /// Nats an event.
    pub log_loss: f64,
    /// The mean of `(1 − P(what happened))²`.
    pub squared_loss: f64,
    /// The share of events that were the likeliest.
    pub accuracy: f64,
    /// `exp(log_loss)`.
    pub perplexity: f64,
}

/// The probability that a bare model gives each step, in order: 1 for a hidden step.
pub fn step_probabilities(model: &impl Process, data: &Sequences) -> Vec<f64> {
    let of_sequence = |index| {
        let mut state = model.start();
        data.get(index).steps().map(move |step| model.advance(&mut state, step))
    };
    (0..data.len()).into_par_iter().flat_map_iter(of_sequence).collect()
}

impl Model {
    /// Scores a log with the model frozen.
    pub fn score(&self, log: &EventLog) -> Result<Score> {
        Ok(self.score_sequences(&self.vocabulary().encode(log)?))
    }

    /// Scores sequences that are already in the model's symbols.
    pub fn score_sequences(&self, data: &Sequences) -> Score {
        let (mut score, mut next) = (Score::default(), vec![0.0; self.outcomes()]);
        for sequence in data.iter() {
            let mut state = self.start();
            score.sequences += sequence.weight;
            for step in sequence.steps() {
                self.distribution(&mut state, step.action, &mut next);
                let p = self.advance(&mut state, step);
                if step.symbol != MISSING {
                    let best = (0..next.len()).max_by(|&i, &j| next[i].total_cmp(&next[j]));
                    score.events += sequence.weight;
                    score.total_log_loss -= sequence.weight * p.ln();
                    score.squared_loss += sequence.weight * (1.0 - p).powi(2);
                    score.accuracy +=
                        sequence.weight * f64::from(best == Some(step.symbol as usize));
                }
            }
        }
        score.log_loss = score.total_log_loss / score.events;
        score.squared_loss /= score.events;
        score.accuracy /= score.events;
        score.perplexity = score.log_loss.exp();
        score
    }
}
