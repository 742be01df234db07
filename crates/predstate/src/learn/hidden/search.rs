//! One line of search: split states, run EM, merge states, and go on from the result if its
//! evidence is about as high.

use std::slice::from_ref;

use rand::RngExt;

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::em::MomentumEm;
use super::prior::Estimator;
use super::reshape::choose_merges;
use crate::learn::budget::{Budget, SECOND, Work};
use crate::random::Random;
use crate::{Progress, Result};

/// A difference in evidence under this many nats is no difference.
pub(super) const LEAST_GAIN: f64 = 1.0;
/// On large data more passes alone gain about this share of the evidence, so a round must do more.
const LEAST_SHARE: f64 = 1e-5;
/// A result that is worse by this many nats is still gone on from, with probability `1/e`.
const TEMPERATURE: f64 = 10.0;
/// In half the rounds, this share of a half's moves go to like halves.
const SPLIT_COUPLING: f32 = 0.9;
/// Passes after a split, growing to three times as many as rounds fail.
const EXPLORING_PASSES: usize = 30;
/// Passes before the first merge, after each, and after the last.
const SETTLING_PASSES: [usize; 3] = [14, 5, 6];
/// New states are explored on minibatches of this many steps for each state.
const STEPS_FOR_A_STATE: usize = 2_000;
/// The last fit to all the data gets this work, and at least three passes.
const REFITTING_WORK: Work = SECOND;
/// The models of different sizes that a search keeps for an average.
const MOST_KEPT: usize = 4;

/// A model with its log-evidence: its log-likelihood less the cost of stating it.
#[derive(Clone)]
pub(super) struct Hypothesis {
    pub counts: ExpectedCounts,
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

pub(super) struct SplitMerge {
    /// The best models that it met, one of each size, best first.
    pub kept: Vec<Hypothesis>,
    /// Rounds since the best last gained.
    pub failures: usize,
    pub em: MomentumEm,
    /// Where the next round starts.
    current: Hypothesis,
    /// Whether the last round grew the model by a good part, so that the next splits every state.
    is_growing: bool,
    bounds: Bounds,
    random: Random,
}

impl SplitMerge {
    pub fn new(counts: ExpectedCounts, bounds: Bounds, random: Random, progress: Progress) -> Self {
        let em = MomentumEm::new(counts.clone(), progress);
        let current = Hypothesis { counts, evidence: f64::NEG_INFINITY };
        let kept = vec![current.clone()];
        Self { kept, failures: 0, em, current, is_growing: true, bounds, random }
    }

    pub fn best(&self) -> &Hypothesis {
        &self.kept[0]
    }

    /// Takes up other data, refitting the best that it has found.
    pub fn move_to(&mut self, corpus: &Corpus) -> Result<()> {
        self.em.counts = self.kept.swap_remove(0).counts;
        self.kept.clear();
        self.em.pass(corpus, Estimator::EXPLORING)?;
        self.current = self.run_variational_bayes(corpus, SETTLING_PASSES[2])?;
        self.failures = 0;
        Ok(())
    }

    /// Refits the best to more data, with no further search to follow.
    pub fn refit(&mut self, corpus: &Corpus) -> Result<()> {
        self.kept.truncate(1);
        (self.em.counts, self.em.work) = (self.best().counts.clone(), 0.0);
        self.em.pass(corpus, Estimator::Posterior)?;
        let passes = Budget::of(REFITTING_WORK).affords(self.em.work).clamp(2, EXPLORING_PASSES);
        self.em.run(from_ref(corpus), passes, Estimator::Posterior)?;
        self.kept[0].counts = self.em.counts.clone();
        Ok(())
    }

    /// Tries one change of structure.
    pub fn round(&mut self, corpus: &Corpus) -> Result<()> {
        let record = self.best().evidence;
        let grown = self.grow(corpus)?;
        let found = self.shrink(grown, corpus)?;
        let gain = found.evidence - self.current.evidence;
        self.is_growing =
            gain > 0.0 && 4 * found.counts.states() >= 5 * self.current.counts.states();
        let has_gained = self.best().evidence > record + LEAST_GAIN - LEAST_SHARE * record;
        self.failures = if has_gained { 0 } else { self.failures + 1 };
        if gain > TEMPERATURE * self.random.random::<f64>().ln() {
            self.current = found;
        }
        Ok(())
    }

