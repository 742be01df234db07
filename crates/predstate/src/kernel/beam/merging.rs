//! What merging each pair of states would cost, from one pass.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::{Beam, Grid, Pass, Piece, Route, TRAIL, Trail, specialized};
use crate::kernel::lanes::Lanes;
use crate::kernel::vectorized;

/// A state this unlikely changes the likelihood too little to matter to a merge.
const MERGE_THRESHOLD: f32 = 0.003;

impl Beam<'_> {
    /// The log-likelihood lost by merging states `i` and `j` is about `found[i][j] + found[j][i]`,
    /// where `shares[i][j]` is the part of the pair's visits that go to `i`.
    pub fn merge_losses(self, pieces: &[Piece], shares: &Grid) -> (Grid, Pass) {
        let (mut losses, mut pass) = (Grid::zeros(shares.rows(), shares.rows()), Pass::default());
        let (reversed, mut trail) = (self.model.moves.transposed_squares(), TRAIL.take());
        for piece in pieces {
            specialized!(self.forward(piece, &mut trail, &mut pass));
            vectorized!(simd => self.add_merge_losses(simd, piece, &trail, &reversed, shares, &mut losses));
        }
        TRAIL.set(trail);
        (losses, pass)
    }

    /// Merging at one time multiplies the likelihood by `1 − ((1−p)·αᵢ − p·αⱼ)·(βᵢ − βⱼ)`, where
    /// `p` is `i`'s share and `α·β = 1`. The loss is the sum of its negative logarithms.
    #[inline(always)]
    fn add_merge_losses<S: Simd>(
        self,
        simd: S,
        piece: &Piece,
        trail: &Trail,
        reversed: &Grid,
        shares: &Grid,
        losses: &mut Grid,
    ) {
        let states = shares.rows();
        let vector = |block: &Lanes| block.load(simd);
        let (mut future, mut ahead, mut past) =
            (Grid::zeros(1, states), Grid::zeros(1, states), Grid::zeros(1, states));
        future.row_mut(0).fill(1.0);
        for (time, &step) in piece.steps.iter().enumerate().rev() {
            let Route { mover, shown } = self.routes[step as usize];
            for ((ahead, future), show) in ahead
                .blocks_mut(0)
                .iter_mut()
                .zip(future.blocks(0))
                .zip(self.model.shows.blocks(shown as usize))
            {
                (vector(future) * vector(show)).store_array(&mut ahead.0);
            }
            future.blocks_mut(0).fill(Lanes::default());
            for (j, &weight) in ahead.row(0).iter().enumerate() {
                for (sum, column) in future
                    .blocks_mut(0)
                    .iter_mut()
                    .zip(reversed.blocks(mover as usize * states + j))
                {
                    vector(column).mul_add(weight, vector(sum)).store_array(&mut sum.0);
                }
            }
            past.blocks_mut(0).fill(Lanes::default());
            let mut total = 0.0;
            for (state, belief) in trail.at(time) {
                past.row_mut(0)[state] = belief;
                total += belief * future.row(0)[state];
            }
            for block in future.blocks_mut(0) {
                (vector(block) * (1.0 / total)).store_array(&mut block.0);
            }
            for (i, belief) in trail.at(time).filter(|&(_, belief)| belief > MERGE_THRESHOLD) {
                let others = past.blocks(0).iter().zip(future.blocks(0)).zip(shares.blocks(i));
                for (loss, ((alpha, beta), share)) in losses.blocks_mut(i).iter_mut().zip(others) {
                    let (alpha, beta) = (vector(alpha), vector(beta));
                    let apart = vector(share).mul_sub(alpha + belief, belief);
                    let ratio = apart.mul_add(-beta + future.row(0)[i], 1.0).max(0.0);
                    // ln x ≈ 8·(y − 1)/(y + 1) for y = x^¼. A pair of kept states is met twice.
                    let root = ratio.sqrt().sqrt();
                    let once = f32x16::splat(simd, -8.0 * piece.weight);
                    let factor = alpha.simd_gt(MERGE_THRESHOLD).select(once * 0.5, once);
                    ((root - 1.0) / (root + 1.0))
                        .mul_add(factor, vector(loss))
                        .store_array(&mut loss.0);
                }
            }
        }
    }
}
