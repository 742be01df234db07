//! What the counts and the history say at one step, in the form that a network reads.

use super::candidates::Candidates;
use super::context::MOST_CONTEXTS;
use super::history::VISIBLE_LAGS;
use super::rows::WeightRows;
use super::table::Follower;
use super::{ContextSet, CountTable, History};
use crate::kernel::lanes::ln;
use crate::kernel::vectorized;

/// The chain's `d`: what it takes off each count.
const DISCOUNT: f32 = 0.8;
/// The chain's `θ`: the pseudo-count that each context gives the next shorter.
const STRENGTH: f32 = 3.0;
/// Keeps the odds of a long chain of confident contexts within an `f32`.
const LEAST_ESCAPE: f32 = 1e-20;
/// A later position is seen as this one, since training cuts long sequences.
const LAST_POSITION: u64 = 1000;
/// Scales the logarithms of counts and ratios so that the usual ones are near 1.
const LOG_SCALE: f32 = 0.3;

/// Three numbers about the step as a whole, and the row of weights that reads them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Input {
    pub row: usize,
    pub values: [f32; 3],
}

/// Something that speaks of several candidates, such as a context.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub row: usize,
    /// Where its votes stop. They start where those of the source before stop.
    end: usize,
    pub values: [f32; 2],
}

#[derive(Debug, Default)]
pub(crate) struct Votes {
    pub candidates: Candidates,
    pub(super) rows: WeightRows,
    pub(super) inputs: Vec<Input>,
    sources: Vec<Source>,
    /// What a source says of one candidate.
    votes: Vec<[f32; 2]>,
    /// The candidate of each vote.
    subjects: Vec<u32>,
    /// The share of its probability that the chain so far leaves to the base.
    escape: f32,
}

impl Votes {
    /// Gathers the evidence on the step after a history, given its action and its keys.
    pub fn gather(
        &mut self,
        layout: &ContextSet,
        table: &CountTable,
        history: &History,
        action: u32,
        keys: &[u32],
    ) {
        // Looking all keys up before reading any lets their cache misses overlap.
        let mut lists = [&[][..]; MOST_CONTEXTS];
        for (context, &key) in keys.iter().enumerate() {
            lists[context] = table.followers(context, key);
        }
        (self.rows, self.escape) = (WeightRows::of(layout), 1.0);
        self.candidates.reset(table);
        self.inputs.clear();
        self.sources.clear();
        self.votes.clear();
        self.subjects.clear();
        for (context, list) in lists[..keys.len()].iter().enumerate() {
            self.hear_context(table, context, list, layout.backoff);
        }
        if layout.has_cache {
            self.hear_echoes(table, history, keys);
        }
        self.hear_seen(table, history, layout.is_stream);
        self.hear_chain(table);
        let votes = self.votes.as_flattened_mut();
        vectorized!(_simd => votes.iter_mut().for_each(|value| *value = squash(*value)));
        self.describe_steps(history, action, layout.shape.actions > 1);
    }

    /// The cost of training on this step, in units of about ten nanoseconds.
    pub fn work(&self) -> usize {
        let (votes, candidates) = (self.votes.len(), self.candidates.ranks.len());
        (votes + candidates) / 2 + self.inputs.len() + 8 * self.sources.len()
    }

    /// The probability that the chain alone gives a candidate.
    pub fn chain_probability(&self, candidate: usize) -> f32 {
        self.candidates.odds[candidate] * self.escape
    }

    /// Each source, with its votes and the candidate of each.
    pub(super) fn by_source(&self) -> impl Iterator<Item = (&Source, &[[f32; 2]], &[u32])> {
        let mut start = 0;
        self.sources.iter().map(move |source| {
            let range = std::mem::replace(&mut start, source.end)..source.end;
            (source, &self.votes[range.clone()], &self.subjects[range])
        })
    }

    /// `ln P_chain` of each candidate, which the last source's votes hold.
    pub(super) fn priors(&self) -> impl Iterator<Item = f32> {
        let last = &self.votes[self.votes.len() - self.candidates.ranks.len()..];
        last.iter().map(|vote| vote[1] * LOG_SCALE.recip())
    }

    /// Votes each follower's count, and how far the context lifts it above the chain so far.
    ///
    /// A context of the chain also joins it, by interpolated Kneser-Ney:
    /// `P(o) ← (m(o) − d + (d·kinds + θ)·P(o)) / (m + θ)`.
    fn hear_context(
        &mut self,
        table: &CountTable,
        context: usize,
        list: &[Follower],
        chain: usize,
    ) {
        let (mut kinds, mut count, mut spread) = (0, 0, 0);
        for follower in list.iter().filter(|follower| follower.count > 0) {
            kinds += 1u32;
            count += u64::from(follower.count);
            spread += u64::from(follower.spread.max(1));
        }
        if kinds == 0 {
            return;
        }
        let (kinds, count) = (kinds as f32, count as f32 * table.unit);
        if context < chain {
            // The longest context has no longer one to be spread over, so its `m` is its count.
            let is_longest = context + 1 == chain;
            let total = STRENGTH + if is_longest { count.max(kinds) } else { spread as f32 };
            self.escape = (self.escape * (DISCOUNT * kinds + STRENGTH) / total).max(LEAST_ESCAPE);
            let scale = 1.0 / (total * self.escape);
            self.vote_for_each(table, list, |count, spread, odds| {
                let gain = (if is_longest { count } else { spread }.max(1.0) - DISCOUNT) * scale;
                gain / std::mem::replace(odds, *odds + gain)
            });
        } else {
            let pseudo_count = kinds * self.escape;
            self.vote_for_each(table, list, |count, _, odds| count / (pseudo_count * *odds));
        }
        self.end_source(context, [count, kinds]);
    }

