//! The rows that a learner trains on, and those that it makes its choices on.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::random::{Random, stream};
use crate::table::rows::{Rows, Sparse};

const FOLDS: usize = 5;
/// Folds are added until they hold this many rows out: enough to tell close settings apart.
const ENOUGH_HELD_OUT: usize = 1500;
/// Past this, more held-out rows would only take time.
const MOST_HELD_OUT: usize = 20_000;

/// Distinct rows with weights, in both forms.
pub(super) struct Sample {
    pub rows: Rows,
    pub sparse: Sparse,
}

impl Sample {
    pub fn new(rows: &Rows) -> Self {
        let rows = rows.distinct().0;
        Self { sparse: Sparse::new(&rows), rows }
    }
}

pub(super) struct Fold {
    pub train: Sample,
    pub held_out: Sample,
}

/// All the training rows, and splits to choose settings on. A single row leaves no split.
pub(super) struct Task {
    pub all: Sample,
    pub folds: Vec<Fold>,
    /// Whether the only fold trains on all the rows.
    pub validated: bool,
}

impl Task {
    pub fn new(rows: &Rows, validation: Option<&Rows>, seed: u64) -> Self {
        let fold = |train: &Rows, held_out: &Rows| Fold {
            train: Sample::new(train),
            held_out: Sample::new(held_out),
        };
        let folds = match validation {
            Some(validation) => vec![fold(rows, validation)],
            None => splits(rows, &mut stream(seed, 0)).iter().map(|(a, b)| fold(a, b)).collect(),
        };
        Self { all: Sample::new(rows), folds, validated: validation.is_some() }
    }

    /// The weights of the held-out rows of every fold, end to end.
    pub fn held_out_weights(&self) -> Vec<f64> {
        self.folds.iter().flat_map(|fold| fold.held_out.rows.weights.iter().copied()).collect()
    }

    /// The mean of a score for each of those rows.
    pub fn mean(&self, scores: &[f64]) -> Option<f64> {
        let weights = self.held_out_weights();
        (!weights.is_empty())
            .then(|| crate::kernel::dot(&weights, scores) / weights.iter().sum::<f64>())
    }
}

/// Pairs of training and held-out rows. Whole-number weights count copies of a row, so they are
/// dealt among the folds as the copies would be; a row with any other weight goes to one fold.
fn splits(rows: &Rows, random: &mut Random) -> Vec<(Rows, Rows)> {
    let counts = rows.weights.iter().all(|weight| weight.fract() == 0.0);
    let units = if counts { rows.total_weight() as usize } else { rows.len() };
    let parts = FOLDS.max(units / MOST_HELD_OUT).min(units).min(rows.len().max(FOLDS));
    let used = (ENOUGH_HELD_OUT * parts).div_ceil(units).min(parts);
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.shuffle(random);
    let (mut held, mut next) = (vec![vec![0.0; rows.len()]; used], 0);
    for row in order {
        let weight = rows.weights[row];
        if counts && weight > 1.0 {
            // Each fold takes a binomial share of what the earlier ones left.
            let mut left = weight as u64;
            for (part, held) in held.iter_mut().enumerate() {
                let share = rand_distr::Binomial::new(left, 1.0 / (parts - part) as f64);
                let taken = random.sample(share.expect("a share is a probability"));
                (held[row], left) = (taken as f64, left - taken);
            }
        } else {
            held.get_mut(next % parts).into_iter().for_each(|held| held[row] = weight);
            next += 1;
        }
    }
    let split = |held: &Vec<f64>| {
        let side = |weight: &dyn Fn(usize) -> f64| {
            rows.reweighted((0..rows.len()).map(|row| (row, weight(row))).filter(|&(_, w)| w > 0.0))
        };
        (side(&|row| rows.weights[row] - held[row]), side(&|row| held[row]))
    };
    held.iter().map(split).filter(|(train, held_out)| train.len().min(held_out.len()) > 0).collect()
}
