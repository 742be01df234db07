//! The maximum of the likelihood, by accelerated EM from many starts.

use rand::RngExt;
use rayon::prelude::*;

use super::logit;
use crate::kernel::{likeliest, normalize};
use crate::random::{Random, stream};
use crate::table::Nbe;
use crate::table::covariates::class_priors;
use crate::table::learn::TableLearner;
use crate::table::learn::folds::TrainingRows;
use crate::table::learn::nbe::{ClassCounts, LEAST_PRIOR, pass_work, random_start};
use crate::table::rows::{CodedRows, SparseRows};
use crate::{Matrix, Progress, Result, limits};

/// The additions that the starts of one fit may take in a pass, together; and the most starts.
const WORK: f64 = 4e6;
const MOST_STARTS: f64 = 40.0;
/// The additions of all the passes of one start; and the fewest and most passes.
const WORK_A_START: f64 = 1e9;
const PASSES: (f64, f64) = (100.0, 5000.0);
/// In nats a row. Standard errors and the third decimal of a total need this much.
const TOLERANCE: f64 = 1e-9;
/// Starts that end within this many nats, and this share of the total, found the same maximum.
const SAME_FIT: (f64, f64) = (0.01, 1e-6);

/// Distinct rows, each with the terms of its covariates for numbers.
pub(super) struct Responses {
    pub rows: CodedRows,
    pub sparse: SparseRows,
    /// The same without covariates, to draw starts from.
    sample: TrainingRows,
}

/// Classes, and how a row's covariates give their prior.
#[derive(Clone)]
pub(super) struct Solution {
    pub nbe: Nbe,
    /// A row for each term and a column for each class; none without covariates.
    pub coefficients: Option<Matrix>,
}

/// The best of several starts.
pub(super) struct Maximum {
    pub best: Solution,
    pub log_likelihood: f64,
    pub starts: usize,
    /// How many of them ended there.
    pub reached: usize,
}

impl Solution {
    /// `P(class | terms)`.
    pub fn priors(&self, terms: &[f64]) -> Vec<f64> {
        self.coefficients
            .as_ref()
            .map_or_else(|| self.nbe.shares.clone(), |c| class_priors(c, terms))
    }

    /// `P(class | row)` for each row, and the total log-likelihood.
    pub fn memberships(&self, rows: &CodedRows, sparse: &SparseRows) -> (Matrix, f64) {
        let (memberships, scores) =
            self.nbe.memberships_given(sparse, |row| self.priors(rows.numbers(row)));
        (memberships, crate::kernel::dot(&scores, &rows.weights))
    }

    /// Its numbers, with roots for probabilities: any point on a line through those is valid again.
    fn coordinates(&self) -> Vec<f64> {
        let probabilities =
            self.nbe.shares.iter().chain(self.nbe.profiles.iter().flat_map(Matrix::values));
        let coefficients = self.coefficients.iter().flat_map(Matrix::values);
        probabilities.map(|p| p.sqrt()).chain(coefficients.copied()).collect()
    }

    fn move_to(&mut self, mut coordinates: impl Iterator<Item = f64>) {
        let Nbe { shares, profiles } = &mut self.nbe;
        let probabilities =
            shares.iter_mut().chain(profiles.iter_mut().flat_map(Matrix::values_mut));
        probabilities.zip(&mut coordinates).for_each(|(p, root)| *p = (root * root).max(1e-12));
        let coefficients = self.coefficients.iter_mut().flat_map(Matrix::values_mut);
        coefficients.zip(coordinates).for_each(|(own, new)| *own = new);
        normalize(shares);
        for profile in profiles {
            for class in 0..shares.len() {
                let total: f64 = (0..profile.rows()).map(|value| profile[(value, class)]).sum();
                (0..profile.rows()).for_each(|value| profile[(value, class)] /= total);
            }
        }
    }
}

impl Responses {
    pub fn new(rows: &CodedRows) -> Self {
        // In order, so that the order of a file's rows does not change the starts.
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_by_key(|&row| rows.key(row));
        let rows = rows.select(order).distinct().0;
        Self { sparse: SparseRows::new(&rows), sample: TrainingRows::new(&rows.coded()), rows }
    }

