//! The data of a search: cut to a bounded length, perhaps sampled, and sorted so that a pruned
//! pass runs each shared prefix once.

use std::borrow::Cow;

use rayon::prelude::*;

use super::family::{FROM_AVERAGE, FROM_START};
use crate::data::{Sequence, Sequences};
use crate::kernel::beam::Shard;

/// Bounds a pass's memory, and lets threads and samples share one long stream.
const LONGEST_CUT: usize = 6000;
/// The fewest sequences for a minibatch.
const FEWEST_DEALT: usize = 4;

#[derive(Clone)]
pub(super) struct Corpus {
    /// Each row of starts that is in use, with the sequences that begin from it.
    pub groups: Vec<(usize, Sequences)>,
    pub steps: usize,
    /// The steps that are left when shared prefixes count once.
    pub trie_steps: usize,
    pub has_missing: bool,
}

impl Corpus {
    /// Evenly spread cuts of the data, with about `most_steps` steps at most.
    pub fn new(data: &Sequences, most_steps: usize) -> Self {
        let share = (most_steps as f64 / data.symbols().len() as f64).min(1.0);
        let (mut cuts, mut owed) = ([Vec::new(), Vec::new()], 0.0);
        for sequence in data.iter() {
            let length = sequence.len().div_ceil(sequence.len().div_ceil(LONGEST_CUT).max(1));
            for from in (0..sequence.len()).step_by(length.max(1)) {
                // A sample takes a share of each weight, so frequent sequences are always in it.
                owed += share * sequence.weight.max(1.0);
                let copies = owed.floor();
                owed -= copies;
                if copies > 0.0 {
                    let sampled = copies * sequence.weight.min(1.0);
                    let weight = if share < 1.0 { sampled } else { sequence.weight };
                    let start =
                        if from == 0 && !data.is_stream() { FROM_START } else { FROM_AVERAGE };
                    let cut = sequence.slice(from..sequence.len().min(from + length));
                    cuts[start].push(Sequence { weight, ..cut });
                }
            }
        }
        cuts[FROM_START].par_sort_by(|a, b| a.steps().cmp(b.steps()));
        Self::of(cuts.into_iter().map(|cuts| data.with(cuts)).enumerate())
    }

    fn of(groups: impl Iterator<Item = (usize, Sequences)>) -> Self {
        let groups: Vec<_> = groups.filter(|(_, data)| !data.is_empty()).collect();
        let all = || groups.iter().map(|(_, data)| data);
        let has_missing =
            all().any(|data| data.symbols().iter().any(|&symbol| data.shape().is_missing(symbol)));
        let steps = all().map(|data| data.symbols().len()).sum();
        let mut corpus = Self { groups, steps, trie_steps: 0, has_missing };
        corpus.trie_steps = corpus.shards(1).iter().map(Shard::trie_steps).sum();
        corpus
    }

    /// Deals the sequences, copy by copy, into up to `count` minibatches, and weighs each like the
    /// whole. Sequences that are too few to deal evenly stay together.
    pub fn minibatches(&self, count: usize) -> Cow<'_, [Self]> {
        let sequences: usize = self.groups.iter().map(|(_, data)| data.len()).sum();
        let count = count.min(sequences / FEWEST_DEALT);
        let minibatch = |own: usize| {
            Self::of(self.groups.iter().map(|(start, data)| {
                let mut turn = own as f64;
                let dealt = data.iter().filter_map(|sequence| {
                    let copies = sequence.weight.ceil();
                    let dealt = ((turn + copies) / count as f64).floor();
                    turn = (turn + copies) % count as f64;
                    let weight = sequence.weight / copies * dealt * count as f64;
                    (weight > 0.0).then_some(Sequence { weight, ..sequence })
                });
                (*start, data.with(dealt))
            }))
        };
        if count > 1 {
            (0..count).map(minibatch).collect()
        } else {
            std::slice::from_ref(self).into()
        }
    }

    /// The sequences in about `count` shards of equal length.
    pub fn shards(&self, count: usize) -> Vec<Shard<'_>> {
        let (length, mut shards) = (self.steps.div_ceil(count.max(1)), Vec::new());
        for (start, data) in &self.groups {
            let (offsets, mut from) = (data.offsets(), 0);
            while from < data.len() {
                let full = (offsets[from] / length + 1) * length;
                let to = offsets.partition_point(|&offset| offset < full).min(data.len());
                shards.push(Shard { data, sequences: from..to, start: *start });
                from = to;
            }
        }
        shards
    }
}
