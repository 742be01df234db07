//! Which contexts a mixer gets: many are proposed, and those that pay on a sample are kept.

use rayon::prelude::*;

use super::chunks::{self, Chunk};
use super::screen::Screen;
use crate::data::Sequences;
use crate::kernel::vectorized;
use crate::learn::Learner;
use crate::model::mixer::{Context, ContextSet, Digest};
use crate::random;

/// The lengths of the back-off contexts. They grow apart, since a long match seldom ends soon.
const ORDERS: [u16; 10] = [0, 1, 2, 3, 4, 6, 9, 14, 22, 32];
/// Each summary proposed, with the number of last steps that go with it.
const SUMMARIES: [(Digest, u16); 16] = [
    (Digest::Seen, 0),
    (Digest::Seen, 1),
    (Digest::Seen, 2),
    (Digest::Counts(2), 1),
    (Digest::Counts(u8::MAX), 0),
    (Digest::Counts(u8::MAX), 1),
    (Digest::Latest(2), 0),
    (Digest::Latest(3), 0),
    (Digest::Latest(4), 0),
    (Digest::Latest(6), 0),
    (Digest::Latest(u8::MAX), 0),
    (Digest::Position, 0),
    (Digest::Position, 1),
    (Digest::Run, 1),
    (Digest::Phrase, 0),
    (Digest::TwoPhrases, 0),
];
/// Contexts that pass over a recent step.
const SKIPS: [&[u16]; 6] = [&[2], &[3], &[4], &[1, 3], &[2, 3], &[3, 4]];
/// The steps that contexts are screened on.
const SAMPLE: usize = 100_000;
/// A context must lower the loss by this share...
const WORTHWHILE_SHARE: f32 = 1e-3;
/// ...and by this much, which chance alone seldom does.
const WORTHWHILE_NATS: f32 = 4.0;
/// The most contexts beside those of the back-off.
const MOST_EXTRAS: usize = 6;
/// The longest period looked for.
const LONGEST_PERIOD: usize = 2048;
/// Sequences this long on average have enough of a past to repeat it.
const LONG: usize = 100;

pub(super) fn choose(data: &Sequences, settings: &Learner) -> ContextSet {
    let mut random = random::stream(settings.seed, 0);
    let chunks = chunks::cut(data, &mut random);
    let copies = chunks::copies(&chunks, &mut random);
    let sample = chunks::take(&mut &copies[..], SAMPLE);
    let are_long = data.is_stream() || data.symbols().len() >= LONG * data.len();

    let depth = settings.depth.unwrap_or(usize::MAX);
    let is_allowed = |context: &Context| context.lags.iter().all(|&lag| usize::from(lag) <= depth);
    let orders = ORDERS.map(|order| Context::recent(Digest::Nothing, order));
    let mut proposed: Vec<_> = orders.into_iter().filter(is_allowed).collect();
    let orders = proposed.len();
    proposed.extend(extras(if are_long { period(sample) } else { None }).filter(is_allowed));
    let proposed = ContextSet::new(data, proposed, orders, are_long);

    let mut screen = Screen::new(&proposed, sample);
    let longest = lengthen_backoff(&mut screen, orders);
    // Without actions, the context of no steps is the table's base.
    let shortest = usize::from(data.shape().actions == 1).min(longest);
    let extras = add_extras(&mut screen, (orders..proposed.contexts.len()).collect());
    let kept = (shortest..=longest).chain(extras).map(|index| proposed.contexts[index].clone());
    ContextSet { contexts: kept.collect(), backoff: longest + 1 - shortest, ..proposed }
}

fn pays(before: f32, after: f32) -> bool {
    before - after > (WORTHWHILE_SHARE * before).max(WORTHWHILE_NATS)
}

/// The back-off goes one order past the last that pays, since all the data holds more than a sample.
fn lengthen_backoff(screen: &mut Screen, orders: usize) -> usize {
    let mut longest = 0;
    for order in 0..orders {
        if pays(screen.loss(), screen.try_context(order).0) {
            screen.adopt(order);
            longest = order;
        }
    }
    (longest + 1).min(orders - 1)
}

/// Adds the best of the remaining contexts, for as long as it pays.
fn add_extras(screen: &mut Screen, mut left: Vec<usize>) -> Vec<usize> {
    let mut kept = Vec::new();
    while kept.len() < MOST_EXTRAS {
        let before = screen.loss();
        let tried = left.into_par_iter().map(|context| (screen.try_context(context).0, context));
        let mut paying: Vec<_> = tried.filter(|&(after, _)| pays(before, after)).collect();
        paying.sort_by(|a, b| a.0.total_cmp(&b.0));
        left = paying.into_iter().map(|(_, context)| context).collect();
        if left.is_empty() {
            break;
        }
        screen.adopt(left[0]);
        kept.push(left.remove(0));
    }
    kept
}

fn extras(period: Option<u16>) -> impl Iterator<Item = Context> {
    let periodic = period.into_iter().flat_map(|p| {
        [vec![p], vec![1, p], vec![p - 1, p], vec![1, p - 1, p], vec![1, p + 1, p], vec![p, 2 * p]]
    });
    let lags = SKIPS.into_iter().map(<[u16]>::to_vec).chain(periodic);
    let summaries = SUMMARIES.into_iter().map(|(summary, order)| Context::recent(summary, order));
    summaries.chain(lags.map(|lags| Context { digest: Digest::Nothing, lags }))
}

/// The distance back at which a change of symbol is most often found already made.
fn period(sample: &[Chunk]) -> Option<u16> {
    let longest = sample.iter().map(|chunk| chunk.steps.len()).max()?.min(2 * LONGEST_PERIOD) / 2;
    let matches = |lag: usize| -> u32 {
        let of_chunk = |chunk: &Chunk| {
            let symbols = chunk.steps.symbols;
            let steps = symbols[lag..].iter().zip(&symbols[lag - 1..]).zip(symbols);
            vectorized!(_simd => {
                steps.map(|((now, last), then)| u32::from((now == then) & (now != last))).sum::<u32>()
            })
        };
        sample.iter().filter(|chunk| chunk.steps.len() > lag).map(of_chunk).sum()
    };
    let lags = (3..longest).into_par_iter().map(|lag| (matches(lag), std::cmp::Reverse(lag)));
    lags.max().map(|(_, lag)| lag.0 as u16)
}
