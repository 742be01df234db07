//! Hidden Markov models and POMDPs by Baum-Welch, with the number of states chosen on held-out data.

mod baum_welch;
mod forms;

use std::marker::PhantomData;

pub use baum_welch::{BaumWelch, Run};
pub use forms::Trainable;
use rayon::prelude::*;

use super::{Emit, Fold, Learned, Task};
use crate::data::Sequences;
use crate::kernel::dot;
use crate::model::{Hmm, Psr};
use crate::wording::counted;
use crate::{Progress, Result, limits, random};

/// The numbers of states to try, in turn.
const SIZES: [usize; 16] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256];
/// The search ends after this many sizes in a row are no better.
const PATIENCE: usize = 3;
/// A larger model must predict held-out data better by this, in nats a step.
const WORTH_MORE_STATES: f64 = 5e-4;
/// Multiplications for the search at normal effort, and again for the final model: a few seconds.
const WORK: f64 = 3e11;
/// The share of that for each size that is tried.
const SHARE_OF_A_SIZE: f64 = 0.15;
/// Starts are compared, and sizes chosen, on at most this many steps at normal effort.
const SAMPLE_STEPS: f64 = 200_000.0;
const USUAL_RESTARTS: f64 = 8.0;
const MOST_PASSES: usize = 1000;
/// After fewer passes than this, a start's likelihood says little of where it will end.
const TELLING_PASSES: usize = 40;
/// A model that was trained on a sample gets at least this many passes over all the data.
const FINISHING_PASSES: usize = 5;

/// Learns the form of model that the settings ask for.
pub fn learn(task: &Task) -> Result<Learned> {
    match task.settings.emit {
        Emit::States => Search::<Hmm>::new(task).learn(),
        Emit::Transitions => Search::<Psr>::new(task).learn(),
    }
}

struct Search<'a, M> {
    task: &'a Task<'a>,
    em: BaumWelch,
    work: f64,
    form: PhantomData<M>,
}

/// One number of states, tried on the first few folds.
struct Tried<M> {
    states: usize,
    models: Vec<M>,
    /// Nats a held-out step, a fold at a time.
    losses: Vec<f64>,
    work: f64,
}

impl<'a, M: Trainable> Search<'a, M> {
    fn new(task: &'a Task) -> Self {
        let (settings, usual) = (task.settings, BaumWelch::default());
        let em = BaumWelch {
            prior: settings.prior.unwrap_or(usual.prior),
            tolerance: settings.tolerance.unwrap_or(usual.tolerance),
        };
        Self { task, em, work: WORK * settings.effort.scale(), form: PhantomData }
    }

    fn learn(&self) -> Result<Learned> {
        let Task { settings, data, progress, .. } = self.task;
        let fewer = hint!("ask for fewer states with {states}, or use {method=ctw}");
        let size = M::size(data.shape(), settings.states.unwrap_or(1));
        limits::PARAMETERS.check(size).map_err(|error| error.help(&fewer))?;
        let is_spelled_out = settings.iterations.is_some()
            && (settings.tolerance, settings.restarts) == (Some(0.0), Some(1));
        let untried = |states| Tried { states, models: Vec::new(), losses: Vec::new(), work: 0.0 };
        let (tried, why) = match settings.states {
            Some(states) if is_spelled_out => (untried(states), "as asked"),
            Some(states) => {
                (self.try_size(states, self.work / 2.0, &progress.part(0.0..0.5))?, "as asked")
            }
            None if self.task.folds.is_empty() => {
                (untried(1), "since there is too little data to test more")
            }
            None => self.choose_size(&progress.part(0.0..0.5))?,
        };
        let rest = progress.part(if tried.models.is_empty() { 0.0..1.0 } else { 0.5..1.0 });
        // The trial model is one more start, unless the starts were asked for.
        let proven = tried.models.first().filter(|_| settings.restarts.is_none());
        let (run, starts) = self.fit(data, tried.states, proven, self.work, &rest)?;
        let choices = self.describe(tried.states, why, starts, &run);
        let trials = tried.models.into_iter().map(Into::into).collect();
        Ok(Learned {
            log_likelihoods: run.log_likelihoods,
            converged: Some(run.converged),
            ..Learned::new(run.model, trials, choices)
        })
    }

    fn choose_size(&self, progress: &Progress) -> Result<(Tried<M>, &'static str)> {
        let share = self.work * SHARE_OF_A_SIZE;
        let mut best = self.try_size(SIZES[0], share, &progress.part(0.0..0.0))?;
        let (mut spent, mut misses) = (best.work, 0);
        for &states in &SIZES[1..] {
            let least = self.pass_work(&self.sample(&self.task.folds[0].train), states)
                * TELLING_PASSES as f64;
            let fits = M::size(self.task.data.shape(), states) <= limits::PARAMETERS.most;
            if misses == PATIENCE || !fits || spent + least > self.work {
                break;
            }
            let done = spent / self.work;
            let tried = self.try_size(states, share, &progress.part(done..done))?;
            spent += tried.work;
            let gains: Vec<_> =
                best.losses.iter().zip(&tried.losses).map(|(old, new)| old - new).collect();
            match gains.iter().sum::<f64>() > WORTH_MORE_STATES * gains.len() as f64 {
                true => (best, misses) = (tried, 0),
                false => misses += 1,
            }
        }
        let why = match misses {
            0 => "the most that were tried; more may predict better (see --effort and --states)",
            _ => "which predicted held-out data best",
        };
        Ok((best, why))
    }

