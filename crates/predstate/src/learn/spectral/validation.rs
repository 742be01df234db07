//! Choosing a dimension, and the strength of a repair, on held-out data.

use rayon::prelude::*;

use super::hankel::Hankel;
use super::regression::{USUAL_STRENGTH, check_size};
use crate::data::{Sequences, Shape};
use crate::infer::score::total_loss;
use crate::learn::{Fold, Learned, Task};
use crate::model::{Predictor, Process, Psr};
use crate::{Progress, Result};

/// Folds are used until this many steps are held out...
const ENOUGH_HELD_OUT: usize = 4000;
/// ...and a fold is judged on no more than that, or on this share of the data if that is more.
const JUDGED_SHARE: f64 = 0.02;
/// A step costs as much as there are symbols, so with more than this, fewer steps are judged.
const USUAL_SYMBOLS: usize = 1000;
/// The most steps that a fold's model trains on, at the usual effort.
const TRIED_STEPS: f64 = 600_000.0;
/// A stream is sampled in cuts of this length, since its parts may differ.
const CUT: usize = 500;
/// The strengths tried are the usual one times powers of this, within the range.
const STRENGTH_FACTOR: f64 = 3.0;
const STRENGTHS: std::ops::Range<f64> = 1e-4..30.0;
/// A dimension that the user gave is lowered only if that cuts the loss by this share.
const GAIN_TO_OVERRULE: f64 = 0.02;
/// Any other change must cut it by this share, so that a tie goes to the smaller model.
const GAIN_TO_GROW: f64 = 0.001;
/// The largest dimension that is tried unasked, and the most numbers in such a model.
const MOST_DIMENSIONS: usize = 64;
const MOST_NUMBERS: usize = 1 << 21;

/// A model for each fold in use.
#[derive(Clone)]
pub(super) struct FoldModels {
    pub models: Vec<Psr>,
    pub strength: f64,
    /// The total held-out log loss.
    pub loss: f64,
}

impl FoldModels {
    pub fn dimension(&self) -> Option<usize> {
        self.models.iter().map(Psr::dimension).max()
    }

    pub fn learned(self, model: Psr, choices: Vec<String>) -> Learned {
        Learned::new(model, self.models.into_iter().map(Predictor::from).collect(), choices)
    }
}

pub(super) struct Validator<'a> {
    pub folds: &'a [Fold],
    held_out: Vec<Sequences>,
    /// A sample of all the data, on which to check the final model.
    sample: Sequences,
    states: Option<usize>,
    shape: Shape,
    progress: Progress,
}

impl<'a> Validator<'a> {
    /// With more `care` it judges on that many times more steps, to tell closer models apart.
    pub fn new(task: &Task<'a>, care: usize) -> Self {
        let each = task.folds.first().map_or(1, |fold| fold.held_out.symbols().len().max(1));
        let folds = &task.folds[..ENOUGH_HELD_OUT.div_ceil(each).min(task.folds.len())];
        let steps = ENOUGH_HELD_OUT.max((JUDGED_SHARE * task.data.symbols().len() as f64) as usize);
        let symbols = task.data.shape().symbols.max(USUAL_SYMBOLS);
        let steps = (steps.max(care * ENOUGH_HELD_OUT) * USUAL_SYMBOLS / symbols).max(CUT);
        Self {
            folds,
            held_out: folds.iter().map(|fold| sample(&fold.held_out, steps)).collect(),
            sample: sample(task.data, steps),
            states: task.settings.states,
            shape: task.data.shape(),
            progress: task.progress.clone(),
        }
    }

    /// What each fold in use trains on, and last all the data, each with its counts.
    pub fn count(&self, task: &Task) -> Result<Vec<(Sequences, Hankel)>> {
        check_size(self.shape, self.most_dimensions())?;
        let most = (TRIED_STEPS * task.settings.effort.scale()) as usize;
        let parts = self.folds.par_iter().map(|fold| fold.train.first_steps(most));
        let count = |data: Sequences| {
            Hankel::count(&data, task.settings.depth, &task.progress).map(|counts| (data, counts))
        };
        parts.chain([task.data.clone()]).map(count).collect()
    }

    /// The largest dimension that [`choose_dimension`](Self::choose_dimension) may try.
    pub fn most_dimensions(&self) -> usize {
        let room = (MOST_NUMBERS / self.shape.pairs()).isqrt();
        self.states.unwrap_or(room.clamp(1, MOST_DIMENSIONS))
    }

    /// The total held-out log loss of a model for each fold.
    pub fn loss(&self, models: &[impl Process]) -> f64 {
        let losses =
            models.par_iter().zip(&self.held_out).map(|(model, data)| total_loss(model, data));
        losses.collect::<Vec<_>>().iter().sum()
    }

    /// The held-out log loss of one fold's model.
    pub fn fold_loss(&self, fold: usize, model: &Psr) -> f64 {
        total_loss(model, &self.held_out[fold])
    }

