use std::collections::BTreeMap;
use std::ops::Range;

use super::sheet::select;
use super::{Alphabet, MISSING, Sequences, Shape, Sheet, Texts, Times};
use crate::{Error, Result};

/// Sequences of named events, as they were read.
#[derive(Clone, Debug)]
pub struct EventLog {
    /// Where it came from, for messages.
    pub source: String,
    /// The names of the symbols in `sequences`.
    pub events: Alphabet,
    /// The names of the actions; empty if there are none.
    pub actions: Alphabet,
    /// The steps of each case, without its end. An empty event is [`MISSING`].
    pub sequences: Sequences,
    /// The name of each case.
    pub cases: Vec<String>,
    /// For each case, whether it is still running, so that its end is not charged.
    pub running: Vec<bool>,
    /// Each case's label, for classification.
    pub labels: Option<Texts>,
    /// The time of each step, in the order of `sequences`.
    pub times: Option<Times>,
    /// What else is known at each step: a row a step, and a column an attribute.
    pub attributes: Sheet,
    /// The reward of each step's action; NaN where the cell was empty.
    pub rewards: Option<Vec<f64>>,
    /// The time at which the log stood, if it was read as of one.
    pub as_of: Option<f64>,
    /// The columns that were not read, which could be attributes.
    pub unused_columns: Vec<String>,
    /// The flags that it was read with, by name, for a model to keep.
    pub reading: BTreeMap<String, String>,
    /// Whether the format lists every possible event, so that none can be unseen.
    pub declares_alphabet: bool,
    /// Whether the format cuts sequences to a width, so that their ends say nothing.
    pub fixed_width: bool,
    /// What the reader decided or noticed, for the user.
    pub notes: Vec<String>,
}

impl EventLog {
    /// A log of finished cases, named from 1.
    pub fn new(events: Alphabet, actions: Alphabet, sequences: Sequences) -> Self {
        let cases = (1..=sequences.len()).map(|case| case.to_string()).collect();
        Self::with_cases(events, actions, sequences, cases)
    }

    /// A log of finished cases with the given names.
    pub fn with_cases(
        events: Alphabet,
        actions: Alphabet,
        sequences: Sequences,
        cases: Vec<String>,
    ) -> Self {
        Self {
            source: "the data".into(),
            events,
            actions,
            running: vec![false; sequences.len()],
            sequences,
            cases,
            labels: None,
            times: None,
            attributes: Sheet::default(),
            rewards: None,
            as_of: None,
            unused_columns: Vec::new(),
            reading: BTreeMap::new(),
            declares_alphabet: false,
            fixed_width: false,
            notes: Vec::new(),
        }
    }

    /// A log from the event names of each case. An empty name is a missing event.
    ///
    /// ```
    /// let log = predstate::EventLog::from_cases([["open", "close"], ["open", "reject"]]);
    /// assert_eq!((log.sequences.len(), log.events.len()), (2, 3));
    /// ```
    pub fn from_cases<Case: IntoIterator<Item: AsRef<str>>>(
        cases: impl IntoIterator<Item = Case>,
    ) -> Self {
        let (mut events, mut symbols, mut offsets) = (Alphabet::default(), Vec::new(), vec![0]);
        for case in cases {
            symbols.extend(case.into_iter().map(|name| match name.as_ref() {
                "" => MISSING,
                name => events.intern(name),
            }));
            offsets.push(symbols.len());
        }
        let shape = Shape { symbols: events.len(), actions: 1, ends: false };
        let weights = vec![1.0; offsets.len() - 1];
        let sequences = Sequences::from_parts(shape, symbols, Vec::new(), offsets, weights);
        Self::new(events, Alphabet::default(), sequences)
    }

    /// Where a case's steps lie among those of all cases, and so its times and attributes.
    pub fn steps_of(&self, case: usize) -> Range<usize> {
        self.sequences.offsets()[case]..self.sequences.offsets()[case + 1]
    }

    /// The given cases, each cut to at most the given number of steps. One that is cut is running.
    #[must_use]
    pub fn prefixes(&self, kept: &[(usize, usize)]) -> Self {
        let positions = |&(case, length): &(usize, usize)| {
            (case, (0..length.min(self.steps_of(case).len())).collect())
        };
        self.excerpts(&kept.iter().map(positions).collect::<Vec<_>>())
    }

