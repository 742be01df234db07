//! The default learner: contexts and hidden states, blended by their held-out predictions.

mod weights;

use weights::HeldOut;

use super::budget::{Budget, SECOND, Work};
use super::hidden::{Draws, Factoring, HiddenSearch, TRACKING, TURNS_TO_CATCH_UP};
use super::{Effort, Learned, Task, mixer};
use crate::Result;
use crate::model::{Blend, Predictor};

/// Hidden states whose loss stays above this times the contexts' can only help them, and a long
/// search adds little to that...
const CONTENDING: f64 = 1.05;
/// ...and only those that end the folds this near are searched at length on all the data.
const CLOSE: f64 = 1.02;
/// With this weight, hidden states carry the blend, and large data earns them more work.
const CARRYING: f64 = 0.85;
/// If they do not after so many turns, the search ends. Only large data, with one fold, gets that many.
const TURNS_TO_CARRY: f64 = 8.0;
/// Draws are made if the hidden states' weight is this share of their certainty.
const WORTH_DRAWING: f64 = 0.75;
/// The extra work for each step of the data, up to a limit.
const EXTRA_WORK_A_STEP: Work = 40_000.0;
const MOST_EXTRA_WORK: Work = 9.0 * SECOND;
/// The draws get this work, and as much again as that extra.
const DRAWS_WORK: Work = SECOND;
/// A part with less weight than this changes too little to be worth more than one model.
const SLIGHT_WEIGHT: f64 = 0.05;
/// Draws with a smaller share of the hidden states' average are not worth making again.
const SLIGHT_SHARE: f64 = 0.2;
/// The most models in an average, and the entries of square matrices that it may cost at a step.
const MOST_MEMBERS: usize = 8;
const AVERAGE_SIZE: usize = 20_000;
/// Whoever has this many steps will score millions, and one model of them is sure enough.
const LARGE_DATA: usize = 2_000_000;

pub(super) fn learn(task: &Task) -> Result<Learned> {
    let folds = task.enough_folds();
    let mut contexts = mixer::learn(&Task { folds, ..task.part(0.0..0.3) })?;
    let folds = &folds[..contexts.trials.len()];
    let held_out = HeldOut::new(folds);
    let of_contexts = held_out.probabilities(&contexts.trials);
    let rest = Task { folds, ..task.part(0.3..1.0) };
    let (hidden, of_hidden) = learn_hidden_states(&rest, &held_out, &of_contexts)?;
    let (weights, tracking) = held_out.blend([&of_hidden, &of_contexts]);
    if held_out.is_gain(held_out.loss(&of_hidden), held_out.mixed_loss([&of_hidden, &of_contexts]))
    {
        mixer::average_networks(&mut contexts, task);
    }

    let blend = |hidden, contexts| -> Predictor {
        // Each stays even without weight: `decode` and the algebra need the one, `adapt` the other.
        Blend::new([(hidden, weights[0]), (contexts, weights[1])], tracking).into()
    };
    let trials = hidden.trials.into_iter().zip(contexts.trials);
    let trials = trials.map(|(hidden, contexts)| blend(hidden, contexts)).collect();
    let describe = |(weight, choices): (f64, Vec<String>)| {
        format!("{:3.0}%  {}", 100.0 * weight, choices.join("; "))
    };
    let choices =
        weights.into_iter().zip([hidden.choices, contexts.choices]).map(describe).collect();
    // Where the contexts have a real share, they answer for the moves that were never seen.
    let of_states =
        if weights[0] < CARRYING { hidden.predictor.pruned() } else { hidden.predictor };
    Ok(Learned::new(blend(of_states.rounded(), contexts.predictor), trials, choices))
}

