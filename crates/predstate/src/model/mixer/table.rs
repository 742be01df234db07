//! How often each symbol followed each key, in bounded memory.

use std::collections::HashMap;

use foldhash::fast::FixedState;

use super::ContextSet;
use crate::data::Sequences;

/// The followers of all keys together: about 150 MB.
const CAPACITY: usize = 3 << 20;
/// The followers of one key, which bounds the cost of a step. The first to come are kept.
const MOST_FOLLOWERS: usize = 1024;
/// Weights that are not whole are counted in this many parts of their mean.
const PARTS: f64 = 64.0;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Follower {
    pub rank: u32,
    /// How often it followed, in the table's units.
    pub count: u32,
    /// After how many keys of the back-off's next longer context it did: Kneser and Ney's count.
    pub spread: u32,
}

/// The followers of each key of one context.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lists {
    /// The start and the length of each list. It has room up to the next power of two.
    spans: HashMap<u32, (u32, u32), FixedState>,
    followers: Vec<Follower>,
    size: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct CountTable {
    /// The weight that a count of 1 stands for.
    pub(crate) unit: f32,
    /// After how many keys of the back-off's shortest context each symbol occurred, by rank.
    pub(crate) spreads: Vec<u32>,
    /// Their sum.
    pub(crate) spread: u64,
    pub(crate) contexts: Vec<Lists>,
}

impl CountTable {
    /// No counts yet, in a unit that suits the weights of the data.
    pub fn new(set: &ContextSet, data: &Sequences) -> Self {
        let whole = data.weights().iter().all(|weight| weight.fract() == 0.0);
        let mean = data.weights().iter().sum::<f64>() / data.len() as f64;
        let unit = if whole { 1.0 } else { mean.min(1.0) / PARTS };
        let unit = unit.max(data.weighted_steps() / f64::from(u32::MAX / 2)).clamp(1e-9, 1e20);
        Self {
            unit: unit as f32,
            spreads: vec![0; set.shape.symbols],
            spread: 0,
            contexts: vec![Lists::default(); set.contexts.len()],
        }
    }

    /// A weight as a count. It rounds down, so that the parts of a weight never pass the whole.
    pub fn amount(&self, weight: f64) -> i32 {
        ((weight / f64::from(self.unit)) as i32).max(1)
    }

    /// What followed a key. Those whose count is 0 did not.
    pub(super) fn followers(&self, context: usize, key: u32) -> &[Follower] {
        let Lists { spans, followers, .. } = &self.contexts[context];
        let (start, length) = spans.get(&key).copied().unwrap_or_default();
        &followers[start as usize..][..length as usize]
    }

    /// Counts a symbol after each key. A negative amount takes back what was added.
    pub fn add(&mut self, set: &ContextSet, keys: &[u32], rank: u32, amount: i32) {
        // Whether the next longer context gained the symbol or lost it.
        let mut change = 0;
        for (context, (lists, &key)) in self.contexts.iter_mut().zip(keys).enumerate().rev() {
            let Some(follower) = lists.entry(key, rank) else { continue };
            let had = follower.count > 0;
            follower.count = follower.count.saturating_add_signed(amount);
            if context < set.backoff {
                follower.spread = follower.spread.saturating_add_signed(change);
                change = i32::from(follower.count > 0) - i32::from(had);
            }
        }
        let spread = &mut self.spreads[rank as usize];
        self.spread -= u64::from(*spread);
        *spread = spread.saturating_add_signed(change);
        self.spread += u64::from(*spread);
    }

    /// The number of followers.
    pub fn size(&self) -> usize {
        self.contexts.iter().map(|lists| lists.size).sum()
    }

    pub fn is_full(&self) -> bool {
        self.size() > CAPACITY
    }

    /// Halves every count and forgets what falls to 0, so that the old makes room for the new.
    pub fn age(&mut self) {
        for lists in &mut self.contexts {
            let old = std::mem::take(lists);
            for (&key, &(start, length)) in &old.spans {
                let halved = old.followers[start as usize..][..length as usize].iter().map(|old| {
                    Follower { count: old.count / 2, spread: old.spread.div_ceil(2), ..*old }
                });
                lists.insert(key, halved.filter(|follower| follower.count > 0));
            }
        }
    }

