//! Histories by name: reading them, naming outcomes, and saying what is wrong with them.

use std::borrow::Cow;

use crate::data::{
    Alphabet, END_NAME, EventLog, MISSING, Sequences, Shape, Step, Texts, UNSEEN_NAME,
};
use crate::model::covariates::Source;
use crate::model::{Covariates, State};
use crate::{Error, Model, Result};

/// What messages call a history that was given by names.
const SOURCE: &str = "the history";
/// A log of so many events, all of them new, is no odd case but another kind of log.
const SIZEABLE: usize = 50;
const UNKNOWN_EVENTS_NAMED: usize = 3;

impl Model {
    /// A log of one running case. If the model has actions, each comes before its event.
    pub fn history(&self, names: &[impl AsRef<str>]) -> Result<EventLog> {
        let actions = &self.vocabulary().actions;
        let width = if actions.is_empty() { 1 } else { 2 };
        let (mut events, mut steps) = (Alphabet::default(), Vec::new());
        for (position, step) in names.chunks(width).enumerate() {
            let here = |error: Error| error.at(format!("position {}", position + 1)).at(SOURCE);
            let action = self.action_or_only((width == 2).then(|| step[0].as_ref()));
            let action = action.map_err(here)?;
            let symbol = match step.get(width - 1).map(AsRef::as_ref) {
                Some("") => MISSING,
                Some(name) => events.intern(name),
                None => {
                    let help =
                        hint!("give actions and events in turn, and the next action with {action}");
                    return Err(here(Error::input("the action has no event").help(help)));
                }
            };
            steps.push(Step { action, symbol });
        }
        let shape = Shape { symbols: events.len(), actions: actions.len().max(1), ends: false };
        let mut sequences = Sequences::new(shape);
        sequences.push(steps, 1.0);
        let mut log = EventLog::new(events, actions.clone(), sequences);
        log.source = SOURCE.into();
        log.leave_open();
        Ok(log)
    }

    /// A note for each of the first few events of a log that count as unseen, with any near
    /// spelling that the model knows.
    pub fn unknown_events(&self, log: &EventLog) -> Vec<String> {
        let known = &self.vocabulary().events;
        let counts = log.sequences.symbol_counts();
        let used = log.events.names().zip(counts).filter(|&(_, count)| count > 0.0);
        let mut unknown = used.map(|(name, _)| name).filter(|name| known.id(name).is_none());
        let note = |name| {
            let spelling = known.near(name).map(|near| format!("; did you mean {near}?"));
            format!("the model has not seen the event {name:?}{}", spelling.unwrap_or_default())
        };
        let mut notes: Vec<_> = unknown.by_ref().take(UNKNOWN_EVENTS_NAMED).map(note).collect();
        match unknown.count() {
            0 => {}
            others => notes.push(format!("nor has it seen {others} more of the events")),
        }
        notes
    }

