//! The upward and downward passes of a LiDD on a tree, for a batch of rows.
//!
//! For a node with value `v`: `β = Π_children u` is the likelihood of what lies below it, given its
//! state, and `u[i] = Σⱼ M[v][j][i]·β[j]` is its message to its parent. Going down, `a = γ_parent / u`
//! is the weight of everything else, and `γ[j] = β[j]·Σᵢ M[v][j][i]·a[i]` is its state's expected count.

use std::ops::Range;

use super::patterns::Patterns;
use super::tree::Tree;
use crate::kernel::Aligned;
use crate::kernel::rows::messages::{FACTORS, gather, scatter, sum, times};
use crate::kernel::rows::products::{multiply, transpose};
use crate::kernel::rows::{Real, width};

/// Where each column's matrices lie, when they are padded for the kernel.
pub(crate) struct TreeLayout {
    pub tree: Tree,
    pub sizes: Vec<usize>,
    pub states: usize,
    pub width: usize,
    starts: Vec<usize>,
}

impl TreeLayout {
    pub fn new(tree: Tree, sizes: Vec<usize>, states: usize) -> Self {
        let mut layout = Self { tree, sizes, states, width: width(states), starts: vec![0] };
        for node in 0..layout.sizes.len() {
            layout.starts.push(layout.starts[node] + layout.sizes[node] * layout.matrix_len(node));
        }
        layout
    }

    /// The states of a node. A leaf has one, since nothing depends on it.
    pub fn own_states(&self, node: usize) -> usize {
        if self.tree.children[node].is_empty() { 1 } else { self.states }
    }

    pub fn matrix_len(&self, node: usize) -> usize {
        self.own_states(node) * self.width
    }

    /// The matrices of a node, one for each value.
    pub fn node(&self, node: usize) -> Range<usize> {
        self.starts[node]..self.starts[node + 1]
    }

    pub fn len(&self) -> usize {
        self.starts[self.sizes.len()]
    }

    /// The numbers of a range of vectors.
    pub fn span(&self, vectors: Range<usize>) -> Range<usize> {
        vectors.start * self.width..vectors.end * self.width
    }
}

/// The vectors of every pattern in a batch. It is kept from batch to batch for its memory.
#[derive(Default)]
pub(crate) struct Messages<T> {
    /// Each node's first vector.
    firsts: Vec<usize>,
    /// `β`, each scaled to a largest entry of 1; after a node's step down, `γ`.
    inside: Aligned<T>,
    /// `u`.
    upward: Aligned<T>,
    /// `a`, for the node whose turn it is.
    outside: Aligned<T>,
    /// The logarithm of what each pattern's `u` has been divided by.
    scales: Vec<f64>,
    largest: Vec<T>,
    summed: Aligned<T>,
    transposed: Aligned<T>,
    moved: Aligned<T>,
}

impl<T: Real> Messages<T> {
    /// The pass from the leaves to the root.
    pub fn up(&mut self, layout: &TreeLayout, matrices: &[T], batch: &[Patterns]) {
        self.pass_up(layout, matrices, batch, false);
    }

    /// The same, and each row's log-likelihood. The root's parent is in state 0.
    pub fn score(&mut self, layout: &TreeLayout, matrices: &[T], batch: &[Patterns]) -> Vec<f64> {
        self.pass_up(layout, matrices, batch, true);
        let root = layout.tree.root();
        let score = |&link: &u16| {
            let at = self.firsts[root] + usize::from(link);
            self.scales[at] + self.upward[at * layout.width].into().ln()
        };
        batch[root].links.iter().map(score).collect()
    }