    /// Splits some states, and lets EM find a use for the halves. How many and how is left to
    /// chance, since no one way finds every structure.
    fn grow(&mut self, corpus: &Corpus) -> Result<Hypothesis> {
        self.em.counts = self.current.counts.clone();
        let share = if self.is_growing { 1.0 } else { self.random.random_range(0.1..1.2) };
        let passes = EXPLORING_PASSES * (5 + self.failures.min(10)) / 5;
        let opening = std::mem::take(&mut self.bounds.opening).min(self.bounds.room);
        loop {
            let states = self.em.counts.states();
            let count = ((share * states as f32).ceil() as usize).min(self.bounds.room - states);
            let coupling = if self.random.random() { SPLIT_COUPLING } else { 0.0 };
            self.em.counts = self.em.counts.split(count, coupling, &mut self.random);
            let states = self.em.counts.states();
            let batches = corpus.minibatches(corpus.steps / (STEPS_FOR_A_STATE * (4 + states)));
            self.em.run(&batches, passes, Estimator::EXPLORING)?;
            if states >= opening {
                self.em.pass(corpus, Estimator::EXPLORING)?;
                return self
                    .run_variational_bayes(corpus, SETTLING_PASSES[0] / batches.len().min(3));
            }
        }
    }

    /// Merges the pairs of states that lose less likelihood than `merge_threshold` times what they
    /// save, for as long as that raises the evidence. Both are estimates, so the threshold is drawn
    /// anew in each round, and a high one that fails is tried again lower.
    fn shrink(&mut self, mut found: Hypothesis, corpus: &Corpus) -> Result<Hypothesis> {
        let mut merge_threshold = self.random.random_range(0.3..1.2);
        loop {
            let (losses, work) = self.em.pruned.merge_losses(&found.counts, corpus);
            self.em.work += work;
            let costs = found.counts.costs();
            let gain = |i: usize, j: usize| {
                merge_threshold * costs[i].min(costs[j]) - f64::from(losses.row(i)[j])
            };
            let surplus = found.counts.states().saturating_sub(self.bounds.states);
            let Some(into) = choose_merges(&found.counts.visits(), surplus, gain) else { break };
            self.em.counts = found.counts.merge(&into);
            let merged = self.run_variational_bayes(corpus, SETTLING_PASSES[1])?;
            if merged.evidence > found.evidence || surplus > 0 {
                found = merged;
            } else if merge_threshold > 0.6 {
                merge_threshold *= 0.4;
            } else {
                break;
            }
        }
        self.em.counts = found.counts;
        self.run_variational_bayes(corpus, SETTLING_PASSES[2])
    }

    /// Ends on a pruned pass, since the evidence needs how sure the model is of each state.
    fn run_variational_bayes(&mut self, corpus: &Corpus, passes: usize) -> Result<Hypothesis> {
        let mut log_likelihood = self.em.run(from_ref(corpus), passes, Estimator::SETTLING)?;
        if self.em.counts.squares.is_empty() {
            log_likelihood = self.em.pruned_pass(corpus, Estimator::SETTLING)?;
        }
        let counts = self.em.counts.clone();
        let found = Hypothesis { evidence: log_likelihood - counts.cost(), counts };
        self.remember(&found);
        Ok(found)
    }

    /// Keeps a model if it is among the best, and the best of its size.
    fn remember(&mut self, found: &Hypothesis) {
        let is_same_size = |kept: &Hypothesis| kept.counts.states() == found.counts.states();
        let is_beaten =
            self.kept.iter().any(|kept| is_same_size(kept) && kept.evidence >= found.evidence);
        if found.counts.states() <= self.bounds.states && !is_beaten {
            self.kept.retain(|kept| !is_same_size(kept));
            let place = self.kept.partition_point(|kept| kept.evidence > found.evidence);
            self.kept.insert(place, found.clone());
            self.kept.truncate(MOST_KEPT);
        }
    }
}
