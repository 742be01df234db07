//! A few steps of a few sequences at once: the unit that the vector code works on.
//!
//! A block of `steps × rows` has `(steps + 1) × rows` slots, a state in each, time running down.
//! Step `s` leads from slot `s` to slot `s + rows`. Rows do not wait on each other, so their
//! arithmetic overlaps.

mod narrow;
mod stored;
mod tile;
mod wide;

use super::chain::Form;
use super::layout::{Layout, Matrices, NARROW, ONES};
use super::semiring::Semiring;
use super::vectorized;
pub(super) use wide::Buckets;

#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub layout: &'a Layout<'a>,
    pub rows: usize,
    /// The matrix of every step, if they all have the same.
    pub shared: Option<u32>,
    /// Otherwise, the matrix of each step.
    pub matrices: &'a [u32],
    /// For each slot, the diagonal of the step that leads to it.
    pub diagonals: &'a [u32],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Forward,
    Backward,
}

impl<'a> Block<'a> {
    /// Looks up the steps of each row, from its position in the data. `diagonals` sets the size.
    pub fn read(
        layout: &'a Layout<'a>,
        positions: impl ExactSizeIterator<Item = usize>,
        matrices: &'a mut [u32],
        diagonals: &'a mut [u32],
    ) -> Self {
        let (data, shape, rows) = (layout.data, layout.data.shape(), positions.len());
        let steps = diagonals.len() / rows - 1;
        let factored = matches!(layout.chain.form, Form::Factored { .. });
        let shared = (factored && shape.actions == 1).then_some(0);
        diagonals[..rows].fill(ONES);
        for (row, position) in positions.enumerate() {
            let symbols = data.symbols()[position..][..steps].iter().enumerate();
            if shared.is_some() {
                let own = &mut diagonals[rows + row..];
                symbols.for_each(|(t, &symbol)| own[t * rows] = Layout::code(shape, 0, symbol) + 1);
                continue;
            }
            for (t, &symbol) in symbols {
                let action = data.actions().get(position + t).copied().unwrap_or(0);
                let (code, step) = (Layout::code(shape, action, symbol), t * rows + row);
                (matrices[step], diagonals[step + rows]) =
                    if factored { (action, code + 1) } else { (code, ONES) };
            }
        }
        Self { layout, rows, shared, matrices, diagonals }
    }

    /// The number of steps in all rows together.
    #[inline]
    pub fn moves(&self) -> usize {
        self.diagonals.len() - self.rows
    }

    #[inline]
    fn matrix(&self, step: usize) -> usize {
        self.shared.unwrap_or_else(|| self.matrices[step]) as usize
    }

    /// Fills the slots from the first row: `α[t+1] = (α[t]ᵀ·M[t])∘D[t+1]`.
    pub fn forward(&self, alphas: &mut [f64]) {
        self.sweep(Direction::Forward, alphas, None);
    }

    /// Fills the slots with `b[t] = β[t]∘D[t]`, from the last row's β: `b[t] = (M[t]·b[t+1])∘D[t]`.
    /// Given α, entries where that is zero may be left zero.
    pub fn backward(&self, last: &[f64], slots: &mut [f64], alphas: Option<&[f64]>) {
        let (layout, width) = (self.layout, self.layout.width);
        for (row, slot) in (self.moves()..self.diagonals.len()).enumerate() {
            let (beta, out) = (&last[row * width..][..width], &mut slots[slot * width..][..width]);
            layout.semiring.times(beta, layout.diagonal(self.diagonals[slot]), out);
        }
        self.sweep(Direction::Backward, slots, alphas);
    }

    fn sweep(&self, direction: Direction, slots: &mut [f64], alphas: Option<&[f64]>) {
        let packed = match &self.layout.matrices {
            Matrices::Packed { forward, .. } if direction == Direction::Forward => forward,
            Matrices::Packed { backward, .. } => backward,
            Matrices::Stored { operators, positive } => {
                return stored::sweep(
                    self,
                    operators,
                    direction,
                    slots,
                    alphas.filter(|_| *positive),
                );
            }
        };
        let sweep = match (self.layout.width, self.layout.semiring) {
            (NARROW, Semiring::Sum) => narrow::sweep::<false>,
            (NARROW, Semiring::Max) => narrow::sweep::<true>,
            (_, Semiring::Sum) => wide::sweep::<false>,
            (_, Semiring::Max) => wide::sweep::<true>,
        };
        sweep(self, packed, direction, slots);
    }

    /// Adds `α[t]⊗b[t+1]` to the sum of each step's matrix, and `α[t]∘b[t]` to that of its diagonal.
    pub fn tally(&self, alphas: &[f64], betas: &[f64], sums: &mut Sums) {
        match &self.layout.matrices {
            Matrices::Stored { operators, .. } => {
                stored::tally(self, operators, alphas, betas, sums)
            }
            _ if self.layout.width == NARROW => narrow::tally(self, alphas, betas, sums),
            _ => wide::tally(self, alphas, betas, sums),
        }
    }

    /// Follows each row's best path back from its state in `current`, the last of equals winning,
    /// and writes the state after each step to `path`.
    pub fn trace(&self, scores: &[f64], current: &mut [u32], path: &mut [u32]) {
        match &self.layout.matrices {
            Matrices::Stored { operators, .. } => self.trace_with(current, path, |step, state| {
                let scores = &scores[step * self.layout.width..][..self.layout.width];
                stored::best_before(&operators[self.matrix(step)], scores, state)
            }),
            Matrices::Packed { backward, .. } => {
                let (&Layout { width, height, states, .. }, backward) = (self.layout, &**backward);
                vectorized!(self.layout.chain.instructions, simd => {
                    self.trace_with(current, path, #[inline(always)] |step, state| {
                        let column = &backward[(self.matrix(step) * height + state) * width..][..width];
                        let scores = &scores[step * width..][..width];
                        let best = match width {
                            NARROW => narrow::best_sum(simd, scores, column),
                            _ => wide::best_sum(simd, scores, column),
                        };
                        best.min(states - 1)
                    });
                });
            }
        }
    }

    #[inline(always)]
    fn trace_with(
        &self,
        current: &mut [u32],
        path: &mut [u32],
        before: impl Fn(usize, usize) -> usize,
    ) {
        for (t, path) in path[..self.moves()].chunks_exact_mut(self.rows).enumerate().rev() {
            for (row, (state, after)) in current.iter_mut().zip(path).enumerate() {
                *after = *state;
                *state = before(t * self.rows + row, *state as usize) as u32;
            }
        }
    }
}

/// Where [`Block::tally`] adds.
pub(super) struct Sums<'a> {
    /// Laid out as the packed matrices, or as the stored values end to end.
    pub matrices: &'a mut [f64],
    /// Where each stored operator's sums begin.
    pub offsets: &'a [usize],
    /// Laid out as the diagonals.
    pub diagonals: &'a mut [f64],
    pub buckets: &'a mut Buckets,
}