    fn pass_up(&mut self, layout: &TreeLayout, matrices: &[T], batch: &[Patterns], scored: bool) {
        let (width, mut total) = (layout.width, 0);
        self.firsts.resize(batch.len(), 0);
        for &node in layout.tree.order.iter().rev() {
            self.firsts[node] = total;
            total += batch[node].len();
        }
        let (inside, upward) =
            (self.inside.scratch(total * width), self.upward.scratch(total * width));
        self.scales.clear();
        self.scales.resize(if scored { total } else { 0 }, 0.0);
        for &node in layout.tree.order.iter().rev() {
            let (first, count) = (self.firsts[node], batch[node].len());
            let inside = &mut inside[layout.span(first..first + count)];
            if layout.tree.children[node].is_empty() {
                inside.fill(1.0_f32.into());
            }
            self.largest.resize(count, T::default());
            for (round, children) in layout.tree.children[node].chunks(FACTORS).enumerate() {
                let mut factors = [(&[][..], &[][..]); FACTORS];
                for (factor, &child) in factors.iter_mut().zip(children) {
                    *factor = (&upward[self.firsts[child] * width..], &batch[child].links[..]);
                }
                gather(&factors[..children.len()], round == 0, inside, &mut self.largest, width);
                for pattern in 0..if scored { count } else { 0 } {
                    let below = |&child: &usize| {
                        self.scales[self.firsts[child] + usize::from(batch[child].links[pattern])]
                    };
                    let scale = children.iter().map(below).sum::<f64>();
                    self.scales[first + pattern] += scale + self.largest[pattern].into().ln();
                }
            }
            for (value, span) in groups(layout, node, &batch[node]) {
                let matrix = matrix(layout, matrices, node, value, &mut self.summed);
                multiply(&inside[span.clone()], matrix, &mut upward[first * width..][span], width);
            }
        }
    }

    /// The pass from the root to the leaves, after one [`up`](Self::up). Calls `visit` with each
    /// node, its patterns' `β` and `a`, and its matrices, which are not needed again.
    pub fn down<M: AsRef<[T]>>(
        &mut self,
        layout: &TreeLayout,
        mut matrices: M,
        batch: &[Patterns],
        weights: &[T],
        mut visit: impl FnMut(usize, &[T], &[T], &mut M),
    ) {
        let width = layout.width;
        for &node in &layout.tree.order {
            let (patterns, first) = (&batch[node], self.firsts[node]);
            let own = layout.span(first..first + patterns.len());
            let (outside, upward) = (self.outside.scratch(own.len()), &self.upward[own.clone()]);
            if let Some(parent) = layout.tree.parents[node] {
                let counts = &self.inside[self.firsts[parent] * width..];
                scatter(counts, &patterns.links, upward, outside, width);
            } else {
                outside.fill(T::default());
                for (&link, &weight) in patterns.links.iter().zip(weights) {
                    let at = usize::from(link) * width;
                    outside[at] += weight / upward[at];
                }
            }
            let inner = !layout.tree.children[node].is_empty();
            let moved = self.moved.scratch(own.len());
            for (value, span) in groups(layout, node, patterns).filter(|_| inner) {
                let all = matrices.as_ref();
                let transposed = self.transposed.scratch(width * width);
                transpose(matrix(layout, all, node, value, &mut self.summed), transposed, width);
                let transposed = &transposed[..layout.states * width];
                multiply(&outside[span.clone()], transposed, &mut moved[span], width);
            }
            visit(node, &self.inside[own.clone()], outside, &mut matrices);
            if inner {
                times(&mut self.inside[own], moved);
            }
        }
    }

    /// `β` of one pattern, after a pass up.
    pub fn inside(&self, layout: &TreeLayout, node: usize, pattern: usize) -> &[T] {
        &self.inside[(self.firsts[node] + pattern) * layout.width..][..layout.own_states(node)]
    }
}

/// Each value that a node has in a batch, with the numbers of its patterns.
fn groups(
    layout: &TreeLayout,
    node: usize,
    patterns: &Patterns,
) -> impl Iterator<Item = (usize, Range<usize>)> {
    let groups =
        (0..=layout.sizes[node]).map(|value| (value, layout.span(patterns.with_value(value))));
    groups.filter(|(_, span)| !span.is_empty())
}

/// The matrix of a value; for an empty cell, the sum of them all.
fn matrix<'a, T: Real>(
    layout: &TreeLayout,
    matrices: &'a [T],
    node: usize,
    value: usize,
    summed: &'a mut Aligned<T>,
) -> &'a [T] {
    let (own, length) = (&matrices[layout.node(node)], layout.matrix_len(node));
    own.chunks_exact(length).nth(value).unwrap_or_else(|| {
        let summed = summed.scratch(length);
        sum(own, summed);
        summed
    })
}
