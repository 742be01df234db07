//! The likeliest continuations of a history, by beam search.

use super::futures::{Futures, LONGEST_FUTURE};
use super::plan::Plan;
use super::predict::top_outcomes;
use super::standing::Tilt;
use crate::data::Step;
use crate::limits::Limit;
use crate::model::State;
use crate::{Model, Progress, Result};

/// Prefixes kept at each step beyond those asked for. A prefix is dropped only behind this many
/// likelier ones, so every continuation of probability over `1 / SPARE_PREFIXES` is found.
const SPARE_PREFIXES: usize = 256;
const STEPS: Limit = Limit { of: "steps ahead", most: 1_000 };
const CONTINUATIONS: Limit = Limit { of: "continuations", most: 10_000 };

/// Continuations that are kept beyond those asked for, since a case's own may rank otherwise...
const SPARE_CONTINUATIONS: usize = 32;
/// ...and the futures that tell how.
const FUTURES: usize = 512;

/// What the events alone say of the ways to go on.
pub(super) struct Continuations {
    all: Vec<(Vec<u32>, f64)>,
    futures: Option<Futures>,
}

impl Continuations {
    /// Finds enough to give the `top` of `steps` steps, for any times and attributes if `is_informed`.
    pub fn find(
        model: &Model,
        (state, plan): (&State, &Plan),
        (steps, top): (usize, usize),
        is_informed: bool,
        progress: &Progress,
    ) -> Result<Self> {
        let spare = if is_informed {
            SPARE_CONTINUATIONS.min(CONTINUATIONS.most.saturating_sub(top))
        } else {
            0
        };
        let all = likeliest_continuations(model, state, plan, steps, top + spare, progress)?;
        let length = if model.vocabulary().ends { LONGEST_FUTURE } else { steps };
        let futures = is_informed
            .then(|| Futures::draw(model, (state, plan), (FUTURES, length), 0, progress));
        Ok(Self { all, futures: futures.transpose()? })
    }

    /// The `top` likeliest. A tilt scales each as it does the futures that begin with it, or if there
    /// are none, as it does the first event, whose probability was in `base`.
    pub fn likeliest(&self, base: &[f64], tilt: Option<Tilt>, top: usize) -> Vec<(Vec<u32>, f64)> {
        let mut all = self.all.clone();
        if let Some((tilt, futures)) = tilt.zip(self.futures.as_ref()) {
            let tilted = futures.tilted(&tilt);
            for (symbols, probability) in &mut all {
                let share = |weights: &[f64]| -> f64 {
                    futures
                        .iter()
                        .zip(weights)
                        .filter(|own| own.0.starts_with(symbols))
                        .map(|own| own.1)
                        .sum()
                };
                *probability *= match share(&futures.weights) {
                    0.0 => tilt.next[symbols[0] as usize] / base[symbols[0] as usize],
                    before => share(&tilted) / before,
                };
            }
            let total = all.iter().map(|own| own.1).sum::<f64>().max(1.0);
            all.iter_mut().for_each(|own| own.1 /= total);
            all.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        all.truncate(top);
        all
    }
}

/// The `top` likeliest ways to go on for `steps` steps or to the end, with their probabilities.
pub(super) fn likeliest_continuations(
    model: &Model,
    state: &State,
    plan: &Plan,
    steps: usize,
    top: usize,
    progress: &Progress,
) -> Result<Vec<(Vec<u32>, f64)>> {
    STEPS.check(steps).map_err(|error| error.help(hint!("ask for fewer with {steps}")))?;
    CONTINUATIONS.check(top).map_err(|error| error.help(hint!("ask for fewer with {top}")))?;
    let (end, width) = (model.vocabulary().shape().end(), top + SPARE_PREFIXES);
    let mut next = vec![0.0; model.outcomes()];
    let mut beam = vec![(Vec::new(), 1.0, state.clone())];
    let mut complete: Vec<(Vec<u32>, f64)> = Vec::new();
    for depth in 0..steps {
        progress.report("searching", depth as f64 / steps as f64)?;
        // A prefix only loses probability, so one under the last complete answer is out.
        let floor = complete.get(top - 1).map_or(0.0, |&(_, probability)| probability);
        let (action, mut candidates) = (plan.action(depth), Vec::new());
        for (parent, (_, before, state)) in beam.iter_mut().enumerate() {
            model.distribution(state, action, &mut next);
            let children = top_outcomes(&next, width).into_iter();
            let children = children.map(|(symbol, p)| (parent, symbol, *before * p));
            candidates.extend(children.take_while(|child| child.2 > floor));
        }
        candidates.sort_by(|a, b| b.2.total_cmp(&a.2));
        let mut longer = Vec::new();
        for (parent, symbol, probability) in candidates.into_iter().take(width) {
            let symbols = [&beam[parent].0[..], &[symbol]].concat();
            if Some(symbol) == end || depth + 1 == steps {
                complete.push((symbols, probability));
            } else {
                let mut state = beam[parent].2.clone();
                model.advance(&mut state, Step { action, symbol });
                longer.push((symbols, probability, state));
            }
        }
        complete.sort_by(|a, b| b.1.total_cmp(&a.1));
        complete.truncate(top);
        beam = longer;
    }
    Ok(complete)
}
