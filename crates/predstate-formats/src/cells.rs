//! What the text of one cell means.

use std::borrow::Cow;

pub use predstate::data::composed;

/// What a spreadsheet shows, and exports, where a formula has no value.
const FAILED_FORMULAS: [&str; 8] =
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"];
/// What programs write for no value. In a column of times or numbers, they can mean nothing else.
const NULLS: [&str; 10] =
    ["NA", "N/A", "NaN", "NaT", "null", "None", "<NA>", "\\N", "-", "0000-00-00 00:00:00"];

/// A cell as a name: as it looks, without the spaces around it.
#[inline(always)]
pub fn name(cell: &str) -> Cow<'_, str> {
    if is_clean(cell) { cell.into() } else { cleaned(cell) }
}

/// Whether a cell is plainly a name as it stands. Nearly all are, so this is the path to keep short.
#[inline(always)]
fn is_clean(cell: &str) -> bool {
    let is_visible = |byte: Option<&u8>| byte.is_some_and(|&byte| byte > b'#');
    is_visible(cell.as_bytes().first()) && is_visible(cell.as_bytes().last()) && cell.is_ascii()
}

fn cleaned(cell: &str) -> Cow<'_, str> {
    const NO_BREAK_SPACES: [char; 3] = ['\u{a0}', '\u{2007}', '\u{202f}'];
    const INVISIBLE: [char; 5] = ['\u{200b}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}'];
    if cell.is_ascii() {
        cell.trim().into()
    } else if cell.contains(NO_BREAK_SPACES) || cell.contains(INVISIBLE) {
        composed(cell.replace(NO_BREAK_SPACES, " ").replace(INVISIBLE, "").trim())
            .into_owned()
            .into()
    } else {
        composed(cell.trim())
    }
}

/// The texts that stand for an empty cell in a log.
#[derive(Clone)]
pub struct EmptyTexts(Vec<String>);

impl EmptyTexts {
    /// The given ones, and the values of failed formulas.
    pub fn new(given: &[String]) -> Self {
        Self(given.iter().map(|text| name(text).into_owned()).collect())
    }

    #[inline]
    pub fn holds(&self, name: &str) -> bool {
        (name.starts_with('#') && FAILED_FORMULAS.contains(&name))
            || self.0.iter().any(|own| own == name)
    }

    /// A cell as the name of an event or a value, unless it is one of these.
    #[inline(always)]
    pub fn name<'c>(&self, cell: &'c str) -> Cow<'c, str> {
        if self.0.is_empty() && is_clean(cell) {
            cell.into()
        } else {
            self.unless_held(cell, false)
        }
    }

    /// The same for an id, which may be 0 even where 0 stands for no event.
    #[inline(always)]
    pub fn id<'c>(&self, cell: &'c str) -> Cow<'c, str> {
        if self.0.is_empty() && is_clean(cell) { cell.into() } else { self.unless_held(cell, true) }
    }

    /// The same for a time or an amount.
    #[inline(always)]
    pub fn quantity<'c>(&self, cell: &'c str) -> Cow<'c, str> {
        let text = self.id(cell);
        if is_null(&text) { "".into() } else { text }
    }

    fn unless_held<'c>(&self, cell: &'c str, keeps_numbers: bool) -> Cow<'c, str> {
        let stays =
            |name: &Cow<str>| !self.holds(name) || (keeps_numbers && number(name).is_some());
        Some(cleaned(cell)).filter(stays).unwrap_or_default()
    }
}

#[inline]
pub fn is_null(text: &str) -> bool {
    !matches!(text.as_bytes().first(), Some(b'1'..=b'9'))
        && NULLS.iter().any(|null| null.eq_ignore_ascii_case(text))
}