    /// Uses as many folds as the work allows each a full search.
    fn try_size(&self, states: usize, work: f64, progress: &Progress) -> Result<Tried<M>> {
        let full =
            self.pass_work(self.task.data, states) * USUAL_RESTARTS * 4.0 * TELLING_PASSES as f64;
        let count = ((work / full) as usize).max(1).min(self.task.folds.len());
        let on_fold = |Fold { train, held_out }: &Fold| {
            let (train, held_out) = (self.sample(train), self.sample(held_out));
            let (run, starts) = self.fit(&train, states, None, work / count as f64, progress)?;
            let chain = run.model.as_chain();
            let logs =
                chain.watched(&progress.part(1.0..1.0), "testing hidden states", |chain| {
                    chain.log_likelihoods(&held_out)
                })?;
            let loss = -dot(&logs, held_out.weights()) / held_out.weighted_steps();
            let one_run = self.pass_work(&train, states) * run.log_likelihoods.len() as f64;
            Ok((run.model, (loss, (one_run * starts as f64).min(work / count as f64).max(one_run))))
        };
        let (models, (losses, works)): (_, (_, Vec<f64>)) =
            self.task.folds[..count].par_iter().map(on_fold).collect::<Result<_>>()?;
        Ok(Tried { states, models, losses, work: works.iter().sum() })
    }

    /// Races the starts on a sample with half the work, and finishes the best on all the data.
    /// Returns it with the number of starts.
    fn fit(
        &self,
        data: &Sequences,
        states: usize,
        proven: Option<&M>,
        work: f64,
        progress: &Progress,
    ) -> Result<(Run<M>, usize)> {
        let settings = self.task.settings;
        let start =
            |index| M::random(data, states, &mut random::stream(settings.seed, index as u64));
        let most = settings.iterations.unwrap_or(MOST_PASSES);
        let allowed = |least| {
            settings.iterations.unwrap_or(
                ((work / self.pass_work(data, states)) as usize).clamp(least, MOST_PASSES),
            )
        };
        if settings.restarts == Some(1) {
            return Ok((
                self.em.train(
                    Run::starting_at(start(0)),
                    data,
                    allowed(TELLING_PASSES),
                    progress,
                )?,
                1,
            ));
        }
        let sample = self.sample(data);
        let affordable = (work / 2.0 / self.pass_work(&sample, states)) as usize;
        let usual = if states == 1 {
            1
        } else {
            (USUAL_RESTARTS * settings.effort.scale()).ceil() as usize
        };
        let restarts = settings.restarts.unwrap_or((affordable / TELLING_PASSES).clamp(1, usual));
        let (starts, passes) = (
            restarts + usize::from(proven.is_some()),
            (affordable / restarts).max(TELLING_PASSES).min(most),
        );
        let race = |index| {
            let model = proven.filter(|_| index == restarts).map_or_else(|| start(index), M::clone);
            self.em.train(Run::starting_at(model), &sample, passes, &progress.part(0.0..0.5))
        };
        let last = |run: &Run<M>| run.log_likelihoods[run.log_likelihoods.len() - 1];
        let better = |a: Run<M>, b: Run<M>| Ok(if last(&b) > last(&a) { b } else { a });
        let best = (0..starts)
            .into_par_iter()
            .map(race)
            .try_reduce_with(better)
            .expect("one start or more")?;
        let (best, passes) = match sample.symbols().len() == data.symbols().len() {
            true => (best, allowed(passes)),
            false => (Run::starting_at(best.model), allowed(FINISHING_PASSES)),
        };
        Ok((self.em.train(best, data, passes, &progress.part(0.5..1.0))?, starts))
    }

    /// The first steps of data that is already shuffled.
    fn sample(&self, data: &Sequences) -> Sequences {
        data.first_steps((SAMPLE_STEPS * self.task.settings.effort.scale()) as usize)
    }

    /// The time of a pass and its M-step, counted in multiplications of the kernel.
    fn pass_work(&self, data: &Sequences, states: usize) -> f64 {
        let shares_a_matrix = self.task.settings.emit == Emit::States && data.shape().actions == 1;
        let step = 3 * (states + 6).pow(2) * if shares_a_matrix { 1 } else { 2 };
        data.symbols().len() as f64 * step as f64 + 200.0 * M::size(data.shape(), states) as f64
    }

    fn describe(&self, states: usize, why: &str, starts: usize, run: &Run<M>) -> Vec<String> {
        let kind =
            if self.task.data.shape().actions > 1 { "a POMDP" } else { "a hidden Markov model" };
        let form = match self.task.settings.emit {
            Emit::States => "",
            Emit::Transitions => " that emits on transitions",
        };
        let passes = run.log_likelihoods.len();
        let origin = if starts == 1 {
            "one random start".to_owned()
        } else {
            format!("the best of {starts} starts")
        };
        let outcome = match run.converged {
            true => format!("which converged at pass {passes}"),
            false => {
                format!("which had not converged by pass {passes} (allow more with --iterations)")
            }
        };
        vec![
            format!("{kind}{form} with {}, {why}", counted(states, "state")),
            format!("{origin}, {outcome}"),
        ]
    }
}
