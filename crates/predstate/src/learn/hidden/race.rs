//! Searches that compete for work.

use rayon::prelude::*;

use super::corpus::Corpus;
use super::counts::ExpectedCounts;
use super::family::Factoring;
use super::prior::Estimator;
use super::search::{Hypothesis, LEAST_GAIN, SplitMerge};
use crate::learn::budget::{Budget, Work};
use crate::model::{Blend, Predictor, Tracking};
use crate::wording::counted;
use crate::{Progress, Result};

/// A search this close to the leader, in nats of evidence, may overtake it in one lucky round.
const WITHIN_REACH: f64 = 40.0;
/// Whatever is behind goes on if this many turns at its present pace would catch up.
pub(in crate::learn) const TURNS_TO_CATCH_UP: f64 = 4.0;
/// Evidence is divided by this times the root of its size, before it weighs a member.
const TEMPERING: f64 = 0.3;
/// A member with less than this share of the leader's weight would change no prediction.
const LEAST_WEIGHT: f64 = 0.02;
/// Members are slow to gain weight, so that a long sequence finds their best average.
pub(in crate::learn) const TRACKING: Tracking = Tracking { rate: 0.003, share_rate: 1e-5 };

/// Searches on one corpus. Work goes to those that lead, or that gain fast enough to catch up.
pub(in crate::learn) struct Race {
    pub(super) corpus: Corpus,
    /// Best first.
    runners: Vec<Runner>,
}

struct Runner {
    search: SplitMerge,
    /// The evidence that its last turn gained.
    gain: f64,
    budget: Budget,
}

impl Race {
    /// Refits each search to the corpus.
    pub(super) fn new(corpus: Corpus, mut searches: Vec<SplitMerge>) -> Result<Self> {
        searches.par_iter_mut().try_for_each(|search| search.move_to(&corpus))?;
        let runner = |search| Runner { search, gain: f64::INFINITY, budget: Budget::default() };
        let mut race = Self { corpus, runners: searches.into_iter().map(runner).collect() };
        race.rank();
        Ok(race)
    }

    /// Shares `work` among the contenders. A search stalls after `patience` rounds without a gain.
    /// False if all have stalled.
    pub fn run(&mut self, work: Work, patience: usize, progress: &Progress) -> Result<bool> {
        let lead = self.lead();
        let contends = |Runner { search, gain, .. }: &&mut Runner| {
            search.failures < patience
                && search.best().evidence + TURNS_TO_CATCH_UP * *gain + WITHIN_REACH >= lead
        };
        let contenders: Vec<_> = self.runners.iter_mut().filter(contends).collect();
        let count = contenders.len();
        contenders.into_par_iter().try_for_each(|Runner { search, gain, budget }| {
            search.em.progress = progress.clone();
            budget.extend(work / count as f64);
            let evidence = search.best().evidence;
            while budget.left() > 0.0 && search.failures < patience {
                search.round(&self.corpus)?;
                budget.spend(std::mem::take(&mut search.em.work));
                *gain = search.best().evidence - evidence;
            }
            Ok::<_, crate::Error>(())
        })?;
        self.rank();
        Ok(count > 0)
    }

    /// Whether two searches have met at one model, which is then most likely the best.
    pub fn has_agreed(&self) -> bool {
        let second = self.runners.get(1).map(|second| second.search.best().evidence);
        second.is_some_and(|second| second + LEAST_GAIN > self.lead())
    }

    /// Fits the leader's probabilities to a larger corpus, and drops the rest.
    pub(super) fn refit(&mut self, corpus: Corpus) -> Result<()> {
        self.runners.truncate(1);
        self.corpus = corpus;
        self.runners[0].search.refit(&self.corpus)
    }

    /// The best model met.
    pub fn leader(&self) -> &ExpectedCounts {
        &self.runners[0].search.best().counts
    }

    fn lead(&self) -> f64 {
        self.runners[0].search.best().evidence
    }

    /// The rounds since the leader last gained.
    pub fn failures(&self) -> usize {
        self.runners[0].search.failures
    }

    /// The leader, and the runner-up if it is within reach.
    pub(super) fn into_finalists(self) -> impl Iterator<Item = SplitMerge> {
        let least = self.lead() - WITHIN_REACH;
        let best = self.runners.into_iter().map(|runner| runner.search).take(2);
        best.filter(move |search| search.best().evidence >= least)
    }

    /// The best models met, `most` of them at most, each with its weight in their average.
    ///
    /// Their weights follow their evidence, tempered: each stands for many models like it, and
    /// the noise in the evidence grows as the root of its size.
    fn members(&self, most: usize) -> Vec<(&ExpectedCounts, f64)> {
        let mut met: Vec<&Hypothesis> =
            self.runners.iter().flat_map(|own| &own.search.kept).collect();
        met.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        met.dedup_by(|a, b| {
            a.counts.states() == b.counts.states() && b.evidence - a.evidence < LEAST_GAIN
        });
        let lead = self.lead();
        let temperature = (TEMPERING * lead.abs().sqrt()).max(1.0);
        let weighted =
            met.iter().map(|own| (&own.counts, ((own.evidence - lead) / temperature).exp()));
        weighted.take(most).filter(|&(_, weight)| weight > LEAST_WEIGHT).collect()
    }

    /// The average of up to this many models.
    pub fn average(&self, members: usize) -> Predictor {
        average(self.members(members))
    }

    /// That average, in a user's words.
    pub fn describe(&self, members: usize) -> String {
        let (best, members) = (self.leader(), self.members(members).len());
        let mut words = counted(best.states(), "hidden state");
        if best.family.form == Factoring::Transitions && best.states() > 1 {
            words += " that emit on transitions";
        }
        if members > 1 {
            words += &format!(", the best of {members} models that are averaged");
        }
        words
    }

    fn rank(&mut self) {
        self.runners.sort_by(|a, b| b.search.best().evidence.total_cmp(&a.search.best().evidence));
    }
}

/// The weighted average of one or more models, each at its posterior mean.
pub(super) fn average(members: Vec<(&ExpectedCounts, f64)>) -> Predictor {
    let finished = |(counts, weight): (&ExpectedCounts, f64)| {
        (counts.model(Estimator::Posterior).into(), weight)
    };
    let mut parts: Vec<(Predictor, f64)> = members.into_par_iter().map(finished).collect();
    if parts.len() == 1 { parts.remove(0).0 } else { Blend::new(parts, TRACKING).into() }
}
