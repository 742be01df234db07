//! A mixer: its contexts, its counts and its networks' weights.

use serde::{Deserialize, Serialize};

use super::arrays::Shape;
use crate::Result;
use crate::error::ensure;
use crate::kernel::lanes::Lanes;
use crate::model::mixer::{self, Follower};
use crate::store::wire::{Open, Pack, wire};

wire! {
    struct Mixer <= mixer::Mixer {
        #[serde(rename = "layout")]
        set: ContextSet,
        table: Table,
        networks: Vec<Network>,
        ..trainers, learned
    }
}

wire! {
    struct ContextSet = mixer::ContextSet {
        shape: Shape,
        is_stream: bool,
        ranks: Vec<u32>,
        symbols: Vec<u32>,
        contexts: Vec<Context>,
        #[serde(rename = "chain")]
        backoff: usize,
        #[serde(rename = "echoes")]
        has_cache: bool,
    }
}

wire! {
    struct Context = mixer::Context { #[serde(rename = "summary")] digest: Digest, lags: Vec<u16>, }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::store) enum Digest {
    Nothing,
    Seen,
    Counts(u8),
    Latest(u8),
    Position,
    Run,
    Phrase,
    TwoPhrases,
}

impl Open<mixer::Digest> for Digest {
    fn open(self) -> Result<mixer::Digest> {
        Ok(match self {
            Self::Nothing => mixer::Digest::Nothing,
            Self::Seen => mixer::Digest::Seen,
            Self::Counts(most) => mixer::Digest::Counts(most),
            Self::Latest(count) => mixer::Digest::Latest(count),
            Self::Position => mixer::Digest::Position,
            Self::Run => mixer::Digest::Run,
            Self::Phrase => mixer::Digest::Phrase,
            Self::TwoPhrases => mixer::Digest::TwoPhrases,
        })
    }
}

impl Pack<mixer::Digest> for Digest {
    fn pack(core: &mixer::Digest) -> Self {
        match *core {
            mixer::Digest::Nothing => Self::Nothing,
            mixer::Digest::Seen => Self::Seen,
            mixer::Digest::Counts(most) => Self::Counts(most),
            mixer::Digest::Latest(count) => Self::Latest(count),
            mixer::Digest::Position => Self::Position,
            mixer::Digest::Run => Self::Run,
            mixer::Digest::Phrase => Self::Phrase,
            mixer::Digest::TwoPhrases => Self::TwoPhrases,
        }
    }
}

wire! {
    struct Table = mixer::CountTable {
        unit: f32,
        spreads: Vec<u32>,
        spread: u64,
        contexts: Vec<Lists>,
    }
}

/// The followers of each key, in order of the keys. Nearly every number is small, and takes a byte.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::store) struct Lists {
    /// From each key to the next.
    gaps: Vec<u32>,
    lengths: Vec<u32>,
    ranks: Vec<u32>,
    counts: Vec<u32>,
    spreads: Vec<u32>,
}

impl Open<mixer::Lists> for Lists {
    fn open(self) -> Result<mixer::Lists> {
        let Self { gaps, lengths, ranks, counts, spreads } = self;
        let size = lengths.iter().map(|&length| length as usize).sum();
        let agree = gaps.len() == lengths.len()
            && [ranks.len(), counts.len(), spreads.len()] == [size; 3]
            && mixer::Lists::can_hold(&lengths);
        ensure(agree, "the sizes of a mixer's counts disagree")?;
        let mut followers =
            (0..size).map(|i| Follower { rank: ranks[i], count: counts[i], spread: spreads[i] });
        let (mut lists, mut key) = (mixer::Lists::with_capacity(gaps.len()), 0u32);
        for (gap, length) in gaps.into_iter().zip(lengths) {
            key = key.wrapping_add(gap);
            lists.insert(key, followers.by_ref().take(length as usize));
        }
        Ok(lists)
    }
}

impl Pack<mixer::Lists> for Lists {
    fn pack(core: &mixer::Lists) -> Self {
        let (mut lists, mut last) = (Self::default(), 0);
        for (key, followers) in core.sorted() {
            lists.gaps.push(key - std::mem::replace(&mut last, key));
            lists.lengths.push(followers.len() as u32);
            for follower in followers {
                lists.ranks.push(follower.rank);
                lists.counts.push(follower.count);
                lists.spreads.push(follower.spread);
            }
        }
        lists
    }
}

type Weights = [f32; 16];

wire! {
    struct Network <= mixer::Network {
        inputs: Vec<[[Weights; 2]; 3]>,
        sources: Vec<[Weights; 5]>,
        units: Vec<[Weights; 2]>,
        symbols: Vec<[Weights; 3]>,
    }
}

impl Open<Lanes> for Weights {
    fn open(self) -> Result<Lanes> {
        Ok(Lanes(self))
    }
}
