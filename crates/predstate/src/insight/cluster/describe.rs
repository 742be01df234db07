//! Assigns each case to its likeliest chain, and says what the cases of each are like.

use super::markov_mixture::MarkovMixture;
use super::variants::Variants;
use super::{Cluster, TypicalCase};
use crate::data::MISSING;
use crate::insight::contrast::{self, compare_shares};
use crate::insight::transitions::{Quantiles, Transitions};
use crate::insight::{Difference, Quantity};

const TYPICAL_CASES: usize = 3;

/// The kinds that have a case, largest first, and each case's kind with its probability.
pub fn clusters(
    all: &Transitions,
    variants: &Variants,
    mixture: &MarkovMixture,
) -> (Vec<Cluster>, Vec<(usize, f64)>) {
    let mut posterior = vec![0.0; mixture.chains()];
    let mut likeliest = |variant| {
        mixture.posterior(variants.counts(variant), &mut posterior);
        let best = posterior.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
        best.expect("a mixture has a chain")
    };
    let assigned: Vec<_> = (0..variants.len()).map(&mut likeliest).collect();
    let members = |chain: usize| {
        let own: Vec<_> = (0..variants.len()).filter(|&own| assigned[own].0 == chain).collect();
        Members { all, variants, chain, own }
    };
    let mut kinds: Vec<_> = (0..mixture.chains()).map(members).collect();
    kinds.retain(|kind| !kind.own.is_empty());
    kinds.sort_by(|a, b| b.weight().total_cmp(&a.weight()).then(a.own.cmp(&b.own)));

    let mut places = vec![0; mixture.chains()];
    kinds.iter().enumerate().for_each(|(place, kind)| places[kind.chain] = place);
    let assignments: Vec<_> =
        variants.of_case.iter().map(|&own| (places[assigned[own].0], assigned[own].1)).collect();
    let total: f64 = variants.weights.iter().sum();
    let describe = |(place, kind): (usize, &Members)| {
        let (own, others): (Vec<_>, Vec<_>) = all.cases().partition(|&c| assignments[c].0 == place);
        let certain = kind.own.iter().map(|&own| variants.weights[own] * assigned[own].1);
        let median_events = median(all, &own, |case| all.log.steps_of(case).len() as f64);
        Cluster {
            cluster: place + 1,
            cases: kind.weight(),
            share: kind.weight() / total,
            certainty: certain.sum::<f64>() / kind.weight().max(f64::MIN_POSITIVE),
            median_events: median_events.unwrap_or(0.0),
            median_duration: median(all, &own, |case| all.duration(case)),
            typical: kind.typical(mixture, median_events.unwrap_or(1.0)),
            differences: differences(all, &own, &others),
        }
    };
    (kinds.iter().enumerate().map(describe).collect(), assignments)
}

/// The variants for which one chain is the likeliest.
struct Members<'a> {
    all: &'a Transitions<'a>,
    variants: &'a Variants,
    chain: usize,
    own: Vec<usize>,
}

impl Members<'_> {
    fn weight(&self) -> f64 {
        self.own.iter().map(|&variant| self.variants.weights[variant]).sum()
    }

    /// The commonest variants. A tie goes to one of likely steps and about the usual length.
    fn typical(&self, mixture: &MarkovMixture, usual_length: f64) -> Vec<TypicalCase> {
        let (log, Variants { weights, firsts, .. }) = (self.all.log, self.variants);
        let scored = |&variant: &usize| {
            let length = log.steps_of(firsts[variant]).len().max(1) as f64;
            let fit = mixture.log_likelihood(self.variants.counts(variant), self.chain) / length;
            (variant, fit - (length / usual_length).ln().abs())
        };
        let mut ranked: Vec<_> =
            self.own.iter().filter(|&&own| weights[own] > 0.0).map(scored).collect();
        ranked.sort_by(|a, b| weights[b.0].total_cmp(&weights[a.0]).then(b.1.total_cmp(&a.1)));
        let name = |&symbol: &u32| if symbol == MISSING { "" } else { log.events.name(symbol) };
        let typical = |&(variant, _): &(usize, f64)| TypicalCase {
            case: log.cases[firsts[variant]].clone(),
            events: log
                .sequences
                .get(firsts[variant])
                .symbols
                .iter()
                .map(name)
                .map(Into::into)
                .collect(),
            share: weights[variant] / self.weight(),
        };
        ranked.iter().take(TYPICAL_CASES).map(typical).collect()
    }
}

fn median(all: &Transitions, cases: &[usize], value: impl Fn(usize) -> f64) -> Option<f64> {
    let weighted = cases.iter().map(|&case| (value(case), all.log.sequences.weights()[case]));
    weighted.collect::<Quantiles>().at(0.5)
}

/// The events and the transitions that set some cases apart from the others.
fn differences(all: &Transitions, own: &[usize], others: &[usize]) -> Vec<Difference> {
    let ((inside, own_total), (outside, other_total)) = (holding(all, own), holding(all, others));
    let presence = (0..all.log.events.len()).filter_map(|event| {
        let (reference, value, strength) =
            compare_shares((outside[event], other_total), (inside[event], own_total))?;
        let (subject, quantity) = (all.log.events.name(event as u32).into(), Quantity::Presence);
        Some(Difference {
            subject,
            quantity,
            reference,
            value,
            strength,
            transition: 0,
            unit: all.unit(),
        })
    });
    contrast::strongest(presence.chain(contrast::shares(
        all,
        &all.gather(others),
        &all.gather(own),
    )))
}

/// For each event, the weight of the given cases that hold it; and the weight of them all.
fn holding(all: &Transitions, cases: &[usize]) -> (Vec<f64>, f64) {
    let (mut weights, mut total) = (vec![0.0; all.log.events.len()], 0.0);
    let mut last_holder = vec![usize::MAX; weights.len()];
    for &case in cases {
        let sequence = all.log.sequences.get(case);
        total += sequence.weight;
        for event in sequence.symbols.iter().filter(|&&own| own != MISSING).map(|&own| own as usize)
        {
            if std::mem::replace(&mut last_holder[event], case) != case {
                weights[event] += sequence.weight;
            }
        }
    }
    (weights, total)
}
