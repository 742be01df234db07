//! Cross-validation: which data each fold holds out.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use rayon::prelude::*;

use crate::data::{Sequence, Sequences};

/// The usual number of parts that data is split into.
pub(crate) const FOLDS: usize = 5;
/// With this many held-out steps a loss is known to a fraction of a percent, so one fold serves.
const AMPLE_HELD_OUT: f64 = 200_000.0;
/// With fewer sequences than this, long ones are cut instead of being held out whole.
const FEW_SEQUENCES: f64 = 10.0;
/// A cut shorter than this says more about where it starts than about the model.
const SHORTEST_CUT: usize = 20;

/// One split of the training data.
#[derive(Clone, Debug)]
pub struct Fold<Data = Sequences> {
    /// What the fold's model trains on.
    pub train: Data,
    /// What it is judged on.
    pub held_out: Data,
}

/// Steps of a case that a fold's model did not train on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct HeldOutSteps {
    pub case: usize,
    /// The whole case, with its end, unless long sequences were cut.
    pub steps: Range<usize>,
    pub fold: usize,
}

/// How many independent cases or rows each weight stands for. Whole weights count copies. If any
/// is not whole, all are shares, and each stands for one.
pub(crate) fn copies(weights: &[f64]) -> Vec<f64> {
    let are_counts = weights.iter().all(|weight| weight.fract() == 0.0);
    weights.iter().map(|&own| if are_counts { own } else { f64::from(own > 0.0) }).collect()
}

/// Deals the copies of shuffled items out in turn, and returns how much of each item's weight one
/// of the `parts` gets. A single copy thus goes to one part whole, whatever its weight.
pub(crate) fn deal(weights: &[f64], copies: &[f64], part: usize, parts: usize) -> Vec<f64> {
    let dealt_before = |turn: f64| ((turn + (parts - 1 - part) as f64) / parts as f64).floor();
    let mut turn = 0.0;
    let share = |(&weight, &copies): (&f64, &f64)| {
        let dealt = dealt_before(turn + copies) - dealt_before(turn);
        turn = (turn + copies) % parts as f64;
        if dealt == copies { weight } else { dealt * (weight / copies) }
    };
    weights.iter().zip(copies).map(share).collect()
}

impl<Data> Fold<Data> {
    /// The fold that holds out `held` of the items' `weights`. `select` makes the data of some
    /// items, given by index, with new weights.
    pub(crate) fn holding(
        weights: &[f64],
        held: &[f64],
        select: impl Fn(&mut dyn Iterator<Item = (usize, f64)>) -> Data,
    ) -> Self {
        let counts = |&(_, weight): &(usize, f64)| weight > 0.0;
        let kept = weights.iter().zip(held).map(|(whole, held)| whole - held);
        Self {
            train: select(&mut kept.enumerate().filter(counts)),
            held_out: select(&mut held.iter().copied().enumerate().filter(counts)),
        }
    }
}

impl Fold {
    /// Whether both sides have a step to learn from or to judge.
    pub(super) fn has_steps(&self) -> bool {
        [&self.train, &self.held_out]
            .iter()
            .all(|side| side.symbols().iter().any(|&symbol| !side.shape().is_missing(symbol)))
    }

    /// Held-out data as the fold's model should take it: an event that only it holds is unseen, as
    /// a new event is to the model of all the data.
    pub(crate) fn with_unseen(&self, held_out: &Sequences) -> Sequences {
        let (shape, counts) = (held_out.shape(), self.train.symbol_counts());
        let is_new = |symbol: u32| counts[..shape.events()].get(symbol as usize) == Some(&0.0);
        let rename = |&symbol: &u32| if is_new(symbol) { shape.symbols as u32 } else { symbol };
        Sequences::from_parts(
            shape,
            held_out.symbols().iter().map(rename).collect(),
            held_out.actions().to_vec(),
            held_out.offsets().to_vec(),
            held_out.weights().to_vec(),
        )
        .as_stream(held_out.is_stream())
    }
}

/// Each distinct sequence once with its total weight, in an order that only the seed decides, and
/// the [`copies`] of each.
pub(super) fn merge_and_shuffle(data: &Sequences, seed: u64) -> (Sequences, Vec<f64>) {
    let content = |index| data.get(index).key();
    let hasher = FixedState::with_seed(seed);
    let counted = (0..data.len()).into_par_iter().filter(|&index| data.weights()[index] > 0.0);
    let mut order: Vec<_> = counted.map(|index| (hasher.hash_one(content(index)), index)).collect();
    order.par_sort_unstable();
    let groups = || order.chunk_by(|a, b| a.0 == b.0 && content(a.1) == content(b.1));
    let sum = |of: &[f64], group: &[(u64, usize)]| group.iter().map(|&(_, index)| of[index]).sum();
    let merged = |group| Sequence { weight: sum(data.weights(), group), ..data.get(group[0].1) };
    let copies = copies(data.weights());
    (data.with(groups().map(merged)), groups().map(|group| sum(&copies, group)).collect())
}

/// Splits merged data whose rows are no longer known, as a fold's own training data is.
pub(super) fn split(data: &Sequences) -> Vec<Fold> {
    split_copies(data, &rounded_copies(data))
}

fn rounded_copies(data: &Sequences) -> Vec<f64> {
    data.weights().iter().map(|weight| weight.round().max(1.0)).collect()
}

