/// Thinning the scores may overstate a p-value by this factor, and never understates it.
const THINNING: f64 = 1.05;
/// Scores this close, in nats, are a tie: they differ by rounding alone.
const TIE: f64 = 1e-9;

/// The scores of normal data, as much of them as a p-value needs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reference {
    /// Rising scores, each with the weight of those after it.
    pub(crate) steps: Vec<(f64, f64)>,
    pub(crate) weight: f64,
}

impl Reference {
    /// From scores with their weights.
    pub fn new(mut scores: Vec<(f64, f64)>) -> Self {
        scores.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut weight = 0.0;
        for (_, own) in &mut scores {
            weight += std::mem::replace(own, weight);
        }
        let (mut steps, mut last) = (Vec::new(), weight);
        for ties in scores.chunk_by(|a, b| a.0 == b.0).rev() {
            let (_, above) = ties[0];
            if above * THINNING < last {
                steps.push(ties[0]);
                last = above;
            }
        }
        Self { steps, weight }
    }

    /// The conformal p-value, `(1 + normal scores at least as high) / (1 + normal scores)`.
    pub fn p_value(&self, score: f64) -> f64 {
        let lower = self.steps.partition_point(|&(normal, _)| normal < score - TIE);
        let as_high = self.steps[..lower].last().map_or(self.weight, |&(_, above)| above);
        (1.0 + as_high) / (1.0 + self.weight)
    }

    /// The lowest normal score that at most `share` of them exceed.
    pub fn quantile(&self, share: f64) -> f64 {
        let index = self.steps.partition_point(|&(_, above)| above > share * self.weight);
        self.steps.get(index).map_or(0.0, |&(score, _)| score)
    }

    /// The number of normal scores.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    pub(super) fn is_sound(&self) -> bool {
        (0.0..f64::INFINITY).contains(&self.weight)
            && self.steps.is_sorted_by_key(|&(score, _)| score)
            && self.steps.iter().all(|(_, above)| (0.0..=self.weight).contains(above))
    }
}
