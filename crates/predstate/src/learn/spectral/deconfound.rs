//! Learning from counts when the logging policy looked at the past.
//!
//! Such a policy's actions tell of the state, and those that it avoids have no counts, so averages
//! over words are biased. A likelihood is not, whatever the policy. So hidden states are fitted, and
//! the words are counted in their runs under blind actions: the g-formula, by simulation.

use rand::RngExt;
use rayon::prelude::*;

use super::basis::Basis;
use super::hankel::Hankel;
use super::validation::Validator;
use crate::data::{Sequences, Step};
use crate::learn::{Effort, Fold, Learned, Learner, Task, hidden};
use crate::model::{Predictor, Process};
use crate::random::{draw, stream};
use crate::{Progress, Result};

/// The share of the usual work that the search for hidden states is given.
const SEARCH_SCALE: f64 = 0.5;
/// The steps in which to look for a policy, and the steps to simulate: enough that their noise is
/// small beside that of most logs.
const STEPS: usize = 300_000;
/// The steps with which to judge, as a multiple of the usual.
const CARE: usize = 25;

/// Runs a learner on the log. If its policy was not blind, runs it on blind simulations too, and
/// keeps what predicts held-out data better. With both `states` and `depth` set, the user has chosen.
pub(super) fn learn(task: &Task, learner: fn(&Task) -> Result<Learned>) -> Result<Learned> {
    let is_fixed = task.settings.states.is_some() && task.settings.depth.is_some();
    if is_fixed || task.folds.is_empty() || is_blind(task.data, &task.progress)? {
        return learner(task);
    }
    let part = |stretch| Task { progress: task.progress.part(stretch), ..task.clone() };
    let direct = learner(&part(0.0..0.2))?;
    // A quick search finds hidden states that are no better than the biased counts.
    let effort =
        if task.settings.effort == Effort::Quick { Effort::Normal } else { task.settings.effort };
    let settings = Learner { states: None, iterations: None, effort, ..task.settings.clone() };
    let hidden =
        hidden::best_single(&Task { settings: &settings, ..part(0.2..0.8) }, SEARCH_SCALE)?;
    let of_fold = |(model, fold): (&Predictor, &Fold)| Fold {
        train: simulate(model, task),
        held_out: fold.held_out.clone(),
    };
    let folds: Vec<_> = hidden.trials.par_iter().zip(task.folds).map(of_fold).collect();
    let data = simulate(&hidden.predictor, task);
    let mut simulated = learner(&Task { data: &data, folds: &folds, ..part(0.8..1.0) })?;
    let (validator, both) =
        (Validator::new(task, CARE), direct.trials.len().min(simulated.trials.len()));
    if validator.loss(&direct.trials[..both]) <= validator.loss(&simulated.trials[..both]) {
        return Ok(direct);
    }
    let why =
        "the log's actions depend on the past, so the counts are from blind runs of hidden states";
    simulated.choices.insert(simulated.choices.len().min(2), why.to_owned());
    Ok(simulated)
}

/// Whether the actions were chosen without a look at the past.
pub fn is_blind(data: &Sequences, progress: &Progress) -> Result<bool> {
    if data.shape().actions == 1 {
        return Ok(true);
    }
    let counts = Hankel::count(&data.first_steps(STEPS), None, progress)?;
    Ok(Basis::new(&counts, 1).policy.memory == 0)
}

/// Runs under uniform actions. One stops at an event that nothing follows in the log, or at the
/// log's greatest length.
fn simulate(model: &Predictor, task: &Task) -> Sequences {
    let (log, shape, random) = (task.data, task.data.shape(), &mut stream(task.settings.seed, 0));
    let mut goes_on = vec![log.is_stream(); shape.symbols];
    for pair in log.iter().flat_map(|sequence| sequence.symbols.windows(2)) {
        goes_on.get_mut(pair[0] as usize).into_iter().for_each(|goes_on| *goes_on = true);
    }
    let longest = log.iter().fold(1, |longest, sequence| sequence.len().max(longest));
    let length = if log.is_stream() { STEPS } else { longest.min(STEPS) };
    let (mut runs, mut next) = (log.with([]), vec![0.0; shape.symbols]);
    while runs.symbols().len() < STEPS {
        let (mut state, mut is_running) = (model.start(), true);
        let steps = std::iter::from_fn(|| {
            let action = is_running.then(|| random.random_range(0..shape.actions as u32))?;
            model.distribution(&mut state, action, &mut next);
            let step = Step { action, symbol: draw(&next, random) as u32 };
            model.advance(&mut state, step);
            is_running = goes_on[step.symbol as usize];
            Some(step)
        });
        runs.push(steps.take(length), 1.0);
    }
    runs
}
