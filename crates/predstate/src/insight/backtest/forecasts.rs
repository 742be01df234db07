//! Judges the answers that look further ahead, as they would have been given after each later event.

use foldhash::HashMap;
use rand::seq::SliceRandom;

use super::{Graded, TimeSplit};
use crate::data::{Column, EventLog, Sheet};
use crate::infer::Querying;
use crate::insight::Quantiles;
use crate::random::stream;
use crate::wording::counted;
use crate::{Error, Model, Progress, Result};

/// The most histories that are asked about, and their most steps in all. A sample this large
/// gives a rate to about a point.
const SAMPLE: (usize, usize) = (4_000, 2_000_000);
/// Futures drawn for a chance. Their noise adds at most 1/(4n) to the Brier score.
const FUTURES: usize = 500;
/// A baseline trusts an event with this many past steps, and else pools all events.
const LEAST_STEPS: f64 = 10.0;
/// The bounds of the interval that is judged.
const INTERVAL: (f64, f64) = (0.1, 0.9);

/// What came of a log's case after so many steps, if that is known and applies.
type Truth<'a> = &'a dyn Fn(&EventLog, usize, usize) -> Option<f64>;

pub struct Forecasts<'a> {
    split: &'a TimeSplit<'a>,
    model: &'a Model,
    seed: u64,
    progress: Progress,
}

/// What came after each event in the past.
struct Baseline {
    by_event: HashMap<u32, Quantiles>,
    pooled: Quantiles,
}

impl<'a> Forecasts<'a> {
    pub fn new(split: &'a TimeSplit<'a>, model: &'a Model, seed: u64, progress: Progress) -> Self {
        Self { split, model, seed, progress }
    }

    /// The graded answers on the time to the next event, and on the time left.
    pub fn durations(&self) -> Result<(Vec<Graded<2>>, Vec<Graded<2>>)> {
        let covariates = self.model.covariates().filter(|own| own.time_unit().is_some());
        let Some(covariates) = covariates else { return Ok(Default::default()) };
        let until = |log: &EventLog, case: usize, length: usize, later: usize| {
            let times = &log.times.as_ref()?.values[log.steps_of(case)];
            Some(times.get(later)? - times[length - 1])
                .filter(|own| later >= length && !own.is_nan())
        };
        let to_next = |log: &EventLog, case, length| until(log, case, length, length);
        let left = |log: &EventLog, case: usize, length| {
            until(log, case, length, log.steps_of(case).len() - 1).filter(|_| !log.running[case])
        };
        let figures = |truth: f64, [median, lower, upper]: [f64; 3]| {
            [(truth - median).abs(), f64::from((lower..=upper).contains(&truth))]
        };
        let plain =
            |past: &Quantiles| [0.5, INTERVAL.0, INTERVAL.1].map(|at| past.at(at).unwrap_or(0.0));
        let judge = |querying: Querying, truth: Truth| {
            self.judge(querying, truth, ["median", "lower", "upper"], plain, figures)
        };
        let to_next = judge(Querying { time_to_next: true, ..Querying::default() }, &to_next)?;
        match covariates.tells_time_left() {
            true => {
                Ok((to_next, judge(Querying { time_left: true, ..Querying::default() }, &left)?))
            }
            false => Ok((to_next, Vec::new())),
        }
    }

    /// The graded answers on the chance of reaching a set of events.
    pub fn reach(&self, set: &str) -> Result<Vec<Graded<3>>> {
        let names = self.model.vocabulary();
        if !names.ends || names.actions.len() > 1 {
            let message = hint!("{reach} is judged only on cases that end and have no actions");
            return Err(Error::setting(message).at(&self.split.log.source));
        }
        let outcomes = self.model.outcome_set(set).map_err(|error| error.at(hint!("{reach}")))?;
        let is_wanted = |name| outcomes.get(names.symbol(name) as usize) == Some(&true);
        let wanted: Vec<_> = self.split.log.events.names().map(is_wanted).collect();
        let truth = |log: &EventLog, case: usize, length: usize| {
            let mut symbols = log.sequences.get(case).symbols.iter();
            let first = symbols.position(|&own| wanted.get(own as usize) == Some(&true));
            let is_open = first.is_none_or(|first| first >= length);
            (is_open && !log.running[case]).then_some(f64::from(first.is_some()))
        };
        let querying =
            Querying { reach: Some(set.into()), samples: FUTURES, ..Querying::default() };
        // Of zeros and ones, the mid-rank of a half is the share of zeros.
        let plain =
            |past: &Quantiles| [if past.weight() > 0.0 { 1.0 - past.rank(0.5) } else { 0.5 }];
        let figures = |truth: f64, [chance]: [f64; 1]| [(chance - truth).powi(2), chance, truth];
        self.judge(querying, &truth, ["probability"], plain, figures)
    }