    /// The best of as many starts as are asked for, or affordable.
    pub fn maximize(
        &self,
        classes: usize,
        learner: &TableLearner,
        progress: &Progress,
    ) -> Result<Maximum> {
        limits::PARAMETERS.check_product(&[self.sparse.items() + self.rows.len(), classes, 8])?;
        let (work, scale) =
            (pass_work(&self.sparse) * classes.max(8) as f64, learner.effort.scale());
        let affordable = (WORK * scale / work).min(MOST_STARTS * scale.sqrt()).max(2.0) as usize;
        let starts = if classes == 1 { 1 } else { learner.restarts.unwrap_or(affordable) };
        let passes = (WORK_A_START * scale / work).clamp(PASSES.0, PASSES.1) as usize;
        let stop = (learner.iterations.unwrap_or(passes), learner.tolerance.unwrap_or(TOLERANCE));
        let run = |index: usize| {
            let start =
                self.start(classes, index, &mut stream(learner.seed, (1 << 33) + index as u64));
            self.run_em(start, stop, progress)
        };
        let (mut solutions, scores): (Vec<_>, Vec<f64>) =
            (0..starts).into_par_iter().map(run).collect::<Result<_>>()?;
        let log_likelihood = scores[likeliest(&scores)];
        let near = log_likelihood - SAME_FIT.0 + SAME_FIT.1 * log_likelihood;
        let reached = scores.iter().filter(|&&score| score >= near).count();
        Ok(Maximum {
            best: solutions.swap_remove(likeliest(&scores)),
            log_likelihood,
            starts,
            reached,
        })
    }

    /// Every other start lies near the marginals, and the rest anywhere.
    pub fn start(&self, classes: usize, index: usize, random: &mut Random) -> Solution {
        let nbe = random_start(&self.sample, classes, random);
        let coefficients = (self.rows.width > 1).then(|| Matrix::zeros(self.rows.width, classes));
        let mut start = Solution { nbe, coefficients };
        if index % 2 == 1 {
            let mut roots = start.coordinates();
            roots[classes..].iter_mut().for_each(|root| *root *= random.random::<f64>());
            start.move_to(roots.into_iter());
        }
        start
    }

    /// EM until the `stop`, in passes and nats a row. After every two passes it leaps along their
    /// curve, unless that loses (SQUAREM, of Varadhan and Roland). Returns the log-likelihood too.
    pub fn run_em(
        &self,
        mut now: Solution,
        stop: (usize, f64),
        progress: &Progress,
    ) -> Result<(Solution, f64)> {
        let (least_gain, mut reach) = (stop.1 * self.rows.total_weight(), 1.0_f64);
        for _ in 0..stop.0.div_ceil(3) {
            progress.report("latent classes", 0.0)?;
            let (first, before) = self.pass(&now);
            let (second, after) = self.pass(&first);
            if after - before < least_gain {
                now = second;
                break;
            }
            let [a, b, c] = [&now, &first, &second].map(Solution::coordinates);
            let path = || a.iter().zip(&b).zip(&c).map(|((a, b), c)| (a, b - a, c - 2.0 * b + a));
            let (speed, bend) =
                path().fold((0.0, 0.0), |sum, (_, r, v)| (sum.0 + r * r, sum.1 + v * v));
            let length = f64::sqrt(speed / bend).min(reach).max(1.0);
            now.move_to(path().map(|(a, r, v)| a + 2.0 * length * r + length * length * v));
            let (leapt, score) = self.pass(&now);
            (now, reach) = match score >= after {
                true => (leapt, if length == reach { 2.0 * reach } else { reach }),
                false => (second, (0.5 * length).max(1.0)),
            };
        }
        let score = self.pass(&now).1;
        Ok((now, score))
    }

    /// The solution after one pass, and the log-likelihood before it.
    fn pass(&self, from: &Solution) -> (Solution, f64) {
        let mut next = from.clone();
        let counts = match &mut next.coefficients {
            None => ClassCounts::expected(&from.nbe, &self.sparse),
            Some(coefficients) => {
                let (memberships, score) = from.memberships(&self.rows, &self.sparse);
                logit::improve(coefficients, &self.rows, &memberships);
                ClassCounts::of(&memberships, &self.sparse, score)
            }
        };
        counts.maximize(&mut next.nbe, &self.sparse, LEAST_PRIOR);
        (next, counts.log_likelihood)
    }
}
