//! Pieces of sequences that run side by side, a row each, block by block.
//!
//! α is rescaled once a block, and kept for one window of blocks. Going back over an earlier
//! window, it is computed again from a checkpoint.

use std::cell::Cell;
use std::ops::Range;

use super::cuts::CONFIRMED;
use super::pieces::Piece;
use crate::kernel::aligned::Aligned;
use crate::kernel::block::Block;
use crate::kernel::layout::{Layout, NARROW, with_width};
use crate::kernel::semiring::Semiring;
use crate::kernel::{dot, vectorized};

/// The most numbers of α that a thread keeps: 16 MiB.
pub const WINDOW: usize = 1 << 21;
/// A block has more than 16 steps if that is no more numbers than this...
const BLOCK_NUMBERS: usize = 8192;
/// ...and the alphabet is so small that they will seldom leave the safe scale: steps, and symbols.
/// The first is only for the cheapest steps.
const LONG_BLOCKS: [(usize, usize); 2] = [(64, 32), (32, 256)];
/// If a block scales α by more than this, or by less than its inverse, small entries may have
/// been lost, so the batch runs again with shorter blocks.
pub const SAFE_SCALE: f64 = 1e120;
/// After a cut, Viterbi's scores start from here. Sums of this size are all rounded to one grid,
/// so paths with the same terms in another order tie exactly, as they would without the cut.
const SCORE_ORIGIN: f64 = -1.5 * SCORE_GRID / f64::EPSILON;
pub const SCORE_GRID: f64 = 1.0 / (1_u64 << 36) as f64;

/// A thread's memory, kept from pass to pass.
#[derive(Default)]
pub struct Workspace {
    alphas: Aligned,
    matrices: Vec<u32>,
    diagonals: Vec<u32>,
    /// Where each row of the latest block begins in the data.
    positions: Vec<usize>,
    /// The window's blocks.
    spans: Vec<BlockPlace>,
    /// For each row of each of them, what α was divided by at its end.
    scales: Vec<f64>,
    /// Each row's α so far.
    carried: Vec<f64>,
    /// The time and α at the start of each window.
    checkpoints: Vec<(usize, Vec<f64>)>,
    /// Each row's scale so far, as a logarithm and a factor, so that few logarithms are taken.
    logs: Vec<(f64, f64)>,
}

thread_local!(static WORKSPACE: Cell<Workspace> = Cell::default());

impl Workspace {
    pub fn with<R>(work: impl FnOnce(&mut Self) -> R) -> R {
        let mut workspace = WORKSPACE.take();
        let result = work(&mut workspace);
        WORKSPACE.set(workspace);
        result
    }
}

#[derive(Clone, Copy)]
struct BlockPlace {
    time: usize,
    first_slot: usize,
    slots: usize,
    rows: usize,
    shared: Option<u32>,
}

/// A block that the forward pass has been through.
pub struct Visit<'a> {
    pub block: Block<'a>,
    pub alphas: &'a [f64],
    /// For each row, what α was divided by after the block.
    pub scales: &'a [f64],
    /// The piece in each row, and then those that are over.
    pub pieces: &'a [Piece<'a>],
    /// The steps of each piece before the block.
    pub time: usize,
}

impl Visit<'_> {
    /// For each row, its slots after each step, and those steps' places in their unit.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (impl Iterator<Item = usize>, Range<usize>)> {
        let (rows, time) = (self.block.rows, self.time);
        let steps = self.block.moves() / rows;
        self.pieces[..rows].iter().enumerate().map(move |(row, piece)| {
            (
                (1..steps + 1).map(move |t| t * rows + row),
                piece.place + time..piece.place + time + steps,
            )
        })
    }
}

pub struct Batch<'a> {
    pub layout: &'a Layout<'a>,
    /// Longest first, so that the rows still running are always the first few.
    pub pieces: &'a [Piece<'a>],
    goes_back: bool,
    block_steps: usize,
    memory: &'a mut Workspace,
}

