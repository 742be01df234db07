//! Medians and ranks by weight.

/// The empirical distribution of weighted values. NaN is left out.
#[derive(Clone, Debug, Default)]
pub struct Quantiles {
    values: Vec<f64>,
    /// The weight of each value and all before it.
    cumulative: Vec<f64>,
}

impl FromIterator<(f64, f64)> for Quantiles {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(weighted: I) -> Self {
        let mut sorted: Vec<_> = weighted.into_iter().filter(|own| !own.0.is_nan()).collect();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (values, cumulative) = sorted
            .into_iter()
            .scan(0.0, |sum, (value, weight)| {
                *sum += weight;
                Some((value, *sum))
            })
            .unzip();
        Self { values, cumulative }
    }
}

impl Quantiles {
    /// The total weight.
    pub fn weight(&self) -> f64 {
        self.weight_of_first(self.values.len())
    }

    /// The least value with `share` of the weight at or below it; `None` if there are no values.
    pub fn at(&self, share: f64) -> Option<f64> {
        let place = self.cumulative.partition_point(|&sum| sum < share * self.weight());
        self.values.get(place).or(self.values.last()).copied()
    }

    /// The share of the weight below a value, and half of that at it: its mid-rank, from 0 to 1.
    pub fn rank(&self, value: f64) -> f64 {
        let below = self.weight_of_first(self.values.partition_point(|&own| own < value));
        let through = self.weight_of_first(self.values.partition_point(|&own| own <= value));
        below.midpoint(through) / self.weight()
    }

    /// The chance that a value of `other` is above one of these, a tie counting half.
    pub(super) fn chance_below(&self, other: &Self) -> f64 {
        let weight = |place| other.weight_of_first(place + 1) - other.weight_of_first(place);
        let ranks = other.values.iter().enumerate().map(|(at, &own)| weight(at) * self.rank(own));
        ranks.sum::<f64>() / other.weight()
    }

    fn weight_of_first(&self, count: usize) -> f64 {
        count.checked_sub(1).map_or(0.0, |last| self.cumulative[last])
    }
}
