//! Fits a model to a log as it stood at a time, and judges it on what came after.

mod forecasts;
mod next_event;
mod periods;
mod wording;

use serde::{Deserialize, Serialize};

use super::{Quantiles, spell_time, times_of};
use crate::data::{EventLog, TimeUnit, Times, serialize_count};
use crate::{Error, Learner, Result};
use forecasts::Forecasts;

/// By default the cut is where this share of the cases had begun.
const BEGUN: f64 = 0.8;
/// With fewer later events, a rate may be off by ten points.
const FEW_EVENTS: f64 = 100.0;

/// How to test a learner on the future.
///
/// ```
/// use predstate::data::{TimeUnit, Times};
/// use predstate::insight::Backtesting;
/// use predstate::{EventLog, Learner, Method};
///
/// let mut log = EventLog::from_cases([["open", "close"]; 100]);
/// let values = (0..200).map(f64::from).collect();
/// log.times = Some(Times { values, offsets: vec![], unit: TimeUnit::Numbers, ambiguity: None });
/// let backtesting = Backtesting { as_of: Some(149.0), ..Backtesting::default() };
/// let found = backtesting.run(&Learner::new(Method::Ctw), &log)?;
/// assert_eq!((found.total.events, found.total.next_event.model.accuracy), (75.0, 1.0));
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Backtesting {
    /// The last time that the fit sees, on the scale of the log's times. By default, when four
    /// fifths of the cases had begun.
    pub as_of: Option<f64>,
    /// A set of events, as in [`Querying`](crate::infer::Querying), whose chance is judged too.
    pub reach: Option<String>,
}

/// What [`Backtesting`] found.
#[derive(Clone, Debug, Serialize)]
pub struct Backtest {
    /// The last time that the fit saw.
    pub as_of: String,
    /// The number of cases that had begun by then, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub training_cases: f64,
    /// The scores on all that came after.
    #[serde(flatten)]
    pub total: Judgement,
    /// The same by period, in order.
    pub periods: Vec<Period>,
    /// The chances of `reach`, grouped by their size, lowest first.
    pub calibration: Vec<Judged<ReachScore>>,
    /// What the user should know about it.
    pub notes: Vec<String>,
    #[serde(skip)]
    reach: Option<String>,
    #[serde(skip)]
    unit: TimeUnit,
}

/// The scores in one period.
#[derive(Clone, Debug, Serialize)]
pub struct Period {
    /// Its name, such as `2024-08`.
    pub period: String,
    /// The scores of its events, and of the answers given during it.
    #[serde(flatten)]
    pub scores: Judgement,
}

/// The scores of each kind of answer.
#[derive(Clone, Debug, Serialize)]
pub struct Judgement {
    /// The number of events judged, ends included.
    #[serde(serialize_with = "serialize_count")]
    pub events: f64,
    /// The next event.
    #[serde(flatten)]
    pub next_event: Judged<NextEventScore>,
    /// The time to the next event, if the model has times.
    pub time_to_next: Option<Judged<DurationScore>>,
    /// The time to the end, if the model has times and ends.
    pub time_left: Option<Judged<DurationScore>>,
    /// The chance of `reach`, for cases that had not reached it.
    pub reach: Option<Judged<ReachScore>>,
}

/// A model's score beside that of a baseline, which knows only a case's last event.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Judged<Score> {
    /// The number of predictions, by weight.
    #[serde(serialize_with = "serialize_count")]
    pub predictions: f64,
    /// The model's score.
    #[serde(flatten)]
    pub model: Score,
    /// The baseline's.
    pub baseline: Score,
}

/// How well the next event was predicted.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct NextEventScore {
    /// The share of events that were the likeliest.
    pub accuracy: f64,
    /// The share that were among the three likeliest.
    pub top_3: f64,
    /// Nats an event.
    pub log_loss: f64,
}

/// How well a duration was predicted.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct DurationScore {
    /// The mean distance from the predicted median.
    pub mean_absolute_error: f64,
    /// The share of durations within their 80% interval.
    pub coverage: f64,
}

/// How well a chance was predicted.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct ReachScore {
    /// The mean of `(chance − outcome)²`.
    pub brier_score: f64,
    /// The mean chance.
    pub predicted: f64,
    /// The share that came true.
    pub observed: f64,
}

impl From<[f64; 3]> for NextEventScore {
    fn from([accuracy, top_3, log_loss]: [f64; 3]) -> Self {
        Self { accuracy, top_3, log_loss }
    }
}

impl From<[f64; 2]> for DurationScore {
    fn from([mean_absolute_error, coverage]: [f64; 2]) -> Self {
        Self { mean_absolute_error, coverage }
    }
}

impl From<[f64; 3]> for ReachScore {
    fn from([brier_score, predicted, observed]: [f64; 3]) -> Self {
        Self { brier_score, predicted, observed }
    }
}

/// One prediction's figures, in the order of its score's fields.
#[derive(Clone, Copy)]
struct Graded<const FIGURES: usize> {
    time: f64,
    weight: f64,
    model: [f64; FIGURES],
    baseline: [f64; FIGURES],
}

impl<const FIGURES: usize> Graded<FIGURES> {
    /// The mean of those that are `kept`, if there are any.
    fn mean<Score: From<[f64; FIGURES]>>(
        graded: &[Self],
        kept: impl Fn(&Self) -> bool,
    ) -> Option<Judged<Score>> {
        let kept = || graded.iter().filter(|own| own.weight > 0.0 && kept(own));
        let predictions: f64 = kept().map(|own| own.weight).sum();
        let mean = |side: fn(&Self) -> [f64; FIGURES]| {
            let figure =
                |at| kept().map(|own| own.weight * side(own)[at]).sum::<f64>() / predictions;
            Score::from(std::array::from_fn(figure))
        };
        let (model, baseline) = (mean(|own| own.model), mean(|own| own.baseline));
        (predictions > 0.0).then_some(Judged { predictions, model, baseline })
    }
}

