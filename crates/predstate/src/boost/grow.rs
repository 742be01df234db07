//! Grows one tree, best split first, from histograms of gradients.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16};

use super::design::Examples;
use super::targets::add;
use super::{BLOCK, MOST_OUTPUTS, Split};
use crate::kernel::lanes::Lanes;
use crate::kernel::vectorized;

/// The precision of the prior on a leaf's score.
pub(super) const RIDGE: f32 = 8.0;
/// Categories are ordered under this stronger prior, so that a rare one stays in the middle.
const CATEGORY_RIDGE: f32 = 20.0;

/// Gradients and curvatures of every output, summed over some rows.
pub(super) type Sums = [Lanes; MOST_OUTPUTS / BLOCK];

/// A row, with the place of its gradient.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub row: u32,
    pub slot: u32,
}

/// The shape of a tree, with the sums at each of its nodes.
pub(super) struct Grown {
    pub splits: Vec<Split>,
    pub sums: Vec<Sums>,
}

pub(super) struct Grower<'a> {
    pub examples: &'a Examples,
    pub blocks: usize,
    pub gradients: &'a [Lanes],
    /// The features to try, each with its bins in a histogram.
    pub features: Vec<(usize, Range<usize>)>,
}

struct Leaf {
    /// The split above it, and which child it is.
    parent: Option<(usize, usize)>,
    places: Range<usize>,
    sums: Sums,
    histogram: Vec<Lanes>,
    best: SplitCandidate,
}

#[derive(Clone, Copy, Default)]
struct SplitCandidate {
    gain: f32,
    /// An index into the features that are tried.
    feature: usize,
    bins: u64,
}

impl Grower<'_> {
    /// Grows at most `most` leaves on the rows at `places`, which are reordered.
    pub fn grow(&self, places: &mut [Place], most: usize) -> Grown {
        let mut sums = Sums::default();
        self.gradients
            .chunks(self.blocks)
            .take(places.len())
            .for_each(|own| add(&mut sums, 1.0, own));
        let mut leaves = vec![self.leaf(None, 0..places.len(), sums, self.histogram(places))];
        let mut grown = Grown { splits: Vec::new(), sums: Vec::new() };
        let mut spare = vec![Place::default(); places.len()];
        while leaves.len() < most {
            let gain = |index: &usize| leaves[*index].best.gain;
            let best = (0..leaves.len()).max_by(|a, b| gain(a).total_cmp(&gain(b)));
            let Some(best) = best.filter(|best| gain(best) > 0.0) else { break };
            let Leaf { parent, places: own, sums, mut histogram, best } = leaves.swap_remove(best);
            let (feature, bins) = self.features[best.feature].clone();
            let mut halves = [sums, Sums::default()];
            for bin in (0..bins.len()).filter(|bin| best.bins >> bin & 1 == 1) {
                add(&mut halves[1], 1.0, self.bin(&histogram, bins.start + bin));
            }
            let second = halves[1];
            add(&mut halves[0], -1.0, &second);
            let column = &self.examples.columns[feature];
            let middle =
                own.start + partition(&mut places[own.clone()], column, best.bins, &mut spare);
            let share = (256.0 * (own.end - middle) as f32 / own.len() as f32).round() as u8;
            let node = grown.attach(parent, sums);
            grown.splits.push(Split {
                feature: feature as u32,
                bins: best.bins,
                children: [0; 2],
                share,
            });

            // The larger child's histogram is its parent's less the smaller's.
            let ranges = [own.start..middle, middle..own.end];
            let small = usize::from(ranges[1].len() < ranges[0].len());
            let is_last = leaves.len() + 2 >= most;
            let of_small =
                self.histogram(if is_last { &[] } else { &places[ranges[small].clone()] });
            vectorized!(_simd => add(&mut histogram, -1.0, &of_small));
            for (side, histogram) in [(small, of_small), (1 - small, histogram)] {
                leaves.push(self.leaf(
                    Some((node, side)),
                    ranges[side].clone(),
                    halves[side],
                    histogram,
                ));
            }
        }
        leaves.into_iter().for_each(|leaf| _ = grown.attach(leaf.parent, leaf.sums));
        grown
    }

    fn leaf(
        &self,
        parent: Option<(usize, usize)>,
        places: Range<usize>,
        sums: Sums,
        histogram: Vec<Lanes>,
    ) -> Leaf {
        let best = match self.blocks {
            _ if places.len() < 2 => SplitCandidate::default(),
            1 => vectorized!(simd => self.best_split::<_, 1>(simd, &histogram, &sums)),
            2 => vectorized!(simd => self.best_split::<_, 2>(simd, &histogram, &sums)),
            3 => vectorized!(simd => self.best_split::<_, 3>(simd, &histogram, &sums)),
            _ => vectorized!(simd => self.best_split::<_, 4>(simd, &histogram, &sums)),
        };
        Leaf { parent, places, sums, histogram, best }
    }

    fn bin<'a>(&self, histogram: &'a [Lanes], bin: usize) -> &'a [Lanes] {
        &histogram[bin * self.blocks..][..self.blocks]
    }

    fn histogram(&self, places: &[Place]) -> Vec<Lanes> {
        let bins = self.features.last().map_or(0, |(_, bins)| bins.end);
        let mut histogram = vec![Lanes::default(); bins * self.blocks];
        match self.blocks {
            1 => vectorized!(_simd => self.fill::<1>(&mut histogram, places)),
            2 => vectorized!(_simd => self.fill::<2>(&mut histogram, places)),
            3 => vectorized!(_simd => self.fill::<3>(&mut histogram, places)),
            _ => vectorized!(_simd => self.fill::<4>(&mut histogram, places)),
        }
        histogram
    }

    #[inline(always)]
    fn fill<const BLOCKS: usize>(&self, histogram: &mut [Lanes], places: &[Place]) {
        let (histogram, gradients) =
            (histogram.as_chunks_mut::<BLOCKS>().0, self.gradients.as_chunks::<BLOCKS>().0);
        let (width, all) = (self.examples.columns.len(), &self.examples.bins[..]);
        let features = &self.features[..];
        for &Place { row, slot } in places {
            let (bins, gradient) =
                (&all[row as usize * width..][..width], gradients[slot as usize]);
            for (feature, own) in features {
                add(&mut histogram[own.start + usize::from(bins[*feature])], 1.0, &gradient);
            }
        }
    }

    /// The split that raises `Σ G² / (H + λ)` most, over its two sides and the outputs.
    #[inline(always)]
    fn best_split<S: Simd, const BLOCKS: usize>(
        &self,
        simd: S,
        histogram: &[Lanes],
        sums: &Sums,
    ) -> SplitCandidate {
        let (histogram, zero) = (histogram.as_chunks::<BLOCKS>().0, f32x16::splat(simd, 0.0));
        let mut before = 0.0;
        for own in &sums[..BLOCKS] {
            before += worth(own.load(simd)).reduce_sum();
        }
        let (mut best, mut order) =
            (SplitCandidate::default(), Vec::with_capacity(u64::BITS as usize));
        for (index, (feature, bins)) in self.features.iter().enumerate() {
            let own = &histogram[bins.clone()];
            order.clear();
            order.extend((0..own.len()).map(|bin| (0.0, bin)));
            if self.examples.design.features[*feature].is_category {
                order_categories(simd, own, sums, &mut order);
            }
            let (mut first, mut bins) = ([zero; BLOCKS], u64::MAX);
            for &(_, bin) in &order[..own.len() - 1] {
                bins &= !(1 << bin);
                let mut after = f32x8::splat(simd, 0.0);
                for (block, first) in first.iter_mut().enumerate() {
                    *first += own[bin][block].load(simd);
                    after += worth(*first) + worth(sums[block].load(simd) - *first);
                }
                let gain = after.reduce_sum() - before;
                if gain > best.gain {
                    best = SplitCandidate { gain, feature: index, bins };
                }
            }
        }
        best
    }
}

