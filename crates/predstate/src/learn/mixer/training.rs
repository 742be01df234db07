//! Counts the data, and trains a network on predictions that did not see their own data: a group
//! of chunks is taken out of the counts, predicted from the rest, and put back.

use std::sync::atomic::{AtomicU64, Ordering};

use rand::seq::SliceRandom;

use super::chunks::{self, Chunk, walk};
use super::schedule::Schedule;
use crate::data::Sequences;
use crate::learn::budget::{Budget, Work};
use crate::model::Mixer;
use crate::model::mixer::{Activations, ContextSet, CountTable, Network, Trainer, Votes};
use crate::random::Random;
use crate::{Progress, Result};

/// A group is about this share of the data. Were it one sequence, counts one short of the usual would
/// give the answer away.
const GROUPS: usize = 10;
/// The most steps in a group, and between two reports of progress.
const GROUP_STEPS: usize = 1 << 14;
/// The most steps counted.
const COUNTED_STEPS: usize = 4_000_000;
/// More passes than this only learn the data by heart.
const PASSES: usize = 4;
/// The data is passed over again only until this many steps have been trained on.
const REPEATED_STEPS: usize = 500_000;
/// Small data is learned in smaller batches, so as to make about this many updates.
const FEWEST_UPDATES: usize = 128;
/// The steps between two updates.
const BATCH: usize = 32;
/// How far the first update moves a weight. The rate then falls in a line to 0.
const FIRST_RATE: f64 = 0.004;

/// The work of each vector that `Votes::work` counts, over a whole step of training, as timed.
const WORK_A_VECTOR: Work = 10.0;

/// The progress of several jobs at once.
pub(super) struct Meter<'a> {
    progress: &'a Progress,
    jobs: usize,
    millionths: AtomicU64,
}

impl<'a> Meter<'a> {
    pub fn new(progress: &'a Progress, jobs: usize) -> Self {
        Self { progress, jobs, millionths: AtomicU64::new(0) }
    }

    /// Reports that a further share of one job is done.
    fn advance(&self, share: f64) -> Result<()> {
        let done = self.millionths.fetch_add((share * 1e6) as u64, Ordering::Relaxed);
        self.progress.report("mixing contexts", done as f64 / 1e6 / self.jobs as f64)
    }
}

/// Trains a mixer of one network, within a budget.
pub(super) fn train(
    contexts: &ContextSet,
    data: &Sequences,
    budget: Budget,
    mut random: Random,
    meter: &Meter,
) -> Result<Mixer> {
    let chunks = chunks::cut(data, &mut random);
    let mut table = CountTable::new(contexts, data);
    let counted = count(contexts, &mut table, &chunks, meter)?;
    let mut copies = chunks::copies(counted, &mut random);
    let steps = chunks::steps(&copies);
    let mean_weight =
        copies.iter().map(|copy| copy.steps.weight).sum::<f64>() / copies.len() as f64;

    let most_steps = (PASSES * steps).min(steps.max(REPEATED_STEPS)).max(1);
    let mut schedule = Schedule::new(most_steps, budget);
    let mut network = Network::new(contexts, &mut random);
    let mut trainer = Trainer::new(&network, (most_steps / FEWEST_UPDATES).clamp(1, BATCH));
    let (mut votes, mut activations) = (Votes::default(), Activations::default());
    for _pass in 0..most_steps.div_ceil(steps.max(1)) {
        copies.shuffle(&mut random);
        let mut left = &copies[..];
        while !left.is_empty() && schedule.done() < 1.0 {
            let group = chunks::take(&mut left, (steps / GROUPS).min(GROUP_STEPS));
            let before = schedule.done();
            add(contexts, &mut table, group, -1);
            for &chunk in group {
                let weight = (chunk.steps.weight / mean_weight) as f32;
                walk(contexts, chunk, |history, action, keys, rank| {
                    if schedule.done() >= 1.0 {
                        return;
                    }
                    votes.gather(contexts, &table, history, action, keys);
                    history.cache(contexts, keys, rank);
                    network.forward(&votes, &mut activations);
                    let (target, _) = votes.candidates.locate(&table, rank);
                    trainer.rate = (FIRST_RATE * (1.0 - schedule.done())) as f32;
                    let own = trainer.learn(&mut network, &votes, &mut activations, target, weight);
                    let work = WORK_A_VECTOR * votes.work() as Work;
                    schedule.note(weight, own, votes.backoff_probability(target), work);
                });
            }
            add(contexts, &mut table, group, 1);
            meter.advance(schedule.done() - before)?;
        }
    }
    Ok(Mixer::new(contexts.clone(), table, network))
}

/// Counts chunks while the table has room, and returns those counted.
fn count<'s, 'a>(
    contexts: &ContextSet,
    table: &mut CountTable,
    chunks: &'s [Chunk<'a>],
    meter: &Meter,
) -> Result<&'s [Chunk<'a>]> {
    let (mut left, mut steps) = (chunks, 0);
    while !left.is_empty() && !table.is_full() && steps < COUNTED_STEPS {
        let group = chunks::take(&mut left, GROUP_STEPS);
        add(contexts, table, group, 1);
        steps += chunks::steps(group);
        meter.advance(0.0)?;
    }
    Ok(&chunks[..chunks.len() - left.len()])
}

/// Puts chunks into the counts, or with a sign of −1 takes them out.
fn add(contexts: &ContextSet, table: &mut CountTable, chunks: &[Chunk], sign: i32) {
    for &chunk in chunks {
        let amount = sign * table.amount(chunk.steps.weight);
        walk(contexts, chunk, |_, _, keys, rank| table.add(contexts, keys, rank, amount));
    }
}
