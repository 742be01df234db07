//! What a mixer keeps of a sequence so far, in bounded memory.

use super::echoes::Echoes;
use super::{ContextSet, Digest};

/// The steps that the network sees one by one.
pub(super) const VISIBLE_LAGS: usize = 6;
/// The distinct events remembered. Past this, the one absent the longest is forgotten.
const MOST_SEEN: usize = 32;

/// A step as `(action, rank)`.
type Past = (u32, u32);
/// Before the start of a sequence.
const START: Past = (0, u32::MAX);
/// At and before a missing event.
const BLANK: Past = (0, u32::MAX - 1);

/// An event that has occurred.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seen {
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
    pub(super) seen: Vec<Seen>,
    pub(super) run: u32,
    /// The hashes of the phrase so far, and of the one before.
    phrases: [u64; 2],
    pub(super) echoes: Echoes,
}

impl History {
    pub fn new(layout: &ContextSet) -> Self {
        let lags = layout.contexts.iter().flat_map(|context| &context.lags);
        let longest = lags.fold(VISIBLE_LAGS, |longest, &lag| longest.max(lag.into()));
        let before = if layout.is_stream { BLANK } else { START };
        Self {
            ring: vec![before; longest.next_power_of_two()],
            position: 0,
            seen: Vec::new(),
            run: 0,
            phrases: [0; 2],
            echoes: Echoes::default(),
        }
    }

    /// The step `lag` back. Its rank is past the last if there is none.
    pub(super) fn back(&self, lag: usize) -> Past {
        self.ring[(self.position as usize).wrapping_sub(lag) & (self.ring.len() - 1)]
    }

    /// Writes the key of each context, before a step with this action.
    pub fn keys(&self, layout: &ContextSet, action: u32, keys: &mut Vec<u32>) {
        keys.clear();
        let (mut steps, mut hashed) = (0, 0);
        for (index, context) in layout.contexts.iter().enumerate() {
            // A context of the chain goes on from the one before.
            if index >= layout.backoff {
                (steps, hashed) = (self.summarize(context.digest), 0);
            }
            for &lag in context.lags.iter().skip(hashed) {
                let (action, rank) = self.back(lag.into());
                steps = hash(steps, u64::from(action) << 32 | u64::from(rank));
            }
            hashed = context.lags.len();
            keys.push((hash(steps, action.into()).wrapping_mul(GOLDEN) >> 32) as u32);
        }
    }

    fn summarize(&self, summary: Digest) -> u64 {
        let counted = |most: u8| {
            let each =
                |seen: &Seen| hash(hash(1, seen.rank.into()), seen.count.min(most.into()).into());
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
    pub fn echo(&mut self, layout: &ContextSet, keys: &[u32], rank: u32) {
        if layout.has_cache {
            self.echoes.record(keys, rank, self.position);
        }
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
            self.seen.push(Seen { rank, count: 0, last: 0 });
            self.seen.len() - 1
        });
        let count = self.seen[place].count.saturating_add(1);
        self.seen.copy_within(..place, 1);
        self.seen[0] = Seen { rank, count, last: self.position };
    }

    /// Moves past a hidden step: recent contexts start anew, and the events seen are kept.
    pub fn skip(&mut self) {
        self.ring.fill(BLANK);
        self.position += 1;
        (self.run, self.phrases) = (0, [0; 2]);
    }
}

/// 2⁶⁴ over the golden ratio, whose multiples spread evenly.
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// Keys are stored in model files, so this hash must not vary with a platform or a library.
fn hash(hash: u64, value: u64) -> u64 {
    let product = (hash ^ value.wrapping_add(GOLDEN)).wrapping_mul(GOLDEN);
    product ^ (product >> 32)
}
