//! How often held-out durations fell within the quantiles that the trees gave them.

use super::censoring::Spell;
use super::moments::Moments;
use crate::model::covariates::Durations;

/// The quantiles that are checked.
const LEVELS: [f64; 9] = [0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98];
/// The trees' own probabilities count for so many cases.
const PRIOR_CASES: f64 = 50.0;

/// Points `[level, the share of durations within that quantile]`, from held-out `scores`.
pub(super) fn learn(
    durations: &Durations,
    scores: &[f32],
    spans: &[Option<Spell>],
    moments: &Moments,
) -> Vec<[f64; 2]> {
    // For each level: the weight of the durations that tell, of those below, and of those within.
    let mut sums = [[0.0; 3]; LEVELS.len()];
    let rows = scores.chunks(durations.levels.len().max(1)).zip(spans).zip(&moments.all);
    for ((scores, span), moment) in rows {
        let Some(Spell { duration, horizon }) = *span else { continue };
        let curve = durations.curve_of(scores);
        for (sums, quantile) in sums.iter_mut().zip(LEVELS.map(|level| curve.quantile(level))) {
            let weight = f64::from(moment.weight) * f64::from(quantile <= horizon);
            let counts = [true, duration < quantile, duration <= quantile];
            sums.iter_mut()
                .zip(counts)
                .for_each(|(sum, counts)| *sum += weight * f64::from(counts));
        }
    }
    let cases = moments.all.chunk_by(|a, b| a.case == b.case).count() as f64;
    let share = |(level, [all, below, within]): (f64, [f64; 3])| {
        // Where durations tie at the quantile, any share between the two is right.
        let found = if all > 0.0 { level.clamp(below / all, within / all) } else { level };
        let telling = cases * all / moments.all.len() as f64;
        level + (found - level) * telling / (telling + PRIOR_CASES)
    };
    let mut shares: Vec<_> = LEVELS.into_iter().zip(sums).map(share).collect();
    shares.sort_by(f64::total_cmp);
    let inner = LEVELS.into_iter().zip(shares).map(|(level, share)| [level, share]);
    [[0.0; 2]].into_iter().chain(inner).chain([[1.0; 2]]).collect()
}
