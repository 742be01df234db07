//! The cases, or the stretches of a stream, that do not fit a model.
//!
//! Each gets a score in nats, and its p-value is the share of normal ones that scored as high, on
//! predictions made without them. So the false-alarm rate holds even if the model is wrong.

mod calibrate;
mod calibrate_inputs;
mod finding;
mod inputs;
mod live;
mod reliability;
mod stretches;
mod surprise;
mod threshold;
mod training_steps;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use calibrate::{FoldModel, STREAM_STEPS, calibrate};
pub use live::LiveAnomalies;

use super::walk::{Cursor, Walk};
use crate::data::{Column, EventLog, Fingerprint, Sequence, Sequences, Sheet};
use crate::model::Calibration;
use crate::{Error, Model, Progress, Result};
use finding::Finding;
use inputs::InputTest;
use stretches::OddStretch;
use surprise::{CaseSurprise, StepSurprise, fingerprints};
use threshold::{Testable, Threshold, percent};

/// How to look for anomalies.
///
/// ```
/// use predstate::infer::Detecting;
/// use predstate::{EventLog, Learner, Method};
///
/// let normal = EventLog::from_cases([["open", "pay", "ship"]; 2000]);
/// let model = Learner::new(Method::Ctw).fit(&normal)?;
/// let new = EventLog::from_cases([["open", "pay", "ship"], ["open", "ship", "pay"]]);
/// assert_eq!(Detecting::default().anomalies(&model, &new)?.sheet.rows(), 1);
/// # Ok::<(), predstate::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detecting {
    /// The share of normal cases that may be flagged, or of normal steps that may flag a stretch.
    /// By default 0.001, or the smallest that the normal data supports if that is more.
    pub false_alarms: Option<f64>,
    /// Whether to list every case in order, instead of the flagged ones, worst first. Stretches
    /// are then in order too, but only flagged ones are ever listed.
    pub all: bool,
    /// Whether to flag stretches within cases. A model of one stream always does.
    pub stretches: bool,
    /// Who hears how far the work has come.
    #[serde(skip)]
    pub progress: Progress,
}

/// What was found.
#[derive(Clone, Debug)]
pub struct Anomalies {
    /// A row a case: `case`, `flagged`, `p_value`, `surprise`; the `position`, `event` and
    /// `probability` of its worst step; the `expected` event there and its `expected_probability`;
    /// and any odd `counts`. A stretch has `from` and `to` in place of `counts`. If waits or
    /// attributes are judged, `detail` says what is odd about them.
    pub sheet: Sheet,
    /// What the user should know about it.
    pub notes: Vec<String>,
}

/// One odd case, step by step.
#[derive(Clone, Debug, Serialize)]
pub struct SurprisingCase {
    /// Its name.
    pub case: String,
    /// Its p-value, if the model has a calibration for cases.
    pub p_value: Option<f64>,
    /// Each event, and the end, with its surprise `−ln P` in nats.
    pub events: Vec<(String, f64)>,
}

