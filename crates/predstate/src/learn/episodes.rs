//! Learning ends with actions: the end becomes a `done` flag on the step that brought it, any
//! learner fits the flagged events, and [`Episodic`](crate::model::Episodic) gives the end back.

mod endings;

pub(super) use endings::Endings;

use super::{Fold, Learned, Task};
use crate::data::{END_NAME, EventLog, Sequences, Shape, Vocabulary};
use crate::model::Predictor;
use crate::model::episodic::flag;
use crate::{Model, Result};

/// Whether ends must be learned as flags. With one action, an end is a symbol like any other.
pub(super) fn need_flags(shape: Shape) -> bool {
    shape.ends && shape.actions > 1
}

/// Runs a learner: on flagged events if the task has actions and ends, and else on the task as it is.
pub(super) fn learn(
    task: &Task,
    learner: impl FnOnce(&Task) -> Result<Learned>,
) -> Result<Learned> {
    if !need_flags(task.data.shape()) {
        return learner(task);
    }
    let fold =
        |fold: &Fold| Fold { train: flagged(&fold.train), held_out: flagged(&fold.held_out) };
    let (data, folds) = (flagged(task.data), task.folds.iter().map(fold).collect::<Vec<_>>());
    let vocabulary = flagged_names(task.vocabulary);
    let found =
        learner(&Task { vocabulary: &vocabulary, data: &data, folds: &folds, ..task.clone() })?;
    Ok(Learned {
        predictor: found.predictor.with_ends(),
        trials: found.trials.into_iter().map(Predictor::with_ends).collect(),
        ..found
    })
}

/// The same for a model that needs only data.
pub(super) fn fit(data: &Sequences, fitter: impl FnOnce(&Sequences) -> Predictor) -> Predictor {
    if need_flags(data.shape()) { fitter(&flagged(data)).with_ends() } else { fitter(data) }
}

/// Where a log's episodes either reach a goal or are cut off, keeps the goals as the model's
/// `end_events`, so that an episode cut off in a later file is not read as a surprising end.
pub(super) fn keep_goals(log: &EventLog, model: &mut Model) {
    let is_told = ["end_events", "finished"].iter().any(|&flag| model.reading.contains_key(flag));
    if is_told || !model.vocabulary().ends {
        return;
    }
    let endings = Endings::of(log);
    let Some(goals) = endings.goals_beside_cuts() else { return };
    // A kept list is JSON, which this is unless a name needs one of Rust's own escapes.
    let list = format!("{goals:?}");
    if !list.contains("\\u{") && !list.contains("\\0") {
        let choice =
            format!("episodes end at {}; those that stop elsewhere were cut off", goals.join(", "));
        model.summary.iter_mut().for_each(|summary| summary.choices.push(choice.clone()));
        model.reading.insert("end_events".to_owned(), list);
    }
}

/// The data with each end folded into the step before it.
pub(super) fn flagged(data: &Sequences) -> Sequences {
    let (events, end) = (data.shape().events(), data.shape().end());
    let mut found = Sequences::new(Shape { symbols: 2 * events, ends: false, ..data.shape() });
    for sequence in data.iter() {
        let has_ended = sequence.symbols.last().copied() == end;
        let length = sequence.len() - usize::from(has_ended);
        let step = |t: usize| flag(sequence.step(t), events, has_ended && t + 1 == length);
        if length > 0 {
            found.push((0..length).map(step), sequence.weight);
        }
    }
    found
}

/// The events, and then each again with the end after its name.
fn flagged_names(vocabulary: &Vocabulary) -> Vocabulary {
    let mut events = vocabulary.events.clone();
    for name in vocabulary.events.names() {
        let mut name = name.to_owned();
        while events.id(&name).is_some() {
            name = format!("{name} {END_NAME}");
        }
        events.intern(&name);
    }
    Vocabulary { events, ends: false, ..vocabulary.clone() }
}
