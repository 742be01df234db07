//! The parameters of a hidden-state model, or their counts, laid out for vectors.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use crate::kernel::lanes::{LANES, Lanes};
use crate::kernel::vectorized;

/// A model's probabilities, or its expected counts. Every grid has a column a state.
#[derive(Clone)]
pub(crate) struct Grids {
    pub starts: Grid,
    /// A stack of square matrices: row `matrix × states + i` is the move from state `i`.
    pub transitions: Grid,
    pub emissions: Grid,
}

impl Grids {
    pub fn zeros_like(&self) -> Self {
        let [starts, transitions, emissions] =
            [&self.starts, &self.transitions, &self.emissions].map(Grid::zeros_like);
        Self { starts, transitions, emissions }
    }

    /// The number of entries, padding included.
    pub fn size(&self) -> usize {
        (self.transitions.blocks.len() + self.emissions.blocks.len()) * LANES
    }

    /// Every entry of every grid, without the padding.
    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        let grids = [&mut self.starts, &mut self.transitions, &mut self.emissions];
        grids.into_iter().flat_map(Grid::entries_mut)
    }

    /// [`Grid::combine`] on each grid.
    pub fn combine(&mut self, other: &Self, merge: impl Fn(f32, f32) -> f32 + Copy) {
        self.starts.combine(&other.starts, merge);
        self.transitions.combine(&other.transitions, merge);
        self.emissions.combine(&other.emissions, merge);
    }
}

/// A matrix of `f32` whose rows are padded with zeros to whole blocks.
#[derive(Clone)]
pub(crate) struct Grid {
    columns: usize,
    blocks_in_row: usize,
    blocks: Vec<Lanes>,
}

impl Grid {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        // Passes are compiled for these widths only.
        let blocks_in_row = match columns.div_ceil(LANES) {
            5 => 6,
            7 => 8,
            9..=11 => 12,
            blocks => blocks,
        };
        Self { columns, blocks_in_row, blocks: vec![Lanes::default(); rows * blocks_in_row] }
    }

    pub fn zeros_like(&self) -> Self {
        Self::zeros(self.rows(), self.columns)
    }

    pub fn from_fn(
        rows: usize,
        columns: usize,
        mut entry: impl FnMut(usize, usize) -> f32,
    ) -> Self {
        let mut grid = Self::zeros(rows, columns);
        for i in 0..rows {
            grid.row_mut(i).iter_mut().enumerate().for_each(|(j, value)| *value = entry(i, j));
        }
        grid
    }

    pub fn rows(&self) -> usize {
        self.blocks.len() / self.blocks_in_row
    }

    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Drops the last rows, or adds rows of zeros.
    pub fn resize(&mut self, rows: usize) {
        self.blocks.resize(rows * self.blocks_in_row, Lanes::default());
    }

    #[inline]
    pub fn row(&self, i: usize) -> &[f32] {
        &bytemuck::cast_slice(self.blocks(i))[..self.columns]
    }

    #[inline]
    pub fn row_mut(&mut self, i: usize) -> &mut [f32] {
        let columns = self.columns;
        &mut bytemuck::cast_slice_mut(self.blocks_mut(i))[..columns]
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        let (columns, rows) = (self.columns, self.blocks.chunks_exact_mut(self.blocks_in_row));
        rows.flat_map(move |row| &mut bytemuck::cast_slice_mut(row)[..columns])
    }

    /// The sum of each row.
    pub fn totals(&self) -> Vec<f32> {
        let mut totals = vec![0.0; self.rows()];
        vectorized!(simd => for (i, total) in totals.iter_mut().enumerate() {
            let mut sum = f32x16::splat(simd, 0.0);
            for block in self.blocks(i) {
                sum += block.load(simd);
            }
            *total = sum.reduce_sum();
        });
        totals
    }

    /// Multiplies each row by its factor, and adds `floor` to each entry.
    pub fn scale_rows(&mut self, factors: &[f32], floor: f32) {
        let floors = Self::from_fn(1, self.columns, |_, _| floor);
        vectorized!(simd => for (i, &factor) in factors.iter().enumerate() {
            for (block, floor) in self.blocks_mut(i).iter_mut().zip(&floors.blocks) {
                *block = block.load(simd).mul_add(factor, floor.load(simd)).into();
            }
        });
    }

    /// Sets each entry to `merge(entry, the other's entry)`, which must keep zeros zero.
    pub fn combine(&mut self, other: &Self, merge: impl Fn(f32, f32) -> f32) {
        vectorized!(_simd => merge_blocks(&mut self.blocks, &other.blocks, &merge));
    }

    /// The same, with row `row_of(i)` of the other for each row `i`.
    pub fn combine_rows(
        &mut self,
        other: &Self,
        row_of: &dyn Fn(usize) -> usize,
        merge: impl Fn(f32, f32) -> f32,
    ) {
        vectorized!(_simd => for i in 0..self.rows() {
            merge_blocks(self.blocks_mut(i), other.blocks(row_of(i)), &merge);
        });
    }

    /// Merges each row `i` into row `row_of(i)` of the `sums`.
    pub fn fold_rows(
        &self,
        sums: &mut Self,
        row_of: &dyn Fn(usize) -> usize,
        merge: impl Fn(f32, f32) -> f32,
    ) {
        vectorized!(_simd => for i in 0..self.rows() {
            merge_blocks(sums.blocks_mut(row_of(i)), self.blocks(i), &merge);
        });
    }

    /// For a stack of square matrices, the stack of their transposes.
    pub(super) fn transposed_squares(&self) -> Self {
        let size = self.columns;
        Self::from_fn(self.rows(), size, |i, j| self.row(i - i % size + j)[i % size])
    }

    pub(super) fn blocks_in_row(&self) -> usize {
        self.blocks_in_row
    }

    #[inline]
    fn blocks(&self, i: usize) -> &[Lanes] {
        &self.blocks[i * self.blocks_in_row..][..self.blocks_in_row]
    }

    #[inline]
    fn blocks_mut(&mut self, i: usize) -> &mut [Lanes] {
        &mut self.blocks[i * self.blocks_in_row..][..self.blocks_in_row]
    }

    #[inline]
    pub(super) fn as_rows<const V: usize>(&self) -> &[[Lanes; V]] {
        self.blocks.as_chunks().0
    }

    #[inline]
    pub(super) fn as_rows_mut<const V: usize>(&mut self) -> &mut [[Lanes; V]] {
        self.blocks.as_chunks_mut().0
    }
}

#[inline(always)]
fn merge_blocks(own: &mut [Lanes], other: &[Lanes], merge: &impl Fn(f32, f32) -> f32) {
    for block in 0..own.len() {
        let (mut merged, other) = (own[block], other[block]);
        for lane in 0..LANES {
            merged.0[lane] = merge(merged.0[lane], other.0[lane]);
        }
        own[block] = merged;
        // Keeps the compiler from vectorizing across blocks, which would gather their lanes.
        std::hint::black_box(());
    }
}