    /// Judges a model for each fold, at the best strength near the given one.
    pub fn tune(&self, mut models: Vec<Psr>, strength: f64) -> Result<FoldModels> {
        let factors = [STRENGTH_FACTOR, STRENGTH_FACTOR.recip()];
        let (strength, loss) = descend(strength, &factors, |strength| {
            self.progress.report("validating", 0.0)?;
            models.iter_mut().for_each(|model| set_strength(model, strength));
            Ok(self.loss(&models))
        })?;
        models.iter_mut().for_each(|model| set_strength(model, strength));
        Ok(FoldModels { models, strength, loss })
    }

    /// Gives the model of all the data its trials' strength, or more if it does worse than they
    /// even on its own data. Returns its loss on a sample of that.
    pub fn set_final_strength(&self, model: &mut Psr, trial: &FoldModels) -> Result<f64> {
        let (strength, loss) = descend(trial.strength, &[STRENGTH_FACTOR], |strength| {
            self.progress.report("validating", 1.0)?;
            set_strength(model, strength);
            Ok(total_loss(model, &self.sample))
        })?;
        set_strength(model, strength);
        Ok(loss)
    }

    /// Walks up and down from the user's dimension, or else from `guess`, while the loss falls.
    /// `attempt` is given a dimension and a strength to begin with. Returns the dimension too.
    pub fn choose_dimension<T: AsRef<FoldModels>>(
        &self,
        guess: usize,
        mut attempt: impl FnMut(usize, f64) -> Result<T>,
    ) -> Result<(usize, T)> {
        let first = self.states.unwrap_or(guess.min(self.most_dimensions()));
        let mut best = (first, attempt(first, USUAL_STRENGTH)?);
        if self.folds.is_empty() {
            return Ok(best);
        }
        let patience = if self.states.is_some() { 1 } else { 2 };
        let (mut dimension, mut misses) = (first, 0);
        while dimension < self.most_dimensions() && misses < patience {
            dimension = (dimension + dimension.div_ceil(3)).min(self.most_dimensions());
            let trial = attempt(dimension, best.1.as_ref().strength)?;
            let is_full_rank = trial.as_ref().dimension() == Some(dimension);
            misses += 1;
            if trial.as_ref().loss < best.1.as_ref().loss * (1.0 - GAIN_TO_GROW) {
                (best, misses) = ((dimension, trial), 0);
            }
            if !is_full_rank {
                break;
            }
        }
        let bar = if self.states.is_some() { 1.0 - GAIN_TO_OVERRULE } else { 1.0 + GAIN_TO_GROW };
        dimension = best.1.as_ref().dimension().unwrap_or(first);
        misses = if best.0 == first { 0 } else { patience };
        while dimension > 1 && misses < patience {
            dimension -= dimension.div_ceil(4);
            let (held, trial) = (best.1.as_ref(), attempt(dimension, best.1.as_ref().strength)?);
            // A model that leans on its repair for everything says nothing of the smaller ones.
            misses += usize::from(trial.as_ref().strength < 1.0);
            if trial.as_ref().loss < held.loss * bar {
                (best, misses) = ((dimension, trial), 0);
            }
        }
        Ok(best)
    }

    /// A model's dimension and how it came about, in a user's words.
    pub fn describe(&self, found: usize) -> String {
        match self.states {
            Some(asked) if found < asked => {
                format!("dimension {found}, lowered from {asked}, which the data cannot carry")
            }
            _ => format!("dimension {found}"),
        }
    }
}

impl AsRef<FoldModels> for FoldModels {
    fn as_ref(&self) -> &FoldModels {
        self
    }
}

pub(super) fn set_strength(model: &mut Psr, strength: f64) {
    model.repair.iter_mut().for_each(|repair| repair.strength = strength);
}

/// Multiplies a strength by the first factor that lowers the loss, for as long as it does.
fn descend(
    first: f64,
    factors: &[f64],
    mut loss_at: impl FnMut(f64) -> Result<f64>,
) -> Result<(f64, f64)> {
    let (mut strength, mut loss) = (first, loss_at(first)?);
    for factor in factors {
        while STRENGTHS.contains(&(strength * factor)) {
            let next = loss_at(strength * factor)?;
            if next >= loss {
                break;
            }
            (strength, loss) = (strength * factor, next);
        }
        if strength != first {
            break;
        }
    }
    Ok((strength, loss))
}

/// About `steps` steps: evenly spaced cuts of a stream, or else the first sequences.
fn sample(data: &Sequences, steps: usize) -> Sequences {
    let stride = data.symbols().len() / steps;
    if stride <= 1 {
        return data.clone();
    }
    if data.is_stream() {
        let cuts = data.iter().flat_map(|whole| {
            (0..whole.len()).step_by(CUT).map(move |at| whole.slice(at..whole.len().min(at + CUT)))
        });
        return data.with(cuts.step_by(stride));
    }
    data.first_steps(steps)
}
