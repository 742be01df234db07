//! Summing reverse states over the data, by the context that comes before each.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use super::reverse::Transposes;
use crate::data::Sequences;
use crate::kernel::add_scaled;
use crate::learn::spectral::basis::Basis;
use crate::learn::spectral::regression::{FutureAverages, Rates, Transition};
use crate::model::Psr;
use crate::{Matrix, Progress, Result};

/// A context must occur this often, and there are at most this many.
const LEAST_COUNT: f64 = 20.0;
const MOST_CONTEXTS: usize = 2048;
/// A pass is cut into at most this many parts, each with this many steps for every move that it sums.
const MOST_PARTS: usize = 8;
const STEPS_FOR_A_MOVE: usize = 4;
/// A part of fewer steps is not worth a thread.
const SHORTEST_PART: usize = 20_000;
/// Steps between two reports of progress.
const REPORT_EVERY: usize = 1 << 14;

/// The data, with each step filed under the longest frequent context before it.
pub(super) struct FiledSteps<'a> {
    data: &'a Sequences,
    rates: Rates,
    /// How many steps each context has.
    counts: Vec<f64>,
    /// The context of a sequence's start.
    start: Option<usize>,
    moves: Vec<Transition>,
    /// For each step that is not hidden, its move.
    move_of: Vec<u32>,
}

impl<'a> FiledSteps<'a> {
    pub fn new(data: &'a Sequences, basis: &Basis) -> Self {
        let (shape, anchor) = (data.shape(), data.shape().pairs());
        // A tree of contexts that branches on ever older steps, and last on the sequence's start.
        let mut older = HashMap::default();
        for word in basis.trie.frequent(MOST_CONTEXTS, LEAST_COUNT, true) {
            let labels = word.pairs.iter().rev().copied().chain(word.is_anchored.then_some(anchor));
            labels.fold(0, |context, label| {
                let new = older.len() + 1;
                *older.entry((context, label)).or_insert(new)
            });
        }
        let (mut counts, mut moves) = (vec![0.0; older.len() + 1], Vec::new());
        let (mut numbers, mut move_of) = (HashMap::default(), vec![0; data.symbols().len()]);
        for (sequence, offset) in data.iter().zip(data.offsets()) {
            for (position, step) in sequence.steps().enumerate() {
                let Some(pair) = shape.pair(step) else { continue };
                let past = (0..position).rev().map(|earlier| shape.pair(sequence.step(earlier)));
                let mut row = 0;
                for label in past.chain([Some(anchor)]) {
                    let Some(&longer) = label.and_then(|l| older.get(&(row, l))) else { break };
                    row = longer;
                }
                let number = *numbers.entry((row, pair)).or_insert_with(|| {
                    moves.push(Transition { row, pair, count: 0.0 });
                    moves.len() - 1
                });
                moves[number].count += sequence.weight;
                counts[row] += sequence.weight;
                move_of[offset + position] = number as u32;
            }
        }
        let start = older.get(&(0, anchor)).copied();
        Self { data, rates: basis.rates(), counts, start, moves, move_of }
    }

    /// One pass backward over the data.
    pub fn averages(&self, model: &Psr, progress: &Progress) -> Result<FutureAverages> {
        let (reversed, steps) = (Transposes::of(model), self.move_of.len());
        let parts =
            (steps / SHORTEST_PART.max(STEPS_FOR_A_MOVE * self.moves.len())).clamp(1, MOST_PARTS);
        let of_part =
            |k| self.sums(&reversed, steps * k / parts..steps * (k + 1) / parts, progress);
        let mut found = (0..parts).into_par_iter().map(of_part).collect::<Result<Vec<_>>>()?;
        let (mut states, mut sums) = found.pop().expect("there is a part");
        for (more_states, more_sums) in found {
            add_scaled(states.values_mut(), 1.0, more_states.values());
            add_scaled(sums.values_mut(), 1.0, more_sums.values());
        }
        let start = self.start.map(|row| states.row(row).to_vec());
        Ok(FutureAverages {
            rates: self.rates.clone(),
            states,
            start,
            moves: self.moves.clone(),
            sums,
        })
    }

    /// A stretch's share of each context's mean reverse state, and of each move's sum.
    fn sums(
        &self,
        reversed: &Transposes,
        stretch: Range<usize>,
        progress: &Progress,
    ) -> Result<(Matrix, Matrix)> {
        let (mut reverse, offsets) = (reversed.start(), self.data.offsets());
        let mut states = Matrix::zeros(self.counts.len(), reverse.state.len());
        let mut sums = Matrix::zeros(self.moves.len(), reverse.state.len());
        let first = offsets.partition_point(|&offset| offset <= stretch.start) - 1;
        for index in (first..self.data.len()).take_while(|&index| offsets[index] < stretch.end) {
            let weight = self.data.weights()[index];
            reverse.forget();
            for at in (offsets[index].max(stretch.start)..offsets[index + 1].min(stretch.end)).rev()
            {
                if at % REPORT_EVERY == 0 {
                    progress.report("sharpening", 0.0)?;
                }
                if self.data.shape().is_missing(self.data.symbols()[at]) {
                    reverse.forget();
                    continue;
                }
                let number = self.move_of[at] as usize;
                let Transition { row, pair, .. } = self.moves[number];
                add_scaled(sums.row_mut(number), weight, &reverse.state);
                reverse.prepend(pair);
                add_scaled(states.row_mut(row), weight / self.counts[row], &reverse.state);
            }
        }
        Ok((states, sums))
    }
}
