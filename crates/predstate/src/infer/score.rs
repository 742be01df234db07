//! How well a model predicts data.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::rewards::RewardScore;
use super::walk::{Cursor, Walk, distinct, named};
use crate::data::{Column, EventLog, MISSING, Sequence, Sequences, Sheet, Step, serialize_count};
use crate::kernel::{Losses, likeliest};
use crate::model::Process;
use crate::{Error, Model, Progress, Result};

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
    /// The number of steps at which a signed model's prediction or state needed repair.
    #[serde(serialize_with = "serialize_count")]
    pub repairs: f64,
    /// The error of the rewards, if both the model and the log have them.
    #[serde(flatten)]
    pub rewards: Option<RewardScore>,
}

/// How to score a log.
///
/// ```
/// use predstate::infer::Scoring;
/// use predstate::{EventLog, Learner, Method};
///
/// let model = Learner::new(Method::Ctw).fit(&EventLog::from_cases([["a", "b"]; 9]))?;
/// let drifted = EventLog::from_cases([["b", "a"]; 99]);
/// let adapting = Scoring { adapt: true, ..Scoring::default() }.total(&model, &drifted)?;
/// assert!(adapting.log_loss < model.score(&drifted)?.log_loss);
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scoring {
    /// Whether a copy of the model learns from each event after it is charged.
    pub adapt: bool,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

/// The probability that a bare model gives each step, in order: 1 for a hidden step.
pub(crate) fn step_probabilities(model: &impl Process, data: &Sequences) -> Vec<f64> {
    let of_sequence = |index| {
        let mut state = model.start();
        data.get(index).steps().map(move |step| model.advance(&mut state, step))
    };
    (0..data.len()).into_par_iter().flat_map_iter(of_sequence).collect()
}

/// A bare model's total log loss, by weight.
pub(crate) fn total_loss(model: &impl Process, data: &Sequences) -> f64 {
    let of_sequence = |index| {
        let (mut state, sequence) = (model.start(), data.get(index));
        let logs = sequence.steps().map(|step| model.advance(&mut state, step).ln());
        -sequence.weight * logs.sum::<f64>()
    };
    (0..data.len()).into_par_iter().map(of_sequence).collect::<Vec<_>>().iter().sum()
}

impl Model {
    /// Scores a log with the model frozen. An impossible event is an error that names its place.
    pub fn score(&self, log: &EventLog) -> Result<Score> {
        Scoring::default().total(self, log)
    }

    /// For each case of a log, what `answer` makes of the distribution before each of its steps, its
    /// end included. It is given the case, the position and the distribution.
    pub(crate) fn map_predictions<T: Send>(
        &self,
        log: &EventLog,
        progress: &Progress,
        answer: impl Fn(usize, usize, &[f64]) -> T + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let data = &self.vocabulary().encode(log)?;
        let walk = Walk { model: self, data, adapt: false, progress, stage: "predicting" };
        walk.map_apart(log, |cursor, sequence| {
            let mut next = vec![0.0; self.outcomes()];
            let of_step = |(position, step): (usize, Step)| {
                cursor.distribution(step.action, &mut next);
                cursor.advance(step)?;
                Ok(answer(cursor.case(), position, &next))
            };
            sequence.steps().enumerate().map(of_step).collect()
        })
    }

    /// Scores sequences that are already in the model's symbols. An impossible event costs infinity.
    pub(crate) fn score_sequences(&self, data: &Sequences) -> Score {
        let losses = Scoring::default().walk(self, data).map(CaseLosses::of);
        Score::of(data, losses.expect("nobody listens, so nobody interrupts").iter())
    }
}

impl Scoring {
    /// The losses over the whole log.
    pub fn total(&self, model: &Model, log: &EventLog) -> Result<Score> {
        let model = &*model.ready_for(log, self.adapt)?;
        let data = model.vocabulary().encode(log)?;
        let score = match self.score_on_the_kernel(model, &data)? {
            Some(score) => score,
            None => {
                Score::of(&data, self.walk(model, &data).map_possible(log, CaseLosses::of)?.iter())
            }
        };
        if score.events == 0.0 {
            let help = hint!("check that it has rows, and that {event} names the right column");
            return Err(Error::input("there are no events to score").at(&log.source).help(help));
        }
        Ok(Score { rewards: model.score_rewards(log)?, ..score })
    }

    /// A row a sequence, whatever its weight: `case`, `events` and `total_log_loss`.
    pub fn per_sequence(&self, model: &Model, log: &EventLog) -> Result<Sheet> {
        let model = &*model.ready_for(log, self.adapt)?;
        let data = model.vocabulary().encode(log)?;
        let losses = match self.losses_on_the_kernel(model, &data)? {
            Some(losses) => losses,
            None => {
                let walk = self.walk(model, &data);
                walk.map_possible(log, |cursor, case| cursor.log_loss(case))?
                    .iter()
                    .copied()
                    .collect()
            }
        };
        let events = data.iter().map(|sequence| charged(sequence).count() as i64);
        Ok(Sheet::default()
            .with("case", named(&log.cases, 0..data.len()))
            .with("events", Column::Integer(events.collect()))
            .with("total_log_loss", Column::Number(losses)))
    }

    /// A row for each event charged, ends included: `case`, `position`, `event`, `probability`,
    /// and, if the model has rewards, the `expected_reward` of the row's action before it is taken.
    pub fn per_event(&self, model: &Model, log: &EventLog) -> Result<Sheet> {
        let model = &*model.ready_for(log, self.adapt)?;
        let data = model.vocabulary().encode(log)?;
        let found = self.walk(model, &data).map_possible(log, |cursor, sequence| {
            let mut probabilities = Vec::with_capacity(sequence.len());
            for step in sequence.steps() {
                let probability = cursor.advance(step)?;
                probabilities.extend((step.symbol != MISSING).then_some(probability));
            }
            Ok(probabilities)
        })?;
        let probabilities = found.iter().flatten().copied().collect();
        drop(found);
        let rows = data.iter().enumerate();
        let rows = rows.flat_map(|(case, own)| charged(own).map(move |position| (case, position)));
        let sheet = Sheet::default()
            .with("case", named(&log.cases, rows.clone().map(|(case, _)| case)))
            .with("position", Column::Integer(rows.clone().map(|(_, t)| t as i64 + 1).collect()))
            .with("event", Column::Text(model.names_at(log, rows.clone())))
            .with("probability", Column::Number(probabilities));
        let Some(rewards) = model.expected_rewards(&data) else { return Ok(sheet) };
        let rewards = rows.map(|(case, position)| rewards[case][position]).collect();
        Ok(sheet.with("expected_reward", Column::Number(rewards)))
    }

    /// The score of hidden states, from one batch pass over the distinct sequences and a walk over
    /// those that it leaves. It gives nothing if an event is impossible.
    fn score_on_the_kernel(&self, model: &Model, data: &Sequences) -> Result<Option<Score>> {
        let Some(chain) = model.predictor().chain().filter(|_| !model.adjusts()) else {
            return Ok(None);
        };
        let (firsts, of_case) = distinct(data);
        let fewer = (firsts.len() < data.len())
            .then(|| data.with(firsts.iter().map(|&case| data.get(case))));
        let once = fewer.as_ref().unwrap_or(data);
        let losses =
            chain.watched(&self.progress, "scoring", |chain| chain.losses(once, model.unseen()))?;
        let left = once
            .with(once.iter().zip(&losses).filter(|(_, own)| own.is_none()).map(|(own, _)| own));
        let walked = self.walk(model, &left).map(CaseLosses::of)?;
        let mut walked = walked.iter().copied();
        let own = |(sequence, losses): (Sequence, Option<Losses>)| match losses {
            Some(Losses { log, squared, hits }) => Some(CaseLosses {
                events: sequence.len() as f64,
                log_loss: log,
                squared_loss: squared,
                hits,
                repairs: 0.0,
            }),
            None => walked.next().filter(|own| own.log_loss.is_finite()),
        };
        let sums: Option<Vec<_>> = once.iter().zip(losses).map(own).collect();
        Ok(sums.map(|sums| Score::of(data, of_case.iter().map(|&own| &sums[own]))))
    }

    /// Each sequence's loss from one batch pass, if that charges just what a walk would: every
    /// event is known, and none is impossible.
    fn losses_on_the_kernel(&self, model: &Model, data: &Sequences) -> Result<Option<Vec<f64>>> {
        let all_known =
            || !data.shape().is_missing(data.symbols().iter().copied().max().unwrap_or(0));
        let Some(chain) =
            model.predictor().chain().filter(|_| !self.adapt && !model.adjusts() && all_known())
        else {
            return Ok(None);
        };
        let logs = chain.watched(&self.progress, "scoring", |chain| chain.log_likelihoods(data))?;
        let known = (1.0 - model.unseen()).ln();
        let losses =
            logs.iter().zip(data.iter()).map(|(log, own)| 0.0 - log - own.len() as f64 * known);
        Ok(losses.map(|loss| loss.is_finite().then_some(loss)).collect())
    }

    fn walk<'a>(&'a self, model: &'a Model, data: &'a Sequences) -> Walk<'a> {
        Walk { model, data, adapt: self.adapt, progress: &self.progress, stage: "scoring" }
    }
}

