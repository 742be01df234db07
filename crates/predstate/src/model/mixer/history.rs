//! What a mixer keeps of a sequence so far, in bounded memory.

use super::cache::Cache;
use super::format::{MOST_SEEN, VISIBLE_LAGS, hash, key};
use super::{ContextSet, Digest};
use crate::model::scratch::heap_bytes;

/// A step as `(action, rank)`.
type Past = (u32, u32);
/// Before the start of a sequence.
const START: Past = (0, u32::MAX);
/// At and before a missing event.
const BLANK: Past = (0, u32::MAX - 1);

/// An event that has occurred.
#[derive(Clone, Copy, Debug)]
pub(super) struct Occurrence {
    pub rank: u32,
    pub count: u32,
    /// The position after its last occurrence.
    pub last: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct History {
    /// The last steps, in a ring whose length is a power of two.
    ring: Vec<Past>,
    pub(super) position: u64,
    /// The latest first.
    pub(super) seen: Vec<Occurrence>,
    pub(super) run: u32,
    /// The hashes of the phrase so far, and of the one before.
    phrases: [u64; 2],
    pub(super) cache: Cache,
}

impl History {
    pub fn new(set: &ContextSet) -> Self {
        let lags = set.contexts.iter().flat_map(|context| &context.lags);
        let longest = lags.fold(VISIBLE_LAGS, |longest, &lag| longest.max(lag.into()));
        let before = if set.is_stream { BLANK } else { START };
        Self {
            ring: vec![before; longest.next_power_of_two()],
            position: 0,
            seen: Vec::new(),
            run: 0,
            phrases: [0; 2],
            cache: Cache::default(),
        }
    }

    /// The step `lag` back. Its rank is past the last if there is none.
    pub(super) fn back(&self, lag: usize) -> Past {
        self.ring[(self.position as usize).wrapping_sub(lag) & (self.ring.len() - 1)]
    }

    /// Writes the key of each context, before a step with this action.
    pub fn keys(&self, set: &ContextSet, action: u32, keys: &mut Vec<u32>) {
        keys.clear();
        let (mut steps, mut hashed) = (0, 0);
        for (index, context) in set.contexts.iter().enumerate() {
            // A context of the back-off goes on from the one before.
            if index >= set.backoff {
                (steps, hashed) = (self.summarize(context.digest), 0);
            }
            for &lag in context.lags.iter().skip(hashed) {
                let (action, rank) = self.back(lag.into());
                steps = hash(steps, u64::from(action) << 32 | u64::from(rank));
            }
            hashed = context.lags.len();
            keys.push(key(steps, action));
        }
    }

    fn summarize(&self, summary: Digest) -> u64 {
        let counted = |most: u8| {
            let each = |seen: &Occurrence| {
                hash(hash(1, seen.rank.into()), seen.count.min(most.into()).into())
            };
            self.seen.iter().map(each).fold(0, u64::wrapping_add)
        };
        match summary {
            Digest::Nothing => 0,
            Digest::Seen => counted(1),
            Digest::Counts(most) => counted(most),
            Digest::Latest(count) => {
                self.seen.iter().take(count.into()).fold(0, |h, seen| hash(h, seen.rank.into()))
            }
            Digest::Position => self.position,
            Digest::Run => self.run.into(),
            Digest::Phrase => self.phrases[0],
            Digest::TwoPhrases => hash(self.phrases[0], self.phrases[1]),
        }
    }

    /// Notes that a symbol followed these keys in this very sequence.
    pub fn cache(&mut self, set: &ContextSet, keys: &[u32], rank: u32) {
        if set.has_cache {
            self.cache.record(keys, rank, self.position);
        }
    }

    pub(super) fn bytes(&self) -> usize {
        heap_bytes(&self.ring) + heap_bytes(&self.seen) + self.cache.bytes()
    }

    /// Moves past a step.
    pub fn push(&mut self, action: u32, rank: u32) {
        self.run = if self.back(1).1 == rank { self.run.saturating_add(1) } else { 1 };
        let place = self.position as usize & (self.ring.len() - 1);
        self.ring[place] = (action, rank);
        self.position += 1;
        let [phrase, before] = self.phrases;
        self.phrases = match rank {
            0 => [0, if phrase == 0 { before } else { phrase }],
            _ => [hash(phrase, rank.into()), before],
        };
        let place = self.seen.iter().position(|seen| seen.rank == rank).unwrap_or_else(|| {
            self.seen.truncate(MOST_SEEN - 1);
            self.seen.push(Occurrence { rank, count: 0, last: 0 });
            self.seen.len() - 1
        });
        let count = self.seen[place].count.saturating_add(1);
        self.seen.copy_within(..place, 1);
        self.seen[0] = Occurrence { rank, count, last: self.position };
    }

    /// Moves past a missing event: recent contexts start anew, and the events seen are kept.
    pub fn skip(&mut self) {
        self.ring.fill(BLANK);
        self.position += 1;
        (self.run, self.phrases) = (0, [0; 2]);
    }
}
