//! What the text of one cell means.

use std::borrow::Cow;

pub use predstate::data::composed;

/// A cell as a name: without the spaces around it, and with its accents composed.
#[inline]
pub fn name(cell: &str) -> Cow<'_, str> {
    composed(cell.trim())
}

#[inline]
pub fn is_blank(cell: &str) -> bool {
    cell.trim_start().is_empty()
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
    runs && number(bare.trim()).is_none()
}

/// A CSV cell without the apostrophe that [`needs_apostrophe`] asks for.
pub fn without_apostrophe(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_apostrophe(rest)).unwrap_or(cell)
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
