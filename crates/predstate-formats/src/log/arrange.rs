//! Puts rows in order: by case, then by time, ties as they happened.

use std::ops::Range;

use predstate::data::Times;
use predstate::{Error, Result, hint};

use crate::Reader;
use crate::times::{Instant, TimeColumn};

/// A file is newest first if its cases step back in time this many times as often as forward.
const FALLS_FOR_A_RISE: usize = 9;
/// Among many more ties than this for each step back, those steps are only slips.
const TIES_FOR_A_FALL: usize = 20;

/// What rows are ordered by, each as it was read.
pub struct SortKeys<'a> {
    pub case_of: &'a [u32],
    pub cases: usize,
    /// The rows of each file.
    pub files: &'a [Range<usize>],
    pub ties: &'a [Vec<Instant>],
}

pub struct Arrangement {
    /// Where each case starts.
    pub offsets: Vec<usize>,
    /// The row that belongs at each position, unless all are in place.
    rows: Option<Vec<u32>>,
}

impl Arrangement {
    /// The values of the rows, in order.
    pub fn gather<T: Copy>(&self, values: Vec<T>) -> Vec<T> {
        match &self.rows {
            Some(rows) if !values.is_empty() => {
                rows.iter().map(|&row| values[row as usize]).collect()
            }
            _ => values,
        }
    }
}

/// The rows in order, and what it took.
struct Sorted {
    rows: Vec<u32>,
    is_reversed: bool,
    moved_cases: usize,
}

impl SortKeys<'_> {
    /// Orders the rows, provided that every reading of the times gives the same order.
    pub fn arrange(
        &self,
        mut column: TimeColumn,
        reader: &Reader,
        notes: &mut Vec<String>,
    ) -> Result<(Arrangement, Option<Times>)> {
        let mut offsets = vec![0; self.cases + 1];
        self.case_of.iter().for_each(|&case| offsets[case as usize + 1] += 1);
        for case in 0..self.cases {
            offsets[case + 1] += offsets[case];
        }
        if column.len() == 0 {
            let rows = (!self.case_of.is_sorted()).then(|| self.by_case(&offsets, &[]));
            return Ok((Arrangement { offsets, rows }, None));
        }
        column.finish(reader, notes)?;
        let readings = column.readings();
        let (instants, zone_offsets) = column.instants(readings[0])?;
        let Sorted { rows, is_reversed, moved_cases } = self.by_time(&offsets, &instants);
        let Some(unit) = column.unit() else {
            if is_reversed || moved_cases > 0 {
                return Err(only_times_of_day());
            }
            return Ok((Arrangement { offsets, rows: Some(rows) }, None));
        };
        let mut ambiguity = None;
        for &reading in &readings[1..] {
            let (other, _) = column.instants(reading)?;
            if self.by_time(&offsets, &other).rows != rows {
                return Err(column.doubt(reading, "the order of events depends"));
            }
            if reader.as_of.is_some() || durations_differ(&rows, &offsets, [&instants, &other]) {
                ambiguity.get_or_insert_with(|| column.doubt(reading, "durations depend"));
            }
        }
        if is_reversed {
            let note = hint!(
                "the rows are newest first, so events at one time are read from the bottom up"
            );
            notes.push(reader.spell(note));
        }
        if moved_cases > 0 {
            notes.push(format!(
                "sorting by time moved events in {moved_cases} of {} cases",
                self.cases
            ));
        }
        let values = rows.iter().map(|&row| instants[row as usize].value()).collect();
        let arrangement = Arrangement { offsets, rows: Some(rows) };
        let times = Times { values, offsets: arrangement.gather(zone_offsets), unit, ambiguity };
        Ok((arrangement, Some(times)))
    }

    /// The rows of each case in the order of the files, some of which are read from the bottom up.
    fn by_case(&self, offsets: &[usize], reversed: &[bool]) -> Vec<u32> {
        let (mut next, mut rows) = (offsets.to_vec(), vec![0; self.case_of.len()]);
        let mut place = |row: usize| {
            let position = &mut next[self.case_of[row] as usize];
            rows[*position] = row as u32;
            *position += 1;
        };
        for (file, own) in self.files.iter().cloned().enumerate() {
            match reversed.get(file) {
                Some(true) => own.rev().for_each(&mut place),
                _ => own.for_each(&mut place),
            }
        }
        rows
    }

    fn by_time(&self, offsets: &[usize], instants: &[Instant]) -> Sorted {
        let reversed = self.newest_first(instants);
        let mut rows = self.by_case(offsets, &reversed);
        let keys = |row: u32| self.ties.iter().map(move |keys| keys[row as usize]);
        let compare = |&a: &u32, &b: &u32| {
            instants[a as usize].cmp(&instants[b as usize]).then_with(|| keys(a).cmp(keys(b)))
        };
        let is_timed = |row: u32| instants[row as usize] != Instant::EMPTY;
        let (mut timed, mut moved_cases) = (Vec::new(), 0);
        for bounds in offsets.windows(2) {
            let own = &mut rows[bounds[0]..bounds[1]];
            timed.clear();
            timed.extend(own.iter().copied().filter(|&row| is_timed(row)));
            if !timed.is_sorted_by(|a, b| compare(a, b).is_le()) {
                moved_cases += 1;
                timed.sort_by(compare);
                // A row without a time keeps its place.
                let places = own.iter_mut().filter(|row| is_timed(**row));
                places.zip(&timed).for_each(|(place, &row)| *place = row);
            }
        }
        Sorted { rows, is_reversed: reversed.contains(&true), moved_cases }
    }

    /// Whether each file lists the events of its cases from the last to the first.
    fn newest_first(&self, instants: &[Instant]) -> Vec<bool> {
        let mut last_row = vec![usize::MAX; self.cases];
        let is_reversed = |file: &Range<usize>| {
            let timed = file.clone().filter(|&row| instants[row] != Instant::EMPTY);
            let mut counts = [0; 3];
            for row in timed.clone() {
                let before = std::mem::replace(&mut last_row[self.case_of[row] as usize], row);
                if file.contains(&before) {
                    counts[(instants[row].cmp(&instants[before]) as isize + 1) as usize] += 1;
                }
            }
            let [falls, ties, rises] = counts;
            let only_falls = || timed.rev().map(|row| instants[row]).is_sorted();
            falls > FALLS_FOR_A_RISE * rises && (TIES_FOR_A_FALL * falls >= ties || only_falls())
        };
        self.files.iter().map(is_reversed).collect()
    }
}

/// Whether two readings put a different time between any two events of a case.
fn durations_differ(rows: &[u32], offsets: &[usize], [one, other]: [&[Instant]; 2]) -> bool {
    offsets.windows(2).any(|bounds| {
        let own = rows[bounds[0]..bounds[1]].iter().map(|&row| row as usize);
        let timed = own.filter(|&row| one[row] != Instant::EMPTY);
        let mut shifts = timed.map(|row| (one[row].value() - other[row].value()).round());
        shifts.next().is_some_and(|first| shifts.any(|shift| shift != first))
    })
}

fn only_times_of_day() -> Error {
    Error::input("the times have no date, and some run backwards, so they may pass midnight").help(
        hint!(
            "add the date with {time=DATE+TIME}, say {time=none} for the order of the file, \
         or {elapsed} if they count from the start of a case"
        ),
    )
}
