//! The data as pieces of bounded length, which training can shuffle, sample and leave out.

use rand::seq::SliceRandom;

use crate::data::{Sequence, Sequences};
use crate::model::mixer::{ContextSet, History};
use crate::random::Random;

/// A sequence is cut if it is more than this share of the data, which could not be left out...
const LARGEST_SHARE: usize = 8;
/// ...or longer than this, which is as far back as a history's echoes reach.
const LONGEST: usize = 1 << 15;
/// A shorter sequence is never cut.
const SHORTEST: usize = 64;
/// Heavy sequences are visited as many times as they occur, until they make the data this long...
const PLAIN_STEPS: f64 = 50_000.0;
/// ...or this many times as long.
const MOST_REPETITION: f64 = 2.0;

/// A sequence, or a stretch of a long one.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub steps: Sequence<'a>,
    /// Whether it starts where its sequence does.
    is_first: bool,
}

/// The pieces of the data, in a random order.
pub(super) fn cut<'a>(data: &'a Sequences, random: &mut Random) -> Vec<Piece<'a>> {
    let longest = (data.symbols().len() / LARGEST_SHARE).clamp(SHORTEST, LONGEST);
    let mut pieces = Vec::with_capacity(data.len());
    for sequence in data.iter().filter(|sequence| sequence.weight > 0.0) {
        let parts = sequence.len().div_ceil(longest);
        let seam = |part| sequence.len() * part / parts;
        pieces.extend((0..parts).map(|part| Piece {
            steps: sequence.slice(seam(part)..seam(part + 1)),
            is_first: part == 0,
        }));
    }
    pieces.shuffle(random);
    pieces
}

/// Splits each heavy piece into lighter copies, in a random order.
pub(super) fn copies<'a>(pieces: &[Piece<'a>], random: &mut Random) -> Vec<Piece<'a>> {
    let weighted: f64 =
        pieces.iter().map(|piece| piece.steps.weight * piece.steps.len() as f64).sum();
    let wanted = PLAIN_STEPS.max(MOST_REPETITION * steps(pieces) as f64);
    let heaviest = (weighted / wanted).max(1.0);
    let split = |&(mut piece): &Piece<'a>| {
        let count = (piece.steps.weight / heaviest).floor().max(1.0);
        piece.steps.weight /= count;
        std::iter::repeat_n(piece, count as usize)
    };
    let mut copies: Vec<_> = pieces.iter().flat_map(split).collect();
    copies.shuffle(random);
    copies
}

/// The number of steps, whatever their weights.
pub(super) fn steps(pieces: &[Piece]) -> usize {
    pieces.iter().map(|piece| piece.steps.len()).sum()
}

/// Takes pieces off the front until they hold this many steps, or none is left.
pub(super) fn take<'s, 'a>(pieces: &mut &'s [Piece<'a>], steps: usize) -> &'s [Piece<'a>] {
    let mut taken = 0;
    let last = pieces.iter().position(|piece| {
        taken += piece.steps.len();
        taken >= steps
    });
    let front;
    (front, *pieces) = pieces.split_at(last.map_or(pieces.len(), |last| last + 1));
    front
}

/// Calls `visit(history, action, keys, rank)` before each step that is not hidden.
pub(super) fn walk(
    layout: &ContextSet,
    piece: Piece,
    mut visit: impl FnMut(&mut History, u32, &[u32], u32),
) {
    let (mut history, mut keys) = (History::new(layout), Vec::new());
    if !piece.is_first {
        history.skip();
    }
    for step in piece.steps.steps() {
        let Some(rank) = layout.rank(step.symbol) else {
            history.skip();
            continue;
        };
        history.keys(layout, step.action, &mut keys);
        visit(&mut history, step.action, &keys, rank);
        history.push(step.action, rank);
    }
}
