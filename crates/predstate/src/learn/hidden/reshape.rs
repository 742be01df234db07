//! The moves of the search: splitting states, and merging them.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::counts::{ExpectedCounts, busiest};
use crate::kernel::beam::{Grid, Grids};
use crate::random::Random;

impl ExpectedCounts {
    /// Splits states until there are this many.
    pub fn split_to(mut self, states: usize, random: &mut Random) -> Self {
        while self.states() < states {
            self = self.split(states - self.states(), 0.0, random);
        }
        self
    }

    /// Splits up to `count` random states in two, dealing their counts out unevenly.
    ///
    /// With `coupling` near 1 a first half moves to first halves and a second to seconds. That adds
    /// one bit of memory, which EM can then use to link events that are far apart.
    pub(super) fn split(&self, count: usize, coupling: f32, random: &mut Random) -> Self {
        let mut chosen: Vec<usize> = (0..self.states()).collect();
        chosen.shuffle(random);
        chosen.truncate(count);
        let (old, new) = (self.states(), self.states() + chosen.len());
        let mut halves: Vec<Vec<usize>> = (0..old).map(|state| vec![state]).collect();
        chosen.iter().enumerate().for_each(|(index, &state)| halves[state].push(old + index));
        let unevenness = random.random_range(0.1..0.8);
        let deal_row = |counts: &[f32],
                        out: &mut [f32],
                        side: Option<usize>,
                        random: &mut Random| {
            let share = side.map_or(1.0, |_| 0.5 + unevenness * (random.random::<f32>() - 0.5));
            for (&count, halves) in counts.iter().zip(&halves).filter(|(count, _)| **count > 0.0) {
                let &[first, second] = &halves[..] else {
                    out[halves[0]] = count * share;
                    continue;
                };
                let chance: f32 = random.random_range(0.05..0.95);
                let to_second =
                    side.map_or(chance, |side| coupling * side as f32 + (1.0 - coupling) * chance);
                (out[first], out[second]) =
                    (count * share * (1.0 - to_second), count * share * to_second);
            }
        };
        let Grids { starts, transitions, emissions } = &self.grids;
        let [starts, emissions] = [starts, emissions].map(|grid| {
            let mut dealt = Grid::zeros(grid.rows(), new);
            (0..grid.rows())
                .for_each(|row| deal_row(grid.row(row), dealt.row_mut(row), None, random));
            dealt
        });
        let mut dealt = Grid::zeros(transitions.rows() / old * new, new);
        for row in 0..transitions.rows() {
            let halves = &halves[row % old];
            for (side, half) in halves.iter().enumerate() {
                let side = (halves.len() == 2).then_some(side);
                deal_row(transitions.row(row), dealt.row_mut(row / old * new + half), side, random);
            }
        }
        self.with_grids(Grids { starts, transitions: dealt, emissions })
    }

    /// Adds the counts of each state to those of `into[state]`, which is its own `into`.
    pub(super) fn merge(&self, into: &[usize]) -> Self {
        let kept: Vec<usize> = (0..into.len()).filter(|&state| into[state] == state).collect();
        let target: Vec<usize> =
            into.iter().map(|&state| kept.partition_point(|&other| other < state)).collect();
        let (old, new) = (into.len(), kept.len());
        let fold = |grid: &Grid, rows: usize, row_of: &dyn Fn(usize) -> usize| {
            let mut folded = Grid::zeros(rows, new);
            for row in 0..grid.rows() {
                let out = folded.row_mut(row_of(row));
                grid.row(row).iter().zip(&target).for_each(|(count, &state)| out[state] += count);
            }
            folded
        };
        let Grids { starts, transitions, emissions } = &self.grids;
        let [starts, emissions] = [starts, emissions].map(|own| fold(own, own.rows(), &|row| row));
        let row_of = |row: usize| row / old * new + target[row % old];
        let transitions = fold(transitions, transitions.rows() / old * new, &row_of);
        self.with_grids(Grids { starts, transitions, emissions })
    }
}

/// Where each state goes when the pairs that gain the most are merged, no state twice.
/// `gain(i, j)` is in nats. The first `forced` merges may lose. `None` if nothing is merged.
pub(super) fn choose_merges(
    visits: &[f32],
    mut forced: usize,
    gain: impl Fn(usize, usize) -> f64,
) -> Option<Vec<usize>> {
    /// A state that is visited less than this is gone already.
    const UNUSED: f32 = 0.1;
    let states = visits.len();
    let busiest = busiest(visits);
    let mut taken: Vec<bool> =
        (0..states).map(|state| state != busiest && visits[state] < UNUSED).collect();
    let mut into: Vec<usize> =
        (0..states).map(|state| if taken[state] { busiest } else { state }).collect();
    let pairs = (0..states).flat_map(|i| (0..i).map(move |j| (i, j)));
    let mut pairs: Vec<_> = pairs.map(|(i, j)| (gain(i, j), i, j)).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (gain, i, j) in pairs {
        if !taken[i] && !taken[j] && (gain > 0.0 || forced > 0) {
            forced = forced.saturating_sub(1);
            (taken[i], taken[j]) = (true, true);
            if i == busiest { into[j] = i } else { into[i] = j }
        }
    }
    taken.contains(&true).then_some(into)
}
