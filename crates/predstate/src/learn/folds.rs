use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use rayon::prelude::*;

use crate::data::{Sequence, Sequences};

const FOLDS: usize = 5;
/// With this many held-out steps a loss is known to a fraction of a percent, so one fold serves.
const AMPLE_HELD_OUT: f64 = 200_000.0;
/// With fewer sequences than this, long ones are cut instead of being held out whole.
const FEW_SEQUENCES: f64 = 10.0;
/// A cut shorter than this says more about where it starts than about the model.
const SHORTEST_CUT: usize = 20;

/// One split of the training data.
#[derive(Clone, Debug)]
pub struct Fold {
    /// What a trial model trains on.
    pub train: Sequences,
    /// What it is judged on.
    pub held_out: Sequences,
}

/// Each distinct sequence once with its total weight, in an order that only the seed decides.
pub(super) fn merge_and_shuffle(data: &Sequences, seed: u64) -> Sequences {
    let content = |index| data.get(index).key();
    let hasher = FixedState::with_seed(seed);
    let counted = (0..data.len()).into_par_iter().filter(|&index| data.weights()[index] > 0.0);
    let mut order: Vec<_> = counted.map(|index| (hasher.hash_one(content(index)), index)).collect();
    order.par_sort_unstable();
    let copies = order.chunk_by(|a, b| a.0 == b.0 && content(a.1) == content(b.1));
    data.with(copies.map(|copies| Sequence {
        weight: copies.iter().map(|&(_, index)| data.weights()[index]).sum(),
        ..data.get(copies[0].1)
    }))
}

/// Splits that hold out different parts, the first of a stream's being its last stretch.
pub(super) fn split(data: &Sequences) -> Vec<Fold> {
    let steps = data.symbols().len() as f64;
    let parts = FOLDS.max((steps / AMPLE_HELD_OUT) as usize);
    let count = if steps / parts as f64 >= AMPLE_HELD_OUT { 1 } else { FOLDS };
    let few = data.weights().iter().map(|weight| weight.ceil()).sum::<f64>() < FEW_SEQUENCES;
    let long = data.symbols().len() >= data.len() * FOLDS * SHORTEST_CUT;
    let fold = |index| match data.is_stream() || (few && long) {
        true => by_position(data, parts - 1 - index, parts),
        false => by_sequence(data, index, parts),
    };
    let has_steps =
        |part: &Sequences| part.symbols().iter().any(|&symbol| !part.shape().is_missing(symbol));
    (0..count)
        .map(fold)
        .filter(|fold| has_steps(&fold.train) && has_steps(&fold.held_out))
        .collect()
}

fn by_position(data: &Sequences, part: usize, parts: usize) -> Fold {
    let cut =
        |sequence: Sequence| (sequence.len() * part / parts, sequence.len() * (part + 1) / parts);
    let around = data.iter().flat_map(|sequence| {
        let (from, to) = cut(sequence);
        [sequence.slice(0..from), sequence.slice(to..sequence.len())]
    });
    Fold {
        train: data.with(around.filter(|piece| !piece.is_empty())),
        held_out: data
            .with(data.iter().map(|sequence| sequence.slice(cut(sequence).0..cut(sequence).1))),
    }
}

/// Deals the sequences out in turn. A whole weight is dealt as that many copies.
fn by_sequence(data: &Sequences, part: usize, parts: usize) -> Fold {
    let dealt_before = |turn: f64| ((turn + (parts - 1 - part) as f64) / parts as f64).floor();
    let mut turn = 0.0;
    let held = |&weight: &f64| {
        let copies = if weight.fract() == 0.0 { weight } else { 1.0 };
        let dealt = dealt_before(turn + copies) - dealt_before(turn);
        turn = (turn + copies) % parts as f64;
        dealt * (weight / copies)
    };
    let held: Vec<f64> = data.weights().iter().map(held).collect();
    let reweighted = |weight: fn(f64, f64) -> f64| {
        let all = data
            .iter()
            .zip(&held)
            .map(|(whole, &held)| Sequence { weight: weight(whole.weight, held), ..whole });
        data.with(all.filter(|sequence| sequence.weight > 0.0))
    };
    Fold { train: reweighted(|whole, held| whole - held), held_out: reweighted(|_, held| held) }
}
