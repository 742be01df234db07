//! The mixer's learner: choose the contexts, then train on all the data and on each fold.

mod contexts;
mod describe;
mod pieces;
mod schedule;
mod screen;
mod training;

use rayon::prelude::*;

use super::{Learned, Task};
use crate::model::{Mixer, Predictor};
use crate::{Result, random};

/// The work of a fit at normal effort, in the units of `Votes::work`: about six core-seconds.
const WORK: f64 = 6e8;
/// Folds are tried until they hold this many steps between them, since each needs its own counts.
const TRIED_STEPS: usize = 600_000;
/// On fewer steps than this a network is noisy, so the model averages those of the folds too.
const FEW_STEPS: f64 = 50_000.0;

/// Learns a mixer.
pub fn learn(task: &Task) -> Result<Learned> {
    task.progress.report("choosing contexts", 0.0)?;
    let layout = contexts::choose(task.data, task.settings);
    let (steps, effort) = (task.data.symbols().len(), task.settings.effort.scale());
    let folds = task.folds.iter().take((TRIED_STEPS / steps.max(1)).max(1));
    let jobs: Vec<_> = [task.data].into_iter().chain(folds.map(|fold| &fold.train)).collect();
    let meter = training::Meter::new(&task.progress, jobs.len());
    let work = WORK * effort / jobs.len() as f64;
    let train = |(index, data)| {
        training::train(
            &layout,
            data,
            work,
            random::stream(task.settings.seed, index as u64),
            &meter,
        )
    };
    let mut trials: Vec<Mixer> =
        jobs.into_par_iter().with_max_len(1).enumerate().map(train).collect::<Result<_>>()?;
    let mut mixer = trials.remove(0);
    if (steps as f64) < FEW_STEPS * effort {
        trials.iter().for_each(|trial| mixer.adopt_networks(trial));
    }
    let trials = trials.into_iter().map(Predictor::from).collect();
    Ok(Learned::new(mixer, trials, vec![describe::layout(&layout, task.vocabulary)]))
}
