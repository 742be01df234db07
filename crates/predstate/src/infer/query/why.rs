//! What moves an answer. A factor's effect is the answer, less the answer with that factor unknown.
//!
//! A time or an attribute is hidden from the trees. For an event, the answer is averaged over the
//! histories that differ from the case's there, each by its probability: another event in its
//! place, the event left out, or the loop that it is in left out.

use std::ops::Range;

use super::Querying;
use crate::data::Sheet;
use crate::data::{Column, EventLog, Step};
use crate::infer::plan::Plan;
use crate::infer::predict::top_outcomes;
use crate::infer::standing::Circumstances;
use crate::infer::walk::{Walk, named};
use crate::model::State;
use crate::model::covariates::input;
use crate::{Error, Model, Result};

/// The most factors listed for a case.
const FACTORS: usize = 5;
/// So many kinds of event are tried, the latest first, and so many other events in the place of each.
const EVENTS: (usize, usize) = (8, 3);
/// Histories are compared over so many steps from where they part.
const COMPARED_STEPS: usize = 16;
/// Another history is left out if it has less than this share of the probability.
const UNLIKELY: f64 = 0.03;
/// An effect of less than this share of the answer is not worth a row.
const SLIGHT: f64 = 0.01;

/// Another history: the case's own, without some steps or with another event at one.
struct Variant {
    /// The position of the event in doubt.
    position: usize,
    removed: Range<usize>,
    replacement: Option<u32>,
    /// Its probability, given that the history is one of those tried for that position.
    weight: f64,
}

pub(super) fn sheet(
    query: &Querying,
    model: &Model,
    log: &EventLog,
    plans: &[Plan],
) -> Result<Sheet> {
    if plans.len() > 1 {
        return Err(Error::setting("the model has actions").help(hint!("give some with {plan}")));
    }
    let answers = |log: &EventLog, hidden| {
        let found = query.estimates(model, log, plans, Circumstances { now: query.now, hidden })?;
        Ok::<Vec<f64>, Error>(found.iter().map(|own| own.value).collect())
    };
    let (own, data) = (answers(log, None)?, &model.encode_running(log)?);
    let mut factors: Vec<Vec<(String, f64)>> = vec![Vec::new(); own.len()];
    if let Some((covariates, source)) = model.covariates().zip(model.source(log)?) {
        let tracks = (0..own.len())
            .map(|case| source.track(log.steps_of(case).start, data.get(case).symbols));
        let tracks: Vec<_> = tracks.collect();
        for input in (input::WAITS..covariates.inputs.len()).filter(|&input| covariates.uses(input))
        {
            for (case, without) in answers(log, Some(input))?.into_iter().enumerate() {
                factors[case].extend(
                    covariates.inputs.spell(input, &tracks[case]).zip(Some(own[case] - without)),
                );
            }
        }
    }
    let reached =
        query.reach.as_ref().map(|set| model.outcome_set(set)).transpose()?.unwrap_or_default();
    let walk = Walk { model, data, adapt: false, progress: &query.progress, stage: "answering" };
    let variants =
        walk.map(|_, history| Ok(variants(model, &history.steps().collect::<Vec<_>>(), &reached)))?;
    let variants: Vec<_> = variants
        .iter()
        .enumerate()
        .flat_map(|(case, own)| own.iter().map(move |own| (case, own)))
        .collect();
    let mut others = answers(&varied(model, log, &variants), None)?.into_iter();
    for same in variants.chunk_by(|a, b| (a.0, a.1.position) == (b.0, b.1.position)) {
        let (case, position) = (same[0].0, same[0].1.position);
        let effect = same
            .iter()
            .zip(&mut others)
            .map(|(variant, other)| variant.1.weight * (own[case] - other));
        let name = log.events.name(log.sequences.get(case).symbols[position]);
        factors[case].push((format!("{name}, at step {}", position + 1), effect.sum()));
    }
    for (factors, own) in factors.iter_mut().zip(own) {
        factors.retain(|factor| factor.1.abs() > SLIGHT * own.abs());
        factors.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        factors.truncate(FACTORS);
    }
    let rows =
        factors.iter().enumerate().flat_map(|(case, own)| own.iter().map(move |own| (case, own)));
    Ok(Sheet::default()
        .with("case", named(&log.cases, rows.clone().map(|own| own.0)))
        .with("factor", Column::Text(rows.clone().map(|own| &own.1.0).collect()))
        .with("effect", Column::Number(rows.map(|own| own.1.1).collect())))
}