impl Detecting {
    /// Judges a log by the model's calibration. See also [`Model::calibration_on`].
    pub fn anomalies(&self, model: &Model, log: &EventLog) -> Result<Anomalies> {
        let calibration = calibration_of(model)?;
        let data = model.vocabulary().encode(log)?;
        let has_attributes = model
            .covariates()
            .is_some_and(|own| own.attributes().any(|name| log.attributes.column(name).is_some()));
        let inputs = InputTest::all(calibration, log.times.is_some(), has_attributes);
        let testable =
            Testable { has_whole_cases: log.running.contains(&false), ends: false, inputs };
        let (threshold, mut notes) = self.threshold(calibration, testable)?;
        let of_inputs = self.of_inputs(model, log, &data, &threshold)?;
        let mut findings = match threshold.by_stretch {
            true => self.of_stretches(model, &data, calibration, threshold.rate)?,
            false => self.of_cases(model, log, &data, calibration, threshold.rate)?,
        };
        if threshold.by_stretch {
            findings.extend(of_inputs);
            findings.sort_by_key(|own| (own.case, own.stretch.start));
        } else {
            of_inputs.into_iter().for_each(|own| findings[own.case].take_if_odder(own));
        }
        let held_out = findings.iter().filter(|own| own.flagged && own.step.surprise.is_held_out);
        let held_out = held_out.count();
        if !self.all {
            findings.retain(|finding| finding.flagged);
            findings.sort_by(Finding::worst_first);
        }
        let flagged = findings.iter().filter(|finding| finding.flagged).count();
        let percent = percent(threshold.rate * threshold.tests());
        notes.push(match threshold.by_stretch {
            true => format!("stretches flagged: {flagged}, at {percent} false alarms a step"),
            false => {
                format!("flagged {flagged} of {} cases, at {percent} false alarms", data.len())
            }
        });
        // A much larger log is not the training log, though it may repeat some of its odd cases.
        let trained_on = model.summary.as_ref().map_or(0.0, |own| own.sequences);
        if 2 * held_out > flagged && data.len() as f64 <= 2.0 * trained_on {
            notes.push(
                "what the model trained on is judged by a model that did not see it. That data \
                 is also what counts as normal, so no more than about that share of it can be \
                 flagged: ask for a higher rate to see more"
                    .into(),
            );
        }
        let cases = super::walk::named(&log.cases, findings.iter().map(|finding| finding.case));
        let events = Column::Text(
            model.names_at(log, findings.iter().map(|own| (own.case, own.step.position))),
        );
        let sheet = finding::sheet(model, &findings, cases, events, &threshold);
        Ok(Anomalies { sheet, notes })
    }

    /// Each case's oddest wait or value, or every odd one if stretches are judged.
    fn of_inputs(
        &self,
        model: &Model,
        log: &EventLog,
        data: &Sequences,
        threshold: &Threshold,
    ) -> Result<Vec<Finding>> {
        let Threshold { rate, by_stretch, inputs: tests, .. } = threshold;
        let source = model.source(log)?.filter(|_| !tests.is_empty());
        let Some((covariates, source)) = model.covariates().zip(source) else {
            return Ok(Vec::new());
        };
        let calibration = calibration_of(model)?;
        let of_case = |case: usize| {
            let (mut found, mut worst) = (Vec::new(), None::<(Finding, _)>);
            for step in inputs::steps_of(covariates, &source, (log, data), case) {
                for own in
                    tests.iter().filter_map(|test| test.judge(calibration, &step, *by_stretch))
                {
                    if *by_stretch {
                        found.extend((own.0.p_value <= *rate).then_some(own));
                    } else if worst
                        .as_ref()
                        .is_none_or(|worst| Finding::worst_first(&own.0, &worst.0).is_lt())
                    {
                        worst = Some(own);
                    }
                }
            }
            found.into_iter().chain(worst).map(move |(own, cause)| Finding {
                case,
                flagged: own.p_value <= *rate,
                detail: cause.spell(
                    covariates,
                    &log.attributes,
                    log.steps_of(case).start + own.step.position,
                ),
                ..own
            })
        };
        Ok((0..data.len()).into_par_iter().flat_map_iter(of_case).collect())
    }

    fn of_cases(
        &self,
        model: &Model,
        log: &EventLog,
        data: &Sequences,
        calibration: &Calibration,
        rate: f64,
    ) -> Result<Vec<Finding>> {
        let answers = self.walk(model, data).map(|cursor, case| {
            let surprise = case_surprise(cursor, case, Some(calibration))?;
            let mut findings =
                [false, true].map(|own| Finding::new(surprise.ranking(calibration, own), rate));
            // A model with ends shows by its steps whether a case is running.
            let has_ended = data.shape().end().map(|end| case.symbols.last() == Some(&end));
            let needed =
                findings.iter_mut().zip([false, true]).filter(|own| has_ended != Some(own.1));
            for (finding, _) in needed.filter(|(own, _)| self.all || own.flagged) {
                finding::add_expected(cursor, case, std::slice::from_mut(finding))?;
                let counts = calibration.counts.as_ref().zip(surprise.counts.as_ref());
                finding.counts = finding::odd_counts(model, counts);
            }
            Ok(findings)
        })?;
        let of_case = |(case, own): (usize, &[Finding; 2])| Finding {
            case,
            ..own[usize::from(log.running[case])].clone()
        };
        Ok(answers.iter().enumerate().map(of_case).collect())
    }

