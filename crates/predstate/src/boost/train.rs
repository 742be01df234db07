//! Trains members side by side, each with another part of the rows held out, and averages them.
//! So every row is held out once, to say when to stop and which inputs help.

use rayon::prelude::*;

use super::design::Examples;
use super::ensemble::UNIT;
use super::member::Member;
use super::{BLOCK, Ensemble, Targets, Tree, effects};
use crate::random::stream;
use crate::{Progress, Result};

/// How many members an ensemble averages, and so how many parts the rows are dealt into.
pub(crate) const MEMBERS: usize = 5;
/// The most trees in a member, at the usual effort.
const ROUNDS: f64 = 80.0;
/// Training stops when this many rounds together save less than this share of the error. They are
/// kept: an average gains from members that overfit a little.
const PATIENCE: (usize, f64) = (6, 5e-4);
/// Rows without offsets learn from the fixed inputs alone for so many rounds, or another input
/// would get the credit for what it shares with them; and for up to so many, while each round saves
/// this share of the error.
const WARM_UP: (usize, usize, f64) = (8, 24, 0.005);
/// Effects are refitted before these rounds, and after the warm-up.
const REVIEWS: [usize; 4] = [0, 4, 20, 48];
/// An input that has done harm after so many rounds gets no more splits.
const LAST_CHANCE: usize = 18;
/// An input or an effect is kept if it saves this share of the held-out loss, and this many nats.
/// The members must agree on an input, too.
const WORTH_KEEPING: (f64, f64) = (4e-4, 3.0);

/// A fit to make.
pub(crate) struct Booster<'a> {
    pub examples: &'a Examples,
    /// For each row, the member that holds it out. Rows that depend on each other share one.
    pub parts: &'a [u8],
    /// For each input, whether it may be used.
    pub allowed: Vec<bool>,
    /// So many of the first inputs are kept whatever they save.
    pub fixed_inputs: usize,
    /// The work allowed, as a multiple of the usual.
    pub effort: f64,
    pub seed: u64,
    pub progress: Progress,
}

/// A fit that was made.
pub(crate) struct Boosted {
    pub ensemble: Ensemble,
    /// For each row and output, the score from the member that held the row out.
    pub held_out_scores: Vec<f32>,
    /// The log loss of the starting scores, and of those, summed over the rows by weight.
    pub losses: [f64; 2],
}

