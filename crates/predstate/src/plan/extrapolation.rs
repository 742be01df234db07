//! Reduced rank extrapolation, which carries a linear iteration past its slow modes.
//!
//! Of some earlier iterates, it takes the combination whose change is least: restarted GMRES.

use crate::Matrix;
use crate::kernel::{add_scaled, dot};

/// The sweeps between the iterates that are kept, in which the fast modes die down.
const STRIDE: usize = 8;
/// The changes that are combined.
const RANK: usize = 10;
/// Nearly equal changes would otherwise get huge weights of opposite signs.
const RIDGE: f64 = 1e-13;
/// More values would take too much memory to keep `RANK` times over.
const MOST_VALUES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Extrapolation {
    sweeps: usize,
    last: Vec<f64>,
    changes: Vec<Vec<f64>>,
}

impl Extrapolation {
    /// Takes the values after a sweep, and now and then moves them. Returns the work.
    pub fn follow(&mut self, values: &mut [f64]) -> f64 {
        self.sweeps += 1;
        if !self.sweeps.is_multiple_of(STRIDE) || values.len() > MOST_VALUES {
            return 0.0;
        }
        if !self.last.is_empty() {
            self.changes
                .push(values.iter().zip(&self.last).map(|(now, then)| now - then).collect());
        }
        self.last = values.to_vec();
        if self.changes.len() < RANK {
            return 2.0 * values.len() as f64;
        }
        let changes = std::mem::take(&mut self.changes);
        self.last.clear();
        // An iterate is the latest less the changes after it, so a change counts against the
        // latest by the weight of all the iterates before it.
        let mut earlier = 0.0;
        for (change, weight) in changes.iter().zip(weights(&changes).unwrap_or_default()) {
            add_scaled(values, -earlier, change);
            earlier += weight;
        }
        (RANK * RANK * values.len() / 4) as f64
    }
}

/// The weights that sum to 1 and make `Σ wᵢ·changeᵢ` shortest.
fn weights(changes: &[Vec<f64>]) -> Option<Vec<f64>> {
    let entry =
        |i: usize, j: usize| dot(&changes[i], &changes[j]) * (1.0 + RIDGE * f64::from(i == j));
    let solved =
        Matrix::from_fn(RANK, RANK, entry).solve(&Matrix::new(RANK, 1, vec![1.0; RANK]))?;
    let total: f64 = solved.values().iter().sum();
    let weights: Vec<f64> = solved.values().iter().map(|own| own / total).collect();
    weights.iter().all(|weight| weight.is_finite()).then_some(weights)
}
