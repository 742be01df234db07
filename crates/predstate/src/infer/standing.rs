//! A running case at the moment of a question: its times and attributes, and its silence since.

use crate::boost::MOST_OUTPUTS;
use crate::data::{EventLog, MISSING};
use crate::model::covariates::{DurationCurve, Outlook};
use crate::model::{Covariates, Track};
use crate::{Error, Model, Result};

/// What a question takes beside a log.
#[derive(Clone, Copy, Default)]
pub(super) struct Circumstances {
    /// The time of the question, if it is later than each case's last event.
    pub now: Option<f64>,
    /// An input to take as unknown.
    pub hidden: Option<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct Standing<'a> {
    pub outlook: Outlook<'a>,
    /// For how long nothing has happened, if that is known.
    pub silence: Option<f64>,
    end: Option<u32>,
}

/// What a case's times and attributes say of its future, where that is more than its events do.
pub(super) struct Tilt {
    pub next: Vec<f64>,
    /// The probability of each of the model's [`Prospects`](crate::model::covariates::Prospects).
    pub prospects: Option<[f64; MOST_OUTPUTS]>,
}

/// One way for a case to go on.
pub(super) struct Way<'a> {
    /// The next event; missing for any of the rare ones.
    pub symbol: u32,
    pub probability: f64,
    /// The wait for it, from the last event.
    pub wait: DurationCurve<'a>,
}

impl Model {
    /// The covariates of a model that has times, or else an error that names the fix.
    pub(super) fn timed(&self) -> Result<&Covariates> {
        self.covariates().filter(|own| own.time_unit().is_some()).ok_or_else(|| {
            let help = match self.vocabulary().actions.len() > 1 {
                true => hint!("times are not learned with actions; join each to its observation, as in {event=a+b}"),
                false => hint!("fit it on a log with a column of times, named by {time}"),
            };
            Error::input("the model has no times").help(help)
        })
    }
}

impl Circumstances {
    /// Whether a case's times and attributes can change what is said of its events.
    pub fn inform(self, model: &Model, log: &EventLog) -> Result<bool> {
        if self.now.is_some() {
            model.timed()?;
            let error =
                Error::input(hint!("{now} needs the times of the events, and there are none"));
            let help = hint!("give a log with a column of times, named by {time}");
            log.times.as_ref().ok_or_else(|| error.at(&log.source).help(help))?;
        }
        let tilts = |own: &Covariates| own.adjusts() || own.prospects.is_some();
        Ok(self.now.is_some() || model.covariates().is_some_and(tilts))
    }

    /// How a case of `log` stands, if the events alone predict `base`.
    pub fn standing<'a>(
        self,
        (model, log): (&'a Model, &EventLog),
        (case, track): (usize, &'a Track),
        base: &'a [f64],
    ) -> Result<Standing<'a>> {
        let covariates = model.covariates().expect("only covariates make a track");
        let silence = self.now.map(|now| now - track.time());
        if silence.is_some_and(|own| own.is_nan() || own < 0.0) {
            let error = match track.time().is_nan() {
                true => Error::input(hint!("it has no time from which to count up to {now}")),
                false => Error::input(hint!("it has an event later than {now}"))
                    .help(hint!("give a later time, or leave the later events out with {as_of}")),
            };
            return Err(error.at(format!("case {}", log.cases[case])).at(&log.source));
        }
        let outlook = Outlook { covariates, track, base, hidden: self.hidden };
        Ok(Standing { outlook, silence, end: model.vocabulary().shape().end() })
    }
}

impl<'a> Standing<'a> {
    /// The next event's distribution. After a silence `s` it is `P(o)·P(wait > s | o)`, normalized;
    /// a case that has ended is silent for good.
    pub fn next(&self) -> Vec<f64> {
        let (mut next, inputs) = (self.outlook.next(), &self.outlook.covariates.inputs);
        let Some(silence) = self.silence else { return next };
        let mut factors = [1.0; MOST_OUTPUTS];
        for Way { symbol, wait, .. } in self.ways(&next, 0.0) {
            factors[inputs.rank(symbol)] = wait.outlasts(silence);
        }
        inputs.reweigh(&mut next, &factors);
        crate::kernel::normalize(&mut next);
        next
    }

    /// None if the events say it all.
    pub fn tilt(&self) -> Option<Tilt> {
        let prospects = self.outlook.prospects();
        let next = self.next();
        (prospects.is_some() || next != self.outlook.base).then_some(Tilt { next, prospects })
    }

    /// The ways to go on under the distribution `next`, but for those with less than the share
    /// `least` of the probability of going on.
    pub fn ways(&self, next: &[f64], least: f64) -> Vec<Way<'a>> {
        let inputs = &self.outlook.covariates.inputs;
        let ending = self.end.map_or(0.0, |end| next[end as usize]);
        let is_rare_end = self.end.is_some_and(|end| inputs.rank(end) == inputs.common.len());
        let symbols = inputs.common.iter().copied().chain([MISSING]);
        let way = |(symbol, p): (u32, f64)| {
            let probability = if symbol == MISSING && is_rare_end { p - ending } else { p };
            let counts = Some(symbol) != self.end && probability > least * (1.0 - ending);
            counts.then(|| Some(Way { symbol, probability, wait: self.outlook.wait(symbol)? }))?
        };
        symbols.zip(inputs.by_rank(next)).filter_map(way).collect()
    }
}
