//! Finds an attribute that gives the outcome away: one that was filled in afterwards, and then
//! written on every row of its case.

use std::hash::{BuildHasher, Hash};

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::data::EventLog;
use crate::model::covariates::{AttributeKind, Cell, Inputs, Source, Value, input};
use crate::{Error, Result};

/// At most so many cases are looked at.
const CASES: usize = 20_000;
/// Nothing is plain from fewer cases, or from fewer wrong guesses that the attribute puts right.
const FEW: usize = 20;
/// An attribute gives an outcome away if it leaves this share of the wrong guesses, or less.
const WRONG_LEFT: f64 = 0.03;
/// A number gives a duration or a length away if their ranks correlate this well.
const CORRELATION: f64 = 0.97;

/// Fails on the first attribute that is not trusted and, on a case's first row, tells its future.
pub(super) fn check(inputs: &Inputs, log: &EventLog, trusted: &[String]) -> Result<()> {
    let is_attribute = |name: &&String| inputs.attributes.iter().any(|own| own.name == **name);
    if let Some(name) = trusted.iter().find(|name| !is_attribute(name)) {
        return Err(Error::setting(hint!(
            "{trust} names {}, which is not among the {attributes}",
            name
        )));
    }
    let source = Source::new(inputs, log)?;
    let cases = (0..log.cases.len()).filter(|&case| !log.steps_of(case).is_empty());
    let cases: Vec<_> = cases.step_by(log.cases.len().div_ceil(CASES).max(1)).collect();
    for index in
        (0..inputs.attributes.len()).filter(|&own| !trusted.contains(&inputs.attributes[own].name))
    {
        let first = |&case: &usize| match source.cell(index, log.steps_of(case).start) {
            Cell::Value(value) => (case, Some(value)),
            _ => (case, None),
        };
        let firsts: Vec<_> = cases.iter().map(first).collect();
        let is_date = inputs.attributes[index].kind == AttributeKind::Date;
        if let Some(what) =
            by_lookup(log, &firsts).or_else(|| by_rank(log, &source, &firsts, is_date))
        {
            let name = inputs.name(input::ATTRIBUTES + index);
            let error = Error::input(format!(
                "on a case's first row, the column {name:?} already tells {what}, so it was \
                 probably filled in afterwards"
            ));
            let help = hint!(
                "leave it out of {attributes}; or if it is really known that early, add {trust={}}",
                name
            );
            return Err(error.at(&log.source).help(help));
        }
    }
    Ok(())
}

fn by_lookup(log: &EventLog, firsts: &[(usize, Option<Value>)]) -> Option<String> {
    let events = |case: usize| log.sequences.get(case).symbols;
    let is_empty = firsts.iter().map(|&(case, value)| (0, value.is_none(), log.running[case]));
    if decides(&is_empty.collect::<Vec<_>>()) {
        return Some("whether it has ended".into());
    }
    let tells = |outcome: &dyn Fn(&[u32]) -> u64| {
        let finished = firsts.iter().filter(|own| !log.running[own.0]);
        let row = |&(case, value): &(usize, Option<Value>)| {
            (events(case)[0], value.map(|own| own.identity), outcome(events(case)))
        };
        decides(&finished.map(row).collect::<Vec<_>>())
    };
    if tells(&|events| FixedState::default().hash_one(events)) {
        return Some("all its events".into());
    }
    if tells(&|events| events[events.len() - 1].into()) {
        return Some("its last event".into());
    }
    let counts = log.sequences.symbol_counts();
    let mut common: Vec<_> = (0..counts.len() as u32).collect();
    common.sort_by(|&a, &b| counts[b as usize].total_cmp(&counts[a as usize]));
    let mut common = common.into_iter().take(crate::boost::MOST_OUTPUTS);
    let event = common.find(|event| tells(&|events| events[1..].contains(event).into()))?;
    Some(format!("whether {:?} will come", log.events.name(event)))
}

/// Of rows `(first event, value, outcome)` whose value is not theirs alone: whether the value puts
/// right nearly every wrong guess of the outcome from the first event.
fn decides<V: Copy + Eq + Hash, O: Copy + Eq + Hash>(rows: &[(u32, V, O)]) -> bool {
    let mut sizes = HashMap::<_, usize>::default();
    rows.iter().for_each(|own| *sizes.entry((own.0, own.1)).or_default() += 1);
    let shared = || rows.iter().filter(|own| sizes[&(own.0, own.1)] > 1);
    let without = wrong_guesses(shared().map(|own| (own.0, own.2)));
    let with = wrong_guesses(shared().map(|own| ((own.0, own.1), own.2)));
    without >= FEW && with as f64 <= WRONG_LEFT * without as f64
}

/// How many outcomes are not the commonest of their group.
fn wrong_guesses<G: Copy + Eq + Hash, O: Eq + Hash>(rows: impl Iterator<Item = (G, O)>) -> usize {
    let (mut counts, mut most) = (HashMap::<_, usize>::default(), HashMap::<_, usize>::default());
    rows.for_each(|row| *counts.entry(row).or_default() += 1);
    for ((group, _), &count) in &counts {
        most.entry(*group).and_modify(|most| *most = count.max(*most)).or_insert(count);
    }
    counts.values().sum::<usize>() - most.values().sum::<usize>()
}

fn by_rank(
    log: &EventLog,
    source: &Source,
    firsts: &[(usize, Option<Value>)],
    is_date: bool,
) -> Option<String> {
    let time = |case: usize, back: bool| {
        source.time(if back { log.steps_of(case).end - 1 } else { log.steps_of(case).start })
    };
    let follows = |from_start: bool, outcome: &dyn Fn(usize) -> f64| {
        let pair = |&(case, value): &(usize, Option<Value>)| {
            let start = if from_start { time(case, false) } else { 0.0 };
            Some([value?.number - start, outcome(case)])
                .filter(|own| !own[0].is_nan() && !own[1].is_nan())
        };
        let pairs: Vec<_> =
            firsts.iter().filter(|own| !log.running[own.0]).filter_map(pair).collect();
        pairs.len() >= FEW && rank_correlation(&pairs).abs() >= CORRELATION
    };
    let duration = |case: usize| time(case, true) - time(case, false);
    // A date that is written without its time of day agrees with the end only by the day.
    let is_last_day = |&&(case, value): &&(usize, Option<Value>)| {
        value.is_some_and(|own| (own.number - time(case, true)).abs() < 86_400.0)
    };
    let long: Vec<_> =
        firsts.iter().filter(|own| !log.running[own.0] && duration(own.0) > 172_800.0).collect();
    let on_last_day = long.iter().copied().filter(is_last_day).count();
    if is_date && on_last_day >= FEW && on_last_day as f64 >= (1.0 - WRONG_LEFT) * long.len() as f64
    {
        return Some("when it will end".into());
    }
    match follows(is_date, &duration) {
        true => Some("how long it will take".into()),
        false => follows(false, &|case| log.steps_of(case).len() as f64)
            .then(|| "how many events it will have".into()),
    }
}

/// Spearman's, with ties at their mean rank. NaN if either is constant.
fn rank_correlation(pairs: &[[f64; 2]]) -> f64 {
    let [a, b] = [0, 1].map(|axis| {
        let mut sorted: Vec<f64> = pairs.iter().map(|own| own[axis]).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let centred = |own: &[f64; 2]| {
            let below = sorted.partition_point(|&other| other < own[axis]);
            (below + sorted.partition_point(|&other| other <= own[axis])) as f64
                - pairs.len() as f64
        };
        pairs.iter().map(centred).collect::<Vec<_>>()
    });
    let dot = crate::kernel::dot;
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}
