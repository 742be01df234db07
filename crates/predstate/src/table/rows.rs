//! A table's rows, with each value coded as a number.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::kernel::likeliest;

/// The code of an empty cell.
pub(crate) const EMPTY: u16 = u16::MAX;

/// Weighted rows of codes. A column of `size` values has the codes `0..size`, and [`EMPTY`].
#[derive(Clone, Debug)]
pub(crate) struct CodedRows {
    pub sizes: Vec<usize>,
    /// Row by row.
    pub cells: Vec<u16>,
    pub weights: Vec<f64>,
    /// How many numbers each row has beside its codes.
    pub width: usize,
    /// Row by row. NaN is a number that is empty, or of which only the range is known.
    pub numbers: Vec<f64>,
}

impl CodedRows {
    /// Rows of weight 1, with every cell empty.
    pub fn blank(sizes: Vec<usize>, count: usize) -> Self {
        let (cells, weights) = (vec![EMPTY; sizes.len() * count], vec![1.0; count]);
        Self { cells, weights, sizes, width: 0, numbers: Vec::new() }
    }

    /// The same codes, with room for `width` numbers a row.
    pub fn with_width(self, width: usize) -> Self {
        Self { width, numbers: vec![f64::NAN; width * self.len()], ..self }
    }

    /// The codes, without the numbers.
    pub fn coded(&self) -> Self {
        let (cells, weights) = (self.cells.clone(), self.weights.clone());
        Self { cells, weights, ..Self::blank(self.sizes.clone(), 0) }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn columns(&self) -> usize {
        self.sizes.len()
    }

    pub fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    #[inline]
    pub fn row(&self, index: usize) -> &[u16] {
        &self.cells[index * self.columns()..][..self.columns()]
    }

    #[inline]
    pub fn row_mut(&mut self, index: usize) -> &mut [u16] {
        &mut self.cells[index * self.sizes.len()..][..self.sizes.len()]
    }

    pub fn numbers(&self, index: usize) -> &[f64] {
        &self.numbers[index * self.width..][..self.width]
    }

    pub fn numbers_mut(&mut self, index: usize) -> &mut [f64] {
        &mut self.numbers[index * self.width..][..self.width]
    }

    /// Sets a cell, given its column and, if that holds numbers, its place among them.
    pub fn set_cell(
        &mut self,
        row: usize,
        (column, place): (usize, Option<usize>),
        code: u16,
        number: f64,
    ) {
        self.row_mut(row)[column] = code;
        if let Some(place) = place {
            self.numbers_mut(row)[place] = number;
        }
    }

    /// Replaces a row's cells with those of a row of `other`.
    pub fn set_row(&mut self, index: usize, other: &Self, from: usize) {
        self.row_mut(index).copy_from_slice(other.row(from));
        self.numbers_mut(index).copy_from_slice(other.numbers(from));
    }

    /// What tells a row from another.
    pub fn key(&self, index: usize) -> (&[u16], &[u64]) {
        (self.row(index), bytemuck::cast_slice(self.numbers(index)))
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u16]> {
        self.cells.chunks_exact(self.columns())
    }

    /// The empty cells as (row, column), row by row.
    pub fn gaps(&self) -> impl Iterator<Item = (usize, usize)> {
        let gaps = self.cells.iter().enumerate().filter(|&(_, &cell)| cell == EMPTY);
        gaps.map(|(at, _)| (at / self.columns(), at % self.columns()))
    }

    /// The given rows, each with a new weight.
    pub fn reweighted(&self, chosen: impl IntoIterator<Item = (usize, f64)>) -> Self {
        let mut rows = Self::blank(self.sizes.clone(), 0).with_width(self.width);
        for (index, weight) in chosen {
            rows.numbers.extend_from_slice(self.numbers(index));
            rows.cells.extend_from_slice(self.row(index));
            rows.weights.push(weight);
        }
        rows
    }

    pub fn select(&self, chosen: impl IntoIterator<Item = usize>) -> Self {
        self.reweighted(chosen.into_iter().map(|index| (index, self.weights[index])))
    }

    /// Each distinct row once, with its weights summed; and which of those each row is.
    pub fn distinct(&self) -> (Self, Vec<usize>) {
        let mut seen = IndexMap::<_, (usize, f64), RandomState>::default();
        let places = self.weights.iter().enumerate().map(|(index, weight)| {
            let entry = seen.entry(self.key(index));
            let place = entry.index();
            entry.or_insert((index, 0.0)).1 += weight;
            place
        });
        let places = places.collect();
        (self.reweighted(seen.into_values()), places)
    }

    /// For each column, the weight of each value and then of the empty cells.
    pub fn counts(&self) -> Vec<Vec<f64>> {
        let mut counts: Vec<_> = self.sizes.iter().map(|size| vec![0.0; size + 1]).collect();
        for (row, weight) in self.iter().zip(&self.weights) {
            for (counts, &cell) in counts.iter_mut().zip(row) {
                let empty = counts.len() - 1;
                counts[usize::from(cell).min(empty)] += weight;
            }
        }
        counts
    }

    /// The mean of one number a row, by weight.
    pub fn mean(&self, values: &[f64]) -> f64 {
        crate::kernel::dot(&self.weights, values) / self.total_weight()
    }
}

/// Rows as lists of the cells that differ from their column's usual one.
///
/// An *item* numbers a column's value, or its being empty, among those of all the columns.
pub(crate) struct SparseRows {
    /// The first item of each column, and then the number of items.
    starts: Vec<usize>,
    /// Each column's commonest item, which no list holds.
    pub usual: Vec<usize>,
    /// The share of each value among a column's filled cells, with half a count added to each.
    pub marginals: Vec<Vec<f64>>,
    pub weights: Vec<f64>,
    items: Vec<u32>,
    ends: Vec<usize>,
}

impl SparseRows {
    pub fn new(rows: &CodedRows) -> Self {
        let (mut starts, mut usual, mut marginals) = (vec![0], Vec::new(), rows.counts());
        for counts in &mut marginals {
            let start = starts[starts.len() - 1];
            usual.push(start + likeliest(counts));
            starts.push(start + counts.len());
            counts.pop();
            counts.iter_mut().for_each(|count| *count += 0.5);
            crate::kernel::normalize(counts);
        }
        let (mut items, mut ends) = (Vec::new(), vec![0]);
        for row in rows.iter() {
            for (column, &cell) in row.iter().enumerate() {
                let item = starts[column] + usize::from(cell).min(rows.sizes[column]);
                if item != usual[column] {
                    items.push(item as u32);
                }
            }
            ends.push(items.len());
        }
        Self { starts, usual, marginals, weights: rows.weights.clone(), items, ends }
    }

