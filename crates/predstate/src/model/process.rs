use crate::Result;
use crate::data::{Shape, Step};

/// A model of what comes next: a state, its prediction, and the move past a step.
///
/// The caller owns the state, so one model serves any number of sequences and threads.
pub trait Process: Sync {
    /// What the model keeps of a history. Scratch space is the thread's, so a copy is cheap.
    type State: Clone + Send + Sync;

    /// The numbers of symbols and actions.
    fn shape(&self) -> Shape;

    /// The state before any step.
    fn start(&self) -> Self::State;

    /// Writes the probability of each symbol after `action`. The state may keep the work, for
    /// the step that follows.
    fn distribution(&self, state: &mut Self::State, action: u32, out: &mut [f64]);

    /// Moves the state past a step, and returns the probability that `distribution` gave it.
    /// A missing event (see [`Shape::is_missing`]) returns 1. After an impossible one the state
    /// recovers. A possible one returns at least 10⁻³⁰⁰: see [`State::underflow`](super::State::underflow).
    fn advance(&self, state: &mut Self::State, step: Step) -> f64;

    /// As `advance`, and then the model learns from the step, in bounded memory.
    fn learn(&mut self, state: &mut Self::State, step: Step) -> f64 {
        self.advance(state, step)
    }

    /// Whether `learn` changes the model at all.
    fn adapts(&self) -> bool {
        false
    }

    /// The expected reward of taking `action`, if the model has rewards.
    fn expected_reward(&self, _state: &Self::State, _action: u32) -> Option<f64> {
        None
    }

    /// How many steps so far had a prediction or a state that needed repair.
    fn repairs(&self, _state: &Self::State) -> u64 {
        0
    }

    /// How many numbers the model holds.
    fn parameters(&self) -> usize;

    /// Checks a model that came from outside, so that using it can neither panic nor give NaN.
    fn validate(&self) -> Result<()>;
}
