//! The rows that trees learn from: each case as it stood after each of its events.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::quality::FixedState;
use rayon::prelude::*;

use super::censoring::guess_next_events;
use crate::boost::{Examples, MEMBERS, Raw};
use crate::data::{EventLog, MISSING, Sequences};
use crate::model::covariates::{Inputs, Source};
use crate::{Model, Progress, Result};

/// With fewer cases than this, each member holds out a stretch of every case instead.
const FEW_CASES: usize = 10;

/// Some steps of a case, with the model of events that predicts them.
#[derive(Clone)]
pub(in crate::learn) struct Stretch<'a> {
    pub case: usize,
    pub steps: Range<usize>,
    pub model: &'a Model,
    /// Whether that model did not train on them.
    pub is_held_out: bool,
}

impl<'a> Stretch<'a> {
    /// About `most` steps, spread over the cases: those held out of a fold's model, and if there is
    /// room, the others with the model of all.
    pub fn choose(
        cases: &Sequences,
        mut held_out: Vec<Self>,
        model: &'a Model,
        most: usize,
    ) -> Vec<Self> {
        let mut is_held_out = vec![false; cases.len()];
        held_out.retain(|own| cases.weights()[own.case] > 0.0);
        held_out.iter().for_each(|own| is_held_out[own.case] = true);
        let others =
            (0..cases.len()).filter(|&case| !is_held_out[case] && cases.weights()[case] > 0.0);
        let whole =
            |case| Self { case, steps: 0..cases.get(case).len(), model, is_held_out: false };
        let (mut chosen, mut room) = (Vec::new(), most);
        for candidates in [held_out, others.map(whole).collect()] {
            let steps: usize = candidates.iter().map(|own| own.steps.len()).sum();
            let (share, mut due) = (room as f64 / steps as f64, 0.0);
            for mut own in candidates {
                due += share;
                if due >= 1.0 || own.steps.len() > most / FEW_CASES {
                    let kept =
                        (share * own.steps.len() as f64).max((most / FEW_CASES) as f64) as usize;
                    own.steps.start = own.steps.start.max(own.steps.end.saturating_sub(kept));
                    (due, room) = (due.fract(), room.saturating_sub(own.steps.len()));
                    chosen.push(own);
                }
            }
        }
        chosen.sort_by_key(|own| (own.case, own.steps.start));
        chosen
    }
}

/// A case after one of its events.
#[derive(Clone, Copy)]
pub(in crate::learn) struct Moment {
    pub case: usize,
    /// How many events it has had.
    pub position: usize,
    /// What came next; missing if that is not known.
    pub next: u32,
    pub is_held_out: bool,
    pub weight: f32,
}

pub(in crate::learn) struct Moments<'a> {
    pub log: &'a EventLog,
    /// The log in the model's symbols.
    pub cases: &'a Sequences,
    pub all: Vec<Moment>,
    /// For each moment, the probability from the events alone of each rank of symbol.
    pub base: Vec<f32>,
    pub examples: Examples,
    /// For each moment, the member of an ensemble that holds it out.
    pub parts: Vec<u8>,
    /// The weight of the held-out steps, first events included.
    pub held_out_steps: f64,
}

impl<'a> Moments<'a> {
    /// The moments before the steps of `stretches`, and after the last event of a running case.
    pub fn new(
        inputs: &Inputs,
        (log, cases): (&'a EventLog, &'a Sequences),
        stretches: &[Stretch],
        seed: u64,
        progress: &Progress,
    ) -> Result<Self> {
        let source = Source::new(inputs, log)?;
        let mean_weight = stretches.iter().map(|own| cases.weights()[own.case]).sum::<f64>()
            / stretches.len() as f64;
        let predicted = stretches.par_iter().map(|own| {
            progress.report("reading times and attributes", 0.0)?;
            Ok(predict(inputs, log, cases, own, mean_weight))
        });
        let predicted: Vec<_> = predicted.collect::<Result<_>>()?;
        let all: Vec<Moment> = predicted.iter().flat_map(|own| &own.0).copied().collect();
        let base: Vec<f32> = predicted.iter().flat_map(|own| &own.1).copied().collect();
        drop(predicted);

        let nexts = guess_next_events(&all, (log, cases), &source, seed);
        let (mut raw, mut next) = (Raw::default(), vec![0.0; cases.shape().symbols]);
        let (mut track, mut place) = (inputs.start(), (usize::MAX, 0));
        for ((own, base), guess) in all.iter().zip(base.chunks(inputs.common.len() + 1)).zip(nexts)
        {
            if place.0 != own.case || place.1 > own.position {
                (track, place) = (inputs.start(), (own.case, 0));
            }
            let (first, symbols) = (log.steps_of(own.case).start, cases.get(own.case).symbols);
            (place.1..own.position).for_each(|t| source.record(&mut track, first + t, symbols[t]));
            place.1 = own.position;
            inputs
                .common
                .iter()
                .zip(base)
                .for_each(|(&symbol, &p)| next[symbol as usize] = p.into());
            inputs.describe(&track, &next, Some(guess), None, &mut raw);
            raw.end_row();
        }
        let hasher = FixedState::with_seed(seed);
        let part = |own: &Moment| match cases.len() < FEW_CASES {
            true => (own.position - 1) * MEMBERS / cases.get(own.case).len(),
            false => hasher.hash_one(own.case) as usize % MEMBERS,
        };
        let parts = all.iter().map(|own| part(own) as u8).collect();
        let held_out = stretches.iter().filter(|own| own.is_held_out);
        let steps =
            held_out.map(|own| own.steps.len() as f64 * cases.weights()[own.case] / mean_weight);
        let held_out_steps = steps.sum();
        Ok(Self { log, cases, all, base, examples: raw.into_examples(), parts, held_out_steps })
    }

    /// The step of the log that a moment follows.
    pub fn last_step(&self, moment: &Moment) -> usize {
        self.log.steps_of(moment.case).start + moment.position - 1
    }
}

/// The moments of a stretch, and what its model predicts at each.
fn predict(
    inputs: &Inputs,
    log: &EventLog,
    cases: &Sequences,
    Stretch { case, steps, model, is_held_out }: &Stretch,
    mean_weight: f64,
) -> (Vec<Moment>, Vec<f32>) {
    let (sequence, mut state) = (cases.get(*case), model.start());
    let (mut moments, mut base, mut next) = (Vec::new(), Vec::new(), vec![0.0; model.outcomes()]);
    let is_open = steps.end == sequence.len() && log.steps_of(*case).len() == sequence.len();
    let weight = (sequence.weight / mean_weight) as f32;
    for position in steps.start..steps.end + usize::from(is_open) {
        let symbol = sequence.symbols.get(position).copied().unwrap_or(MISSING);
        if position > 0 {
            model.distribution(&mut state, 0, &mut next);
            base.extend(inputs.by_rank(&next).map(|p| p as f32));
            moments.push(Moment {
                case: *case,
                position,
                next: symbol,
                is_held_out: *is_held_out,
                weight,
            });
        }
        model.advance(&mut state, symbol.into());
    }
    (moments, base)
}
