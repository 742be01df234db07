//! What a mixer conditions on.

use crate::Result;
use crate::data::{Sequences, Shape};
use crate::error::ensure;

/// Enough for any choice that the learner makes, and few enough that a step stays cheap.
pub(super) const MOST_CONTEXTS: usize = 64;

/// A digest of the whole history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Digest {
    Nothing,
    /// Which events have occurred.
    Seen,
    /// How often each has occurred, counting up to this.
    Counts(u8),
    /// This many of the last distinct events, in order of their last occurrences.
    Latest(u8),
    /// The number of steps so far.
    Position,
    /// How many times in a row the last event has occurred.
    Run,
    /// The events since the commonest one, which in a text is the word so far.
    Phrase,
    /// That phrase, and the one before.
    TwoPhrases,
}

/// A way to tell histories apart: by a digest, and by the steps at some distances back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Context {
    pub digest: Digest,
    /// 1 is the last step.
    pub lags: Vec<u16>,
}

impl Context {
    /// A digest, with the last `order` steps.
    pub fn recent(digest: Digest, order: u16) -> Self {
        Self { digest, lags: (1..=order).collect() }
    }
}

/// The contexts of a mixer, and the order of its symbols.
#[derive(Clone, Debug)]
pub(crate) struct ContextSet {
    pub shape: Shape,
    /// Whether the start of a sequence is like a missing event, and not a context of its own.
    pub is_stream: bool,
    /// Each symbol's place in order of frequency. Inside the mixer a symbol goes by its rank.
    pub ranks: Vec<u32>,
    /// The symbol of each rank.
    pub symbols: Vec<u32>,
    pub contexts: Vec<Context>,
    /// The first this many contexts are the back-off: recent steps alone, ever more of them.
    pub backoff: usize,
    /// Whether a state remembers what followed each context in its own sequence.
    pub has_cache: bool,
}

impl ContextSet {
    pub fn new(data: &Sequences, contexts: Vec<Context>, backoff: usize, has_cache: bool) -> Self {
        let counts = data.symbol_counts();
        let mut symbols: Vec<u32> = (0..counts.len() as u32).collect();
        symbols.sort_by(|&a, &b| counts[b as usize].total_cmp(&counts[a as usize]));
        let mut ranks = vec![0; counts.len()];
        symbols.iter().zip(0..).for_each(|(&symbol, rank)| ranks[symbol as usize] = rank);
        let (shape, is_stream) = (data.shape(), data.is_stream());
        Self { shape, is_stream, ranks, symbols, contexts, backoff, has_cache }
    }

    /// A symbol's rank, unless it is missing.
    pub fn rank(&self, symbol: u32) -> Option<u32> {
        self.ranks.get(symbol as usize).copied()
    }

    pub fn validate(&self) -> Result<()> {
        let Self { shape, ranks, symbols, contexts, backoff, .. } = self;
        let ranked = [ranks.len(), symbols.len()] == [shape.symbols; 2]
            && symbols.iter().zip(0..).all(|(&symbol, rank)| self.rank(symbol) == Some(rank));
        ensure(
            ranked && shape.symbols.min(shape.actions) > 0,
            "a mixer's symbols are out of order",
        )?;
        let looks_back = |context: &Context| context.lags.iter().all(|&lag| lag > 0);
        let sound = (*backoff..=MOST_CONTEXTS).contains(&contexts.len()) && *backoff > 0;
        ensure(sound && contexts.iter().all(looks_back), "a mixer's contexts are impossible")
    }
}
