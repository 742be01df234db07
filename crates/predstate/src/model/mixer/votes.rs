//! What the counts and the history say at one step, in the form that a network reads.

use super::candidates::Candidates;
use super::context::MOST_CONTEXTS;
use super::format::{
    DISCOUNT, LAST_POSITION, LEAST_ESCAPE, LOG_SCALE, STRENGTH, VISIBLE_LAGS, squash,
};
use super::rows::WeightRows;
use super::table::Follower;
use super::{ContextSet, CountTable, History};
use crate::kernel::vectorized;

/// Three numbers about the step as a whole, and the row of weights that reads them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Input {
    pub row: usize,
    pub values: [f32; 3],
}

/// Something that speaks of several candidates, such as a context.
#[derive(Clone, Copy, Debug)]
pub(super) struct Voter {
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
    /// Inputs that are 1: the row for each of the three values.
    pub(super) indicators: Vec<[usize; 3]>,
    sources: Vec<Voter>,
    /// What a source says of one candidate.
    values: Vec<[f32; 2]>,
    /// The candidate of each vote.
    subjects: Vec<u32>,
    /// The share of its probability that the back-off so far leaves to the base.
    escape: f32,
}

impl Votes {
    /// Gathers the votes on the step after a history, given its action and its keys.
    pub fn gather(
        &mut self,
        set: &ContextSet,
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
        (self.rows, self.escape) = (WeightRows::of(set), 1.0);
        self.candidates.reset(table);
        self.inputs.clear();
        self.indicators.clear();
        self.sources.clear();
        self.values.clear();
        self.subjects.clear();
        for (context, list) in lists[..keys.len()].iter().enumerate() {
            self.add_context_votes(table, context, list, set.backoff);
        }
        if set.has_cache {
            self.add_cache_votes(table, history, keys);
        }
        self.add_seen_votes(table, history, set.is_stream);
        self.add_backoff_votes(table);
        let votes = self.values.as_flattened_mut();
        vectorized!(_simd => votes.iter_mut().for_each(|value| *value = squash(*value)));
        self.describe_steps(history, action, set.shape.actions > 1);
    }

    /// The cost of training on this step, in units of about ten nanoseconds.
    pub fn work(&self) -> usize {
        let (votes, candidates) = (self.values.len(), self.candidates.ranks.len());
        (votes + candidates) / 2
            + self.inputs.len()
            + 3 * self.indicators.len()
            + 8 * self.sources.len()
    }

    /// The probability that the back-off alone gives a candidate.
    pub fn backoff_probability(&self, candidate: usize) -> f32 {
        self.candidates.odds[candidate] * self.escape
    }

    /// Each source, with its votes and the candidate of each.
    pub(super) fn by_source(&self) -> impl Iterator<Item = (&Voter, &[[f32; 2]], &[u32])> {
        let mut start = 0;
        self.sources.iter().map(move |source| {
            let range = std::mem::replace(&mut start, source.end)..source.end;
            (source, &self.values[range.clone()], &self.subjects[range])
        })
    }

    /// `ln P_backoff` of each candidate, which the last source's votes hold.
    pub(super) fn priors(&self) -> impl Iterator<Item = f32> {
        let last = &self.values[self.values.len() - self.candidates.ranks.len()..];
        last.iter().map(|vote| vote[1] * LOG_SCALE.recip())
    }

    /// Votes each follower's count, and how far the context lifts it above the back-off so far.
    ///
    /// A context of the back-off also joins it, by interpolated Kneser-Ney:
    /// `P(o) ← (m(o) − d + (d·kinds + θ)·P(o)) / (m + θ)`.
    fn add_context_votes(
        &mut self,
        table: &CountTable,
        context: usize,
        list: &[Follower],
        backoff: usize,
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
        if context < backoff {
            // The longest context has no longer one to be spread over, so its `m` is its count.
            let is_longest = context + 1 == backoff;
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
        let start = self.values.len();
        self.values.resize(start + present.clone().count(), [0.0; 2]);
        self.subjects.resize(self.values.len(), 0);
        let (places, odds) = (&self.candidates.places[..], &mut self.candidates.odds[..]);
        let (slots, unit) =
            (self.values[start..].iter_mut().zip(&mut self.subjects[start..]), table.unit);
        for (follower, (vote, subject)) in present.zip(slots) {
            *subject = places[follower.rank as usize] - 1;
            let count = follower.count as f32 * unit;
            *vote =
                [count, 1.0 + lift(count, follower.spread as f32, &mut odds[*subject as usize])];
        }
    }

    fn add_cache_votes(&mut self, table: &CountTable, history: &History, keys: &[u32]) {
        for (context, &key) in keys.iter().enumerate() {
            if let Some(entry) = history.cache.get(context, key) {
                let age = (history.position as u32).wrapping_sub(entry.position).max(1);
                self.vote(table, entry.rank, [1.0; 2]);
                self.end_source(
                    self.rows.cached(context),
                    [entry.streak as f32, (age as f32).sqrt()],
                );
            }
        }
    }

    fn add_seen_votes(&mut self, table: &CountTable, history: &History, is_stream: bool) {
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
    fn add_backoff_votes(&mut self, table: &CountTable) {
        self.candidates.close();
        let (Candidates { ranks, odds, .. }, escape) = (&self.candidates, self.escape);
        let base = |rank: u32| table.spreads.get(rank as usize).map_or(1.0, |&n| n as f32 + 1.0);
        self.values.extend(ranks.iter().zip(odds).map(|(&rank, odds)| [base(rank), odds * escape]));
        self.subjects.extend(0..ranks.len() as u32);
        self.sources.push(Voter {
            row: self.rows.backoff(),
            end: self.values.len(),
            values: [0.0; 2],
        });
    }

    #[inline(always)]
    fn vote(&mut self, table: &CountTable, rank: u32, values: [f32; 2]) {
        self.candidates.name(table, [rank]);
        self.subjects.push(self.candidates.places[rank as usize] - 1);
        self.values.push(values);
    }

    fn end_source(&mut self, row: usize, values: [f32; 2]) {
        let values = values.map(squash);
        self.sources.push(Voter { row, end: self.values.len(), values });
        self.inputs.push(Input { row, values: [1.0, values[0], values[1]] });
    }

    /// The position, the run, and the last few symbols and actions, as they are.
    fn describe_steps(&mut self, history: &History, action: u32, has_actions: bool) {
        let rows = self.rows;
        let position = history.position.min(LAST_POSITION) as f32;
        let values = [1.0, squash(position + 1.0), squash(history.run as f32 + 1.0)];
        self.inputs.push(Input { row: rows.backoff(), values });
        let recent = |lag: usize| rows.recent(history.back(lag + 1).1, lag);
        for lag in (0..VISIBLE_LAGS).step_by(3) {
            self.indicators.push([recent(lag), recent(lag + 1), recent(lag + 2)]);
        }
        if has_actions {
            let actions = [action, history.back(1).0, history.back(2).0];
            self.indicators.push(actions.map(|action| rows.action(action)));
        }
    }
}
