//! The best single linear PSR: a spectral start and a hidden-state start, each optimized for as long
//! as held-out data approves.

use std::borrow::Cow;

use rayon::prelude::*;

use super::lbfgs::ascend;
use super::regression::Rates;
use super::sharpen::sharpened;
use super::validation::{FoldModels, Validator, set_strength};
use crate::data::Sequences;
use crate::kernel::{add_scaled, normalize};
use crate::learn::{Learned, Task, hidden};
use crate::model::{Predictor, Process, Psr};
use crate::wording::counted;
use crate::{Matrix, Result};

/// The share of the usual work that the search for hidden states is given.
const SEARCH_SCALE: f64 = 0.5;
/// The multiplications that one ascent may take at the usual effort, and the most steps.
const WORK: f64 = 1.5e9;
const MOST_STEPS: usize = 40;
/// An ascent that cannot afford this many steps is not begun.
const FEWEST_STEPS: usize = 4;
/// The most numbers in a model that is optimized: L-BFGS keeps some twenty copies.
const MOST_NUMBERS: usize = 1 << 20;
/// Steps that may pass without a gain on held-out data.
const PATIENCE: usize = 5;
/// Hidden states need no repair, so theirs is only strong enough to keep the slope smooth.
const LIGHT_STRENGTH: f64 = 1e-3;
/// Hidden states are valid by construction. A signed model takes their place only if it is ahead
/// by this many nats in all on held-out data, which chance seldom gives.
const CONVINCING_NATS: f64 = 8.0;
/// An ascent of all the data stops when a step gains less than this, in nats an event.
const TOLERANCE: f64 = 1e-6;

/// A model of all the data, and the ascent that its trials approve.
struct Start {
    origin: Psr,
    name: &'static str,
    trial: FoldModels,
    steps: usize,
}

/// Learns one linear PSR by likelihood.
pub fn psr(task: &Task) -> Result<Learned> {
    let part = |stretch| Task { progress: task.progress.part(stretch), ..task.clone() };
    let mut found = hidden::best_single(&part(0.0..0.6), SEARCH_SCALE)?;
    let (of_spectral, of_ascent) = (part(0.6..0.8), part(0.8..1.0));
    let validator = Validator::new(&of_spectral, 5);
    let (origin, trial, _) = sharpened(&of_spectral, &validator)?;
    let mut best = Start::try_out(origin, "the spectral solution", trial, &validator, &of_ascent)?;
    let states = match &found.predictor {
        Predictor::Hmm(hmm) => hmm.states(),
        other => linear(other)?.dimension(),
    };
    if affordable_steps(states, &of_ascent) > 0 {
        let models = found.trials.iter().zip(validator.folds);
        let models = models.map(|(model, fold)| with_repair(model, &fold.train));
        let models = models.collect::<Result<Vec<_>>>()?;
        let trial = FoldModels { loss: validator.loss(&models), models, strength: LIGHT_STRENGTH };
        let origin = with_repair(&found.predictor, task.data)?;
        let start = Start::try_out(origin, "hidden states", trial, &validator, &of_ascent)?;
        best = if start.trial.loss < best.trial.loss { start } else { best };
    }
    if best.trial.loss + CONVINCING_NATS < validator.loss(&found.trials) {
        return best.follow(&validator, &of_ascent);
    }
    found.choices.insert(0, validator.describe(states));
    found.choices.push("no signed operators, since they did no better on held-out data".to_owned());
    Ok(found)
}

fn linear(model: &Predictor) -> Result<Cow<'_, Psr>> {
    model.to_psr().expect("hidden states are linear")
}

impl Start {
    /// Ascends on each fold, and keeps the number of steps that is best over them all.
    fn try_out(
        origin: Psr,
        name: &'static str,
        trial: FoldModels,
        validator: &Validator,
        task: &Task,
    ) -> Result<Self> {
        let ascend_fold = |(fold, first): (usize, &Psr)| {
            let most = affordable_steps(first.dimension(), task);
            let mut path = vec![(validator.fold_loss(fold, first), first.clone())];
            let mut lowest = 0;
            if most > 0 {
                ascend(first, &validator.folds[fold].train, &task.progress, |model, _| {
                    path.push((validator.fold_loss(fold, &model), model));
                    let step = path.len() - 1;
                    lowest = if path[step].0 < path[lowest].0 { step } else { lowest };
                    step < most.min(lowest + PATIENCE)
                })?;
            }
            Ok(path)
        };
        let paths = trial.models.par_iter().enumerate().map(ascend_fold);
        let paths = paths.collect::<Result<Vec<_>>>()?;
        let after = |steps: usize| paths.iter().map(move |path| &path[steps.min(path.len() - 1)]);
        let loss = |steps| after(steps).map(|(loss, _)| loss).sum::<f64>();
        let longest = paths.iter().map(Vec::len).max().unwrap_or(0);
        let steps = (0..longest).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(0);
        let models = after(steps).map(|(_, model)| model.clone()).collect();
        Ok(Self { origin, name, trial: FoldModels { models, loss: loss(steps), ..trial }, steps })
    }

    /// Takes the approved steps on all the data.
    fn follow(self, validator: &Validator, task: &Task) -> Result<Learned> {
        let least_gain = task.settings.tolerance.unwrap_or(TOLERANCE) * task.data.weighted_steps();
        let (mut model, mut objectives) = (self.origin.clone(), Vec::new());
        if self.steps > 0 {
            ascend(&self.origin, task.data, &task.progress, |next, objective| {
                let gains = objectives.last().is_none_or(|last| objective - last >= least_gain);
                model = next;
                objectives.push(objective);
                gains && objectives.len() < self.steps
            })?;
        }
        let steps = counted(objectives.len(), "step");
        let route = format!("{steps} up the likelihood from {}", self.name);
        let choices = vec![validator.describe(model.dimension()), route];
        Ok(Learned { log_likelihoods: objectives, ..self.trial.learned(model, choices) })
    }
}

fn affordable_steps(size: usize, task: &Task) -> usize {
    let shape = task.data.shape();
    let numbers = shape.pairs() * size * size;
    let events = task.data.symbols().len();
    let pass = (events * size * (3 * size + 4 * shape.symbols) + 50 * numbers) as f64;
    // Work grows slowly with the data, as it does in the search for hidden states.
    let work = WORK * task.settings.effort.scale() * (events as f64 / 2e4).clamp(1.0, 8.0);
    let steps = Some(MOST_STEPS.min((work / pass) as usize)).filter(|&steps| steps >= FEWEST_STEPS);
    if numbers > MOST_NUMBERS { 0 } else { task.settings.iterations.or(steps).unwrap_or(0) }
}

/// Hidden states with a light repair, whose anchors are the average belief after each step.
fn with_repair(model: &Predictor, data: &Sequences) -> Result<Psr> {
    let mut model = linear(model)?.into_owned();
    let (shape, start) = (model.shape(), model.start_vector());
    let mut anchors = Matrix::from_fn(shape.pairs(), start.len(), |_, j| start[j]);
    for sequence in data.iter() {
        let mut state = model.start();
        for step in sequence.steps() {
            model.advance(&mut state, step);
            if let Some(pair) = shape.pair(step) {
                add_scaled(anchors.row_mut(pair), sequence.weight, &state.vector);
            }
        }
    }
    for pair in 0..shape.pairs() {
        normalize(anchors.row_mut(pair));
    }
    model.repair = Some(Rates::of(data).repair(anchors));
    set_strength(&mut model, LIGHT_STRENGTH);
    Ok(model)
}
