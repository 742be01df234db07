//! The data as chunks of bounded length, which training can shuffle, sample and leave out.

use rand::seq::SliceRandom;

use crate::data::{Sequence, Sequences};
use crate::model::mixer::{ContextSet, History};
use crate::random::Random;

/// A sequence is cut if it is more than this share of the data, which could not be left out...
const LARGEST_SHARE: usize = 8;
/// ...or longer than this, which is as far back as a history's cache reaches.
const LONGEST: usize = 1 << 15;
/// A shorter sequence is never cut.
const SHORTEST: usize = 64;
/// Heavy sequences are visited as many times as they occur, until they make the data this long...
const PLAIN_STEPS: f64 = 50_000.0;
/// ...or this many times as long.
const MOST_REPETITION: f64 = 2.0;

/// A sequence, or a stretch of a long one.
#[derive(Clone, Copy)]
pub(super) struct Chunk<'a> {
    pub steps: Sequence<'a>,
    /// Whether it starts where its sequence does.
    is_first: bool,
}

/// The chunks of the data, in a random order.
pub(super) fn cut<'a>(data: &'a Sequences, random: &mut Random) -> Vec<Chunk<'a>> {
    let longest = (data.symbols().len() / LARGEST_SHARE).clamp(SHORTEST, LONGEST);
    let mut chunks = Vec::with_capacity(data.len());
    for sequence in data.iter().filter(|sequence| sequence.weight > 0.0) {
        let parts = sequence.len().div_ceil(longest);
        let seam = |part| sequence.len() * part / parts;
        chunks.extend((0..parts).map(|part| Chunk {
            steps: sequence.slice(seam(part)..seam(part + 1)),
            is_first: part == 0,
        }));
    }
    chunks.shuffle(random);
    chunks
}

/// Splits each heavy chunk into lighter copies, in a random order.
pub(super) fn copies<'a>(chunks: &[Chunk<'a>], random: &mut Random) -> Vec<Chunk<'a>> {
    let weighted: f64 =
        chunks.iter().map(|chunk| chunk.steps.weight * chunk.steps.len() as f64).sum();
    let wanted = PLAIN_STEPS.max(MOST_REPETITION * steps(chunks) as f64);
    let heaviest = (weighted / wanted).max(1.0);
    let split = |&(mut chunk): &Chunk<'a>| {
        let count = (chunk.steps.weight / heaviest).floor().max(1.0);
        chunk.steps.weight /= count;
        std::iter::repeat_n(chunk, count as usize)
    };
    let mut copies: Vec<_> = chunks.iter().flat_map(split).collect();
    copies.shuffle(random);
    copies
}

/// The number of steps, whatever their weights.
pub(super) fn steps(chunks: &[Chunk]) -> usize {
    chunks.iter().map(|chunk| chunk.steps.len()).sum()
}

/// Takes chunks off the front until they hold this many steps, or none is left.
pub(super) fn take<'s, 'a>(chunks: &mut &'s [Chunk<'a>], steps: usize) -> &'s [Chunk<'a>] {
    let mut taken = 0;
    let last = chunks.iter().position(|chunk| {
        taken += chunk.steps.len();
        taken >= steps
    });
    let front;
    (front, *chunks) = chunks.split_at(last.map_or(chunks.len(), |last| last + 1));
    front
}

/// Calls `visit(history, action, keys, rank)` before each step that is not missing.
pub(super) fn walk(
    contexts: &ContextSet,
    chunk: Chunk,
    mut visit: impl FnMut(&mut History, u32, &[u32], u32),
) {
    let (mut history, mut keys) = (History::new(contexts), Vec::new());
    if !chunk.is_first {
        history.skip();
    }
    for step in chunk.steps.steps() {
        let Some(rank) = contexts.rank(step.symbol) else {
            history.skip();
            continue;
        };
        history.keys(contexts, step.action, &mut keys);
        visit(&mut history, step.action, &keys, rank);
        history.push(step.action, rank);
    }
}
