//! A model laid out for one pass. In either form a step is a matrix and then a diagonal.

use std::borrow::Cow;

use super::aligned::Aligned;
use super::chain::{Chain, ChainForm};
use super::semiring::Semiring;
use super::{Instructions, Operator};
use crate::Matrix;
use crate::data::{Sequences, Shape};

/// The width of a state that fits one four-lane vector.
pub(super) const NARROW: usize = 4;
/// Up to this width, a step is unrolled.
pub(super) const SMALL: usize = 16;
/// The diagonal that changes nothing. That of a step is its [code](Layout::code) plus one.
pub(super) const ONES: u32 = 0;
/// Dense operators with more numbers than this (128 MiB) are read where they lie, not copied.
const MOST_PACKED: usize = 1 << 24;

/// With more matrices than this, too few rows of a step have the same to be worth finding.
pub(super) const MOST_GROUPS: usize = 72;

/// Evaluates an expression with `width` bound to a layout's. The small widths get copies of their
/// own in which it is a constant, since there a loop's overhead is as much as its work.
macro_rules! with_width {
    ($layout:expr, $width:ident => $body:expr) => {
        with_width!($layout, [4, 8, 16], $width => $body)
    };
    ($layout:expr, [$($small:literal),*], $width:ident => $body:expr) => {
        match $layout.width {
            $($small => {
                let $width: usize = $small;
                $body
            })*
            $width => $body,
        }
    };
}
pub(super) use with_width;

pub(super) struct Layout<'a> {
    pub chain: Chain<'a>,
    pub data: &'a Sequences,
    pub semiring: Semiring,
    pub goes_back: bool,
    pub states: usize,
    /// The length of a state, padded with zeros to whole vectors.
    pub width: usize,
    /// The rows of a packed matrix: the states, padded to a multiple of four.
    pub height: usize,
    pub start: Vec<f64>,
    pub normalizer: Vec<f64>,
    pub matrices: Matrices<'a>,
    pub diagonals: Aligned,
    /// About how many multiplications a step takes.
    pub step_cost: usize,
}

/// Factored: one for each action, and then the identity. Otherwise one for each code.
pub(super) enum Matrices<'a> {
    /// Each `height × width`, end to end; and their transposes, if the pass goes back.
    Packed { forward: Aligned, backward: Aligned },
    /// As the model stores them. If all is `positive`, β matters only where α is not zero.
    Stored { operators: Vec<Cow<'a, Operator>>, positive: bool },
}

impl<'a> Layout<'a> {
    pub fn new(chain: Chain<'a>, data: &'a Sequences, semiring: Semiring, goes_back: bool) -> Self {
        let states = chain.start.len();
        let packs = match chain.form {
            ChainForm::Factored { .. } => true,
            ChainForm::Operators { operators, .. } => {
                operators.iter().all(|operator| matches!(operator, Operator::Dense(_)))
                    && operators.len() * states * states <= MOST_PACKED
            }
        };
        let width = match packs && (states <= NARROW || chain.instructions.lanes() <= NARROW) {
            true => states.next_multiple_of(NARROW),
            false => states.next_multiple_of(Instructions::MOST_LANES),
        };
        let padded = |values: &[f64]| {
            (0..width)
                .map(|i| values.get(i).map_or(semiring.zero(), |&p| semiring.lift(p)))
                .collect()
        };
        let ones: Vec<f64> = padded(&vec![1.0; states]);
        let mut layout = Self {
            chain,
            data,
            semiring,
            goes_back,
            states,
            width,
            height: states.next_multiple_of(NARROW),
            start: padded(chain.start),
            normalizer: ones.clone(),
            matrices: Matrices::Stored { operators: Vec::new(), positive: false },
            diagonals: Aligned::filled(width, 0.0),
            step_cost: states * width,
        };
        match chain.form {
            ChainForm::Factored { transitions, emissions, emits_first } => {
                let identity = emits_first.then(|| Matrix::identity(states));
                let matrices: Vec<_> = transitions.iter().chain(&identity).collect();
                layout.pack(&matrices);
                layout.lay_emissions(emissions);
            }
            ChainForm::Operators { operators, normalizer } => {
                layout.normalizer = padded(normalizer);
                let operators = with_missing_steps(operators, states, data);
                if packs {
                    let dense: Vec<_> = operators.iter().filter_map(|m| m.as_dense()).collect();
                    layout.pack(&dense);
                } else {
                    layout.store(operators);
                }
            }
        }
        layout.diagonals[..width].copy_from_slice(&ones);
        layout
    }

