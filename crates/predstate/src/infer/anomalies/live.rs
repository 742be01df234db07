//! Anomalies as they happen.

use std::sync::Arc;

use super::evidence::{WorstStep, surprise};
use super::finding::{self, Finding};
use super::stretches::Stretch;
use super::{Detecting, Threshold, calibration_of};
use crate::data::{Sheet, Step};
use crate::infer::filter::Filter;
use crate::infer::live::Cases;
use crate::infer::walk::named;
use crate::{Model, Result};

/// Judges interleaved running cases, or one stream, an event at a time.
#[derive(Debug)]
pub struct LiveAnomalies {
    cases: Cases<Watch>,
    threshold: Threshold,
    /// What the user should know before it starts.
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
struct Watch {
    stretch: Stretch,
    steps: usize,
    /// What happened at the worst step of the stretch, and what was expected.
    event: String,
    expected: Option<(u32, f64)>,
}

impl Detecting {
    /// Starts to judge a live stream.
    pub fn live(&self, model: impl Into<Arc<Model>>) -> Result<LiveAnomalies> {
        let model = model.into();
        let (threshold, notes) = self.threshold(calibration_of(&model)?, false)?;
        Ok(LiveAnomalies { cases: Cases::new(Filter::new(model)), threshold, notes })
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
        let Threshold { rate, by_stretch } = self.threshold;
        self.cases.with(case, |filter, watch| {
            let action = filter.model().action_or_only(action)?;
            let step = Step { action, symbol: filter.model().vocabulary().symbol(event) };
            let expected = finding::expected(filter.distribution(action));
            let surprise = surprise(filter.push_step(step));
            let (model, calibration) = (filter.model(), calibration_of(filter.model())?);
            if !by_stretch || surprise > watch.stretch.worst.surprise {
                event.clone_into(&mut watch.event);
                watch.expected = Some(expected);
            }
            watch.steps += 1;
            let found = if by_stretch {
                let alarm = watch.stretch.push(surprise, calibration, rate);
                alarm.map(|stretch| Finding::of_stretch(&stretch, calibration))
            } else {
                let score =
                    WorstStep { steps: watch.steps, surprise, ..WorstStep::default() }.score();
                let p_value = calibration.running.p_value(score);
                let at = Finding::at(watch.steps - 1, surprise);
                (p_value <= rate).then_some(Finding { flagged: true, p_value, score, ..at })
            };
            let found = found.map(|own| Finding { expected: watch.expected, ..own });
            let text = |text: &str| named([text], found.iter().map(|_| 0));
            Ok(finding::sheet(model, found.as_slice(), text(case), text(&watch.event), by_stretch))
        })
    }
}