    /// `lift` takes a follower's count, its spread and its candidate's odds.
    #[inline(always)]
    fn vote_for_each(
        &mut self,
        table: &CountTable,
        list: &[Follower],
        lift: impl Fn(f32, f32, &mut f32) -> f32,
    ) {
        let present = list.iter().filter(|follower| follower.count > 0);
        self.candidates.name(table, present.clone().map(|follower| follower.rank));
        let start = self.votes.len();
        self.votes.resize(start + present.clone().count(), [0.0; 2]);
        self.subjects.resize(self.votes.len(), 0);
        let (places, odds) = (&self.candidates.places[..], &mut self.candidates.odds[..]);
        let (slots, unit) =
            (self.votes[start..].iter_mut().zip(&mut self.subjects[start..]), table.unit);
        for (follower, (vote, subject)) in present.zip(slots) {
            *subject = places[follower.rank as usize] - 1;
            let count = follower.count as f32 * unit;
            *vote =
                [count, 1.0 + lift(count, follower.spread as f32, &mut odds[*subject as usize])];
        }
    }

    fn hear_echoes(&mut self, table: &CountTable, history: &History, keys: &[u32]) {
        for (context, &key) in keys.iter().enumerate() {
            if let Some(echo) = history.echoes.get(context, key) {
                let age = (history.position as u32).wrapping_sub(echo.position).max(1);
                self.vote(table, echo.rank, [1.0; 2]);
                self.end_source(self.rows.echo(context), [echo.streak as f32, (age as f32).sqrt()]);
            }
        }
    }

    fn hear_seen(&mut self, table: &CountTable, history: &History, is_stream: bool) {
        for seen in &history.seen {
            let (count, age) = (seen.count as f32, (history.position - seen.last + 1) as f32);
            self.vote(table, seen.rank, [count, age]);
            // On a stream every event has long since occurred, which says nothing of the others.
            if !is_stream {
                let values = [1.0, squash(count), squash(age)];
                self.inputs.push(Input { row: self.rows.occurred(seen.rank), values });
            }
        }
        self.end_source(self.rows.seen(), [history.seen.len().max(1) as f32, 1.0]);
    }

    /// Votes every candidate's base count and probability.
    fn hear_chain(&mut self, table: &CountTable) {
        self.candidates.close();
        let (Candidates { ranks, odds, .. }, escape) = (&self.candidates, self.escape);
        let base = |rank: u32| table.spreads.get(rank as usize).map_or(1.0, |&n| n as f32 + 1.0);
        self.votes.extend(ranks.iter().zip(odds).map(|(&rank, odds)| [base(rank), odds * escape]));
        self.subjects.extend(0..ranks.len() as u32);
        self.sources.push(Source {
            row: self.rows.chain(),
            end: self.votes.len(),
            values: [0.0; 2],
        });
    }

    #[inline(always)]
    fn vote(&mut self, table: &CountTable, rank: u32, values: [f32; 2]) {
        self.candidates.name(table, [rank]);
        self.subjects.push(self.candidates.places[rank as usize] - 1);
        self.votes.push(values);
    }

    fn end_source(&mut self, row: usize, values: [f32; 2]) {
        let values = values.map(squash);
        self.sources.push(Source { row, end: self.votes.len(), values });
        self.inputs.push(Input { row, values: [1.0, values[0], values[1]] });
    }

    /// The position, the run, and the last few symbols and actions, as they are.
    fn describe_steps(&mut self, history: &History, action: u32, has_actions: bool) {
        let rows = self.rows;
        let position = history.position.min(LAST_POSITION) as f32;
        let values = [1.0, squash(position + 1.0), squash(history.run as f32 + 1.0)];
        self.inputs.push(Input { row: rows.chain(), values });
        let at = |lag, row| Input { row, values: std::array::from_fn(|i| f32::from(i == lag % 3)) };
        let recent = |lag| at(lag, rows.recent(history.back(lag + 1).1, lag));
        self.inputs.extend((0..VISIBLE_LAGS).map(recent));
        if has_actions {
            let actions = [action, history.back(1).0, history.back(2).0].into_iter().enumerate();
            self.inputs.extend(actions.map(|(lag, action)| at(lag, rows.action(action))));
        }
    }
}

#[inline(always)]
fn squash(value: f32) -> f32 {
    LOG_SCALE * ln(value)
}
