//! Counts in several kinds of context, mixed by a small network, as `docs/contexts.md` describes.
//!
//! At each step the `History` gives a key for each `Context`, the `CountTable` says what followed
//! those keys, that becomes `Votes` on each candidate symbol, and each `Network` weighs them.

mod cache;
mod candidates;
mod context;
mod forecast;
mod format;
mod history;
mod network;
mod rows;
mod table;
mod trainer;
mod votes;

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use context::{Context, ContextSet, Digest};
use forecast::Forecast;
pub(crate) use history::History;
pub(crate) use network::{Activations, Network};
use rows::WeightRows;
pub(crate) use table::{CountTable, Follower, Lists};
pub(crate) use trainer::Trainer;
pub(crate) use votes::Votes;

use super::Process;
use super::adapting::Insertion;
use crate::Result;
use crate::data::{Shape, Step};
use crate::error::ensure;

/// The steps of a live stream between two updates of the networks.
const LIVE_BATCH: usize = 32;

/// Counts of what followed recent steps and summaries of the whole history, mixed by networks.
#[derive(Clone, Debug)]
pub struct Mixer {
    pub(crate) set: ContextSet,
    pub(crate) table: CountTable,
    /// Their logits are averaged.
    pub(crate) networks: Vec<Network>,
    /// One for each network, once the model learns from a live stream.
    pub(crate) trainers: Vec<Trainer>,
    /// How many steps it has learned from, so that a state knows when its prediction is stale.
    pub(crate) learned: u64,
}

/// The state of a [`Mixer`]. It is boxed, so that the states of a blend's other parts stay small.
#[derive(Clone, Debug)]
pub struct MixerState(Box<(History, Forecast)>);

impl MixerState {
    pub(super) fn bytes(&self) -> usize {
        let (history, forecast) = &*self.0;
        size_of_val(&*self.0) + history.bytes() + forecast.bytes()
    }
}

/// The work behind a thread's latest forecast.
struct Workings {
    /// It starts apart on each thread, and rises with each forecast.
    stamp: u64,
    votes: Votes,
    activations: Vec<Activations>,
    logits: Vec<f32>,
}

thread_local!(static WORKINGS: RefCell<Workings> = {
    static THREADS: AtomicU64 = AtomicU64::new(0);
    let (votes, activations, logits) = Default::default();
    let stamp = THREADS.fetch_add(1 << 40, Ordering::Relaxed);
    RefCell::new(Workings { stamp, votes, activations, logits })
});

impl Mixer {
    pub(crate) fn new(set: ContextSet, table: CountTable, mut network: Network) -> Self {
        network.round(&set);
        Self { set, table, networks: vec![network], trainers: Vec::new(), learned: 0 }
    }

    /// Averages in the networks of another mixer of the same contexts.
    pub(crate) fn adopt_networks(&mut self, other: &Self) {
        self.networks.extend_from_slice(&other.networks);
    }

    /// New symbols take the last ranks, so counts and histories stay as they are.
    pub(super) fn insert_symbols(&mut self, new: Insertion) {
        let (old_rows, set) = (WeightRows::of(&self.set), &mut self.set);
        let old = set.shape.symbols as u32;
        set.symbols.iter_mut().for_each(|symbol| *symbol = new.renumber(*symbol));
        set.symbols.extend((new.at as u32..).take(new.count));
        set.ranks.splice(new.at..new.at, (old..).take(new.count));
        set.shape.symbols += new.count;
        self.table.spreads.resize(set.shape.symbols, 0);
        if WeightRows::of(set).symbols > old_rows.symbols {
            self.networks
                .iter_mut()
                .for_each(|network| network.grow(old_rows, WeightRows::of(set)));
            self.trainers.clear();
        }
        self.learned += 1;
    }

    fn predict(&self, history: &History, action: u32, forecast: &mut Forecast) {
        if forecast.made_for.replace((action, self.learned)) == Some((action, self.learned)) {
            return;
        }
        history.keys(&self.set, action, &mut forecast.keys);
        WORKINGS.with_borrow_mut(|Workings { stamp, votes, activations, logits }| {
            *stamp += 1;
            forecast.stamp = *stamp;
            votes.gather(&self.set, &self.table, history, action, &forecast.keys);
            activations.resize_with(activations.len().max(self.networks.len()), Default::default);
            logits.clear();
            logits.resize(votes.candidates.ranks.len(), 0.0);
            let share = 1.0 / self.networks.len() as f32;
            for (network, activations) in self.networks.iter().zip(activations) {
                network.forward(votes, activations);
                logits.iter_mut().zip(&activations.logits).for_each(|(sum, z)| *sum += share * z);
            }
            forecast.set(&votes.candidates, logits);
        });
    }
}

impl Process for Mixer {
    type State = MixerState;

    fn shape(&self) -> Shape {
        self.set.shape
    }

    fn start(&self) -> MixerState {
        MixerState(Box::new((History::new(&self.set), Forecast::default())))
    }

    fn distribution(&self, state: &mut MixerState, action: u32, out: &mut [f64]) {
        let (history, forecast) = &mut *state.0;
        self.predict(history, action, forecast);
        forecast.spread(&self.set, &self.table, out);
    }

    fn advance(&self, state: &mut MixerState, step: Step) -> f64 {
        let (history, forecast) = &mut *state.0;
        let Some(rank) = self.set.rank(step.symbol) else {
            forecast.made_for = None;
            history.skip();
            return 1.0;
        };
        self.predict(history, step.action, forecast);
        forecast.made_for = None;
        history.cache(&self.set, &forecast.keys, rank);
        history.push(step.action, rank);
        forecast.probability(&self.table, rank)
    }

    fn learn(&mut self, state: &mut MixerState, step: Step) -> f64 {
        if state.0.1.stamp != WORKINGS.with_borrow(|workings| workings.stamp) {
            state.0.1.made_for = None;
        }
        let probability = self.advance(state, step);
        let Some(rank) = self.set.rank(step.symbol) else { return probability };
        if self.trainers.is_empty() {
            let trainer = |network| Trainer::new(network, LIVE_BATCH);
            self.trainers = self.networks.iter().map(trainer).collect();
        }
        WORKINGS.with_borrow_mut(|Workings { stamp, votes, activations, .. }| {
            // The backward pass overwrites the activations.
            *stamp += 1;
            let (target, _) = votes.candidates.locate(&self.table, rank);
            let learners = self.networks.iter_mut().zip(&mut self.trainers);
            for ((network, trainer), activations) in learners.zip(activations) {
                trainer.learn(network, votes, activations, target, 1.0);
            }
        });
        self.table.add(&self.set, &state.0.1.keys, rank, self.table.amount(1.0));
        while self.table.is_full() {
            self.table.age();
        }
        self.learned += 1;
        probability
    }

    fn adapts(&self) -> bool {
        true
    }

    fn parameters(&self) -> usize {
        self.table.size() + self.networks.iter().map(Network::size).sum::<usize>()
    }

    fn validate(&self) -> Result<()> {
        self.set.validate()?;
        ensure(self.table.fits(&self.set), "a mixer's counts do not fit its contexts")?;
        let fit = self.networks.iter().all(|network| network.fits(&self.set));
        ensure(fit && !self.networks.is_empty(), "a mixer's weights are impossible")
    }
}
