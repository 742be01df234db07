//! The one guess at the rest of a case that is most like what will happen: the best of some futures,
//! and then the best that single edits lead to.
//!
//! Likeness is `1 − d / max(lengths)`, where `d` counts insertions, deletions, substitutions and
//! swaps of neighbours. It is found against all futures at once, a bit for each of their events
//! (Hyyrö, 2003).

use foldhash::HashMap;

use super::futures::Futures;
use crate::kernel::vectorized;

/// How many futures a guess is compared with.
pub(super) const FUTURES: usize = 128;
/// How many of them the search may start from.
const STARTS: usize = 24;
/// An edit brings in only events that are in this share of the futures, and only so many of them.
const LIKELY: (f64, usize) = (0.2, 6);
/// Futures are compared so many at a time.
const WIDTH: usize = 16;
/// Past so many events, two sequences are compared by their lengths alone.
const COMPARED: usize = u64::BITS as usize;

/// Futures, ready to be compared with.
pub(super) struct Rests {
    pub futures: Futures,
    /// Their events, numbered in the order that they occur.
    events: Vec<u32>,
    /// Each future without its end, in those numbers.
    rests: Vec<Vec<usize>>,
    /// For each block of futures and each event, the positions at which it stands in each.
    positions: Vec<[u64; WIDTH]>,
    lengths: Vec<[u32; WIDTH]>,
}

impl Rests {
    pub fn new(futures: Futures, end: u32) -> Self {
        let (mut events, mut numbers) = (Vec::new(), HashMap::default());
        let mut number = |&symbol: &u32| {
            *numbers.entry(symbol).or_insert_with(|| {
                events.push(symbol);
                events.len() - 1
            })
        };
        let rests = futures
            .iter()
            .map(|own| own.iter().filter(|&&own| own != end).map(&mut number).collect());
        let rests: Vec<Vec<usize>> = rests.collect();
        let mut lengths = vec![[0; WIDTH]; rests.len().div_ceil(WIDTH)];
        let mut positions = vec![[0; WIDTH]; lengths.len() * events.len()];
        for (index, rest) in rests.iter().enumerate() {
            lengths[index / WIDTH][index % WIDTH] = rest.len() as u32;
            for (position, event) in rest.iter().take(COMPARED).enumerate() {
                positions[index / WIDTH * events.len() + event][index % WIDTH] |= 1 << position;
            }
        }
        Self { futures, events, rests, positions, lengths }
    }

    /// The guess for these weights of the futures, without its end.
    pub fn guess(&self, weights: &[f64]) -> Vec<u32> {
        let mut padded: Vec<f32> = weights.iter().map(|&weight| weight as f32).collect();
        padded.resize(self.lengths.len() * WIDTH, 0.0);
        let likeness =
            |guess: &[usize]| vectorized!(_simd => self.likeness(guess, padded.as_chunks().0));
        let (mut best, mut due) = ((likeness(&[]), Vec::new()), 0.5);
        for (rest, weight) in self.rests.iter().zip(weights) {
            due += weight * STARTS as f64;
            if due >= 1.0 {
                due = due.fract();
                let own = likeness(rest);
                if own > best.0 {
                    best = (own, rest.clone());
                }
            }
        }
        let (likely, mut edited) = (self.likely_events(weights), Vec::new());
        // It goes round the positions until a whole round gains nothing.
        let (mut position, mut fruitless) = (0, 0);
        while fruitless <= best.1.len() && best.1.len() < COMPARED {
            let (before, guess) = (best.0, best.1.clone());
            let insertions = likely.iter().map(|event| (0, Some(*event)));
            let others = likely.iter().copied().map(Some).chain([None]).map(|event| (1, event));
            let others =
                others.filter(|own| guess.get(position).is_some_and(|&old| own.1 != Some(old)));
            for (removed, added) in insertions.chain(others) {
                edited.clone_from(&guess);
                edited.splice(position..position + removed, added);
                let own = likeness(&edited);
                if own > best.0 {
                    best = (own, edited.clone());
                }
            }
            fruitless = if best.0 > before { 0 } else { fruitless + 1 };
            position = (position + 1) % (best.1.len() + 1);
        }
        best.1.into_iter().map(|number| self.events[number]).collect()
    }

    fn likely_events(&self, weights: &[f64]) -> Vec<usize> {
        let share = |event: usize| {
            let own = self.positions[event..].iter().step_by(self.events.len()).flatten();
            own.zip(weights)
                .map(|(&positions, weight)| weight * f64::from(positions != 0))
                .sum::<f64>()
        };
        let shares = (0..self.events.len()).map(|event| (event, share(event)));
        let mut likely: Vec<_> = shares.filter(|own| own.1 >= LIKELY.0).collect();
        likely.sort_by(|a, b| b.1.total_cmp(&a.1));
        likely.into_iter().take(LIKELY.1).map(|own| own.0).collect()
    }

    /// The mean likeness of a guess to the futures.
    #[inline(always)]
    fn likeness(&self, guess: &[usize], weights: &[[f32; WIDTH]]) -> f32 {
        let (mut total, compared) = ([0.0; WIDTH], &guess[..guess.len().min(COMPARED)]);
        for (block, (lengths, weights)) in self.lengths.iter().zip(weights).enumerate() {
            let positions = &self.positions[block * self.events.len()..][..self.events.len()];
            // The column of distances is kept as the places where it rises and where it falls.
            let (mut rises, mut falls) = ([u64::MAX; WIDTH], [0u64; WIDTH]);
            let (mut level, mut earlier) = ([0u64; WIDTH], [0u64; WIDTH]);
            for &event in compared {
                let matches = positions[event];
                for k in 0..WIDTH {
                    let swaps = (!level[k] & matches[k]) << 1 & earlier[k];
                    let carried = (matches[k] & rises[k]).wrapping_add(rises[k]) ^ rises[k];
                    level[k] = carried | matches[k] | falls[k] | swaps;
                    let (up, down) =
                        ((falls[k] | !(level[k] | rises[k])) << 1 | 1, (level[k] & rises[k]) << 1);
                    (rises[k], falls[k]) = (down | !(level[k] | up), up & level[k]);
                }
                earlier = matches;
            }
            for k in 0..WIDTH {
                let (length, bits) = (lengths[k], COMPARED as u32);
                let own = if length < bits { (1 << length) - 1 } else { u64::MAX };
                let past =
                    length.saturating_sub(bits).abs_diff((guess.len() - compared.len()) as u32);
                let distance = compared.len() as u32 + (rises[k] & own).count_ones() + past
                    - (falls[k] & own).count_ones();
                let longer = length.max(guess.len() as u32).max(1);
                total[k] += weights[k] * (1.0 - distance as i32 as f32 / longer as i32 as f32);
            }
        }
        total.iter().sum()
    }
}
