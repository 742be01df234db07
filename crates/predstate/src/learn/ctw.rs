//! Context-tree weighting, with its depth and smoothing chosen on held-out data.

use rayon::prelude::*;

use super::{Fold, Learned, Task};
use crate::data::Sequence;
use crate::infer::score::total_loss;
use crate::model::context_tree::{CONTEXTS, ContextCounts, Smoothing};
use crate::model::{ContextTree, Predictor};
use crate::wording::counted;
use crate::{ErrorKind, Progress, Result};

/// The depths tried, in order.
const DEPTHS: [usize; 10] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32];
/// One depth that gains nothing is no proof: an event may depend on the one before the last.
const PATIENCE: usize = 2;
/// A deeper tree must lower the loss by this share to be worth its size.
const WORTHWHILE_GAIN: f64 = 1e-3;
/// The smoothing with nothing held out, and where the search starts.
pub const SMOOTHING: Smoothing = Smoothing { strength: 1.0, weighted: true };
/// The search doubles or halves the strength at most this often.
const STRENGTH_DOUBLINGS: usize = 5;
/// The choices are made on folds that hold this many training steps between them...
const SEARCHED_STEPS: usize = 200_000;
/// ...and then tried on folds that hold this many.
const TRIED_STEPS: usize = 1_000_000;

/// A tree for each of the first folds, and their loss on what those hold out.
struct FoldTrees {
    trees: Vec<ContextTree>,
    smoothing: Smoothing,
    loss: f64,
}

/// Learns a context tree.
pub fn learn(task: &Task) -> Result<Learned> {
    let affordable =
        |steps: usize| (steps / task.data.symbols().len().max(1)).max(1).min(task.folds.len());
    let (folds, later) = task.folds[..affordable(TRIED_STEPS)].split_at(affordable(SEARCHED_STEPS));
    let progress = task.progress.part(0.0..0.6);
    let (depth, mut trial) = match task.settings.depth {
        Some(depth) => (depth, FoldTrees::new(folds, depth, &progress)?),
        None => choose_depth(folds, &progress)?,
    };
    let progress = task.progress.part(0.6..1.0);
    let count = |data| ContextCounts::of(data, depth, &progress);
    let others: Vec<_> =
        [task.data].into_iter().chain(later.iter().map(|fold| &fold.train)).collect();
    let (counts, chosen) = rayon::join(
        || others.into_par_iter().map(count).collect::<Result<Vec<_>>>(),
        || trial.choose_strength(folds, &progress),
    );
    let smoothing = chosen.map(|()| trial.smoothing)?;
    let mut trees: Vec<_> =
        counts?.into_par_iter().map(|counts| counts.to_tree(smoothing)).collect();
    let (tree, trials) =
        (trees.remove(0), trial.trees.into_iter().chain(trees).map(Predictor::from));
    let choice = format!(
        "a tree of {}, each of up to {}, with smoothing {}",
        counted(tree.contexts(), "context"),
        counted(depth, "step"),
        smoothing.strength
    );
    Ok(Learned::new(tree, trials.collect(), vec![choice]))
}

fn choose_depth(folds: &[Fold], progress: &Progress) -> Result<(usize, FoldTrees)> {
    let part = |index: usize| {
        progress.part(index as f64 / DEPTHS.len() as f64..(index + 1) as f64 / DEPTHS.len() as f64)
    };
    let (mut best_index, mut best) = (0, FoldTrees::new(folds, DEPTHS[0], &part(0))?);
    let lengths = folds.iter().flat_map(|fold| fold.train.iter().map(Sequence::len));
    let longest = lengths.max().unwrap_or(0);
    // Once a context can hold every sequence, a deeper tree is the same tree.
    let depths =
        DEPTHS.iter().enumerate().skip(1).take_while(|&(index, _)| DEPTHS[index - 1] < longest);
    for (index, &depth) in depths {
        let trial = match FoldTrees::new(folds, depth, &part(index)) {
            Err(error) if error.kind() == ErrorKind::Limit => break,
            trial => trial?,
        };
        // The tree of all the data must fit too, and it is larger than a fold's.
        if trial.trees.iter().any(|tree| tree.contexts() > CONTEXTS.most / 2) {
            break;
        }
        if trial.loss < best.loss * (1.0 - WORTHWHILE_GAIN) {
            (best_index, best) = (index, trial);
        } else if index >= best_index + PATIENCE {
            break;
        }
    }
    Ok((DEPTHS[best_index], best))
}

impl FoldTrees {
    fn new(folds: &[Fold], depth: usize, progress: &Progress) -> Result<Self> {
        let tree =
            |fold: &Fold| Ok(ContextCounts::of(&fold.train, depth, progress)?.to_tree(SMOOTHING));
        let trees = folds.par_iter().map(tree).collect::<Result<Vec<_>>>()?;
        let loss =
            trees.iter().zip(folds).map(|(tree, fold)| total_loss(tree, &fold.held_out)).sum();
        progress.report("counting", 1.0)?;
        Ok(Self { trees, smoothing: SMOOTHING, loss })
    }

    /// Doubles the strength, and then halves it, while the loss falls.
    fn choose_strength(&mut self, folds: &[Fold], progress: &Progress) -> Result<()> {
        for factor in [2.0, 0.5] {
            for _ in 0..STRENGTH_DOUBLINGS {
                progress.report("smoothing", 0.0)?;
                let smoothing =
                    Smoothing { strength: self.smoothing.strength * factor, ..SMOOTHING };
                let smoothed = self.trees.par_iter_mut().zip(folds).map(|(tree, fold)| {
                    tree.smooth(smoothing);
                    total_loss(tree, &fold.held_out)
                });
                let loss = smoothed.collect::<Vec<_>>().iter().sum();
                if loss >= self.loss {
                    break;
                }
                (self.smoothing, self.loss) = (smoothing, loss);
            }
        }
        self.trees.par_iter_mut().for_each(|tree| tree.smooth(self.smoothing));
        Ok(())
    }
}
