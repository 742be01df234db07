//! Anomalies as they happen.

use std::sync::Arc;

use super::finding::{self, Finding};
use super::inputs::{InputTest, LatestStep};
use super::stretches::OddStretch;
use super::surprise::{CaseSurprise, Ranking, ScoredStep, StepSurprise, WorstSteps};
use super::threshold::{Testable, Threshold};
use super::{Detecting, calibration_of};
use crate::data::{Column, Fingerprint, MISSING, Sheet, Step};
use crate::infer::live::{Advanced, Arrival, Carried, HeapBytes, LiveJob, OpenCases};
use crate::model::{Calibration, State};
use crate::{Error, Model, Result};

/// Judges interleaved running cases, or one stream, an event at a time.
#[derive(Debug)]
pub struct LiveAnomalies {
    cases: OpenCases<Watch, Expectation>,
    threshold: Threshold,
    next: Vec<f64>,
    /// Each alarm with its case and its event.
    waiting: Vec<(Finding, String, String)>,
    /// What the user should know before it starts.
    pub notes: Vec<String>,
}

/// The probability that a step had, and the outcome that was likeliest with its own.
#[derive(Clone, Copy, Debug, Default)]
struct Expectation {
    probability: f64,
    likeliest: (u32, f64),
}

/// What is kept of a case.
#[derive(Debug, Default)]
struct Watch {
    so_far: Fingerprint,
    steps: WorstSteps,
    stretch: OddStretch,
    counts: Vec<u32>,
    last: LatestStep,
    /// What happened at the worst step, and what was expected.
    event: String,
    expected: (u32, f64),
    /// Whether nothing is left to say at its end: it raised an alarm, or an event is missing.
    is_settled: bool,
}

impl HeapBytes for Expectation {
    fn heap_bytes(&self) -> usize {
        0
    }
}

impl HeapBytes for Watch {
    fn heap_bytes(&self) -> usize {
        size_of_val(&self.counts[..]) + self.event.capacity()
    }
}

impl Detecting {
    /// Starts to judge a live stream of events alone.
    pub fn live(&self, model: impl Into<Arc<Model>>) -> Result<LiveAnomalies> {
        self.live_with(model, Carried::default())
    }

    /// The same for a stream that carries more. Its ends, its waits and its attributes are each a
    /// test of their own, and the tests share the false alarms equally.
    pub fn live_with(
        &self,
        model: impl Into<Arc<Model>>,
        carried: Carried,
    ) -> Result<LiveAnomalies> {
        let model = model.into();
        let calibration = calibration_of(&model)?;
        let testable = Testable {
            has_whole_cases: false,
            ends: carried.ends && calibration.counts.is_some(),
            inputs: InputTest::all(calibration, carried.times, carried.attributes),
        };
        let (threshold, notes) = self.threshold(calibration, testable)?;
        let (next, waiting) = (vec![0.0; model.outcomes()], Vec::new());
        Ok(LiveAnomalies { cases: OpenCases::new(model, true), threshold, next, waiting, notes })
    }
}

impl LiveAnomalies {
    /// Forgets a case that has ended.
    pub fn finish(&mut self, case: &str) {
        self.cases.forget(case);
    }

    /// Takes the next event of a case. Returns one row, as in [`Anomalies`](super::Anomalies), if
    /// that raises an alarm, and else none.
    pub fn push(&mut self, case: &str, action: Option<&str>, event: &str) -> Result<Sheet> {
        self.take(&Arrival::new(case, action, event)).map(|()| self.rows())
    }

    fn judge(&mut self, arrival: &Arrival, step: Step) -> Result<()> {
        let Self { cases, threshold, next, waiting, .. } = self;
        let (Arrival { case, event, .. }, Threshold { rate, by_stretch, .. }) =
            (arrival, &*threshold);
        let expect = |model: &mut Arc<Model>, state: &mut State| {
            model.distribution(state, step.action, next);
            Ok(Expectation {
                likeliest: finding::expected(next),
                probability: model.advance(state, step),
            })
        };
        let Advanced { model, answer, kept: watch, progress, .. } =
            cases.advance(case, step, expect)?;
        // Without its first steps, a normal case would look odd.
        if progress.is_partial && !*by_stretch {
            return Ok(());
        }
        let (calibration, vocabulary) = (calibration_of(model)?, model.vocabulary());
        watch.so_far = watch.so_far.then(step);
        let surprise = StepSurprise::new(answer.probability, step.symbol == vocabulary.unseen())
            .or_held_out(&calibration.training_steps, watch.so_far);
        let position = watch.steps.steps;
        watch.steps.push(surprise);
        let (alarm, worst) = match by_stretch {
            true => {
                let alarm = watch.stretch.push(surprise, calibration, *rate);
                (
                    alarm.map(|own| Finding::of_stretch(&own, calibration)),
                    alarm.unwrap_or(watch.stretch).worst,
                )
            }
            false => (
                alarm_at(position, surprise, calibration, *rate),
                watch.steps.worst(calibration.novelty),
            ),
        };
        if worst.position == position
            || alarm.as_ref().is_some_and(|own| own.step.position == position)
        {
            event.clone_into(&mut watch.event);
            watch.expected = answer.likeliest;
        }
        watch.is_settled |= alarm.is_some() || step.symbol == MISSING;
        if let Some(profile) = calibration.counts.as_ref().filter(|_| threshold.ends) {
            profile.count(&mut watch.counts, step.symbol);
        }
        let expected = Some(watch.expected);
        waiting.extend(
            alarm.map(|own| (Finding { expected, ..own }, case.into(), watch.event.clone())),
        );
        let Some(covariates) = model.covariates().filter(|_| !threshold.inputs.is_empty()) else {
            return Ok(());
        };
        let (time, cells) = (arrival.time_for(covariates)?.0, arrival.cells(covariates));
        let step = watch.last.step(position, step.symbol, time, cells);
        let found =
            threshold.inputs.iter().filter_map(|test| test.judge(calibration, &step, *by_stretch));
        for (own, cause) in found.filter(|(own, _)| own.p_value <= *rate) {
            let detail = cause.spell(covariates, &arrival.attributes, 0);
            waiting.push((Finding { flagged: true, detail, ..own }, case.clone(), event.clone()));
        }
        Ok(())
    }

