//! The linearly dependent distribution of the thesis: a linear PSR whose actions are columns.

use rand::RngExt;

use super::nbe::Nbe;
use crate::error::ensure;
use crate::kernel::likeliest;
use crate::kernel::{add_scaled, dot, vector_times_matrix};
use crate::{Error, Matrix, Result, limits};

/// A primitive query, as (column, value): "if this column is sampled, it has this value".
pub type Primitive = (usize, usize);

/// A unit vector with a shorter residual than this lies in the span of those before it.
const DEPENDENT: f64 = 1e-9;

/// A LiDD: `H(x₁o₁ … xₙoₙ) = q(ε)ᵀ·M(x₁,o₁)·…·M(xₙ,oₙ)·m`.
///
/// Its entries have any sign. A column that is asked about twice is sampled twice, independently
/// given the state, so the two answers may differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Lidd {
    pub(crate) start: Vec<f64>,
    pub(crate) operators: Vec<Vec<Matrix>>,
    pub(crate) normalizer: Vec<f64>,
    pub(crate) core_queries: Vec<Vec<Primitive>>,
}

impl Lidd {
    /// A LiDD from `q(ε)`, the operators by column and value, `m`, and the queries that it is built on.
    pub fn new(
        start: Vec<f64>,
        operators: Vec<Vec<Matrix>>,
        normalizer: Vec<f64>,
        core_queries: Vec<Vec<Primitive>>,
    ) -> Result<Self> {
        let lidd = Self { start, operators, normalizer, core_queries };
        lidd.validate(&lidd.operators.iter().map(Vec::len).collect::<Vec<_>>()).map(|()| lidd)
    }

    /// The same process as an NBE, with the probabilities of core queries as its state.
    ///
    /// With `D` holding each core query's probability in each class: `q(ε)ᵀ = bᵀD`, `M = D⁺·D(x,o)·D`
    /// and `m = D⁺1`. Classes that no query tells apart leave `D` with fewer columns than rows.
    pub fn from_nbe(nbe: &Nbe) -> Result<Self> {
        let classes = nbe.shares.len();
        limits::PARAMETERS.check_product(&[nbe.sizes().iter().sum(), classes, classes])?;
        let core_queries = independent_queries(nbe);
        let entry = |class, core: usize| {
            core_queries[core].iter().map(|&(x, o)| nbe.profiles[x][(o, class)]).product()
        };
        let outcomes = Matrix::from_fn(classes, core_queries.len(), entry);
        let inverse = outcomes.pseudo_inverse(0.0).ok_or_else(|| Error::input("no inverse"))?;
        let operator = |likelihoods: &[f64]| {
            let entry = |class: usize, core| likelihoods[class] * outcomes[(class, core)];
            inverse.times(&Matrix::from_fn(classes, outcomes.columns(), entry))
        };
        let operators =
            |profile: &Matrix| (0..profile.rows()).map(|o| operator(profile.row(o))).collect();
        let start = (0..outcomes.columns()).map(|core| dot(&nbe.shares, &outcomes.column(core)));
        let normalizer = (0..inverse.rows()).map(|core| inverse.row(core).iter().sum()).collect();
        Self::new(
            start.collect(),
            nbe.profiles.iter().map(operators).collect(),
            normalizer,
            core_queries,
        )
    }

    /// The length of the state.
    pub fn dimension(&self) -> usize {
        self.start.len()
    }

    /// The queries whose probabilities are the state, or which the characterizer combines into it.
    pub fn core_queries(&self) -> &[Vec<Primitive>] {
        &self.core_queries
    }

    /// `H(query)`, taking its primitives in the order given. A learned LiDD may leave [0, 1].
    ///
    /// # Panics
    /// If a column or a value is out of range.
    pub fn in_order(&self, query: &[Primitive]) -> f64 {
        let (mut state, mut next) = (self.start.clone(), self.start.clone());
        for &(column, value) in query {
            vector_times_matrix(&state, &self.operators[column][value], &mut next);
            std::mem::swap(&mut state, &mut next);
        }
        dot(&state, &self.normalizer)
    }

    /// `H(query)` in the fixed order, by column and then value, which makes any LiDD commute.
    pub fn probability(&self, query: &[Primitive]) -> f64 {
        let mut query = query.to_vec();
        query.sort_unstable();
        self.in_order(&query)
    }

