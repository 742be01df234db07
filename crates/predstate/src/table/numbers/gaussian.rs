//! A multivariate normal distribution, given cells that are points, intervals or empty.

use rand::RngExt;

use super::normal::{self, LN_ROOT_TAU, Truncated};
use crate::Matrix;
use crate::kernel::{add_scaled, dot, vector_times_matrix};
use crate::random::{Random, draw};

/// A cell narrower than this many deviations of its column counts as a point.
const NARROW: f64 = 0.25;
/// No variance is taken for less, so that nothing divides by zero.
const LEAST_VARIANCE: f64 = 1e-14;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Gaussian {
    pub mean: Vec<f64>,
    pub covariance: Matrix,
    pub precision: Matrix,
    ln_determinant: f64,
}

impl Gaussian {
    /// `None` unless the covariance is positive definite, and all is finite.
    pub fn new(mean: Vec<f64>, covariance: Matrix) -> Option<Self> {
        /// Scores are standardized, so anything larger is damage.
        const LARGEST: f64 = 1e12;
        let size = mean.len();
        let is_tame = |values: &[f64]| values.iter().all(|value| value.abs() < LARGEST);
        let is_square = (covariance.rows(), covariance.columns()) == (size, size);
        if !is_square || !is_tame(&mean) || !is_tame(covariance.values()) {
            return None;
        }
        let mut precision = covariance.clone();
        let (ln_determinant, is_definite) = invert(precision.values_mut(), size);
        (is_definite && covariance == covariance.transposed()).then_some(Self {
            mean,
            covariance,
            precision,
            ln_determinant,
        })
    }
}

/// Inverts a symmetric matrix in place, by Gauss and Jordan. Returns the logarithm of its
/// determinant, and whether it was positive definite.
fn invert(matrix: &mut [f64], size: usize) -> (f64, bool) {
    let (mut ln_determinant, mut is_definite) = (0.0, true);
    for pivot in 0..size {
        let (before, rest) = matrix.split_at_mut(pivot * size);
        let (own, after) = rest.split_at_mut(size);
        is_definite &= own[pivot] > LEAST_VARIANCE;
        let value = own[pivot].max(LEAST_VARIANCE);
        ln_determinant += value.ln();
        own[pivot] = 1.0;
        let reciprocal = value.recip();
        own.iter_mut().for_each(|entry| *entry *= reciprocal);
        for row in before.chunks_exact_mut(size).chain(after.chunks_exact_mut(size)) {
            let factor = std::mem::take(&mut row[pivot]);
            add_scaled(row, -factor, own);
        }
    }
    (ln_determinant, is_definite)
}

/// What a row tells of each of its numbers' scores.
#[derive(Clone, Default)]
pub(crate) struct ScoreCells {
    /// The middle of each narrow cell, and 0 for the others.
    pub points: Vec<f64>,
    /// The variance that rounding adds to each point.
    pub rounding: Vec<f64>,
    /// The other cells: first the wide ones, then the empty ones.
    pub unknown: Vec<usize>,
    /// The ends of the wide ones.
    intervals: Vec<(f64, f64)>,
    /// The logarithm of the narrow cells' widths, multiplied.
    ln_volume: f64,
}

impl ScoreCells {
    /// From the ends of each cell, or `None` for an empty one.
    pub fn new(ends: impl Iterator<Item = Option<(f64, f64)>>) -> Self {
        let (mut cells, mut empty) = (Self::default(), Vec::new());
        for (index, ends) in ends.enumerate() {
            let (mut point, mut width) = (0.0, 0.0);
            match ends {
                Some((from, to)) if to - from < NARROW => {
                    (point, width) = (from.midpoint(to), (to - from).max(f64::EPSILON));
                    cells.ln_volume += width.ln();
                }
                Some(ends) => {
                    cells.unknown.push(index);
                    cells.intervals.push(ends);
                }
                None => empty.push(index),
            }
            cells.points.push(point);
            cells.rounding.push(width * width / 12.0);
        }
        cells.unknown.append(&mut empty);
        cells
    }

    pub fn are_empty(&self) -> bool {
        self.intervals.is_empty() && self.unknown.len() == self.points.len()
    }
}

/// The distribution of a row's [`Cells::unknown`] scores. It is kept for its memory.
#[derive(Default)]
pub(crate) struct Conditional {
    pub mean: Vec<f64>,
    /// Row by row.
    pub covariance: Vec<f64>,
    residual: Vec<f64>,
    pull: Vec<f64>,
}