/// The positions of the steps that are charged.
fn charged(sequence: Sequence<'_>) -> impl Iterator<Item = usize> + Clone {
    (0..sequence.len()).filter(move |&position| sequence.symbols[position] != MISSING)
}

/// Sums over one sequence.
#[derive(Clone, Copy, Default)]
struct CaseLosses {
    events: f64,
    log_loss: f64,
    squared_loss: f64,
    hits: f64,
    repairs: f64,
}

impl CaseLosses {
    fn of(cursor: &mut Cursor, sequence: Sequence) -> Result<Self> {
        let (mut own, mut next) = (Self::default(), vec![0.0; cursor.model().outcomes()]);
        for step in sequence.steps() {
            cursor.distribution(step.action, &mut next);
            let probability = cursor.advance(step)?;
            if step.symbol != MISSING {
                own.events += 1.0;
                own.log_loss -= probability.ln();
                own.squared_loss += (1.0 - probability).powi(2);
                own.hits += f64::from(likeliest(&next) == step.symbol as usize);
            }
        }
        own.log_loss += cursor.state.underflow();
        own.repairs = cursor.model().predictor().repairs(&cursor.state) as f64;
        Ok(own)
    }
}

impl Score {
    fn of<'a>(data: &Sequences, losses: impl Iterator<Item = &'a CaseLosses>) -> Self {
        let mut score = Self::default();
        for (own, &weight) in losses.zip(data.weights()).filter(|&(_, &weight)| weight > 0.0) {
            score.sequences += weight;
            score.events += weight * own.events;
            score.total_log_loss += weight * own.log_loss;
            score.squared_loss += weight * own.squared_loss;
            score.accuracy += weight * own.hits;
            score.repairs += weight * own.repairs;
        }
        if score.events > 0.0 {
            score.log_loss = score.total_log_loss / score.events;
            score.squared_loss /= score.events;
            score.accuracy /= score.events;
        }
        score.perplexity = score.log_loss.exp();
        score
    }
}
