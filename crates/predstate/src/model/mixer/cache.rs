//! What followed each context the last time that it occurred in the same sequence.

use super::format::{FEWEST_SLOTS, MOST_SLOTS, tag};
use crate::model::scratch::heap_bytes;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cached {
    tag: u32,
    /// The symbol that followed.
    pub rank: u32,
    /// How many times in a row it did; 0 in an empty slot.
    pub streak: u32,
    /// The position at which it last did, modulo 2³².
    pub position: u32,
}

/// A newer context overwrites an older.
#[derive(Clone, Debug, Default)]
pub(super) struct Cache {
    slots: Vec<Cached>,
    filled: usize,
}

impl Cache {
    pub fn get(&self, context: usize, key: u32) -> Option<&Cached> {
        let tag = tag(context, key);
        self.slots.get(self.place(tag)).filter(|entry| entry.tag == tag && entry.streak > 0)
    }

    pub fn record(&mut self, keys: &[u32], rank: u32, position: u64) {
        if 4 * self.filled >= self.slots.len() && self.slots.len() < MOST_SLOTS {
            self.grow();
        }
        for (context, &key) in keys.iter().enumerate() {
            let tag = tag(context, key);
            let place = self.place(tag);
            let old = self.slots[place];
            self.filled += usize::from(old.streak == 0);
            let streak = if (old.tag, old.rank) == (tag, rank) { old.streak } else { 0 };
            let (streak, position) = (streak.saturating_add(1), position as u32);
            self.slots[place] = Cached { tag, rank, streak, position };
        }
    }

    pub fn bytes(&self) -> usize {
        heap_bytes(&self.slots)
    }

    fn grow(&mut self) {
        let larger = vec![Cached::default(); FEWEST_SLOTS.max(2 * self.slots.len())];
        for entry in std::mem::replace(&mut self.slots, larger) {
            if entry.streak > 0 {
                let place = self.place(entry.tag);
                self.slots[place] = entry;
            }
        }
    }

    fn place(&self, tag: u32) -> usize {
        tag as usize & self.slots.len().wrapping_sub(1)
    }
}
