//! How often simulated runs are in each state, and how they came there.

use std::collections::BTreeMap;

use predstate::data::{Shape, Step};
use predstate::random::{draw, stream};

use super::simulator::Simulator;

/// A run without an end is cut after this many steps, so that its start still counts.
const STREAM_STEPS: usize = 100;
/// A run that should end is cut after this many, in case it cannot.
const CASE_STEPS: usize = 2_000;
/// The most steps of a history that are shown.
const REMEMBERED: usize = 4;
/// A history is typical if it leads to this share of a state's visits.
const TYPICAL: f64 = 0.1;

/// Weights by key.
#[derive(Clone)]
pub struct Frequencies<K>(BTreeMap<K, f64>);

impl<K> Default for Frequencies<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord + Clone> Frequencies<K> {
    pub fn add(&mut self, key: K, weight: f64) {
        *self.0.entry(key).or_default() += weight;
    }

    pub fn total(&self) -> f64 {
        self.0.values().sum()
    }

    /// Each key with its share of the total, largest first.
    pub fn shares(&self) -> Vec<(K, f64)> {
        let total = self.total();
        let mut shares: Vec<_> = self.0.iter().map(|(key, w)| (key.clone(), w / total)).collect();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        shares
    }
}

impl<K: Ord + Clone> FromIterator<(K, f64)> for Frequencies<K> {
    fn from_iter<I: IntoIterator<Item = (K, f64)>>(weighted: I) -> Self {
        let mut tally = Self::default();
        weighted.into_iter().for_each(|(key, weight)| tally.add(key, weight));
        tally
    }
}

/// The last steps before a visit.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecentSteps {
    pub steps: Vec<Step>,
    /// Whether nothing came before them.
    pub is_whole: bool,
}

impl RecentSteps {
    fn last(&self, length: usize) -> Self {
        let cut = self.steps.len().saturating_sub(length);
        Self { steps: self.steps[cut..].to_vec(), is_whole: self.is_whole && cut == 0 }
    }
}

/// The visits to one state.
#[derive(Default)]
pub struct Visits {
    pub count: f64,
    /// Those that began a run.
    pub starts: f64,
    positions: f64,
    histories: Frequencies<RecentSteps>,
}

impl Visits {
    /// Simulates about `wanted` steps under random actions, from a fixed seed.
    pub fn by_state(
        simulator: &mut impl Simulator,
        shape: Shape,
        wanted: usize,
    ) -> BTreeMap<usize, Self> {
        let (mut random, actions) = (stream(0, 0), vec![1.0; shape.actions]);
        let longest = if shape.ends { CASE_STEPS } else { STREAM_STEPS };
        let (mut visits, mut steps) = (BTreeMap::<usize, Self>::new(), 0);
        while steps < wanted {
            let mut state = simulator.start(&mut random);
            let mut run = RecentSteps { steps: Vec::new(), is_whole: true };
            while run.steps.len() < longest {
                visits.entry(state).or_default().add(&run);
                steps += 1;
                let action = draw(&actions, &mut random) as u32;
                let outcome = simulator.step(state, action, &mut random);
                let Some((symbol, to)) = outcome.filter(|own| Some(own.0) != shape.end()) else {
                    break;
                };
                run.steps.push(Step { action, symbol });
                state = to;
            }
        }
        visits
    }

    fn add(&mut self, run: &RecentSteps) {
        self.count += 1.0;
        self.starts += f64::from(run.steps.is_empty());
        self.positions += run.steps.len() as f64;
        self.histories.add(run.last(REMEMBERED), 1.0);
    }

    /// How many steps into a run a visit comes, on average.
    pub fn mean_position(&self) -> f64 {
        self.positions / self.count
    }

    /// The symbols just before the visits, commonest first; `None` is the start.
    pub fn arrivals(&self) -> Vec<(Option<u32>, f64)> {
        let last = |(history, count): (&RecentSteps, &f64)| {
            (history.steps.last().map(|step| step.symbol), *count)
        };
        self.histories.0.iter().map(last).collect::<Frequencies<_>>().shares()
    }

    /// The histories, commonest first, at the greatest length at which one is still typical.
    pub fn typical_histories(&self) -> Vec<(RecentSteps, f64)> {
        let at = |length| {
            let cut =
                self.histories.0.iter().map(|(history, count)| (history.last(length), *count));
            cut.collect::<Frequencies<_>>().shares()
        };
        (2..=REMEMBERED).rev().map(at).find(|own| own[0].1 >= TYPICAL).unwrap_or_else(|| at(1))
    }
}
