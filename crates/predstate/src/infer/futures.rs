//! A weighted set of whole futures, which all cases with the same events share, and each case's own
//! weights for them.
//!
//! The futures are the leaves of a tree. A branch that is likely enough keeps its exact weight, and
//! the others are thinned by systematic resampling (Fearnhead and Clifford, 2003).

use std::ops::Range;

use rand::RngExt;

use super::plan::Plan;
use super::standing::Tilt;
use crate::data::Step;
use crate::model::State;
use crate::model::covariates::Prospects;
use crate::random::stream;
use crate::{Model, Progress, Result};

/// A future is cut after this many steps.
pub(super) const LONGEST_FUTURE: usize = 1_000;
/// First events get futures by the root of their probability, since a case's own may be far higher.
/// Below this probability, they get them in proportion again.
const RARE: f64 = 1e-3;
/// Rounds of proportional fitting.
const SWEEPS: usize = 3;
/// The most that one round multiplies any odds by, since a few futures cannot stand for many.
const STRONGEST_TILT: f64 = 4.0;

pub(super) struct Futures {
    /// Their symbols, end to end, each with its end unless it was cut.
    symbols: Vec<u32>,
    /// Those with the same first symbol lie together.
    spans: Vec<Range<usize>>,
    /// Their probabilities from the events alone.
    pub weights: Vec<f64>,
    /// For each, the prospects that it says anything about, and those that come true in it.
    prospects: Vec<[u32; 2]>,
}

/// A prefix that is still to be continued.
struct Branch {
    state: State,
    depth: usize,
    symbol: u32,
    weight: f64,
    /// How many futures it is to have, on average.
    futures: f64,
}

impl Futures {
    /// Draws about `count` futures of at most `length` steps.
    pub fn draw(
        model: &Model,
        (state, plan): (&State, &Plan),
        (count, length): (usize, usize),
        seed: u64,
        progress: &Progress,
    ) -> Result<Self> {
        let (end, mut random) = (model.vocabulary().shape().end(), stream(seed, 0));
        let (symbols, spans, weights, prospects) = Default::default();
        let mut found = Self { symbols, spans, weights, prospects };
        let root = Branch {
            state: state.clone(),
            depth: 0,
            symbol: 0,
            weight: 1.0,
            futures: count as f64,
        };
        let (mut pending, mut path, mut children) = (vec![root], Vec::new(), Vec::new());
        let mut next = vec![0.0; model.outcomes()];
        while let Some(Branch { mut state, depth, symbol, weight, futures }) = pending.pop() {
            if depth > 0 {
                path.truncate(depth - 1);
                path.push(symbol);
                if Some(symbol) == end || depth == length {
                    found.push(&path, weight);
                    continue;
                }
                model.advance(&mut state, Step { action: plan.action(depth - 1), symbol });
            }
            if depth <= 1 {
                progress.report("drawing futures", 0.0)?;
            }
            model.distribution(&mut state, plan.action(depth), &mut next);
            let share = |p: f64| if depth > 0 { p } else { p.sqrt().min(p / RARE.sqrt()) };
            let scale = if depth > 0 {
                futures
            } else {
                futures / next.iter().map(|&p| share(p)).sum::<f64>()
            };
            let mut due = random.random::<f64>();
            for (symbol, &p) in (0..).zip(&next) {
                let futures = scale * share(p);
                due += if futures < 1.0 { futures } else { 1.0 };
                if due >= 1.0 {
                    due -= 1.0;
                    children.push((symbol, weight * p / futures.min(1.0), futures.max(1.0)));
                }
            }
            let states = std::iter::repeat_n(state, children.len());
            let branch = |((symbol, weight, futures), state)| Branch {
                state,
                depth: depth + 1,
                symbol,
                weight,
                futures,
            };
            pending.extend(children.drain(..).zip(states).map(branch));
        }
        crate::kernel::normalize(&mut found.weights);
        if let Some(own) = model.covariates().and_then(|own| own.prospects.as_ref()) {
            found.prospects = found.iter().map(|future| prospects_of(future, own, end)).collect();
        }
        Ok(found)
    }

    fn push(&mut self, future: &[u32], weight: f64) {
        self.spans.push(self.symbols.len()..self.symbols.len() + future.len());
        self.symbols.extend_from_slice(future);
        self.weights.push(weight);
    }

    /// Each future's symbols.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        self.spans.iter().map(|span| &self.symbols[span.clone()])
    }

    /// The weights nearest to their own under which the futures agree with a tilt, by iterative
    /// proportional fitting.
    pub fn tilted(&self, Tilt { next, prospects }: &Tilt) -> Vec<f64> {
        let mut weights = self.weights.clone();
        let asked = self.prospects.iter().fold(0, |asked, own| asked | own[0]);
        self.fit_first_events(&mut weights, next);
        for prospects in prospects.iter().flat_map(|own| [own; SWEEPS]) {
            for (bit, &p) in prospects.iter().enumerate().filter(|own| asked >> own.0 & 1 == 1) {
                let side = |[is_asked, is_true]: [u32; 2]| {
                    ((is_asked >> bit & 1) + (is_true >> bit & 1)) as usize
                };
                let mut sums = [0.0; 3];
                self.prospects
                    .iter()
                    .zip(&weights)
                    .for_each(|(&own, weight)| sums[side(own)] += weight);
                if sums[1] > 0.0 && sums[2] > 0.0 {
                    let odds = (p * sums[1] / ((1.0 - p) * sums[2]))
                        .clamp(1.0 / STRONGEST_TILT, STRONGEST_TILT);
                    let no = (sums[1] + sums[2]) / (sums[1] + odds * sums[2]);
                    let factors = [1.0, no, no * odds];
                    self.prospects
                        .iter()
                        .zip(&mut weights)
                        .for_each(|(&own, weight)| *weight *= factors[side(own)]);
                }
            }
            self.fit_first_events(&mut weights, next);
        }
        weights
    }

    fn fit_first_events(&self, weights: &mut [f64], next: &[f64]) {
        let (first, mut done) = (|span: &Range<usize>| self.symbols[span.start], 0);
        for spans in self.spans.chunk_by(|a, b| first(a) == first(b)) {
            let own = &mut weights[done..done + spans.len()];
            let factor =
                next[first(&spans[0]) as usize] / own.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            own.iter_mut().for_each(|weight| *weight *= factor);
            done += spans.len();
        }
        crate::kernel::normalize(weights);
    }
}

/// The bits of the prospects that a future says anything about, and of those that come true in it.
fn prospects_of(future: &[u32], prospects: &Prospects, end: Option<u32>) -> [u32; 2] {
    let events = future.strip_suffix(end.as_slice()).unwrap_or(future);
    let Some((first, later)) = events.split_first() else { return [0; 2] };
    let comings = prospects.events.iter().map(|event| (event != first, later.contains(event)));
    let lengths = prospects.lengths.iter().map(|&length| (true, events.len() > length));
    comings.chain(lengths).rev().fold([0; 2], |[asked, truths], (is_asked, is_true)| {
        [asked << 1 | u32::from(is_asked), truths << 1 | u32::from(is_asked && is_true)]
    })
}
