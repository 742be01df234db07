use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The symbol of an event that happened but was not recorded.
pub const MISSING: u32 = u32::MAX;

/// How many symbols and actions a process has. A process without actions has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// The number of symbols: the events, and then the end if it is predicted.
    pub symbols: usize,
    /// The number of actions, at least 1.
    pub actions: usize,
    /// Whether the last symbol is the end of a sequence.
    pub ends: bool,
}

impl Shape {
    /// The number of symbols that are not the end. A hidden step is one of these.
    #[inline]
    pub fn events(self) -> usize {
        self.symbols - usize::from(self.ends)
    }

    /// The symbol that ends a sequence.
    #[inline]
    pub fn end(self) -> Option<u32> {
        self.ends.then(|| self.events() as u32)
    }

    /// Whether a symbol tells a model nothing: it is [`MISSING`], or an event unseen in training.
    #[inline]
    pub fn is_missing(self, symbol: u32) -> bool {
        symbol as usize >= self.symbols
    }

    /// The number of pairs of an action and a symbol.
    #[inline]
    pub fn pairs(self) -> usize {
        self.actions * self.symbols
    }

    /// The number of a step's pair, `action × symbols + symbol`, unless the step is hidden.
    #[inline]
    pub fn pair(self, step: Step) -> Option<usize> {
        (!self.is_missing(step.symbol))
            .then(|| step.action as usize * self.symbols + step.symbol as usize)
    }

    /// The step with the given [`pair`](Self::pair) number.
    #[inline]
    pub fn step(self, pair: usize) -> Step {
        Step { action: (pair / self.symbols) as u32, symbol: (pair % self.symbols) as u32 }
    }
}

/// An action, and the symbol that followed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Step {
    /// 0 in a process without actions.
    pub action: u32,
    /// See [`Shape::is_missing`] for those past the last.
    pub symbol: u32,
}

impl From<u32> for Step {
    #[inline]
    fn from(symbol: u32) -> Self {
        Self { action: 0, symbol }
    }
}

/// One sequence, borrowed.
#[derive(Clone, Copy, Debug)]
pub struct Sequence<'a> {
    /// Its symbols, with the end if it ended.
    pub symbols: &'a [u32],
    /// The action before each symbol; empty in a process without actions.
    pub actions: &'a [u32],
    /// How many times it counts.
    pub weight: f64,
}

impl<'a> Sequence<'a> {
    /// The number of steps.
    #[inline]
    pub fn len(self) -> usize {
        self.symbols.len()
    }

    /// Whether it has no steps.
    pub fn is_empty(self) -> bool {
        self.symbols.is_empty()
    }

    /// What tells it from another: sequences with one key are merged, and share their answers.
    pub fn key(self) -> (&'a [u32], &'a [u32]) {
        (self.symbols, self.actions)
    }

    /// The step at a position.
    #[inline]
    pub fn step(self, position: usize) -> Step {
        let action = self.actions.get(position).copied().unwrap_or(0);
        Step { action, symbol: self.symbols[position] }
    }

    /// Its steps, in order.
    pub fn steps(self) -> impl DoubleEndedIterator<Item = Step> + ExactSizeIterator + Clone + 'a {
        (0..self.len()).map(move |position| self.step(position))
    }

    /// A stretch of it.
    #[must_use]
    pub fn slice(self, range: Range<usize>) -> Self {
        let actions = self.actions.get(range.clone()).unwrap_or_default();
        Self { symbols: &self.symbols[range], actions, weight: self.weight }
    }
}

/// Weighted sequences of symbols, stored flat with their offsets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sequences {
    shape: Shape,
    is_stream: bool,
    symbols: Vec<u32>,
    actions: Vec<u32>,
    offsets: Vec<usize>,
    weights: Vec<f64>,
}

impl Sequences {
    /// No sequences yet.
    pub fn new(shape: Shape) -> Self {
        Self::from_parts(shape, Vec::new(), Vec::new(), vec![0], Vec::new())
    }