/// A value as every format would spell it: `7.0` is `7`, `1.5E3` is `1500`, and `TRUE` is `true`.
/// Whole numbers stay as they are, since they may be long ids or have leading zeros.
pub fn plain(value: &str) -> Cow<'_, str> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    match value.strip_prefix('-').unwrap_or(value).split_once('.') {
        Some((whole, fraction)) if is_digits(whole) && is_digits(fraction) => {
            match value.trim_end_matches('0').trim_end_matches('.') {
                "-0" => "0".into(),
                short => short.into(),
            }
        }
        // Without a point or a sign, `1E5` is likelier to be a code.
        _ if value.contains(['e', 'E']) && value.chars().skip(1).any(|c| ".+-".contains(c)) => {
            number(value).map_or(value.into(), |number| number.to_string().into())
        }
        _ => ["true", "false"]
            .into_iter()
            .find(|flag| flag.eq_ignore_ascii_case(value))
            .unwrap_or(value)
            .into(),
    }
}

#[inline]
pub fn is_blank(cell: &str) -> bool {
    !cell.as_bytes().first().is_some_and(u8::is_ascii_graphic) && cell.trim_start().is_empty()
}

/// A finite number, with a decimal point or comma. `1,234` could be either of two, so it is none.
pub fn number(cell: &str) -> Option<f64> {
    let value: f64 = match cell.split_once(',') {
        None => cell.parse().ok()?,
        Some((whole, rest)) if rest.len() == 3 && whole.len() <= 3 && whole != "0" => return None,
        Some((whole, rest)) => format!("{whole}.{rest}").parse().ok()?,
    };
    value.is_finite().then_some(value)
}

/// Whether a CSV cell is written after an apostrophe: a spreadsheet would run it as a formula, or
/// it is such a cell after apostrophes of its own, which must survive being read back.
pub fn needs_apostrophe(cell: &str) -> bool {
    let bare = cell.trim_start_matches('\'');
    let runs =
        bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(['=', '+', '-', '@']);
    runs && [Decimal::Point, Decimal::Comma].iter().all(|mark| mark.amount(bare.trim()).is_none())
}

/// A CSV cell without the apostrophe that [`needs_apostrophe`] asks for.
pub fn without_apostrophe(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(cell)
}

/// A CSV cell without the `="…"` by which exports keep a spreadsheet from rounding an id.
pub fn without_text_formula(cell: &str) -> &str {
    let inner = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|text| !text.contains('"')).unwrap_or(cell)
}

/// A cell for a message: quoted, and cut if it is long.
pub fn quoted(cell: &str) -> String {
    const SHOWN: usize = 60;
    match cell.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{:?}…", &cell[..cut]),
        None => format!("{cell:?}"),
    }
}

/// Names for a message: the first few, between commas.
pub fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 30;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| quoted(name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A separator as a flag gives it, where `tab` stands for what is hard to type.
pub fn separator(flag: &str) -> &str {
    if matches!(flag, "tab" | "\\t") { "\t" } else { flag }
}

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, PartialEq)]
pub enum Decimal {
    Point,
    Comma,
}

impl Decimal {
    /// A number as a spreadsheet shows it: perhaps in groups of digits, with a currency or a `%`.
    pub fn amount(self, cell: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let is_unit = |c: char| "$€£¥₹%".contains(c) || c == ' ';
        let (sign, rest) = cell.strip_prefix(['-', '−']).map_or(("", cell), |rest| ("-", rest));
        let rest = rest.trim_matches(is_unit);
        let (whole, fraction) = rest.split_at(rest.find(mark).unwrap_or(rest.len()));
        let mut groups = whole.split([other, ' ', '\'']);
        let first = groups.next()?;
        let is_grouped = groups.clone().all(|group| group.len() == 3)
            && (1..=3).contains(&first.len())
            && first != "0";
        if first.len() < whole.len() && !is_grouped {
            return None;
        }
        let plain = [sign, first].into_iter().chain(groups).collect::<String>()
            + &fraction.replacen(mark, ".", 1);
        plain.parse().ok().filter(|value: &f64| value.is_finite())
    }
}

/// The events of a whole case in one text. Several spaces are one, where a space separates.
pub fn parts<'t>(text: &'t str, mark: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(mark).filter(move |part| mark != " " || !part.is_empty())
}