impl<'a> Batch<'a> {
    pub fn new(
        layout: &'a Layout,
        pieces: &'a [Piece],
        goes_back: bool,
        memory: &'a mut Workspace,
    ) -> Self {
        let fits = |&(steps, symbols): &(usize, usize)| {
            steps * pieces.len() * layout.width <= BLOCK_NUMBERS
                && layout.data.shape().symbols <= symbols
        };
        let is_plain = layout.width == NARROW && layout.shares_a_matrix();
        let block_steps = LONG_BLOCKS[usize::from(!is_plain)..]
            .iter()
            .copied()
            .find(fits)
            .map_or(16, |own| own.0);
        // A block has at most two slots for each of its steps.
        let kept = if goes_back { pieces.iter().map(|piece| 2 * piece.steps).sum() } else { 0 };
        let slots = kept.min(WINDOW / layout.width) + (block_steps + 1) * pieces.len();
        memory.alphas.scratch(slots * layout.width);
        if memory.diagonals.len() < slots {
            (memory.matrices, memory.diagonals) = (vec![0; 2 * slots], vec![0; 2 * slots]);
        }
        Self { layout, pieces, goes_back, block_steps, memory }
    }

    /// α after a row's last step.
    #[inline]
    pub fn last_alpha(&self, row: usize) -> &[f64] {
        &self.memory.carried[row * self.layout.width..][..self.layout.width]
    }

    /// A row's share of its sequence's log-likelihood, or of its best path's.
    pub fn log(&self, row: usize) -> f64 {
        let (piece, alpha, (log, factor)) =
            (&self.pieces[row], self.last_alpha(row), self.memory.logs[row]);
        match self.layout.semiring {
            Semiring::Max => log + alpha.iter().copied().fold(f64::NEG_INFINITY, f64::max),
            Semiring::Sum if piece.after.is_some() => log + factor.ln(),
            Semiring::Sum => log + (factor * dot(alpha, &self.layout.normalizer)).abs().ln(),
        }
    }

    /// Runs every row to its end. A block may be shown to `visit` twice, the last time rightly.
    pub fn forward(&mut self, visit: &mut dyn FnMut(&Visit)) {
        while !self.try_forward(visit) {
            self.block_steps = self.block_steps.div_ceil(4);
        }
        for (row, piece) in self.pieces.iter().enumerate() {
            if let Some(cut) = piece.after {
                cut.confirm(self.layout.semiring.agree(
                    self.last_alpha(row),
                    &cut.alpha,
                    CONFIRMED,
                    |_| true,
                ));
            }
        }
    }

    /// Shows `visit` every block again, last to first.
    pub fn replay(&mut self, visit: &mut dyn FnMut(&Visit)) {
        let last_alphas =
            (!self.memory.checkpoints.is_empty()).then(|| self.memory.carried.clone());
        loop {
            let mut scales = self.memory.scales.len();
            for &span in self.memory.spans.iter().rev() {
                scales -= span.rows;
                visit(&self.visit(span, scales));
                if !self.layout.chain.carries_on(2 * span.slots * self.layout.step_cost) {
                    return;
                }
            }
            let Some((time, alphas)) = self.memory.checkpoints.pop() else { break };
            self.memory.carried = alphas;
            self.run_window(time, false, &mut |_| {});
        }
        if let Some(alphas) = last_alphas {
            self.memory.carried = alphas;
        }
    }

    /// Fails if α has left the safe range.
    fn try_forward(&mut self, visit: &mut dyn FnMut(&Visit)) -> bool {
        let origin = if self.layout.semiring == Semiring::Max { SCORE_ORIGIN } else { 0.0 };
        let Workspace { carried, logs, checkpoints, .. } = self.memory;
        carried.clear();
        logs.clear();
        checkpoints.clear();
        for piece in self.pieces {
            match piece.before {
                Some(cut) => carried.extend(cut.alpha.iter().map(|alpha| alpha + origin)),
                None => carried.extend_from_slice(&self.layout.start),
            }
            logs.push((piece.before.map_or(0.0, |_| -origin), 1.0));
        }
        let (mut time, end) = (0, self.pieces[0].steps);
        let steps: usize = self.pieces.iter().map(|piece| piece.steps).sum();
        let may_overflow = self.goes_back && 2 * steps * self.layout.width >= WINDOW;
        while time < end {
            let checkpoint = may_overflow.then(|| (time, self.memory.carried.clone()));
            let Some(reached) = self.run_window(time, true, visit) else { return false };
            time = reached;
            self.memory.checkpoints.extend(checkpoint.filter(|_| time < end));
        }
        true
    }

