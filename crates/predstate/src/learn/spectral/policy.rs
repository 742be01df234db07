//! What the choice of actions depends on, which decides how a test's probability is estimated.

use std::collections::BTreeMap;

use super::trie::{Trie, TrieNode, Word};

/// Standard deviations by which χ² must pass its mean. Chance alone almost never does so.
const SIGNIFICANT: f64 = 6.0;

pub(super) struct LoggingPolicy {
    /// How many past steps the actions were seen to depend on: 0 if the policy is blind.
    pub memory: usize,
    /// The share of each action.
    shares: Vec<f64>,
}

impl LoggingPolicy {
    /// Tests, for each length, whether the oldest step of a history changes the next action.
    pub fn of(trie: &Trie, histories: &[Word]) -> Self {
        let shares_after = |node| -> Vec<f64> {
            let followed = trie.followed(node);
            (0..trie.shape.actions).map(|action| trie.tried(node, action) / followed).collect()
        };
        let shares = shares_after(trie.root());
        if shares.len() == 1 {
            return Self { memory: 0, shares };
        }
        let floating = histories.iter().filter(|word| !word.is_anchored);
        let nodes: BTreeMap<_, _> = floating.map(|word| (&word.pairs[..], word.node)).collect();
        let mut sums = vec![(0.0, 0.0); trie.depth + 1];
        for (pairs, &node) in &nodes {
            let shorter = pairs.get(1..).and_then(|suffix| nodes.get(suffix));
            let Some(&shorter) = shorter.filter(|_| trie.followed(node) > 0.0) else { continue };
            let (chi_squared, freedom) = &mut sums[pairs.len()];
            *freedom -= 1.0;
            for (seen, expected) in shares_after(node).into_iter().zip(shares_after(shorter)) {
                if expected > 0.0 {
                    *chi_squared += trie.followed(node) * (seen - expected).powi(2) / expected;
                    *freedom += 1.0;
                }
            }
        }
        let depends = |&(chi_squared, freedom): &(f64, f64)| {
            chi_squared > freedom + SIGNIFICANT * (2.0 * freedom + 1.0).sqrt()
        };
        Self { memory: sums.iter().rposition(depends).unwrap_or(0), shares }
    }

    /// The chances that a step with this action had to follow a word. A blind policy's are their
    /// expected number, which is right on average even after a rare word. Any other's are counted.
    #[inline]
    pub fn chances(&self, trie: &Trie, node: TrieNode, action: usize) -> f64 {
        match self.memory {
            0 => trie.followed(node) * self.shares[action],
            _ => trie.tried(node, action),
        }
    }
}
