//! What followed each context the last time that it occurred in the same sequence.

/// The slots of a new sequence. They double as it grows, so a short one is cheap to copy.
const FEWEST_SLOTS: usize = 128;
/// One mebibyte of them, which reaches back some ten thousand steps.
const MOST_SLOTS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Echo {
    tag: u32,
    /// The symbol that followed.
    pub rank: u32,
    /// How many times in a row it did; 0 in an empty slot.
    pub streak: u32,
    /// The position at which it last did, modulo 2³².
    pub position: u32,
}

/// A cache in which a newer context overwrites an older.
#[derive(Clone, Debug, Default)]
pub(super) struct Echoes {
    slots: Vec<Echo>,
    filled: usize,
}

impl Echoes {
    pub fn get(&self, context: usize, key: u32) -> Option<&Echo> {
        let tag = tag(context, key);
        self.slots.get(self.place(tag)).filter(|echo| echo.tag == tag && echo.streak > 0)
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
            self.slots[place] = Echo { tag, rank, streak, position };
        }
    }

    fn grow(&mut self) {
        let larger = vec![Echo::default(); FEWEST_SLOTS.max(2 * self.slots.len())];
        for echo in std::mem::replace(&mut self.slots, larger) {
            if echo.streak > 0 {
                let place = self.place(echo.tag);
                self.slots[place] = echo;
            }
        }
    }

    fn place(&self, tag: u32) -> usize {
        tag as usize & self.slots.len().wrapping_sub(1)
    }
}

/// Two contexts may have the same key, so each shifts its own by an odd multiple.
fn tag(context: usize, key: u32) -> u32 {
    key.wrapping_add((context as u32).wrapping_mul(0x9E37_79B9))
}
