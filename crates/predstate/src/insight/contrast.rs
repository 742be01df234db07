//! How two sets of passages differ, in words.

use serde::Serialize;

use super::transitions::{Passage, Transitions};
use crate::data::TimeUnit;

/// The most differences that are named. At most all but one of them are of one quantity.
const MOST_NAMED: usize = 3;
/// The squared z-score that the first difference needs, after a test has shown that there is one.
const FIRST_STRENGTH: f64 = 4.0;
/// The squared z-score that any other needs, which chance gives one transition in 10,000.
const FURTHER_STRENGTH: f64 = 15.0;
/// Shares nearer than this read as the same in whole percent.
const LEAST_SHARE_GAP: f64 = 0.01;
/// Typical waits within this factor are no news to an owner.
const LEAST_WAIT_RATIO: f64 = 1.1;
/// Nor are those that differ by less than this share of the mean of all waits.
const LEAST_WAIT_GAP: f64 = 0.01;
/// With fewer passages on either side, a share or a median is a guess.
const LEAST_PASSAGES: f64 = 5.0;

/// What a [`Contrast`] is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// The share of the steps from an event that go to a given next one.
    Share,
    /// The median wait between two events.
    Wait,
    /// The share of the cases that hold an event.
    Presence,
}

/// One way in which some cases differ from earlier or other ones.
#[derive(Clone, Debug, Serialize)]
pub struct Contrast {
    /// A transition, `assign → wait`, or an event.
    pub subject: String,
    /// What of it differs.
    pub aspect: Aspect,
    /// Its value in the earlier cases, or in the other ones.
    pub reference: f64,
    /// Its value in these cases.
    pub value: f64,
    /// The squared z-score, taking steps as independent. It serves only to rank.
    #[serde(skip)]
    pub(super) strength: f64,
    #[serde(skip)]
    pub(super) transition: usize,
    #[serde(skip)]
    pub(super) unit: TimeUnit,
}

impl Contrast {
    /// As a change: `assign → wait rose from 20% to 45%`.
    pub fn as_change(&self) -> String {
        let verb = if self.value > self.reference { "rose" } else { "fell" };
        let (before, after) = (self.spell(self.reference), self.spell(self.value));
        format!("{} {verb} from {before} to {after}", self.topic())
    }

    /// Beside other cases: `assign → wait is 45%, against 20% for the others`.
    pub fn as_comparison(&self, others: &str) -> String {
        let (value, reference) = (self.spell(self.value), self.spell(self.reference));
        format!("{} is {value}, against {reference} for {others}", self.topic())
    }

    /// What is measured: `the typical wait for assign → wait`.
    pub fn topic(&self) -> String {
        match self.aspect {
            Aspect::Share => self.subject.clone(),
            Aspect::Wait => format!("the typical wait for {}", self.subject),
            Aspect::Presence => format!("the share of cases with {}", self.subject),
        }
    }

    /// A value of its aspect, in round words.
    pub fn spell(&self, value: f64) -> String {
        match self.aspect {
            Aspect::Wait => self.unit.spell_duration(value),
            _ if value > 0.0 && value < 0.01 => format!("{:.1}%", 100.0 * value),
            _ => format!("{:.0}%", 100.0 * value),
        }
    }

    fn is_notable(&self) -> bool {
        let (low, high) = (self.value.min(self.reference), self.value.max(self.reference));
        let is_wide = match self.aspect {
            Aspect::Wait => high > LEAST_WAIT_RATIO * low,
            _ => high - low >= LEAST_SHARE_GAP,
        };
        is_wide && self.spell(low) != self.spell(high)
    }
}

/// Two shares, each given as a count and its total, with the squared z-score of their gap.
pub(super) fn compare_shares(reference: (f64, f64), own: (f64, f64)) -> Option<(f64, f64, f64)> {
    let pooled = (reference.0 + own.0) / (reference.1 + own.1);
    let variance = pooled * (1.0 - pooled) * (reference.1.recip() + own.1.recip());
    let (before, after) = (reference.0 / reference.1, own.0 / own.1);
    (reference.1.min(own.1) >= LEAST_PASSAGES && variance > 0.0)
        .then(|| (before, after, (after - before).powi(2) / variance))
}

/// For each source, the transition whose share differs most. The others mirror it.
pub(super) fn shares(all: &Transitions, reference: &[Passage], own: &[Passage]) -> Vec<Contrast> {
    /// Of two mirrored differences, the rise is the one named.
    const RISE_BONUS: f64 = 1.2;
    let (before, after) = (all.count(reference), all.count(own));
    let mut by_source: Vec<Option<(f64, Contrast)>> = vec![None; all.sources];
    for (transition, kind) in all.kinds.iter().enumerate() {
        let Some((reference, value, strength)) = compare_shares(
            (before.made[transition], before.left[kind.source]),
            (after.made[transition], after.left[kind.source]),
        ) else {
            continue;
        };
        let priority = strength * if value > reference { RISE_BONUS } else { 1.0 };
        if by_source[kind.source].as_ref().is_none_or(|best| priority > best.0) {
            let (subject, aspect, unit) = (all.name(transition), Aspect::Share, all.unit());
            let found = Contrast { subject, aspect, reference, value, strength, transition, unit };
            by_source[kind.source] = Some((priority, found));
        }
    }
    by_source.into_iter().flatten().map(|(_, difference)| difference).collect()
}

/// For each transition, its median waits, with the strength of Mann and Whitney's test.
pub(super) fn waits(all: &Transitions, reference: &[Passage], own: &[Passage]) -> Vec<Contrast> {
    let known = || reference.iter().chain(own).filter(|passage| !passage.wait.is_nan());
    let mean = known().map(|own| own.weight * own.wait).sum::<f64>()
        / known().map(|own| own.weight).sum::<f64>();
    let pairs = all.waits(reference).into_iter().zip(all.waits(own)).enumerate();
    pairs
        .filter(|(_, (before, after))| before.weight().min(after.weight()) >= LEAST_PASSAGES)
        .filter_map(|(transition, (before, after))| {
            let variance = (before.weight().recip() + after.weight().recip()) / 12.0;
            Some(Contrast {
                subject: all.name(transition),
                aspect: Aspect::Wait,
                reference: before.at(0.5)?,
                value: after.at(0.5)?,
                strength: (before.chance_below(&after) - 0.5).powi(2) / variance,
                transition,
                unit: all.unit(),
            })
        })
        .filter(|own| (own.value - own.reference).abs() >= LEAST_WAIT_GAP * mean)
        .collect()
}

/// The few differences worth naming, strongest first.
pub(super) fn strongest(candidates: impl IntoIterator<Item = Contrast>) -> Vec<Contrast> {
    let mut candidates: Vec<_> = candidates.into_iter().filter(Contrast::is_notable).collect();
    candidates.sort_by(|a, b| b.strength.total_cmp(&a.strength));
    let mut named: Vec<Contrast> = Vec::new();
    for candidate in candidates {
        let least = if named.is_empty() { FIRST_STRENGTH } else { FURTHER_STRENGTH };
        let alike = named.iter().filter(|own| own.aspect == candidate.aspect).count();
        if candidate.strength >= least && named.len() < MOST_NAMED && alike < MOST_NAMED - 1 {
            named.push(candidate);
        }
    }
    named
}

/// The main differences in shares and waits.
pub(super) fn between(all: &Transitions, reference: &[Passage], own: &[Passage]) -> Vec<Contrast> {
    strongest(shares(all, reference, own).into_iter().chain(waits(all, reference, own)))
}
