//! Interleaved cases on a live stream, each event answered at once and in bounded memory.

mod cases;
mod predictions;

pub(super) use cases::{Advanced, HeapBytes, OpenCases};
pub use predictions::LivePredictions;

use crate::Result;
use crate::data::Sheet;

/// The bytes that a stream's cases may take, unless a job is given another bound.
pub const LIVE_MEMORY: usize = 256 << 20;

/// One event of a live stream.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrival {
    /// Its case: the line's number among the sequences, or `1` in a single stream.
    pub case: String,
    /// The action before it, if the stream has actions.
    pub action: Option<String>,
    /// Its name; empty for a missing event.
    pub event: String,
    /// Whether its case is known to end with it, as at the end of a line or at an end event.
    pub is_last: bool,
}

impl Arrival {
    /// An event of a case that may go on.
    pub fn new(case: &str, action: Option<&str>, event: &str) -> Self {
        let action = action.map(str::to_owned);
        Self { case: case.into(), action, event: event.into(), ..Self::default() }
    }
}

/// A job on a live stream. Its answers wait until they are collected, so a busy stream can be
/// answered in batches.
pub trait LiveJob {
    /// Takes the next event.
    fn take(&mut self, arrival: &Arrival) -> Result<()>;

    /// The rows since the last call.
    fn rows(&mut self) -> Sheet;

    /// What the user should know, since the last call.
    fn notes(&mut self) -> Vec<String>;

    /// Bounds the bytes that its cases take. The default is [`LIVE_MEMORY`].
    fn set_memory(&mut self, bytes: usize);
}
