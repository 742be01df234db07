//! The default learner: contexts and hidden states, blended by their held-out predictions.

mod weights;

use weights::HeldOut;

use super::hidden::{Draws, HiddenStates, TURNS_TO_CATCH_UP, WHOLE_WEIGHT, Wanted};
use super::{Fold, Learned, Task, mixer};
use crate::Result;
use crate::model::{Blend, Predictor};

/// One fold serves if it holds out this many steps, to weigh the parts...
const ENOUGH_STEPS: f64 = 20_000.0;
/// ...and this many sequences, to set a false-alarm rate of one in a thousand.
const ENOUGH_SEQUENCES: f64 = 2_000.0;
/// Hidden states whose loss is more than this times the contexts' add little to a blend.
const WORTH_BLENDING: f64 = 1.08;
/// Hidden states with less weight than this are not worth more search, or an average.
const SLIGHT_WEIGHT: f64 = 0.05;
/// Draws with a smaller share of the hidden states' average are not worth making again.
const SLIGHT_SHARE: f64 = 0.2;

pub(super) fn learn(task: &Task) -> Result<Learned> {
    let folds =
        if task.folds.first().is_some_and(is_enough) { &task.folds[..1] } else { task.folds };
    let of_contexts = Task { folds, progress: task.progress.part(0.0..0.3), ..task.clone() };
    let contexts = mixer::learn(&of_contexts)?;
    let folds = &folds[..contexts.trials.len()];
    let held_out = HeldOut::new(folds);
    let of_contexts = held_out.probabilities(&contexts.trials);

    let task = Task { folds, progress: task.progress.part(0.3..1.0), ..task.clone() };
    let hidden = search_while_it_pays(&task, &held_out, &of_contexts)?;
    let mut of_hidden = held_out.probabilities(&hidden.trials(Wanted::Average));
    let [weight, _] = held_out.fixed_weights([&of_hidden, &of_contexts]);
    let draws = match hidden.draws(weight)? {
        Some(draws) => share_of(&draws, &held_out, &mut of_hidden).map(|share| (draws, share)),
        None => None,
    };
    let (weights, tracking) = held_out.blend([&of_hidden, &of_contexts]);
    let wanted = if weights[0] < SLIGHT_WEIGHT { Wanted::Sketch } else { Wanted::Average };
    let hidden = hidden.finish(wanted, draws)?;

    let blend = |hidden, contexts| -> Predictor {
        // The hidden states stay even without weight: `decode` and the algebra need them.
        let parts = [(hidden, weights[0])]
            .into_iter()
            .chain((weights[1] > 0.0).then_some((contexts, weights[1])));
        Blend::new(parts, tracking).into()
    };
    let trials = hidden
        .trials
        .into_iter()
        .zip(contexts.trials)
        .map(|(hidden, contexts)| blend(hidden, contexts));
    let describe = |(weight, choices): (f64, Vec<String>)| {
        format!("{:3.0}%  {}", 100.0 * weight, choices.join("; "))
    };
    let choices =
        weights.into_iter().zip([hidden.choices, contexts.choices]).map(describe).collect();
    Ok(Learned::new(blend(hidden.predictor, contexts.predictor), trials.collect(), choices))
}

fn is_enough(Fold { held_out, .. }: &Fold) -> bool {
    let sequences: f64 = held_out.weights().iter().sum();
    held_out.weighted_steps() >= ENOUGH_STEPS
        && (held_out.is_stream() || sequences >= ENOUGH_SEQUENCES)
}

/// Searches for hidden states while they are near the loss of the `rival` probabilities or closing
/// on it, and for longer as they take the blend over.
fn search_while_it_pays<'a>(
    task: &'a Task,
    held_out: &HeldOut,
    rival: &[f64],
) -> Result<HiddenStates<'a>> {
    let mut hidden = HiddenStates::new(task, 1.0)?;
    let (mut loss, mut weight, bar) = (f64::INFINITY, 0.0, WORTH_BLENDING * held_out.loss(rival));
    while hidden.has_turns() && hidden.take_turn()? {
        if weight >= WHOLE_WEIGHT {
            continue;
        }
        let own = held_out.probabilities(&hidden.trials(Wanted::Single));
        let before = std::mem::replace(&mut loss, held_out.loss(&own));
        if loss - TURNS_TO_CATCH_UP * (before - loss).max(0.0) > bar {
            break;
        }
        [weight, _] = held_out.fixed_weights([&own, rival]);
        hidden.allow_for(weight);
    }
    Ok(hidden)
}

/// The share that draws get beside the search's own average, unless it is slight. That average's
/// held-out `probabilities` then become those of the two together.
fn share_of(draws: &Draws, held_out: &HeldOut, probabilities: &mut [f64]) -> Option<f64> {
    let of_draws = held_out.probabilities(&draws.trials);
    let [_, share] = held_out.fixed_weights([probabilities, &of_draws]);
    if share < SLIGHT_SHARE {
        return None;
    }
    probabilities.iter_mut().zip(of_draws).for_each(|(own, drawn)| *own += share * (drawn - *own));
    Some(share)
}
