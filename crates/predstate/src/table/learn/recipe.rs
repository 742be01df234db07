//! One way to make a part of an average, and the making of it.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::chow_liu::{Vote, chow_liu};
use super::folds::TrainingRows;
use super::nbe::{Em, pass_work, random_start};
use super::online_em::{OnlineEm, batches, work};
use super::{LiddShape, TableLearner};
use crate::kernel::likeliest;
use crate::random::{Random, stream};
use crate::table::Nbe;
use crate::table::messages::TreeLayout;
use crate::table::mixture::TablePart;
use crate::table::packed::PackedNbe;
use crate::table::tree::Tree;
use crate::wording::counted;
use crate::{Progress, Result, limits};

/// The passes of the latent class model from which a LiDD starts.
const START_PASSES: usize = 20;
/// The step of online EM falls from the first to the last of these.
const STEPS: (f64, f64) = (1.0, 0.1);
/// The classes within which [`PartKind::TreeWithinClasses`] measures information.
const GROUPS: usize = 4;
/// A tree is found from a sample with about this many pairs of unusual cells.
const MOST_PAIRS: f64 = 1e8;

/// What a part is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum PartKind {
    Classes,
    /// A LiDD on the tree of mutual information.
    Tree,
    /// A LiDD on the tree of the information that a few latent classes leave unexplained.
    TreeWithinClasses,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Recipe {
    pub kind: PartKind,
    pub states: usize,
    pub prior: f64,
    pub passes: usize,
}

/// A part, and about how many multiply-adds it took.
pub(super) struct Made {
    pub part: TablePart,
    pub work: f64,
}

impl Recipe {
    /// Learns a part. Each `index` has its own start and its own resampled tree.
    pub fn make(
        self,
        sample: &TrainingRows,
        learner: &TableLearner,
        index: u64,
        progress: &Progress,
    ) -> Result<Made> {
        let TrainingRows { rows, sparse, .. } = sample;
        let random = &mut stream(learner.seed, (1 << 32) + index);
        if self.kind == PartKind::Classes {
            let nbe = self.classes(sample, self.states, self.passes, random, progress)?;
            let part = TablePart::PackedClasses(PackedNbe::new(&nbe));
            return Ok(Made { part, work: self.class_work(sample) * self.passes as f64 });
        }
        let mut votes = votes(sample, Some(random));
        if self.kind == PartKind::TreeWithinClasses {
            let memberships =
                self.classes(sample, GROUPS, 10, random, progress)?.memberships(sparse);
            votes.iter_mut().for_each(|vote| vote.group = likeliest(memberships.row(vote.row)));
        }
        let tree = match learner.shape {
            LiddShape::Tree => chow_liu(sparse, &votes, progress)?,
            LiddShape::Chain => Tree::chain(rows.columns()),
        };
        self.make_on(tree, sample, random, progress)
    }

    /// Learns a LiDD on a given tree.
    pub fn make_on(
        self,
        tree: Tree,
        sample: &TrainingRows,
        random: &mut Random,
        progress: &Progress,
    ) -> Result<Made> {
        let TrainingRows { rows, sparse, .. } = sample;
        let layout = TreeLayout::new(tree, rows.sizes.clone(), self.states);
        limits::PARAMETERS
            .check(layout.len())
            .map_err(|e| e.help(hint!("ask for fewer with {states}")))?;
        let start = self.classes(sample, self.states, START_PASSES, random, progress)?;
        let mut batches = batches(rows, &layout, random);
        let mut em =
            OnlineEm::new(&layout, &start, &sparse.marginals, rows.total_weight(), self.prior);
        for pass in 0..self.passes {
            let step = STEPS.0 + (STEPS.1 - STEPS.0) * pass as f64 / self.passes as f64;
            batches.shuffle(random);
            em.pass(&batches, step as f32, progress)?;
        }
        let work = work(&layout, &batches) * self.passes as f64
            + self.class_work(sample) * START_PASSES as f64;
        Ok(Made { part: TablePart::Tree(em.model()), work })
    }

    fn classes(
        self,
        sample: &TrainingRows,
        count: usize,
        iterations: usize,
        random: &mut Random,
        progress: &Progress,
    ) -> Result<Nbe> {
        let em = Em { prior: self.prior, iterations, tolerance: 1e-4 };
        Ok(em.run(random_start(sample, count, random), &sample.sparse, progress)?.0)
    }

    fn class_work(self, sample: &TrainingRows) -> f64 {
        8.0 * pass_work(&sample.sparse) * self.states as f64
    }

    /// In words, for `count` parts.
    pub fn describe(self, count: usize, shape: LiddShape) -> String {
        let Self { kind, states, prior, passes } = self;
        if kind == PartKind::Classes {
            let (models, classes) =
                (counted(count, "latent class model"), counted(states, "class"));
            return format!("{models} of {classes}, prior {prior}");
        }
        let within = if kind == PartKind::TreeWithinClasses { " found within classes" } else { "" };
        let (trees, states) = (counted(count, &shape.to_string()), counted(states, "state"));
        format!("{trees}{within}, {states} a column, prior {prior}, {passes} passes")
    }
}

/// The rows that a tree is found from: evenly thinned if there are many, and if there is a
/// generator, with random weights as in a bootstrap.
pub(super) fn votes(sample: &TrainingRows, mut random: Option<&mut Random>) -> Vec<Vote> {
    let rows = &sample.sparse;
    let pairs: f64 = (0..rows.len()).map(|row| (rows.row(row).len() as f64).powi(2)).sum();
    let stride = (pairs / MOST_PAIRS).ceil().max(1.0) as usize;
    let first = random.as_mut().map_or(0, |random| random.random_range(0..stride.min(rows.len())));
    let vote = |row: usize| {
        let weight = rows.weights[row];
        let noise = random.as_mut().map_or(0.0, |random| random.random_range(-1.0..1.0));
        Vote { row, weight: weight + noise * weight.sqrt().min(weight), group: 0 }
    };
    (first..rows.len()).step_by(stride).map(vote).collect()
}
