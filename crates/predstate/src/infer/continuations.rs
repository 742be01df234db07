//! The likeliest continuations of a history, by beam search.

use super::plan::Plan;
use super::predict::top_outcomes;
use crate::data::Step;
use crate::limits::Limit;
use crate::model::State;
use crate::{Model, Progress, Result};

/// Prefixes kept at each step beyond those asked for. A prefix is dropped only behind this many
/// likelier ones, so every continuation of probability over `1 / SPARE_PREFIXES` is found.
const SPARE_PREFIXES: usize = 256;
const STEPS: Limit = Limit { of: "steps ahead", most: 1_000 };
const CONTINUATIONS: Limit = Limit { of: "continuations", most: 10_000 };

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
