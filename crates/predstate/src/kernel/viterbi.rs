//! The likeliest path: the forward pass in `(max, +)`, and a trace back through its scores.

use super::layout::Layout;
use super::pairs::Pairs;
use super::pass::{self, Batch, Job};
use super::semiring::Semiring;
use super::{Chain, likeliest};
use crate::data::Sequences;

/// The likeliest hidden states.
#[derive(Clone, Debug, PartialEq)]
pub struct Paths {
    /// The state after each step, the sequences end to end.
    pub states: Vec<u32>,
    /// For each sequence, the log probability of it and its path together. The path begins with
    /// the state before the first step, which is not listed.
    pub log_probabilities: Vec<f64>,
}

impl Chain<'_> {
    /// Viterbi's paths, for a model with no negative entry. Ties go as in hmmlearn: to the first
    /// state at a sequence's end, and to the last before that.
    pub fn viterbi(&self, data: &Sequences) -> Paths {
        let Some(pairs) = Pairs::new(*self, data, Semiring::Max) else {
            return self.trace(data, &[]);
        };
        let Paths { states: both, log_probabilities } =
            pairs.chain().trace(&pairs.data, &pairs.middles);
        let mut states = vec![0; data.symbols().len()];
        for (ends, of_pairs) in data.offsets().windows(2).zip(pairs.data.offsets().windows(2)) {
            let (alone, own) = states[ends[0]..ends[1]].as_rchunks_mut();
            let (first, both) = both[of_pairs[0]..of_pairs[1]].split_at(alone.len());
            alone.copy_from_slice(first);
            own.iter_mut().zip(both).for_each(|(own, both)| *own = [both >> 8, both & 0xff]);
        }
        Paths { states, log_probabilities }
    }

    fn trace(&self, data: &Sequences, middles: &[u8]) -> Paths {
        let mut states = vec![0; data.symbols().len()];
        let layout = Layout::new(*self, data, Semiring::Max, true);
        let (log_probabilities, _) = pass::run(&layout, &Trace { middles }, &mut states);
        Paths { states, log_probabilities }
    }
}

struct Trace<'a> {
    /// If the steps are [`Pairs`], their middle states. One goes in the second byte of each output.
    middles: &'a [u8],
}

impl Job for Trace<'_> {
    type Output = u32;
    /// Scratch space for each row's state, and for a block's.
    type Total = (Vec<u32>, Vec<u32>);
    const GOES_BACK: bool = true;

    fn run(&self, batch: &mut Batch, (current, path): &mut Self::Total, out: &mut [u32]) {
        batch.forward(&mut |_| {});
        current.clear();
        for (row, piece) in batch.pieces.iter().enumerate() {
            current
                .push(likeliest(piece.after.map_or(batch.last_alpha(row), |cut| &cut.beta)) as u32);
        }
        batch.replay(&mut |at| {
            let (rows, moves) = (at.block.rows, at.block.moves());
            path.resize(path.len().max(moves + rows), 0);
            let path = &mut path[..moves + rows];
            path[moves..].copy_from_slice(&current[..rows]);
            at.block.trace(at.alphas, self.middles, path);
            current[..rows].copy_from_slice(&path[..rows]);
            let states = at.block.layout.states;
            for step in (0..if self.middles.is_empty() { 0 } else { moves }).rev() {
                let (before, after) = (path[step] as usize, path[step + rows] as usize);
                let middle =
                    self.middles[(at.block.matrix(step) * states + after) * states + before];
                path[step + rows] |= u32::from(middle) << 8;
            }
            for (slots, places) in at.rows() {
                out[places].iter_mut().zip(slots).for_each(|(state, slot)| *state = path[slot]);
            }
        });
        for (piece, &state) in batch.pieces.iter().zip(&*current) {
            if let Some(cut) = piece.before {
                cut.confirm(likeliest(&cut.beta) == state as usize);
            }
        }
    }
}
