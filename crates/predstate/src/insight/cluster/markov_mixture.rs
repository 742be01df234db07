//! A mixture of Markov chains, fitted by EM.
//!
//! Each chain's rows have a Dirichlet prior centred on that chain's own event frequencies. So
//! kinds that use different events gain evidence from being apart, though one chain could mimic them.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rand::RngExt;

use super::variants::Variants;
use crate::insight::transitions::Transitions;
use crate::random::Random;

/// The strengths of the rows' prior that are tried.
const CONCENTRATIONS: [f64; 6] = [0.5, 2.0, 8.0, 32.0, 128.0, 512.0];
/// The pseudo-count of each event in a chain's frequencies, as in Jeffreys' prior.
const EVENT_PRIOR: f64 = 0.5;

/// What every mixture of one log shares.
pub struct Structure {
    /// For each transition, its source and the number of its target.
    ends: Vec<(usize, usize)>,
    sources: usize,
    targets: usize,
}

#[derive(Clone)]
pub struct MarkovMixture<'a> {
    structure: &'a Structure,
    /// The strength of the rows' prior. At infinity, the order of events is ignored.
    pub concentration: f64,
    log_shares: Vec<f64>,
    /// By transition, and then by chain.
    log_probabilities: Vec<f64>,
}

/// What the E-step finds.
pub struct MixtureCounts {
    /// For each chain, its weight of cases.
    pub cases: Vec<f64>,
    /// By transition, and then by chain.
    counts: Vec<f64>,
    pub log_likelihood: f64,
    /// The entropy of the cases' chains.
    entropy: f64,
}

/// One chain's expected counts, with their margins.
struct ChainCounts {
    transitions: Vec<f64>,
    sources: Vec<f64>,
    targets: Vec<f64>,
    /// Its smoothed event frequencies.
    frequencies: Vec<f64>,
}

impl Structure {
    pub fn of(all: &Transitions) -> Self {
        let mut targets = IndexSet::<u32, RandomState>::default();
        let ends =
            all.kinds.iter().map(|own| (own.source, targets.insert_full(own.to).0)).collect();
        Self { ends, sources: all.sources, targets: targets.len() }
    }

    fn chains(&self, found: &MixtureCounts) -> impl Iterator<Item = ChainCounts> {
        let width = found.cases.len();
        (0..width).map(move |chain| {
            let transitions: Vec<_> =
                found.counts[chain..].iter().step_by(width).copied().collect();
            let (mut sources, mut targets) = (vec![0.0; self.sources], vec![0.0; self.targets]);
            for (&(source, target), count) in self.ends.iter().zip(&transitions) {
                sources[source] += count;
                targets[target] += count;
            }
            let total = targets.iter().sum::<f64>() + EVENT_PRIOR * self.targets as f64;
            let frequencies = targets.iter().map(|count| (count + EVENT_PRIOR) / total).collect();
            ChainCounts { transitions, sources, targets, frequencies }
        })
    }

    /// The log marginal likelihood by Cheeseman and Stutz's approximation, at the best of the
    /// [`CONCENTRATIONS`], and that one. The event frequencies are charged as in BIC.
    pub fn log_evidence(&self, found: &MixtureCounts) -> (f64, f64) {
        let rising = |prior: f64, count: f64| libm::lgamma(prior + count) - libm::lgamma(prior);
        let chains: Vec<_> = self.chains(found).collect();
        let of_rows = |concentration: f64| {
            let of_chain = |chain: &ChainCounts| {
                let cells = self.ends.iter().zip(&chain.transitions);
                let cells =
                    cells.map(|(own, &n)| rising(concentration * chain.frequencies[own.1], n));
                let rows = chain.sources.iter().map(|&count| rising(concentration, count));
                cells.sum::<f64>() - rows.sum::<f64>()
            };
            (chains.iter().map(of_chain).sum::<f64>(), concentration)
        };
        let best = CONCENTRATIONS.map(of_rows).into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let (rows, concentration) = best.expect("there are concentrations");
        let frequencies = chains.iter().flat_map(|own| &own.targets).map(|n| -0.5 * n.ln_1p());
        let shares = found.cases.iter().map(|&cases| rising(1.0, cases)).sum::<f64>()
            - rising(chains.len() as f64, found.cases.iter().sum());
        (rows + frequencies.sum::<f64>() + shares + found.entropy, concentration)
    }

    /// The log-likelihood of the events under each chain's frequencies, whatever their order.
    pub fn log_likelihood_of_events(&self, found: &MixtureCounts) -> f64 {
        let of_chain = |own: ChainCounts| -> f64 {
            own.targets.iter().zip(&own.frequencies).map(|(count, p)| count * p.ln()).sum()
        };
        self.chains(found).map(of_chain).sum()
    }
}

