//! The training matrix, and the choice of its columns: the core queries.

use super::Cores;
use super::folds::TrainingRows;
use crate::kernel::dot;
use crate::kernel::likeliest;
use crate::table::Primitive;
use crate::{Progress, Result};

/// A query whose squared residual is under this, a row, is explained by the core queries.
const EXPLAINED: f64 = 1e-9;

/// `T[i, j]` is 1 if query `j` holds in row `i`. It is kept as the rows of each column.
pub(super) struct TrainingMatrix<'a> {
    sample: &'a TrainingRows,
    pub queries: Vec<Vec<Primitive>>,
    holders: Vec<Vec<usize>>,
    /// `extended[j][k][item] = Ĥ(qⱼ∘qₖ∘item)` for `k ≤ j`: an entry of `Tᵀ·D(item)·T / t`.
    extended: Vec<Vec<Vec<f64>>>,
}

impl<'a> TrainingMatrix<'a> {
    /// Up to `count` core queries, the null query first.
    ///
    /// Both ways take the candidate that least squares on the queries so far explains worst, which
    /// for a single value is the one with much variance and little correlation with them. That is a
    /// pivoted Cholesky factorization of `Ŝ = TᵀT / t`, so the residuals are updated, not solved for.
    pub fn discover(
        sample: &'a TrainingRows,
        way: Cores,
        count: usize,
        progress: &Progress,
    ) -> Result<Self> {
        let rows = &sample.sparse;
        let primitives: Vec<(Primitive, usize)> = (0..rows.columns())
            .flat_map(|column| {
                rows.values(column).enumerate().map(move |(value, item)| ((column, value), item))
            })
            .collect();
        let mut matrix =
            Self { sample, queries: Vec::new(), holders: Vec::new(), extended: Vec::new() };
        matrix.push(Vec::new(), (0..rows.len()).collect());
        // The thesis takes 80 single values and 60 pairs.
        let singles = 1 + count * 4 / 7;
        let (mut factor, mut candidates) = (vec![vec![1.0]], Vec::<CoreCandidate>::new());
        while matrix.queries.len() < count {
            progress.report("core queries", matrix.queries.len() as f64 / count as f64)?;
            let newest = matrix.queries.len() - 1;
            if way == Cores::Greedy || matrix.queries[newest].len() < 2 {
                let chosen =
                    |primitive| matrix.queries.iter().any(|query| query[..] == [primitive]);
                let allowed = primitives
                    .iter()
                    .filter(|(p, _)| way == Cores::Greedy || newest == 0 || chosen(*p));
                candidates.extend(allowed.map(|&(primitive, item)| {
                    let residual = matrix.extended(newest, newest)[item];
                    CoreCandidate {
                        core: newest,
                        primitive,
                        item,
                        coordinates: Vec::new(),
                        residual,
                    }
                }));
            }
            for candidate in &mut candidates {
                for (k, row) in factor.iter().enumerate().skip(candidate.coordinates.len()) {
                    let product = matrix.extended(candidate.core, k)[candidate.item];
                    let coordinate = (product - dot(&candidate.coordinates, &row[..k])) / row[k];
                    candidate.coordinates.push(coordinate);
                    candidate.residual -= coordinate * coordinate;
                }
            }
            candidates.retain(|candidate| candidate.residual > EXPLAINED);
            if candidates.is_empty() {
                break;
            }
            let due = |c: &CoreCandidate| {
                way == Cores::Greedy || (c.core == 0) == (matrix.queries.len() < singles)
            };
            let claims: Vec<_> =
                candidates.iter().map(|c| c.residual + f64::from(due(c))).collect();
            let CoreCandidate { core, primitive, mut coordinates, residual, .. } =
                candidates.swap_remove(likeliest(&claims));
            coordinates.push(residual.sqrt());
            factor.push(coordinates);
            let holds =
                |&row: &usize| usize::from(sample.rows.row(row)[primitive.0]) == primitive.1;
            let holders = matrix.holders[core].iter().copied().filter(holds).collect();
            matrix.push([&matrix.queries[core][..], &[primitive]].concat(), holders);
        }
        Ok(matrix)
    }

    /// `Ĥ(qⱼ∘qₖ∘item)` for every item.
    pub fn extended(&self, j: usize, k: usize) -> &[f64] {
        &self.extended[j.max(k)][j.min(k)]
    }

    /// `Ŝ[j, k] = Ĥ(qⱼ∘qₖ)`.
    pub fn hankel(&self, j: usize, k: usize) -> f64 {
        self.extended(j, k)[..=self.sample.sparse.values(0).end].iter().sum()
    }

    fn push(&mut self, query: Vec<Primitive>, holders: Vec<usize>) {
        let (rows, total) = (&self.sample.sparse, self.sample.rows.total_weight());
        let mut shares = vec![0.0; rows.len()];
        holders.iter().for_each(|&row| shares[row] = rows.weights[row] / total);
        self.queries.push(query);
        self.holders.push(holders);
        let with = |others: &Vec<usize>| {
            let (mut sums, mut both) = (vec![0.0; rows.items()], 0.0);
            for &row in others.iter().filter(|&&row| shares[row] > 0.0) {
                both += shares[row];
                rows.row(row).iter().for_each(|&item| sums[item as usize] += shares[row]);
            }
            rows.restore_usual(&mut sums, &[both]);
            sums
        };
        self.extended.push(self.holders.iter().map(with).collect());
    }
}

/// A core query followed by a primitive one.
struct CoreCandidate {
    core: usize,
    primitive: Primitive,
    item: usize,
    /// Its column of `T`, in an orthonormal basis of the core queries' columns.
    coordinates: Vec<f64>,
    /// The squared length of the rest.
    residual: f64,
}
