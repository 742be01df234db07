//! The mixer's learner: choose the contexts, then train on all the data and on each fold.

mod chunks;
mod contexts;
mod describe;
mod schedule;
mod screen;
mod training;

use rayon::prelude::*;

use super::budget::{Budget, SECOND, Work};
use super::{Learned, Task};
use crate::model::{Mixer, Predictor};
use crate::{Result, random};

/// The most work of a fit at the usual effort. Most data stop gaining long before.
const WORK: Work = 6.0 * SECOND;
/// Folds are tried until they hold this many steps between them, since each needs its own counts.
const TRIED_STEPS: usize = 600_000;
/// On fewer steps than this a network is noisy, so it gains from an average.
const FEW_STEPS: f64 = 50_000.0;

/// Learns a mixer.
pub fn learn(task: &Task) -> Result<Learned> {
    task.progress.report("choosing contexts", 0.0)?;
    let chosen = contexts::choose(task.data, task.settings);
    let steps = task.data.symbols().len();
    let folds = task.folds.iter().take((TRIED_STEPS / steps.max(1)).max(1));
    let jobs: Vec<_> = [task.data].into_iter().chain(folds.map(|fold| &fold.train)).collect();
    let meter = training::Meter::new(&task.progress, jobs.len());
    let budget = Budget::at(task.settings.effort, WORK).share(1.0 / jobs.len() as f64);
    let train = |(index, data)| {
        let random = random::stream(task.settings.seed, index as u64);
        training::train(&chosen, data, budget, random, &meter)
    };
    let mut trials: Vec<Mixer> =
        jobs.into_par_iter().with_max_len(1).enumerate().map(train).collect::<Result<_>>()?;
    let mixer = trials.remove(0);
    let trials = trials.into_iter().map(Predictor::from).collect();
    Ok(Learned::new(mixer, trials, vec![describe::contexts(&chosen, task.vocabulary)]))
}

/// On little data, averages the networks of the folds into the mixer that [`learn`] returned.
pub(super) fn average_networks(learned: &mut Learned, task: &Task) {
    if (task.data.symbols().len() as f64) < FEW_STEPS * task.settings.effort.scale() {
        for trial in &learned.trials {
            if let (Predictor::Mixer(mixer), Predictor::Mixer(trial)) =
                (&mut learned.predictor, trial)
            {
                mixer.adopt_networks(trial);
            }
        }
    }
}
