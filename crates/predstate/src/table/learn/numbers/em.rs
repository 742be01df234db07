//! EM for a mixture of Gaussian regressions, with empty cells and intervals.

use indexmap::IndexSet;
use rand::RngExt;

use crate::kernel::{add_scaled, dot};
use crate::random::{Random, draw};
use crate::table::mixture::{TablePart, softmax};
use crate::table::numbers::curve::Curve;
use crate::table::numbers::gaussian::{Conditional, Gaussian, ScoreCells};
use crate::table::numbers::mixtures::{Completions, GaussianMixture, Quantities, Shrinkage};
use crate::table::rows::CodedRows;
use crate::{Matrix, Progress, Result};

/// A row trains on at most this many of its likeliest completions.
const LIKELIEST: usize = 16;
/// A term with a smaller share of its row is not counted.
const FAINT: f64 = 1e-4;
/// The pseudo-count that pulls a level's effects, and its log odds, toward 0.
const LEVEL_PRIOR: f64 = 0.5;
/// Passes stop when one gains less than this, in nats a row and number.
const TOLERANCE: f64 = 1e-4;
/// The first passes from a random start keep the covariances diagonal, since clusters are hard to
/// find once the whole table's covariance has been taken out.
const DIAGONAL_PASSES: usize = 3;

/// Rows, with the ways to fill their empty predictors.
pub(super) struct Observations {
    pub rows: CodedRows,
    /// How many levels the predictors have.
    levels: usize,
    /// The combinations of levels that occur.
    combinations: IndexSet<Vec<usize>>,
    /// For each row, some (combination, ln P(combination | its other categories)).
    completions: Vec<Vec<(usize, f64)>>,
}

impl Observations {
    /// `categories` says how likely each completion is.
    pub fn new(
        rows: CodedRows,
        quantities: &Quantities,
        predictors: &[usize],
        categories: &TablePart,
        progress: &Progress,
    ) -> Result<Self> {
        const STRETCH: usize = 512;
        let (mut combinations, mut completions) = (IndexSet::new(), Vec::new());
        for first in (0..rows.len()).step_by(STRETCH) {
            let own = rows.select(first..rows.len().min(first + STRETCH));
            let ways = Completions::new(&own, quantities, predictors);
            let scores = match ways.rows.len() > own.len() {
                true => categories.log_likelihoods(&ways.rows, progress)?,
                false => vec![0.0; own.len()],
            };
            for row in 0..own.len() {
                let mut best: Vec<_> = ways.of(row).collect();
                best.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
                best.truncate(LIKELIEST);
                let total = softmax(best.iter().map(|&way| scores[way]).collect()).0;
                completions.push(
                    best.iter()
                        .map(|&way| {
                            (
                                combinations.insert_full(ways.levels[way].clone()).0,
                                scores[way] - total,
                            )
                        })
                        .collect(),
                );
            }
        }
        Ok(Self {
            levels: predictors.iter().map(|&column| rows.sizes[column]).sum(),
            rows,
            combinations,
            completions,
        })
    }

    /// `ln P(numbers | categories)` of each row.
    pub fn log_likelihoods(&self, mixture: &GaussianMixture, quantities: &Quantities) -> Vec<f64> {
        let mut work = Conditional::default();
        let score = |row: usize| {
            let (cells, mut scores) = (mixture.cells(quantities, &self.rows, row), Vec::new());
            for &(combination, prior) in &self.completions[row] {
                mixture.weigh(
                    &cells,
                    &self.combinations[combination],
                    prior,
                    &mut work,
                    &mut scores,
                );
            }
            softmax(scores).0
        };
        (0..self.rows.len()).map(score).collect()
    }

    /// A mixture learned from components that start at random rows.
    pub fn fit(
        &self,
        quantities: &Quantities,
        (curves, components, shrinkage): (Vec<Curve>, usize, Shrinkage),
        passes: usize,
        random: &mut Random,
        progress: &Progress,
    ) -> Result<GaussianMixture> {
        let start = |_| {
            let seed = self.rows.numbers(draw(&self.rows.weights, random));
            let pull = if components > 1 { random.random_range(0.5..1.0) } else { 0.0 };
            let score = |(curve, &number): (&Curve, &f64)| {
                if number.is_nan() { 0.0 } else { pull * curve.score(number) }
            };
            let mean = curves.iter().zip(seed).map(score).collect();
            Gaussian::new(mean, Matrix::identity(curves.len()))
                .expect("the identity is a covariance")
        };
        let mut mixture = GaussianMixture {
            components: (0..components).map(start).collect(),
            effects: Matrix::zeros(self.levels, curves.len()),
            gate: Matrix::zeros(self.levels + 1, components),
            shrinkage: Shrinkage { ridge: 1e3 * self.rows.total_weight(), ..shrinkage },
            curves,
        };
        if components > 1 {
            self.run_em(&mut mixture, quantities, DIAGONAL_PASSES, progress)?;
        }
        mixture.shrinkage = shrinkage;
        self.run_em(&mut mixture, quantities, passes, progress)?;
        Ok(mixture)
    }