impl Grown {
    /// Numbers the next node.
    fn attach(&mut self, parent: Option<(usize, usize)>, sums: Sums) -> usize {
        if let Some((split, side)) = parent {
            self.splits[split].children[side] = self.sums.len() as u8;
        }
        self.sums.push(sums);
        self.sums.len() - 1
    }
}

/// `G² / (H + λ)` for each output of a block.
#[inline(always)]
fn worth<S: Simd>(sums: f32x16<S>) -> f32x8<S> {
    let (gradient, curvature) = sums.split();
    gradient * gradient / (curvature + RIDGE)
}

/// Sorts categories along the way in which the most unusual one differs from the whole.
#[inline(always)]
fn order_categories<S: Simd, const BLOCKS: usize>(
    simd: S,
    bins: &[[Lanes; BLOCKS]],
    whole: &Sums,
    order: &mut [(f32, usize)],
) {
    let mut unusual = (0.0, 0);
    for (bin, own) in bins.iter().enumerate() {
        let size = agreement(simd, [own, own], whole);
        if size > unusual.0 {
            unusual = (size, bin);
        }
    }
    for (key, bin) in order.iter_mut() {
        *key = agreement(simd, [&bins[*bin], &bins[unusual.1]], whole);
    }
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
}

/// One category's step away from the whole, times what another's gradient has beyond its share.
#[inline(always)]
fn agreement<S: Simd>(simd: S, [one, other]: [&[Lanes]; 2], whole: &Sums) -> f32 {
    let mut total = f32x8::splat(simd, 0.0);
    for ((one, other), whole) in one.iter().zip(other).zip(whole) {
        let (one, other, whole) =
            (one.load(simd).split(), other.load(simd).split(), whole.load(simd).split());
        let mean = whole.0 / (whole.1 + RIDGE);
        total += (one.0 - one.1 * mean) / (one.1 + CATEGORY_RIDGE) * (other.0 - other.1 * mean);
    }
    total.reduce_sum()
}

/// Puts the rows whose bin is in `bins` after the others, each in order. Returns how many are not.
pub(super) fn partition(
    places: &mut [Place],
    column: &[u8],
    bins: u64,
    spare: &mut [Place],
) -> usize {
    let mut kept = 0;
    for index in 0..places.len() {
        let place = places[index];
        (places[kept], spare[index - kept]) = (place, place);
        kept += (!bins >> column[place.row as usize] & 1) as usize;
    }
    let moved = places.len() - kept;
    places[kept..].copy_from_slice(&spare[..moved]);
    kept
}
