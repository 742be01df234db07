//! The smallest subspace that holds some seeds and that every operator maps into itself.

use std::collections::BinaryHeap;

use super::field::Field;
use super::span::Span;
use super::sparse::Entries;
use crate::{Progress, Result, limits};

/// In a model of floats, a residual this small beside its vector counts as zero. Rounding leaves
/// about 1e-15 a step, and what is dropped stays far below the 1e-7 that predictions are held to.
pub(super) const RANK_TOLERANCE: f64 = 1e-10;
/// The probe sums a residual's entries, so it may overstate the largest by about this much.
const PROBE_SLACK: f64 = 100.0;

/// Which pending candidate `M·v` comes next, and what `v` is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// Breadth first, so that the words are as short as they can be.
    Shortest,
    /// The largest residual first, so that the words' vectors are well conditioned.
    Stable,
    /// As `Stable`, but extending each residual and not its word, as Arnoldi's method does. What
    /// is left at the end bounds how far the span is from closed. The words mean nothing.
    Residuals,
}

/// How a vector was made: a seed, and the operators applied to it, the last applied first.
#[derive(Clone)]
pub(super) struct OperatorWord {
    pub seed: usize,
    pub operators: Vec<usize>,
}

pub(super) struct Closure<'a, F> {
    operators: &'a [Entries<F>],
    order: Order,
    tolerance: f64,
    most: usize,
    progress: &'a Progress,
    seeds: usize,
    vectors: Vec<Vec<F>>,
    pub span: Span<F>,
    /// A word for each dimension of the span, each an extension of an earlier one, or a seed.
    pub words: Vec<OperatorWord>,
}

impl<'a, F: Field> Closure<'a, F> {
    pub fn new(
        operators: &'a [Entries<F>],
        size: usize,
        order: Order,
        progress: &'a Progress,
    ) -> Self {
        let (span, vectors, words) = (Span::new(size), Vec::new(), Vec::new());
        let tolerance = RANK_TOLERANCE;
        Self { operators, order, tolerance, most: size, progress, seeds: 0, vectors, span, words }
    }

    /// Stops at a rank that is already known, and until then takes any residual above rounding.
    pub fn up_to(&mut self, rank: usize) -> &mut Self {
        (self.most, self.tolerance) = (rank, 16.0 * f64::EPSILON);
        self
    }

    /// Adds seeds, and closes the span again. Returns its rank.
    pub fn close(&mut self, seeds: &[Vec<F>]) -> Result<usize> {
        let first = self.words.len();
        for seed in seeds {
            let mut seed = seed.clone();
            F::rescale(&mut seed);
            if !self.is_done() {
                self.offer(
                    seed,
                    OperatorWord { seed: self.seeds, operators: Vec::new() },
                    RANK_TOLERANCE,
                )?;
            }
            self.seeds += 1;
        }
        match self.order {
            Order::Shortest => self.breadth_first(first)?,
            Order::Stable | Order::Residuals => self.largest_first(first)?,
        }
        Ok(self.span.rank())
    }

    fn breadth_first(&mut self, mut parent: usize) -> Result<()> {
        while parent < self.words.len() {
            self.report()?;
            for operator in 0..self.operators.len() {
                if !self.is_done() && self.estimate(operator, parent) > self.tolerance {
                    self.extend(operator, parent)?;
                }
            }
            parent += 1;
        }
        Ok(())
    }

    /// Residuals shrink as the span grows, so an old estimate is an upper bound: only the top of
    /// the heap needs a new one. The bits of positive floats sort as the floats do.
    fn largest_first(&mut self, mut unlisted: usize) -> Result<()> {
        let mut pending = BinaryHeap::new();
        let entry = |closure: &Self, operator, parent| {
            let estimate = closure.estimate(operator, parent);
            (estimate > closure.tolerance)
                .then(|| (estimate.to_bits(), std::cmp::Reverse((parent, operator))))
        };
        while !self.is_done() {
            for parent in unlisted..self.words.len() {
                pending.extend((0..self.operators.len()).filter_map(|m| entry(self, m, parent)));
            }
            unlisted = self.words.len();
            let Some((bound, std::cmp::Reverse((parent, operator)))) = pending.pop() else { break };
            match entry(self, operator, parent) {
                Some((now, _)) if 2.0 * f64::from_bits(now) >= f64::from_bits(bound) => {
                    self.report()?;
                    self.extend(operator, parent)?;
                }
                smaller => pending.extend(smaller),
            }
        }
        Ok(())
    }

    /// About the size of a candidate's residual.
    fn estimate(&self, operator: usize, parent: usize) -> f64 {
        self.operators[operator].between(self.span.probe(), &self.vectors[parent]).magnitude()
    }

    fn extend(&mut self, operator: usize, parent: usize) -> Result<()> {
        let mut word = self.words[parent].clone();
        word.operators.insert(0, operator);
        let vector = self.operators[operator].times(&self.vectors[parent]);
        self.offer(vector, word, self.tolerance / PROBE_SLACK)
    }

    fn offer(&mut self, mut vector: Vec<F>, word: OperatorWord, least: f64) -> Result<()> {
        limits::PARAMETERS.check_product(&[2, self.words.len() + 1, vector.len()])?;
        if let Some(residual) = self.span.insert(&vector, least) {
            F::rescale(&mut vector);
            // Breadth first, what a residual lacks has been extended already, so it finds the same
            // words, and it is sparser. In floats it would compound the rounding.
            let sparser = F::EXACT && self.order == Order::Shortest;
            self.vectors.push(if sparser || self.order == Order::Residuals {
                residual
            } else {
                vector
            });
            self.words.push(word);
        }
        Ok(())
    }

    fn is_done(&self) -> bool {
        self.span.rank() >= self.most
    }

    fn report(&self) -> Result<()> {
        self.progress.report("finding the rank", self.span.rank() as f64 / self.most as f64)
    }
}
