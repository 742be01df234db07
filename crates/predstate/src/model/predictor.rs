use std::borrow::Cow;

use super::scratch::heap_bytes;
use super::{Blend, ContextTree, Episodic, Hmm, Mixer, Pomdp, Process, Psr};
use crate::Result;
use crate::data::{Shape, Step};
use crate::kernel::Chain;

const FOREIGN_STATE: &str = "a state serves only the model that started it";

/// Defines [`Predictor`] and [`State`] with a variant a kind, and passes each call to the kind.
macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident,)*) => {
        /// A model of any kind.
        #[derive(Clone, Debug)]
        pub enum Predictor {
            $($(#[$doc])* $kind(Box<$kind>),)*
        }

        /// The state of a [`Predictor`].
        #[derive(Clone, Debug)]
        pub enum State {
            $($(#[$doc])* $kind(<$kind as Process>::State),)*
        }

        $(impl From<$kind> for Predictor {
            fn from(model: $kind) -> Self {
                Self::$kind(Box::new(model))
            }
        })*

        impl Process for Predictor {
            type State = State;

            fn shape(&self) -> Shape {
                match self { $(Self::$kind(model) => model.shape(),)* }
            }

            fn start(&self) -> State {
                match self { $(Self::$kind(model) => State::$kind(model.start()),)* }
            }

            fn distribution(&self, state: &mut State, action: u32, out: &mut [f64]) {
                match (self, state) {
                    $((Self::$kind(model), State::$kind(state)) => model.distribution(state, action, out),)*
                    _ => panic!("{FOREIGN_STATE}"),
                }
            }

            fn advance(&self, state: &mut State, step: Step) -> f64 {
                match (self, state) {
                    $((Self::$kind(model), State::$kind(state)) => model.advance(state, step),)*
                    _ => panic!("{FOREIGN_STATE}"),
                }
            }

            fn learn(&mut self, state: &mut State, step: Step) -> f64 {
                match (self, state) {
                    $((Self::$kind(model), State::$kind(state)) => model.learn(state, step),)*
                    _ => panic!("{FOREIGN_STATE}"),
                }
            }

            fn adapts(&self) -> bool {
                match self { $(Self::$kind(model) => model.adapts(),)* }
            }

            fn expected_reward(&self, state: &State, action: u32) -> Option<f64> {
                match (self, state) {
                    $((Self::$kind(model), State::$kind(state)) => model.expected_reward(state, action),)*
                    _ => panic!("{FOREIGN_STATE}"),
                }
            }

            fn repairs(&self, state: &State) -> u64 {
                match (self, state) {
                    $((Self::$kind(model), State::$kind(state)) => model.repairs(state),)*
                    _ => panic!("{FOREIGN_STATE}"),
                }
            }

            fn parameters(&self) -> usize {
                match self { $(Self::$kind(model) => model.parameters(),)* }
            }

            fn validate(&self) -> Result<()> {
                match self { $(Self::$kind(model) => model.validate(),)* }
            }
        }
    };
}

kinds! {
    /// Hidden states that emit, with dense transitions.
    Hmm,
    /// A matrix for each step: a linear PSR, or hidden states that emit on transitions.
    Psr,
    /// A POMDP as its file gave it.
    Pomdp,
    /// Counts after each recent history.
    ContextTree,
    /// Counts in several kinds of context, mixed.
    Mixer,
    /// A weighted average of models.
    Blend,
    /// With actions, a model whose ends belong to the steps that brought them.
    Episodic,
}

impl State {
    /// About how much memory it takes, with all that it owns.
    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Hmm(state) => state.bytes(),
                Self::Psr(state) => state.bytes(),
                Self::Pomdp(state) => 2 * heap_bytes(&state.belief),
                Self::ContextTree(state) => state.bytes(),
                Self::Mixer(state) => state.bytes(),
                Self::Blend(state) => state.bytes(),
                Self::Episodic(state) => state.bytes(),
            }
    }

    /// The nats to add to `−Σ ln P` of the steps so far. Hidden states can make a step possible but
    /// too unlikely for an `f64`. `advance` then returns 10⁻³⁰⁰, and the rest is counted here.
    pub fn underflow(&self) -> f64 {
        match self {
            Self::Hmm(state) => state.logs.underflow,
            Self::Psr(state) => state.logs.underflow,
            Self::Episodic(state) => state.inner.underflow(),
            _ => 0.0,
        }
    }
}

impl Predictor {
    /// The model itself if it is linear, or a blend's best hidden-state part.
    pub fn linear_part(&self) -> Option<&Self> {
        match self {
            Self::Hmm(_) | Self::Psr(_) | Self::Pomdp(_) => Some(self),
            Self::ContextTree(_) | Self::Mixer(_) => None,
            Self::Blend(blend) => blend.parts().iter().find_map(Self::linear_part),
            Self::Episodic(episodic) => episodic.linear_part(),
        }
    }

    /// The model as the kernel takes it, if it has hidden states and needs no repair.
    pub(crate) fn chain(&self) -> Option<Chain<'_>> {
        match self {
            Self::Hmm(hmm) => Some(hmm.chain()),
            Self::Psr(psr) if psr.repair.is_none() && psr.is_stochastic() => Some(psr.chain()),
            Self::Episodic(episodic) => episodic.hidden_states()?.chain(),
            _ => None,
        }
    }

    /// The [`linear_part`](Self::linear_part) as a matrix for each step.
    pub fn to_psr(&self) -> Option<Result<Cow<'_, Psr>>> {
        match self.linear_part()? {
            Self::Psr(psr) => Some(Ok(Cow::Borrowed(psr))),
            Self::Hmm(hmm) => Some(hmm.to_psr().map(Cow::Owned)),
            Self::Pomdp(pomdp) => Some(pomdp.to_psr().map(Cow::Owned)),
            _ => None,
        }
    }
}
