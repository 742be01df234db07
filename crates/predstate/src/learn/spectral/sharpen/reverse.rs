//! The reversed process, whose state is `M(future)·m / P(future)`. Its product with a state says
//! how much likelier than usual that state makes the future.

use crate::Matrix;
use crate::kernel::{dot, vector_times_matrix};
use crate::model::Psr;

/// The longest that a reverse state may be. States have variance 1, so a longer one claims that
/// the future singles out states rarer than one in this squared.
const LONGEST: f64 = 5.0;

/// A model's operators, transposed.
pub(super) struct Transposes<'a> {
    operators: Vec<Matrix>,
    normalizer: &'a [f64],
}

pub(super) struct Reverse<'a> {
    process: &'a Transposes<'a>,
    pub state: Vec<f64>,
    next: Vec<f64>,
}

impl<'a> Transposes<'a> {
    pub fn of(model: &'a Psr) -> Self {
        let operators = model.operators().iter().map(|own| own.to_dense().transposed()).collect();
        Self { operators, normalizer: model.normalizer() }
    }

    /// The state of the empty future.
    pub fn start(&self) -> Reverse<'_> {
        Reverse { process: self, state: self.normalizer.to_vec(), next: self.normalizer.to_vec() }
    }
}

impl Reverse<'_> {
    /// Any function of the future is a sound feature, so bounding this one adds no bias.
    /// The average state is `(1, 0, …)`, so `P(future)` is the first entry.
    #[inline]
    pub fn prepend(&mut self, pair: usize) {
        let operator = &self.process.operators[pair];
        vector_times_matrix(&self.state, operator, &mut self.next);
        if self.next[0] <= 0.0 {
            vector_times_matrix(self.process.normalizer, operator, &mut self.next);
        }
        let factor = self.next[0].max(dot(&self.next, &self.next).sqrt() / LONGEST).recip();
        if factor.is_normal() {
            self.state.iter_mut().zip(&self.next).for_each(|(x, next)| *x = next * factor);
            self.state[0] = 1.0;
        } else {
            self.forget();
        }
    }

    pub fn forget(&mut self) {
        self.state.copy_from_slice(self.process.normalizer);
    }
}
