//! The `T:`, `O:` and `R:` sections of a `.pomdp` file, and the model that they make.

use std::ops::Range;

use predstate::data::Vocabulary;
use predstate::kernel::Sparse;
use predstate::model::Pomdp;
use predstate::model::pomdp::{ENTRIES, PomdpTables};
use predstate::{Model, Result};

use super::names::restore;
use super::preamble::{Items, Preamble, unknown_section};
use super::rewards::RewardRules;
use super::rows::{BadRow, ProbabilityRows};
use super::tokens::{PomdpTokens, Token};

/// Reads a `.pomdp` file. A cost becomes a negative reward.
pub fn read(bytes: &[u8]) -> Result<Model> {
    let source = String::from_utf8_lossy(bytes);
    let mut tokens = PomdpTokens::new(source.trim_start_matches('\u{feff}'));
    let preamble = Preamble::parse(&mut tokens)?;
    let Preamble { states, actions, observations, .. } = &preamble;
    let mut transitions = ProbabilityRows::new(actions.len(), states.len(), states.len());
    let mut emissions = ProbabilityRows::new(actions.len(), states.len(), observations.len());
    let mut rewards = RewardRules::default();
    let mut body = Body { tokens, preamble: &preamble };
    loop {
        let heading = body.tokens.take();
        match (heading.text, body.tokens.skip(":")) {
            ("", _) => break,
            ("T", true) => body.probabilities(heading, states, &mut transitions)?,
            ("O", true) => body.probabilities(heading, observations, &mut emissions)?,
            ("R", true) => body.rewards(&mut rewards)?,
            (_, false) if heading.number().is_some() => {
                let message = format!("{} is one number too many", heading.quoted());
                return Err(body.tokens.error(heading.at, message));
            }
            _ => return Err(unknown_section(heading, &body.tokens)),
        }
    }
    let mut tables = PomdpTables {
        transitions: body.finish("T", transitions)?,
        emissions: body.finish("O", emissions)?,
        start: preamble.start,
        rewards: Vec::new(),
    };
    ENTRIES.check(tables.outcome_count())?;
    if !rewards.is_empty() || preamble.discount.is_some() {
        tables.rewards = rewards.resolve(&tables);
    }
    let (events, actions) = (
        restore("observations", preamble.observations.names, &source),
        restore("actions", preamble.actions.names, &source),
    );
    let vocabulary = Vocabulary { events, actions, ends: false };
    let states = restore("states", preamble.states.names, &source).into_names();
    let pomdp = Pomdp::new(vocabulary.shape(), states, tables, preamble.discount);
    Ok(Model::new(vocabulary, pomdp, 0.0))
}

struct Body<'a> {
    tokens: PomdpTokens<'a>,
    preamble: &'a Preamble,
}