impl<'a> MarkovMixture<'a> {
    /// The one chain that fits the cases.
    pub fn single(structure: &'a Structure, variants: &Variants) -> Self {
        let log_probabilities = vec![0.0; structure.ends.len()];
        let mut single =
            Self { structure, concentration: 1.0, log_shares: vec![0.0], log_probabilities };
        let found = single.expect(variants);
        single.concentration = structure.log_evidence(&found).1;
        single.maximize(&found);
        single
    }

    pub fn chains(&self) -> usize {
        self.log_shares.len()
    }

    /// With one chain more: the given one becomes two, pushed apart at random. The push is by
    /// transition, or `by_event`. Only an M-step makes their rows add up to 1 again.
    #[must_use]
    pub fn split(&self, chain: usize, by_event: bool, random: &mut Random) -> Self {
        let mut push = || random.random_range(-1.0..1.0);
        let of_events: Vec<f64> = (0..self.structure.targets).map(|_| push()).collect();
        let mut log_probabilities = Vec::new();
        for (row, ends) in self.log_probabilities.chunks(self.chains()).zip(&self.structure.ends) {
            let push = if by_event { of_events[ends.1] } else { push() };
            let moved = |(own, &log): (usize, &f64)| if own == chain { log + push } else { log };
            log_probabilities.extend(row.iter().enumerate().map(moved).chain([row[chain] - push]));
        }
        let mut log_shares = self.log_shares.clone();
        log_shares[chain] -= std::f64::consts::LN_2;
        log_shares.push(log_shares[chain]);
        Self { log_shares, log_probabilities, ..*self }
    }

    /// Writes each chain's probability given a case's transitions, and returns `ln P` of them.
    pub fn posterior(&self, counts: &[(usize, f64)], out: &mut [f64]) -> f64 {
        out.copy_from_slice(&self.log_shares);
        for &(transition, count) in counts {
            let row = &self.log_probabilities[transition * out.len()..];
            out.iter_mut().zip(row).for_each(|(sum, log)| *sum += count * log);
        }
        let largest = out.iter().copied().fold(f64::MIN, f64::max);
        out.iter_mut().for_each(|own| *own = (*own - largest).exp());
        let total: f64 = out.iter().sum();
        out.iter_mut().for_each(|own| *own /= total);
        largest + total.ln()
    }

    /// The E-step.
    pub fn expect(&self, variants: &Variants) -> MixtureCounts {
        let (width, mut log_likelihood) = (self.chains(), 0.0);
        let (mut cases, mut posterior) = (vec![0.0; width], vec![0.0; width]);
        let mut counts = vec![0.0; self.log_probabilities.len()];
        for (variant, &weight) in variants.weights.iter().enumerate() {
            log_likelihood += weight * self.posterior(variants.counts(variant), &mut posterior);
            cases.iter_mut().zip(&posterior).for_each(|(sum, p)| *sum += weight * p);
            for &(transition, count) in variants.counts(variant) {
                let row = counts[transition * width..].iter_mut();
                row.zip(&posterior).for_each(|(sum, p)| *sum += weight * count * p);
            }
        }
        // ln P(data) = E ln P(data, chains) + H(chains | data).
        let terms =
            cases.iter().zip(&self.log_shares).chain(counts.iter().zip(&self.log_probabilities));
        let entropy = log_likelihood - terms.map(|(count, log)| count * log).sum::<f64>();
        MixtureCounts { cases, counts, log_likelihood, entropy }
    }

    /// The M-step, to the posterior mean.
    pub fn maximize(&mut self, found: &MixtureCounts) {
        let (width, total) = (self.chains(), found.cases.iter().sum::<f64>());
        for (chain, own) in self.structure.chains(found).enumerate() {
            self.log_shares[chain] = ((found.cases[chain] + 1.0) / (total + width as f64)).ln();
            for (transition, &(source, target)) in self.structure.ends.iter().enumerate() {
                let probability = (own.transitions[transition] / self.concentration
                    + own.frequencies[target])
                    / (own.sources[source] / self.concentration + 1.0);
                self.log_probabilities[transition * width + chain] = probability.ln();
            }
        }
    }

    /// Runs EM for at most so many passes, and returns the last E-step.
    pub fn run_em(&mut self, variants: &Variants, passes: usize) -> MixtureCounts {
        /// Passes stop when one moves the log-likelihood by less than this share of it.
        const TOLERANCE: f64 = 1e-6;
        let mut found = self.expect(variants);
        for _ in 0..passes {
            let before = found.log_likelihood;
            self.maximize(&found);
            found = self.expect(variants);
            if (found.log_likelihood - before).abs() <= TOLERANCE * before.abs() {
                break;
            }
        }
        found
    }
}
