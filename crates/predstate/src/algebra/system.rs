//! A linear model over any field: `startᵀ·M⋯M·outcome`.

use foldhash::HashMap;

use super::basis::SpanBasis;
use super::closure::{Closure, OperatorWord, Order};
use super::field::{Field, Residue, largest};
use super::sparse::Entries;
use crate::data::Shape;
use crate::kernel::Sparse;
use crate::model::{Pomdp, Process, Psr, Rewards};
use crate::{Matrix, Progress, Result, limits, random};

#[derive(Clone)]
pub(super) struct System<F> {
    /// The start.
    pub left: Vec<Vec<F>>,
    /// One for each [`Shape::pair`].
    pub operators: Vec<Entries<F>>,
    /// The normalizer, and then each action's expected rewards if there are any.
    pub right: Vec<Vec<F>>,
}

impl<F: Field> System<F> {
    pub fn size(&self) -> usize {
        self.right[0].len()
    }

    pub fn closure<'a>(&'a self, order: Order, progress: &'a Progress) -> Closure<'a, F> {
        Closure::new(&self.operators, self.size(), order, progress)
    }

    /// The same values with each word reversed: what holds of its tests holds of our histories.
    pub fn transposed(&self) -> Self {
        let operators = self.operators.iter().map(Entries::transposed).collect();
        Self { left: self.right.clone(), operators, right: self.left.clone() }
    }

    /// The vector that a word stands for.
    pub fn vector(&self, word: &OperatorWord) -> Vec<F> {
        let apply = |vector: Vec<F>, &m: &usize| self.operators[m].times(&vector);
        word.operators.iter().rev().fold(self.right[word.seed].clone(), apply)
    }

    /// The same values from fewer coordinates, given a closed subspace that holds the right
    /// vectors: `M' = M[K]·C`, `left' = leftᵀ·C` and `right' = right[K]`.
    pub fn project(&self, basis: &SpanBasis<F>) -> Result<Self> {
        let (mut sums, mut touched) = (vec![F::ZERO; basis.rank()], Vec::new());
        let mut stored = 0;
        let mut operators = Vec::with_capacity(self.operators.len());
        for operator in &self.operators {
            let mut projected = Entries::new();
            for (i, row) in operator.rows() {
                let Ok(place) = basis.kept.binary_search(&i) else { continue };
                for &(j, value) in row {
                    for &(k, coefficient) in &basis.combinations[j] {
                        touched.extend((sums[k] == F::ZERO).then_some(k));
                        sums[k] = sums[k] + value * coefficient;
                    }
                }
                stored += touched.len();
                limits::PARAMETERS.check(4 * stored)?;
                touched.sort_unstable();
                for k in touched.drain(..) {
                    projected.push(place, k, std::mem::replace(&mut sums[k], F::ZERO));
                }
            }
            operators.push(projected);
        }
        let fold = |left: &Vec<F>| {
            let mut folded = vec![F::ZERO; basis.rank()];
            for (&weight, combination) in left.iter().zip(&basis.combinations) {
                combination.iter().for_each(|&(k, c)| folded[k] = folded[k] + weight * c);
            }
            folded
        };
        let right = self.right.iter().map(|right| basis.restrict(right)).collect();
        Ok(Self { left: self.left.iter().map(fold).collect(), operators, right })
    }
}

impl System<f64> {
    /// Nothing follows an end, so whatever a model does there is replaced by a new start.
    pub fn of_psr(psr: &Psr) -> Self {
        let (shape, start) = (psr.shape(), psr.start_vector());
        let mut operators: Vec<_> = psr.operators().iter().map(Entries::of).collect();
        for ending in
            operators.iter_mut().skip(shape.events()).step_by(shape.symbols).filter(|_| shape.ends)
        {
            let chances = std::mem::replace(ending, Entries::new()).times(psr.normalizer());
            for (i, chance) in chances.into_iter().enumerate() {
                start.iter().enumerate().for_each(|(j, weight)| ending.push(i, j, chance * weight));
            }
        }
        let mut right = vec![psr.normalizer().to_vec()];
        if let Some(Rewards { by_action, .. }) = &psr.rewards {
            right.extend((0..shape.actions).map(|action| by_action.row(action).to_vec()));
        }
        Self { left: vec![start.to_vec()], operators, right }
    }

