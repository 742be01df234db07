//! Telling an episode that ended from one that was cut off. An end shows in the step that brought
//! it; a cut falls on any step, most often at one common length.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use libm::lgamma;
use serde::{Deserialize, Serialize};

use crate::data::{EventLog, Sequence, Sequences, Step};

/// The log Bayes factor for "stopping depends on the step" that chance almost never gives.
const CONVINCING_NATS: f64 = 5.0;
/// The least share of the surprise of stopping that steps must explain. A process that merely
/// settles down after its start explains less.
const LEAST_SHARE: f64 = 0.02;
/// Episodes of one length have ended if this share of them stop at steps that never go on...
const MOST_EPISODES: f64 = 0.9;
/// ...and that are too common for that to be chance.
const LEAST_COUNT: f64 = 5.0;

/// Where the episodes of a log with actions stop. Those of its parts add up to its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(in crate::learn) struct Endings {
    /// The length of the longest episode, which may be a time limit.
    longest: usize,
    /// By the names of an action and its event.
    steps: BTreeMap<(String, String), Stops>,
}

/// The weight of the times that a step was followed by each of three things.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Stops {
    going_on: f64,
    stopping: f64,
    /// Stopping at the longest length, which tells nothing of whether it would have gone on.
    at_longest: f64,
}

impl Stops {
    fn mostly_goes_on(&self) -> bool {
        self.going_on > self.stopping
    }
}

impl Endings {
    /// Counts a log. One without actions has nothing to count.
    pub fn of(log: &EventLog) -> Self {
        if log.actions.is_empty() {
            return Self::default();
        }
        let episodes =
            || log.sequences.iter().zip(&log.running).filter(|(own, _)| own.weight > 0.0);
        let longest = episodes().map(|(episode, _)| episode.len()).max().unwrap_or(0);
        let mut counts = HashMap::<Step, Stops>::default();
        for (episode, &is_running) in episodes() {
            for (position, step) in (1..).zip(episode.steps()) {
                let stops = counts.entry(step).or_default();
                match position {
                    _ if position < episode.len() => stops.going_on += episode.weight,
                    _ if is_running => {}
                    _ if position < longest => stops.stopping += episode.weight,
                    _ => stops.at_longest += episode.weight,
                }
            }
        }
        let named = counts.into_iter().filter_map(|(step, stops)| Some((names(log, step)?, stops)));
        Self { longest, steps: named.collect() }
    }

    /// Adds the counts of other episodes.
    pub fn merge(&mut self, mut other: Self) {
        if other.longest > self.longest {
            std::mem::swap(self, &mut other);
        }
        for (step, more) in other.steps {
            let stops = self.steps.entry(step).or_default();
            stops.going_on += more.going_on;
            stops.stopping += more.stopping;
            match other.longest == self.longest {
                true => stops.at_longest += more.at_longest,
                false => stops.stopping += more.at_longest,
            }
        }
    }

    /// Whether episodes stop because of their steps, as at a goal.
    pub fn are_goals(&self) -> bool {
        let is_final = |stops: &&Stops| stops.going_on == 0.0 && stops.at_longest >= LEAST_COUNT;
        let finals: f64 = self.steps.values().filter(is_final).map(|own| own.at_longest).sum();
        let stopped = self.total(|stops| stops.stopping + stops.at_longest);
        self.steps_tell() || (self.longest > 1 && finals > MOST_EPISODES * stopped)
    }

    /// Takes the end off each encoded episode of a log that ran into the time limit: it has the
    /// longest length, and its last step is one that mostly goes on.
    pub fn reopen_cut_episodes(&self, log: &EventLog, encoded: Sequences) -> Sequences {
        if !encoded.shape().ends || !self.are_goals() {
            return encoded;
        }
        let is_cut = |episode: Sequence| {
            let stops = || self.steps.get(&names(log, episode.steps().next_back()?)?);
            episode.len() == self.longest && stops().is_none_or(Stops::mostly_goes_on)
        };
        encoded.with(encoded.iter().zip(log.sequences.iter()).map(|(own, episode)| {
            if is_cut(episode) { own.slice(0..own.len().min(episode.len())) } else { own }
        }))
    }

    /// The events that end episodes, if some others ran into the time limit, and their last events
    /// alone tell the two apart.
    pub fn goals_beside_cuts(&self) -> Option<Vec<&str>> {
        let events = |is_wanted: fn(&Stops) -> bool| -> BTreeSet<&str> {
            let steps = self.steps.iter().filter(|(_, stops)| is_wanted(stops));
            steps.map(|((_, event), _)| event.as_str()).collect()
        };
        let cuts = events(|own| own.at_longest > 0.0 && own.mostly_goes_on());
        let goals =
            events(|own| own.stopping > 0.0 || (own.at_longest > 0.0 && !own.mostly_goes_on()));
        let tells = self.are_goals() && !cuts.is_empty() && cuts.is_disjoint(&goals);
        tells.then(|| goals.into_iter().collect())
    }

    /// Sets one chance of stopping against one for each step, drawn from a beta of weight 1 around it.
    fn steps_tell(&self) -> bool {
        let (stopping, going_on) = (self.total(|own| own.stopping), self.total(|own| own.going_on));
        if stopping == 0.0 || going_on == 0.0 {
            return false;
        }
        let rate = stopping / (stopping + going_on);
        let alike = stopping * rate.ln() + going_on * (-rate).ln_1p();
        let rising = |from: f64, steps: f64| lgamma(from + steps) - lgamma(from);
        let apart = self.total(|own| {
            rising(rate, own.stopping) + rising(1.0 - rate, own.going_on)
                - rising(1.0, own.stopping + own.going_on)
        });
        apart - alike > CONVINCING_NATS.max(-LEAST_SHARE * alike)
    }

    fn total(&self, term: impl Fn(&Stops) -> f64) -> f64 {
        self.steps.values().map(term).sum()
    }
}

/// The names of a step's action and event, unless the event is missing.
fn names(log: &EventLog, Step { action, symbol }: Step) -> Option<(String, String)> {
    ((symbol as usize) < log.events.len())
        .then(|| (log.actions.name(action).to_owned(), log.events.name(symbol).to_owned()))
}