/// The likely other histories for the last event of each kind, in order of position. None brings in
/// an event that is to be `reached`, since the question would then be whether it comes again.
fn variants(model: &Model, steps: &[Step], reached: &[bool]) -> Vec<Variant> {
    let is_last = |&t: &usize| steps[t + 1..].iter().all(|later| later.symbol != steps[t].symbol);
    let known =
        (0..steps.len()).rev().filter(|&t| !model.vocabulary().shape().is_missing(steps[t].symbol));
    let positions: Vec<_> = known.filter(is_last).take(EVENTS.0).collect();
    // The state before each step from which a variant may part.
    let first = positions.last().map_or(0, |t| t.saturating_sub(COMPARED_STEPS));
    let (mut state, mut states) = (model.start(), Vec::new());
    for (position, &step) in steps.iter().enumerate() {
        states.extend((position >= first).then(|| state.clone()));
        model.advance(&mut state, step);
    }
    let (mut found, mut next) = (Vec::new(), vec![0.0; model.outcomes()]);
    for &position in positions.iter().rev() {
        let Step { action, symbol } = steps[position];
        model.distribution(&mut states[position - first], action, &mut next);
        let others =
            top_outcomes(&next[..model.vocabulary().events.len()], EVENTS.1 + 1).into_iter();
        let others = others
            .filter(|own| own.0 != symbol && reached.get(own.0 as usize) != Some(&true))
            .map(|own| (position..position + 1, Some(own.0)));
        let alone = (position + 1 < steps.len()).then_some(position..position + 1);
        let removals = alone
            .clone()
            .into_iter()
            .chain(shortest_loop(steps, position).filter(|own| Some(own) != alone.as_ref()));
        let variant = |(removed, replacement): (Range<usize>, Option<u32>)| {
            let (state, until) =
                (&states[removed.start - first], steps.len().min(removed.end + COMPARED_STEPS));
            let instead = replacement.map(|symbol| Step { action, symbol });
            let other = probability(model, state, instead.iter().chain(&steps[removed.end..until]));
            let weight = other / probability(model, state, steps[removed.start..until].iter());
            Variant { position, removed, replacement, weight }
        };
        let mut own: Vec<_> = others.chain(removals.map(|own| (own, None))).map(variant).collect();
        let total = 1.0 + own.iter().map(|own| own.weight).sum::<f64>();
        own.iter_mut().for_each(|own| own.weight /= total);
        found.extend(own.into_iter().filter(|own| own.weight >= UNLIKELY));
    }
    found
}

/// The probability of some steps, and of going on after them.
fn probability<'a>(model: &Model, state: &State, steps: impl Iterator<Item = &'a Step>) -> f64 {
    let mut state = state.clone();
    let probability: f64 = steps.map(|&step| model.advance(&mut state, step)).product();
    probability
        * (1.0 - model.end().map_or(0.0, |end| model.advance(&mut state, end.into())))
            .max(f64::EPSILON)
}

/// The fewest steps around a position that lead from an event back to it, and hold no other of the
/// position's event.
fn shortest_loop(steps: &[Step], position: usize) -> Option<Range<usize>> {
    let of_length = |length: usize| {
        let starts = (position + 1).saturating_sub(length).max(1)..=position;
        let is_loop = |own: &Range<usize>| steps.get(own.end - 1) == Some(&steps[own.start - 1]);
        starts.map(|start| start..start + length).find(is_loop)
    };
    let is_its_own = |own: &Range<usize>| own.len() == 1 || own.end - 1 != position;
    (1..=COMPARED_STEPS).find_map(of_length).filter(is_its_own)
}

/// A log with a case for each variant.
fn varied(model: &Model, log: &EventLog, variants: &[(usize, &Variant)]) -> EventLog {
    let kept = |&(case, own): &(usize, &Variant)| {
        let positions = 0..log.steps_of(case).len();
        (
            case,
            positions.filter(|t| own.replacement.is_some() || !own.removed.contains(t)).collect(),
        )
    };
    let mut varied = log.excerpts(&variants.iter().map(kept).collect::<Vec<_>>());
    for (index, (_, own)) in variants.iter().enumerate() {
        if let Some(symbol) = own.replacement {
            let (step, id) = (
                varied.steps_of(index).start + own.position,
                varied.events.intern(model.vocabulary().name(symbol)),
            );
            varied.sequences.set_symbol(step, id);
        }
    }
    varied
}
