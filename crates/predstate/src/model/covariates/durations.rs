//! Distributions of durations. Trees give the chance of being within each of a few thresholds, and
//! between two thresholds the distribution has the shape that it has in the whole log. So ties and
//! fixed delays are kept.

use super::logistic;
use crate::Result;
use crate::boost::{Ensemble, Row};
use crate::error::ensure;

/// The weight of the whole log's distribution in each case's, so that none rules a duration out.
const FLOOR: f64 = 1e-4;

#[derive(Clone, Debug)]
pub(crate) struct Durations {
    /// The whole log's distribution function, as points `[duration, probability]` with lines
    /// between them. Two points at one duration are a tie.
    pub marginal: Vec<[f64; 2]>,
    /// Its value at each threshold.
    pub levels: Vec<f64>,
    /// Points `[the probability that trees give, how often that held on held-out cases]`.
    pub calibration: Vec<[f64; 2]>,
    /// For each threshold, the log-odds of being within it.
    pub ensemble: Ensemble,
}

/// The distribution of one duration.
#[derive(Clone, Debug)]
pub(crate) struct DurationCurve<'a> {
    durations: &'a Durations,
    /// Points `[the marginal's probability, its own]`.
    points: Vec<[f64; 2]>,
}

impl Durations {
    pub fn curve(&self, row: &Row) -> DurationCurve<'_> {
        self.curve_of(&self.ensemble.scores(row))
    }

    /// The distribution that the ensemble's scores stand for.
    pub fn curve_of(&self, scores: &[f32]) -> DurationCurve<'_> {
        let mut own: Vec<_> =
            scores[..self.levels.len()].iter().map(|&own| logistic(own)).collect();
        // Sorting makes it monotone, and never further from the truth (Chernozhukov et al., 2009).
        own.sort_unstable_by(f64::total_cmp);
        let inner = self.levels.iter().zip(own).map(|(&level, p)| [level, p + FLOOR * (level - p)]);
        let points = [[0.0; 2]].into_iter().chain(inner).chain([[1.0; 2]]).collect();
        DurationCurve { durations: self, points }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let is_distribution = |points: &[[f64; 2]]| {
            let spans = |(a, b): (&[f64; 2], &[f64; 2])| {
                a[0] >= 0.0 && b[0].is_finite() && (a[1], b[1]) == (0.0, 1.0)
            };
            points.is_sorted_by(|a, b| a[0] <= b[0] && a[1] <= b[1])
                && points.first().zip(points.last()).is_some_and(spans)
        };
        let are_levels =
            self.levels.is_sorted() && self.levels.iter().all(|p| (0.0..=1.0).contains(p));
        ensure(
            is_distribution(&self.marginal) && is_distribution(&self.calibration) && are_levels,
            "durations have no distribution",
        )?;
        self.ensemble.validate(self.levels.len())
    }
}

impl DurationCurve<'_> {
    /// The probability of at most this duration.
    pub fn within(&self, duration: f64) -> f64 {
        let Durations { marginal, calibration, .. } = self.durations;
        value_at(calibration, value_at(&self.points, value_at(marginal, duration)))
    }

    /// The probability of more than this duration. It is never 0, so that any silence can be.
    pub fn outlasts(&self, duration: f64) -> f64 {
        (1.0 - self.within(duration)).max(f64::EPSILON)
    }

    /// The least duration that is reached with this probability.
    pub fn quantile(&self, probability: f64) -> f64 {
        let Durations { marginal, calibration, .. } = self.durations;
        place_of(marginal, place_of(&self.points, place_of(calibration, probability)))
    }
}

/// The value of a rising function, from its points. At a jump it is the higher one.
fn value_at(points: &[[f64; 2]], x: f64) -> f64 {
    between(points, points.partition_point(|point| point[0] <= x), 0, x)
}

/// Where such a function first reaches a value.
fn place_of(points: &[[f64; 2]], y: f64) -> f64 {
    between(points, points.partition_point(|point| point[1] < y), 1, y)
}

/// The other coordinate of the line into point `after`, where the one on `axis` is `given`.
fn between(points: &[[f64; 2]], after: usize, axis: usize, given: f64) -> f64 {
    let (a, b) = (points[after.saturating_sub(1)], points[after.min(points.len() - 1)]);
    let share = if a[axis] < b[axis] { (given - a[axis]) / (b[axis] - a[axis]) } else { 0.0 };
    a[1 - axis] + share * (b[1 - axis] - a[1 - axis])
}
