//! A model as a world to act in: each action draws an event and a reward.

use std::borrow::Cow;

use rand::RngExt;

use crate::Model;
use crate::data::Step;
use crate::model::{Predictor, Process, Psr, State};
use crate::random::{Random, draw};

/// Chooses each action from the steps so far, in the numbers of the world's model.
pub(crate) trait Actor: Sync {
    /// A copy that goes its own way.
    fn fork(&self) -> Box<dyn Actor + '_>;
    fn action(&self) -> u32;
    fn observe(&mut self, step: Step);
}

pub(super) struct World<'a> {
    given: &'a Model,
    /// The model whose state a history is followed in.
    pub model: Cow<'a, Model>,
    has_hidden_states: bool,
}

/// Where an episode stands. Without hidden states a reward is its expectation, as no other is known.
pub(super) enum Situation {
    Hidden(usize),
    Believed(Box<State>, Vec<f64>),
}

impl<'a> World<'a> {
    pub fn new(given: &'a Model) -> Self {
        let model = given.with_rewards();
        let has_hidden_states = match model.predictor() {
            Predictor::Pomdp(_) => true,
            Predictor::Psr(_) => model.predictor().chain().is_some(),
            _ => false,
        };
        Self { given, model, has_hidden_states }
    }

    /// Nothing if the model has no rewards.
    pub fn with_rewards(given: &'a Model) -> Option<Self> {
        (given.rewards.is_some() || given.predictor().rewards().is_some()).then(|| Self::new(given))
    }

    /// Begins an episode after a history that left the [`model`](Self::model) in this state.
    pub fn begin(&self, state: &State, random: &mut Random) -> Situation {
        match (state, self.has_hidden_states) {
            (State::Pomdp(state), true) => Situation::Hidden(draw(&state.belief, random)),
            (State::Psr(state), true) => Situation::Hidden(draw(&state.vector, random)),
            _ => Situation::Believed(Box::new(state.clone()), vec![0.0; self.model.outcomes()]),
        }
    }

    /// Draws an outcome and a reward, which is NaN if it is not known.
    pub fn step(&self, situation: &mut Situation, action: u32, random: &mut Random) -> (u32, f64) {
        let a = action as usize;
        match (situation, self.model.predictor(), &self.given.rewards) {
            (Situation::Believed(state, next), predictor, _) => {
                let reward = predictor.expected_reward(state, action);
                self.model.distribution(state, action, next);
                let symbol = draw(next, random) as u32;
                self.model.advance(state, Step { action, symbol });
                (symbol, reward.unwrap_or(f64::NAN))
            }
            (Situation::Hidden(state), _, Some(learned)) => {
                let pair = draw_move(&learned.joint, a, state, random);
                let Some(&(event, level)) = learned.pairs.get(pair as usize) else {
                    return (self.model.vocabulary().events.len() as u32, 0.0);
                };
                // Smoothing lets an action show a level that it never had, which stands for none.
                let reward = match &learned.quantiles[a][level as usize][..] {
                    [] => f64::NAN,
                    rewards => rewards[random.random_range(0..rewards.len())],
                };
                (event, reward)
            }
            (Situation::Hidden(state), Predictor::Pomdp(pomdp), _) => {
                let chances: Vec<_> =
                    pomdp.tables().outcomes(a, *state).map(|o| o.probability).collect();
                let drawn = draw(&chances, random);
                let outcome = pomdp.tables().outcomes(a, *state).nth(drawn).expect("it was drawn");
                let rewards = pomdp.written().rewards.get(a * pomdp.states().len() + *state);
                *state = outcome.next;
                (outcome.observation as u32, rewards.map_or(f64::NAN, |own| own[drawn % own.len()]))
            }
            (Situation::Hidden(state), Predictor::Psr(psr), _) => {
                let reward =
                    psr.rewards.as_ref().map_or(f64::NAN, |own| own.by_action[(a, *state)]);
                (draw_move(psr, a, state, random), reward)
            }
            _ => unreachable!("only a POMDP and a PSR have hidden states here"),
        }
    }

    /// The mean reward of an action.
    pub fn mean_reward(&self, situation: &Situation, action: u32) -> Option<f64> {
        let a = action as usize;
        match (situation, self.model.predictor()) {
            (Situation::Believed(state, _), predictor) => predictor.expected_reward(state, action),
            (&Situation::Hidden(state), Predictor::Pomdp(pomdp)) => {
                pomdp.tables().rewards.get(a * pomdp.states().len() + state).map(|own| own[0])
            }
            (&Situation::Hidden(state), Predictor::Psr(psr)) => {
                psr.rewards.as_ref().map(|rewards| rewards.by_action[(a, state)])
            }
            _ => None,
        }
    }
}

/// Moves a hidden state, and returns the symbol that it showed.
fn draw_move(psr: &Psr, action: usize, state: &mut usize, random: &mut Random) -> u32 {
    let (symbols, from) = (psr.shape().symbols, *state);
    let (mut left, mut shown) = (random.random::<f64>(), 0);
    for (symbol, operator) in (0..).zip(&psr.operators()[action * symbols..][..symbols]) {
        operator.for_each_in_row(from, |next, p| {
            if left >= 0.0 && p > 0.0 {
                (left, shown, *state) = (left - p, symbol, next);
            }
        });
        if left < 0.0 {
            break;
        }
    }
    shown
}
