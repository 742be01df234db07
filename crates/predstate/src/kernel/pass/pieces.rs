//! What the cuts leave of the sequences.

use std::cmp::Reverse;
use std::ops::Range;

use super::cuts::Cut;
use crate::data::Sequences;
use crate::kernel::layout::Layout;

/// A sequence, or a stretch of one between cuts.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    /// Of its first step, in the data.
    pub position: usize,
    /// Of its first step, in its unit.
    pub place: usize,
    pub steps: usize,
    pub sequence: usize,
    pub before: Option<&'a Cut>,
    pub after: Option<&'a Cut>,
}

pub fn sequence_at(data: &Sequences, position: usize) -> usize {
    data.offsets().partition_point(|&offset| offset <= position) - 1
}

pub fn pieces<'a>(layout: &Layout, cuts: &'a [Cut], positions: Range<usize>) -> Vec<Piece<'a>> {
    let (offsets, mut sequence) =
        (layout.data.offsets(), sequence_at(layout.data, positions.start));
    let mut cuts =
        cuts[cuts.partition_point(|cut| cut.position < positions.start)..].iter().peekable();
    let mut before = cuts.next_if(|cut| cut.position == positions.start);
    let count = offsets[sequence..].partition_point(|&offset| offset < positions.end);
    let (mut pieces, mut position) = (Vec::with_capacity(count), positions.start);
    while position < positions.end {
        while offsets[sequence + 1] == position {
            sequence += 1;
        }
        let after = cuts.next_if(|cut| cut.position < offsets[sequence + 1]);
        let steps = after.map_or(offsets[sequence + 1], |cut| cut.position) - position;
        pieces.push(Piece {
            position,
            place: position - positions.start,
            steps,
            sequence,
            before,
            after,
        });
        (position, before) = (position + steps, after);
    }
    pieces
}

/// A counting sort, since comparing short pieces takes nearly as long as running them.
pub fn longest_first<'a>(pieces: &[Piece<'a>]) -> Vec<Piece<'a>> {
    const LONG: usize = 255;
    let rank = |piece: &Piece| LONG.saturating_sub(piece.steps);
    let mut next = [0; LONG + 2];
    pieces.iter().for_each(|piece| next[rank(piece) + 1] += 1);
    (1..next.len()).for_each(|rank| next[rank] += next[rank - 1]);
    let mut sorted = pieces.to_vec();
    for piece in pieces {
        sorted[next[rank(piece)]] = *piece;
        next[rank(piece)] += 1;
    }
    sorted[..next[0]].sort_by_key(|piece| Reverse(piece.steps));
    sorted
}
