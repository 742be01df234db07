//! One pass over the data: sequences → pieces → units for threads → batches for vectors.
//!
//! The units depend on the data and the model alone, and their results are merged in a fixed
//! order, so the number of threads changes nothing.

mod batch;
mod cuts;
mod pieces;

use std::ops::Range;

pub(super) use batch::{Batch, SAFE_SCALE, SCORE_GRID, Visit};
use batch::{WINDOW, Workspace};
pub(super) use cuts::CONFIRMED;
use cuts::Cut;
pub(super) use pieces::sequence_at;
use pieces::{longest_first, pieces};

use super::block::MOST_ROWS;
use super::layout::{Layout, Matrices, SMALL};
use super::reduce::reduce;

/// Short pieces of small states go in wide batches, over which fixed costs are spread.
const SHORT_PIECE_NUMBERS: usize = 512;
const SHORT_PIECE_ROWS: usize = 32;
/// Pieces are long enough to repay their warm-up, and short enough for their α to stay in cache.
const PIECE_STEPS: Range<usize> = 256..4096;
/// The most numbers of α and β that all the cuts hold: 64 MiB.
const CUT_NUMBERS: usize = 1 << 23;
/// Wrong cuts are dropped and their pieces run again this many times. After that, all cuts are.
const MOST_REPAIRS: usize = 2;

/// What a pass computes, beyond each sequence's log-likelihood.
pub(super) trait Job: Sync {
    /// A number of the output that each step has.
    type Output: Send;
    /// What a unit adds up, with its scratch space.
    type Total: Send + Default;
    /// Whether it replays batches.
    const GOES_BACK: bool;

    /// How many numbers a total holds.
    fn size(&self) -> usize {
        0
    }

    /// Takes a batch forward, and then perhaps back. `out` is the output of the batch's unit.
    fn run(&self, batch: &mut Batch, total: &mut Self::Total, out: &mut [Self::Output]);

    fn merge(&self, earlier: Self::Total, _later: Self::Total) -> Self::Total {
        earlier
    }
}

/// A thread's share of the work: a stretch of whole pieces.
struct Unit<'a, Output> {
    positions: Range<usize>,
    out: &'a mut [Output],
    /// Each sequence that ends in it, with its last piece's share of its log-likelihood.
    logs: Vec<(usize, f64)>,
}

/// Runs a job, and returns each sequence's log-likelihood (0 if it is empty) and the total.
pub(super) fn run<J: Job>(layout: &Layout, job: &J, out: &mut [J::Output]) -> (Vec<f64>, J::Total) {
    let steps = layout.data.symbols().len();
    let lanes = lanes(layout);
    let shortest = if J::GOES_BACK { PIECE_STEPS.start } else { PIECE_STEPS.end / 4 };
    let longest = (WINDOW / (2 * lanes * layout.width)).clamp(shortest, PIECE_STEPS.end);
    let batches = match steps.div_ceil(lanes * longest) {
        0 | 1 => 1,
        several => several.next_multiple_of(2),
    };
    let shortest = PIECE_STEPS.start.max(steps / (CUT_NUMBERS / (2 * layout.width)).max(1));
    let length = (steps / (lanes * batches)).max(shortest);
    // A unit does much more arithmetic than it takes to clear and merge its total.
    let unit_steps = (lanes * length).max(32 * job.size() / layout.step_cost);
    let mut cuts = cuts::find(layout, length, J::GOES_BACK);
    let mut units = unit_positions(layout, &cuts, unit_steps);
    let (mut logs, mut repairs) = (vec![0.0; layout.data.len()], 0);
    loop {
        let total = run_units(layout, job, &cuts, units, out, &mut logs);
        if cuts.iter().all(Cut::stands) {
            cuts.iter().for_each(|cut| logs[sequence_at(layout.data, cut.position)] += cut.log());
            return (logs, total);
        }
        repairs += 1;
        let wrong: Vec<_> =
            cuts.extract_if(.., |cut| !cut.stands() || repairs > MOST_REPAIRS).collect();
        // Output can be written over, but what went into a total cannot be taken out.
        units = match job.size() {
            0 => wrong.iter().map(|cut| piece_around(layout, &cuts, cut.position)).collect(),
            _ => unit_positions(layout, &cuts, unit_steps),
        };
        units.dedup();
    }
}

