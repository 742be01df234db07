//! The usual forms of a time of day, read without a search: most logs have no other.

use super::{Instant, NANOSECONDS};

/// `14:30:00`, with any fraction and then nothing, `Z` or `+01:00`: the seconds and the offset.
#[inline(always)]
pub fn usual_clock(text: &[u8]) -> Option<(Instant, Option<i32>)> {
    let (&[h, hh, b':', m, mm, b':', s, ss], mut rest) = text.split_first_chunk()? else {
        return None;
    };
    let seconds = 3600 * below(24, h, hh)? + 60 * below(60, m, mm)? + below(60, s, ss)?;
    let (mut part, mut unit) = (0, NANOSECONDS);
    if let [b'.', b'0'..=b'9', ..] = rest {
        rest = &rest[1..];
        while let [digit @ b'0'..=b'9', after @ ..] = rest {
            unit /= 10;
            (part, rest) = (part + unit * u32::from(digit - b'0'), after);
        }
    }
    let offset = match *rest {
        [] => None,
        [b'Z'] => Some(0),
        [sign @ (b'+' | b'-'), h, hh, b':', m, mm] => {
            let east = 3600 * below(24, h, hh)? + 60 * below(60, m, mm)?;
            Some(if sign == b'+' { east } else { -east })
        }
        _ => return None,
    };
    Some((Instant(seconds.into(), part), offset))
}

/// Whether a column of numbers is times of day such as `235800` and `000100`: each could be one,
/// some are padded, and some are past the first hour, where a padded count would have passed 60.
#[derive(Default)]
pub struct PackedClocks {
    has_other: bool,
    has_padded: bool,
    has_hours: bool,
}

impl PackedClocks {
    #[inline]
    pub fn hear(&mut self, cell: &str) {
        let (&[h, hh, m, mm], rest) = cell.as_bytes().split_first_chunk().unwrap_or((b"none", &[]));
        let has_seconds = matches!(rest, &[s, ss] if below(60, s, ss).is_some());
        match below(24, h, hh).zip(below(60, m, mm)) {
            Some((hours, _)) if rest.is_empty() || has_seconds => {
                self.has_padded |= hours < 10;
                self.has_hours |= hours > 0;
            }
            _ => self.has_other = true,
        }
    }

    pub fn are_shown(&self) -> bool {
        self.has_padded && self.has_hours && !self.has_other
    }
}

/// The number that two digits make, if it is below a limit.
#[inline(always)]
fn below(limit: i32, tens: u8, ones: u8) -> Option<i32> {
    let (tens, ones) = (i32::from(tens.wrapping_sub(b'0')), i32::from(ones.wrapping_sub(b'0')));
    (ones < 10 && 10 * tens + ones < limit).then_some(10 * tens + ones)
}