    /// A note on the later cases that never finish in the log.
    pub fn unfinished_note(&self) -> Option<String> {
        let running = self.split.later_cases().filter(|&case| self.split.log.running[case]).count();
        (running > 0).then(|| {
            format!(
                "what lies ahead is judged on finished cases, which lean to the quick: {} still \
                 running at the log's end had to be left out",
                counted(running, "case")
            )
        })
    }

    /// Asks about a sample of the later histories, and sets the answer's `columns` beside the truth.
    fn judge<const COLUMNS: usize, const FIGURES: usize>(
        &self,
        querying: Querying,
        truth: Truth,
        columns: [&str; COLUMNS],
        plain: impl Fn(&Quantiles) -> [f64; COLUMNS],
        figures: impl Fn(f64, [f64; COLUMNS]) -> [f64; FIGURES],
    ) -> Result<Vec<Graded<FIGURES>>> {
        let (log, histories) = (self.split.log, self.histories(truth));
        if histories.is_empty() {
            return Ok(Vec::new());
        }
        let mut running = log.prefixes(&histories);
        running.leave_open();
        let querying = Querying { seed: self.seed, progress: self.progress.clone(), ..querying };
        let (answers, baseline) =
            (querying.cases(self.model, &running)?, Baseline::of(&self.split.past, truth));
        let grade = |(row, &(case, length)): (usize, &(usize, usize))| {
            let (truth, sequence) = (truth(log, case, length)?, log.sequences.get(case));
            Some(Graded {
                time: self.split.time(case, length - 1),
                weight: sequence.weight,
                model: figures(truth, columns.map(|name| number(&answers, name, row))),
                baseline: figures(truth, plain(baseline.after(sequence.symbols[length - 1]))),
            })
        };
        Ok(histories.iter().enumerate().filter_map(grade).collect())
    }

    /// A sample of the cases and lengths that stop at a later step and have a truth.
    fn histories(&self, truth: Truth) -> Vec<(usize, usize)> {
        let TimeSplit { log, known, .. } = self.split;
        let of_case =
            |case: usize| (known[case] + 1..=log.steps_of(case).len()).map(move |own| (case, own));
        let mut all: Vec<_> = self.split.later_cases().flat_map(of_case).collect();
        all.shuffle(&mut stream(self.seed, 0));
        let mut steps = 0;
        let judged = all.into_iter().filter(|&(case, length)| truth(log, case, length).is_some());
        let affordable = |&(_, length): &(usize, usize)| {
            steps += length;
            steps - length < SAMPLE.1
        };
        judged.take(SAMPLE.0).take_while(affordable).collect()
    }
}

fn number(sheet: &Sheet, column: &str, row: usize) -> f64 {
    match sheet.column(column) {
        Some(Column::Number(cells)) => cells[row],
        _ => unreachable!("a query's answer has the column {column}"),
    }
}

impl Baseline {
    fn of(past: &EventLog, truth: Truth) -> Self {
        let (mut by_event, mut pooled) = (HashMap::<_, Vec<_>>::default(), Vec::new());
        for (case, sequence) in past.sequences.iter().enumerate() {
            for (position, &event) in sequence.symbols.iter().enumerate() {
                let found = truth(past, case, position + 1).map(|own| (own, sequence.weight));
                by_event.entry(event).or_default().extend(found);
                pooled.extend(found);
            }
        }
        let by_event = by_event.into_iter().map(|(event, own)| (event, own.into_iter().collect()));
        Self { by_event: by_event.collect(), pooled: pooled.into_iter().collect() }
    }

    fn after(&self, event: u32) -> &Quantiles {
        self.by_event.get(&event).filter(|own| own.weight() >= LEAST_STEPS).unwrap_or(&self.pooled)
    }
}