impl Booster<'_> {
    pub fn fit(&self, targets: &Targets) -> Result<Boosted> {
        let (design, bias) = (&self.examples.design, targets.bias());
        let mut members: Vec<_> =
            (0..MEMBERS).into_par_iter().map(|part| self.member(part, targets, &bias)).collect();
        let before = self.held_out(&members).1;
        let least = (WORTH_KEEPING.0 * before).max(WORTH_KEEPING.1);
        let saved = |members: &[Member], input: usize| -> [f64; MEMBERS] {
            std::array::from_fn(|member| members[member].savings[input])
        };
        let (mut allowed, mut errors) = (self.allowed.clone(), Vec::new());
        let mut groupings: Vec<_> = (0..design.groupings.len()).collect();
        let mut warm_up = if targets.offsets.is_empty() { WARM_UP.0 } else { 0 };
        let rounds = warm_up + (ROUNDS * self.effort.sqrt()) as usize;
        for round in 0..rounds {
            self.progress.report("boosting", round as f64 / rounds as f64)?;
            let waits = |input: usize| round < warm_up && input >= self.fixed_inputs;
            if round >= warm_up + LAST_CHANCE {
                for (input, allowed) in allowed.iter_mut().enumerate().skip(self.fixed_inputs) {
                    *allowed &= saved(&members, input).iter().sum::<f64>() >= 0.0;
                }
            }
            if REVIEWS.contains(&round) || round == warm_up {
                groupings.retain(|&grouping| {
                    let input = design.groupings[grouping].input;
                    let is_new = members[0].effects[grouping].is_empty();
                    let least = if is_new { least } else { 0.0 };
                    allowed[input]
                        && (waits(input)
                            || effects::refit(&mut members, grouping, least)
                            || !is_new)
                });
            }
            let allowed: Vec<_> =
                (0..allowed.len()).map(|own| allowed[own] && !waits(own)).collect();
            let own: Vec<_> = members.par_iter_mut().map(|own| own.add_tree(&allowed)).collect();
            errors.push(own.iter().sum::<f64>());
            if round + 1 == warm_up && warm_up < WARM_UP.1.min(rounds / 2) {
                warm_up +=
                    usize::from(errors[round - 1] - errors[round] > WARM_UP.2 * errors[round]);
            }
            if let Some(earlier) =
                round.checked_sub(PATIENCE.0).filter(|&earlier| earlier >= warm_up)
                && errors[earlier] - errors[round] <= PATIENCE.1 * errors[round]
            {
                break;
            }
        }
        let (held_out_scores, after) = self.held_out(&members);
        let by_member: Vec<_> = (0..allowed.len()).map(|input| saved(&members, input)).collect();
        let savings: Vec<f64> = by_member.iter().map(|own| own.iter().sum()).collect();
        let mut ensemble = average(members, bias, targets.blocks());
        // Shares are of the loss that the fixed inputs alone would leave.
        let without = after + savings[self.fixed_inputs..].iter().sum::<f64>().max(0.0);
        ensemble.gains = savings.iter().map(|own| own / without.max(least)).collect();
        let helps = |input: usize| savings[input] >= least && effects::is_agreed(by_member[input]);
        for input in (self.fixed_inputs..savings.len()).filter(|&input| !helps(input)) {
            ensemble.forget(input, design);
        }
        Ok(Boosted { ensemble, held_out_scores, losses: [before, after] })
    }

    fn member<'a>(&'a self, part: usize, targets: &'a Targets, bias: &[f32]) -> Member<'a> {
        let (examples, blocks) = (self.examples, targets.blocks());
        let known =
            (0..examples.rows as u32).filter(|&row| targets.rows[row as usize].is_known != 0);
        let (held_out, trained) =
            known.partition(|&row| usize::from(self.parts[row as usize]) == part);
        let mut scores = vec![[0.0; BLOCK]; examples.rows * blocks];
        let mut offsets = targets.offsets.chunks(targets.outputs);
        for own in scores.chunks_mut(blocks) {
            own.as_flattened_mut()[..bias.len()].copy_from_slice(offsets.next().unwrap_or(bias));
        }
        let (trees, effects) = (Vec::new(), vec![Vec::new(); examples.levels.len()]);
        let (savings, random) = (vec![0.0; self.allowed.len()], stream(self.seed, part as u64));
        Member { examples, targets, trained, held_out, scores, trees, effects, savings, random }
    }

    /// Each row's scores from the member that held it out, and their loss.
    fn held_out(&self, members: &[Member]) -> (Vec<f32>, f64) {
        let targets = members[0].targets;
        let of_row = |(row, &part): (u32, &u8)| {
            &members[usize::from(part)].scores_of(row).as_flattened()[..targets.outputs]
        };
        let scores: Vec<f32> = (0..).zip(self.parts).flat_map(of_row).copied().collect();
        let losses =
            scores.chunks(targets.outputs).enumerate().map(|(row, own)| targets.loss(row, own));
        let loss = losses.sum();
        (scores, loss)
    }
}

fn average(members: Vec<Member>, bias: Vec<f32>, blocks: usize) -> Ensemble {
    let pack = |scores: &[[f32; BLOCK]]| -> Vec<i16> {
        let own = scores.chunks(blocks).flat_map(|own| &own.as_flattened()[..bias.len()]);
        own.map(|score| (score / MEMBERS as f32 / UNIT).round() as i16).collect()
    };
    let of_grouping = |grouping: usize| {
        let mut total = members[0].effects[grouping].clone();
        members[1..]
            .iter()
            .for_each(|own| super::member::shift(&mut total, &own.effects[grouping]));
        pack(&total)
    };
    let effects = (0..members[0].effects.len()).map(of_grouping).collect();
    let trees = members.into_iter().flat_map(|own| own.trees);
    let trees = trees.map(|(splits, leaves)| Tree { splits, leaves: pack(&leaves) }).collect();
    Ensemble { bias, trees, effects, gains: Vec::new() }
}
