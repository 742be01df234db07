//! The likeliest path: the forward pass in `(max, +)`, and a trace back through its scores.

use super::layout::Layout;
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
        let mut states = vec![0; data.symbols().len()];
        let layout = Layout::new(*self, data, Semiring::Max, true);
        let (log_probabilities, _) = pass::run(&layout, &Trace, &mut states);
        Paths { states, log_probabilities }
    }
}

struct Trace;

impl Job for Trace {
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
            at.block.trace(at.alphas, path);
            current[..rows].copy_from_slice(&path[..rows]);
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
