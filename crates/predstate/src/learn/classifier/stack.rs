//! The weights of the evidence that best label held-out cases: a conditional logit.

use crate::Matrix;
use crate::kernel::add_scaled;
use crate::model::classifier::{FEATURES, LabelEvidence, Stack};

/// The examples times the labels that a fit reads: ample for a dozen weights.
const FITTED_CELLS: usize = 400_000;
/// The precision of a normal prior on each weight, around Bayes' rule.
const PRIOR_PRECISION: f64 = 1.0;
const MOST_STEPS: usize = 50;
const MOST_HALVINGS: i32 = 30;
/// A step that gains fewer nats than this in all has converged.
const CONVERGED: f64 = 1e-3;

/// A held-out case at one of its steps.
pub(super) struct Example {
    pub case: usize,
    /// How many events it has had.
    pub events: usize,
    pub evidence: LabelEvidence,
    pub label: usize,
    pub weight: f64,
    pub has_ended: bool,
}

struct StackLoss<'a> {
    /// Each example's features, label and weight.
    examples: Vec<(Vec<[f64; FEATURES]>, usize, f64)>,
    shares: &'a [f64],
    prior: Stack,
}

/// Maximizes the posterior by projected Newton steps. No weight is below 0, so more evidence for a
/// label never counts against it.
pub(super) fn fit(examples: &[&Example], shares: &[f64], prior: Stack) -> Stack {
    let share = (FITTED_CELLS as f64 / (examples.len() * shares.len()) as f64).min(1.0);
    // A stride could fall in step with the cases' lengths; the golden ratio's multiples cannot.
    let is_read = |&(index, _): &(usize, _)| (index as f64 * 0.618_033_988_749_895).fract() < share;
    // The steps of a case are not independent, so together they count as about one case.
    let cases = examples.iter().filter(|own| own.has_ended || own.events == 1).count();
    let scale = cases as f64 / (share * examples.len().max(1) as f64);
    let read =
        |(_, own): (usize, &&Example)| (own.evidence.features(), own.label, scale * own.weight);
    let examples = examples.iter().enumerate().filter(is_read).map(read).collect();
    let objective = StackLoss { examples, shares, prior };
    // At Bayes' rule long cases are labelled with certainty, which leaves no curvature to go by.
    let mut stack = Stack { weights: [0.0; FEATURES] };
    let mut loss = objective.loss(&stack);
    for _ in 0..MOST_STEPS {
        let Some(step) = objective.newton_step(&stack) else { break };
        let moved = |halvings: i32| {
            let weight = |i: usize| (stack.weights[i] + 0.5_f64.powi(halvings) * step[i]).max(0.0);
            let moved = Stack { weights: std::array::from_fn(weight) };
            (objective.loss(&moved), moved)
        };
        let Some(better) = (0..MOST_HALVINGS).map(moved).find(|own| own.0 < loss) else { break };
        let gain = loss - better.0;
        (loss, stack) = better;
        if gain < CONVERGED {
            break;
        }
    }
    stack
}

impl StackLoss<'_> {
    fn loss(&self, stack: &Stack) -> f64 {
        let of_example = |(features, label, weight): &(Vec<_>, usize, f64)| {
            -weight * stack.posterior(self.shares, features)[*label].max(f64::MIN_POSITIVE).ln()
        };
        let squares =
            stack.weights.iter().zip(self.prior.weights).map(|(w, centre)| (w - centre).powi(2));
        self.examples.iter().map(of_example).sum::<f64>()
            + 0.5 * PRIOR_PRECISION * squares.sum::<f64>()
    }

    /// Newton's step among the weights that it does not push below 0.
    fn newton_step(&self, stack: &Stack) -> Option<[f64; FEATURES]> {
        let mut descent: [f64; FEATURES] =
            std::array::from_fn(|i| PRIOR_PRECISION * (self.prior.weights[i] - stack.weights[i]));
        let mut hessian =
            Matrix::from_fn(FEATURES, FEATURES, |i, j| PRIOR_PRECISION * f64::from(i == j));
        for (features, label, weight) in &self.examples {
            let (posterior, mut mean) = (stack.posterior(self.shares, features), [0.0; FEATURES]);
            features.iter().zip(&posterior).for_each(|(own, &p)| add_scaled(&mut mean, p, own));
            (0..FEATURES).for_each(|i| descent[i] += weight * (features[*label][i] - mean[i]));
            for (own, p) in features.iter().zip(posterior) {
                let centred: [f64; FEATURES] = std::array::from_fn(|i| own[i] - mean[i]);
                for (row, by) in hessian.values_mut().chunks_exact_mut(FEATURES).zip(centred) {
                    row.iter_mut()
                        .zip(centred)
                        .for_each(|(sum, own)| *sum += weight * p * by * own);
                }
            }
        }
        let mut free: Vec<_> =
            (0..FEATURES).filter(|&i| stack.weights[i] > 0.0 || descent[i] > 0.0).collect();
        while !free.is_empty() {
            let among = Matrix::from_fn(free.len(), free.len(), |i, j| hessian[(free[i], free[j])]);
            let solved = among.solve(&Matrix::from_fn(free.len(), 1, |i, _| descent[free[i]]))?;
            let mut step = [0.0; FEATURES];
            free.iter().zip(solved.values()).for_each(|(&i, &own)| step[i] = own);
            let before = free.len();
            free.retain(|&i| stack.weights[i] > 0.0 || step[i] >= 0.0);
            if free.len() == before {
                return Some(step);
            }
        }
        None
    }
}