fn piece_around(layout: &Layout, cuts: &[Cut], position: usize) -> Range<usize> {
    let (before, after) = cuts.split_at(cuts.partition_point(|cut| cut.position < position));
    let ends = &layout.data.offsets()[sequence_at(layout.data, position)..];
    let from = before.last().map_or(0, |cut| cut.position).max(ends[0]);
    from..after.first().map_or(usize::MAX, |cut| cut.position).min(ends[1])
}

/// The rows of a batch: enough that no step waits on the one before. Cheap steps need more, and so
/// does a matrix too large for the first cache, or one of several. With fewer, a stream needs fewer cuts.
fn lanes(layout: &Layout) -> usize {
    match layout.width {
        ..=SMALL if matches!(layout.matrices, Matrices::Packed { .. }) => 16,
        32..=64 if layout.shares_a_matrix() => 4,
        _ if layout.groups_rows() && !layout.shares_a_matrix() => {
            MOST_ROWS >> usize::from(layout.goes_back)
        }
        _ => 8,
    }
}

fn run_units<J: Job>(
    layout: &Layout,
    job: &J,
    cuts: &[Cut],
    units: Vec<Range<usize>>,
    mut out: &mut [J::Output],
    logs: &mut [f64],
) -> J::Total {
    let (a_step, mut reached) = (out.len() / layout.data.symbols().len().max(1), 0);
    let unit = |positions: Range<usize>| {
        let taken = out.split_off_mut(..(positions.end - reached) * a_step).unwrap_or_default();
        let out = &mut taken[(positions.start - reached) * a_step..];
        reached = positions.end;
        Unit { positions, out, logs: Vec::new() }
    };
    let mut units: Vec<_> = units.into_iter().map(unit).collect();
    let total =
        reduce(&mut units, &|unit| run_unit(layout, job, cuts, unit), &|a, b| job.merge(a, b));
    units.iter().flat_map(|unit| &unit.logs).for_each(|&(sequence, log)| logs[sequence] = log);
    total.unwrap_or_default()
}

/// Stretches of whole pieces, each about `unit_steps` long or, if that is few pieces, a full batch.
fn unit_positions(layout: &Layout, cuts: &[Cut], unit_steps: usize) -> Vec<Range<usize>> {
    let (offsets, end, lanes) = (layout.data.offsets(), layout.data.symbols().len(), lanes(layout));
    // The first end of a piece at or past a position, and how many lie before it.
    let next_end = |position: usize| {
        let sequences = offsets.partition_point(|&offset| offset < position.min(end));
        let cut = cuts.partition_point(|cut| cut.position < position);
        (offsets[sequences].min(cuts.get(cut).map_or(end, |cut| cut.position)), sequences + cut)
    };
    let (mut units, mut from) = (Vec::new(), 0);
    while from < end {
        let before = next_end(from).1;
        let (mut to, mut count) = next_end(from + unit_steps - unit_steps / (2 * lanes));
        let lacks_rows =
            |pieces: usize| pieces < SHORT_PIECE_ROWS.max(lanes) && !pieces.is_multiple_of(lanes);
        while to < end && lacks_rows(count - before) && to - from < SHORT_PIECE_ROWS * unit_steps {
            (to, count) = next_end(to + 1);
        }
        units.push(from..to);
        from = to;
    }
    units
}

fn run_unit<J: Job>(
    layout: &Layout,
    job: &J,
    cuts: &[Cut],
    unit: &mut Unit<J::Output>,
) -> J::Total {
    let pieces = longest_first(&pieces(layout, cuts, unit.positions.clone()));
    unit.logs.reserve(pieces.len());
    let (mut total, mut waiting) = (J::Total::default(), &pieces[..]);
    Workspace::with(|memory| {
        while !waiting.is_empty() && layout.chain.carries_on(0) {
            let is_short = waiting[0].steps * layout.width <= SHORT_PIECE_NUMBERS;
            let rows =
                waiting.len().min(lanes(layout).max(if is_short { SHORT_PIECE_ROWS } else { 0 }));
            let mut batch = Batch::new(layout, &waiting[..rows], J::GOES_BACK, memory);
            job.run(&mut batch, &mut total, unit.out);
            for (row, piece) in batch.pieces.iter().enumerate() {
                match piece.after {
                    Some(cut) => cut.set_log(batch.log(row)),
                    None => unit.logs.push((piece.sequence, batch.log(row))),
                }
            }
            waiting = &waiting[rows..];
        }
    });
    total
}
