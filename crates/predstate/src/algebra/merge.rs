//! A smaller true POMDP: states that act alike are merged.
//!
//! Blocks of states are split until all in a block have the same rewards and the same chance of
//! each observation with each next block. The format ties an observation to the state moved to, so
//! a block is split further if what it shows depends on where it was entered from.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::Hash;

use foldhash::HashMap;
use serde::Serialize;

use super::field::{Field, Residue};
use super::reduction::write_some;
use super::sparse::gather;
use super::system::ExactTables;
use super::{Beliefs, Keep, Minimizing};
use crate::kernel::Sparse;
use crate::model::pomdp::PomdpTables;
use crate::model::{Pomdp, Process};
use crate::random::{self, Random};
use crate::{Error, Model, Result};

/// A POMDP with merged states, and how it came about.
#[derive(Clone, Debug)]
pub struct Merged {
    /// The model: a [`Pomdp`].
    pub model: Model,
    /// Where each state went.
    pub merging: Merging,
}

/// Where the states of a POMDP went.
#[derive(Clone, Debug, Serialize)]
pub struct Merging {
    /// The states of the given model.
    pub states: usize,
    /// The states of the result.
    pub dimension: usize,
    /// Each given state, and the state that it became: none if the start cannot reach it.
    pub mapping: Vec<(String, Option<String>)>,
    /// Which model was used, if it was not the given one as it stood.
    pub notes: Vec<String>,
}

impl Minimizing {
    /// Merges the states of a POMDP or an HMM, as far as the result is still one.
    pub fn merge_states(&self, model: &Model) -> Result<Merged> {
        if self.tolerance.is_some() {
            let error = Error::setting("merging states is exact, and takes no tolerance");
            return Err(error.help("write a .psr or .json file for an approximate model"));
        }
        let with_rewards = model.with_rewards();
        let pomdp = Pomdp::of(with_rewards.predictor())?;
        let exact = ExactTables::of(&pomdp);
        let live = match self.from {
            Beliefs::Any => (0..pomdp.states().len()).collect(),
            Beliefs::Start => reachable(pomdp.tables()),
        };
        let rewards = if self.keep == Keep::Rewards { &exact.system.right[1..] } else { &[] };
        let mut blocks = Blocks {
            of: vec![0; pomdp.states().len()],
            count: 1,
            live,
            random: random::stream(0, 0),
        };
        blocks.split(|state| rewards.iter().map(|of_action| of_action[state]).collect::<Vec<_>>());
        while blocks.split_by_moves(&exact) || blocks.split_by_entry(&exact, pomdp.shape().symbols)
        {
            self.progress
                .report("merging states", blocks.count as f64 / blocks.live.len() as f64)?;
        }

        let merged = blocks.quotient(&pomdp, self.keep);
        let mut mapping: Vec<_> = pomdp.states().iter().map(|name| (name.clone(), None)).collect();
        blocks
            .live
            .iter()
            .for_each(|&state| mapping[state].1 = Some(merged.states()[blocks.of[state]].clone()));
        let notes = super::linear::notes_on(model);
        let merging = Merging { states: mapping.len(), dimension: blocks.count, mapping, notes };
        Ok(Merged {
            model: Model::new(model.vocabulary().clone(), merged, model.unseen()),
            merging,
        })
    }
}

fn reachable(tables: &PomdpTables) -> Vec<usize> {
    let mut seen: Vec<bool> = tables.start.iter().map(|&p| p > 0.0).collect();
    let mut pending: Vec<usize> = (0..seen.len()).filter(|&state| seen[state]).collect();
    while let Some(state) = pending.pop() {
        let next = tables.transitions.iter().flat_map(|moves| moves.row(state));
        pending.extend(
            next.map(|(next, _)| next).filter(|&next| !std::mem::replace(&mut seen[next], true)),
        );
    }
    (0..seen.len()).filter(|&state| seen[state]).collect()
}

/// A partition of the live states. Rows are compared by a random sum of their exact entries.
struct Blocks {
    /// Each state's block, numbered in the order of their first states.
    of: Vec<usize>,
    count: usize,
    live: Vec<usize>,
    random: Random,
}

impl Blocks {
    /// Splits each block by a key, and says whether any was split.
    fn split<Key: Hash + Eq>(&mut self, key: impl Fn(usize) -> Key) -> bool {
        let mut ids = HashMap::default();
        for &state in &self.live {
            let fresh = ids.len();
            self.of[state] = *ids.entry((self.of[state], key(state))).or_insert(fresh);
        }
        std::mem::replace(&mut self.count, ids.len()) < ids.len()
    }

    fn split_by_moves(&mut self, exact: &ExactTables) -> bool {
        let mut sums = vec![Residue::ZERO; self.of.len()];
        for operator in &exact.system.operators {
            let by_block = self.draw(self.count);
            let by_state: Vec<_> = self.of.iter().map(|&block| by_block[block]).collect();
            operator
                .rows()
                .for_each(|(state, row)| sums[state] = sums[state] + gather(row, &by_state));
        }
        self.split(|state| sums[state])
    }

