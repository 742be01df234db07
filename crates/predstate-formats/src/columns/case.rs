//! Finds the column of case ids, and stops where the ids are plainly not those of cases.

use foldhash::HashSet;
use predstate::data::Alphabet;
use predstate::{Error, Result, hint};

use super::Header;
use super::likeness::{Likeness, like_case, like_owner, lookalikes};
use crate::cells::{self, quoted};
use crate::rows::Preview;

/// The one of some columns that plainly holds case ids. Any doubt is an error.
pub fn lookalike(header: &Header, among: &[usize]) -> Result<Option<usize>> {
    lookalikes(header, among, like_case).map_err(|doubtful| {
        let name = &header.names[doubtful[0]];
        header.doubt("case", &doubtful, hint!("say {case={}}, or {case=none} for one stream", name))
    })
}

/// Whether a column named `sequence` counts the steps of ids in another column: it holds whole
/// numbers, and no id has one of them twice.
pub fn counts_steps(header: &Header, column: usize, others: &[usize], preview: &Preview) -> bool {
    let cell = |at: usize| preview.rows().filter_map(move |row| row.get(at)).map(str::trim);
    let rows = preview.rows().count();
    let counts_for = |&id: &usize| {
        let repeats = cell(id).collect::<HashSet<_>>().len() < rows;
        like_case(&header.names[id]) != Likeness::None
            && (repeats || (rows == 1 && like_owner(&header.names[id])))
            && cell(id).zip(cell(column)).collect::<HashSet<_>>().len() == rows
    };
    header.keys[column] == "sequence"
        && preview.cells(column).iter().all(|cell| cell.parse::<u64>().is_ok())
        && others.iter().any(counts_for)
}

/// The column of those whom cases belong to, if their ids are of a kind that each may count from 1.
/// A ticket, in contrast, passes through many hands.
pub fn owner(header: &Header, case: usize, others: &[usize]) -> Option<usize> {
    let is_counted = ["session", "visit", "sequence", "episode"];
    let is_counted = is_counted.iter().any(|word| header.keys[case].starts_with(word));
    others.iter().copied().find(|&at| is_counted && like_owner(&header.names[at]))
}

/// Which owners each case has been seen with.
#[derive(Default)]
pub struct Owners {
    names: Alphabet,
    pairs: HashSet<(u32, u32)>,
}

impl Owners {
    pub fn add(&mut self, case: u32, owner: &str) {
        let owner = cells::name(owner);
        if !owner.is_empty() && !cells::is_null(&owner) {
            self.pairs.insert((case, self.names.intern(&owner)));
        }
    }

    /// Fails if one id is shared by most owners, or the average id by more than two. A visitor who
    /// logs in during a session makes two.
    pub fn check(&self, header: &Header, case: usize, owner: usize) -> Result<()> {
        let mut cases: Vec<_> = self.pairs.iter().map(|pair| pair.0).collect();
        cases.sort_unstable();
        let shares = || cases.chunk_by(|a, b| a == b).map(<[u32]>::len);
        let (most, ids) = (shares().max().unwrap_or(0), shares().count());
        if most < 2 || (2 * most <= self.names.len() && cases.len() <= 2 * ids) {
            return Ok(());
        }
        let (both, case, owner) =
            (header.spelled(&[owner, case]), &header.names[case], &header.names[owner]);
        let message =
            format!("one id in {} is shared by {most} in {}", quoted(case), quoted(owner));
        Err(Error::input(message).help(hint!(
            "say what a case is: {case={}}, {case={}} or {case={}}",
            both,
            owner,
            case
        )))
    }
}