    /// Whether it is sound for these contexts, as one from a file may not be.
    pub fn fits(&self, set: &ContextSet) -> bool {
        let symbols = set.shape.symbols;
        let mut followers = self.contexts.iter().flat_map(|lists| &lists.followers);
        (self.spreads.len(), self.contexts.len()) == (symbols, set.contexts.len())
            && (1e-10..1e21).contains(&self.unit)
            && self.spread == self.spreads.iter().map(|&spread| u64::from(spread)).sum::<u64>()
            && followers.all(|follower| (follower.rank as usize) < symbols)
    }
}

impl Lists {
    /// No lists yet, with room for this many keys.
    pub fn with_capacity(keys: usize) -> Self {
        let spans = HashMap::with_capacity_and_hasher(keys, FixedState::default());
        Self { spans, ..Self::default() }
    }

    /// Whether lists of these lengths are within the bounds, as those of a file may not be.
    pub fn can_hold(lengths: &[u32]) -> bool {
        let lengths = lengths.iter().map(|&length| length as usize);
        lengths.clone().all(|length| length <= MOST_FOLLOWERS)
            && lengths.sum::<usize>() <= 2 * CAPACITY
    }

    /// Each key with its followers, in order of the keys.
    pub fn sorted(&self) -> Vec<(u32, &[Follower])> {
        let list = |(&key, &(start, length)): (&u32, &(u32, u32))| {
            (key, &self.followers[start as usize..][..length as usize])
        };
        let mut lists: Vec<_> = self.spans.iter().map(list).collect();
        lists.sort_unstable_by_key(|&(key, _)| key);
        lists
    }

    /// A symbol's place in a key's list, which is made if the list has room.
    fn entry(&mut self, key: u32, rank: u32) -> Option<&mut Follower> {
        let span = self.spans.entry(key).or_default();
        let (mut start, length) = (span.0 as usize, span.1 as usize);
        let list = &self.followers[start..][..length];
        if let Some(place) = list.iter().position(|follower| follower.rank == rank) {
            return Some(&mut self.followers[start + place]);
        }
        if length >= MOST_FOLLOWERS {
            return None;
        }
        if length == 0 || length.is_power_of_two() {
            let end = self.followers.len();
            self.followers.extend_from_within(start..start + length);
            self.followers.resize(end + (length + 1).next_power_of_two(), Follower::default());
            start = end;
        }
        *span = (start as u32, length as u32 + 1);
        self.size += 1;
        self.followers[start + length].rank = rank;
        Some(&mut self.followers[start + length])
    }

    /// Adds a whole list, unless it is empty.
    pub fn insert(&mut self, key: u32, list: impl Iterator<Item = Follower>) {
        let start = self.followers.len();
        self.followers.extend(list);
        let length = self.followers.len() - start;
        if length > 0 {
            self.followers.resize(start + length.next_power_of_two(), Follower::default());
            self.spans.insert(key, (start as u32, length as u32));
            self.size += length;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Context, Digest};
    use super::*;
    use crate::data::Shape;

    #[test]
    fn ageing_halves_the_counts_and_forgets_what_was_seen_once() {
        let mut data = Sequences::new(Shape { symbols: 3, actions: 1, ends: false });
        data.push([0, 1, 2], 1.0);
        let set = ContextSet::new(&data, vec![Context::recent(Digest::Nothing, 1)], 1, false);
        let mut table = CountTable::new(&set, &data);
        for (key, rank, amount) in [(7, 0, 9), (7, 1, 1), (7, 2, 2), (8, 0, 1)] {
            table.add(&set, &[key], rank, amount);
        }
        table.age();
        table.add(&set, &[7], 1, 5);
        let counts: Vec<_> =
            table.followers(0, 7).iter().map(|own| (own.rank, own.count)).collect();
        assert_eq!(counts, [(0, 4), (2, 1), (1, 5)]);
        assert_eq!((table.followers(0, 8).len(), table.size()), (0, 3));
        assert!(table.fits(&set));
    }
}
