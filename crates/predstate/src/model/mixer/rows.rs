//! Which row of a network's weights reads each input, source and candidate.

use super::ContextSet;
use super::format::DISTINGUISHED;

/// A source has the same row among the inputs as among the sources. A context's is its index.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct WeightRows {
    contexts: usize,
    actions: usize,
    /// The number of rows for candidates. The last is that of the rest, or of no symbol at all.
    pub symbols: usize,
}

impl WeightRows {
    pub fn of(set: &ContextSet) -> Self {
        Self {
            contexts: set.contexts.len(),
            actions: set.shape.actions.min(DISTINGUISHED),
            symbols: set.shape.symbols.min(DISTINGUISHED + 1) + 1,
        }
    }

    /// A context's entry in the cache.
    pub fn cached(self, context: usize) -> usize {
        self.contexts + context
    }

    /// The events so far.
    pub fn seen(self) -> usize {
        2 * self.contexts
    }

    /// The back-off as a whole.
    pub fn backoff(self) -> usize {
        self.seen() + 1
    }

    /// The number of sources.
    pub fn sources(self) -> usize {
        self.backoff() + 1
    }

    /// A candidate.
    pub fn symbol(self, rank: u32) -> usize {
        match i32::try_from(rank) {
            Ok(rank) => (rank as usize).min(self.symbols - 2),
            Err(_) => self.symbols - 1,
        }
    }

    /// The input for an event so far.
    pub fn occurred(self, rank: u32) -> usize {
        self.sources() + 3 * self.symbol(rank)
    }

    /// The input for a recent symbol. Three lags share a row, each taking one of its values.
    pub fn recent(self, rank: u32, lag: usize) -> usize {
        self.occurred(rank) + 1 + lag / 3
    }

    /// The input for an action.
    pub fn action(self, action: u32) -> usize {
        self.sources() + 3 * self.symbols + (action as usize).min(self.actions - 1)
    }

    /// The number of inputs.
    pub fn inputs(self) -> usize {
        self.action(u32::MAX) + 1
    }
}
