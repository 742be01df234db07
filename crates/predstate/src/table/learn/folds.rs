//! The rows that a learner trains on, and those that it makes its choices on.

use rand::seq::SliceRandom;

use crate::learn::folds::{FOLDS, Fold, copies, deal};
use crate::random::{Random, stream};
use crate::table::rows::{CodedRows, SparseRows};

/// Folds are added until they hold this many rows out: enough to tell close settings apart.
const ENOUGH_HELD_OUT: usize = 1500;
/// Past this, more held-out rows would only take time.
const MOST_HELD_OUT: usize = 20_000;

/// Rows to train on.
pub(super) struct TrainingRows {
    /// The distinct rows of codes, with weights.
    pub rows: CodedRows,
    /// The same as lists.
    pub sparse: SparseRows,
    /// The distinct rows with their numbers, if they have any.
    numbered: Option<CodedRows>,
}

impl TrainingRows {
    pub fn new(rows: &CodedRows) -> Self {
        let numbered = (rows.width > 0).then(|| rows.distinct().0);
        let rows =
            numbered.as_ref().map_or_else(|| rows.distinct(), |rows| rows.coded().distinct()).0;
        Self { sparse: SparseRows::new(&rows), rows, numbered }
    }

    /// The distinct rows, with whatever numbers they have.
    pub fn whole(&self) -> &CodedRows {
        self.numbered.as_ref().unwrap_or(&self.rows)
    }
}

/// Rows to train on, and distinct rows to judge by.
pub(super) struct RowFold {
    pub train: TrainingRows,
    pub held_out: CodedRows,
}

/// All the training rows, and splits to choose settings on. A single row leaves no split.
pub(super) struct Splits {
    pub all: TrainingRows,
    pub folds: Vec<RowFold>,
    /// Whether the only fold trains on all the rows.
    pub validated: bool,
}

impl Splits {
    pub fn new(rows: &CodedRows, validation: Option<&CodedRows>, seed: u64) -> Self {
        let split = |train: &CodedRows, held_out: &CodedRows| RowFold {
            train: TrainingRows::new(train),
            held_out: held_out.distinct().0,
        };
        let folds = match validation {
            Some(validation) => vec![split(rows, validation)],
            None => {
                folds(rows, &mut stream(seed, 0)).map(|f| split(&f.train, &f.held_out)).collect()
            }
        };
        Self { all: TrainingRows::new(rows), folds, validated: validation.is_some() }
    }

    /// The held-out rows of every fold, end to end, each as its fold's rows and its index there.
    pub fn held_out(&self) -> impl Iterator<Item = (&CodedRows, usize)> {
        self.folds
            .iter()
            .flat_map(|fold| (0..fold.held_out.len()).map(move |row| (&fold.held_out, row)))
    }

    /// The weights of those rows.
    pub fn held_out_weights(&self) -> Vec<f64> {
        self.held_out().map(|(rows, row)| rows.weights[row]).collect()
    }

    /// The mean of a score for each of those rows.
    pub fn mean(&self, scores: &[f64]) -> Option<f64> {
        let weights = self.held_out_weights();
        (!weights.is_empty())
            .then(|| crate::kernel::dot(&weights, scores) / weights.iter().sum::<f64>())
    }
}

/// As many folds of the shuffled rows as hold out enough.
fn folds(rows: &CodedRows, random: &mut Random) -> impl Iterator<Item = Fold<CodedRows>> + use<> {
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.shuffle(random);
    let rows = rows.select(order);
    let copies = copies(&rows.weights);
    let units = copies.iter().sum::<f64>() as usize;
    let parts = FOLDS.max(units / MOST_HELD_OUT).min(units).min(rows.len().max(FOLDS));
    let fold = move |part| {
        let held = deal(&rows.weights, &copies, part, parts);
        Fold::holding(&rows.weights, &held, |chosen| rows.reweighted(chosen))
    };
    let used = (ENOUGH_HELD_OUT * parts).div_ceil(units).min(parts);
    (0..used).map(fold).filter(|fold| fold.train.len().min(fold.held_out.len()) > 0)
}