    pub fn len(&self) -> usize {
        self.weights.len()
    }

    pub fn columns(&self) -> usize {
        self.usual.len()
    }

    pub fn items(&self) -> usize {
        self.starts[self.columns()]
    }

    /// The length of all the lists together.
    pub fn entries(&self) -> usize {
        self.items.len()
    }

    /// The items of a column's values. The one at the end of the range is the empty cell.
    #[inline]
    pub fn values(&self, column: usize) -> std::ops::Range<usize> {
        self.starts[column]..self.starts[column + 1] - 1
    }

    #[inline]
    pub fn row(&self, index: usize) -> &[u32] {
        &self.items[self.ends[index]..self.ends[index + 1]]
    }

    /// Given the sums of `total.len()` numbers over the rows that list each item, and their
    /// `total` over all rows, finds by subtraction the sums for the usual items.
    pub fn restore_usual(&self, sums: &mut [f64], total: &[f64]) {
        let width = total.len();
        for (column, &usual) in self.usual.iter().enumerate() {
            for (k, total) in total.iter().enumerate() {
                let items = self.starts[column]..self.starts[column + 1];
                let listed: f64 = items.map(|item| sums[item * width + k]).sum();
                sums[usual * width + k] = (total - listed).max(0.0);
            }
        }
    }
}
