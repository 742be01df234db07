//! An increasing map from a column's numbers to a scale on which they are nearly normal.

/// Beyond its ends a curve goes straight for this many deviations, and then grows as a logarithm,
/// so that a wild number is unlikely but harmless.
const STRAIGHT: f64 = 4.0;

/// Straight lines between knots.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Curve {
    pub numbers: Vec<f64>,
    pub scores: Vec<f64>,
}

impl Curve {
    /// The curve through those of the (number, score) that rise in both, if there are two.
    pub fn through(knots: impl IntoIterator<Item = (f64, f64)>) -> Option<Self> {
        let mut knots: Vec<_> = knots.into_iter().collect();
        knots.dedup_by(|later, kept| later.0 <= kept.0 || later.1 <= kept.1);
        let (numbers, scores) = knots.into_iter().unzip();
        Some(Self { numbers, scores }).filter(Self::is_sound)
    }

    /// The line on which a number's score is its distance from `centre`, in units of `spread`.
    pub fn line(centre: f64, spread: f64) -> Self {
        let spread = spread.max(1e-9 * centre.abs());
        Self { numbers: vec![centre - spread, centre + spread], scores: vec![-1.0, 1.0] }
    }

    pub fn score(&self, number: f64) -> f64 {
        let score = interpolate(&self.numbers, &self.scores, number);
        let near = self.near(score);
        near + (score - near).abs().ln_1p().copysign(score - near)
    }

    pub fn number(&self, score: f64) -> f64 {
        let near = self.near(score);
        let score = near + (score - near).abs().exp_m1().copysign(score - near);
        interpolate(&self.scores, &self.numbers, score)
    }

    fn near(&self, score: f64) -> f64 {
        score.clamp(self.scores[0] - STRAIGHT, self.scores[self.scores.len() - 1] + STRAIGHT)
    }

    pub fn is_sound(&self) -> bool {
        let rises = |of: &[f64]| {
            of.windows(2).all(|pair| pair[0] < pair[1] && (pair[1] - pair[0]).is_finite())
        };
        self.numbers.len() == self.scores.len()
            && self.numbers.len() > 1
            && rises(&self.numbers)
            && rises(&self.scores)
    }
}

fn interpolate(from: &[f64], to: &[f64], at: f64) -> f64 {
    let next = from.partition_point(|&knot| knot < at).clamp(1, from.len() - 1);
    let along = (at - from[next - 1]) / (from[next] - from[next - 1]);
    to[next - 1] + along * (to[next] - to[next - 1])
}
