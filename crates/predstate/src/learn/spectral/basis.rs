//! The frequent histories and tests: the rows and columns of the system matrix.

use super::hankel::Hankel;
use super::policy::LoggingPolicy;
use super::regression::{FutureAverages, Rates, Transition};
use super::trie::{Trie, TrieNode, Word};
use crate::kernel::{Sparse, add_scaled};
use crate::{Matrix, Progress, Result};

/// A word seen fewer times than this brings more noise than news.
const LEAST_COUNT: f64 = 4.0;
/// The bounds on the number of histories, and of tests. Between them it follows the alphabet.
const FEWEST_WORDS: usize = 128;
const MOST_WORDS: usize = 2048;

pub(super) struct Basis<'a> {
    pub trie: Trie<'a>,
    pub policy: LoggingPolicy,
    /// Those that a step follows, and that hold all that the policy looks at.
    pub histories: Vec<Word>,
    /// The first is the empty test.
    pub tests: Vec<Word>,
    /// `Ŷ(test | history)`.
    pub system: Sparse,
    /// For each test, how often its actions are taken.
    pub attempts: Vec<f64>,
    /// For each test, the factor that gives its estimates the same noise as any other's.
    pub scales: Vec<f64>,
    /// For each test, the `(pair, test)` of those one step longer, in order.
    longer: Vec<Vec<(usize, usize)>>,
}

impl<'a> Basis<'a> {
    /// A basis with room for a model of the given dimension.
    pub fn new(hankel: &'a Hankel, dimension: usize) -> Self {
        let trie = Trie::new(hankel);
        let size = (2 * trie.children(trie.root()).count()).max(8 * dimension);
        let size = size.clamp(FEWEST_WORDS, MOST_WORDS);
        let tests = trie.frequent(size, LEAST_COUNT, false);
        let mut histories = trie.frequent(size, LEAST_COUNT, true);
        let policy = LoggingPolicy::of(&trie, &histories);
        // After a shorter history, the action would tell something of the state.
        histories.retain(|word| {
            trie.followed(word.node) > 0.0
                && (word.is_anchored || word.pairs.len() >= policy.memory)
        });
        let mut longer = vec![Vec::new(); tests.len()];
        for (index, test) in tests.iter().enumerate().skip(1) {
            longer[test.parent].push((test.pairs[test.pairs.len() - 1], index));
        }
        longer.iter_mut().for_each(|longer| longer.sort_unstable());
        let (attempts, scales) = (vec![0.0; tests.len()], vec![0.0; tests.len()]);
        let system = Sparse::from_rows(0, [[]; 0]);
        let mut basis = Self { trie, policy, histories, tests, system, attempts, scales, longer };
        let rows = basis.histories.iter().map(|history| basis.row(history.node));
        basis.system = Sparse::from_rows(basis.tests.len(), rows);
        let steps = basis.trie.count(basis.trie.root());
        for (test, success) in basis.row(basis.trie.root()) {
            let count = basis.trie.count(basis.tests[test].node);
            basis.attempts[test] = count / steps / success;
            basis.scales[test] = count / success / (steps * (count + LEAST_COUNT)).sqrt();
        }
        basis
    }

    /// How often a step follows a history.
    pub fn count(&self, history: usize) -> f64 {
        self.trie.followed(self.histories[history].node)
    }

    /// The history whose state a model starts from, if the basis has it.
    pub fn start(&self) -> Option<usize> {
        let node = self.trie.start().unwrap_or(self.trie.root());
        self.histories.iter().position(|history| history.node == node)
    }

    pub fn rates(&self) -> Rates {
        let mut counts = vec![0.0; self.trie.shape.pairs()];
        for (pair, node) in self.trie.children(self.trie.root()) {
            counts[pair] = self.trie.count(node);
        }
        Rates::new(self.trie.shape, counts)
    }

    /// The averages of `Σ Ŷ(test)·characterizer[test]` after the given histories, and after each
    /// one step longer: the thesis's `D·R` and `D(a,o)·R`.
    pub fn averages(
        &self,
        histories: &[usize],
        characterizer: &Matrix,
        progress: &Progress,
    ) -> Result<FutureAverages> {
        let width = characterizer.columns();
        let state = |history: usize| {
            let mut state = vec![0.0; width];
            for (test, success) in self.system.row(history) {
                add_scaled(&mut state, success, characterizer.row(test));
            }
            state
        };
        let (mut moves, mut sums) = (Vec::new(), Vec::new());
        for (row, &history) in histories.iter().enumerate() {
            progress.report("averaging tests", 0.0)?;
            for (pair, node) in self.trie.children(self.histories[history].node) {
                let count = self.trie.count(node);
                sums.resize(sums.len() + width, 0.0);
                let sum = &mut sums[moves.len() * width..];
                self.visit(node, 0, count, &mut |test, successes| {
                    add_scaled(sum, successes, characterizer.row(test));
                });
                moves.push(Transition { row, pair, count });
            }
        }
        let states = histories.iter().flat_map(|&history| state(history)).collect();
        Ok(FutureAverages {
            rates: self.rates(),
            states: Matrix::new(histories.len(), width, states),
            start: self.start().map(state),
            sums: Matrix::new(moves.len(), width, sums),
            moves,
        })
    }

    fn row(&self, history: TrieNode) -> Vec<(usize, f64)> {
        let mut row = Vec::new();
        self.visit(history, 0, 1.0, &mut |test, success| row.push((test, success)));
        row
    }

    /// Visits a test and all that extend it: `Ŷ(t∘ao) = Ŷ(t)·count(h∘t∘ao) / chances`.
    fn visit(&self, node: TrieNode, test: usize, success: f64, visit: &mut impl FnMut(usize, f64)) {
        visit(test, success);
        self.visit_longer(node, test, success, visit);
    }

    fn visit_longer(
        &self,
        node: TrieNode,
        test: usize,
        success: f64,
        visit: &mut impl FnMut(usize, f64),
    ) {
        let longer = &self.longer[test];
        let (symbols, mut past_action, mut each) = (self.trie.shape.symbols, 0, 0.0);
        for (pair, child) in self.trie.children(node) {
            let Ok(index) = longer.binary_search_by_key(&pair, |&(pair, _)| pair) else { continue };
            if pair >= past_action {
                let action = pair / symbols;
                let chances = self.policy.chances(&self.trie, node, action);
                // A weight can vanish in the sums beside far larger ones.
                each = if chances > 0.0 { success / chances } else { 0.0 };
                past_action = (action + 1) * symbols;
            }
            let (test, success) = (longer[index].1, each * self.trie.count(child));
            visit(test, success);
            if !self.longer[test].is_empty() {
                self.visit_longer(child, test, success, visit);
            }
        }
    }
}
