//! Learning ends with actions: the end becomes a `done` flag on the step that brought it, any
//! learner fits the flagged events, and [`Episodic`](crate::model::Episodic) gives the end back.

mod endings;

pub(super) use endings::Endings;

use super::{Fold, Learned, Task};
use crate::Result;
use crate::data::{END_NAME, Sequences, Shape, Vocabulary};
use crate::model::Predictor;
use crate::model::episodic::flag;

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