    /// The given cases, each with its steps at the given positions. One that lost any is running.
    pub(crate) fn excerpts(&self, kept: &[(usize, Vec<usize>)]) -> Self {
        let (mut cases, mut rows, mut running) = (Vec::new(), Vec::new(), Vec::new());
        let mut sequences = self.sequences.with(None);
        for (case, positions) in kept {
            let (own, steps) = (self.sequences.get(*case), self.steps_of(*case));
            cases.push(*case);
            rows.extend(positions.iter().map(|position| steps.start + position));
            running.push(self.running[*case] || positions.len() < steps.len());
            sequences.push(positions.iter().map(|&position| own.step(position)), own.weight);
        }
        let attribute =
            |(name, column): &(String, super::Column)| (name.clone(), column.select(&rows));
        Self {
            source: self.source.clone(),
            events: self.events.clone(),
            actions: self.actions.clone(),
            sequences,
            cases: select(&self.cases, &cases),
            running,
            labels: self
                .labels
                .as_ref()
                .map(|labels| cases.iter().map(|&case| labels.get(case)).collect()),
            times: self.times.as_ref().map(|times| Times {
                values: select(&times.values, &rows),
                offsets: select(&times.offsets, &rows),
                unit: times.unit,
                ambiguity: times.ambiguity.clone(),
            }),
            attributes: Sheet { columns: self.attributes.columns.iter().map(attribute).collect() },
            rewards: self.rewards.as_ref().map(|rewards| select(rewards, &rows)),
            unused_columns: self.unused_columns.clone(),
            reading: self.reading.clone(),
            notes: self.notes.clone(),
            ..*self
        }
    }

    /// The log as it stood at a time: later events are unknown, and a case that had more is
    /// running. A step without a time is known once a later step of its case is.
    pub fn as_of(&self, time: f64) -> Result<Self> {
        let times = self.times.as_ref().ok_or_else(|| {
            let error = Error::input(hint!("{as_of} needs times, and the log has none"));
            error.at(&self.source).help(hint!("name their column with {time}"))
        })?;
        times.check_durations()?;
        let known = |case: usize| {
            let own = &times.values[self.steps_of(case)];
            let last = own.iter().rposition(|&own| own <= time)?;
            Some((case, if own.iter().any(|&own| own > time) { last + 1 } else { own.len() }))
        };
        let kept: Vec<_> = (0..self.cases.len()).filter_map(known).collect();
        Ok(Self { as_of: Some(time), ..self.prefixes(&kept) })
    }

    /// Takes every case as still running.
    pub fn leave_open(&mut self) {
        self.running.fill(true);
    }

    /// Takes a case as still running unless it stops at one of these events.
    pub fn end_only_at(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        let ends: Vec<u32> =
            names.iter().filter_map(|name| self.events.id(name.as_ref())).collect();
        if let Some(name) =
            names.iter().map(AsRef::as_ref).find(|name| self.events.id(name).is_none())
        {
            let (message, advice) =
                (format!("no event is named {name:?}"), self.events.advice(name));
            if ends.is_empty() {
                let help = hint!("check {end_events}; {}", advice);
                return Err(Error::input(message).at(&self.source).help(help));
            }
            self.notes.push(format!("{message}; {advice}"));
        }
        for (running, sequence) in self.running.iter_mut().zip(self.sequences.iter()) {
            *running |= !sequence.symbols.last().is_some_and(|last| ends.contains(last));
        }
        Ok(())
    }

    /// Whether no case is marked as running, though several stop at events that seldom end one.
    pub fn seems_unfinished(&self) -> bool {
        // An event seldom ends a case if it does so this share of the time, or less.
        const SELDOM: f64 = 0.25;
        // Where most cases stop at such events, as visits to a site do, there are no real endings.
        const SHARES_OF_CASES: Range<f64> = 0.02..0.6;
        let counts = self.sequences.symbol_counts();
        let cases: f64 = self.sequences.weights().iter().sum();
        let is_seldom = |(name, share): &(String, f64)| {
            self.events.id(name).is_some_and(|id| share * cases <= SELDOM * counts[id as usize])
        };
        let share = self.last_events().iter().filter(|own| is_seldom(own)).map(|own| own.1).sum();
        !self.running.contains(&true) && SHARES_OF_CASES.contains(&share)
    }

    /// The events that cases stop at, each with its share of the cases, commonest first.
    pub fn last_events(&self) -> Vec<(String, f64)> {
        let total: f64 = self.sequences.weights().iter().sum();
        let mut shares = vec![0.0; self.events.len()];
        for sequence in self.sequences.iter() {
            if let Some(share) =
                sequence.symbols.last().and_then(|&last| shares.get_mut(last as usize))
            {
                *share += sequence.weight;
            }
        }
        let named = self.events.names().zip(shares).filter(|&(_, share)| share > 0.0);
        let mut found: Vec<_> =
            named.map(|(name, share)| (name.to_owned(), share / total)).collect();
        found.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        found
    }
}
