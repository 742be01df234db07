//! How each label's n-grams differ from those of all labels together.
//!
//! With `n` a label's counts and `P` the pooled frequency, the label predicts an event after a
//! context as `(n(context, event) + α·P) / (n(context) + α)`. Its log ratio to `P` is
//! `ln(1 + n(context, event) / αP) − ln(1 + n(context) / α)`, and both terms are 0 where the label
//! has no count. So the size follows the data, however many labels there are.

use rayon::prelude::*;

use crate::data::{Fingerprint, MISSING, Sequences, Step};

/// Contexts are of 0, 1 and 2 steps.
pub(super) const ORDERS: usize = 3;
/// The values of `α` that are tried for each order.
const STRENGTHS: [f64; 6] = [1.0, 4.0, 16.0, 64.0, 256.0, 1024.0];
/// Stands for what comes before a case's first step, and for an event that is still to come.
const NOTHING: u32 = MISSING - 1;
/// Bounds a term from a file, so that no sum of them overflows.
const LARGEST_TERM: f32 = 1e4;

/// The terms of the log ratios, by the fingerprint of a context or of a context and its event.
#[derive(Clone, Debug, Default)]
pub(crate) struct Contrasts {
    /// Rising.
    pub(crate) keys: Vec<u64>,
    /// Where each key's labels and terms stop.
    pub(crate) stops: Vec<u32>,
    pub(crate) labels: Vec<u16>,
    pub(crate) terms: Vec<f32>,
}

/// The last steps of a case, newest first.
#[derive(Clone, Copy, Debug)]
pub(super) struct Recent([Step; ORDERS - 1]);

impl Default for Recent {
    fn default() -> Self {
        Self([NOTHING.into(); ORDERS - 1])
    }
}

impl Recent {
    pub fn push(&mut self, step: Step) {
        self.0.rotate_right(1);
        self.0[0] = step;
    }

    /// The keys of a step's context, and of the context with the step's event.
    fn keys(&self, order: usize, step: Step) -> (u64, u64) {
        let context = self.0[..order].iter().copied().fold(Fingerprint(0), Fingerprint::then);
        (context.then(Step { symbol: NOTHING, ..step }).0, context.then(step).0)
    }
}

#[derive(Clone, Copy)]
struct Count {
    context: u64,
    gram: u64,
    label: u16,
    weight: f64,
}

impl Contrasts {
    /// Counts the cases of each label.
    pub fn of(labelled: &[Sequences]) -> Self {
        let of_order = |order| terms(&counts(labelled, order), labelled.len());
        let mut terms: Vec<_> = (0..ORDERS).into_par_iter().flat_map_iter(of_order).collect();
        terms.par_sort_unstable_by_key(|&(key, label, _)| (key, label));
        let mut table = Self::default();
        for own in terms.chunk_by(|a, b| a.0 == b.0) {
            table.keys.push(own[0].0);
            table.labels.extend(own.iter().map(|term| term.1));
            table.terms.extend(own.iter().map(|term| term.2));
            table.stops.push(table.terms.len() as u32);
        }
        table
    }

    /// Adds each label's log ratio for a step, under contexts of one order.
    pub(super) fn add(&self, recent: &Recent, order: usize, step: Step, ratios: &mut [f64]) {
        let (context, gram) = recent.keys(order, step);
        let Ok(gram) = self.keys.binary_search(&gram) else { return };
        for index in self.keys.binary_search(&context).into_iter().chain([gram]) {
            let start = index.checked_sub(1).map_or(0, |before| self.stops[before]);
            for at in start as usize..self.stops[index] as usize {
                ratios[usize::from(self.labels[at])] += f64::from(self.terms[at]);
            }
        }
    }

    pub(super) fn is_sound(&self, labels: usize) -> bool {
        self.keys.len() == self.stops.len()
            && self.stops.is_sorted()
            && self.stops.last().map_or(0, |&stop| stop as usize) == self.terms.len()
            && self.labels.len() == self.terms.len()
            && self.labels.iter().all(|&label| usize::from(label) < labels)
            && self.terms.iter().all(|term| term.abs() < LARGEST_TERM)
    }
}

/// Each label's count of each n-gram, sorted by context and then by n-gram.
fn counts(labelled: &[Sequences], order: usize) -> Vec<Count> {
    let mut counts = Vec::new();
    for (label, data) in (0..).zip(labelled) {
        for case in data.iter() {
            let mut recent = Recent::default();
            for step in case.steps() {
                if !data.shape().is_missing(step.symbol) {
                    let (context, gram) = recent.keys(order, step);
                    counts.push(Count { context, gram, label, weight: case.weight });
                }
                recent.push(step);
            }
        }
    }
    counts.sort_by_key(|count| (count.context, count.gram));
    counts.dedup_by(|later, first| {
        let is_same = (later.gram, later.label) == (first.gram, first.label);
        first.weight += if is_same { later.weight } else { 0.0 };
        is_same
    });
    counts
}

/// The terms of one order, with the `α` that best predicts each count without itself.
fn terms(counts: &[Count], labels: usize) -> Vec<(u64, u16, f32)> {
    // A context with one event, or one label, sets no label apart.
    let tells = |own: &&[Count]| {
        own.iter().any(|count| count.gram != own[0].gram)
            && own.iter().any(|count| count.label != own[0].label)
    };
    let total = |own: &[Count]| own.iter().map(|count| count.weight).sum::<f64>();
    let (mut of_label, mut contexts, mut grams) = (vec![0.0; labels], Vec::new(), Vec::new());
    let mut likelihoods = [0.0; STRENGTHS.len()];
    for context in counts.chunk_by(|a, b| a.context == b.context).filter(tells) {
        context.iter().for_each(|count| of_label[usize::from(count.label)] += count.weight);
        let all = total(context);
        for gram in context.chunk_by(|a, b| a.gram == b.gram) {
            let pooled = total(gram);
            grams.extend(gram.iter().map(|count| (count, count.weight * all / pooled)));
            for count in gram.iter().filter(|_| pooled > 1.0) {
                let less_one = |count: f64| (count - 1.0).max(0.0);
                let others = less_one(of_label[usize::from(count.label)]);
                for (sum, strength) in likelihoods.iter_mut().zip(STRENGTHS) {
                    let prior = strength * less_one(pooled) / less_one(all);
                    *sum += count.weight
                        * ((less_one(count.weight) + prior) / (others + strength)).ln();
                }
            }
        }
        for count in context {
            let own = std::mem::take(&mut of_label[usize::from(count.label)]);
            contexts.extend((own > 0.0).then_some((count, own)));
        }
    }
    let strength = STRENGTHS[crate::kernel::likeliest(&likelihoods)];
    let term = |amount: f64| (amount / strength).ln_1p() as f32;
    let contexts =
        contexts.into_iter().map(|(count, own)| (count.context, count.label, -term(own)));
    contexts
        .chain(grams.into_iter().map(|(count, own)| (count.gram, count.label, term(own))))
        .collect()
}
