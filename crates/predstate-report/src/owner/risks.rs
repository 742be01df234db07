//! The running cases that are most at risk, and why.

use predstate::data::{Column, Sheet, TimeUnit};
use predstate::infer::Querying;
use predstate::model::Covariates;
use predstate::{Error, EventLog, Model, Result, hint};

use crate::Reporting;
use crate::wording::{clipped, counted, day, name, percent, quoted};

const MOST_CASES: usize = 8;
const MOST_REASONS: usize = 3;
/// A reason must move the answer by this share of it.
const LEAST_EFFECT: f64 = 0.03;
/// Futures drawn for an answer: enough to rank by, and for a figure in round words.
const FUTURES: usize = 500;

pub struct Risks {
    /// What they are ranked by, as a sentence.
    pub question: String,
    /// The worst first.
    pub cases: Vec<CaseAtRisk>,
    pub running: usize,
    /// What awaits the worst, as the rest of a sentence that begins with its name.
    pub outlook: String,
}

pub struct CaseAtRisk {
    pub name: String,
    pub answer: String,
    pub last_event: String,
    pub reasons: Vec<String>,
}

/// What a case is at risk of.
enum Risk<'a> {
    Reaching(&'a str),
    /// Not finishing within a duration, which is given in words.
    Lateness(String),
    TimeLeft(TimeUnit),
    StepsLeft,
}

impl Risks {
    /// `None` if no case is running, or the model cannot look ahead and was not asked to.
    pub fn of(settings: &Reporting, model: &Model, log: Option<&EventLog>) -> Result<Option<Self>> {
        let Some(log) = log else { return Ok(None) };
        let is_asked = settings.reach.is_some() || settings.within.is_some();
        let looks_ahead = model.vocabulary().ends && model.vocabulary().actions.len() <= 1;
        // As in a query, if the log marks no case as running, all are.
        let is_marked = log.running.contains(&true);
        if !(is_asked || (is_marked && looks_ahead)) {
            return Ok(None);
        }
        if !looks_ahead {
            let message =
                hint!("{reach} and {within} need a model of cases that end and have no actions");
            return Err(Error::setting(message));
        }
        let cases = (0..log.cases.len()).filter(|&case| log.running[case] || !is_marked);
        let mut running = log.prefixes(&cases.map(|case| (case, usize::MAX)).collect::<Vec<_>>());
        running.leave_open();

        let (risk, querying) = Risk::of(settings, model, log)?;
        let answers = querying.cases(model, &running)?;
        let mut ranked = risk.values(&answers);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked.truncate(MOST_CASES);
        let Some(&(_, worst)) = ranked.first() else { return Ok(None) };

        let riskiest =
            running.prefixes(&ranked.iter().map(|own| (own.0, usize::MAX)).collect::<Vec<_>>());
        let factors = Querying { why: true, ..querying.clone() }.cases(model, &riskiest)?;
        let case = |&(case, value): &(usize, f64)| {
            let last = running.sequences.get(case).symbols.last().copied();
            let last = last.filter(|&own| (own as usize) < running.events.len());
            CaseAtRisk {
                name: name(&running.cases[case]),
                answer: risk.spell(value),
                last_event: name(last.map_or("", |own| running.events.name(own))),
                reasons: risk.reasons(&factors, &running.cases[case], value),
            }
        };
        let now = querying.now.zip(log.times.as_ref());
        let now = now.map(|(now, times)| {
            format!(", as of {}", day(&times.unit.spell_time(now, times.offset(0))))
        });
        Ok(Some(Self {
            question: format!("{}{}.", risk.question(), now.unwrap_or_default()),
            cases: ranked.iter().map(case).collect(),
            running: running.cases.len(),
            outlook: format!(
                "{}, the most of {}.",
                risk.outlook(worst),
                counted(running.cases.len() as f64, "running case")
            ),
        }))
    }
}

