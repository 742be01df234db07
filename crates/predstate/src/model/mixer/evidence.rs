//! What the counts and the history say at one step, in the form that a network reads.

use super::context::MOST_CONTEXTS;
use super::history::VISIBLE_LAGS;
use super::lanes::{exp, ln};
use super::table::Follower;
use super::{History, Layout, Table};
use crate::kernel::vectorized;

/// The commonest symbols are candidates at every step; others only if some source names them.
const STANDING: usize = 32;
/// The commonest symbols and the first actions have weights of their own; the others share some.
const DISTINGUISHED: usize = 256;
/// The count that every symbol starts with.
const PSEUDO_COUNT: f64 = 0.25;
/// The chain's `d`: what it takes off each count.
const DISCOUNT: f32 = 0.8;
/// The chain's `θ`: the pseudo-count that each context gives the next shorter.
const STRENGTH: f32 = 3.0;
/// A later position is seen as this one, since training cuts long sequences.
const LAST_POSITION: u64 = 1000;
/// No candidate's odds are less than `e` to this power of the likeliest's.
const LEAST_LOGIT: f32 = -40.0;
/// Keeps the odds of a long chain of confident contexts within an `f32`.
const LEAST_ESCAPE: f32 = 1e-20;

/// Three numbers about the step as a whole, and the row of weights that reads them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Input {
    pub row: u32,
    pub values: [f32; 3],
}

/// Something that speaks of several candidates, such as a context.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub row: u32,
    /// Where its votes stop. They start where those of the source before stop.
    pub end: u32,
    pub values: [f32; 2],
}

/// What a source says of one candidate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Vote {
    pub candidate: u32,
    pub values: [f32; 2],
}

/// A symbol that may come next, or all those that nothing speaks of.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    rank: u32,
    pub row: u32,
    /// The log of the chain's probability.
    pub prior: f32,
}

/// The numbers of rows of weights that read the evidence of a layout.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rows {
    contexts: usize,
    actions: usize,
    pub symbols: usize,
}

impl Rows {
    pub fn of(layout: &Layout) -> Self {
        Self {
            contexts: layout.contexts.len(),
            actions: layout.shape.actions.min(DISTINGUISHED),
            symbols: layout.shape.symbols.min(DISTINGUISHED) + 2,
        }
    }

    /// Each context's counts, each one's echo, the events seen, and the chain.
    pub fn sources(self) -> usize {
        2 * self.contexts + 2
    }

    pub fn chain(self) -> usize {
        self.sources() - 1
    }

    /// Each source; then for each symbol its count and its six lags; then each action's three.
    pub fn inputs(self) -> usize {
        self.sources() + 3 * self.symbols + self.actions
    }

