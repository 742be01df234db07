//! A growing subspace, kept in reduced echelon form by Gauss–Jordan elimination.

use super::basis::SpanBasis;
use super::field::Field;
use crate::random;

/// A float coefficient this small is what rounding left of a zero.
const ROUNDING_DUST: f64 = 1e-14;

pub(super) struct Span<F> {
    /// Basis vector `k` is 1 at `pivots[k]`, 0 at the other pivots, and `rows[k]` at `free`.
    pivots: Vec<usize>,
    free: Vec<usize>,
    rows: Vec<Vec<F>>,
    probe: Vec<F>,
}

impl<F: Field> Span<F> {
    /// The empty span of vectors of this length.
    pub fn new(length: usize) -> Self {
        let mut random = random::stream(0, 0);
        let probe = (0..length).map(|_| F::random(&mut random)).collect();
        Self { pivots: Vec::new(), free: (0..length).collect(), rows: Vec::new(), probe }
    }

    pub fn rank(&self) -> usize {
        self.pivots.len()
    }

    pub fn is_full(&self) -> bool {
        self.free.is_empty()
    }

    /// A random vector orthogonal to the span. Its product with a vector is a random sum of that
    /// vector's residual, so one product stands in for an elimination.
    pub fn probe(&self) -> &[F] {
        &self.probe
    }

    /// Adds a vector if its residual is larger than `least`, and returns the residual, scaled to a
    /// largest entry of 1. That entry is the new pivot: the earliest, among equals.
    pub fn insert(&mut self, vector: &[F], least: f64) -> Option<Vec<F>> {
        let mut residual: Vec<F> = self.free.iter().map(|&i| vector[i]).collect();
        for (&pivot, row) in self.pivots.iter().zip(&self.rows) {
            if vector[pivot] != F::ZERO {
                F::add_scaled(&mut residual, F::ZERO - vector[pivot], row);
            }
        }
        let place = (0..residual.len()).max_by(|&a, &b| {
            let by_size = residual[a].magnitude().total_cmp(&residual[b].magnitude());
            by_size.then(self.free[b].cmp(&self.free[a]))
        });
        let place = place.filter(|&place| residual[place].magnitude() > least)?;
        let (pivot, lead) = (self.free.swap_remove(place), residual.swap_remove(place));
        let mut scaled = vec![F::ZERO; residual.len()];
        F::add_scaled(&mut scaled, lead.inverse(), &residual);

        let mut whole = vec![F::ZERO; vector.len()];
        self.free.iter().zip(&scaled).for_each(|(&i, &entry)| whole[i] = entry);
        whole[pivot] = F::ONE;
        let overlap = F::sum_of_products(whole.iter().copied().zip(self.probe.iter().copied()));
        self.probe[pivot] = self.probe[pivot] - overlap;
        for (&earlier, row) in self.pivots.iter().zip(&mut self.rows) {
            let factor = row.swap_remove(place);
            if factor != F::ZERO {
                F::add_scaled(row, F::ZERO - factor, &scaled);
                self.probe[earlier] = self.probe[earlier] + factor * overlap;
            }
        }
        self.pivots.push(pivot);
        self.rows.push(scaled);
        Some(whole)
    }

    /// Each coordinate as a combination of the pivots.
    pub fn basis(&self) -> SpanBasis<F> {
        let mut order: Vec<usize> = (0..self.rank()).collect();
        order.sort_unstable_by_key(|&k| self.pivots[k]);
        let mut combinations = vec![Vec::new(); self.probe.len()];
        for (place, &k) in order.iter().enumerate() {
            combinations[self.pivots[k]].push((place, F::ONE));
            for (&i, &entry) in self.free.iter().zip(&self.rows[k]) {
                if entry.magnitude() > ROUNDING_DUST {
                    combinations[i].push((place, entry));
                }
            }
        }
        SpanBasis { kept: order.into_iter().map(|k| self.pivots[k]).collect(), combinations }
    }
}
