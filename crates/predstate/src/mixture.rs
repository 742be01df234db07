//! The weights under which a mixture of fixed models best predicts held-out data (stacking).

use crate::kernel::{add_scaled, likeliest};

/// A sweep that gains fewer nats than this in all has converged.
const CONVERGED: f64 = 1e-4;
/// A weight can halve in each sweep, so this is enough for any that the prior allows.
const MOST_SWEEPS: usize = 50;

/// The `w` on the simplex that maximizes `Σₙ countₙ·ln Σₖ wₖ·pₖₙ + prior·Σₖ ln wₖ`.
///
/// `parts[k][n]` is `pₖₙ`, up to any factor for each `n`. The `prior` must be above 0: it is that
/// many observations which only one part explains, for each part.
///
/// Each part in turn trades weight with the heaviest, by a Newton step. EM would crawl, since
/// models of one data set predict nearly alike.
pub(crate) fn best_weights(parts: &[&[f64]], counts: &[f64], prior: f64) -> Vec<f64> {
    let mut weights = vec![1.0 / parts.len() as f64; parts.len()];
    let mut mixed = vec![0.0; counts.len()];
    parts.iter().zip(&weights).for_each(|(part, &weight)| add_scaled(&mut mixed, weight, part));
    for _ in 0..MOST_SWEEPS {
        let (heaviest, mut gain) = (likeliest(&weights), 0.0);
        for part in (0..parts.len()).filter(|&part| part != heaviest) {
            let (own, other) = (weights[part], weights[heaviest]);
            let mut slope = prior / own - prior / other;
            let mut curvature = prior / (own * own) + prior / (other * other);
            let differences = || parts[part].iter().zip(parts[heaviest]).map(|(p, q)| p - q);
            for ((difference, &mixed), count) in differences().zip(&mixed).zip(counts) {
                let ratio = if mixed > 0.0 { difference / mixed } else { 0.0 };
                slope += count * ratio;
                curvature += count * ratio * ratio;
            }
            let step = (slope / curvature).clamp(-0.5 * own, 0.5 * other);
            (weights[part], weights[heaviest]) = (own + step, other - step);
            mixed.iter_mut().zip(differences()).for_each(|(mixed, by)| *mixed += step * by);
            gain += step * slope;
        }
        if gain < CONVERGED {
            break;
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near(found: &[f64], expected: &[f64]) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 2e-3), "{found:?}");
    }

    #[test]
    fn parts_that_never_overlap_get_their_counts_plus_the_prior() {
        let parts: [&[f64]; 3] = [&[0.3, 0.0, 0.0], &[0.0, 1.0, 0.0], &[0.0, 0.0, 7.0]];
        assert_near(&best_weights(&parts, &[69.0, 28.0, 0.0], 1.0), &[0.7, 0.29, 0.01]);
    }

    #[test]
    fn it_recovers_a_mixture_of_parts_that_are_nearly_alike() {
        let parts: [&[f64]; 3] = [&[0.34, 0.33, 0.33], &[0.33, 0.34, 0.33], &[0.33, 0.33, 0.34]];
        let truth = [0.6, 0.1, 0.3];
        assert_near(&best_weights(&parts, &truth.map(|w| 1e8 * (0.33 + 0.01 * w)), 0.5), &truth);
    }

    #[test]
    fn with_nothing_held_out_the_weights_are_even() {
        assert_eq!(best_weights(&[&[], &[]], &[], 0.5), [0.5, 0.5]);
    }
}
