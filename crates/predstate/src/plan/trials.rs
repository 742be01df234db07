//! Trials: paths of beliefs from the start, along which the bounds are then backed up.

use rand::RngExt;

use super::belief::{Belief, Successors};
use super::dynamics::Dynamics;
use super::lower::LowerBound;
use super::upper::{UpperBound, largest};
use crate::kernel::likeliest;
use crate::random::{Random, draw};

/// A simulated trial ends when the discount has left this much...
const WEIGHT_LEFT: f64 = 0.02;
/// ...or at this depth, past which policy iteration carries values farther than backups do.
const DEEPEST_SIMULATION: usize = 200;
const DEEPEST_SEARCH: usize = 1000;
/// The share of random actions in a trial that follows the policy.
const EXPLORATION: f64 = 0.1;

/// What leads a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TrialKind {
    /// The action with the best upper bound, and an observation by its share of the gap, squared
    /// (heuristic search value iteration: Smith and Simmons, 2005).
    Gap,
    /// The policy so far, with some random actions.
    Policy,
    /// The best action for a simulated hidden state (forward search: Shani et al., 2007).
    State,
}

pub(super) struct Explorer<'a> {
    pub dynamics: &'a Dynamics,
    pub lower: &'a LowerBound<'a>,
    pub upper: Option<&'a UpperBound<'a>>,
    /// A gap at the start that would be close enough for now.
    pub target: f64,
    /// Smaller weights are dropped from a belief. Any belief may be backed up, so that is sound.
    pub negligible: f64,
}

impl Explorer<'_> {
    pub fn trial(&self, kind: TrialKind, random: &mut Random, work: &mut f64) -> Vec<Belief> {
        match self.upper {
            Some(upper) if kind == TrialKind::Gap => self.search(upper, random, work),
            _ => self.simulate(kind, random, work),
        }
    }

    fn search(&self, upper: &UpperBound, random: &mut Random, work: &mut f64) -> Vec<Belief> {
        let (mut path, mut target) = (vec![self.dynamics.start.clone()], self.target);
        while path.len() < DEEPEST_SEARCH {
            target /= self.dynamics.discount;
            let ahead = upper.back_up(&path[path.len() - 1], work);
            let (mut places, mut excesses) = (Vec::new(), Vec::new());
            for (successors, highs) in &ahead.successors {
                let lows = self.lower.best(successors.view(), work);
                for (k, (high, (_, low))) in highs.iter().zip(lows).enumerate() {
                    places.push((successors, k));
                    let excess =
                        successors.observed[k].probability * (high - low - target).max(0.0);
                    excesses.push(excess * excess);
                }
            }
            if excesses.iter().all(|&excess| excess == 0.0) {
                break;
            }
            let (successors, k) = places[draw(&excesses, random)];
            path.push(successors.belief(k, self.negligible));
        }
        path
    }

    fn simulate(&self, kind: TrialKind, random: &mut Random, work: &mut f64) -> Vec<Belief> {
        let dynamics = self.dynamics;
        let (mut path, mut weight) = (vec![dynamics.start.clone()], 1.0);
        let mut hidden = (kind == TrialKind::State).then(|| draw_state(&dynamics.start, random));
        while weight > WEIGHT_LEFT && path.len() < DEEPEST_SIMULATION {
            let belief = &path[path.len() - 1];
            let (node, low) = self.lower.best_at(belief, work);
            let high = self.upper.map(|upper| largest(&upper.rough(belief, work)));
            if high.is_some_and(|high| weight * (high - low) < WEIGHT_LEFT * self.target) {
                break;
            }
            let action = match self.upper.zip(hidden.as_ref()) {
                Some((upper, state)) => likeliest(&upper.rough(state, work)),
                None if random.random_bool(EXPLORATION) => random.random_range(0..dynamics.actions),
                None => self.lower.nodes[node as usize].action,
            };
            let all = dynamics.successors(belief, action, work);
            let next = match &mut hidden {
                Some(state) => {
                    let own = dynamics.successors(state, action, work);
                    draw_successor(&own, random).and_then(|(successors, k)| {
                        *state = draw_state(&successors.belief(k, 0.0), random);
                        let link = successors.observed[k].link;
                        places(&all).find(|(other, k)| other.observed[*k].link == link)
                    })
                }
                None => draw_successor(&all, random),
            };
            let Some((successors, k)) = next else { break };
            path.push(successors.belief(k, self.negligible));
            weight *= dynamics.discount;
        }
        path
    }
}

fn places(all: &[Successors]) -> impl Iterator<Item = (&Successors, usize)> {
    all.iter().flat_map(|own| (0..own.observed.len()).map(move |k| (own, k)))
}

/// One of the beliefs, by the probability of its observation.
pub(super) fn draw_successor<'a>(
    all: &'a [Successors],
    random: &mut Random,
) -> Option<(&'a Successors, usize)> {
    let chances: Vec<_> = places(all).map(|(own, k)| own.observed[k].probability).collect();
    places(all).nth(draw(&chances, random))
}

fn draw_state(belief: &Belief, random: &mut Random) -> Belief {
    Belief::corner(belief.block, belief.states[draw(&belief.weights, random)] as usize)
}
