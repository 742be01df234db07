//! The nats that it costs to state a model. Its log-evidence is its log-likelihood less those.

use super::counts::ExpectedCounts;

/// Visits that make a state more than a rounding error.
const IN_USE: f32 = 2.0;
/// How many times narrower than its prior a typical parameter of a visible state is: e⁴.
const PRECISION: f64 = 55.0;

impl ExpectedCounts {
    /// The cost of the model: its parameters and a nat a state, less the `ln k!` of naming the `k`
    /// states in use in any order.
    pub(super) fn cost(&self) -> f64 {
        let in_use = self.visits().iter().filter(|&&visits| visits > IN_USE).count();
        self.costs().iter().map(|cost| cost + 1.0).sum::<f64>() - libm::lgamma(in_use as f64 + 1.0)
    }

    /// The cost of each state's parameters. Counts that are mostly guessed pin their parameters
    /// down less than counts that are seen, so they cost less.
    pub(super) fn costs(&self) -> Vec<f64> {
        let [starts, transitions, emissions] = self.for_each_distribution(|rows| rows.costs());
        let states = self.states();
        let mut costs = vec![starts[0] / states as f64; states];
        for rows in [transitions, emissions] {
            rows.iter().enumerate().for_each(|(row, cost)| costs[row % states] += cost);
        }
        let share = |certainty: f64| (certainty * PRECISION).ln_1p() / PRECISION.ln_1p();
        costs.iter().zip(self.certainties()).map(|(cost, own)| cost * share(own)).collect()
    }

    /// The mean posterior of the true state: 1 if the data show it.
    pub(super) fn certainty(&self) -> f64 {
        let (squares, entries): (f32, f32) =
            (self.squares.iter().sum(), self.entries().iter().sum());
        if squares > 0.0 { f64::from(squares / entries).min(1.0) } else { 1.0 }
    }

    /// For each state, the share of the variance in being there that the data explain.
    fn certainties(&self) -> Vec<f64> {
        let emissions = &self.grids.emissions;
        let entries = |i| (0..emissions.rows()).map(|row| f64::from(emissions.row(row)[i])).sum();
        let entries: Vec<f64> = (0..self.states()).map(entries).collect();
        let total: f64 = entries.iter().sum();
        let certainty = |(&square, entries): (&f32, f64)| {
            let (when_there, usually) = (f64::from(square) / entries, entries / total);
            if entries > f64::from(IN_USE) && usually < 0.999 {
                ((when_there - usually) / (1.0 - usually)).clamp(0.0, 1.0)
            } else {
                1.0
            }
        };
        self.squares.iter().zip(entries).map(certainty).collect()
    }
}
