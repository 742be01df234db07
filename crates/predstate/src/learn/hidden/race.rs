//! Searches that compete for work.

use rayon::prelude::*;

use super::corpus::Corpus;
use super::search::{Candidate, LEAST_GAIN, Search};
use super::tally::Tally;
use crate::model::Tracking;
use crate::model::{Blend, Predictor};
use crate::{Progress, Result};

/// A search this close to the leader, in nats of evidence, may overtake it in one lucky round.
const WITHIN_REACH: f64 = 40.0;
/// A search that is behind goes on if this many turns at its present pace would catch up.
pub(crate) const TURNS_TO_CATCH_UP: f64 = 3.0;
/// Evidence is divided by this times the root of its size, before it weighs a member.
const TEMPERING: f64 = 0.3;
/// The most models in an average.
const MOST_MEMBERS: usize = 8;
/// Members are slow to gain weight, so that a long sequence finds their best average.
pub(super) const TRACKING: Tracking = Tracking { rate: 0.003, share_rate: 1e-5 };

/// Searches on one corpus. Work goes to those that lead, or that gain fast enough to catch up.
pub(super) struct Race {
    corpus: Corpus,
    /// A search stalls after this many rounds without a gain.
    patience: usize,
    /// Best first.
    runners: Vec<Runner>,
}

struct Runner {
    search: Search,
    /// The evidence that its last turn gained.
    gain: f64,
    /// The work that it may still do. A long round leaves a debt, which later turns pay off.
    credit: f64,
}

impl Race {
    /// Refits each search to the corpus.
    pub fn new(corpus: Corpus, patience: usize, mut searches: Vec<Search>) -> Result<Self> {
        let pieces = corpus.pieces();
        searches.par_iter_mut().try_for_each(|search| search.move_to(&pieces))?;
        let runners = searches
            .into_iter()
            .map(|search| Runner { search, gain: f64::INFINITY, credit: 0.0 })
            .collect();
        let mut race = Self { corpus, patience, runners };
        race.rank();
        Ok(race)
    }

    /// Shares `work` among the contenders. False if all have stalled.
    pub fn run(&mut self, work: f64, progress: &Progress) -> Result<bool> {
        let (pieces, lead) = (self.corpus.pieces(), self.leader().evidence);
        // Searches that meet at one model have most likely found the best.
        let agree = self
            .runners
            .get(1)
            .is_some_and(|second| second.search.best().evidence + LEAST_GAIN > lead);
        let patience = if agree { self.patience / 5 } else { self.patience };
        let contends = |Runner { search, gain, .. }: &&mut Runner| {
            search.failures < patience
                && search.best().evidence + TURNS_TO_CATCH_UP * *gain + WITHIN_REACH >= lead
        };
        let contenders: Vec<_> = self.runners.iter_mut().filter(contends).collect();
        let count = contenders.len();
        contenders.into_par_iter().try_for_each(|Runner { search, gain, credit }| {
            search.em.progress = progress.clone();
            *credit += work / count as f64;
            let evidence = search.best().evidence;
            while *credit > 0.0 && search.failures < patience {
                let before = search.em.work;
                search.round(&pieces)?;
                *credit -= search.em.work - before;
                *gain = search.best().evidence - evidence;
            }
            Ok::<_, crate::Error>(())
        })?;
        self.rank();
        Ok(count > 0)
    }

    /// Fits the leader's probabilities to a larger corpus, and drops the rest.
    pub fn refit(&mut self, corpus: Corpus) -> Result<()> {
        self.runners.truncate(1);
        self.corpus = corpus;
        self.runners[0].search.refit(&self.corpus.pieces())
    }

    pub fn leader(&self) -> &Candidate {
        self.runners[0].search.best()
    }

    /// The rounds since the leader last gained.
    pub fn failures(&self) -> usize {
        self.runners[0].search.failures
    }

    /// The leader, and the runner-up if it is within reach.
    pub fn into_finalists(self) -> impl Iterator<Item = Search> {
        let least = self.leader().evidence - WITHIN_REACH;
        self.runners
            .into_iter()
            .map(|runner| runner.search)
            .take(2)
            .filter(move |search| search.best().evidence >= least)
    }

    /// The best candidates met, averaged, as many as fit in `size` entries of square matrices.
    ///
    /// Their weights follow their evidence, tempered: each stands for many models like it, and
    /// the noise in the evidence grows as the root of its size.
    pub fn average(&self, size: usize) -> Predictor {
        let met = self.runners.iter().flat_map(|runner| &runner.search.kept);
        let mut members: Vec<&Candidate> = met.collect();
        members.sort_by(|a, b| b.evidence.total_cmp(&a.evidence));
        members.dedup_by(|a, b| {
            a.tally.states() == b.tally.states() && b.evidence - a.evidence < LEAST_GAIN
        });
        let best = self.leader();
        let temperature = (TEMPERING * best.evidence.abs().sqrt()).max(1.0);
        let weight = |member: &Candidate| ((member.evidence - best.evidence) / temperature).exp();
        members.truncate((size / best.tally.states().pow(2)).clamp(1, MOST_MEMBERS));
        members.retain(|member| weight(member) > 0.02);
        average(members.iter().map(|member| (&member.tally, weight(member))))
    }

    fn rank(&mut self) {
        self.runners.sort_by(|a, b| b.search.best().evidence.total_cmp(&a.search.best().evidence));
    }
}

/// The weighted average of one or more models.
pub(super) fn average<'a>(members: impl Iterator<Item = (&'a Tally, f64)>) -> Predictor {
    let mut parts: Vec<_> = members.map(|(tally, weight)| (tally.to_predictor(), weight)).collect();
    if parts.len() == 1 { parts.remove(0).0 } else { Blend::new(parts, TRACKING).into() }
}