    pub fn to_psr(&self, shape: Shape, discount: Option<f64>) -> Psr {
        let operators = self.operators.iter().map(|m| m.to_operator(self.size())).collect();
        let mut psr = Psr::new(shape, self.left[0].clone(), operators, self.right[0].clone());
        psr.rewards = (self.right.len() > 1).then(|| Rewards {
            by_action: Matrix::new(shape.actions, self.size(), self.right[1..].concat()),
            discount,
        });
        psr
    }

    /// How far a subspace is from holding the right vectors and being closed, tried on a random
    /// vector of it. This bounds what projecting changes in one step.
    pub fn leak(&self, basis: &SpanBasis<f64>) -> f64 {
        let mut random = random::stream(0, 1);
        let small: Vec<f64> = (0..basis.rank()).map(|_| f64::random(&mut random)).collect();
        let inside = basis.expand(&small);
        let relative = |vector: &[f64], to: &[f64]| {
            basis.distance(vector) / largest(to).max(f64::MIN_POSITIVE)
        };
        let moved = self.operators.iter().map(|m| relative(&m.times(&inside), &inside));
        moved.chain(self.right.iter().map(|right| relative(right, right))).fold(0.0, f64::max)
    }
}

/// A POMDP's tables for its decimals as written, each row divided exactly by its sum.
pub(super) struct ExactTables {
    /// For each action and state, the row of `T`.
    pub moves: Vec<Vec<Vec<(usize, Residue)>>>,
    /// For each action and state, the row of `O`.
    pub shows: Vec<Vec<Vec<(usize, Residue)>>>,
    pub system: System<Residue>,
}

impl ExactTables {
    pub fn of(pomdp: &Pomdp) -> Self {
        let (tables, shape, states) = (pomdp.written(), pomdp.shape(), pomdp.states().len());
        let mut known = HashMap::default();
        let mut exact = |value: f64| {
            *known.entry(value.to_bits()).or_insert_with(|| Residue::of_decimal(value))
        };
        let mut rows = |table: &Sparse| -> Vec<_> {
            (0..states)
                .map(|i| divided(table.row(i).map(|(j, p)| (j, exact(p))).collect()))
                .collect()
        };
        let moves: Vec<_> = tables.transitions.iter().map(&mut rows).collect();
        let shows: Vec<_> = tables.emissions.iter().map(&mut rows).collect();
        let start = divided(tables.start.iter().map(|&p| exact(p)).enumerate().collect());

        let mut operators = vec![Entries::new(); shape.pairs()];
        let mut right = vec![vec![Residue::ONE; states]];
        for (action, operators) in operators.chunks_mut(shape.symbols).enumerate() {
            let mut expected = Vec::new();
            for (state, row) in moves[action].iter().enumerate() {
                let rewards =
                    tables.rewards.get(action * states + state).map_or(&[][..], Vec::as_slice);
                let (mut by_outcome, mut sum) = (rewards.iter(), Residue::ZERO);
                for &(next, moves) in row {
                    for &(observation, shows) in &shows[action][next] {
                        operators[observation].push(state, next, moves * shows);
                        sum = by_outcome
                            .next()
                            .map_or(sum, |&reward| sum + moves * shows * exact(reward));
                    }
                }
                expected.push(if let [only] = *rewards { exact(only) } else { sum });
            }
            right.extend((!tables.rewards.is_empty()).then_some(expected));
        }
        let left = vec![start.into_iter().map(|(_, p)| p).collect()];
        Self { moves, shows, system: System { left, operators, right } }
    }
}

fn divided(mut row: Vec<(usize, Residue)>) -> Vec<(usize, Residue)> {
    let scale = row.iter().fold(Residue::ZERO, |sum, &(_, p)| sum + p).inverse();
    row.iter_mut().for_each(|(_, p)| *p = *p * scale);
    row
}