impl Body<'_> {
    fn items(&mut self, items: &Items) -> Result<Range<usize>> {
        items.resolve(self.tokens.take(), &self.tokens)
    }

    /// The items after a colon, unless there is none, or it only stands before the values.
    fn more_items(&mut self, items: &Items) -> Result<Option<Range<usize>>> {
        if !self.tokens.skip(":") {
            return Ok(None);
        }
        let word = self.tokens.peek();
        if let Some(found) = items.find(word.text) {
            self.tokens.take();
            return Ok(Some(found));
        }
        let is_value = matches!(word.text, "uniform" | "identity" | "reset")
            || (word.number().is_some() && word.text.parse::<usize>().is_err());
        if is_value { Ok(None) } else { self.items(items).map(Some) }
    }

    fn number(&mut self) -> Result<f64> {
        let word = self.tokens.take();
        word.number().ok_or_else(|| {
            let error =
                self.tokens.error(word.at, format!("expected a number, found {}", word.quoted()));
            error.help("a row needs a number for each column, and a matrix a row for each state")
        })
    }

    fn probability(&mut self) -> Result<f64> {
        let at = self.tokens.peek().at;
        match self.number()? {
            negative if negative < 0.0 => Err(self.tokens.error(at, "a probability is negative")),
            probability => Ok(probability),
        }
    }

    /// What follows `T:` or `O:`: an entry, a row or a matrix.
    fn probabilities(
        &mut self,
        heading: Token,
        columns: &Items,
        rows: &mut ProbabilityRows,
    ) -> Result<()> {
        let Preamble { states, actions, start, .. } = self.preamble;
        let actions = self.items(actions)?;
        let from = self.more_items(states)?;
        let to = if from.is_some() { self.more_items(columns)? } else { None };
        let tokens = self.tokens.clone();
        let mut write = |states, entries: &[(u32, f64)], whole, at| {
            let written = rows.write((actions.clone(), states), entries, whole, at);
            written.map_err(|error| tokens.locate(at, error))
        };
        let (is_matrix, from) = (from.is_none(), from.unwrap_or(0..states.len()));
        let constant = |value| nonzero(std::iter::repeat_n(value, columns.len()));
        if let Some(to) = to {
            self.tokens.skip(":");
            return match (to.len(), self.probability()?) {
                (1, value) => write(from, &[(to.start as u32, value)], false, heading.at),
                (_, value) => write(from, &constant(value), true, heading.at),
            };
        }
        if self.tokens.skip("uniform") {
            write(from, &constant(1.0 / columns.len() as f64), true, heading.at)
        } else if heading.text == "T" && self.tokens.skip("reset") {
            write(from, &nonzero(start.iter().copied()), true, heading.at)
        } else if columns.len() == states.len() && self.tokens.skip("identity") {
            from.into_iter().try_for_each(|i| write(i..i + 1, &[(i as u32, 1.0)], true, heading.at))
        } else {
            (0..if is_matrix { states.len() } else { 1 }).try_for_each(|i| {
                let at = self.tokens.peek().at;
                let row: Result<Vec<f64>> =
                    (0..columns.len()).map(|_| self.probability()).collect();
                write(if is_matrix { i..i + 1 } else { from.clone() }, &nonzero(row?), true, at)
            })
        }
    }

    /// What follows `R:`: an entry, a row over observations, or a matrix over next states too.
    fn rewards(&mut self, rules: &mut RewardRules) -> Result<()> {
        let Preamble { states, actions, observations, costs, .. } = self.preamble;
        let at = self.tokens.peek().at;
        let actions = self.items(actions)?;
        let Some(from) = self.more_items(states)? else {
            let error = self.tokens.error(at, "a reward needs a state after its action");
            return Err(error.help("write R: action : state : next : observation value"));
        };
        let to = self.more_items(states)?;
        let shown = if to.is_some() { self.more_items(observations)? } else { None };
        if shown.is_some() {
            self.tokens.skip(":");
        }
        for to in given_or_each(to, states) {
            for shown in given_or_each(shown.clone(), observations) {
                let value = if *costs { 0.0 - self.number()? } else { self.number()? };
                rules.write([actions.clone(), from.clone(), to.clone(), shown], value);
            }
        }
        Ok(())
    }

    fn finish(&self, table: &str, rows: ProbabilityRows) -> Result<Vec<Sparse>> {
        let Preamble { states, actions, .. } = self.preamble;
        rows.finish().map_err(|BadRow { action, state, total, at }| {
            let (action, state) =
                (actions.names.name(action as u32), states.names.name(state as u32));
            let row = format!("the row `{table}: {action} : {state}`");
            match at {
                Some(at) => self
                    .tokens
                    .error(at, format!("{row} sums to {total:.6}, not 1"))
                    .help("this line is the last that changes it"),
                None => self
                    .tokens
                    .error(states.at, format!("{row} is never given"))
                    .help("T and O each need a row for every action and state"),
            }
        })
    }
}

/// The items that a line names, or else each in turn.
fn given_or_each(given: Option<Range<usize>>, items: &Items) -> impl Iterator<Item = Range<usize>> {
    let each = 0..if given.is_some() { 0 } else { items.len() };
    given.into_iter().chain(each.map(|i| i..i + 1))
}

fn nonzero(row: impl IntoIterator<Item = f64>) -> Vec<(u32, f64)> {
    (0..).zip(row).filter(|&(_, value)| value != 0.0).collect()
}