    pub fn run_em(
        &self,
        mixture: &mut GaussianMixture,
        quantities: &Quantities,
        passes: usize,
        progress: &Progress,
    ) -> Result<()> {
        let cells: Vec<_> =
            (0..self.rows.len()).map(|row| mixture.cells(quantities, &self.rows, row)).collect();
        let (least_gain, mut before) =
            (TOLERANCE * self.rows.total_weight() * (quantities.len() as f64).sqrt(), f64::MIN);
        for _ in 0..passes {
            progress.report("numbers", 0.0)?;
            let moments = self.expect(mixture, &cells);
            let gain =
                moments.log_likelihood - std::mem::replace(&mut before, moments.log_likelihood);
            moments.maximize(mixture);
            if gain.abs() < least_gain {
                break;
            }
        }
        Ok(())
    }

    fn expect(&self, mixture: &GaussianMixture, cells: &[ScoreCells]) -> GaussianSums {
        let (count, size) = (mixture.components.len(), mixture.curves.len());
        let shifts: Vec<_> = self.combinations.iter().map(|levels| mixture.shift(levels)).collect();
        let shares: Vec<_> =
            self.combinations.iter().flat_map(|levels| mixture.shares(levels)).collect();
        let ln_shares: Vec<_> = shares.iter().map(|share| share.ln()).collect();
        // By combination and component: the weight of the rows, and the sum of their residuals.
        let (mut weights, mut sums) = (vec![0.0; shares.len()], Matrix::zeros(shares.len(), size));
        let (mut moments, mut terms) =
            (GaussianSums::new(count, self.levels, size), Vec::<Conditional>::new());
        let (mut residual, mut scores) = (vec![0.0; size], Vec::new());
        for ((cells, completions), &weight) in
            cells.iter().zip(&self.completions).zip(&self.rows.weights)
        {
            if cells.are_empty() {
                continue;
            }
            terms.resize_with(terms.len().max(completions.len() * count), Conditional::default);
            scores.clear();
            for (&(combination, prior), terms) in completions.iter().zip(terms.chunks_mut(count)) {
                for (component, term) in terms.iter_mut().enumerate() {
                    let fit =
                        term.given(&mixture.components[component], &shifts[combination], cells);
                    scores.push(prior + ln_shares[combination * count + component] + fit);
                }
            }
            let total;
            (total, scores) = softmax(scores);
            moments.log_likelihood += weight * total;
            for (at, (term, &share)) in terms.iter().zip(&scores).enumerate() {
                if share < FAINT {
                    continue;
                }
                let (combination, component) = (completions[at / count].0, at % count);
                residual.copy_from_slice(&cells.points);
                cells
                    .unknown
                    .iter()
                    .zip(&term.mean)
                    .for_each(|(&index, &mean)| residual[index] = mean);
                add_scaled(&mut residual, -1.0, &shifts[combination]);
                add_scaled(&mut residual, -1.0, &mixture.components[component].mean);
                weights[combination * count + component] += weight * share;
                add_scaled(
                    sums.row_mut(combination * count + component),
                    weight * share,
                    &residual,
                );
                add_scatter(
                    &mut moments.scatters[component],
                    weight * share,
                    &residual,
                    cells,
                    term,
                );
            }
        }
        for (at, &weight) in weights.iter().enumerate() {
            let (levels, own) =
                (&self.combinations[at / count], &shares[at - at % count..][..count]);
            moments.add(levels, at % count, weight, sums.row(at), own);
        }
        moments
    }
}

/// Adds a row's expected `residual·residualᵀ` to the lower triangle.
fn add_scatter(
    scatter: &mut Matrix,
    weight: f64,
    residual: &[f64],
    cells: &ScoreCells,
    term: &Conditional,
) {
    for (index, (own, rounding)) in residual.iter().zip(&cells.rounding).enumerate() {
        let row = &mut scatter.row_mut(index)[..=index];
        add_scaled(row, weight * own, &residual[..=index]);
        row[index] += weight * rounding;
    }
    for (&index, covariances) in
        cells.unknown.iter().zip(term.covariance.chunks(cells.unknown.len().max(1)))
    {
        let row = scatter.row_mut(index);
        cells
            .unknown
            .iter()
            .zip(covariances)
            .for_each(|(&other, entry)| row[other] += weight * entry);
    }
}

/// The expected sums of a pass. The design has an indicator for each level, then for each component.
struct GaussianSums {
    log_likelihood: f64,
    /// `XᵀX`, and `Xᵀ·residuals`.
    gram: Matrix,
    cross: Matrix,
    /// For each component, the lower triangle of `Σ residual·residualᵀ`.
    scatters: Vec<Matrix>,
    /// For each level and last for any row, the weight that the gate gives each component.
    gated: Matrix,
}

impl GaussianSums {
    fn new(components: usize, levels: usize, size: usize) -> Self {
        Self {
            log_likelihood: 0.0,
            gram: Matrix::zeros(levels + components, levels + components),
            cross: Matrix::zeros(levels + components, size),
            scatters: vec![Matrix::zeros(size, size); components],
            gated: Matrix::zeros(levels + 1, components),
        }
    }

