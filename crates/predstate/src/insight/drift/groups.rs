//! Compares each group of cases with the others.

use rand::seq::SliceRandom;

use super::similarity::Similarity;
use super::{Drift, Drifting, Group};
use crate::data::{Column, EventLog, Texts};
use crate::insight::Quantiles;
use crate::insight::contrast;
use crate::insight::transitions::Transitions;
use crate::random::stream;
use crate::wording::counted;
use crate::{Error, Result};

/// Only the largest groups are compared, since each takes a share of the rate.
const MOST_GROUPS: usize = 20;
/// A smaller group cannot be told from chance.
const LEAST_CASES: usize = 10;
/// The most blocks of the smaller side, and of the larger, whose further cases would add little.
const MOST_BLOCKS: (usize, usize) = (40, 160);

pub fn compare(settings: &Drifting, all: &Transitions, attribute: &str) -> Result<Drift> {
    let mut drift = Drift { by: Some(attribute.into()), ..Drift::default() };
    let values = values_by_case(all.log, attribute, &mut drift.notes)?;
    let mut cases: Vec<_> = all.cases().filter(|&case| !values.get(case).is_empty()).collect();
    cases.shuffle(&mut stream(settings.seed, 0));
    let mut sizes = vec![0; values.names.len()];
    cases.iter().for_each(|&case| sizes[values.codes[case] as usize] += 1);
    let mut groups: Vec<_> = (0..sizes.len()).filter(|&group| sizes[group] > 0).collect();
    groups.sort_by_key(|&group| (std::cmp::Reverse(sizes[group]), &values.names[group]));

    // With two groups, one comparison says it all.
    let (found, mut others) = (groups.len(), "the others");
    if found == 2 {
        others = &values.names[groups.remove(0)];
    }
    groups.retain(|&group| sizes[group].min(cases.len() - sizes[group]) >= LEAST_CASES);
    groups.truncate(MOST_GROUPS);
    if groups.is_empty() {
        drift.notes.push(format!(
            "too few cases to tell: {attribute:?} has {}, and a test needs two with {LEAST_CASES} \
             cases each",
            counted(found, "value")
        ));
        return Ok(drift);
    }
    if found > 2 && groups.len() < found {
        drift.notes.push(format!("only the {} largest of {found} groups are tested", groups.len()));
    }

    let tests = groups.len();
    for (place, &group) in groups.iter().enumerate() {
        settings.progress.report("testing", place as f64 / tests as f64)?;
        let (own, rest): (Vec<usize>, Vec<usize>) =
            cases.iter().partition(|&&case| values.codes[case] as usize == group);
        let Some(p_value) = p_value(all, &own, &rest, settings, tests) else { continue };
        let differences = contrast::between(all, &all.gather(&rest), &all.gather(&own));
        let words: Vec<_> = differences.iter().map(|own| own.as_comparison(others)).collect();
        drift.groups.extend((!words.is_empty()).then(|| Group {
            group: values.names[group].clone(),
            cases: own.iter().map(|&case| all.log.sequences.weights()[case]).sum(),
            p_value,
            change: words.join("; "),
            differences,
        }));
    }
    drift.is_tested = true;
    if drift.groups.is_empty() {
        drift.notes.push("no difference between the groups stands out from chance".into());
    }
    Ok(drift)
}

/// The p-value of two shuffled sets of cases, times the number of tests, if it is within the rate.
fn p_value(
    all: &Transitions,
    own: &[usize],
    rest: &[usize],
    settings: &Drifting,
    tests: usize,
) -> Option<f64> {
    let (fewer, more) = if own.len() <= rest.len() { (own, rest) } else { (rest, own) };
    let size = fewer.len().div_ceil(MOST_BLOCKS.0);
    let blocks = fewer.chunks_exact(size).chain(more.chunks_exact(size).take(MOST_BLOCKS.1));
    let blocks: Vec<_> = blocks.map(|cases| all.gather(cases)).collect();
    let similarity = Similarity::of(all, &blocks.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let statistic = |order: &[usize]| similarity.cohesion(&order[..fewer.len() / size]);
    let random = &mut stream(settings.seed, 1);
    similarity.p_value(statistic, tests, settings.false_alarms, random)
}

/// Each case's first value of an attribute. Many numbers are cut in two at their median.
fn values_by_case(log: &EventLog, attribute: &str, notes: &mut Vec<String>) -> Result<Texts> {
    let column = log.attributes.column(attribute).ok_or_else(|| {
        let error = Error::setting(format!("the log has no attribute {attribute:?}"));
        error.at(&log.source).help(hint!("read its column with {attributes={}}", attribute))
    })?;
    let cell = |row: usize| match column {
        Column::Text(cells) => cells.get(row).to_owned(),
        Column::Integer(cells) => cells[row].to_string(),
        Column::Number(cells) if cells[row].is_nan() => String::new(),
        Column::Number(cells) => cells[row].to_string(),
        Column::Flag(cells) => cells[row].to_string(),
    };
    let mut varying = 0;
    let first = |case: usize| {
        let mut cells = log.steps_of(case).map(cell).filter(|cell| !cell.is_empty());
        let first = cells.next().unwrap_or_default();
        varying += usize::from(cells.any(|later| later != first));
        first
    };
    let values: Texts = (0..log.cases.len()).map(first).collect();
    if varying > 0 {
        let cases = counted(varying, "case");
        notes.push(format!("{attribute:?} varies within {cases}; a case goes by its first value"));
    }
    if matches!(column, Column::Text(_)) || values.names.len() <= MOST_GROUPS {
        return Ok(values);
    }
    let numbers = (0..log.cases.len()).map(|case| values.get(case).parse().unwrap_or(f64::NAN));
    let median =
        numbers.clone().map(|own| (own, 1.0)).collect::<Quantiles>().at(0.5).unwrap_or(0.0);
    let half = |number: f64| match number {
        _ if number.is_nan() => String::new(),
        _ if number <= median => format!("up to {median}"),
        _ => format!("over {median}"),
    };
    Ok(numbers.map(half).collect())
}
