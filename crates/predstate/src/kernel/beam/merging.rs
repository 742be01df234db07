//! What merging each pair of states would cost, from one pass.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

use super::trellis::{StateSet, Trellis};
use super::{Beam, Grid, Shard, Totals, TrieBranch, entry, load, specialized, sum};
use crate::kernel::lanes::{LANES, Lanes};
use crate::kernel::vectorized;

/// A state this unlikely changes the likelihood too little to matter to a merge.
const LEAST_BELIEF: f32 = 0.003;

/// What going back needs, when β is wanted even for the states that the beam dropped.
struct Reversed {
    /// Each square matrix, transposed.
    transitions: Grid,
    /// For each route, the states that it enters from some state with more than the threshold.
    entered: Vec<StateSet>,
}

impl Beam<'_> {
    /// The log-likelihood lost by merging states `i` and `j` is about `found[i][j] + found[j][i]`,
    /// where `shares[i][j]` is the part of the pair's visits that go to `i`. The loss is not linear
    /// in β, so each sequence goes back alone; the totals are of that way back.
    pub fn merge_losses(self, shard: &Shard, shares: &Grid) -> (Grid, Totals) {
        let (mut losses, mut totals) = (shares.zeros_like(), Totals::default());
        let reversed = specialized!(self.reversed());
        Trellis::with(|trellis| {
            for branch in shard.branches() {
                specialized!(self.forward(&branch, trellis, &mut Totals::default()));
                let rows =
                    specialized!(self.add_losses(&branch, trellis, &reversed, shares, &mut losses));
                totals.steps += branch.sequence.len();
                totals.kept += rows;
            }
        });
        (losses, totals)
    }

    #[inline(always)]
    fn reversed<S: Simd, const V: usize>(self, simd: S) -> Reversed {
        let (transitions, emissions) = (&self.model.transitions, &self.model.emissions);
        let states = transitions.columns();
        let mut largest = Grid::zeros(transitions.rows() / states, states);
        transitions.fold_rows(&mut largest, &|row| row / states, f32::max);
        let mut entered = vec![StateSet::default(); self.routes.len()];
        for (route, entered) in self.routes.iter().zip(&mut entered) {
            // The routes of missing events lead nowhere if the data has none.
            let largest = largest.as_rows::<V>().get(route.transitions as usize);
            let emission = emissions.as_rows::<V>().get(route.emissions as usize);
            let (Some(largest), Some(emission)) = (largest, emission) else { continue };
            let mut chances = load(simd, largest);
            for block in 0..V {
                chances[block] *= emission[block].load(simd);
            }
            *entered = StateSet::above(chances, self.threshold);
        }
        Reversed { transitions: transitions.transposed_squares(), entered }
    }

    /// Merging at one time multiplies the likelihood by `1 − ((1−p)·αᵢ − p·αⱼ)·(βᵢ − βⱼ)`, where
    /// `p` is `i`'s share and `α·β = 1`. The loss is the sum of its negative logarithms.
    /// Returns the number of rows that it worked on.
    #[inline(always)]
    fn add_losses<S: Simd, const V: usize>(
        self,
        simd: S,
        branch: &TrieBranch,
        trellis: &mut Trellis,
        reversed: &Reversed,
        shares: &Grid,
        losses: &mut Grid,
    ) -> usize {
        let (states, steps, mut rows) = (shares.rows(), branch.sequence.len(), 0);
        let (shares, losses) = (shares.as_rows::<V>(), losses.as_rows_mut::<V>());
        let (nodes, beliefs, _) = trellis.up_to::<V>(steps);
        let once = f32x16::splat(simd, -8.0 * branch.sequence.weight as f32);
        let mut future = [Lanes([1.0; LANES]); V];
        for time in (0..steps).rev() {
            let route = self.routes[branch.route(time)];
            let columns =
                &reversed.transitions.as_rows::<V>()[route.transitions as usize * states..];
            let emission = &self.model.emissions.as_rows::<V>()[route.emissions as usize];
            let entered = reversed.entered[branch.route(time)].union(nodes[time + 1].kept);
            let mut beta = [f32x16::splat(simd, 0.0); V];
            for word in 0..StateSet::words(V) {
                for j in entered.in_word(word) {
                    let weight = entry(&future, j) * entry(emission, j);
                    for block in 0..V {
                        beta[block] = columns[j][block].load(simd).mul_add(weight, beta[block]);
                    }
                    rows += 1;
                }
            }
            let (mut alpha, mut posterior) = (load(simd, &beliefs[time]), beta);
            for block in 0..V {
                alpha[block] *= nodes[time].scale;
                posterior[block] *= alpha[block];
            }
            let scale = 1.0 / sum(posterior);
            for block in 0..V {
                beta[block] *= scale;
                future[block] = beta[block].into();
            }
            let likely = StateSet::above(alpha, LEAST_BELIEF);
            for word in 0..StateSet::words(V) {
                for i in likely.in_word(word) {
                    let belief = entry(&beliefs[time], i) * nodes[time].scale;
                    for block in 0..V {
                        let apart =
                            shares[i][block].load(simd).mul_sub(alpha[block] + belief, belief);
                        let ratio = apart.mul_add(-beta[block] + entry(&future, i), 1.0).max(0.0);
                        // ln x ≈ 8·(y − 1)/(y + 1) for y = x^¼. A pair of likely states is met twice.
                        let root = ratio.sqrt().sqrt();
                        let factor = alpha[block].simd_gt(LEAST_BELIEF).select(once * 0.5, once);
                        losses[i][block].add((root - 1.0) / (root + 1.0) * factor);
                    }
                    // Its roots and its division cost as much as several rows.
                    rows += 6;
                }
            }
        }
        rows
    }
}