    fn symbol(self, rank: u32) -> u32 {
        rank.min(self.symbols as u32 - 2)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Evidence {
    pub(super) inputs: Vec<Input>,
    pub(super) sources: Vec<Source>,
    pub(super) votes: Vec<Vote>,
    /// The last stands for the rest.
    pub(super) candidates: Vec<Candidate>,
    /// The chain's probability of each candidate, over the product of its escapes.
    odds: Vec<f32>,
    /// Each rank's candidate, counted from 1; 0 if it is one of the rest.
    places: Vec<u32>,
    /// The base counts of the rest, together.
    rest: f64,
    /// 1 over the base counts of all symbols.
    base_scale: f32,
}

impl Evidence {
    /// Gathers the evidence on the step after a history, given its action and its keys.
    pub fn gather(
        &mut self,
        layout: &Layout,
        table: &Table,
        history: &History,
        action: u32,
        keys: &[u32],
    ) {
        let rows = Rows::of(layout);
        self.clear(layout, table);
        // Looking all keys up before reading any lets their cache misses overlap.
        let mut lists = [&[][..]; MOST_CONTEXTS];
        for (context, &key) in keys.iter().enumerate() {
            lists[context] = table.followers(context, key);
        }
        let mut escape = 1.0;
        for (context, list) in lists[..keys.len()].iter().enumerate() {
            if context < layout.chain {
                self.hear_chain(table, context, list, context + 1 == layout.chain, &mut escape);
            } else {
                self.hear_context(table, context, list, escape);
            }
        }
        if layout.echoes {
            self.hear_echoes(table, history, keys);
        }
        self.hear_seen(table, history, rows, layout.is_stream);
        self.close(table, rows, escape);
        self.describe_steps(history, action, rows);
    }

    /// The cost of training on this step, in units of about ten nanoseconds.
    pub fn work(&self) -> usize {
        (self.votes.len() + self.candidates.len() + 2 * self.inputs.len()) / 2
            + 8 * self.sources.len()
    }

    /// The candidate that covers a rank, and the rank's share of it.
    pub fn locate(&self, table: &Table, rank: u32) -> (usize, f64) {
        match self.places[rank as usize] {
            0 => (self.candidates.len() - 1, base_count(table, rank) / self.rest),
            place => (place as usize - 1, 1.0),
        }
    }

    /// Writes the probability of each symbol, from that of each candidate.
    pub fn spread(
        &self,
        layout: &Layout,
        table: &Table,
        probability: impl Fn(usize) -> f64,
        out: &mut [f64],
    ) {
        let named = &self.candidates[..self.candidates.len() - 1];
        if self.rest > 0.0 {
            let factor = probability(named.len()) / self.rest;
            let shares = out.iter_mut().zip(&layout.ranks);
            shares.for_each(|(out, &rank)| *out = factor * base_count(table, rank));
        }
        for (index, candidate) in named.iter().enumerate() {
            out[layout.symbols[candidate.rank as usize] as usize] = probability(index);
        }
    }

    /// Writes each candidate's `exp(logit)`, up to a factor, and returns 1 over their sum.
    pub fn softmax(&self, logits: &[f32], odds: &mut Vec<f32>) -> f64 {
        odds.clear();
        odds.resize(logits.len(), 0.0);
        let logits = &logits[..logits.len() - usize::from(self.rest == 0.0)];
        vectorized!(_simd => {
            let top = logits.iter().fold(f32::MIN, |top, &z| top.max(z));
            odds.iter_mut().zip(logits).for_each(|(p, z)| *p = exp((z - top).max(LEAST_LOGIT)));
        });
        1.0 / odds.iter().map(|&odds| f64::from(odds)).sum::<f64>()
    }

    fn clear(&mut self, layout: &Layout, table: &Table) {
        let symbols = layout.shape.symbols;
        self.places.resize(symbols, 0);
        self.candidates.pop();
        self.candidates.drain(..).for_each(|candidate| self.places[candidate.rank as usize] = 0);
        self.inputs.clear();
        self.sources.clear();
        self.votes.clear();
        self.odds.clear();
        self.rest = table.spread as f64 + PSEUDO_COUNT * symbols as f64;
        self.base_scale = self.rest.recip() as f32;
        for rank in 0..symbols.min(STANDING) {
            self.candidate(table, rank as u32);
        }
    }

    #[inline(always)]
    fn candidate(&mut self, table: &Table, rank: u32) -> u32 {
        if self.places[rank as usize] == 0 {
            let count = base_count(table, rank);
            self.rest -= count;
            self.candidates.push(Candidate { rank, row: 0, prior: 0.0 });
            self.odds.push(count as f32 * self.base_scale);
            self.places[rank as usize] = self.odds.len() as u32;
        }
        self.places[rank as usize] - 1
    }

    /// Interpolated Kneser-Ney: `P(o) ← (m(o) − d + (d·kinds + θ)·P(o)) / (m + θ)`.
    fn hear_chain(
        &mut self,
        table: &Table,
        context: usize,
        list: &[Follower],
        is_longest: bool,
        escape: &mut f32,
    ) {
        let weight = |follower: &Follower| match is_longest {
            true => (follower.count as f32 * table.unit).max(1.0),
            false => follower.spread.max(1) as f32,
        };
        let present = list.iter().filter(|follower| follower.count > 0);
        let (mut kinds, mut total, mut weights) = (0.0, 0.0, 0.0);
        for follower in present.clone() {
            kinds += 1.0;
            total += follower.count as f32;
            weights += weight(follower);
        }
        if kinds == 0.0 {
            return;
        }
        *escape =
            (*escape * (DISCOUNT * kinds + STRENGTH) / (weights + STRENGTH)).max(LEAST_ESCAPE);
        let scale = 1.0 / ((weights + STRENGTH) * *escape);
        for follower in present {
            let candidate = self.candidate(table, follower.rank);
            let odds = &mut self.odds[candidate as usize];
            let gain = (weight(follower) - DISCOUNT) * scale;
            let values = [follower.count as f32 * table.unit, 1.0 + gain / *odds];
            *odds += gain;
            self.votes.push(Vote { candidate, values });
        }
        self.end_source(context, [total * table.unit, kinds]);
    }

    /// Says how far Witten-Bell smoothing would lift each follower above the chain's probability.
    fn hear_context(&mut self, table: &Table, context: usize, list: &[Follower], escape: f32) {
        let present = list.iter().filter(|follower| follower.count > 0);
        let (kinds, total) =
            present.clone().fold((0.0, 0.0), |(k, n), one| (k + 1.0, n + one.count as f32));
        if kinds == 0.0 {
            return;
        }
        for follower in present {
            let candidate = self.candidate(table, follower.rank);
            let count = follower.count as f32 * table.unit;
            let lift = 1.0 + count / (kinds * escape * self.odds[candidate as usize]);
            self.votes.push(Vote { candidate, values: [count, lift] });
        }
        self.end_source(context, [total * table.unit, kinds]);
    }

    fn hear_echoes(&mut self, table: &Table, history: &History, keys: &[u32]) {
        for (context, &key) in keys.iter().enumerate() {
            if let Some(echo) = history.echoes.get(context, key) {
                let age = (history.position as u32).wrapping_sub(echo.position).max(1);
                let candidate = self.candidate(table, echo.rank);
                self.votes.push(Vote { candidate, values: [1.0; 2] });
                self.end_source(keys.len() + context, [echo.streak as f32, (age as f32).sqrt()]);
            }
        }
    }

    fn hear_seen(&mut self, table: &Table, history: &History, rows: Rows, is_stream: bool) {
        for seen in &history.seen {
            let values = [seen.count as f32, (history.position - seen.last + 1) as f32];
            let candidate = self.candidate(table, seen.rank);
            self.votes.push(Vote { candidate, values });
            // On a stream every event has long since occurred, so only its recency says anything.
            if !is_stream {
                let row = rows.sources() as u32 + 3 * rows.symbol(seen.rank);
                self.inputs
                    .push(Input { row, values: [1.0, squash(values[0]), squash(values[1])] });
            }
        }
        self.end_source(2 * rows.contexts, [history.seen.len().max(1) as f32, 1.0]);
    }

    /// Adds the rest, has the chain speak of every candidate, and puts all votes on a log scale.
    fn close(&mut self, table: &Table, rows: Rows, escape: f32) {
        self.candidates.push(Candidate { rank: u32::MAX, row: 0, prior: 0.0 });
        self.odds.push(self.rest.max(PSEUDO_COUNT) as f32 * self.base_scale);
        for (index, (candidate, odds)) in self.candidates.iter_mut().zip(&self.odds).enumerate() {
            let probability = odds * escape;
            (candidate.row, candidate.prior) = (rows.symbol(candidate.rank), ln(probability));
            let spread = table.spreads.get(candidate.rank as usize).map_or(0, |&spread| spread);
            let values = [spread as f32 + 1.0, probability];
            self.votes.push(Vote { candidate: index as u32, values });
        }
        self.candidates[self.odds.len() - 1].row = rows.symbols as u32 - 1;
        self.end_source(2 * rows.contexts + 1, [1.0; 2]);
        vectorized!(_simd => for vote in &mut self.votes {
            vote.values = [squash(vote.values[0]), squash(vote.values[1])];
        });
    }

    fn end_source(&mut self, row: usize, values: [f32; 2]) {
        let (row, values) = (row as u32, values.map(squash));
        self.sources.push(Source { row, end: self.votes.len() as u32, values });
        self.inputs.push(Input { row, values: [1.0, values[0], values[1]] });
    }

    /// The last few symbols and actions, the position and the run, as they are.
    fn describe_steps(&mut self, history: &History, action: u32, rows: Rows) {
        let one_hot = |place: usize| std::array::from_fn(|i| f32::from(i == place % 3));
        let (symbols, actions) = (rows.sources() as u32, (rows.inputs() - rows.actions) as u32);
        for lag in 0..VISIBLE_LAGS {
            let row = symbols + 3 * rows.symbol(history.back(lag + 1).1) + 1 + lag as u32 / 3;
            self.inputs.push(Input { row, values: one_hot(lag) });
        }
        if rows.actions > 1 {
            for (lag, action) in [action, history.back(1).0, history.back(2).0].iter().enumerate() {
                let row = actions + action.min(&(rows.actions as u32 - 1));
                self.inputs.push(Input { row, values: one_hot(lag) });
            }
        }
        let position = history.position.min(LAST_POSITION) as f32 + 1.0;
        let values = [0.0, squash(position), squash(history.run as f32 + 1.0)];
        self.inputs.push(Input { row: symbols - 1, values });
    }
}

fn base_count(table: &Table, rank: u32) -> f64 {
    f64::from(table.spreads[rank as usize]) + PSEUDO_COUNT
}

/// A count or a ratio on a scale where the usual ones are near 1.
#[inline(always)]
fn squash(value: f32) -> f32 {
    0.3 * ln(value)
}
