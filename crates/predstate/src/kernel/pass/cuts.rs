//! Where a long sequence can be cut, so that its pieces run side by side.
//!
//! A filter forgets its start. If two different starts lead to one state after the steps before
//! a position, that state is most likely α there; and likewise β, from the steps after it. The
//! pass confirms each cut, so a wrong guess costs time and never accuracy.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::kernel::aligned::Aligned;
use crate::kernel::block::{Block, Direction};
use crate::kernel::layout::Layout;
use crate::kernel::reduce::reduce;
use crate::kernel::semiring::Semiring;
use crate::kernel::vectorized;

/// The steps allowed for forgetting, tried in turn. Each is whole blocks. The first is
/// only for a pass of many rows, and so of many cuts.
const WARM_UPS: [usize; 8] = [20, 40, 80, 160, 320, 640, 1280, 2560];
const BLOCK_STEPS: usize = 20;
/// A piece is this many warm-ups long or more, which bounds the work that is repeated.
const SPACING: usize = 4;
/// The fewest candidates that are tried together, two rows each.
const GROUP: usize = 8;
/// A cut stands if the pieces that meet at it agree on each entry of the state to this.
pub const CONFIRMED: f64 = 1e-9;
/// Two starts agree to this, which leaves a wide margin to what the pass will ask.
const FORGOTTEN: f64 = 1e-12;
/// The entries of a start differ by up to this factor, in opposite ways in the two.
const CONTRAST: f64 = 1e6;
/// The best path is pinned to a state only if it leads the next by this, far more than rounding.
const CLEAR_LEAD: f64 = 1e-6;

pub struct Cut {
    /// The position in the data of the step that follows it.
    pub position: usize,
    /// The state there, at its standard scale.
    pub alpha: Vec<f64>,
    /// If the pass goes back, β there; for Viterbi, zero in all but the best path's state.
    pub beta: Vec<f64>,
    refuted: AtomicBool,
    log_bits: AtomicU64,
}

impl Cut {
    fn new(position: usize, alpha: Vec<f64>) -> Self {
        Self { position, alpha, beta: Vec::new(), refuted: false.into(), log_bits: 0.into() }
    }

    /// The share of its sequence's log-likelihood that the piece before it found.
    pub fn log(&self) -> f64 {
        f64::from_bits(self.log_bits.load(Ordering::Relaxed))
    }

    pub fn set_log(&self, log: f64) {
        self.log_bits.store(log.to_bits(), Ordering::Relaxed);
    }

    /// Notes whether a piece that ends here reached what the next one was started from.
    pub fn confirm(&self, agrees: bool) {
        self.refuted.fetch_or(!agrees, Ordering::Relaxed);
    }

    pub fn stands(&self) -> bool {
        !self.refuted.load(Ordering::Relaxed)
    }
}

struct Site {
    position: usize,
    sequence: Range<usize>,
}

/// Cuts about `length` steps apart, in order; farther apart where the chain is slow to forget.
pub fn find(layout: &Layout, length: usize, goes_back: bool) -> Vec<Cut> {
    let mut candidates = Vec::new();
    for ends in layout.data.offsets().windows(2).filter(|ends| ends[1] - ends[0] >= 2 * length) {
        let (first, steps) = (ends[0], ends[1] - ends[0]);
        let pieces = (steps + length / 2) / length;
        let at = |k| Site { position: first + k * steps / pieces, sequence: first..ends[1] };
        candidates.extend((1..pieces).map(at));
    }
    let mut cuts = Vec::new();
    for &warm_up in &WARM_UPS[usize::from(!layout.groups_rows() || layout.shares_a_matrix())..] {
        let mut free = 0;
        candidates.retain(|Site { position, sequence }| {
            let is_apart = *position >= free.max(sequence.start) + SPACING * warm_up;
            let stays = is_apart && position + warm_up <= sequence.end;
            free = if stays { *position } else { free };
            stays
        });
        let positions: Vec<_> = candidates.iter().map(|candidate| candidate.position).collect();
        // If none of a few spread over the data succeeds, the others are not worth trying.
        let pilots: Vec<_> = positions.iter().copied().step_by(positions.len() / 4 + 1).collect();
        // Viterbi's starts can meet by luck, so its pilots must succeed in half the steps.
        let allowed = if layout.semiring == Semiring::Max { warm_up / 2 } else { warm_up };
        if positions.len() > 2 * GROUP && try_at(layout, &pilots, allowed, goes_back).is_empty() {
            continue;
        }
        let mut groups: Vec<_> = positions.chunks(GROUP.max(super::lanes(layout) / 2)).collect();
        let join = |mut cuts: Vec<Cut>, more| {
            cuts.extend(more);
            cuts
        };
        let found = reduce(&mut groups, &|group| try_at(layout, group, warm_up, goes_back), &join);
        let found = found.unwrap_or_default();
        candidates
            .retain(|at| found.binary_search_by_key(&at.position, |cut| cut.position).is_err());
        cuts.extend(found);
    }
    cuts.sort_unstable_by_key(|cut| cut.position);
    cuts
}