    /// Sequence `i` is `symbols[offsets[i]..offsets[i + 1]]`. With one action, `actions` is ignored.
    ///
    /// # Panics
    /// If the lengths disagree.
    pub fn from_parts(
        shape: Shape,
        symbols: Vec<u32>,
        actions: Vec<u32>,
        offsets: Vec<usize>,
        weights: Vec<f64>,
    ) -> Self {
        let actions = if shape.actions > 1 { actions } else { Vec::new() };
        assert!(shape.actions == 1 || actions.len() == symbols.len(), "an action for each symbol");
        assert!(offsets.len() == weights.len() + 1 && offsets.is_sorted(), "an offset a sequence");
        assert_eq!((offsets[0], offsets[weights.len()]), (0, symbols.len()));
        Self { shape, is_stream: false, symbols, actions, offsets, weights }
    }

    /// Marks the sequences as cuts of one stream, or not.
    #[must_use]
    pub fn as_stream(self, is_stream: bool) -> Self {
        Self { is_stream, ..self }
    }

    /// The given sequences, in the setting of these.
    #[must_use]
    pub fn with<'a>(&self, sequences: impl IntoIterator<Item = Sequence<'a>>) -> Self {
        let mut found = Self::new(self.shape).as_stream(self.is_stream);
        for sequence in sequences {
            found.symbols.extend_from_slice(sequence.symbols);
            found.actions.extend_from_slice(sequence.actions);
            found.offsets.push(found.symbols.len());
            found.weights.push(sequence.weight);
        }
        found
    }

    /// The first sequences, the last of them cut so that they hold at most `most` steps.
    pub(crate) fn first_steps(&self, most: usize) -> Self {
        let starts = self.iter().zip(&self.offsets).take_while(|&(_, &start)| start < most);
        self.with(starts.map(|(whole, start)| whole.slice(0..whole.len().min(most - start))))
    }

    /// About `share` of the steps: evenly spread sequences, or the last stretch of a stream.
    #[must_use]
    pub fn thinned(&self, share: f64) -> Self {
        let taken = |count: usize| (count as f64 * share.min(1.0)).ceil() as usize;
        if self.is_stream {
            return self.with(
                self.iter()
                    .map(|stream| stream.slice(stream.len() - taken(stream.len())..stream.len())),
            );
        }
        self.with(
            (0..self.len())
                .filter(|&index| taken(index + 1) > taken(index))
                .map(|index| self.get(index)),
        )
    }

    /// Adds a sequence.
    pub fn push(&mut self, steps: impl IntoIterator<Item = impl Into<Step>>, weight: f64) {
        for step in steps {
            let Step { action, symbol } = step.into();
            self.symbols.push(symbol);
            if self.shape.actions > 1 {
                self.actions.push(action);
            }
        }
        self.offsets.push(self.symbols.len());
        self.weights.push(weight);
    }

    /// The numbers of symbols and actions.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Whether these are cuts of one stream, so that nothing is special about where they start.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// The number of sequences.
    #[inline]
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// Whether there are no sequences.
    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// One sequence.
    #[inline]
    pub fn get(&self, index: usize) -> Sequence<'_> {
        let all = Sequence {
            symbols: &self.symbols,
            actions: &self.actions,
            weight: self.weights[index],
        };
        all.slice(self.offsets[index]..self.offsets[index + 1])
    }

    /// Each sequence, in order.
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = Sequence<'_>> + ExactSizeIterator + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Every symbol, end to end.
    pub fn symbols(&self) -> &[u32] {
        &self.symbols
    }

    /// Changes one of [`symbols`](Self::symbols), to one that may be new. They must have no ends.
    pub(crate) fn set_symbol(&mut self, step: usize, symbol: u32) {
        self.symbols[step] = symbol;
        self.shape.symbols = self.shape.symbols.max(symbol as usize + 1);
    }

    /// The action before every symbol; empty with one action.
    pub fn actions(&self) -> &[u32] {
        &self.actions
    }

    /// Where each sequence starts, and then where the last one stops.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// Each sequence's weight.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// Each sequence's weight, to change.
    pub fn weights_mut(&mut self) -> &mut [f64] {
        &mut self.weights
    }

    /// The number of steps, each counted by its sequence's weight.
    pub fn weighted_steps(&self) -> f64 {
        self.iter().map(|sequence| sequence.weight * sequence.len() as f64).sum()
    }

    /// How often each symbol occurs, by weight.
    pub fn symbol_counts(&self) -> Vec<f64> {
        let mut counts = vec![0.0; self.shape.symbols];
        for sequence in self.iter() {
            for &symbol in sequence.symbols {
                if let Some(count) = counts.get_mut(symbol as usize) {
                    *count += sequence.weight;
                }
            }
        }
        counts
    }
}
