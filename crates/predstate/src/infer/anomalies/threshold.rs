//! How the false alarms that were asked for are shared among the tests of a case.

use super::Detecting;
use super::inputs::InputTest;
use crate::model::Calibration;
use crate::model::calibration::Reference;
use crate::{Error, Result};

const DEFAULT_FALSE_ALARMS: f64 = 0.001;

/// What can be tested in some data, beside the events so far.
pub(super) struct Testable {
    /// Whether some cases are given whole.
    pub has_whole_cases: bool,
    /// Whether each case is judged as it runs, and then again at its end.
    pub ends: bool,
    pub inputs: Vec<InputTest>,
}

/// The settings, checked against a model. Each test gets an equal share of the rate (Bonferroni).
#[derive(Clone, Debug)]
pub(super) struct Threshold {
    /// The rate of each test.
    pub rate: f64,
    pub by_stretch: bool,
    pub ends: bool,
    pub inputs: Vec<InputTest>,
}

impl Threshold {
    pub fn tests(&self) -> f64 {
        (1 + usize::from(self.ends) + self.inputs.len()) as f64
    }
}

impl Detecting {
    /// The threshold, and what the user should know about it.
    pub(super) fn threshold(
        &self,
        calibration: &Calibration,
        testable: Testable,
    ) -> Result<(Threshold, Vec<String>)> {
        let asked = self.false_alarms.unwrap_or(DEFAULT_FALSE_ALARMS);
        if !(asked > 0.0 && asked < 1.0) {
            let error = Error::setting(hint!("{false_alarms} must be between 0 and 1"));
            return Err(error.help("one in a thousand is 0.001"));
        }
        let Testable { has_whole_cases, ends, inputs } = testable;
        let by_stretch = self.stretches || calibration.running.weight() == 0.0;
        let mut threshold = Threshold { rate: 0.0, by_stretch, ends: ends && !by_stretch, inputs };
        let (of_events, units) = match by_stretch {
            true => (&calibration.stretches, "steps"),
            false if has_whole_cases && calibration.finished.weight() > 0.0 => {
                (&calibration.finished, "cases")
            }
            false => (&calibration.running, "cases"),
        };
        let normal = |threshold: &Threshold| {
            let of_inputs = threshold.inputs.iter().filter_map(|test| test.parts(calibration));
            let of_inputs =
                of_inputs.map(|(_, own)| if by_stretch { &own.steps } else { &own.cases });
            let of_ends = threshold.ends.then_some(&calibration.finished);
            of_inputs.chain(of_ends).map(Reference::weight).fold(of_events.weight(), f64::min)
        };
        let smallest = |threshold: &Threshold| threshold.tests() / (1.0 + normal(threshold));
        let (count, least, tests) = (normal(&threshold), smallest(&threshold), threshold.tests());
        let rate = self.false_alarms.unwrap_or(asked.max(least).min(1.0));
        // Rather than flag nothing, make fewer tests.
        let mut left_out = Vec::new();
        while rate < smallest(&threshold) && threshold.tests() > 1.0 {
            left_out.insert(
                0,
                match threshold.inputs.pop() {
                    Some(InputTest::Values) => "attributes",
                    Some(InputTest::Waits) => "waits",
                    None => {
                        threshold.ends = false;
                        "ends"
                    }
                },
            );
        }
        threshold.rate = rate / threshold.tests() * (1.0 + f64::EPSILON);
        let note = (asked < least).then(|| {
            let so = match &left_out[..] {
                _ if rate < smallest(&threshold) => "nothing can be flagged".into(),
                [] => "that is used".into(),
                _ => format!("{} are not judged", left_out.join(" and ")),
            };
            let tests = if tests > 1.0 { format!(" in {tests} tests") } else { String::new() };
            format!(
                "{count:.0} normal {units} are too few for {} false alarms{tests}; the smallest rate \
                 that they support is {}, so {so}. Fit on more, or set the threshold on more",
                percent(asked),
                percent(least),
            )
        });
        Ok((threshold, note.into_iter().collect()))
    }
}

/// A share as a percentage, rounded up to three digits so that it can be asked for.
pub(super) fn percent(share: f64) -> String {
    let scale = 10_f64.powi(2 - (100.0 * share).log10().floor() as i32);
    format!("{}%", (100.0 * share * scale * (1.0 - 8.0 * f64::EPSILON)).ceil() / scale)
}
