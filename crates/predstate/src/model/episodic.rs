//! Ends with actions. No action comes before an end, so it belongs to the step that brought it.
//!
//! The inner model has two symbols for each of `E` events: `o` if the episode goes on, and `E + o`
//! if it is done. A history does not say which its last step was, so that is what `P(end)` asks,
//! and the answer is the same under every next action.

mod linear;

use std::sync::OnceLock;

use super::scratch::with_scratch;
use super::{Blend, Predictor, Process, Psr, State};
use crate::data::{Shape, Step};
use crate::error::ensure;
use crate::{Error, Result};

/// A model of events with a `done` flag, as a model of events and an end.
#[derive(Clone, Debug)]
pub struct Episodic {
    pub(crate) flagged: Predictor,
    pub(crate) linear: OnceLock<Option<Predictor>>,
}

/// The state of an [`Episodic`].
#[derive(Clone, Debug)]
pub struct EpisodicState {
    /// That of the flagged model if the episode goes on; or, with hidden states, of the linear part.
    pub(super) inner: Box<State>,
    /// The probability that the last step ended the episode.
    done: f64,
    /// While the model learns: the last step, whose flag only the next tells, and the state before.
    unlearned: Option<Box<(State, Step)>>,
}

impl EpisodicState {
    pub(super) fn bytes(&self) -> usize {
        self.inner.bytes() + self.unlearned.as_ref().map_or(0, |lagging| lagging.0.bytes())
    }
}

impl Predictor {
    /// Takes this as a model of flagged events, and gives the model with an end. A blend stays one.
    pub(crate) fn with_ends(self) -> Self {
        match self {
            Self::Blend(blend) => {
                Blend { parts: blend.parts.into_iter().map(Self::with_ends).collect(), ..*blend }
                    .into()
            }
            flagged => Episodic { flagged, linear: OnceLock::new() }.into(),
        }
    }
}

impl Episodic {
    /// The model of events with their flags.
    pub fn flagged(&self) -> &Predictor {
        &self.flagged
    }

    /// The same process as a linear model whose last state is absorbing, if the flagged one is linear.
    pub fn linear_part(&self) -> Option<&Predictor> {
        let absorbing = || match &self.flagged {
            Predictor::Hmm(hmm) if !hmm.emits_first() => {
                Some(linear::hmm(hmm, self.shape()).into())
            }
            other => Some(linear::psr(other.to_psr()?.ok()?.as_ref(), self.shape()).into()),
        };
        self.linear.get_or_init(absorbing).as_ref()
    }

    /// The same process with a matrix for each step. A context tree has a state for each context.
    pub fn to_psr(&self) -> Result<Psr> {
        let not_linear = || Err(Error::input("the model has no linear part"));
        match &self.flagged {
            Predictor::ContextTree(tree) => Ok(linear::psr(&tree.to_psr()?, self.shape())),
            other => {
                Ok(linear::psr(other.to_psr().unwrap_or_else(not_linear)?.as_ref(), self.shape()))
            }
        }
    }

    /// Hidden states run as their linear part, which is exact after a missing event too.
    pub(super) fn hidden_states(&self) -> Option<&Predictor> {
        self.flagged.chain().and_then(|_| self.linear_part())
    }
}

impl Process for Episodic {
    type State = EpisodicState;

    fn shape(&self) -> Shape {
        let flagged = self.flagged.shape();
        Shape { symbols: flagged.symbols / 2 + 1, ends: true, ..flagged }
    }

    fn start(&self) -> EpisodicState {
        let inner = Box::new(self.hidden_states().unwrap_or(&self.flagged).start());
        EpisodicState { inner, done: 0.0, unlearned: None }
    }

    fn distribution(&self, state: &mut EpisodicState, action: u32, out: &mut [f64]) {
        if let Some(linear) = self.hidden_states() {
            return linear.distribution(&mut state.inner, action, out);
        }
        let events = self.shape().events();
        with_scratch(2 * events, |flagged| {
            self.flagged.distribution(&mut state.inner, action, flagged);
            let (going, done) = flagged.split_at(events);
            for ((p, going), done) in out.iter_mut().zip(going).zip(done) {
                *p = (1.0 - state.done) * (going + done);
            }
        });
        out[events] = state.done;
    }

    fn advance(&self, state: &mut EpisodicState, step: Step) -> f64 {
        if let Some(linear) = self.hidden_states() {
            return linear.advance(&mut state.inner, step);
        }
        state.unlearned = None;
        let (events, symbol) = (self.shape().events(), step.symbol as usize);
        if symbol == events {
            return std::mem::replace(&mut state.done, 1.0);
        }
        let (done, either) = with_scratch(2 * events, |flagged| {
            self.flagged.distribution(&mut state.inner, step.action, flagged);
            match symbol < events {
                true => (flagged[events + symbol], flagged[symbol] + flagged[events + symbol]),
                false => (flagged[events..].iter().sum(), 1.0),
            }
        });
        self.flagged.advance(&mut state.inner, flag(step, events, false));
        let done = if either > 0.0 { (done / either).min(1.0) } else { 0.0 };
        let went_on = 1.0 - std::mem::replace(&mut state.done, done);
        if symbol < events { went_on * either } else { 1.0 }
    }

    fn learn(&mut self, state: &mut EpisodicState, step: Step) -> f64 {
        if !self.adapts() {
            return self.advance(state, step);
        }
        let events = self.shape().events();
        let is_end = step.symbol as usize == events;
        let (mut lagging, last) = match state.unlearned.take() {
            Some(unlearned) => (unlearned.0, Some(unlearned.1)),
            None => ((*state.inner).clone(), None),
        };
        let probability = self.advance(state, step);
        if let Some(last) = last {
            self.flagged.learn(&mut lagging, flag(last, events, is_end));
        }
        state.unlearned = (!is_end).then(|| Box::new((lagging, step)));
        probability
    }

    fn adapts(&self) -> bool {
        self.flagged.adapts()
    }

    fn repairs(&self, state: &EpisodicState) -> u64 {
        self.hidden_states().unwrap_or(&self.flagged).repairs(&state.inner)
    }

    fn parameters(&self) -> usize {
        self.flagged.parameters()
    }

    fn validate(&self) -> Result<()> {
        self.flagged.validate()?;
        let Shape { symbols, ends, .. } = self.flagged.shape();
        let has_pairs = symbols > 0 && symbols.is_multiple_of(2) && !ends;
        ensure(has_pairs, "a model of episodes lacks a flag for each event")
    }
}

/// A step among `events` events, as the flagged model knows it. A missing event has no flag.
pub(crate) fn flag(step: Step, events: usize, is_done: bool) -> Step {
    let symbol = match step.symbol as usize {
        event if event < events => (event + usize::from(is_done) * events) as u32,
        _ => crate::data::MISSING,
    };
    Step { symbol, ..step }
}