impl Conditional {
    /// Conditions a Gaussian, moved by `shift`, on all the cells. Returns `ln P(cells)`.
    ///
    /// Each interval in turn cuts the distribution, which is then replaced by the Gaussian of the
    /// same moments (assumed density filtering). That is exact for the first.
    pub fn given(&mut self, gaussian: &Gaussian, shift: &[f64], cells: &ScoreCells) -> f64 {
        let (mut score, size) = (self.given_points(gaussian, shift, cells), cells.unknown.len());
        for (at, &(from, to)) in cells.intervals.iter().enumerate() {
            let (mean, deviation) = self.moments(at);
            let cut = Truncated::new((from - mean) / deviation, (to - mean) / deviation);
            score += cut.ln_mass;
            self.pull.clear();
            self.pull.extend(self.covariance[at * size..][..size].iter().map(|c| c / deviation));
            add_scaled(&mut self.mean, cut.mean, &self.pull);
            for (row, slope) in self.covariance.chunks_exact_mut(size).zip(&self.pull) {
                add_scaled(row, (cut.variance - 1.0) * slope, &self.pull);
            }
        }
        score
    }

    /// The same for the points alone. With precision `Λ`, residuals `r` that are 0 where unknown,
    /// and `g = Λr`, the unknown `U` have covariance `C = Λ_UU⁻¹` and mean `μ_U − C·g_U`.
    pub fn given_points(&mut self, gaussian: &Gaussian, shift: &[f64], cells: &ScoreCells) -> f64 {
        let Self { mean, covariance, residual, pull } = self;
        let (unknown, size) = (&cells.unknown, cells.unknown.len());
        residual.clear();
        residual.extend(
            cells.points.iter().zip(&gaussian.mean).zip(shift).map(|((z, m), s)| z - m - s),
        );
        unknown.iter().for_each(|&index| residual[index] = 0.0);
        pull.resize(residual.len(), 0.0);
        vector_times_matrix(residual, &gaussian.precision, pull);
        let mut distance = dot(residual, pull);
        covariance.clear();
        for &index in unknown {
            let row = gaussian.precision.row(index);
            covariance.extend(unknown.iter().map(|&other| row[other]));
        }
        let ln_determinant = gaussian.ln_determinant + invert(covariance, size).0;
        mean.clear();
        for (at, &index) in unknown.iter().enumerate() {
            let terms = covariance[at * size..].iter().zip(unknown);
            let moved: f64 = terms.map(|(entry, &other)| entry * pull[other]).sum();
            distance -= moved * pull[index];
            mean.push(gaussian.mean[index] + shift[index] - moved);
        }
        let points = (residual.len() - size) as f64;
        cells.ln_volume - 0.5 * (distance.max(0.0) + ln_determinant) - points * LN_ROOT_TAU
    }

    /// The mean and deviation of one of the unknown scores.
    pub fn moments(&self, at: usize) -> (f64, f64) {
        (self.mean[at], self.covariance[at * (self.mean.len() + 1)].max(LEAST_VARIANCE).sqrt())
    }

    /// After [`given_points`](Self::given_points), draws the unknown scores `count` times.
    ///
    /// Each is drawn within its interval given the earlier ones. With several intervals, a draw is
    /// picked from many by the mass that those held (importance resampling).
    pub fn draw(&self, cells: &ScoreCells, count: usize, random: &mut Random) -> Vec<Vec<f64>> {
        const PROPOSALS: usize = 32;
        let (size, root) = (self.mean.len(), self.cholesky());
        let propose = |random: &mut Random| {
            let (mut noise, mut scores, mut ln_mass) = (Vec::new(), Vec::new(), 0.0);
            for at in 0..size {
                let (mean, deviation) =
                    (self.mean[at] + dot(&root.row(at)[..at], &noise), root[(at, at)]);
                noise.push(match cells.intervals.get(at) {
                    Some((from, to)) => {
                        let (from, to) = ((from - mean) / deviation, (to - mean) / deviation);
                        ln_mass += Truncated::new(from, to).ln_mass;
                        normal::quantile_within(from, to, random.random())
                    }
                    None => random.sample(rand_distr::StandardNormal),
                });
                scores.push(mean + deviation * noise[at]);
            }
            (scores, ln_mass)
        };
        let tries = if cells.intervals.len() > 1 { PROPOSALS } else { 1 };
        let pick = |_| {
            let (mut drawn, masses): (Vec<_>, Vec<_>) = (0..tries).map(|_| propose(random)).unzip();
            drawn.swap_remove(draw(&crate::table::mixture::softmax(masses).1, random))
        };
        (0..count).map(pick).collect()
    }

    /// The lower triangular `L` with `L·Lᵀ` the covariance.
    fn cholesky(&self) -> Matrix {
        let size = self.mean.len();
        let mut root = Matrix::zeros(size, size);
        for i in 0..size {
            for j in 0..=i {
                let left =
                    self.covariance[i * size + j] - dot(&root.row(i)[..j], &root.row(j)[..j]);
                root[(i, j)] =
                    if i == j { left.max(LEAST_VARIANCE).sqrt() } else { left / root[(j, j)] };
            }
        }
        root
    }
}
