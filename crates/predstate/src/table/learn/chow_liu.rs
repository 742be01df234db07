//! The tree of columns with the most mutual information along its edges, by Prim's algorithm.

use crate::table::rows::SparseRows;
use crate::table::tree::Tree;
use crate::{Progress, Result};

/// A row that counts toward a tree.
pub(super) struct Vote {
    pub row: usize,
    pub weight: f64,
    /// Information is measured within groups, so that what they explain draws no edge.
    pub group: usize,
}

/// The best tree, hung from its centre.
pub(super) fn chow_liu(rows: &SparseRows, votes: &[Vote], progress: &Progress) -> Result<Tree> {
    let (mut pairs, columns) = (ColumnPairs::new(rows, votes), rows.columns());
    let (mut parents, mut best) = (vec![None; columns], vec![f64::NEG_INFINITY; columns]);
    let (mut newest, mut outside) = (0, (1..columns).collect::<Vec<_>>());
    while !outside.is_empty() {
        progress.report("a tree of columns", 0.0)?;
        pairs.count(newest);
        for &column in &outside {
            // Less what chance alone gives, which would favour columns with many values.
            let (information, chance) = pairs.information(newest, column);
            if information - chance > best[column] {
                (best[column], parents[column]) = (information - chance, Some(newest));
            }
        }
        let nearest =
            (0..outside.len()).max_by(|&a, &b| best[outside[a]].total_cmp(&best[outside[b]]));
        newest = outside.swap_remove(nearest.expect("a column is outside"));
    }
    Ok(Tree::try_from(parents).expect("Prim's algorithm gives a tree").balanced())
}

/// Each column's mutual information with its parent, in nats a row.
pub(super) fn information(rows: &SparseRows, votes: &[Vote], tree: &Tree) -> Vec<f64> {
    let (mut pairs, weight) =
        (ColumnPairs::new(rows, votes), votes.iter().map(|vote| vote.weight).sum::<f64>());
    let edge = |(column, parent): (usize, &Option<usize>)| {
        pairs.count(column);
        parent.map_or(0.0, |parent| pairs.information(column, parent).0.max(0.0) / weight)
    };
    tree.parents.iter().enumerate().map(edge).collect()
}

/// The joint counts of one column with all others. Only rows in which it is unusual are visited.
struct ColumnPairs<'a> {
    rows: &'a SparseRows,
    groups: usize,
    /// For each item, the votes whose rows list it.
    holders: Vec<Vec<&'a Vote>>,
    /// By item and group.
    singles: Vec<f64>,
    /// By the counted column's item, any item, and group.
    joint: Vec<f64>,
    margins: Vec<f64>,
}

impl<'a> ColumnPairs<'a> {
    fn new(rows: &'a SparseRows, votes: &'a [Vote]) -> Self {
        let groups = votes.iter().map(|vote| vote.group + 1).max().unwrap_or(1);
        let (mut holders, mut singles) =
            (vec![Vec::new(); rows.items()], vec![0.0; rows.items() * groups]);
        for vote in votes {
            rows.row(vote.row).iter().for_each(|&item| holders[item as usize].push(vote));
        }
        count_items(rows, votes.iter(), groups, &mut singles);
        Self { rows, groups, holders, singles, joint: Vec::new(), margins: Vec::new() }
    }

    fn count(&mut self, column: usize) {
        let (values, length) = (self.rows.values(column), self.singles.len());
        self.joint.clear();
        self.joint.resize((values.len() + 1) * length, 0.0);
        let mut usual = self.singles.clone();
        for (holders, joint) in
            self.holders[values.start..].iter().zip(self.joint.chunks_mut(length))
        {
            if !holders.is_empty() {
                count_items(self.rows, holders.iter().copied(), self.groups, joint);
                crate::kernel::add_scaled(&mut usual, -1.0, joint);
            }
        }
        self.joint[(self.rows.usual[column] - values.start) * length..][..length]
            .copy_from_slice(&usual);
    }

    /// The total information between the counted column and another, over the rows that have both;
    /// and its expectation for independent columns, half the degrees of freedom.
    fn information(&mut self, counted: usize, other: usize) -> (f64, f64) {
        /// A count that subtraction leaves under this is rounding.
        const NONE: f64 = 1e-6;
        let (size, items) = (self.rows.values(counted).len(), self.rows.values(other));
        let (mut information, mut freedom) = (0.0, 0);
        for group in 0..self.groups {
            let count = |a: usize, item: usize| {
                self.joint[a * self.singles.len() + item * self.groups + group]
            };
            self.margins.clear();
            self.margins
                .extend((0..size).map(|a| items.clone().map(|item| count(a, item)).sum::<f64>()));
            let (total, mut seen) = (self.margins.iter().sum::<f64>(), 0_usize);
            for item in items.clone() {
                let margin: f64 = (0..size).map(|a| count(a, item)).sum();
                seen += usize::from(margin > NONE);
                for (both, own) in (0..size).map(|a| count(a, item)).zip(&self.margins) {
                    if both > NONE && own.min(margin) > NONE {
                        information += both * (both * total / (own * margin)).ln();
                    }
                }
            }
            let own = self.margins.iter().filter(|&&margin| margin > NONE).count();
            freedom += seen.saturating_sub(1) * own.saturating_sub(1);
        }
        (information, freedom as f64 / 2.0)
    }
}

/// Adds up the weight of each item in each group.
fn count_items<'a>(
    rows: &SparseRows,
    votes: impl Iterator<Item = &'a Vote>,
    groups: usize,
    sums: &mut [f64],
) {
    let mut totals = vec![0.0; groups];
    for vote in votes {
        totals[vote.group] += vote.weight;
        rows.row(vote.row)
            .iter()
            .for_each(|&item| sums[item as usize * groups + vote.group] += vote.weight);
    }
    rows.restore_usual(sums, &totals);
}
