//! Linear policies, and the uncontrolled process that one makes of a controlled one (thesis, 4.4).

use super::sparse::Entries;
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::kernel::Operator;
use crate::model::{Process, Psr};
use crate::{Matrix, Result, limits};

/// A way of choosing actions: `P(a₁…aₙ given o₁…oₙ) = startᵀ·V(a₁,o₁)⋯V(aₙ,oₙ)·normalizer`.
///
/// Its state is taken after an observation, as a model's is, which theorem 10 needs. The thesis
/// takes it after an action, where a reactive policy has rank 1 and yet adds to the coupled rank.
#[derive(Clone, Debug)]
pub struct LinearPolicy(Psr);

impl LinearPolicy {
    /// A policy from a matrix for each [`Shape::pair`].
    pub fn new(
        shape: Shape,
        start: Vec<f64>,
        operators: Vec<Matrix>,
        normalizer: Vec<f64>,
    ) -> Result<Self> {
        let linear = Psr::new(
            shape,
            start,
            operators.into_iter().map(Operator::Dense).collect(),
            normalizer,
        );
        linear.validate()?;
        Ok(Self(linear))
    }

    /// Every action is equally likely, whatever has happened. Its rank is 1.
    pub fn uniform(shape: Shape) -> Self {
        let operator = Operator::Dense(Matrix::new(1, 1, vec![1.0 / shape.actions as f64]));
        Self(Psr::new(shape, vec![1.0], vec![operator; shape.pairs()], vec![1.0]))
    }

    /// The first action is drawn from `first`, and each later one from the row of `after`
    /// (symbols × actions) for the last observation.
    pub fn reactive(shape: Shape, first: &[f64], after: &Matrix) -> Result<Self> {
        let first: Vec<Vec<f64>> = first.iter().map(|&p| vec![p]).collect();
        let updates: Vec<Matrix> =
            after.values().iter().map(|&p| Matrix::new(1, 1, vec![p])).collect();
        Self::from_a_tests(shape, &first, &updates, &[1.0])
    }

    /// A policy in the thesis's terms: `r(ε)ᵀ·V(a)` for each first action, the core a-tests'
    /// extensions `V(o,a)` at `o × actions + a`, and `v(ε)`. The state holds a block for each action.
    pub fn from_a_tests(
        shape: Shape,
        first: &[Vec<f64>],
        updates: &[Matrix],
        normalizer: &[f64],
    ) -> Result<Self> {
        let (rank, actions) = (normalizer.len(), shape.actions);
        let fits = (first.len(), updates.len()) == (actions, shape.pairs())
            && first.iter().all(|state| state.len() == rank)
            && updates.iter().all(|update| (update.rows(), update.columns()) == (rank, rank));
        ensure(fits, "the sizes of a policy's parts disagree")?;
        let operator = |pair| {
            let Step { action, symbol } = shape.step(pair);
            Matrix::from_fn(actions * rank, actions * rank, |i, j| {
                let update = &updates[symbol as usize * actions + j / rank];
                if i / rank == action as usize { update[(i % rank, j % rank)] } else { 0.0 }
            })
        };
        Self::new(
            shape,
            first.concat(),
            (0..shape.pairs()).map(operator).collect(),
            normalizer.repeat(actions),
        )
    }

    /// The length of its state.
    pub fn dimension(&self) -> usize {
        self.0.dimension()
    }

    /// The probability that it takes the steps' actions, if it is shown their observations.
    pub fn probability(&self, steps: &[Step]) -> f64 {
        self.0.probability(steps)
    }

    /// The probability of an a-test: that after `history` and `action` it answers each observation
    /// of the `(observation, action)` pairs with that action. It is 0 if the history cannot happen.
    pub fn a_test(&self, history: &[Step], action: u32, test: &[(u32, u32)]) -> f64 {
        // No action depends on the observation that follows it, so any can close the last step.
        let through = |test: &[(u32, u32)]| {
            let actions = [action].into_iter().chain(test.iter().map(|&(_, action)| action));
            let symbols = test.iter().map(|&(symbol, _)| symbol).chain([0]);
            let steps = actions.zip(symbols).map(|(action, symbol)| Step { action, symbol });
            self.probability(&history.iter().copied().chain(steps).collect::<Vec<_>>())
        };
        let given = through(&[]);
        if given > 0.0 { through(test) / given } else { 0.0 }
    }

    /// The process without actions that results from following the policy (theorem 10):
    /// `M(a,o) ⊗ V(a,o)`. Its symbols are the [`Shape::pair`]s.
    pub fn couple(&self, process: &Psr) -> Result<Psr> {
        let (policy, shape) = (&self.0, process.shape());
        ensure(policy.shape() == shape, "the policy and the model differ in actions or events")?;
        ensure(!shape.ends, "a model that predicts ends cannot be coupled with a policy")?;
        let rank = policy.dimension();
        limits::PARAMETERS.check_product(&[process.parameters(), rank, rank])?;
        let outer =
            |a: &[f64], b: &[f64]| a.iter().flat_map(|a| b.iter().map(move |b| a * b)).collect();
        let kronecker = |(m, v): (&Operator, &Operator)| {
            let mut product = Entries::new();
            for i in 0..m.size() * rank {
                m.for_each_in_row(i / rank, |j, m| {
                    v.for_each_in_row(i % rank, |k, v| product.push(i, j * rank + k, m * v))
                });
            }
            product.to_operator(m.size() * rank)
        };
        Ok(Psr::new(
            Shape { symbols: shape.pairs(), actions: 1, ends: false },
            outer(process.start_vector(), policy.start_vector()),
            process.operators().iter().zip(policy.operators()).map(kronecker).collect(),
            outer(process.normalizer(), policy.normalizer()),
        ))
    }
}