impl<'a> Risk<'a> {
    /// The risk that was asked for, or else the most that the model can tell; and its query.
    fn of(settings: &'a Reporting, model: &Model, log: &EventLog) -> Result<(Self, Querying)> {
        let unit = model.covariates().and_then(|own| own.time_unit());
        let now = settings.now.or(log.as_of.filter(|_| unit.is_some()));
        let mut querying = Querying {
            now,
            samples: FUTURES,
            progress: settings.progress.clone(),
            ..Querying::default()
        };
        let risk = match (&settings.reach, &settings.within, unit) {
            (Some(_), Some(_), _) => {
                return Err(Error::setting(hint!("give {reach} or {within}, not both")));
            }
            (Some(set), None, _) => {
                querying.reach = Some(set.clone());
                Self::Reaching(set)
            }
            (None, Some(duration), _) => {
                querying.time_left = true;
                querying.set_within(duration, model)?;
                let words = querying.deadline.zip(unit).map(|(own, unit)| unit.spell_duration(own));
                Self::Lateness(words.unwrap_or_default())
            }
            (None, None, Some(unit))
                if model.covariates().is_some_and(Covariates::tells_time_left) =>
            {
                querying.time_left = true;
                Self::TimeLeft(unit)
            }
            _ => {
                querying.steps_left = true;
                Self::StepsLeft
            }
        };
        Ok((risk, querying))
    }

    /// Each row of a query's answer with its risk, but for those that have had the event.
    fn values(&self, answers: &Sheet) -> Vec<(usize, f64)> {
        let values = match self {
            Self::Reaching(_) | Self::Lateness(_) => numbers(answers, "probability"),
            Self::TimeLeft(_) => numbers(answers, "median"),
            Self::StepsLeft => numbers(answers, "steps_left"),
        };
        let is_open =
            |row: usize| !matches!(answers.column("already"), Some(Column::Flag(had)) if had[row]);
        let risk = |value: f64| if matches!(self, Self::Lateness(_)) { 1.0 - value } else { value };
        (0..values.len()).filter(|&row| is_open(row)).map(|row| (row, risk(values[row]))).collect()
    }

    /// The factors that raise a case's risk most.
    fn reasons(&self, factors: &Sheet, case: &str, risk: f64) -> Vec<String> {
        let (Some(Column::Text(cases)), Some(Column::Text(names))) =
            (factors.column("case"), factors.column("factor"))
        else {
            return Vec::new();
        };
        let sign = if matches!(self, Self::Lateness(_)) { -1.0 } else { 1.0 };
        let effects = numbers(factors, "effect").iter().map(|effect| sign * effect).enumerate();
        let own = effects
            .filter(|&(row, effect)| cases.get(row) == case && effect >= LEAST_EFFECT * risk);
        let reason = |(row, effect): (usize, f64)| {
            let size = match self {
                Self::Reaching(_) | Self::Lateness(_) => {
                    counted((100.0 * effect).max(1.0), "point")
                }
                _ => self.spell(effect),
            };
            format!("{}: adds {size}", clipped(names.get(row), 120))
        };
        own.take(MOST_REASONS).map(reason).collect()
    }

    fn spell(&self, value: f64) -> String {
        match self {
            Self::Reaching(_) | Self::Lateness(_) => percent(value),
            Self::TimeLeft(unit) => unit.spell_duration(value),
            Self::StepsLeft => format!("{value:.1} steps"),
        }
    }

    fn question(&self) -> String {
        match self {
            Self::Reaching(set) => {
                format!("The chance of reaching {}, for cases that have not yet", quoted(set))
            }
            Self::Lateness(duration) => {
                format!("The chance of needing more than {duration} to finish")
            }
            Self::TimeLeft(_) => "The typical time left".into(),
            Self::StepsLeft => "The expected number of steps left".into(),
        }
    }

    fn outlook(&self, value: f64) -> String {
        let value = self.spell(value);
        match self {
            Self::Reaching(set) => format!("is {value} likely to reach {}", quoted(set)),
            Self::Lateness(duration) => {
                format!("is {value} likely to need more than {duration}")
            }
            Self::TimeLeft(_) | Self::StepsLeft => format!("has about {value} to go"),
        }
    }
}

fn numbers<'s>(sheet: &'s Sheet, column: &str) -> &'s [f64] {
    match sheet.column(column) {
        Some(Column::Number(cells)) => cells,
        _ => &[],
    }
}
