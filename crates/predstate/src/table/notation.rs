//! How a column writes its numbers: with a decimal comma, in groups of thousands, or as dates.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};

/// Separators of thousands that are never a decimal mark.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];
/// What may stand before or after an amount.
const UNITS: [char; 7] = ['$', '€', '£', '¥', '₹', '%', '°'];
/// The squares of larger numbers would overflow.
const LARGEST: f64 = 1e100;
const EPOCH: DateTime = civil::date(1970, 1, 1).at(0, 0, 0, 0);
const DAY: f64 = 86_400.0;

/// A way to write numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Notation {
    /// As programs do: `-1234.5`.
    #[default]
    Plain,
    /// As people do: `-$1,234.50`, `1.234,5 €`.
    Styled(Style),
    /// An ISO date, which counts days from 1970.
    Date,
    /// An ISO date and time, which counts seconds, with the character between the two.
    DateTime(char),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Style {
    pub decimal: char,
    pub group: Option<char>,
    pub prefix: String,
    pub suffix: String,
}

impl Notation {
    /// The notation that reads the most of these distinct texts; of equals, the plainest.
    pub fn infer(texts: &[&str]) -> Self {
        /// This many texts, evenly spread, show every form that a column commonly takes.
        const LOOKED_AT: usize = 2000;
        let some: Vec<_> = texts.iter().copied().step_by(1 + texts.len() / LOOKED_AT).collect();
        let styled = |decimal, mark| Self::Styled(Style::infer(&some, decimal, mark));
        if points_group_thousands(&some) {
            return styled(',', '.');
        }
        let between = if some.iter().any(|text| text.contains('T')) { 'T' } else { ' ' };
        let candidates =
            [Self::Plain, styled('.', ','), styled(',', '.'), Self::Date, Self::DateTime(between)];
        let unread = |notation: &Self| some.iter().filter(|t| notation.read(t).is_none()).count();
        candidates.into_iter().min_by_key(unread).unwrap_or_default()
    }

    /// The number that a trimmed text is.
    pub fn read(&self, text: &str) -> Option<f64> {
        let seconds = || {
            let is_iso = text.as_bytes().get(4) == Some(&b'-');
            let time: DateTime = text.parse().ok().filter(|_| is_iso)?;
            // An offset from UTC would be dropped in silence.
            let has_offset = text.get(10..).is_some_and(|time| time.contains(['+', '-']));
            (!has_offset).then(|| time.duration_since(EPOCH).as_secs_f64())
        };
        match self {
            Self::Plain => number(text),
            Self::Styled(style) => style.read(text),
            Self::Date => seconds().map(|time| time / DAY).filter(|days| days.fract() == 0.0),
            Self::DateTime(_) => seconds(),
        }
    }

    /// A number's text, with that many decimals.
    pub fn write(&self, number: f64, decimals: usize) -> String {
        let time = |seconds: f64| {
            EPOCH.saturating_add(SignedDuration::from_millis((1e3 * seconds).round() as i64))
        };
        // Adding zero turns −0 into 0.
        let number = number + 0.0;
        match self {
            Self::Plain => format!("{number:.decimals$}"),
            Self::Styled(style) => style.write(number, decimals),
            Self::Date => time(number * DAY).date().to_string(),
            Self::DateTime(between) => time(number).to_string().replace('T', &between.to_string()),
        }
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Date | Self::DateTime(_))
    }
}

impl Style {
    /// The style with this decimal mark, and the other `mark` for thousands if the texts have it.
    fn infer(texts: &[&str], decimal: char, mark: char) -> Self {
        let amounts = texts.iter().map(|text| split_amount(text));
        let amounts: Vec<_> = amounts
            .filter(|(_, _, digits, _)| digits.starts_with(|c: char| c.is_ascii_digit()))
            .collect();
        let is_used = |group: &char| amounts.iter().any(|amount| amount.2.contains(*group));
        let (_, prefix, _, suffix) = amounts.first().copied().unwrap_or_default();
        let group = SPACERS.into_iter().chain([mark]).find(is_used);
        Self { decimal, group, prefix: prefix.into(), suffix: suffix.into() }
    }

    fn read(&self, text: &str) -> Option<f64> {
        let (sign, prefix, digits, suffix) = split_amount(text);
        let is_own = |found: &str, own: &str| found.is_empty() || found.trim() == own.trim();
        let (whole, fraction) = digits.split_once(self.decimal).unwrap_or((digits, "0"));
        let mark = if self.decimal == '.' { ',' } else { '.' };
        let groups: Vec<_> = whole.split(|c| c == mark || SPACERS.contains(&c)).collect();
        // India groups all but the last three digits in pairs.
        let is_grouped = match groups[..] {
            [first, ref middle @ .., last] => {
                (1..=3).contains(&first.len())
                    && last.len() == 3
                    && middle.iter().all(|group| (2..=3).contains(&group.len()))
            }
            _ => true,
        };
        let is_amount = is_own(prefix, &self.prefix) && is_own(suffix, &self.suffix);
        let size = number(&format!("{}.{fraction}", groups.concat()));
        size.filter(|_| is_amount && is_grouped && !digits.is_empty()).map(|size| sign * size)
    }

    fn write(&self, number: f64, decimals: usize) -> String {
        let digits = format!("{:.decimals$}", number.abs());
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let mut text = format!("{}{}", if number < 0.0 { "-" } else { "" }, self.prefix);
        for (place, digit) in whole.chars().enumerate() {
            text.extend(self.group.filter(|_| place > 0 && (whole.len() - place) % 3 == 0));
            text.push(digit);
        }
        text.extend((decimals > 0).then_some(self.decimal));
        text + fraction + &self.suffix
    }
}

/// An amount's sign, the unit before it, its digits, and the unit after it.
fn split_amount(text: &str) -> (f64, &str, &str, &str) {
    let (sign, text) = text.strip_prefix(['-', '−']).map_or((1.0, text), |rest| (-1.0, rest));
    let is_unit = |c: char| UNITS.contains(&c) || c.is_whitespace();
    let rest = text.trim_start_matches(is_unit);
    let digits = rest.trim_end_matches(is_unit);
    (sign, &text[..text.len() - rest.len()], digits, &rest[digits.len()..])
}

/// Whether the texts are like `987` and `1.234`. Decimals would all have three places, or else
/// some would have two.
fn points_group_thousands(texts: &[&str]) -> bool {
    /// Without trailing zeros a tenth of decimals are shorter, so this many rarely all have three.
    const CONVINCING: usize = 30;
    let (pointed, bare): (Vec<&str>, Vec<&str>) =
        texts.iter().filter(|text| number(text).is_some()).partition(|text| text.contains('.'));
    let is_thousands = |text: &&str| {
        let parts = text.trim_start_matches('-').split_once('.');
        parts.is_some_and(|(head, tail)| {
            (1..=3).contains(&head.len()) && head != "0" && tail.len() == 3
        })
    };
    let is_hundreds = |text: &&str| text.trim_start_matches('-').len() <= 3;
    pointed.len() >= CONVINCING
        && pointed.iter().all(is_thousands)
        && bare.iter().all(is_hundreds)
        && pointed.iter().any(|text| text.ends_with('0'))
        && bare.len() > 2
}

/// The plain number that a text is. One with a leading zero, such as `007`, is a code instead.
pub(super) fn number(text: &str) -> Option<f64> {
    let padded = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    text.parse().ok().filter(|number: &f64| number.abs() < LARGEST && !padded)
}
