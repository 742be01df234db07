//! Numbers the names in a column, quickly for those that came lately.

use predstate::data::Alphabet;

/// Enough for the cases that run at one time in most logs, and small enough to stay in the cache.
const SLOT_BITS: u32 = 12;

/// A name of 1 to 16 bytes: its first and last ones, which may overlap, and its length.
type ShortName = (u64, u64, u32);

/// An alphabet behind a table of recent short names, which spares the hash and the comparison.
pub struct Names {
    pub alphabet: Alphabet,
    recent: Box<[(ShortName, u32); 1 << SLOT_BITS]>,
}

impl Default for Names {
    fn default() -> Self {
        Self { alphabet: Alphabet::default(), recent: Box::new([Default::default(); _]) }
    }
}

impl Names {
    #[inline(always)]
    pub fn intern(&mut self, name: &str) -> u32 {
        /// 2⁶⁴ over the golden ratio, as in Fibonacci hashing.
        const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
        let Some(short) = short(name.as_bytes()) else { return self.alphabet.intern(name) };
        let hash = (short.0.wrapping_mul(SPREAD).rotate_left(32) ^ short.1).wrapping_mul(SPREAD);
        let slot = &mut self.recent[(hash >> (u64::BITS - SLOT_BITS)) as usize];
        if slot.0 != short {
            *slot = (short, self.alphabet.intern(name));
        }
        slot.1
    }
}

#[inline(always)]
fn short(name: &[u8]) -> Option<ShortName> {
    let (first, last) = match name.len() {
        1..4 => {
            (u64::from(name[0]) << 8 | u64::from(name[name.len() / 2]), name[name.len() - 1].into())
        }
        4..8 => (
            u32::from_le_bytes(*name.first_chunk()?).into(),
            u32::from_le_bytes(*name.last_chunk()?).into(),
        ),
        8..=16 => {
            (u64::from_le_bytes(*name.first_chunk()?), u64::from_le_bytes(*name.last_chunk()?))
        }
        _ => return None,
    };
    Some((first, last, name.len() as u32))
}