    /// Splits by its states' observations a block that shows different things to different comers.
    fn split_by_entry(&mut self, exact: &ExactTables, symbols: usize) -> bool {
        let by_symbol = self.draw(symbols);
        exact.moves.iter().zip(&exact.shows).any(|(moves, shows)| {
            let shows: Vec<_> = shows.iter().map(|row| gather(row, &by_symbol)).collect();
            let (mut first, mut varies) = (vec![None; self.count], vec![false; self.count]);
            for &state in &self.live {
                let mut entries = BTreeMap::new();
                for &(next, p) in &moves[state] {
                    let (chance, shown) =
                        entries.entry(self.of[next]).or_insert((Residue::ZERO, Residue::ZERO));
                    (*chance, *shown) = (*chance + p, *shown + p * shows[next]);
                }
                for (block, (chance, shown)) in entries {
                    let (first_chance, first_shown) = *first[block].get_or_insert((chance, shown));
                    varies[block] |= shown * first_chance != first_shown * chance;
                }
            }
            let varies: Vec<bool> = self.of.iter().map(|&block| varies[block]).collect();
            self.split(|state| varies[state].then_some(shows[state]))
        })
    }

    fn draw(&mut self, count: usize) -> Vec<Residue> {
        (0..count).map(|_| Residue::random(&mut self.random)).collect()
    }

    /// A state for each block, which moves as its first does and takes its name.
    fn quotient(&self, pomdp: &Pomdp, keep: Keep) -> Pomdp {
        let (tables, shape) = (pomdp.tables(), pomdp.shape());
        let (mut firsts, mut start) = (vec![0; self.count], vec![0.0; self.count]);
        for &state in self.live.iter().rev() {
            firsts[self.of[state]] = state;
            start[self.of[state]] += tables.start[state];
        }
        let mut merged =
            PomdpTables { start, transitions: vec![], emissions: vec![], rewards: vec![] };
        for (action, (moves, shows)) in tables.transitions.iter().zip(&tables.emissions).enumerate()
        {
            let rows: Vec<_> = firsts
                .iter()
                .map(|&first| summed(moves.row(first).map(|(next, p)| (self.of[next], p))))
                .collect();
            // Any comer will do to see what a block shows. If it has none, its first state's row stands.
            let mut comers = vec![None; self.count];
            for (row, &first) in rows.iter().zip(&firsts) {
                row.iter().for_each(|(&block, &chance)| comers[block] = Some((first, chance)));
            }
            let shown = comers.iter().enumerate().map(|(block, comer)| match *comer {
                Some((comer, chance)) => {
                    let entered = moves.row(comer).filter(|&(next, _)| self.of[next] == block);
                    summed(entered.flat_map(|(next, p)| {
                        shows.row(next).map(move |(o, q)| (o, p / chance * q))
                    }))
                }
                None => shows.row(firsts[block]).collect(),
            });
            merged.emissions.push(Sparse::from_rows(shape.symbols, shown));
            merged.transitions.push(Sparse::from_rows(self.count, rows));
            if let Some(rewards) =
                tables.rewards.chunks(self.of.len()).nth(action).filter(|_| keep == Keep::Rewards)
            {
                merged.rewards.extend(firsts.iter().map(|&first| rewards[first].clone()));
            }
        }
        // Solvers take a count or names but no list of numbers, so a number becomes a name.
        let renamed = is_numbered(pomdp) && self.count < self.of.len();
        let name = |&first: &usize| match &pomdp.states()[first] {
            number if renamed => format!("s{number}"),
            name => name.clone(),
        };
        let names = firsts.iter().map(name).collect();
        Pomdp::new(shape, names, merged, pomdp.discount())
    }
}

fn is_numbered(pomdp: &Pomdp) -> bool {
    pomdp.states().iter().all(|name| name.bytes().all(|byte| byte.is_ascii_digit()))
}

fn summed(entries: impl Iterator<Item = (usize, f64)>) -> BTreeMap<usize, f64> {
    let mut sums = BTreeMap::new();
    entries.for_each(|(column, value)| *sums.entry(column).or_insert(0.0) += value);
    sums
}

impl Merging {
    /// A line for each state that is gone.
    pub fn changes(&self) -> Vec<String> {
        let mut seen = foldhash::HashSet::default();
        let change = |(state, into): &(String, Option<String>)| match into {
            Some(into) => {
                (!seen.insert(into.clone())).then(|| format!("{state} is merged into {into}"))
            }
            None => Some(format!("{state} cannot be reached")),
        };
        self.mapping.iter().filter_map(change).collect()
    }
}

impl fmt::Display for Merging {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        write!(f, "{:>6}  states\n{:>6}  remain in the POMDP", self.states, self.dimension)?;
        write_some(f, &self.changes())
    }
}
