//! Drawing from hidden states along one path of them, so that a step costs the same at any size.

use std::borrow::Cow;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::{Model, Predictor, Process, State};
use crate::data::Step;
use crate::kernel::Operator;
use crate::random::draw;

/// Walker's alias table: a slot is drawn uniformly, and then one of its two outcomes.
struct Alias<T>(Vec<(u64, [T; 2])>);

impl<T: Copy> Alias<T> {
    /// Vose's construction: each slot that is short of the mean is filled from one that is over.
    fn new(outcomes: impl Iterator<Item = (T, f64)>) -> Self {
        let (outcomes, mut shares): (Vec<T>, Vec<f64>) = outcomes.filter(|&(_, p)| p > 0.0).unzip();
        let mean = shares.iter().sum::<f64>() / shares.len() as f64;
        let mut slots: Vec<_> = outcomes.iter().map(|&own| (u64::MAX, [own; 2])).collect();
        let (mut short, mut over): (Vec<_>, Vec<_>) =
            (0..shares.len()).partition(|&i| shares[i] < mean);
        while let (Some(slot), Some(&donor)) = (short.pop(), over.last()) {
            slots[slot] =
                ((shares[slot] / mean * u64::MAX as f64) as u64, [outcomes[slot], outcomes[donor]]);
            shares[donor] -= mean - shares[slot];
            if shares[donor] < mean {
                short.extend(over.pop());
            }
        }
        Self(slots)
    }

    #[inline]
    fn draw(&self, random: &mut impl Rng) -> T {
        let scaled = u128::from(random.next_u64()) * self.0.len() as u128;
        let (threshold, outcomes) = &self.0[(scaled >> 64) as usize];
        outcomes[usize::from(scaled as u64 >= *threshold)]
    }
}

/// The symbol of a move after which the new state emits.
const EMITS: u32 = u32::MAX;

/// Tables from which to draw a model that is nothing but hidden states.
pub(crate) struct HiddenSampler<'a> {
    model: &'a Model,
    states: usize,
    /// For each action and state: the next state, with its symbol or [`EMITS`].
    moves: Vec<Alias<(u32, u32)>>,
    emissions: Vec<Alias<u32>>,
    /// The probability of an unseen event, out of 2⁶⁴.
    unseen: u64,
}

/// A sequence that is being drawn.
pub(crate) struct HiddenPath<'a> {
    sampler: &'a HiddenSampler<'a>,
    hidden: usize,
    /// The usual generator would take longer than the step itself.
    pub quick: Xoshiro256PlusPlus,
    /// The model's own state, and how many of the steps it has followed.
    followed: (Cow<'a, State>, usize),
}

impl<'a> HiddenSampler<'a> {
    /// Nothing for any other kind of model.
    pub fn new(model: &'a Model) -> Option<Self> {
        let (shape, unseen) = (model.predictor.shape(), (model.unseen * u64::MAX as f64) as u64);
        let hidden_states = match &model.predictor {
            Predictor::Episodic(episodic) => episodic.hidden_states()?,
            other => other.chain().and(Some(other))?,
        };
        match hidden_states {
            Predictor::Hmm(hmm) if !hmm.emits_first() => {
                let moves =
                    hmm.transitions().iter().flat_map(|own| own.values().chunks(hmm.states()));
                let moves =
                    moves.map(|row| Alias::new((0..).map(|j| (j, EMITS)).zip(row.iter().copied())));
                let emissions =
                    hmm.emissions().iter().flat_map(|own| own.values().chunks(shape.symbols));
                let emissions =
                    emissions.map(|row| Alias::new((0..).zip(row.iter().copied()))).collect();
                Some(Self {
                    model,
                    states: hmm.states(),
                    moves: moves.collect(),
                    emissions,
                    unseen,
                })
            }
            Predictor::Psr(psr) => {
                let of_state = |operators: &[Operator], i| {
                    let mut moves = Vec::new();
                    for (symbol, operator) in (0..).zip(operators) {
                        operator.for_each_in_row(i, |j, p| moves.push(((j as u32, symbol), p)));
                    }
                    Alias::new(moves.into_iter())
                };
                let (states, actions) = (psr.dimension(), psr.operators().chunks(shape.symbols));
                let moves =
                    actions.flat_map(|own| (0..states).map(move |i| of_state(own, i))).collect();
                Some(Self { model, states, moves, emissions: Vec::new(), unseen })
            }
            _ => None,
        }
    }

    /// Begins a sequence after a history that left the model in this state. Each needs its own seed.
    pub fn path(&'a self, state: &'a State, seed: u64) -> HiddenPath<'a> {
        let mut quick = Xoshiro256PlusPlus::seed_from_u64(seed);
        HiddenPath {
            sampler: self,
            hidden: draw(belief(state), &mut quick),
            quick,
            followed: (Cow::Borrowed(state), 0),
        }
    }
}

impl HiddenPath<'_> {
    /// Draws one of the model's outcomes. `drawn` are the steps that this path gave before.
    #[inline]
    pub fn next(&mut self, action: u32, drawn: &[Step]) -> u32 {
        let HiddenSampler { states, moves, emissions, unseen, .. } = self.sampler;
        if *unseen > 0 && self.quick.next_u64() < *unseen {
            return self.pass_unseen(action, drawn);
        }
        let first = action as usize * states;
        let (hidden, symbol) = moves[first + self.hidden].draw(&mut self.quick);
        self.hidden = hidden as usize;
        if symbol == EMITS { emissions[first + self.hidden].draw(&mut self.quick) } else { symbol }
    }

    /// An unseen event tells the belief that the sequence did not end, which no single path can
    /// follow. So the belief catches up, and the hidden state is drawn from it again.
    #[cold]
    fn pass_unseen(&mut self, action: u32, drawn: &[Step]) -> u32 {
        let (model, (state, followed)) = (self.sampler.model, &mut self.followed);
        let symbol = model.vocabulary.unseen();
        for &step in drawn[*followed..].iter().chain(&[Step { action, symbol }]) {
            model.advance(state.to_mut(), step);
        }
        (*followed, self.hidden) = (drawn.len() + 1, draw(belief(state), &mut self.quick));
        symbol
    }
}

fn belief(state: &State) -> &[f64] {
    match state {
        State::Hmm(state) => state.belief(),
        State::Psr(state) => &state.vector,
        State::Episodic(state) => belief(&state.inner),
        _ => unreachable!("a sampler is made only for hidden states"),
    }
}
