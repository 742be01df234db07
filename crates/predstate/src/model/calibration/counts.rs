//! How far a case's counts of events are from those of the nearest normal case.
//!
//! The distance is Mahalanobis's, so it is small along what varies (how often a loop runs) and
//! vast across a rule that normal cases keep (as many `close` as `open`).

use std::sync::OnceLock;

use indexmap::IndexMap;

use crate::Matrix;
use crate::data::{MISSING, Sequence, Sequences, Shape};
use crate::kernel::{add_scaled, dot, matrix_times_vector, vector_times_matrix};

/// The commonest events are counted one by one, and the rest together.
const COUNTED_EVENTS: usize = 62;
/// The commonest vectors of counts stand for all, which bounds the file and the time a case.
const PROTOTYPES: usize = 512;
/// Enough distinct cases to estimate a covariance of this size.
pub const CASES_READ: usize = 20_000;
/// Added to each direction's sum of squares: a rule never broken counts as broken by this
/// share of one case, so breaking it is rarer than anything that was seen.
const RIDGE: f64 = 0.01;
/// Bounds the entries of a whitening matrix, so that no distance overflows.
const LARGEST_ENTRY: f64 = 1e100;

/// The counts of events in normal cases.
#[derive(Clone, Debug)]
pub(crate) struct CountProfile {
    /// Each event's column. After those of `counted` come "rare" and "never seen".
    pub(crate) columns: Vec<u8>,
    pub(crate) counted: Vec<u32>,
    pub(crate) prototypes: Vec<Vec<u32>>,
    /// `(Σ + Σ²)^(−½)`, for the covariance `Σ` of the counts.
    pub(crate) whitening: Matrix,
    pub(crate) mean_length: f64,
    pub(crate) longest: usize,
    pub(crate) whitened: OnceLock<(Matrix, Vec<f64>)>,
}

/// A case beside the normal case whose counts are nearest.
#[derive(Clone)]
pub(crate) struct Nearest {
    /// `ln(1 + distance²)`, in nats: the log loss of a heavy-tailed distribution.
    pub surprise: f64,
    counts: Vec<u32>,
}

impl CountProfile {
    /// Whether a sequence's counts are final: it has ended, and no event is missing.
    pub fn applies(shape: Shape, sequence: Sequence) -> bool {
        shape.end().is_some_and(|end| sequence.symbols.last() == Some(&end))
            && !sequence.symbols.contains(&MISSING)
    }

    /// The profile of the finished cases, if there are any.
    pub fn of(data: &Sequences) -> Option<Self> {
        let shape = data.shape();
        let cases =
            data.with(data.iter().filter(|&case| Self::applies(shape, case)).take(CASES_READ));
        let weight: f64 = cases.weights().iter().sum();
        if weight <= 0.0 {
            return None;
        }
        let mut profile = Self::with_columns(&data.symbol_counts()[..shape.events()]);
        let mut vectors = IndexMap::<_, f64>::new();
        for case in cases.iter() {
            *vectors.entry(profile.counts(case)).or_default() += case.weight;
        }
        vectors.sort_by(|_, a, _, b| b.total_cmp(a));
        profile.whitening = whitening(&vectors, profile.width(), weight)?;
        profile.prototypes = vectors.into_keys().take(PROTOTYPES).collect();
        profile.mean_length = cases.weighted_steps() / weight;
        profile.longest = cases.iter().map(Sequence::len).max()?;
        profile.is_sound(shape).then_some(profile)
    }

    fn with_columns(totals: &[f64]) -> Self {
        let mut counted: Vec<u32> = (0..).zip(totals).filter(|e| *e.1 > 0.0).map(|e| e.0).collect();
        counted.sort_by(|&a, &b| totals[b as usize].total_cmp(&totals[a as usize]));
        counted.truncate(COUNTED_EVENTS);
        let pooled = |&total: &f64| counted.len() as u8 + u8::from(total == 0.0);
        let mut columns: Vec<u8> = totals.iter().map(pooled).collect();
        (0..).zip(&counted).for_each(|(column, &event)| columns[event as usize] = column);
        let (prototypes, whitening, whitened) = Default::default();
        Self { columns, counted, prototypes, whitening, mean_length: 1.0, longest: 1, whitened }
    }

    fn width(&self) -> usize {
        self.counted.len() + 2
    }

    /// Adds an event to a case's counts, which start empty.
    pub fn count(&self, counts: &mut Vec<u32>, event: u32) {
        counts.resize(self.width(), 0);
        let column = self.columns.get(event as usize);
        let count = &mut counts[column.map_or(self.width() - 1, |&column| column.into())];
        *count = count.saturating_add(1);
    }

