use crate::kernel::lanes::{LANES, Lanes};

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

    /// The number of entries, padding included.
    pub fn size(&self) -> usize {
        self.blocks.len() * LANES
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

    pub(super) fn entries_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        let (columns, rows) = (self.columns, self.blocks.chunks_exact_mut(self.blocks_in_row));
        rows.flat_map(move |row| &mut bytemuck::cast_slice_mut(row)[..columns])
    }

    /// The sum of a row.
    #[inline]
    pub fn total(&self, i: usize) -> f32 {
        let mut lanes = [0.0; LANES];
        for block in self.blocks(i) {
            lanes = std::array::from_fn(|lane| lanes[lane] + block.0[lane]);
        }
        lanes.iter().sum()
    }

    /// Sets each entry to `merge(entry, the other's entry)`, which must keep zeros zero.
    pub fn combine(&mut self, other: &Self, merge: impl Fn(f32, f32) -> f32) {
        let own: &mut [f32] = bytemuck::cast_slice_mut(&mut self.blocks);
        own.iter_mut()
            .zip(bytemuck::cast_slice(&other.blocks))
            .for_each(|(own, &other)| *own = merge(*own, other));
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
    pub(super) fn blocks(&self, i: usize) -> &[Lanes] {
        &self.blocks[i * self.blocks_in_row..][..self.blocks_in_row]
    }

    #[inline]
    pub(super) fn blocks_mut(&mut self, i: usize) -> &mut [Lanes] {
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
