//! From 5 to 16 states, where each row has a matrix of its own: a whole step is unrolled.

use fearless_simd::prelude::*;

use super::tile::{Vector, tile, times};
use super::{Block, Direction};
use crate::kernel::vectorized;

pub fn sweep<const MAX: bool>(
    block: &Block,
    packed: &[f64],
    direction: Direction,
    slots: &mut [f64],
) {
    let (layout, all) = (block.layout, (block, packed, direction));
    vectorized!(layout.chain.instructions, simd => sweep_any::<_, MAX>(simd, all, slots));
}

type Sweep<'a> = (&'a Block<'a>, &'a [f64], Direction);

#[inline(always)]
fn sweep_any<S: Simd, const MAX: bool>(simd: S, all: Sweep, slots: &mut [f64]) {
    match (all.0.layout.height, all.0.layout.width) {
        (8, _) if const { S::f64s::LEN == 8 } => sweep_sized::<S, MAX, 8, 8, 1>(simd, all, slots),
        (12, _) if const { S::f64s::LEN == 8 } => {
            sweep_sized::<S, MAX, 12, 16, 2>(simd, all, slots)
        }
        _ if const { S::f64s::LEN == 8 } => sweep_sized::<S, MAX, 16, 16, 2>(simd, all, slots),
        (8, _) if const { S::f64s::LEN == 4 } => sweep_sized::<S, MAX, 8, 8, 2>(simd, all, slots),
        (12, _) if const { S::f64s::LEN == 4 } => {
            sweep_sized::<S, MAX, 12, 12, 3>(simd, all, slots)
        }
        _ if const { S::f64s::LEN == 4 } => sweep_sized::<S, MAX, 16, 16, 4>(simd, all, slots),
        (8, _) => sweep_sized::<S, MAX, 8, 8, 4>(simd, all, slots),
        (12, _) => sweep_sized::<S, MAX, 12, 12, 6>(simd, all, slots),
        _ => sweep_sized::<S, MAX, 16, 16, 8>(simd, all, slots),
    }
}

#[inline(always)]
fn sweep_sized<
    S: Simd,
    const MAX: bool,
    const HEIGHT: usize,
    const WIDTH: usize,
    const VECTORS: usize,
>(
    simd: S,
    (block, packed, direction): Sweep,
    slots: &mut [f64],
) {
    let matrices = packed.as_chunks::<WIDTH>().0.as_chunks::<HEIGHT>().0;
    let (diagonals, rows) = (block.layout.diagonals.as_chunks::<WIDTH>().0, block.rows);
    let (slots, steps) = (slots.as_chunks_mut::<WIDTH>().0, block.moves() / rows);
    for turn in 0..steps {
        let first = rows * if direction == Direction::Forward { turn } else { steps - 1 - turn };
        let (earlier, later) = slots[first..][..2 * rows].split_at_mut(rows);
        let (from, to, codes) = match direction {
            Direction::Forward => (earlier, later, &block.diagonals[first + rows..]),
            Direction::Backward => (later, earlier, &block.diagonals[first..]),
        };
        for (((from, to), &code), &matrix) in
            from.iter().zip(to).zip(codes).zip(&block.matrices[first..])
        {
            let (matrix, diagonal) = (&matrices[matrix as usize], &diagonals[code as usize]);
            let [sums] = tile::<S, MAX, 1, VECTORS>(
                simd,
                HEIGHT,
                #[inline(always)]
                |i, _| from[i],
                #[inline(always)]
                |i| &matrix[i],
            );
            for (k, &sum) in sums.iter().enumerate() {
                times::<S, _, MAX>(sum, S::f64s::load(simd, diagonal, k)).store(to, k);
            }
        }
    }
}
