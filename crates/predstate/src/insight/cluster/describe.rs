//! Says what the cases of each kind are like.

use super::variants::Variants;
use super::{Cluster, TypicalCase};
use crate::data::{EventLog, MISSING};
use crate::insight::contrast::{self, compare_shares};
use crate::insight::transitions::Transitions;
use crate::insight::{Aspect, Contrast, Quantiles};

const TYPICAL_CASES: usize = 3;

impl Cluster {
    /// Describes the first `count` kinds of a log's cases, however they were told apart. Each case
    /// has the index of its kind, and its probability.
    pub fn describe(log: &EventLog, assignments: &[(usize, f64)], count: usize) -> Vec<Self> {
        let all = Transitions::of(log);
        (0..count).map(|kind| Self::of(&all, assignments, kind)).collect()
    }

    fn of(all: &Transitions, assignments: &[(usize, f64)], kind: usize) -> Self {
        let (own, others): (Vec<_>, Vec<_>) = all.cases().partition(|&c| assignments[c].0 == kind);
        let weights = all.log.sequences.weights();
        let cases: f64 = own.iter().map(|&case| weights[case]).sum();
        let certain: f64 = own.iter().map(|&case| weights[case] * assignments[case].1).sum();
        let median = |value: &dyn Fn(usize) -> f64| {
            own.iter().map(|&case| (value(case), weights[case])).collect::<Quantiles>().at(0.5)
        };
        let median_events = median(&|case| all.log.steps_of(case).len() as f64).unwrap_or(0.0);
        Self {
            cluster: kind + 1,
            cases,
            share: cases / weights.iter().sum::<f64>(),
            certainty: certain / cases.max(f64::MIN_POSITIVE),
            median_events,
            median_duration: median(&|case| all.duration(case)),
            typical: typical(all, &own, median_events),
            differences: differences(all, &own, &others),
        }
    }
}

/// The commonest variants. A tie goes to one of likely steps and about the usual length.
fn typical(all: &Transitions, cases: &[usize], usual_length: f64) -> Vec<TypicalCase> {
    let variants = Variants::of(all, cases.iter().copied());
    let counts = all.count(cases.iter().flat_map(|&case| all.case(case)));
    let (log, Variants { weights, firsts, .. }) = (all.log, &variants);
    let scored = |variant: usize| {
        let length = log.steps_of(firsts[variant]).len().max(1) as f64;
        let log_share = |t: usize| (counts.made[t] / counts.left[all.kinds[t].source]).ln();
        let fit: f64 = variants.counts(variant).iter().map(|&(t, n)| n * log_share(t)).sum();
        (variant, fit / length - (length / usual_length).ln().abs())
    };
    let mut ranked: Vec<_> = (0..variants.len()).map(scored).collect();
    ranked.sort_by(|a, b| weights[b.0].total_cmp(&weights[a.0]).then(b.1.total_cmp(&a.1)));
    let name = |&symbol: &u32| if symbol == MISSING { "" } else { log.events.name(symbol) }.into();
    let typical = |&(variant, _): &(usize, f64)| TypicalCase {
        case: log.cases[firsts[variant]].clone(),
        events: log.sequences.get(firsts[variant]).symbols.iter().map(name).collect(),
        share: weights[variant] / weights.iter().sum::<f64>(),
    };
    ranked.iter().take(TYPICAL_CASES).map(typical).collect()
}

/// The events and the transitions that set some cases apart from the others.
fn differences(all: &Transitions, own: &[usize], others: &[usize]) -> Vec<Contrast> {
    let ((inside, own_total), (outside, other_total)) = (holding(all, own), holding(all, others));
    let presence = (0..all.log.events.len()).filter_map(|event| {
        let (reference, value, strength) =
            compare_shares((outside[event], other_total), (inside[event], own_total))?;
        let (subject, aspect) = (all.log.events.name(event as u32).into(), Aspect::Presence);
        Some(Contrast {
            subject,
            aspect,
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