    /// The name of one of the [`outcomes`](Self::outcomes). Where an event is really called
    /// `(end)` or `(unseen)`, it keeps its name, and the other gains parentheses: `((end))`.
    pub fn outcome_name(&self, outcome: u32) -> Cow<'_, str> {
        let vocabulary = self.vocabulary();
        if outcome == MISSING || (outcome as usize) < vocabulary.events.len() {
            return vocabulary.name(outcome).into();
        }
        let mut name =
            Cow::from(if outcome == vocabulary.unseen() { UNSEEN_NAME } else { END_NAME });
        while vocabulary.events.id(&name).is_some() {
            name = format!("({name})").into();
        }
        name
    }

    /// The names of all the [`outcomes`](Self::outcomes), in the order of a distribution.
    pub fn outcome_names(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        (0..self.outcomes() as u32).map(|outcome| self.outcome_name(outcome))
    }

    /// What happened at each case and position of a log, in the log's own names.
    pub(super) fn names_at(
        &self,
        log: &EventLog,
        places: impl Iterator<Item = (usize, usize)>,
    ) -> Texts {
        let missing = log.events.len();
        let end = self.outcome_name(self.vocabulary().shape().end().unwrap_or(MISSING));
        let event = |(case, position): (usize, usize)| {
            let symbol = log.sequences.get(case).symbols.get(position);
            symbol.map_or(missing + 1, |&symbol| missing.min(symbol as usize))
        };
        let names = log.events.names().chain(["", &end]).map(str::to_owned).collect();
        Texts { names, codes: places.map(|place| event(place) as u32).collect() }
    }

    /// The id of the named action. It may go unnamed if there is no choice.
    pub fn action_or_only(&self, name: Option<&str>) -> Result<u32> {
        match name {
            Some(name) => self.vocabulary().action(name),
            None if self.vocabulary().actions.len() <= 1 => Ok(0),
            None => Err(Error::input("the model needs an action before each event")
                .help(format!("its actions include {}", self.vocabulary().actions.examples()))),
        }
    }

    /// The symbol of the end, or else an error that names the fix.
    pub(super) fn end(&self) -> Result<u32> {
        self.vocabulary().shape().end().ok_or_else(|| {
            let error = Error::input("the model does not predict the end of a sequence");
            error.help(hint!("fit it on several sequences, with {ends}"))
        })
    }

    /// Whether times or attributes can change the next event's distribution.
    pub(super) fn adjusts(&self) -> bool {
        self.covariates().is_some_and(Covariates::adjusts)
    }

    /// The times and attributes of a log that the model reads, if it has any.
    pub(crate) fn source<'a>(&'a self, log: &'a EventLog) -> Result<Option<Source<'a>>> {
        let source = self.covariates().map(|own| Source::new(&own.inputs, log)).transpose()?;
        Ok(source.filter(|own| !own.is_empty()))
    }

    /// Fails if a sizeable log has no event that the model knows, since it was then read otherwise
    /// than the model's.
    pub fn check_events(&self, log: &EventLog) -> Result<()> {
        let (vocabulary, mut names) = (self.vocabulary(), log.events.names());
        let is_known = |name| vocabulary.symbol(name) != vocabulary.unseen();
        let is_sizeable = log.sequences.symbols().len() >= SIZEABLE && !log.events.is_empty();
        if !is_sizeable || names.any(is_known) {
            return Ok(());
        }
        let [found, known] = [&log.events, &vocabulary.events].map(Alphabet::examples);
        let error =
            Error::input(format!("none of its events is known to the model; they are {found}"));
        let help =
            hint!("it knows {}; check that {event} and {format} read the file as meant", known);
        Err(error.at(&log.source).help(help))
    }

    /// The cases of a log as histories, which have not ended.
    pub(crate) fn encode_running(&self, log: &EventLog) -> Result<Sequences> {
        let data = self.vocabulary().encode(log)?;
        let end = data.shape().end();
        Ok(data.with(data.iter().map(|sequence| {
            let ended = end.is_some() && sequence.symbols.last().copied() == end;
            sequence.slice(0..sequence.len() - usize::from(ended))
        })))
    }

    /// The state after the one case of a [`history`](Self::history).
    pub(super) fn state_after(&self, history: &EventLog) -> Result<State> {
        let mut state = self.start();
        let steps = self.vocabulary().encode(history)?;
        match steps.get(0).steps().position(|step| self.advance(&mut state, step) <= 0.0) {
            Some(position) => Err(self.impossible_in(history, 0, position)),
            None => Ok(state),
        }
    }

    /// The error for a step of a log that has probability 0.
    pub(crate) fn impossible_in(&self, log: &EventLog, case: usize, position: usize) -> Error {
        let event = log.sequences.get(case).symbols.get(position);
        let error = self.impossible(event.map(|&event| log.events.name(event)));
        let error = error.at(format!("position {}", position + 1));
        match log.source.as_str() {
            SOURCE => error.at(SOURCE),
            source => error.at(format!("case {}", log.cases[case])).at(source),
        }
    }

    /// The error for an event, or an end, that has probability 0.
    pub(super) fn impossible(&self, event: Option<&str>) -> Error {
        let known = &self.vocabulary().events;
        match event {
            None => Error::input("the model says that the sequence cannot end here")
                .help(hint!("if it is still running, add {open}")),
            Some(name) if known.id(name).is_none() => {
                Error::input(format!("the model allows no event {name:?}")).help(known.advice(name))
            }
            Some(name) => Error::input(format!("the model says that {name:?} cannot happen here"))
                .help("check the steps before it; `predstate predict` says what can follow them"),
        }
    }
}

/// The cases of a log to look ahead from.
pub(super) fn running_cases(log: &EventLog) -> Cow<'_, EventLog> {
    let running: Vec<_> = (0..log.cases.len())
        .filter(|&case| log.running[case])
        .map(|case| (case, usize::MAX))
        .collect();
    match running.is_empty() || running.len() == log.cases.len() {
        true => Cow::Borrowed(log),
        false => Cow::Owned(log.prefixes(&running)),
    }
}

/// Whether each case is one to look ahead from. If the log marks none as running, all are.
pub(crate) fn is_running(log: &EventLog) -> impl Fn(usize) -> bool + Copy {
    let marks_some = log.running.contains(&true);
    move |case| log.running[case] || !marks_some
}