    /// Runs blocks from `time` until the window is full, and returns the time reached.
    fn run_window(
        &mut self,
        mut time: usize,
        is_first_run: bool,
        visit: &mut dyn FnMut(&Visit),
    ) -> Option<usize> {
        self.memory.spans.clear();
        self.memory.scales.clear();
        let mut first_slot = 0;
        while time < self.pieces[0].steps {
            let span = self.run_block(time, first_slot);
            let first_scale = self.memory.scales.len() - span.rows;
            if is_first_run
                && self.layout.semiring == Semiring::Sum
                && !self.note_scales(first_scale)
            {
                return None;
            }
            visit(&self.visit(span, first_scale));
            if !self.layout.chain.carries_on(span.slots * self.layout.step_cost) {
                return Some(usize::MAX);
            }
            self.memory.spans.push(span);
            (time, first_slot) = (time + span.slots / span.rows - 1, first_slot + span.slots);
            if !self.goes_back || first_slot * self.layout.width >= WINDOW {
                break;
            }
        }
        Some(time)
    }

    fn run_block(&mut self, time: usize, first_slot: usize) -> BlockPlace {
        let (layout, width, memory) = (self.layout, self.layout.width, &mut *self.memory);
        let running = &self.pieces[..self.pieces.partition_point(|piece| piece.steps > time)];
        let opens = |piece: &Piece| piece.before.is_none();
        let first_matrix = layout.first_matrix().filter(|_| time == 0 && running.iter().any(opens));
        let rows = running.len();
        let steps =
            first_matrix.map_or(self.block_steps, |_| 1).min(running[rows - 1].steps - time);
        let slots = (steps + 1) * rows;
        let matrices = &mut memory.matrices[first_slot..][..slots];
        let diagonals = &mut memory.diagonals[first_slot..][..slots];
        memory.positions.clear();
        memory.positions.extend(running.iter().map(|piece| piece.position + time));
        let mut shared = Block::read(layout, &memory.positions, matrices, diagonals).shared;
        if let Some(first) = first_matrix {
            for (matrix, piece) in matrices.iter_mut().zip(running) {
                *matrix = if opens(piece) { first } else { shared.unwrap_or(*matrix) };
            }
            shared = running.iter().all(opens).then_some(first);
        }
        let alphas = &mut memory.alphas[first_slot * width..][..slots * width];
        let carried = &mut memory.carried[..rows * width];
        alphas[..rows * width].copy_from_slice(carried);
        Block { layout, rows, shared, matrices, diagonals }.forward(alphas);
        let reached = &alphas[steps * rows * width..];
        let first_scale = memory.scales.len();
        memory.scales.resize(first_scale + rows, 1.0);
        let scales = &mut memory.scales[first_scale..];
        match layout.semiring {
            Semiring::Max => carried.copy_from_slice(reached),
            Semiring::Sum => {
                vectorized!(layout.chain.instructions, simd => with_width!(layout, width => {
                    let pairs = reached.chunks_exact(width).zip(carried.chunks_exact_mut(width));
                    for ((alpha, out), scale) in pairs.zip(scales) {
                        *scale = Semiring::Sum.rescale(simd, alpha, out);
                    }
                }))
            }
        }
        BlockPlace { time, first_slot, slots, rows, shared }
    }

    /// Adds the last block's scales to each row's, and says whether they can be trusted.
    fn note_scales(&mut self, first: usize) -> bool {
        let is_safe = |scale| (1.0 / SAFE_SCALE..SAFE_SCALE).contains(&scale);
        let mut all_safe = true;
        for ((log, factor), &scale) in self.memory.logs.iter_mut().zip(&self.memory.scales[first..])
        {
            all_safe &= is_safe(scale);
            match is_safe(*factor * scale) {
                true => *factor *= scale,
                false if is_safe(scale) => (*log, *factor) = (*log + factor.ln(), scale),
                false => (*log, *factor) = (*log + factor.ln() + scale.ln(), 1.0),
            }
        }
        all_safe || self.block_steps == 1
    }

    fn visit(&self, span: BlockPlace, first_scale: usize) -> Visit<'_> {
        let (BlockPlace { time, first_slot, slots, rows, shared }, layout) = (span, self.layout);
        let matrices = &self.memory.matrices[first_slot..][..slots];
        let diagonals = &self.memory.diagonals[first_slot..][..slots];
        Visit {
            block: Block { layout, rows, shared, matrices, diagonals },
            alphas: &self.memory.alphas[first_slot * layout.width..][..slots * layout.width],
            scales: &self.memory.scales[first_scale..][..rows],
            pieces: self.pieces,
            time,
        }
    }
}
