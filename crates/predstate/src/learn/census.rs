use std::collections::BTreeSet;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::episodes::Endings;
use crate::data::{EventLog, Sequences, Vocabulary};
use crate::{Error, Result, limits};

/// What a log holds: its names, and how often each occurs. Those of its parts add up to its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Census {
    /// The weight of each event that is used or declared.
    events: IndexMap<String, f64, RandomState>,
    actions: BTreeSet<String>,
    /// The weight of all sequences, and of those that are finished.
    sequences: f64,
    finished: f64,
    /// The number of sequences, counting a weight as copies.
    copies: f64,
    /// The number of steps, unweighted and by weight.
    steps: usize,
    weighted_steps: f64,
    declares_alphabet: bool,
    fixed_width: bool,
    endings: Endings,
}

impl Census {
    /// Counts a log. A sequence of weight 0 counts for nothing.
    pub fn of(log: &EventLog) -> Self {
        let (data, mut is_taken) =
            (&log.sequences, vec![log.actions.len() == 1; log.actions.len()]);
        for sequence in data.iter().filter(|sequence| sequence.weight > 0.0) {
            sequence.actions.iter().for_each(|&action| is_taken[action as usize] = true);
        }
        let events = log.events.names().map(str::to_owned).zip(data.symbol_counts());
        let finished = data.weights().iter().zip(&log.running).filter(|(_, running)| !**running);
        Self {
            events: events.filter(|&(_, count)| count > 0.0 || log.declares_alphabet).collect(),
            actions: log
                .actions
                .names()
                .zip(is_taken)
                .filter(|(_, taken)| *taken)
                .map(|(name, _)| name.to_owned())
                .collect(),
            sequences: data.weights().iter().sum(),
            finished: finished.map(|(weight, _)| weight).sum(),
            copies: data.weights().iter().map(|weight| weight.ceil()).sum(),
            steps: data.symbols().len(),
            weighted_steps: data.weighted_steps(),
            declares_alphabet: log.declares_alphabet,
            fixed_width: log.fixed_width,
            endings: Endings::of(log),
        }
    }

    /// Adds the census of other sequences.
    pub fn merge(&mut self, other: Self) {
        other
            .events
            .into_iter()
            .for_each(|(name, count)| *self.events.entry(name).or_default() += count);
        self.actions.extend(other.actions);
        self.sequences += other.sequences;
        self.finished += other.finished;
        self.copies += other.copies;
        self.steps += other.steps;
        self.weighted_steps += other.weighted_steps;
        self.declares_alphabet |= other.declares_alphabet;
        self.fixed_width |= other.fixed_width;
        self.endings.merge(other.endings);
    }

    /// The number of steps, unweighted.
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// The names for a model: as declared, or else sorted, so that the order of rows is nothing.
    /// Unless `ends` says, they are predicted if there are several sequences; with actions, only
    /// if those stop at goals.
    pub fn vocabulary(&self, ends: Option<bool>) -> Result<Vocabulary> {
        if self.events() == 0.0 {
            let error = Error::input("there are no events to learn from");
            return Err(error
                .help(hint!("check that it has rows, and that {event} names the right column")));
        }
        limits::ALPHABET.check(self.events.len().max(self.actions.len()))?;
        let mut events: Vec<&String> = self.events.keys().collect();
        if !self.declares_alphabet {
            events.sort_unstable();
        }
        let usually = self.copies > 1.0
            && self.finished > 0.0
            && (self.actions.is_empty() || self.endings.are_goals())
            && !self.fixed_width;
        Ok(Vocabulary {
            events: events.into_iter().collect(),
            actions: self.actions.iter().collect(),
            ends: ends.unwrap_or(usually),
        })
    }

    /// A log that was counted, or a part of it, in a vocabulary's symbols.
    pub fn encode(&self, log: &EventLog, vocabulary: &Vocabulary) -> Result<Sequences> {
        let data = self.endings.reopen_cut_episodes(log, vocabulary.encode(log)?);
        Ok(data.as_stream(self.copies <= 1.0 && !vocabulary.ends))
    }

    pub(super) fn sequences(&self) -> f64 {
        self.sequences
    }

    pub(super) fn events(&self) -> f64 {
        self.events.values().sum()
    }

    /// The number of steps by weight, with missing events and any ends.
    pub(super) fn weighted_steps(&self, vocabulary: &Vocabulary) -> f64 {
        self.weighted_steps + if vocabulary.ends { self.finished } else { 0.0 }
    }

    /// The weight of each of a vocabulary's symbols.
    pub(super) fn symbol_counts(&self, vocabulary: &Vocabulary) -> Vec<f64> {
        let events = vocabulary.events.names().map(|name| self.events[name]);
        events.chain(vocabulary.ends.then_some(self.finished)).collect()
    }

    /// Good and Turing's estimate, the share of events seen just once, kept above 0 and at most ¼.
    pub(super) fn unseen_probability(&self, vocabulary: &Vocabulary) -> f64 {
        if self.declares_alphabet {
            return 0.0;
        }
        let counts = self.symbol_counts(vocabulary);
        let seen_once: f64 = counts.iter().filter(|&&count| count <= 1.0).sum();
        ((seen_once + 0.1) / (counts.iter().sum::<f64>() + 1.0)).min(0.25)
    }
}
