//! From the values that describe a row to the bins that trees split on and the levels of effects.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;

/// The bin of a value that is not known. A tree averages over both sides of a split on it.
pub(super) const UNKNOWN: u8 = 63;
/// The most bins that hold a value, or the lack of one. A set of bins is a `u64`.
const BINS: usize = UNKNOWN as usize;
/// Categories past this rank share a bin. A split on more of them mostly finds noise.
const CATEGORIES: u32 = 30;
/// The level of a key that has no effect.
pub(super) const NO_LEVEL: u32 = u32::MAX;
/// Edges are quantiles of about this many values.
const VALUES_FOR_EDGES: usize = 8192;

/// Hears the description of a row: always the same columns, in the same order. Each column belongs
/// to an input, which is what a user would name, and is `None` where that is not known.
pub(crate) trait Sink {
    /// A number. NaN says that there is none, which is not the same as not knowing it.
    fn number(&mut self, input: usize, value: Option<f32>);
    /// A category, by its rank in frequency.
    fn category(&mut self, input: usize, rank: Option<u32>);
    /// The key of a random effect.
    fn key(&mut self, input: usize, key: Option<u64>);
}

/// A column that trees split on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Feature {
    pub input: usize,
    pub is_category: bool,
    /// Bin 0 is for NaN, and bin `1 + i` for a number that is above `i` edges.
    pub edges: Vec<f32>,
    /// The bins that training had. Any other counts as unknown.
    pub seen: u64,
}

/// A column of keys, each with an effect of its own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Grouping {
    pub input: usize,
    pub levels: IndexSet<u64, RandomState>,
}

/// How rows are encoded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Design {
    pub features: Vec<Feature>,
    pub groupings: Vec<Grouping>,
}

/// One encoded row.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub(super) bins: Vec<u8>,
    pub(super) levels: Vec<u32>,
}

/// Training rows as they were described, row after row.
#[derive(Default)]
pub(crate) struct Raw {
    /// The columns, as the first row showed them.
    design: Design,
    rows: usize,
    values: Vec<Option<f32>>,
    keys: Vec<Option<u64>>,
}

/// Encoded training rows.
pub(crate) struct Examples {
    pub design: Design,
    pub rows: usize,
    /// A row's bins lie together, for histograms.
    pub(super) bins: Vec<u8>,
    /// Each feature's bins, for splitting.
    pub(super) columns: Vec<Vec<u8>>,
    /// Each grouping's levels.
    pub(super) levels: Vec<Vec<u32>>,
}

impl Feature {
    #[inline]
    fn bin(&self, value: f32) -> u8 {
        match self.is_category {
            _ if value.is_nan() => 0,
            true => 1 + (value as u32).min(CATEGORIES) as u8,
            false => 1 + self.edges.partition_point(|&edge| edge < value) as u8,
        }
    }

    /// How many bins a histogram needs.
    pub(super) fn bins(&self) -> usize {
        (u64::BITS - self.seen.leading_zeros()) as usize
    }

    /// Chooses edges between the quantiles of a column, and returns its bins. Training takes an
    /// unknown value as none.
    fn learn(&mut self, values: impl ExactSizeIterator<Item = Option<f32>> + Clone) -> Vec<u8> {
        if !self.is_category {
            let spread = values.clone().step_by(values.len().div_ceil(VALUES_FOR_EDGES).max(1));
            let mut sorted: Vec<f32> = spread.flatten().filter(|value| value.is_finite()).collect();
            sorted.sort_unstable_by(f32::total_cmp);
            let runs: Vec<_> = sorted.chunk_by(|a, b| a == b).collect();
            let (mut left, mut filled) = (sorted.len(), 0);
            for (index, pair) in runs.windows(2).enumerate() {
                filled += pair[0].len();
                let bins_left = BINS - 1 - self.edges.len();
                let is_full = filled * bins_left >= left || runs.len() - index <= bins_left;
                if is_full && bins_left > 1 {
                    self.edges.push(pair[0][0].midpoint(pair[1][0]).min(pair[1][0].next_down()));
                    (left, filled) = (left - filled, 0);
                }
            }
        }
        let bins: Vec<u8> = values.map(|value| self.bin(value.unwrap_or(f32::NAN))).collect();
        self.seen = bins.iter().fold(0, |seen, bin| seen | 1 << bin);
        bins
    }
}