/// As much of a search, an average and draws as pays beside the `rival` held-out probabilities.
/// Returns it with its own.
fn learn_hidden_states(
    task: &Task,
    held_out: &HeldOut,
    rival: &[f64],
) -> Result<(Learned, Vec<f64>)> {
    let (searching, steps, effort) =
        (task.part(0.0..0.8), task.data.symbols().len(), task.settings.effort);
    let extra = (EXTRA_WORK_A_STEP * steps as f64).min(MOST_EXTRA_WORK);
    let mut search = HiddenSearch::new(&searching, &Factoring::ALL, 1.0)?;
    let turns = search_while_it_pays(&mut search, (effort, extra), held_out, rival)?;

    let (mut trials, mut members, mut draws) = (search.trials(1), 1, None);
    let mut own = held_out.probabilities(&trials);
    if held_out.share([&own, rival]) >= SLIGHT_WEIGHT && steps <= LARGE_DATA {
        let states = search.leaders().iter().map(|leader| leader.states()).max().unwrap_or(1);
        let most = (AVERAGE_SIZE / states.pow(2)).clamp(1, MOST_MEMBERS);
        let averages = search.trials(most);
        let averaged = held_out.probabilities(&averages);
        if !search.is_sure()
            || held_out.is_gain(held_out.loss(&own), held_out.mixed_loss([&averaged, rival]))
        {
            (trials, own, members) = (averages, averaged, most);
        }
        // The less the data show the states, the more there is to gain from draws.
        if !search.is_sure() && held_out.share([&own, rival]) >= WORTH_DRAWING * search.certainty()
        {
            let made =
                Draws::on_folds(task, &search.leaders(), Budget::at(effort, DRAWS_WORK + extra))?;
            draws = made.and_then(|made| Some((mix_in(&made.trials, held_out, &mut own)?, made)));
        }
    }

    let found = search.finish(turns)?;
    let (mut predictor, mut choice) = (found.average(members), found.describe(members));
    if let Some((share, mut draws)) = draws {
        let blend = |searched, drawn| -> Predictor {
            Blend::new([(searched, 1.0 - share), (drawn, share)], TRACKING).into()
        };
        let drawn = std::mem::take(&mut draws.trials);
        trials =
            trials.into_iter().zip(drawn).map(|(searched, drawn)| blend(searched, drawn)).collect();
        let (drawn, description) = draws.finish(found.leader())?;
        predictor = blend(predictor, drawn);
        choice += &format!("; {:.0}% of that is {description} around it", 100.0 * share);
    }
    Ok((Learned::new(predictor, trials, vec![choice]), own))
}

/// Searches on the folds while hidden states are near the loss of the `rival` probabilities or
/// closing on it; if they carry the blend, with `extra` work. Returns the most turns that a search
/// of all the data should then take.
fn search_while_it_pays(
    search: &mut HiddenSearch,
    (effort, extra): (Effort, Work),
    held_out: &HeldOut,
    rival: &[f64],
) -> Result<usize> {
    let (target, mut loss, mut gain, mut share) = (held_out.loss(rival), None, 0.0, 0.0);
    let (extra, mut turns) = (Budget::at(effort, extra), 0.0);
    while search.take_turn()? {
        turns += 1.0;
        if share < CARRYING {
            let own = held_out.probabilities(&search.trials(1));
            let now = held_out.loss(&own);
            gain = match loss.replace(now) {
                None => now - target,
                // On large data a round can outlast a turn.
                Some(before) if before == now => gain / 2.0,
                Some(before) => before - now,
            };
            share = held_out.share([&own, rival]);
            search.extend(if share >= CARRYING { extra.left() } else { 0.0 });
            if now - TURNS_TO_CATCH_UP * gain.max(0.0) > CONTENDING * target {
                break;
            }
        }
        let only_helps = share < CARRYING && turns >= TURNS_TO_CARRY * effort.scale().max(1.0);
        if only_helps || (search.has_settled() && loss <= Some(target)) {
            return Ok(0);
        }
    }
    let is_close = loss <= Some(CLOSE * target);
    Ok(if is_close { usize::MAX } else { usize::from(share >= SLIGHT_WEIGHT) })
}

/// The share that `more` models earn beside those whose held-out probabilities are `own`, unless it
/// is slight. Those then become the probabilities of the two together.
fn mix_in(more: &[Predictor], held_out: &HeldOut, own: &mut [f64]) -> Option<f64> {
    let more = held_out.probabilities(more);
    let share = Some(held_out.share([&more, own])).filter(|&share| share >= SLIGHT_SHARE)?;
    own.iter_mut().zip(more).for_each(|(own, more)| *own += share * (more - *own));
    Some(share)
}
