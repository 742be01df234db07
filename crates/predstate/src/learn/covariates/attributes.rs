//! Finds an attribute's kind and its values.

use foldhash::HashMap;

use crate::data::{Alphabet, Column, EventLog};
use crate::model::covariates::{Attribute, AttributeKind, Cell};

/// An attribute is one of the case if it changes in less than this share of the cases.
const CHANGING_CASES: f64 = 0.01;
/// The commonest values that are told apart. A level must fit in 21 bits.
const LEVELS: usize = 100_000;
/// Whole numbers are ids, and not amounts, only if each comes in this many cases on average.
const CASES_AN_ID: usize = 8;

pub(super) fn learn(name: &str, column: &Column, log: &EventLog) -> Attribute {
    let kind = match column {
        Column::Text(_) | Column::Flag(_) => AttributeKind::Category,
        Column::Number(_) => AttributeKind::Number,
        Column::Integer(_) => AttributeKind::Date,
    };
    let (levels, counts) = (Alphabet::default(), Vec::new());
    let blank = Attribute { name: name.into(), kind, is_of_case: true, levels, counts };
    let cells = blank.cells(column);
    // For each value: its first step, the last case that had it, and how many cases had it.
    let (mut found, mut changing) = (HashMap::<u64, (usize, usize, usize)>::default(), 0);
    for case in 0..log.cases.len() {
        let mut distinct = 0;
        for step in log.steps_of(case) {
            let Cell::Value(value) = cells(step) else { continue };
            let own = found.entry(value.identity).or_insert((step, usize::MAX, 0));
            if std::mem::replace(&mut own.1, case) != case {
                (own.2, distinct) = (own.2 + 1, distinct + 1);
            }
        }
        let comes_late = distinct > 0 && cells(log.steps_of(case).start) == Cell::Empty;
        changing += usize::from(distinct > 1 || comes_late);
    }
    drop(cells);
    let uses: usize = found.values().map(|own| own.2).sum();
    let are_ids = |numbers: &[f64]| {
        uses >= CASES_AN_ID * found.len()
            && numbers.iter().all(|own| own.is_nan() || own.fract() == 0.0)
    };
    let has_levels = match column {
        Column::Number(numbers) => are_ids(numbers),
        _ => kind == AttributeKind::Category,
    };
    // In a stream there is no second case to wait for.
    let least = log.cases.len().min(2);
    let mut shared: Vec<_> =
        found.into_values().filter(|own| has_levels && own.2 >= least).collect();
    shared.sort_unstable_by_key(|&(first, _, cases)| (std::cmp::Reverse(cases), first));
    shared.truncate(LEVELS);
    let text = |&(step, ..): &(usize, usize, usize)| match column {
        Column::Text(texts) => crate::data::composed(texts.get(step)).into_owned(),
        Column::Number(numbers) => numbers[step].to_string(),
        Column::Integer(dates) => dates[step].to_string(),
        Column::Flag(flags) => flags[step].to_string(),
    };
    Attribute {
        is_of_case: (changing as f64) < CHANGING_CASES * log.cases.len() as f64,
        levels: shared.iter().map(text).collect(),
        counts: shared.iter().map(|own| own.2 as f32).collect(),
        ..blank
    }
}
