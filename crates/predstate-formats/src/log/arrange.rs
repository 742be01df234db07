//! Puts rows in order: by case, then by time, ties as they were read.

use predstate::Result;

use crate::times::{Instant, Times};

/// Where each case starts, and the row that belongs at each position unless all are in place.
pub fn arrange(
    case_of: Vec<u32>,
    cases: usize,
    times: Times,
    notes: &mut Vec<String>,
) -> Result<(Vec<usize>, Option<Vec<u32>>)> {
    let mut offsets = vec![0; cases + 1];
    for &case in &case_of {
        offsets[case as usize + 1] += 1;
    }
    for case in 0..cases {
        offsets[case + 1] += offsets[case];
    }
    if times.len() == 0 && case_of.is_sorted() {
        return Ok((offsets, None));
    }
    let (mut next, mut by_case) = (offsets.clone(), vec![0; case_of.len()]);
    for (row, case) in case_of.into_iter().enumerate() {
        by_case[next[case as usize]] = row as u32;
        next[case as usize] += 1;
    }
    let order = match times.len() {
        0 => by_case,
        _ => times.settle(|instants| by_time(by_case.clone(), &offsets, instants), notes)?,
    };
    Ok((offsets, Some(order)))
}

fn by_time(mut order: Vec<u32>, offsets: &[usize], instants: &[Instant]) -> Vec<u32> {
    for bounds in offsets.windows(2) {
        order[bounds[0]..bounds[1]].sort_by_key(|&row| instants[row as usize]);
    }
    order
}

/// The values of the rows, in order.
pub fn gather(values: Vec<u32>, order: Option<&[u32]>) -> Vec<u32> {
    match order {
        Some(order) if !values.is_empty() => order.iter().map(|&r| values[r as usize]).collect(),
        _ => values,
    }
}
