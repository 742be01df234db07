use crate::data::{Sequences, Shape, Step};
use crate::kernel::beam::Piece;

/// Bounds a pass's memory, and lets threads and batches share one long stream.
const LONGEST_PIECE: usize = 6000;
/// The row of starts for a piece that begins a sequence.
pub(super) const FROM_START: usize = 0;
/// The row of starts for a piece that begins anywhere.
pub(super) const FROM_AVERAGE: usize = 1;

/// Sequences as the search sees them: each step is its pair, or a later number if missing.
pub(super) struct Corpus {
    steps: Vec<u32>,
    /// Each piece's length, weight and row of starts.
    pieces: Vec<(usize, f32, usize)>,
}

/// What models of one data set have in common.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub shape: Shape,
    pub has_missing: bool,
    pub is_stream: bool,
}

impl Layout {
    pub fn of(data: &Sequences) -> Self {
        let shape = data.shape();
        let has_missing = data.symbols().iter().any(|&symbol| shape.is_missing(symbol));
        Self { shape, has_missing, is_stream: data.is_stream() }
    }
}

impl Corpus {
    /// Evenly spread pieces of the data, with about `most_steps` steps at most.
    pub fn new(layout: Layout, data: &Sequences, most_steps: usize) -> Self {
        let share = (most_steps as f64 / data.symbols().len() as f64).min(1.0);
        let (mut corpus, mut owed) = (Self { steps: Vec::new(), pieces: Vec::new() }, 0.0);
        for sequence in data.iter() {
            let length = sequence.len().div_ceil(sequence.len().div_ceil(LONGEST_PIECE).max(1));
            for from in (0..sequence.len()).step_by(length.max(1)) {
                // A sample takes a share of each weight, so frequent sequences are always in it.
                owed += share * sequence.weight.max(1.0);
                let copies = owed.floor();
                owed -= copies;
                if copies > 0.0 {
                    let piece = sequence.slice(from..sequence.len().min(from + length));
                    let missing = |step: Step| layout.shape.pairs() + step.action as usize;
                    let number =
                        |step| layout.shape.pair(step).unwrap_or_else(|| missing(step)) as u32;
                    corpus.steps.extend(piece.steps().map(number));
                    let start =
                        if from == 0 && !layout.is_stream { FROM_START } else { FROM_AVERAGE };
                    corpus.pieces.push((
                        piece.len(),
                        (copies * sequence.weight.min(1.0)) as f32,
                        start,
                    ));
                }
            }
        }
        corpus
    }

    pub fn pieces(&self) -> Vec<Piece<'_>> {
        let mut rest = &self.steps[..];
        let piece = |&(length, weight, start): &(usize, f32, usize)| {
            let steps = rest.split_off(..length).expect("the pieces tile the steps");
            Piece { steps, weight, start }
        };
        self.pieces.iter().map(piece).collect()
    }
}

/// The number of steps in the pieces.
pub(super) fn steps_in(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.steps.len()).sum()
}

/// The pieces in about `parts` runs of equal length.
pub(super) fn divide<'a, 'b>(pieces: &'a [Piece<'b>], parts: usize) -> Vec<&'a [Piece<'b>]> {
    let (length, mut filled) = (steps_in(pieces).div_ceil(parts.max(1)), 0);
    let fills_a_run = |piece: &Piece| {
        filled += piece.steps.len();
        let full = filled >= length;
        filled %= length;
        full
    };
    pieces.split_inclusive(fills_a_run).collect()
}
