//! The distinct patterns that a batch of rows shows in each subtree of columns.
//!
//! Rows that agree on a subtree get the same message from it, and their counts in it can be added
//! up first. So a node's work is one product for each pattern, not for each row. Most subtrees are
//! small, and in sparse data most are all zeros, so this is several to fifty times less.

use std::ops::Range;

use super::rows::CodedRows;
use super::tree::Tree;

/// The patterns of one node's subtree, numbered in the order of the node's own value.
#[derive(Clone, Default)]
pub(crate) struct Patterns {
    /// The end of the patterns of each value, and then of those with the cell empty.
    ends: Vec<u16>,
    /// For each pattern, a row that has it.
    pub rows: Vec<u16>,
    /// For each of the parent's patterns (at the root, for each row), the pattern here.
    pub links: Vec<u16>,
}

impl Patterns {
    /// The patterns of every node, for fewer than 2¹⁶ rows. Unless `shared`, each row is its own.
    pub fn of(rows: &CodedRows, tree: &Tree, shared: bool) -> Vec<Self> {
        let mut nodes = vec![Self::default(); rows.columns()];
        let mut numbering = Numbering::default();
        for &node in tree.order.iter().rev() {
            let size = rows.sizes[node];
            let values: Vec<_> = rows.iter().map(|row| row[node].min(size as u16)).collect();
            let (mut ids, mut count) = (values.clone(), size + 1);
            if shared {
                for &child in &tree.children[node] {
                    count = numbering.refine(&mut ids, count, &nodes[child]);
                }
            } else {
                (ids, count) = ((0..rows.len() as u16).collect(), rows.len());
            }
            let patterns = Self::sorted(ids, count, &values, size);
            for &child in &tree.children[node] {
                let by_row = &nodes[child].links;
                nodes[child].links =
                    patterns.rows.iter().map(|&r| by_row[usize::from(r)]).collect();
            }
            nodes[node] = patterns;
        }
        nodes
    }

    /// Renumbers the ids in use by the value of their rows, and links each row to its new id.
    fn sorted(mut ids: Vec<u16>, count: usize, values: &[u16], size: usize) -> Self {
        let mut places = vec![u16::MAX; count];
        for (row, &id) in ids.iter().enumerate().rev() {
            places[usize::from(id)] = row as u16;
        }
        let mut rows: Vec<_> = places.iter().copied().filter(|&row| row != u16::MAX).collect();
        rows.sort_by_key(|&row| values[usize::from(row)]);
        for (place, &row) in rows.iter().enumerate() {
            places[usize::from(ids[usize::from(row)])] = place as u16;
        }
        ids.iter_mut().for_each(|id| *id = places[usize::from(*id)]);
        let end = |value| rows.partition_point(|&row| values[usize::from(row)] <= value) as u16;
        Self { ends: (0..=size as u16).map(end).collect(), rows, links: ids }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The patterns in which the node has a value; one past the last value is the empty cell.
    pub fn with_value(&self, value: usize) -> Range<usize> {
        value.checked_sub(1).map_or(0, |before| self.ends[before].into())..self.ends[value].into()
    }
}

/// Numbers pairs of ids through a table with a slot for each pair, which is 0 between uses.
#[derive(Default)]
struct Numbering {
    slots: Vec<u16>,
    used: Vec<usize>,
}

impl Numbering {
    /// Splits `count` groups of rows by their pattern in a child. Returns how many there are now.
    fn refine(&mut self, ids: &mut [u16], count: usize, child: &Patterns) -> usize {
        self.slots.resize(self.slots.len().max(count * child.len()), 0);
        for (id, &link) in ids.iter_mut().zip(&child.links) {
            let pair = usize::from(link) * count + usize::from(*id);
            if self.slots[pair] == 0 {
                self.used.push(pair);
                self.slots[pair] = self.used.len() as u16;
            }
            *id = self.slots[pair] - 1;
        }
        let count = self.used.len();
        self.used.drain(..).for_each(|pair| self.slots[pair] = 0);
        count
    }
}
