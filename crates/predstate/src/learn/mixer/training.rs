//! Counts the data, and trains a network on predictions that did not see their own data: a group
//! of pieces is taken out of the counts, predicted from the rest, and put back.

use std::sync::atomic::{AtomicU64, Ordering};

use rand::seq::SliceRandom;

use super::pieces::{self, Piece, walk};
use super::schedule::Schedule;
use crate::data::Sequences;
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

/// Trains a mixer of one network, in at most the given work.
pub(super) fn train(
    layout: &ContextSet,
    data: &Sequences,
    most_work: f64,
    mut random: Random,
    meter: &Meter,
) -> Result<Mixer> {
    let pieces = pieces::cut(data, &mut random);
    let mut table = CountTable::new(layout, data);
    let counted = count(layout, &mut table, &pieces, meter)?;
    let mut copies = pieces::copies(counted, &mut random);
    let steps = pieces::steps(&copies);
    let mean_weight =
        copies.iter().map(|copy| copy.steps.weight).sum::<f64>() / copies.len() as f64;

    let most_steps = (PASSES * steps).min(steps.max(REPEATED_STEPS)).max(1);
    let mut schedule = Schedule::new(most_steps, most_work);
    let mut network = Network::new(layout, &mut random);
    let mut trainer = Trainer::new(&network, (most_steps / FEWEST_UPDATES).clamp(1, BATCH));
    let (mut evidence, mut activations) = (Votes::default(), Activations::default());
    for _pass in 0..most_steps.div_ceil(steps.max(1)) {
        copies.shuffle(&mut random);
        let mut left = &copies[..];
        while !left.is_empty() && schedule.done() < 1.0 {
            let group = pieces::take(&mut left, (steps / GROUPS).min(GROUP_STEPS));
            let before = schedule.done();
            add(layout, &mut table, group, -1);
            for &piece in group {
                let weight = (piece.steps.weight / mean_weight) as f32;
                walk(layout, piece, |history, action, keys, rank| {
                    if schedule.done() >= 1.0 {
                        return;
                    }
                    evidence.gather(layout, &table, history, action, keys);
                    history.cache(layout, keys, rank);
                    network.forward(&evidence, &mut activations);
                    let (target, _) = evidence.candidates.locate(&table, rank);
                    trainer.rate = (FIRST_RATE * (1.0 - schedule.done())) as f32;
                    let own =
                        trainer.learn(&mut network, &evidence, &mut activations, target, weight);
                    schedule.note(
                        weight,
                        own,
                        evidence.backoff_probability(target),
                        evidence.work(),
                    );
                });
            }
            add(layout, &mut table, group, 1);
            meter.advance(schedule.done() - before)?;
        }
    }
    Ok(Mixer::new(layout.clone(), table, network))
}

/// Counts pieces while the table has room, and returns those counted.
fn count<'s, 'a>(
    layout: &ContextSet,
    table: &mut CountTable,
    pieces: &'s [Piece<'a>],
    meter: &Meter,
) -> Result<&'s [Piece<'a>]> {
    let (mut left, mut steps) = (pieces, 0);
    while !left.is_empty() && !table.is_full() && steps < COUNTED_STEPS {
        let group = pieces::take(&mut left, GROUP_STEPS);
        add(layout, table, group, 1);
        steps += pieces::steps(group);
        meter.advance(0.0)?;
    }
    Ok(&pieces[..pieces.len() - left.len()])
}

/// Puts pieces into the counts, or with a sign of −1 takes them out.
fn add(layout: &ContextSet, table: &mut CountTable, pieces: &[Piece], sign: i32) {
    for &piece in pieces {
        let amount = sign * table.amount(piece.steps.weight);
        walk(layout, piece, |_, _, keys, rank| table.add(layout, keys, rank, amount));
    }
}
