//! Grows a mixture a chain at a time, and chooses their number by the evidence.

use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::Clustering;
use super::markov_mixture::{MarkovMixture, Structure};
use super::variants::Variants;
use crate::Result;
use crate::insight::transitions::Transitions;
use crate::random::stream;

/// More kinds than this are no summary, so they have to be asked for.
pub const MOST_CHOSEN: usize = 12;
/// The search runs on a sample of the cases with about this many counts.
const SAMPLE_SIZE: usize = 100_000;
/// The splits tried for each further chain.
const STARTS: usize = 16;
/// The passes of EM that each split gets, and those that the best one gets.
const PASSES: (usize, usize) = (12, 200);
/// The passes over all cases that follow a search on a sample.
const FINAL_PASSES: usize = 5;
/// The search ends after this many further chains in a row have not been worth it.
const PATIENCE: usize = 2;
/// A further kind must save this share of one chain's loss. A real process is no Markov chain, so
/// with cases enough the evidence alone would go on adding kinds that no reader could tell apart.
const LEAST_SAVING: f64 = 0.004;
/// And it must raise the log evidence by this much: odds of 20 to 1.
const LEAST_LOG_ODDS: f64 = 3.0;

/// A fitted mixture, and how good it is.
#[derive(Clone)]
struct ScoredMixture<'a> {
    mixture: MarkovMixture<'a>,
    log_evidence: f64,
    /// The log-likelihood of the events, whatever their order.
    of_events: f64,
}

impl<'a> ScoredMixture<'a> {
    fn fit(mut mixture: MarkovMixture<'a>, on: (&Structure, &Variants), passes: usize) -> Self {
        let (structure, variants) = on;
        let found = mixture.run_em(variants, passes);
        let log_evidence;
        (log_evidence, mixture.concentration) = structure.log_evidence(&found);
        Self { mixture, log_evidence, of_events: structure.log_likelihood_of_events(&found) }
    }

    /// The best of several splits, of each chain in turn, by transition and by event.
    fn grown(&self, on: (&Structure, &Variants), seed: u64) -> Self {
        let chains = self.mixture.chains();
        let attempt = |start: usize| {
            let random = &mut stream(seed, (chains * STARTS + start) as u64);
            let by_event = start % 2 == 1;
            let mut mixture = self.mixture.split(start / 2 % chains, by_event, random);
            // Kinds that differ in their events part only while order is ignored.
            if by_event && start < STARTS / 2 {
                mixture.concentration = f64::INFINITY;
                mixture.run_em(on.1, PASSES.0);
                mixture.concentration = self.mixture.concentration;
            }
            Self::fit(mixture, on, PASSES.0)
        };
        let attempts: Vec<_> = (0..STARTS.max(2 * chains)).into_par_iter().map(attempt).collect();
        let best = attempts.into_iter().max_by(|a, b| a.log_evidence.total_cmp(&b.log_evidence));
        Self::fit(best.expect("there are starts").mixture, on, PASSES.1)
    }

    /// Whether its further chains are real, and differ enough in order or in events to matter.
    fn beats(&self, smaller: &Self, loss: f64) -> bool {
        let further = (self.mixture.chains() - smaller.mixture.chains()) as f64;
        let gain = self.log_evidence - smaller.log_evidence;
        let saving = gain.max(self.of_events - smaller.of_events);
        gain >= further * LEAST_LOG_ODDS && saving >= further * LEAST_SAVING * loss
    }
}

/// The mixture of `count` chains, or of as many as are worth it.
pub fn fit<'a>(
    settings: &Clustering,
    structure: &'a Structure,
    (all, variants): (&Transitions, &Variants),
    count: Option<usize>,
) -> Result<MarkovMixture<'a>> {
    let sample = (variants.size() > SAMPLE_SIZE).then(|| {
        let mut cases: Vec<_> = all.cases().collect();
        cases.shuffle(&mut stream(settings.seed, 0));
        let kept = (cases.len() * SAMPLE_SIZE / variants.size()).max(MOST_CHOSEN * STARTS);
        Variants::of(all, cases.into_iter().take(kept))
    });
    let on = (structure, sample.as_ref().unwrap_or(variants));
    let mut latest = ScoredMixture::fit(MarkovMixture::single(structure, on.1), on, 1);
    let (mut best, loss) = (latest.clone(), -latest.log_evidence);
    let most = count.unwrap_or(MOST_CHOSEN.min(variants.len()));
    for chains in 2..=most {
        settings.progress.report("clustering", (chains as f64 / most as f64).powi(2))?;
        latest = latest.grown(on, settings.seed);
        if count.is_some() || latest.beats(&best, loss) {
            best = latest.clone();
        } else if chains >= best.mixture.chains() + PATIENCE {
            break;
        }
    }
    best.mixture.run_em(variants, FINAL_PASSES);
    Ok(best.mixture)
}
