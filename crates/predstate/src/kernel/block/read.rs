//! From the data's symbols and actions to a block's matrices and diagonals.

use fearless_simd::prelude::*;
use fearless_simd::u32x4;

use super::Block;
use crate::kernel::chain::ChainForm;
use crate::kernel::layout::{Layout, ONES};
use crate::kernel::vectorized;

impl<'a> Block<'a> {
    /// Looks up the steps of each row, from its position in the data. `diagonals` sets the size.
    pub fn read(
        layout: &'a Layout<'a>,
        positions: &[usize],
        matrices: &'a mut [u32],
        diagonals: &'a mut [u32],
    ) -> Self {
        let (data, shape, rows) = (layout.data, layout.data.shape(), positions.len());
        let (first, after) = diagonals.split_at_mut(rows);
        let of_steps = &mut matrices[..after.len()];
        first.fill(ONES);
        vectorized!(layout.chain.instructions, simd => {
            // A symbol's diagonal under the first action.
            transpose(simd, data.symbols(), positions, (shape.symbols as u32, 1), after);
            if shape.actions > 1 {
                transpose(simd, data.actions(), positions, (u32::MAX, 0), of_steps);
            } else if !layout.shares_a_matrix() {
                of_steps.fill(0);
            }
            match layout.chain.form {
                ChainForm::Factored { emissions: [_], .. } => {}
                ChainForm::Factored { .. } => {
                    for (symbol, &action) in after.iter_mut().zip(&*of_steps) {
                        *symbol += Layout::code(shape, action, 0);
                    }
                }
                ChainForm::Operators { .. } => {
                    for (symbol, action) in after.iter_mut().zip(of_steps) {
                        (*action, *symbol) = (Layout::code(shape, *action, 0) + *symbol - 1, ONES);
                    }
                }
            }
        });
        Self { layout, rows, shared: layout.shares_a_matrix().then_some(0), matrices, diagonals }
    }
}

/// `out[t·rows + row] = min(ids[positions[row] + t], most) + added`, four by four where it can.
#[inline(always)]
fn transpose<S: Simd>(
    simd: S,
    ids: &[u32],
    positions: &[usize],
    (most, added): (u32, u32),
    out: &mut [u32],
) {
    let (rows, steps) = (positions.len(), out.len() / positions.len());
    let groups = if steps >= 4 { positions.as_chunks::<4>().0 } else { &[] };
    for (group, &[a, b, c, d]) in groups.iter().enumerate() {
        let (a, b, c, d) =
            (&ids[a..][..steps], &ids[b..][..steps], &ids[c..][..steps], &ids[d..][..steps]);
        for t in (0..steps.div_ceil(4)).map(|k| (4 * k).min(steps - 4)) {
            let (ac_early, ac_late) = u32x4::from_slice(simd, &a[t..t + 4])
                .interleave(u32x4::from_slice(simd, &c[t..t + 4]));
            let (bd_early, bd_late) = u32x4::from_slice(simd, &b[t..t + 4])
                .interleave(u32x4::from_slice(simd, &d[t..t + 4]));
            let (early, late) = (ac_early.interleave(bd_early), ac_late.interleave(bd_late));
            let out = &mut out[t * rows + 4 * group..][..3 * rows + 4];
            for (k, four) in [early.0, early.1, late.0, late.1].into_iter().enumerate() {
                (four.min(most) + added).store_slice(&mut out[k * rows..][..4]);
            }
        }
    }
    for (row, &position) in positions.iter().enumerate().skip(4 * groups.len()) {
        let own = ids[position..][..steps].iter().enumerate();
        own.for_each(|(t, &id)| out[t * rows + row] = id.min(most) + added);
    }
}