fn try_at(layout: &Layout, positions: &[usize], warm_up: usize, goes_back: bool) -> Vec<Cut> {
    let alphas = forgotten_states(layout, positions, warm_up, Direction::Forward);
    let cut = |(&position, alpha): (_, Option<_>)| Some(Cut::new(position, alpha?));
    let cuts: Vec<_> = positions.iter().zip(alphas).filter_map(cut).collect();
    if !goes_back || cuts.is_empty() {
        return cuts;
    }
    let positions: Vec<_> = cuts.iter().map(|cut| cut.position).collect();
    let betas = forgotten_states(layout, &positions, warm_up, Direction::Backward);
    let with_beta = |(cut, beta): (Cut, Option<Vec<f64>>)| match layout.semiring {
        Semiring::Sum => Some(Cut { beta: beta?, ..cut }),
        Semiring::Max => Some(Cut { beta: pinned(&cut.alpha, &beta?)?, ..cut }),
    };
    cuts.into_iter().zip(betas).filter_map(with_beta).collect()
}

/// Runs two starts toward each position, and gives their state there if they agree.
fn forgotten_states(
    layout: &Layout,
    positions: &[usize],
    warm_up: usize,
    direction: Direction,
) -> Vec<Option<Vec<f64>>> {
    let Layout { semiring, states, width, .. } = *layout;
    let (rows, golden) = (2 * positions.len(), std::f64::consts::GOLDEN_RATIO);
    let starts = (0..2 * width).map(|k| match (k / width, k % width) {
        (_, i) if i >= states => semiring.zero(),
        (0, i) => semiring.lift(CONTRAST.powf((i as f64 * golden).fract())),
        (_, i) => semiring.lift(CONTRAST.powf(-(i as f64 * golden).fract())),
    });
    let mut carried = starts.collect::<Vec<_>>().repeat(positions.len());
    let count = (BLOCK_STEPS + 1) * rows;
    let (mut slots, mut matrices, mut diagonals) =
        (Aligned::filled(count * width, 0.0), vec![0; count], vec![0; count]);
    for left in (0..warm_up).step_by(BLOCK_STEPS).rev() {
        let first = |row: usize| match direction {
            Direction::Forward => positions[row / 2] - left - BLOCK_STEPS,
            Direction::Backward => positions[row / 2] + left,
        };
        let firsts: Vec<_> = (0..rows).map(first).collect();
        let block = Block::read(layout, &firsts, &mut matrices, &mut diagonals);
        let reached = if direction == Direction::Forward {
            slots[..rows * width].copy_from_slice(&carried);
            block.forward(&mut slots);
            &slots[block.moves() * width..]
        } else {
            block.backward(&carried, &mut slots, None);
            &slots[..]
        };
        vectorized!(layout.chain.instructions, simd => {
            for (state, out) in reached.chunks_exact(width).zip(carried.chunks_exact_mut(width)) {
                semiring.rescale(simd, state, out);
            }
        });
        if !layout.chain.carries_on(block.moves() * layout.step_cost) {
            return Vec::new();
        }
    }
    let pairs = carried.chunks_exact(2 * width).map(|pair| pair.split_at(width));
    pairs.map(|(a, b)| semiring.agree(a, b, FORGOTTEN, |_| true).then(|| a.to_vec())).collect()
}

/// Zero in all but the state that the best path takes, if that is clear.
fn pinned(alpha: &[f64], beta: &[f64]) -> Option<Vec<f64>> {
    let scores = alpha.iter().zip(beta).map(|(alpha, beta)| alpha + beta);
    let most = scores.clone().fold(f64::MIN, f64::max);
    let pin: Vec<_> = scores.map(|score| f64::from(score > most - CLEAR_LEAD).ln()).collect();
    (pin.iter().filter(|score| score.is_finite()).count() == 1).then_some(pin)
}
