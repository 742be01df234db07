//! The non-negative LiDD on a tree of columns.

use super::density::Density;
use super::messages::{Messages, TreeLayout};
use super::packed::{packed, unpacked};
use super::patterns::Patterns;
use super::rows::{CodedRows, EMPTY};
use super::tree::Tree;
use crate::error::ensure;
use crate::kernel::Aligned;
use crate::kernel::rows::products::multiply;
use crate::kernel::{add_scaled, dot, normalize};
use crate::random::{Random, draw};
use crate::{Result, limits};

/// A hidden state for each column, and a matrix `P(value, state | parent's state)` for each value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TreeLidd {
    pub tree: Tree,
    pub states: usize,
    /// By column, value, own state and parent's state, [`packed`].
    pub(crate) entries: Vec<u16>,
}

impl TreeLidd {
    pub fn from_padded(layout: &TreeLayout, matrices: &[f32]) -> Self {
        let rows = matrices.chunks_exact(layout.width);
        let entries =
            rows.flat_map(|row| &row[..layout.states]).map(|&entry| packed(entry)).collect();
        Self { tree: layout.tree.clone(), states: layout.states, entries }
    }

    pub fn parameters(&self) -> usize {
        self.entries.len()
    }

    /// The model in the form that answers.
    pub fn padded(&self, sizes: &[usize]) -> Padded {
        let layout = TreeLayout::new(self.tree.clone(), sizes.to_vec(), self.states);
        let mut matrices = Aligned::zeros(layout.len());
        for (row, entries) in
            matrices.chunks_mut(layout.width).zip(self.entries.chunks(self.states))
        {
            row.iter_mut().zip(entries).for_each(|(entry, &stored)| *entry = unpacked(stored));
        }
        for node in 0..sizes.len() {
            let (own, mut totals) = (&mut matrices[layout.node(node)], vec![0.0; self.states]);
            own.chunks(layout.width).for_each(|row| add_scaled(&mut totals, 1.0, row));
            for row in own.chunks_mut(layout.width) {
                row.iter_mut().zip(&totals).for_each(|(entry, total)| *entry /= total);
            }
        }
        Padded { layout, matrices }
    }

    pub fn validate(&self, sizes: &[usize]) -> Result<()> {
        ensure(
            self.states > 0 && self.tree.order.len() == sizes.len(),
            "a tree has a wrong shape",
        )?;
        limits::STATES.check(self.states)?;
        let layout = TreeLayout::new(self.tree.clone(), sizes.to_vec(), self.states);
        limits::PARAMETERS.check(layout.len())?;
        let expected = layout.len() / layout.width * self.states;
        ensure(self.entries.len() == expected, "a tree has the wrong number of probabilities")
    }
}

/// A [`TreeLidd`] in `f64`, laid out for the kernel.
pub(crate) struct Padded {
    layout: TreeLayout,
    matrices: Aligned<f64>,
}

impl Padded {
    fn matrices(&self, node: usize) -> impl Iterator<Item = &[f64]> {
        self.matrices[self.layout.node(node)].chunks_exact(self.layout.matrix_len(node))
    }
}

impl Density for Padded {
    fn log_likelihoods(&self, rows: &CodedRows) -> Vec<f64> {
        let batch = Patterns::of(rows, &self.layout.tree, true);
        Messages::default().score(&self.layout, &self.matrices, &batch)
    }

    /// `P(v | row) ∝ aᵀ·M[v]·β`.
    fn posteriors(&self, rows: &CodedRows) -> Vec<f64> {
        let Self { layout, matrices } = self;
        let (mut places, mut total) = (vec![0; rows.cells.len()], 0);
        for (row, column) in rows.gaps() {
            places[row * rows.columns() + column] = total;
            total += rows.sizes[column];
        }
        let (mut posteriors, mut moved) = (vec![0.0; total], Aligned::default());
        let (batch, mut messages) = (Patterns::of(rows, &layout.tree, false), Messages::default());
        messages.up(layout, matrices, &batch);
        let weights = vec![1.0; rows.len()];
        messages.down(layout, &**matrices, &batch, &weights, |node, inside, outside, _| {
            let empty = batch[node].with_value(rows.sizes[node]);
            let (span, owners) = (layout.span(empty.clone()), &batch[node].rows[empty]);
            let place = |row: u16| places[usize::from(row) * rows.columns() + node];
            let moved = moved.scratch(span.len());
            for (value, matrix) in self.matrices(node).enumerate() {
                multiply(&inside[span.clone()], matrix, moved, layout.width);
                let pairs =
                    moved.chunks(layout.width).zip(outside[span.clone()].chunks(layout.width));
                for ((moved, outside), &row) in pairs.zip(owners) {
                    posteriors[place(row) + value] = dot(moved, outside);
                }
            }
            for &row in owners {
                normalize(&mut posteriors[place(row)..][..rows.sizes[node]]);
            }
        });
        posteriors
    }

    /// From the root down, draws a value and a state `j` with weight `M[v][j][parent's state]·β[j]`.
    fn complete(&self, rows: &mut CodedRows, random: &mut Random) {
        let Self { layout, matrices } = self;
        let (batch, mut messages) = (Patterns::of(rows, &layout.tree, true), Messages::default());
        messages.up(layout, matrices, &batch);
        let (mut drawn, mut weights) = (vec![(0, 0); rows.columns()], Vec::new());
        for row in 0..rows.len() {
            for &node in &layout.tree.order {
                let (above, from) = layout.tree.parents[node].map_or((row, 0), |up| drawn[up]);
                let pattern = usize::from(batch[node].links[above]);
                let (inside, cell) =
                    (messages.inside(layout, node, pattern), &mut rows.row_mut(row)[node]);
                let (first, count) =
                    if *cell == EMPTY { (0, usize::MAX) } else { ((*cell).into(), 1) };
                weights.clear();
                for matrix in self.matrices(node).skip(first).take(count) {
                    let moves = matrix.chunks_exact(layout.width).map(|row| row[from]);
                    weights.extend(moves.zip(inside).map(|(entry, inside)| entry * inside));
                }
                let choice = draw(&weights, random);
                *cell = (first + choice / inside.len()) as u16;
                drawn[node] = (pattern, choice % inside.len());
            }
        }
    }
}
