//! Sizes past which a data file is refused, beside those in [`predstate::limits`].

use predstate::limits::Limit;

/// One row of CSV, one live line of JSON, or one XML element.
pub const ROW_BYTES: Limit = Limit { of: "bytes in a line", most: 16 << 20 };
/// One line that holds a whole sequence, or a JSON document. The longest human chromosome fits.
pub const LINE_BYTES: Limit = Limit { of: "bytes in a line", most: 256 << 20 };
/// Columns, keys or attributes of one file.
pub const COLUMNS: Limit = Limit { of: "columns", most: 100_000 };
/// Events of one log, and cells of one table.
pub const CELLS: Limit = Limit { of: "events or cells", most: 1 << 31 };
/// XML elements inside one another.
pub const NESTING: Limit = Limit { of: "levels of nesting", most: 128 };

/// Any compressed file may expand to this many bytes.
pub const FREE_EXPANSION: u64 = 256 << 20;
/// Past [`FREE_EXPANSION`], it may expand this many times. Real logs reach about 50.
pub const EXPANSION_RATIO: u64 = 200;

/// Fails if `packed` bytes may not expand to `expanded`.
pub(crate) fn check_expansion(packed: u64, expanded: u64) -> predstate::Result<()> {
    let most = FREE_EXPANSION.max(packed.saturating_mul(EXPANSION_RATIO));
    let limit = Limit { of: "decompressed bytes", most: most.try_into().unwrap_or(usize::MAX) };
    limit
        .check(expanded.try_into().unwrap_or(usize::MAX))
        .map_err(|error| error.help("if you trust the file, unpack it or export it as CSV"))
}