    /// The number of a step among the pairs, where each action has one more symbol: "missing".
    #[inline]
    pub fn code(shape: Shape, action: u32, symbol: u32) -> u32 {
        action * (shape.symbols as u32 + 1) + symbol.min(shape.symbols as u32)
    }

    /// Has β found for every state, even one that α rules out.
    pub fn with_all_betas(mut self) -> Self {
        if let Matrices::Stored { positive, .. } = &mut self.matrices {
            *positive = false;
        }
        self
    }

    #[inline]
    pub fn shares_a_matrix(&self) -> bool {
        matches!(self.chain.form, ChainForm::Factored { transitions: [_], .. })
    }

    /// Whether the rows that have the same matrix at a step are taken together, to read it once.
    #[inline]
    pub fn groups_rows(&self) -> bool {
        matches!(&self.matrices, Matrices::Packed { forward, .. }
            if self.width > SMALL && forward.len() <= MOST_GROUPS * self.height * self.width)
    }

    /// The matrix of a sequence's first step, if that is special.
    pub fn first_matrix(&self) -> Option<u32> {
        matches!(self.chain.form, ChainForm::Factored { emits_first: true, .. })
            .then_some(self.data.shape().actions as u32)
    }

    fn pack(&mut self, matrices: &[&Matrix]) {
        let (semiring, width, size) = (self.semiring, self.width, self.height * self.width);
        let mut forward = Aligned::filled(matrices.len() * size, semiring.zero());
        let mut backward =
            Aligned::filled(usize::from(self.goes_back) * forward.len(), semiring.zero());
        for (matrix, packed) in matrices.iter().zip(forward.chunks_exact_mut(size)) {
            for (i, row) in packed.chunks_exact_mut(width).take(matrix.rows()).enumerate() {
                row.iter_mut().zip(matrix.row(i)).for_each(|(out, &p)| *out = semiring.lift(p));
            }
        }
        for (packed, transposed) in forward.chunks_exact(size).zip(backward.chunks_exact_mut(size))
        {
            for (j, row) in transposed.chunks_exact_mut(width).take(self.states).enumerate() {
                (0..self.states).for_each(|i| row[i] = packed[i * width + j]);
            }
        }
        self.matrices = Matrices::Packed { forward, backward };
    }

    fn store(&mut self, mut operators: Vec<Cow<'a, Operator>>) {
        let values = || operators.iter().flat_map(|operator| operator.values());
        let positive = values().all(|&p| p > 0.0) && self.start.iter().all(|&p| p >= 0.0);
        self.step_cost = 4 * values().count() / operators.len() + self.width;
        if self.semiring == Semiring::Max {
            let values = operators.iter_mut().flat_map(|operator| operator.to_mut().values_mut());
            values.for_each(|p| *p = p.ln());
        }
        self.matrices = Matrices::Stored { operators, positive };
    }

    fn lay_emissions(&mut self, emissions: &[Matrix]) {
        let (shape, width) = (self.data.shape(), self.width);
        let size = (shape.symbols + 1) * width;
        self.diagonals = Aligned::filled(width + emissions.len() * size, self.semiring.zero());
        for (matrix, rows) in emissions.iter().zip(self.diagonals[width..].chunks_exact_mut(size)) {
            for j in 0..self.states {
                let missing = matrix.row(j)[..shape.events()].iter().sum();
                for (o, &p) in matrix.row(j).iter().chain([&missing]).enumerate() {
                    rows[o * width + j] = self.semiring.lift(p);
                }
            }
        }
    }
}

/// An operator for each code. That of a missing event is left empty if the data has none.
pub(super) fn with_missing_steps<'a>(
    operators: &'a [Operator],
    states: usize,
    data: &Sequences,
) -> Vec<Cow<'a, Operator>> {
    let shape = data.shape();
    let any_missing =
        shape.is_missing(data.symbols().iter().fold(0, |most, &symbol| symbol.max(most)));
    let of_action = |own: &'a [Operator]| {
        let missing = match any_missing && shape.events() > 0 {
            true => Operator::sum(states, &own[..shape.events()]),
            false => Operator::Dense(Matrix::default()),
        };
        own.iter().map(Cow::Borrowed).chain([Cow::Owned(missing)])
    };
    operators.chunks(shape.symbols).flat_map(of_action).collect()
}