    /// The counts of a sequence that the profile [`applies`](Self::applies) to.
    pub fn counts(&self, finished: Sequence) -> Vec<u32> {
        let mut counts = vec![0; self.width()];
        finished.symbols[..finished.len() - 1].iter().for_each(|&own| self.count(&mut counts, own));
        counts
    }

    fn whiten(&self, counts: &[u32]) -> Vec<f64> {
        let mut whitened = vec![0.0; self.width()];
        vector_times_matrix(&as_numbers(counts), &self.whitening, &mut whitened);
        whitened
    }

    /// Finds the normal counts that are nearest to those of a finished case.
    pub fn nearest(&self, counts: Vec<u32>) -> Nearest {
        let (prototypes, norms) = self.whitened.get_or_init(|| {
            let rows: Vec<_> = self.prototypes.iter().map(|counts| self.whiten(counts)).collect();
            let norms = rows.iter().map(|row| dot(row, row)).collect();
            (Matrix::new(rows.len(), self.width(), rows.concat()), norms)
        });
        let steps = 1.0 + as_numbers(&counts).iter().sum::<f64>();
        let (own, mut products) = (self.whiten(&counts), vec![0.0; norms.len()]);
        matrix_times_vector(prototypes, &own, &mut products);
        let gaps = norms.iter().zip(products).map(|(norm, product)| norm - 2.0 * product);
        let prototype = gaps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(i, _)| i);
        let squares = own.iter().zip(prototypes.row(prototype)).map(|(a, b)| (a - b).powi(2));
        // A long case is far from every other for its length alone, so its distance is scaled back.
        // Past the longest normal case it fades, until only a broken rule is left of it.
        let times = |length: f64| (steps / length).max(1.0);
        let scale = times(self.mean_length) * times(self.longest as f64).powi(2);
        Nearest { surprise: (squares.sum::<f64>() / (scale * scale)).ln_1p(), counts }
    }

    /// Each counted event that differs from the normal case that is the fewest events away, with
    /// its count and that case's. Those that vary least in normal cases come first.
    pub fn differences(&self, nearest: &Nearest) -> Vec<(u32, u32, u32)> {
        let own = &nearest.counts;
        let events_away = |normal: &&Vec<u32>| -> u64 {
            own.iter().zip(*normal).map(|(a, b)| u64::from(a.abs_diff(*b))).sum()
        };
        let normal = self.prototypes.iter().min_by_key(events_away).unwrap_or(own);
        let rigidity = |column| dot(self.whitening.row(column), self.whitening.row(column));
        let mut columns: Vec<_> =
            (0..self.counted.len()).filter(|&i| own[i] != normal[i]).collect();
        columns.sort_by(|&a, &b| rigidity(b).total_cmp(&rigidity(a)));
        columns.into_iter().map(|i| (self.counted[i], own[i], normal[i])).collect()
    }

    pub(super) fn is_sound(&self, shape: Shape) -> bool {
        let width = self.width();
        self.columns.len() == shape.events()
            && self.columns.iter().all(|&column| usize::from(column) < width)
            && self.counted.iter().all(|&event| (event as usize) < shape.events())
            && (1..=PROTOTYPES).contains(&self.prototypes.len())
            && self.prototypes.iter().all(|counts| counts.len() == width)
            && (self.whitening.rows(), self.whitening.columns()) == (width, width)
            && self.whitening.values().iter().all(|entry| entry.abs() < LARGEST_ENTRY)
            && self.mean_length > 0.0
    }
}

fn as_numbers(counts: &[u32]) -> Vec<f64> {
    counts.iter().copied().map(f64::from).collect()
}

/// `V·diag(λ + λ²)^(−½)`, from the eigenvectors and eigenvalues of the vectors' covariance. The `λ²`
/// discounts directions that vary by more than an event: they hold no rule, and have long tails.
fn whitening(vectors: &IndexMap<Vec<u32>, f64>, width: usize, weight: f64) -> Option<Matrix> {
    let (mut mean, mut scatter) = (vec![0.0; width], Matrix::zeros(width, width));
    vectors.iter().for_each(|(own, share)| add_scaled(&mut mean, share / weight, &as_numbers(own)));
    for (own, share) in vectors {
        let mut centred = as_numbers(own);
        add_scaled(&mut centred, -1.0, &mean);
        (0..width).for_each(|i| add_scaled(scatter.row_mut(i), share * centred[i], &centred));
    }
    let eigen = scatter.symmetric_eigen()?;
    let deviation = |j: usize| {
        let variance = (eigen.values[j].max(0.0) + RIDGE) / weight;
        (variance * (1.0 + variance)).sqrt()
    };
    Some(Matrix::from_fn(width, width, |i, j| eigen.vectors[(i, j)] / deviation(j)))
}
