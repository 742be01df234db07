//! The suffix trie that sorted windows imply: a node is the range of windows that begin with a word.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::hankel::{Hankel, code_bits};
use crate::data::Shape;

/// Up to this many windows are scanned, which beats a bisection's jumps through memory.
const SCANNED: usize = 64;

/// A word that occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TrieNode {
    pub length: usize,
    from: usize,
    to: usize,
}

/// One of the frequent words.
#[derive(Clone, Debug)]
pub(super) struct Word {
    pub node: TrieNode,
    /// Its steps, as pairs.
    pub pairs: Vec<usize>,
    /// Whether it only counts at the start of a sequence.
    pub is_anchored: bool,
    /// The index of the word without its last step. That of an empty word is 0.
    pub parent: usize,
}

pub(super) struct Trie<'a> {
    pub shape: Shape,
    pub depth: usize,
    windows: &'a [(u64, f64)],
    /// The weight of the windows before each.
    before: Vec<f64>,
    bits: usize,
    /// The windows from here on begin at the start of a sequence.
    first_anchored: usize,
}

impl<'a> Trie<'a> {
    pub fn new(hankel: &'a Hankel) -> Self {
        let Hankel { shape, depth, ref windows, .. } = *hankel;
        let mut before = Vec::with_capacity(windows.len() + 1);
        before.push(0.0);
        before.extend(windows.iter().scan(0.0, |sum, (_, weight)| {
            *sum += weight;
            Some(*sum)
        }));
        let bits = code_bits(shape);
        let mut trie = Self { shape, depth, windows, before, bits, first_anchored: windows.len() };
        trie.first_anchored = trie.past(trie.root(), shape.pairs());
        trie
    }

    /// The empty word, anywhere.
    pub fn root(&self) -> TrieNode {
        TrieNode { length: 0, from: 0, to: self.first_anchored }
    }

    /// The start of a sequence, unless the data is a stream.
    pub fn start(&self) -> Option<TrieNode> {
        let node = TrieNode { length: 1, from: self.first_anchored, to: self.windows.len() };
        (node.from < node.to).then_some(node)
    }

    #[inline]
    pub fn count(&self, node: TrieNode) -> f64 {
        match node.to - node.from {
            1 => self.windows[node.from].1,
            _ => self.before[node.to] - self.before[node.from],
        }
    }

    /// How often any step follows a word.
    #[inline]
    pub fn followed(&self, node: TrieNode) -> f64 {
        self.before[node.to] - self.before[self.first_child(node)]
    }

    /// How often an action follows a word.
    pub fn tried(&self, node: TrieNode, action: usize) -> f64 {
        let symbols = self.shape.symbols;
        self.before[self.past(node, (action + 1) * symbols)]
            - self.before[self.past(node, action * symbols)]
    }

    /// Each pair that follows a word, in order, with the longer word.
    #[inline]
    pub fn children(&self, node: TrieNode) -> impl Iterator<Item = (usize, TrieNode)> {
        let mut rest = TrieNode { from: self.first_child(node), ..node };
        std::iter::from_fn(move || {
            (rest.from < rest.to).then(|| {
                let code = self.code(self.windows[rest.from].0, node.length);
                let child = TrieNode { length: node.length + 1, to: self.past(rest, code), ..rest };
                rest.from = child.to;
                (code - 1, child)
            })
        })
    }

    /// The empty word, the start if `anchored` words are wanted, and then the commonest words that
    /// occur `least` times, up to `most` in all. A word comes after its parent.
    pub fn frequent(&self, most: usize, least: f64, anchored: bool) -> Vec<Word> {
        let empty = |node, is_anchored| Word { node, pairs: Vec::new(), is_anchored, parent: 0 };
        let mut words = vec![empty(self.root(), false)];
        words.extend(self.start().filter(|_| anchored).map(|node| empty(node, true)));
        let (mut waiting, mut opened) = (BinaryHeap::new(), 0);
        loop {
            for (parent, word) in words.iter().enumerate().skip(opened) {
                let children = self
                    .children(word.node)
                    .filter(|(_, node)| node.length <= self.depth && self.count(*node) >= least);
                // Single precision ties counts that differ only by the order of their sums.
                let rank = |node| (self.count(node) as f32).to_bits();
                waiting
                    .extend(children.map(|(pair, node)| (rank(node), Reverse(node), parent, pair)));
            }
            opened = words.len();
            let Some((_, Reverse(node), parent, pair)) = waiting.pop().filter(|_| opened < most)
            else {
                return words;
            };
            let Word { ref pairs, is_anchored, .. } = words[parent];
            words.push(Word { node, pairs: [pairs, &[pair][..]].concat(), is_anchored, parent });
        }
    }

    #[inline]
    fn code(&self, window: u64, position: usize) -> usize {
        (window >> (u64::BITS as usize - (position + 1) * self.bits)) as usize
            & ((1 << self.bits) - 1)
    }

    /// Windows are distinct, so at most one stops at a word, and it is the first.
    #[inline]
    fn first_child(&self, node: TrieNode) -> usize {
        let stops = node.from < node.to && self.code(self.windows[node.from].0, node.length) == 0;
        node.from + usize::from(stops)
    }

    /// The first of a node's windows whose next code is above `code`.
    #[inline]
    fn past(&self, node: TrieNode, code: usize) -> usize {
        let windows = &self.windows[node.from..node.to];
        let is_within = |&(window, _): &(u64, f64)| self.code(window, node.length) <= code;
        match windows.get(SCANNED).is_some_and(is_within) {
            true => node.from + windows.partition_point(is_within),
            false => node.from + windows.iter().take_while(|window| is_within(window)).count(),
        }
    }
}