    /// The multivariate Hankel matrix of some queries: `S[i, j] = H(aᵢ∘aⱼ)`.
    pub fn hankel(&self, queries: &[Vec<Primitive>]) -> Matrix {
        let entry = |i: usize, j: usize| self.in_order(&[&queries[i][..], &queries[j]].concat());
        Matrix::from_fn(queries.len(), queries.len(), entry)
    }

    /// The largest entry of `A·B − B·A`, where `A` and `B` are averages of the operators with seeded
    /// random weights. It is 0 if every pair commutes and, but for a freak, only then.
    pub fn commutator(&self) -> f64 {
        let (mut random, dimension) = (crate::random::stream(0, 0), self.dimension());
        let [a, b] = [(); 2].map(|()| {
            let mut sum = Matrix::zeros(dimension, dimension);
            let scale = (self.operators.len() as f64).sqrt().recip();
            for operator in self.operators.iter().flatten() {
                add_scaled(sum.values_mut(), random.random_range(-scale..scale), operator.values());
            }
            sum
        });
        let (ab, ba) = (a.times(&b), b.times(&a));
        ab.values().iter().zip(ba.values()).map(|(x, y)| (x - y).abs()).fold(0.0, f64::max)
    }

    pub(super) fn parameters(&self) -> usize {
        self.operators.iter().flatten().map(|operator| operator.values().len()).sum()
    }

    pub(super) fn validate(&self, sizes: &[usize]) -> Result<()> {
        let (dimension, mut operators) = (self.dimension(), self.operators.iter().flatten());
        let finite = |values: &[f64]| values.iter().all(|value| value.is_finite());
        let square = |matrix: &Matrix| (matrix.rows(), matrix.columns()) == (dimension, dimension);
        let known = |&(x, o): &Primitive| sizes.get(x).is_some_and(|&size| o < size);
        ensure(
            self.operators.iter().map(Vec::len).eq(sizes.iter().copied())
                && dimension > 0
                && self.normalizer.len() == dimension
                && finite(&self.start)
                && finite(&self.normalizer)
                && operators.all(|operator| square(operator) && finite(operator.values()))
                && self.core_queries.iter().flatten().all(known),
            "a LiDD's parts are not finite, or do not fit together",
        )
    }
}

/// Queries that span every query's vector of class probabilities. Each is the extension of an
/// earlier one that has the longest residual, which keeps them far from dependent.
fn independent_queries(nbe: &Nbe) -> Vec<Vec<Primitive>> {
    let classes = nbe.shares.len();
    let (mut queries, mut basis) = (Vec::new(), Vec::<Vec<f64>>::new());
    let mut pending = vec![(Vec::new(), vec![(classes as f64).sqrt().recip(); classes])];
    let remove = |vector: &mut [f64], unit: &[f64]| add_scaled(vector, -dot(vector, unit), unit);
    let length = |vector: &[f64]| dot(vector, vector).sqrt();
    while basis.len() < classes && !pending.is_empty() {
        let lengths: Vec<_> = pending.iter().map(|(_, residual)| length(residual)).collect();
        let (query, mut unit): (Vec<Primitive>, _) = pending.swap_remove(likeliest(&lengths));
        basis.iter().for_each(|known| remove(&mut unit, known));
        let scale = length(&unit);
        unit.iter_mut().for_each(|entry| *entry /= scale);
        pending.iter_mut().for_each(|(_, residual)| remove(residual, &unit));
        basis.push(unit);
        for (column, profile) in nbe.profiles.iter().enumerate() {
            // The last value's vector is the query's own, less those of the other values.
            for value in 0..profile.rows() - 1 {
                let longer = [&query[..], &[(column, value)]].concat();
                let entry = |k| longer.iter().map(|&(x, o)| nbe.profiles[x][(o, k)]).product();
                let mut vector: Vec<f64> = (0..classes).map(entry).collect();
                let scale = length(&vector);
                vector.iter_mut().for_each(|entry| *entry /= scale);
                basis.iter().for_each(|known| remove(&mut vector, known));
                pending.push((longer, vector));
            }
        }
        pending.retain(|(_, residual)| length(residual) > DEPENDENT);
        queries.push(query);
    }
    queries
}