/// Splits that hold out different parts, the first of a stream's being its last stretch.
pub(super) fn split_copies(data: &Sequences, copies: &[f64]) -> Vec<Fold> {
    let parts = parts(data);
    let is_ample = data.symbols().len() as f64 / parts as f64 >= AMPLE_HELD_OUT;
    let count = if is_ample { 1 } else { FOLDS };
    let few = copies.iter().sum::<f64>() < FEW_SEQUENCES;
    let long = data.symbols().len() >= data.len() * FOLDS * SHORTEST_CUT;
    let fold = |index| match data.is_stream() || (few && long) {
        true => by_position(data, parts - 1 - index, parts),
        false => by_sequence(data, copies, index, parts),
    };
    (0..count).map(fold).filter(Fold::has_steps).collect()
}

/// Two folds, each of which holds out what the other trains on.
pub(super) fn halves(data: &Sequences, are_cuts: bool) -> Vec<Fold> {
    let half = |part| match are_cuts {
        true => by_position(data, 1 - part, 2),
        false => by_sequence(data, &rounded_copies(data), part, 2),
    };
    (0..2).map(half).filter(Fold::has_steps).collect()
}

/// The number of parts that [`split_copies`] makes of data.
pub(super) fn parts(data: &Sequences) -> usize {
    FOLDS.max((data.symbols().len() as f64 / AMPLE_HELD_OUT) as usize)
}

fn cut(sequence: Sequence, part: usize, parts: usize) -> Range<usize> {
    sequence.len() * part / parts..sequence.len() * (part + 1) / parts
}

fn by_position(data: &Sequences, part: usize, parts: usize) -> Fold {
    let around = data.iter().flat_map(|sequence| {
        let Range { start, end } = cut(sequence, part, parts);
        [sequence.slice(0..start), sequence.slice(end..sequence.len())]
    });
    Fold {
        train: data.with(around.filter(|piece| !piece.is_empty())),
        held_out: data.with(data.iter().map(|own| own.slice(cut(own, part, parts)))),
    }
}

fn by_sequence(data: &Sequences, copies: &[f64], part: usize, parts: usize) -> Fold {
    Fold::holding(data.weights(), &deal(data.weights(), copies, part, parts), |chosen| {
        data.with(chosen.map(|(index, weight)| Sequence { weight, ..data.get(index) }))
    })
}

/// Finds the held-out steps of `cases`, which were merged into `data` and split into `folds`.
pub(super) fn held_out_steps(
    cases: &Sequences,
    data: &Sequences,
    folds: &[Fold],
) -> Vec<HeldOutSteps> {
    let index_of: HashMap<_, _> = data.iter().map(Sequence::key).zip(0_usize..).collect();
    let counted = cases.iter().enumerate().filter(|(_, own)| own.weight > 0.0);
    let counted = counted.filter_map(|(case, own)| Some((case, own, *index_of.get(&own.key())?)));
    let cuts = cuts(data, folds, parts(data));
    if !cuts.is_empty() {
        let of_case = |(case, _, index): (usize, Sequence, usize)| {
            let own = cuts.iter().map(move |of_fold| of_fold[index].clone()).enumerate();
            own.map(move |(fold, steps)| HeldOutSteps { case, steps, fold })
        };
        return counted.flat_map(of_case).filter(|own| !own.steps.is_empty()).collect();
    }
    // For each distinct sequence, the weight in each fold, and then the weight in none.
    let width = folds.len() + 1;
    let mut due = vec![0.0_f64; data.len() * width];
    data.weights().iter().zip(0..).for_each(|(&all, index)| due[(index + 1) * width - 1] = all);
    for (fold, Fold { held_out, .. }) in folds.iter().enumerate() {
        for own in held_out.iter() {
            let index = index_of[&own.key()];
            due[index * width + fold] += own.weight;
            due[(index + 1) * width - 1] -= own.weight;
        }
    }
    // Each copy goes to the fold that is furthest behind (Sainte-Laguë), so that every fold's
    // copies are spread through the log.
    let mut given = vec![0.0_f64; due.len()];
    let place = |(case, own, index): (usize, Sequence, usize)| {
        let claim = |fold: usize| {
            due[index * width + fold] / (2.0 * given[index * width + fold] + own.weight)
        };
        let fold = (0..width).rev().max_by(|&a, &b| claim(a).total_cmp(&claim(b)))?;
        given[index * width + fold] += own.weight;
        (fold < folds.len()).then_some(HeldOutSteps { case, steps: 0..own.len(), fold })
    };
    counted.filter_map(place).collect()
}

/// For each fold of a split into so many `parts`, the stretch of each sequence that it holds out.
/// There are none if the folds hold out whole sequences.
pub(super) fn cuts(data: &Sequences, folds: &[Fold], parts: usize) -> Vec<Vec<Range<usize>>> {
    // A fold with no steps is left out, so each one's part is found by what it holds.
    let mut unused = (0..parts).rev();
    let part_of = |fold: &Fold| {
        let held = || fold.held_out.iter().zip(data.iter());
        unused.find(|&part| {
            held().all(|(own, whole)| own.key() == whole.slice(cut(whole, part, parts)).key())
        })
    };
    let found = folds.iter().filter(|fold| is_cut(data, fold)).filter_map(part_of);
    found.map(|part| data.iter().map(|whole| cut(whole, part, parts)).collect()).collect()
}

/// Whether a fold holds out a stretch of every sequence, and not some of them whole.
pub(super) fn is_cut(data: &Sequences, fold: &Fold) -> bool {
    fold.held_out.weights() == data.weights()
        && fold.held_out.symbols().len() < data.symbols().len()
}
