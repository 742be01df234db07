//! Every method on one split of the data.

use std::time::Instant;

use super::{Fold, Learner, Method, Training, folds};
use crate::data::{Column, EventLog, Sheet};
use crate::infer::score::Score;
use crate::model::Process;
use crate::model::context_tree::{ContextCounts, Smoothing};
use crate::{Error, ErrorKind, Model, Result};

/// The steps that the plain n-gram looks back.
const NGRAM_CONTEXT: usize = 2;

/// How the methods did.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// `method, log_loss, squared_loss, accuracy, parameters, seconds`, the lowest log loss first.
    pub sheet: Sheet,
    /// What the split was, and why any method is left out.
    pub notes: Vec<String>,
}

struct Entry {
    name: String,
    score: Score,
    parameters: usize,
    seconds: f64,
}

impl Learner {
    /// Fits each of `methods`, and a plain n-gram, with these settings. All are scored on `test`,
    /// or else on a part of the log that none of them sees.
    pub fn compare(
        &self,
        log: &EventLog,
        test: Option<&EventLog>,
        methods: &[Method],
    ) -> Result<Comparison> {
        self.check()?;
        let Training { vocabulary, folds, unseen, .. } = self.prepare(log, test)?;
        let Fold { train, held_out } = folds.into_iter().next().ok_or_else(|| {
            let error = Error::input("there is too little data to hold any out").at(&log.source);
            error.help(hint!("give data to score on with {test}"))
        })?;
        let (learned, scored) = (train.weighted_steps(), held_out.weighted_steps());
        if held_out.symbol_counts().iter().all(|&count| count == 0.0) {
            let error = Error::input("no event to score was seen in training");
            return Err(error.at(&test.unwrap_or(log).source));
        }
        let mut notes =
            vec![format!("learned from {learned} steps, and scored on {scored} others")];
        let training = Training { vocabulary, folds: folds::split(&train), data: train, unseen };
        let mut entries = Vec::new();
        let mut enter = |name: String, fit: &dyn Fn() -> Result<Model>| {
            let began = Instant::now();
            match fit() {
                Ok(model) => entries.push(Entry {
                    seconds: began.elapsed().as_secs_f64(),
                    score: model.score_sequences(&held_out),
                    parameters: model.predictor().parameters(),
                    name,
                }),
                Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::Setting) => {
                    notes.push(format!("{name} is left out: {error}"));
                }
                Err(error) => return Err(error),
            }
            Ok(())
        };
        enter(format!("{}-gram", NGRAM_CONTEXT + 1), &|| {
            let counts =
                ContextCounts::of(&training.data, NGRAM_CONTEXT, &self.progress.part(0.0..0.0))?;
            Ok(Model::new(
                training.vocabulary.clone(),
                counts.to_tree(Smoothing::WITTEN_BELL),
                unseen,
            ))
        })?;
        for (index, &method) in methods.iter().enumerate() {
            let done = |count: usize| count as f64 / methods.len() as f64;
            let progress = self.progress.part(done(index)..done(index + 1));
            let learner = Self { method, progress, ..self.clone() };
            enter(method.to_string(), &|| learner.fit_training(&training))?;
        }
        entries.sort_by(|a, b| a.score.log_loss.total_cmp(&b.score.log_loss));
        Ok(Comparison { sheet: sheet(&entries), notes })
    }
}

fn sheet(entries: &[Entry]) -> Sheet {
    let numbers = |of: fn(&Entry) -> f64| Column::Number(entries.iter().map(of).collect());
    let parameters = entries.iter().map(|entry| entry.parameters as i64).collect();
    Sheet::default()
        .with("method", Column::Text(entries.iter().map(|entry| &entry.name).collect()))
        .with("log_loss", numbers(|entry| entry.score.log_loss))
        .with("squared_loss", numbers(|entry| entry.score.squared_loss))
        .with("accuracy", numbers(|entry| entry.score.accuracy))
        .with("parameters", Column::Integer(parameters))
        .with("seconds", numbers(|entry| entry.seconds))
}
