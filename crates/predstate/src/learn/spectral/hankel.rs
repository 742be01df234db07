//! How often each short word of steps occurs.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Sequence, Sequences, Shape};
use crate::error::ensure;
use crate::limits::Limit;
use crate::{Error, Progress, Result};

/// A window must have room for three codes.
const PAIRS: Limit = Limit { of: "pairs of an action and an event", most: (1 << 21) - 2 };
/// Windows that are sorted together, so that the work is the same on any number of threads.
const BATCH: usize = 1 << 20;
/// The usual depth has about this many possible words.
const USUAL_WORDS: f64 = 1000.0;
/// Longer words are too rare to tell more than their prefixes do.
const DEEPEST_USUAL: usize = 6;

/// The counts of every word of up to `2·depth + 1` steps: a history, a step and a test.
///
/// They are kept as the sorted leaves of a suffix trie, so the size never passes that of the data.
/// Counts of separate sequences [`merge`](Self::merge) into those of them all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hankel {
    pub(super) shape: Shape,
    pub(super) is_stream: bool,
    pub(super) depth: usize,
    /// Each distinct window with its weight. A window packs its codes from the highest bits down:
    /// 0 where the data stops, `1 + pair` for a step, and the next code for a sequence's start.
    pub(super) windows: Vec<(u64, f64)>,
}

impl Hankel {
    /// Counts for histories and tests of up to `depth` steps, or as many as a window has room for.
    pub fn count(data: &Sequences, depth: Option<usize>, progress: &Progress) -> Result<Self> {
        let shape = data.shape();
        PAIRS.check_product(&[shape.actions, shape.symbols])?;
        if depth == Some(0) {
            return Err(Error::setting(hint!("{depth} must be at least 1 for a PSR")));
        }
        let usual = USUAL_WORDS.log(shape.pairs().max(2) as f64).ceil() as usize;
        let room = (u64::BITS as usize / code_bits(shape) - 1) / 2;
        let depth = depth.unwrap_or(usual.clamp(2, DEEPEST_USUAL)).min(room);
        let mut hankel = Self { shape, is_stream: data.is_stream(), depth, windows: Vec::new() };
        let steps = data.symbols().len();
        let batch = |index: usize| {
            progress.report("counting", 0.0)?;
            Ok(hankel.count_batch(data, index * BATCH, steps.min((index + 1) * BATCH)))
        };
        let batches = (0..steps.div_ceil(BATCH)).into_par_iter().map(batch);
        let mut batches = batches.collect::<Result<Vec<_>>>()?.into_iter();
        hankel.windows = batches.next().unwrap_or_default();
        hankel.windows.extend(batches.flatten());
        hankel.join_runs();
        Ok(hankel)
    }

    /// Adds the counts of other sequences.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        ensure(
            (self.shape, self.is_stream, self.depth) == (other.shape, other.is_stream, other.depth),
            "counts merge only if their events, actions, ends and depth are the same",
        )?;
        self.windows.extend_from_slice(&other.windows);
        self.join_runs();
        Ok(())
    }

    /// The longest history, and the longest test.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The windows that begin at `from..to` among all the steps.
    fn count_batch(&self, data: &Sequences, from: usize, to: usize) -> Vec<(u64, f64)> {
        let offsets = data.offsets();
        let first = offsets.partition_point(|&offset| offset <= from) - 1;
        let mut windows = Vec::with_capacity((to - from) * 9 / 8);
        for index in (first..data.len()).take_while(|&index| offsets[index] < to) {
            let (sequence, offset) = (data.get(index), offsets[index]);
            let own = from.saturating_sub(offset)..sequence.len().min(to - offset);
            if sequence.weight > 0.0 {
                self.slide(sequence, own, &mut windows);
            }
        }
        windows.sort_unstable_by_key(|&(window, _)| window);
        add_up_repeats(&mut windows);
        windows.shrink_to_fit();
        windows
    }

    /// Slides a window backward over a sequence. A missing event cuts the words that would span it.
    fn slide(&self, sequence: Sequence, own: std::ops::Range<usize>, out: &mut Vec<(u64, f64)>) {
        let (bits, length) = (code_bits(self.shape), 2 * self.depth + 1);
        let kept = u64::MAX << (u64::BITS as usize - bits * length);
        let prepend = |code: usize, window: u64| {
            ((code as u64) << (u64::BITS as usize - bits) | window >> bits) & kept
        };
        let mut window = 0;
        for position in (own.start..sequence.len().min(own.end + length)).rev() {
            let pair = self.shape.pair(sequence.step(position));
            window = pair.map_or(0, |pair| prepend(pair + 1, window));
            if position < own.end && window != 0 {
                out.push((window, sequence.weight));
            }
        }
        if own.start == 0 && window != 0 && !self.is_stream {
            out.push((prepend(self.shape.pairs() + 1, window), sequence.weight));
        }
    }

    /// The stable sort finds the sorted runs and merges them.
    fn join_runs(&mut self) {
        self.windows.sort_by_key(|&(window, _)| window);
        add_up_repeats(&mut self.windows);
    }
}

/// The width of one code in a window.
pub(super) fn code_bits(shape: Shape) -> usize {
    (shape.pairs() + 1).ilog2() as usize + 1
}

fn add_up_repeats(windows: &mut Vec<(u64, f64)>) {
    windows.dedup_by(|later, first| {
        let repeats = later.0 == first.0;
        if repeats {
            first.1 += later.1;
        }
        repeats
    });
}