    fn of_stretches(
        &self,
        model: &Model,
        data: &Sequences,
        calibration: &Calibration,
        rate: f64,
    ) -> Result<Vec<Finding>> {
        let answers = self.walk(model, data).map(|cursor, case| {
            let stretches =
                OddStretch::all(&surprises(cursor, case, Some(calibration))?, calibration, rate);
            let found = stretches.iter().map(|stretch| Finding::of_stretch(stretch, calibration));
            let mut found: Vec<_> = found.collect();
            finding::add_expected(cursor, case, &mut found)?;
            Ok(found)
        })?;
        let of_case = |(case, own): (usize, &Vec<Finding>)| {
            own.clone().into_iter().map(move |finding| Finding { case, ..finding })
        };
        Ok(answers.iter().enumerate().flat_map(of_case).collect())
    }

    /// The `count` oddest distinct cases of a log, worst first, whether or not they are flagged.
    pub fn most_surprising(
        &self,
        model: &Model,
        log: &EventLog,
        count: usize,
    ) -> Result<Vec<SurprisingCase>> {
        let data = model.vocabulary().encode(log)?;
        let calibration = model.calibration.as_ref().filter(|own| own.running.weight() > 0.0);
        let walk = self.walk(model, &data);
        let answers = walk.map(|cursor, case| case_surprise(cursor, case, calibration))?;
        let mut ranked: Vec<_> = answers.first_cases().collect();
        let plain = Calibration::default();
        let score = |own: &CaseSurprise| own.whole(calibration.unwrap_or(&plain)).score;
        ranked.sort_by(|a, b| score(b.1).total_cmp(&score(a.1)));
        ranked.truncate(count);
        let oddest = &data.with(ranked.iter().map(|&(case, _)| data.get(case)));
        let steps =
            self.walk(model, oddest).map(|cursor, case| surprises(cursor, case, calibration))?;
        let in_steps =
            |(&(case, surprise), steps): (&(usize, &CaseSurprise), &Vec<StepSurprise>)| {
                let names = model.names_at(log, (0..steps.len()).map(|position| (case, position)));
                SurprisingCase {
                    case: log.cases[case].clone(),
                    p_value: calibration
                        .map(|own| surprise.ranking(own, log.running[case]).p_value),
                    events: steps
                        .iter()
                        .zip(0..)
                        .map(|(own, t)| (names.get(t).into(), own.nats))
                        .collect(),
                }
            };
        Ok(ranked.iter().zip(steps.iter()).map(in_steps).collect())
    }

    fn walk<'a>(&'a self, model: &'a Model, data: &'a Sequences) -> Walk<'a> {
        Walk { model, data, adapt: false, progress: &self.progress, stage: "judging" }
    }
}

/// Each step's surprise, as if the model had not trained on the case.
fn surprises(
    cursor: &mut Cursor,
    case: Sequence,
    calibration: Option<&Calibration>,
) -> Result<Vec<StepSurprise>> {
    let mut steps = StepSurprise::of_steps(cursor, case)?;
    if let Some(Calibration { training_steps, .. }) = calibration {
        for (step, so_far) in steps.iter_mut().zip(fingerprints(Fingerprint::default(), case)) {
            *step = step.or_held_out(training_steps, so_far);
        }
    }
    Ok(steps)
}

fn case_surprise(
    cursor: &mut Cursor,
    case: Sequence,
    calibration: Option<&Calibration>,
) -> Result<CaseSurprise> {
    let (shape, steps) =
        (cursor.model().vocabulary().shape(), surprises(cursor, case, calibration)?);
    let mut surprise =
        CaseSurprise::new(shape, case, &steps, calibration.and_then(|own| own.counts.as_ref()));
    if let Some((calibration, whole)) =
        calibration.zip(fingerprints(Fingerprint::default(), case).last())
    {
        surprise.hold_out_counts(&calibration.training_steps, whole);
    }
    Ok(surprise)
}

fn calibration_of(model: &Model) -> Result<&Calibration> {
    model.calibration.as_ref().ok_or_else(|| {
        Error::input("the model has no record of how surprising normal data is")
            .help(hint!("give a log of normal cases with {normal} FILE"))
    })
}
