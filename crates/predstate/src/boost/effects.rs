//! Random effects: a score for each level of a grouping, under a normal prior whose precision is
//! chosen on held-out rows.

use rayon::prelude::*;

use super::design::NO_LEVEL;
use super::grow::Sums;
use super::member::{LONGEST_STEP, Member, shift};
use super::targets::{add, savings};
use super::{BLOCK, MEMBERS, MOST_OUTPUTS};
use crate::kernel::lanes::Lanes;
use crate::kernel::vectorized;

/// The precisions that are tried.
const RIDGES: [f32; 6] = [1.0, 3.0, 8.0, 24.0, 80.0, 300.0];
/// A mean of five that is this many standard errors above 0 is so by chance one time in ten.
const STANDARD_ERRORS: f64 = 1.5;
/// An output takes a precision of its own only if that saves so many nats.
const OWN_PRECISION: f64 = 5.0;

/// For each level, the blocks of its sums over the rows that train and over those held out.
struct LevelSums([Vec<Lanes>; 2]);

/// Whether the members' savings are above 0 by more than their spread explains.
pub(super) fn is_agreed(savings: [f64; MEMBERS]) -> bool {
    let mean = savings.iter().sum::<f64>() / MEMBERS as f64;
    let squares: f64 = savings.iter().map(|own| (own - mean).powi(2)).sum();
    mean > STANDARD_ERRORS * (squares / (MEMBERS * (MEMBERS - 1)) as f64).sqrt()
}

/// Takes a Newton step in a grouping's effects, if that saves `least` held-out loss or more.
///
/// Outputs share the precision that is best for all, or take no step if none is good. But a grouping
/// may tell much of one output and nothing of the others, so each leaves that where the members agree.
pub(super) fn refit(members: &mut [Member], grouping: usize, least: f64) -> bool {
    let sums: Vec<_> = members.par_iter_mut().map(|own| own.level_sums(grouping)).collect();
    let of_member = |(own, sums): (&Member, &LevelSums)| own.effect_savings(grouping, sums);
    let savings: Vec<_> = members.par_iter().zip(&sums).map(of_member).collect();
    // The choice past the last precision is to take no step.
    let saved = |choice: usize, output: usize| -> [f64; MEMBERS] {
        std::array::from_fn(|member| {
            savings[member].get(choice).map_or(0.0, |own| own[output].into())
        })
    };
    let total = |choice: usize, output: usize| saved(choice, output).iter().sum::<f64>();
    let best = |worth: &dyn Fn(usize) -> f64| {
        (0..=RIDGES.len()).max_by(|&a, &b| worth(a).total_cmp(&worth(b))).unwrap_or_default()
    };
    let shared = best(&|choice| (0..MOST_OUTPUTS).map(|output| total(choice, output)).sum());
    let choices: [usize; MOST_OUTPUTS] = std::array::from_fn(|output| {
        let own = best(&|choice| total(choice, output));
        let (with, without) = (saved(own, output), saved(shared, output));
        let gains = std::array::from_fn(|member| with[member] - without[member]);
        if is_agreed(gains) && gains.iter().sum::<f64>() >= OWN_PRECISION { own } else { shared }
    });
    let of = |member: usize| {
        (0..MOST_OUTPUTS).map(|output| saved(choices[output], output)[member]).sum()
    };
    let found: [f64; MEMBERS] = std::array::from_fn(of);
    if found.iter().sum::<f64>() <= least {
        return false;
    }
    let ridges = choices.map(|choice| RIDGES.get(choice).copied());
    members.par_iter_mut().zip(sums).zip(found).for_each(|((own, sums), found)| {
        let steps = own.effect_steps(grouping, &sums, &ridges);
        own.shift_effects(grouping, &steps);
        own.savings[own.examples.design.groupings[grouping].input] += found;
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

    /// `−(G + λw) / (H + λ)` for each effect `w` of the outputs that have a precision.
    fn effect_steps(
        &self,
        grouping: usize,
        sums: &LevelSums,
        ridges: &[Option<f32>; MOST_OUTPUTS],
    ) -> Vec<[f32; BLOCK]> {
        let ridges = ridges.as_chunks::<BLOCK>().0[..self.targets.blocks()].iter().cycle();
        let of_block = |((block, Lanes(own)), ridges): ((usize, &Lanes), &[Option<f32>; BLOCK])| {
            let effect = self.effects[grouping].get(block).copied().unwrap_or_default();
            let newton =
                |k: usize, ridge: f32| -(own[k] + ridge * effect[k]) / (own[BLOCK + k] + ridge);
            std::array::from_fn(|k| {
                ridges[k].map_or(0.0, |ridge| newton(k, ridge).clamp(-LONGEST_STEP, LONGEST_STEP))
            })
        };
        sums.0[0].iter().enumerate().zip(ridges).map(of_block).collect()
    }

    /// For each precision and output, the held-out loss that a step would save.
    fn effect_savings(
        &self,
        grouping: usize,
        sums: &LevelSums,
    ) -> [[f32; MOST_OUTPUTS]; RIDGES.len()] {
        RIDGES.map(|ridge| {
            let (mut total, blocks) = ([[0.0; BLOCK]; MOST_OUTPUTS / BLOCK], self.targets.blocks());
            let steps = self.effect_steps(grouping, sums, &[Some(ridge); MOST_OUTPUTS]);
            for ((own, step), block) in sums.0[1].iter().zip(steps).zip((0..blocks).cycle()) {
                shift(&mut total[block..], &[savings(own, &step)]);
            }
            std::array::from_fn(|output| total.as_flattened()[output])
        })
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
