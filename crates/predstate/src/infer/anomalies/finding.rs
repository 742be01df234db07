//! One row of the answer: where the surprise was, and what was expected there.

use std::cmp::Ordering;
use std::ops::Range;

use super::stretches::OddStretch;
use super::surprise::{Ranking, ScoredStep};
use super::threshold::Threshold;
use crate::data::{Column, MISSING, Sequence, Sheet};
use crate::infer::walk::Cursor;
use crate::kernel::likeliest;
use crate::model::Calibration;
use crate::model::calibration::{CountProfile, Nearest};
use crate::{Model, Result};

/// Counts are mentioned from this surprise on: about four standard deviations.
const ODD_COUNTS: f64 = 3.0;
const COUNTS_NAMED: usize = 3;

/// The verdict on a case or a stretch.
#[derive(Clone, Debug, Default)]
pub(super) struct Finding {
    pub case: usize,
    pub flagged: bool,
    pub p_value: f64,
    /// The worst step, with the score of the whole.
    pub step: ScoredStep,
    /// The likeliest outcome there, and its probability.
    pub expected: Option<(u32, f64)>,
    pub counts: String,
    /// What is odd about a wait or a value.
    pub detail: String,
    pub stretch: Range<usize>,
}

impl Finding {
    /// A case's ranking, at a false-alarm rate.
    pub fn new(Ranking { p_value, step }: Ranking, rate: f64) -> Self {
        Self { flagged: p_value <= rate, p_value, step, ..Self::default() }
    }

    pub fn of_stretch(stretch: &OddStretch, calibration: &Calibration) -> Self {
        Self {
            flagged: true,
            p_value: calibration.stretches.p_value(stretch.excess),
            step: ScoredStep { score: stretch.excess, ..stretch.worst },
            stretch: stretch.from..stretch.to,
            ..Self::default()
        }
    }

    /// Takes the finding of another test of its case, if that is odder. If both flag it, the
    /// row tells of both.
    pub fn take_if_odder(&mut self, other: Self) {
        if self.flagged && other.flagged {
            self.p_value = self.p_value.min(other.p_value);
            self.detail = format!("position {}: {}", other.step.position + 1, other.detail);
        } else if other.p_value < self.p_value {
            *self = other;
        }
    }

    pub fn worst_first(a: &Self, b: &Self) -> Ordering {
        a.p_value.total_cmp(&b.p_value).then(b.step.score.total_cmp(&a.step.score))
    }
}

/// The likeliest outcome of a distribution, and its probability.
pub(super) fn expected(next: &[f64]) -> (u32, f64) {
    let best = likeliest(next);
    (best as u32, next[best])
}

/// Goes through a case again for what was expected at each finding. They must be in order.
pub(super) fn add_expected(
    cursor: &mut Cursor,
    case: Sequence,
    findings: &mut [Finding],
) -> Result<()> {
    let (mut next, mut position) = (vec![0.0; cursor.model().outcomes()], 0);
    cursor.state = cursor.model().start();
    for finding in findings.iter_mut().filter(|finding| finding.step.position < case.len()) {
        cursor.follow(case.slice(position..finding.step.position))?;
        position = finding.step.position;
        cursor.distribution(case.step(position).action, &mut next);
        // The model has learned this very step, so it would expect it.
        if let Some(own) = next
            .get_mut(case.symbols[position] as usize)
            .filter(|_| finding.step.surprise.is_held_out)
        {
            *own = own.min((-finding.step.surprise.nats).exp());
        }
        finding.expected = Some(expected(&next));
    }
    Ok(())
}

/// How a case's counts differ from the nearest normal ones, in words, if they are far from them.
pub(super) fn odd_counts(model: &Model, counts: Option<(&CountProfile, &Nearest)>) -> String {
    let odd = counts.filter(|(_, nearest)| nearest.surprise >= ODD_COUNTS);
    let differences = odd.into_iter().flat_map(|(profile, nearest)| profile.differences(nearest));
    let words =
        |(event, own, normal)| format!("{} ×{own}, not ×{normal}", model.outcome_name(event));
    differences.take(COUNTS_NAMED).map(words).collect::<Vec<_>>().join("; ")
}

/// The rows, given their columns of cases and events.
pub(super) fn sheet(
    model: &Model,
    findings: &[Finding],
    cases: Column,
    events: Column,
    threshold: &Threshold,
) -> Sheet {
    let p_values = findings.iter().map(|own| (own.p_value * threshold.tests()).min(1.0));
    let numbers = |of: fn(&Finding) -> f64| Column::Number(findings.iter().map(of).collect());
    let positions = |of: fn(&Finding) -> usize| {
        Column::Integer(findings.iter().map(|finding| of(finding) as i64).collect())
    };
    let expected = findings.iter().map(|own| own.expected.map_or(MISSING, |(outcome, _)| outcome));
    let mut sheet = Sheet::default().with("case", cases);
    if threshold.by_stretch {
        sheet = sheet.with("from", positions(|own| own.stretch.start + 1));
        sheet = sheet.with("to", positions(|own| own.stretch.end));
    }
    sheet = sheet
        .with("flagged", Column::Flag(findings.iter().map(|own| own.flagged).collect()))
        .with("p_value", Column::Number(p_values.collect()))
        .with("surprise", numbers(|own| own.step.score))
        .with("position", positions(|own| own.step.position + 1))
        .with("event", events)
        .with("probability", numbers(|own| (-own.step.surprise.nats).exp()))
        .with("expected", Column::Text(expected.map(|own| model.outcome_name(own)).collect()))
        .with("expected_probability", numbers(|own| own.expected.map_or(f64::NAN, |(_, p)| p)));
    let texts = |of: fn(&Finding) -> &String| Column::Text(findings.iter().map(of).collect());
    if !threshold.by_stretch {
        sheet = sheet.with("counts", texts(|own| &own.counts));
    }
    if !threshold.inputs.is_empty() {
        sheet = sheet.with("detail", texts(|own| &own.detail));
    }
    sheet
}
