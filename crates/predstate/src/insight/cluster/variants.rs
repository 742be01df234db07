//! Distinct cases, each as the counts of its transitions: all that a Markov chain sees of it.

use foldhash::HashMap;

use crate::insight::transitions::Transitions;

/// The distinct ones among some cases.
#[derive(Default)]
pub struct Variants {
    /// The total weight of each.
    pub weights: Vec<f64>,
    /// The first case of each.
    pub firsts: Vec<usize>,
    /// For each case given, its variant.
    pub of_case: Vec<usize>,
    counts: Vec<Vec<(usize, f64)>>,
}

impl Variants {
    pub fn of(all: &Transitions, cases: impl Iterator<Item = usize>) -> Self {
        let (mut found, mut known) = (Self::default(), HashMap::default());
        for case in cases {
            let path: Vec<_> = all.case(case).iter().map(|passage| passage.transition).collect();
            let variant = *known.entry(path).or_insert_with_key(|path| {
                let mut sorted = path.clone();
                sorted.sort_unstable();
                let runs = sorted.chunk_by(usize::eq).map(|run| (run[0], run.len() as f64));
                found.counts.push(runs.collect());
                found.firsts.push(case);
                found.weights.push(0.0);
                found.len() - 1
            });
            found.weights[variant] += all.log.sequences.weights()[case];
            found.of_case.push(variant);
        }
        found
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// The transitions of a variant, each with its count.
    pub fn counts(&self, variant: usize) -> &[(usize, f64)] {
        &self.counts[variant]
    }

    /// The number of counts in all, which a pass of EM is proportional to.
    pub fn size(&self) -> usize {
        self.counts.iter().map(Vec::len).sum()
    }
}
