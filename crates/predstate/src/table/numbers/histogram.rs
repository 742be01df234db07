//! The distinct numbers of a column with their weights, and what they show of its shape.

use super::curve::Curve;
use super::normal;

/// A spike, such as the zeros of an amount, has this share of the rows, this many rows, and this
/// many times the weight of the numbers around it.
const SPIKE: (f64, f64, f64) = (0.05, 8.0, 4.0);

/// At least one number, in order.
pub(crate) struct Histogram {
    pub numbers: Vec<f64>,
    /// The weight of the numbers before each, and then of all.
    below: Vec<f64>,
}

impl Histogram {
    /// From (number, weight) in any order. `None` unless some number has weight.
    pub fn new(weighted: impl IntoIterator<Item = (f64, f64)>) -> Option<Self> {
        let counts = |&(number, weight): &(f64, f64)| !number.is_nan() && weight > 0.0;
        let mut weighted: Vec<_> = weighted.into_iter().filter(counts).collect();
        weighted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut numbers, mut below) = (Vec::new(), vec![0.0]);
        for same in weighted.chunk_by(|a, b| a.0 == b.0) {
            below.push(below[numbers.len()] + same.iter().map(|(_, weight)| weight).sum::<f64>());
            numbers.push(same[0].0);
        }
        (!numbers.is_empty()).then_some(Self { numbers, below })
    }

    pub fn total(&self) -> f64 {
        self.below[self.numbers.len()]
    }

    pub fn weight(&self, index: usize) -> f64 {
        self.below[index + 1] - self.below[index]
    }

    pub fn iter(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        (0..self.numbers.len()).map(|index| (self.numbers[index], self.weight(index)))
    }

    /// The share of the weight that the numbers before this one have.
    pub fn share_below(&self, index: usize) -> f64 {
        self.below[index] / self.total()
    }

    /// The index of the first number at which the weight so far reaches a share.
    pub fn rank(&self, share: f64) -> usize {
        let reached = self.below[1..].partition_point(|&sum| sum < share * self.total());
        reached.min(self.numbers.len() - 1)
    }

    pub fn quantile(&self, share: f64) -> f64 {
        self.numbers[self.rank(share)]
    }

    pub fn extremes(&self) -> (f64, f64) {
        (self.numbers[0], self.numbers[self.numbers.len() - 1])
    }

    /// The same with every sign turned, so that what finds a lower end finds the upper.
    pub fn mirrored(&self) -> Self {
        let numbers = self.numbers.iter().rev().map(|number| -number).collect();
        Self { numbers, below: self.below.iter().rev().map(|sum| self.total() - sum).collect() }
    }

    /// The indices of numbers that are far commoner than those around them.
    pub fn spikes(&self) -> impl Iterator<Item = usize> {
        const AROUND: usize = 4;
        let (share, rows, times) = SPIKE;
        (0..self.numbers.len()).filter(move |&index| {
            let (from, to) =
                (index.saturating_sub(AROUND), self.numbers.len().min(index + AROUND + 1));
            let own = self.weight(index);
            let others = (self.below[to] - self.below[from] - own) / (to - from - 1) as f64;
            own >= rows.max(share * self.total()) && own > times * others
        })
    }

    /// The curve of normal scores, `Φ⁻¹(share below)`, for numbers written to a `step`. Its knots
    /// are evenly spaced in score, and on both sides of each spike.
    pub fn normal_scores(&self, step: f64) -> Curve {
        let (count, (least, most)) = (self.numbers.len(), self.extremes());
        let rows = self.total().max(count as f64);
        let end = -normal::quantile(0.5 / (rows + 1.0));
        let pieces = (1.2 * rows.cbrt()).min(40.0).round();
        // The outer pieces are the widest, since few rows fix their slopes.
        let level = |piece: usize| end * (2.0 * (piece as f64 + 0.5) / (pieces + 1.0) - 1.0);
        let spikes: Vec<_> = self.spikes().collect();
        let mut knots = vec![(least - 0.5 * step, -end), (most + 0.5 * step, end)];
        let score = |index: usize| normal::quantile(self.share_below(index)).clamp(-end, end);
        for piece in 1..pieces as usize {
            let next = self.rank(normal::tail(-level(piece))) + 1;
            if next < count && !spikes.contains(&next) && !spikes.contains(&(next - 1)) {
                knots.push((self.numbers[next - 1].midpoint(self.numbers[next]), score(next)));
            }
        }
        for index in spikes {
            knots.push((self.numbers[index] - 0.5 * step, score(index)));
            knots.push((self.numbers[index] + 0.5 * step, score(index + 1)));
        }
        knots.sort_by(|a, b| a.0.total_cmp(&b.0));
        Curve::through(knots).unwrap_or_else(|| Curve::line(least, step))
    }
}