impl Grouping {
    /// Gives a level to each key that comes twice, and returns the levels of a column.
    fn learn(&mut self, keys: impl Iterator<Item = Option<u64>> + Clone) -> Vec<u32> {
        let mut counts = HashMap::<u64, u32>::default();
        keys.clone().flatten().for_each(|key| *counts.entry(key).or_default() += 1);
        let mut repeated: Vec<_> = counts.into_iter().filter(|own| own.1 > 1).collect();
        repeated.sort_unstable();
        self.levels = repeated.into_iter().map(|(key, _)| key).collect();
        keys.map(|key| self.level(key)).collect()
    }

    #[inline]
    fn level(&self, key: Option<u64>) -> u32 {
        key.and_then(|key| self.levels.get_index_of(&key)).map_or(NO_LEVEL, |level| level as u32)
    }
}

impl Design {
    /// Encodes the row that `describe` gives.
    pub fn encode(&self, describe: impl FnOnce(&mut Encoder)) -> Row {
        let bins = Vec::with_capacity(self.features.len());
        let row = Row { bins, levels: Vec::with_capacity(self.groupings.len()) };
        let mut encoder = Encoder { design: self, row };
        describe(&mut encoder);
        encoder.row
    }

    /// The design without the levels that none of these ensembles has an effect for.
    pub fn trimmed(&self, ensembles: &[&super::Ensemble]) -> Self {
        let mut design = self.clone();
        for (index, grouping) in design.groupings.iter_mut().enumerate() {
            if ensembles.iter().all(|own| own.effects.get(index).is_none_or(Vec::is_empty)) {
                grouping.levels = IndexSet::default();
            }
        }
        design
    }

    /// Whether a design from outside is one for the rows of `raw`.
    pub fn fits(&self, raw: &Raw) -> bool {
        let kind = |own: &Feature| (own.input, own.is_category);
        let input = |own: &Grouping| own.input;
        self.features.iter().map(kind).eq(raw.design.features.iter().map(kind))
            && self.groupings.iter().map(input).eq(raw.design.groupings.iter().map(input))
            && self.features.iter().all(|own| own.edges.len() < BINS - 1)
    }
}

/// Encodes one row as it is described.
pub(crate) struct Encoder<'a> {
    design: &'a Design,
    row: Row,
}

impl Sink for Encoder<'_> {
    #[inline]
    fn number(&mut self, _: usize, value: Option<f32>) {
        let feature = &self.design.features[self.row.bins.len()];
        let bin = value.map(|value| feature.bin(value));
        self.row.bins.push(bin.filter(|bin| feature.seen >> bin & 1 == 1).unwrap_or(UNKNOWN));
    }

    #[inline]
    fn category(&mut self, input: usize, rank: Option<u32>) {
        self.number(input, rank.map(|rank| rank as f32));
    }

    #[inline]
    fn key(&mut self, _: usize, key: Option<u64>) {
        self.row.levels.push(self.design.groupings[self.row.levels.len()].level(key));
    }
}

impl Sink for Raw {
    fn number(&mut self, input: usize, value: Option<f32>) {
        if self.rows == 0 {
            self.design.features.push(Feature { input, ..Feature::default() });
        }
        self.values.push(value);
    }

    fn category(&mut self, input: usize, rank: Option<u32>) {
        if self.rows == 0 {
            self.design.features.push(Feature { input, is_category: true, ..Feature::default() });
        }
        self.values.push(rank.map(|rank| rank as f32));
    }

    fn key(&mut self, input: usize, key: Option<u64>) {
        if self.rows == 0 {
            self.design.groupings.push(Grouping { input, ..Grouping::default() });
        }
        self.keys.push(key);
    }
}

impl Raw {
    /// Ends the row that was just described.
    pub fn end_row(&mut self) {
        self.rows += 1;
    }

    /// Learns a design from the rows, and encodes them with it.
    pub fn into_examples(self) -> Examples {
        let Self { mut design, rows, values, keys } = self;
        let (width, groupings) = (design.features.len(), design.groupings.len());
        let features = design.features.par_iter_mut().enumerate();
        let columns: Vec<_> = features
            .map(|(j, own)| own.learn((0..rows).map(|row| values[row * width + j])))
            .collect();
        let levels = design.groupings.par_iter_mut().enumerate();
        let levels = levels
            .map(|(j, own)| own.learn((0..rows).map(|row| keys[row * groupings + j])))
            .collect();
        let bins = (0..rows).flat_map(|row| columns.iter().map(move |own| own[row])).collect();
        Examples { design, rows, bins, columns, levels }
    }
}