    /// Finishes a case, and returns the alarm that its end and its counts raise, if any.
    fn judge_whole(&mut self, case: &str, action: u32) -> Option<(Finding, String, String)> {
        let model = &Arc::clone(&self.cases.model);
        let (mut state, watch) = self.cases.finish(case)?;
        // A case that came back after it was dropped has counted nothing.
        if watch.is_settled || watch.counts.is_empty() {
            return None;
        }
        let calibration = model.calibration.as_ref()?;
        let (profile, end) = (calibration.counts.as_ref()?, model.vocabulary().shape().end()?);
        model.distribution(&mut state, action, &mut self.next);
        let (so_far, mut steps) = (watch.so_far.then(Step { action, symbol: end }), watch.steps);
        let of_end = StepSurprise::new(self.next[end as usize], false);
        steps.push(of_end.or_held_out(&calibration.training_steps, so_far));
        let counts = Some(profile.nearest(watch.counts.clone()));
        let mut whole = CaseSurprise { steps, counts, is_whole: true };
        whole.hold_out_counts(&calibration.training_steps, so_far);
        let found = Finding::new(whole.ranking(calibration, false), self.threshold.rate);
        let found = Some(found).filter(|own| own.flagged)?;
        let (event, expected) = match found.step.position == watch.steps.steps {
            true => (model.outcome_name(end).into_owned(), finding::expected(&self.next)),
            false => (watch.event.clone(), watch.expected),
        };
        let counts = finding::odd_counts(model, Some(profile).zip(whole.counts.as_ref()));
        Some((Finding { expected: Some(expected), counts, ..found }, case.into(), event))
    }
}

/// The alarm that one step of a running case raises, if any.
fn alarm_at(
    position: usize,
    surprise: StepSurprise,
    calibration: &Calibration,
    rate: f64,
) -> Option<Finding> {
    let least = calibration.novelty.filter(|_| surprise.is_unseen).map(|own| own.score);
    let score =
        (surprise.nats - (position as f64 + 1.0).ln()).max(least.unwrap_or(f64::NEG_INFINITY));
    let ranking = Ranking {
        p_value: calibration.running.p_value(score),
        step: ScoredStep { position, surprise, score },
    };
    (ranking.p_value <= rate).then(|| Finding::new(ranking, rate))
}

impl LiveJob for LiveAnomalies {
    fn take(&mut self, arrival: &Arrival) -> Result<()> {
        let Arrival { case, action, event, is_last, .. } = arrival;
        let (model, here) = (&self.cases.model, |error: Error| error.at(format!("case {case}")));
        let action = model.action_or_only(action.as_deref()).map_err(here)?;
        self.judge(arrival, Step { action, symbol: model.vocabulary().symbol(event) })
            .map_err(here)?;
        if *is_last {
            let alarm = self.judge_whole(case, action);
            self.waiting.extend(alarm);
        }
        Ok(())
    }

    fn rows(&mut self) -> Sheet {
        let cases = Column::Text(self.waiting.iter().map(|own| &own.1).collect());
        let events = Column::Text(self.waiting.iter().map(|own| &own.2).collect());
        let findings: Vec<_> = self.waiting.drain(..).map(|own| own.0).collect();
        finding::sheet(&self.cases.model, &findings, cases, events, &self.threshold)
    }

    fn notes(&mut self) -> Vec<String> {
        self.notes.drain(..).chain(self.cases.notes.drain(..)).collect()
    }

    fn set_memory(&mut self, bytes: usize) {
        self.cases.memory = bytes;
    }
}
