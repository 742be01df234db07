//! Counts in several kinds of context, mixed by a small network, as `docs/contexts.md` describes.
//!
//! At each step the `History` gives a key for each `Context`, the `CountTable` says what followed those
//! keys, that becomes `Votes` on each candidate symbol, and each `Network` weighs it.

mod candidates;
mod context;
mod echoes;
mod evidence;
mod history;
mod network;
mod rows;
mod table;
mod trainer;

pub(crate) use context::{Context, ContextSet, Digest};
pub(crate) use evidence::Votes;
pub(crate) use history::History;
pub(crate) use network::{Activations, Network};
pub(crate) use table::{CountTable, Follower, Lists};
pub(crate) use trainer::Trainer;

use super::Process;
use crate::Result;
use crate::data::{Shape, Step};
use crate::error::ensure;

/// The steps of a live stream between two updates of the networks.
const LIVE_BATCH: usize = 32;

/// Counts of what followed recent steps and summaries of the whole history, mixed by networks.
#[derive(Clone, Debug)]
pub struct Mixer {
    pub(crate) layout: ContextSet,
    pub(crate) table: CountTable,
    /// Their logits are averaged.
    pub(crate) networks: Vec<Network>,
    /// One for each network, once the model learns from a live stream.
    pub(crate) trainers: Vec<Trainer>,
    /// How many steps it has learned from, so that a state knows when its prediction is stale.
    pub(crate) learned: u64,
}

/// The state of a [`Mixer`].
#[derive(Debug)]
pub struct MixerState {
    history: History,
    scratch: Box<Scratch>,
}

#[derive(Debug, Default)]
struct Scratch {
    /// The action, and the model's `learned`, that the rest is the prediction for.
    predicted: Option<(u32, u64)>,
    keys: Vec<u32>,
    evidence: Votes,
    activations: Vec<Activations>,
    logits: Vec<f32>,
    /// The probability of each candidate is `scale·odds`.
    odds: Vec<f32>,
    scale: f64,
}

impl Clone for MixerState {
    fn clone(&self) -> Self {
        Self { history: self.history.clone(), scratch: Box::default() }
    }
}

impl Mixer {
    pub(crate) fn new(layout: ContextSet, table: CountTable, network: Network) -> Self {
        Self { layout, table, networks: vec![network], trainers: Vec::new(), learned: 0 }
    }

    /// Averages in the networks of another mixer of the same layout.
    pub(crate) fn adopt_networks(&mut self, other: &Self) {
        self.networks.extend_from_slice(&other.networks);
    }

    fn predict(&self, MixerState { history, scratch }: &mut MixerState, action: u32) {
        let Scratch { predicted, keys, evidence, activations, logits, odds, scale } =
            &mut **scratch;
        if predicted.replace((action, self.learned)) == Some((action, self.learned)) {
            return;
        }
        history.keys(&self.layout, action, keys);
        evidence.gather(&self.layout, &self.table, history, action, keys);
        activations.resize_with(self.networks.len(), Activations::default);
        logits.clear();
        logits.resize(evidence.candidates.ranks.len(), 0.0);
        let share = 1.0 / self.networks.len() as f32;
        for (network, activations) in self.networks.iter().zip(activations) {
            network.forward(evidence, activations);
            logits.iter_mut().zip(&activations.logits).for_each(|(sum, z)| *sum += share * z);
        }
        *scale = candidates::softmax(logits, odds);
    }
}

impl Process for Mixer {
    type State = MixerState;

    fn shape(&self) -> Shape {
        self.layout.shape
    }

    fn start(&self) -> MixerState {
        MixerState { history: History::new(&self.layout), scratch: Box::default() }
    }

    fn distribution(&self, state: &mut MixerState, action: u32, out: &mut [f64]) {
        self.predict(state, action);
        let Scratch { evidence, odds, scale, .. } = &*state.scratch;
        let probability = |candidate: usize| scale * f64::from(odds[candidate]);
        evidence.candidates.spread(&self.layout, &self.table, probability, out);
    }

    fn advance(&self, state: &mut MixerState, step: Step) -> f64 {
        let Some(rank) = self.layout.rank(step.symbol) else {
            state.scratch.predicted = None;
            state.history.skip();
            return 1.0;
        };
        self.predict(state, step.action);
        let Scratch { predicted, keys, evidence, odds, scale, .. } = &mut *state.scratch;
        *predicted = None;
        state.history.echo(&self.layout, keys, rank);
        state.history.push(step.action, rank);
        let (candidate, share) = evidence.candidates.locate(&self.table, rank);
        *scale * f64::from(odds[candidate]) * share
    }

    fn learn(&mut self, state: &mut MixerState, step: Step) -> f64 {
        let probability = self.advance(state, step);
        let Some(rank) = self.layout.rank(step.symbol) else { return probability };
        if self.trainers.is_empty() {
            let trainer = |network| Trainer::new(network, LIVE_BATCH);
            self.trainers = self.networks.iter().map(trainer).collect();
        }
        let Scratch { keys, evidence, activations, .. } = &mut *state.scratch;
        let (target, _) = evidence.candidates.locate(&self.table, rank);
        let learners = self.networks.iter_mut().zip(&mut self.trainers);
        for ((network, trainer), activations) in learners.zip(activations) {
            trainer.learn(network, evidence, activations, target, 1.0);
        }
        self.table.add(&self.layout, keys, rank, self.table.amount(1.0));
        while self.table.is_full() {
            self.table.age();
        }
        self.learned += 1;
        probability
    }

    fn parameters(&self) -> usize {
        self.table.size() + self.networks.iter().map(Network::size).sum::<usize>()
    }

    fn validate(&self) -> Result<()> {
        self.layout.validate()?;
        ensure(self.table.fits(&self.layout), "a mixer's counts do not fit its contexts")?;
        let fit = self.networks.iter().all(|network| network.fits(&self.layout));
        ensure(fit && !self.networks.is_empty(), "a mixer's weights are impossible")
    }
}
