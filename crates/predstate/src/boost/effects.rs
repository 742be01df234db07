//! Random effects: a score for each level of a grouping, under a normal prior whose precision is
//! chosen on held-out rows.

use rayon::prelude::*;

use super::BLOCK;
use super::design::NO_LEVEL;
use super::grow::Sums;
use super::member::{LONGEST_STEP, Member, shift};
use super::targets::{add, saving};
use crate::kernel::lanes::Lanes;
use crate::kernel::vectorized;

/// The precisions that are tried.
const RIDGES: [f32; 6] = [1.0, 3.0, 8.0, 24.0, 80.0, 300.0];

/// For each level, the blocks of its sums over the rows that train and over those held out.
struct LevelSums([Vec<Lanes>; 2]);

/// Takes a Newton step in a grouping's effects, if that saves `least` held-out loss or more.
pub(super) fn refit(members: &mut [Member], grouping: usize, least: f64) -> bool {
    let sums: Vec<_> = members.par_iter_mut().map(|own| own.level_sums(grouping)).collect();
    let of_member = |(own, sums): (&Member, &LevelSums)| {
        RIDGES.map(|ridge| f64::from(saving(&sums.0[1], &own.effect_steps(grouping, sums, ridge))))
    };
    let savings: Vec<_> = members.par_iter().zip(&sums).map(of_member).collect();
    let total = |choice: usize| savings.iter().map(|own| own[choice]).sum::<f64>();
    let best = (0..RIDGES.len()).max_by(|&a, &b| total(a).total_cmp(&total(b)));
    let Some(best) = best.filter(|&best| total(best) >= least) else { return false };
    members.par_iter_mut().zip(sums).zip(&savings).for_each(|((own, sums), savings)| {
        let steps = own.effect_steps(grouping, &sums, RIDGES[best]);
        own.shift_effects(grouping, &steps);
        own.savings[own.examples.design.groupings[grouping].input] += savings[best];
    });
    true
}

impl Member<'_> {
    fn level_sums(&self, grouping: usize) -> LevelSums {
        let (blocks, levels) = (self.targets.blocks(), &self.examples.levels[grouping]);
        let size = self.examples.design.groupings[grouping].levels.len() * blocks;
        LevelSums([&self.trained, &self.held_out].map(|rows| {
            let (mut sums, mut own) = (vec![Lanes::default(); size], Sums::default());
            vectorized!(simd => for &row in rows {
                let level = levels[row as usize];
                if level != NO_LEVEL {
                    self.targets.gradient(simd, row as usize, self.scores_of(row), &mut own[..blocks]);
                    add(&mut sums[level as usize * blocks..][..blocks], 1.0, &own);
                }
            });
            sums
        }))
    }

    /// `−(G + λw) / (H + λ)` for each effect `w`.
    fn effect_steps(&self, grouping: usize, sums: &LevelSums, ridge: f32) -> Vec<[f32; BLOCK]> {
        let of_block = |(block, Lanes(own)): (usize, &Lanes)| {
            let effect = self.effects[grouping].get(block).copied().unwrap_or_default();
            let newton = |k: usize| -(own[k] + ridge * effect[k]) / (own[BLOCK + k] + ridge);
            std::array::from_fn(|k| newton(k).clamp(-LONGEST_STEP, LONGEST_STEP))
        };
        sums.0[0].iter().enumerate().map(of_block).collect()
    }

    fn shift_effects(&mut self, grouping: usize, steps: &[[f32; BLOCK]]) {
        let blocks = self.targets.blocks();
        self.effects[grouping].resize(steps.len(), [0.0; BLOCK]);
        shift(&mut self.effects[grouping], steps);
        let rows = self.scores.chunks_mut(blocks).zip(&self.examples.levels[grouping]);
        for (scores, &level) in rows.filter(|&(_, &level)| level != NO_LEVEL) {
            shift(scores, &steps[level as usize * blocks..]);
        }
    }
}