/// A log, and the part of it that a fit may see.
struct TimeSplit<'a> {
    log: &'a EventLog,
    times: &'a Times,
    past: EventLog,
    /// For each case of the log, how many of its steps the past holds.
    known: Vec<usize>,
}

impl Backtesting {
    /// Fits `learner` to the past of a log, which needs times, and judges it on the rest.
    pub fn run(&self, learner: &Learner, log: &EventLog) -> Result<Backtest> {
        let times = times_of(log, "backtest")?;
        let as_of = self.as_of.unwrap_or_else(|| default_cut(log, times));
        let split = TimeSplit::new(log, times, as_of)?;
        let part = |stretch| learner.progress.part(stretch);
        let model = Learner { progress: part(0.0..0.7), ..learner.clone() }.fit(&split.past)?;
        let next = next_event::judge(&split, &model, learner, &part(0.7..0.8))?;
        let forecasts = Forecasts::new(&split, &model, learner.seed, part(0.8..1.0));
        let (to_next, left) = forecasts.durations()?;
        let reach = self.reach.as_deref().map(|set| forecasts.reach(set)).transpose()?;
        let reach = reach.unwrap_or_default();

        let judge = |during: &dyn Fn(f64) -> bool| {
            let next_event: Judged<_> = Graded::mean(&next, |own| during(own.time))?;
            Some(Judgement {
                events: next_event.predictions,
                next_event,
                time_to_next: Graded::mean(&to_next, |own| during(own.time)),
                time_left: Graded::mean(&left, |own| during(own.time)),
                reach: Graded::mean(&reach, |own| during(own.time)),
            })
        };
        let total = judge(&|_| true).ok_or_else(|| split.outside("after", as_of))?;
        let calendar = periods::over(times, next.iter().map(|own| own.time));
        let period = |(period, span): (String, std::ops::Range<f64>)| {
            Some(Period { period, scores: judge(&|time| span.contains(&time))? })
        };
        let mut notes = model.unknown_events(log);
        if total.events < FEW_EVENTS {
            notes.push(format!("only {} events came later: too few to judge by", total.events));
        }
        notes.extend(
            forecasts
                .unfinished_note()
                .filter(|_| total.time_left.is_some() || self.reach.is_some()),
        );
        Ok(Backtest {
            as_of: spell_time(times, as_of),
            training_cases: split.past.sequences.weights().iter().sum(),
            total,
            periods: calendar.into_iter().filter_map(period).collect(),
            calibration: calibration(&reach),
            notes,
            reach: self.reach.clone(),
            unit: times.unit,
        })
    }
}

/// The chances of reaching, in five equal ranges.
fn calibration(graded: &[Graded<3>]) -> Vec<Judged<ReachScore>> {
    const RANGES: usize = 5;
    let range = |own: &Graded<3>| ((own.model[1] * RANGES as f64) as usize).min(RANGES - 1);
    (0..RANGES).filter_map(|at| Graded::mean(graded, |own| range(own) == at)).collect()
}

/// When four fifths of the cases had begun, or if that is as soon as the first did, when four
/// fifths of the events had happened.
fn default_cut(log: &EventLog, times: &Times) -> f64 {
    let start = |case: usize| {
        let first = times.values[log.steps_of(case)].iter().fold(f64::NAN, |a, &b| a.min(b));
        (first, log.sequences.weights()[case])
    };
    let starts: Quantiles = (0..log.cases.len()).map(start).collect();
    let of_events =
        || times.values.iter().map(|&time| (time, 1.0)).collect::<Quantiles>().at(BEGUN);
    starts.at(BEGUN).filter(|&cut| Some(cut) > starts.at(0.0)).or_else(of_events).unwrap_or(0.0)
}

impl<'a> TimeSplit<'a> {
    fn new(log: &'a EventLog, times: &'a Times, as_of: f64) -> Result<Self> {
        let known = |case: usize| {
            let own = &times.values[log.steps_of(case)];
            match own.iter().any(|&time| time > as_of) {
                true => own.iter().rposition(|&time| time <= as_of).map_or(0, |last| last + 1),
                false => own.len(),
            }
        };
        let known = (0..log.cases.len()).map(known).collect();
        let split = Self { log, times, past: log.as_of(as_of)?, known };
        match (split.past.cases.is_empty(), split.later_cases().count()) {
            (true, _) => Err(split.outside("by", as_of)),
            (_, 0) => Err(split.outside("after", as_of)),
            _ => Ok(split),
        }
    }

    /// The cases that have a step after the cut.
    fn later_cases(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.known.len()).filter(|&case| self.known[case] < self.log.steps_of(case).len())
    }

    /// The time of a case's step, or of the nearest before or after it that has one.
    fn time(&self, case: usize, position: usize) -> f64 {
        let own = &self.times.values[self.log.steps_of(case)];
        let (through, later) = own.split_at(own.len().min(position + 1));
        let through = through.iter().skip(self.known[case]).rev();
        through.chain(later).copied().find(|time| !time.is_nan()).unwrap_or(f64::NAN)
    }

    fn outside(&self, side: &str, as_of: f64) -> Error {
        let values = self.times.values.iter().copied();
        let ends = [values.clone().fold(f64::NAN, f64::min), values.fold(f64::NAN, f64::max)];
        let [first, last] = ends.map(|time| spell_time(self.times, time));
        Error::input(format!("nothing happens {side} {}", spell_time(self.times, as_of)))
            .at(&self.log.source)
            .help(hint!("give {as_of} a time between {} and {}", first, last))
    }
}