    /// Adds the rows of one combination and component, whose residuals add up to `sum`, and to
    /// which the gate gives these `shares`.
    fn add(
        &mut self,
        levels: &[usize],
        component: usize,
        weight: f64,
        sum: &[f64],
        shares: &[f64],
    ) {
        let any = self.gated.rows() - 1;
        let design = || levels.iter().copied().chain([any + component]);
        for row in design() {
            design().for_each(|column| self.gram[(row, column)] += weight);
            add_scaled(self.cross.row_mut(row), 1.0, sum);
            add_scaled(self.gated.row_mut(row.min(any)), weight, shares);
        }
    }

    fn maximize(mut self, mixture: &mut GaussianMixture) {
        let (levels, size) = (mixture.effects.rows(), mixture.curves.len());
        let counts: Vec<_> = (levels..self.gram.rows()).map(|at| self.gram[(at, at)]).collect();
        let covariances = self.covariances(&counts, mixture.shrinkage);
        self.update_gate(&mut mixture.gate, &counts);
        for at in 0..self.gram.rows() {
            self.gram[(at, at)] += if at < levels { LEVEL_PRIOR } else { 1e-6 };
        }
        add_scaled(
            &mut self.cross.values_mut()[..levels * size],
            -LEVEL_PRIOR,
            mixture.effects.values(),
        );
        let Some(change) = self.gram.solve(&self.cross) else { return };
        add_scaled(mixture.effects.values_mut(), 1.0, &change.values()[..levels * size]);
        for (index, (component, covariance)) in
            mixture.components.iter_mut().zip(covariances).enumerate()
        {
            add_scaled(&mut component.mean, 1.0, change.row(levels + index));
            if let Some(next) = Gaussian::new(component.mean.clone(), covariance) {
                *component = next;
            }
        }
    }

    /// `Σₖ = (Sₖ + pooling·cₖ·Σ) / (nₖ + pooling)`, where `Σ` is the shared covariance and `cₖ` the
    /// component's size against it. Components that differ only in size give heavy tails.
    fn covariances(&self, counts: &[f64], Shrinkage { pooling, ridge }: Shrinkage) -> Vec<Matrix> {
        /// Added to each variance, so that a column that is a sum of others leaves a covariance.
        const JITTER: f64 = 1e-8;
        let (levels, size) = (self.gated.rows() - 1, self.cross.columns());
        let centred = |(index, scatter): (usize, &Matrix)| {
            let (sum, count) = (self.cross.row(levels + index), counts[index].max(1e-9));
            Matrix::from_fn(size, size, |i, j| {
                scatter[(i.max(j), i.min(j))] - sum[i] * sum[j] / count
            })
        };
        let scatters: Vec<_> = self.scatters.iter().enumerate().map(centred).collect();
        let (total, mut sum) = (counts.iter().sum::<f64>().max(1e-9), Matrix::zeros(size, size));
        scatters.iter().for_each(|scatter| add_scaled(sum.values_mut(), 1.0, scatter.values()));
        let shared = Matrix::from_fn(size, size, |i, j| match i == j {
            true => sum[(i, i)] / total + JITTER,
            false => sum[(i, j)] / (total + ridge),
        });
        let Some(whole) = Gaussian::new(vec![0.0; size], shared) else {
            return vec![Matrix::default(); counts.len()];
        };
        let spread =
            |scatter: &Matrix| dot(scatter.values(), whole.precision.values()) / size as f64;
        let mean_spread = (spread(&sum) / total).max(1e-9);
        let pooled = |(scatter, count): (&Matrix, &f64)| {
            let pull = pooling * (spread(scatter) / mean_spread + 2.0) / (count + 2.0);
            Matrix::from_fn(size, size, |i, j| {
                (scatter[(i, j)] + pull * whole.covariance[(i, j)]) / (count + pooling)
            })
        };
        match counts.len() {
            1 => vec![whole.covariance.clone()],
            _ => scatters.iter().zip(counts).map(pooled).collect(),
        }
    }

    /// A step of generalized iterative scaling, toward the components' counts in each level.
    fn update_gate(&self, gate: &mut Matrix, counts: &[f64]) {
        let levels = gate.rows() - 1;
        let predictors = (0..levels).map(|level| self.gram[(level, level)]).sum::<f64>()
            / counts.iter().sum::<f64>().max(1e-9);
        let step = (1.5 / (1.0 + predictors)).min(1.0);
        for level in 0..=levels {
            for (component, odds) in gate.row_mut(level).iter_mut().enumerate() {
                let (observed, prior) = match level < levels {
                    true => (self.gram[(level, levels + component)], LEVEL_PRIOR * *odds),
                    false => (counts[component], 0.0),
                };
                let expected = self.gated[(level, component)] + LEVEL_PRIOR;
                *odds += step * (((observed + LEVEL_PRIOR) / expected).ln() - prior / expected);
            }
        }
    }
}
