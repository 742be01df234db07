//! One line of search: split states, run EM, merge states, and go on from the result if its
//! evidence is about as high.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::corpus::{divide, steps_in};
use super::em::Em;
use super::prior::Estimate;
use super::reshape::choose_merges;
use super::tally::Tally;
use crate::kernel::beam::Piece;
use crate::random::Random;
use crate::{Progress, Result};

/// A difference in evidence under this many nats is no difference.
pub(super) const LEAST_GAIN: f64 = 1.0;
/// A result that is worse by this many nats is still gone on from, with probability `1/e`.
const TEMPERATURE: f64 = 10.0;
/// Passes after a split, growing to three times as many as rounds fail.
const EXPLORING_PASSES: usize = 30;
/// Passes before the first merge, after each, and after the last.
const SETTLING_PASSES: [usize; 3] = [14, 5, 6];
/// New states are explored on a sample of this many steps for each state.
const STEPS_FOR_A_STATE: usize = 2_000;
/// The last fit to all the data makes about this many steps, over all its passes.
const REFITTING_STEPS: usize = 15_000_000;
const MOST_KEPT: usize = 4;

/// A model with its log-evidence: its log-likelihood less the cost of stating it.
#[derive(Clone)]
pub(super) struct Candidate {
    pub tally: Tally,
    pub evidence: f64,
}

/// How far a search may go.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// The most states while exploring.
    pub room: usize,
    /// The most states in a result.
    pub states: usize,
    /// The first round splits until it has this many states.
    pub opening: usize,
}

pub(super) struct Search {
    /// The best candidates that it met, one of each size, best first.
    pub kept: Vec<Candidate>,
    /// Rounds since the best last gained.
    pub failures: usize,
    pub em: Em,
    /// Where the next round starts.
    current: Candidate,
    /// Whether the last round grew the model by a good part, so that the next splits every state.
    is_growing: bool,
    bounds: Bounds,
    random: Random,
}

impl Search {
    pub fn new(tally: Tally, bounds: Bounds, random: Random, progress: Progress) -> Self {
        let em = Em::new(&tally, progress);
        let current = Candidate { tally, evidence: f64::NEG_INFINITY };
        Self {
            kept: vec![current.clone()],
            failures: 0,
            em,
            current,
            is_growing: true,
            bounds,
            random,
        }
    }

    pub fn best(&self) -> &Candidate {
        &self.kept[0]
    }

    /// Takes up other data, refitting the best that it has found.
    pub fn move_to(&mut self, pieces: &[Piece]) -> Result<()> {
        let mut tally = self.kept.swap_remove(0).tally;
        self.kept.clear();
        self.em.climb(&mut tally, pieces, 1, Estimate::EXPLORING)?;
        self.current = self.settle(tally, pieces, SETTLING_PASSES[2])?;
        self.failures = 0;
        Ok(())
    }

    /// Refits the best to more data, with no further search to follow.
    pub fn refit(&mut self, pieces: &[Piece]) -> Result<()> {
        self.kept.truncate(1);
        let passes = (REFITTING_STEPS / steps_in(pieces)).clamp(3, EXPLORING_PASSES);
        self.em.climb(&mut self.kept[0].tally, pieces, passes, Estimate::Posterior).map(drop)
    }

    /// Tries one change of structure.
    pub fn round(&mut self, pieces: &[Piece]) -> Result<()> {
        let record = self.best().evidence;
        let grown = self.grow(pieces)?;
        let found = self.shrink(grown, pieces)?;
        let gain = found.evidence - self.current.evidence;
        self.is_growing = gain > 0.0 && 4 * found.tally.states() >= 5 * self.current.tally.states();
        self.failures =
            if self.best().evidence > record + LEAST_GAIN { 0 } else { self.failures + 1 };
        if gain > TEMPERATURE * self.random.random::<f64>().ln() {
            self.current = found;
        }
        Ok(())
    }

    /// Splits some states, and lets EM find a use for the halves.
    fn grow(&mut self, pieces: &[Piece]) -> Result<Candidate> {
        let mut tally = self.current.tally.clone();
        let share = if self.is_growing { 1.0 } else { self.random.random_range(0.1..1.2) };
        let passes = EXPLORING_PASSES * (5 + self.failures.min(10)) / 5;
        let opening = std::mem::take(&mut self.bounds.opening).min(self.bounds.room);
        loop {
            let mut chosen: Vec<usize> = (0..tally.states()).collect();
            chosen.shuffle(&mut self.random);
            chosen.truncate(
                ((share * chosen.len() as f32).ceil() as usize)
                    .min(self.bounds.room - chosen.len()),
            );
            let loyalty = if self.random.random() { 0.9 } else { 0.0 };
            tally = tally.split(&chosen, loyalty, &mut self.random);
            let enough =
                if self.is_growing { STEPS_FOR_A_STATE * (4 + tally.states()) } else { usize::MAX };
            let samples = divide(pieces, steps_in(pieces) / enough);
            let sample = samples.choose(&mut self.random).unwrap_or(&pieces);
            self.em.climb(&mut tally, sample, passes, Estimate::EXPLORING)?;
            if tally.states() >= opening {
                self.em.climb(&mut tally, pieces, 1, Estimate::EXPLORING)?;
                return self.settle(tally, pieces, SETTLING_PASSES[0] / samples.len().clamp(1, 3));
            }
        }
    }

    /// Merges the pairs of states that lose less likelihood than `boldness` times what they save,
    /// for as long as that raises the evidence.
    fn shrink(&mut self, mut found: Candidate, pieces: &[Piece]) -> Result<Candidate> {
        let mut boldness = self.random.random_range(0.3..1.2);
        loop {
            let (costs, losses) = (found.tally.costs(), self.em.merge_losses(&found.tally, pieces));
            let gain = |i: usize, j: usize| {
                boldness * costs[i].min(costs[j]) - f64::from(losses.row(i)[j])
            };
            let surplus = found.tally.states().saturating_sub(self.bounds.states);
            let Some(into) = choose_merges(&found.tally.visits(), surplus, gain) else { break };
            let merged = self.settle(found.tally.merge(&into), pieces, SETTLING_PASSES[1])?;
            if merged.evidence > found.evidence || surplus > 0 {
                found = merged;
            } else if boldness > 0.6 {
                boldness *= 0.4;
            } else {
                break;
            }
        }
        self.settle(found.tally, pieces, SETTLING_PASSES[2])
    }

    fn settle(&mut self, mut tally: Tally, pieces: &[Piece], passes: usize) -> Result<Candidate> {
        let evidence =
            self.em.climb_and_weigh(&mut tally, pieces, passes, Estimate::SETTLING)? - tally.cost();
        let found = Candidate { tally, evidence };
        self.remember(&found);
        Ok(found)
    }

    /// Keeps a candidate if it is among the best, and the best of its size.
    fn remember(&mut self, found: &Candidate) {
        let is_same_size = |kept: &Candidate| kept.tally.states() == found.tally.states();
        let is_beaten =
            self.kept.iter().any(|kept| is_same_size(kept) && kept.evidence >= found.evidence);
        if found.tally.states() <= self.bounds.states && !is_beaten {
            self.kept.retain(|kept| !is_same_size(kept));
            self.kept.insert(
                self.kept.partition_point(|kept| kept.evidence > found.evidence),
                found.clone(),
            );
            self.kept.truncate(MOST_KEPT);
        }
    }
}
